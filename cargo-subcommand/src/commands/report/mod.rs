//! `cargo outline report`: where a program's bytes are.

pub(super) mod find;
mod html;
pub(super) mod text;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{ReportFlags, ReportFormat};
use crate::ui::terminal;

pub fn run(flags: &ReportFlags) -> Result<ExitCode> {
    let args = flags.project.cargo_args();
    let report = find::by_name(flags.program.as_deref(), &args)?;
    let text = match flags.format {
        ReportFormat::Text if args.has("--verbose") => text::of(&report, usize::MAX),
        ReportFormat::Text => text::of(&report, flags.lines),
        ReportFormat::Json => serde_json::to_string_pretty(&report)? + "\n",
        ReportFormat::Html => html::of(&report)?,
    };
    terminal::output(&text, flags.output.as_deref())
}
