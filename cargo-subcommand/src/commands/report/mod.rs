//! `cargo outline report`: why a program's bytes are there, and what would save some.

pub(super) mod find;
mod html;
pub(super) mod lookup;
mod measure;
pub(super) mod sharing;
mod text;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{ReportFlags, ReportFormat};
use crate::ui::page::Page;
use crate::ui::terminal;

pub fn run(flags: &ReportFlags) -> Result<ExitCode> {
    let args = flags.project.cargo_args();
    let find::Found { mut report, link } = find::by_name(flags.program.as_deref(), &args)?;
    if let Some(link) = link {
        measure::advice(&mut report, &link, flags, &args);
    }
    let is_full = args.has("--verbose");
    let lines = if is_full { usize::MAX } else { flags.lines };
    let text = match flags.format {
        ReportFormat::Text => text::of(&report, lines, Page::new(false, is_full)),
        ReportFormat::Markdown => text::of(&report, lines, Page::new(true, is_full)),
        ReportFormat::Json => serde_json::to_string_pretty(&report)? + "\n",
        ReportFormat::Html => html::of(&report)?,
    };
    terminal::output(&text, flags.output.as_deref())
}
