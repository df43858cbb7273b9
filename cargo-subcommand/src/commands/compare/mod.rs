//! `cargo outline compare`.

mod builds;
mod reports;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::report::find;
use crate::cli::{CargoArgs, CompareFlags, CompareFormat};
use crate::ui::table::{self, HEADING, Table};
use crate::ui::terminal;

pub fn run(flags: &CompareFlags, args: &CargoArgs) -> Result<ExitCode> {
    let mut page = Page {
        format: flags.format,
        text: String::new(),
    };
    match args.words() {
        [] => builds::compare(flags, args, &mut page)?,
        [old, new] => {
            args.color().inspect(|choice| choice.write_global());
            let [old, new] = [old, new].map(|path| find::by_path(Path::new(path), args));
            reports::compare(&old?, &new?, args.has("--verbose"), &mut page);
        }
        _ => bail!(
            "`compare` takes two saved reports or programs, or none to compare with a stock build"
        ),
    }
    terminal::output(page.text.trim_start(), flags.output.as_deref())
}

struct Page {
    format: CompareFormat,
    text: String,
}

impl Page {
    fn heading(&mut self, name: &str) {
        self.text += &match self.format {
            CompareFormat::Text => format!("\n{HEADING}{}{HEADING:#}\n", table::plain(name)),
            CompareFormat::Markdown => format!("\n### {}\n", table::code(name)),
        };
    }

    fn table(&mut self, table: &Table) {
        self.text += &match self.format {
            CompareFormat::Text => table.text(),
            CompareFormat::Markdown => table.markdown(),
        };
    }

    /// `words` are the tool's own.
    fn paragraph(&mut self, words: &str) {
        self.text.extend(["\n", words, "\n"]);
    }
}
