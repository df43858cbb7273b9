//! `cargo outline compare`.

mod builds;
mod reports;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::report::find;
use crate::cli::{CargoArgs, CompareFlags, CompareFormat};
use crate::ui::page::Page;
use crate::ui::terminal;

pub fn run(flags: &CompareFlags, args: &CargoArgs) -> Result<ExitCode> {
    let is_markdown = matches!(flags.format, CompareFormat::Markdown);
    let (mut page, mut excesses) = (Page::new(is_markdown, args.has("--verbose")), Vec::new());
    match args.words() {
        [] if flags.max_growth.or(flags.max_ram_growth).is_some() => {
            bail!(
                "`--max-growth` and `--max-ram-growth` need two saved reports or programs: run \
                 `cargo outline compare OLD NEW`"
            )
        }
        [] => builds::compare(flags, args, &mut page)?,
        [old, new] => {
            args.color().inspect(|choice| choice.write_global());
            let [old, new] = [old, new].map(|path| find::by_path(Path::new(path), args));
            let (old, new) = (old?.report, new?.report);
            reports::compare(&old, &new, &mut page);
            excesses = reports::excesses(&old, &new, flags);
        }
        _ => bail!(
            "`compare` takes two saved reports or programs, or none to compare with a stock build"
        ),
    }
    // The page is written even so, since a pull request needs it most then.
    excesses
        .iter()
        .for_each(|it| page.paragraph(&format!("Too large: {it}.")));
    let code = terminal::output(&page.finish(), flags.output.as_deref())?;
    ensure!(excesses.is_empty(), "{}", excesses.join("\n"));
    Ok(code)
}
