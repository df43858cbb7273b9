//! `cargo outline replay`: repeats a saved link, without cargo or rustc.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use outline::{Event, LinkRequest, Options};

use crate::cargo::toolchain::Toolchain;
use crate::cli::ReplayFlags;
use crate::ui::progress::Progress;
use crate::ui::summary;
use crate::ui::terminal::{self, Verbosity};

/// Marks the folder of one saved link.
const REQUEST_FILE: &str = "link.json";

pub fn run(flags: &ReplayFlags) -> Result<ExitCode> {
    let folder = sole_link(&flags.link)?;
    let output = flags
        .output
        .clone()
        .unwrap_or_else(|| folder.join("output"));
    let mut request = LinkRequest::restore(&folder, &output)?;
    let (saved_llvm, saved_preset) = (request.options.llvm.clone(), request.options.preset);
    flags.options.apply(&mut request.options)?;
    if request.options.preset != saved_preset {
        request.options = Options::of_preset(request.options.preset);
        request.options.llvm.clone_from(&saved_llvm);
        flags.options.apply(&mut request.options)?;
    }
    if request.options.llvm != saved_llvm {
        request.llvm = Toolchain::of(request.rustc.clone())?.llvm(&request.options)?;
    }
    if let Some(advice) = flags.what_if {
        request = (request.what_if(advice)).context(
            "this advice needs a cargo build, and cannot be measured by repeating the link",
        )?;
    }

    let progress = RefCell::new(Progress::new(&output.to_string_lossy()));
    let listener = |event| {
        if let Event::Warning(text) = &event {
            terminal::warning(text);
        } else if progress.borrow_mut().advance(&event) {
            progress.borrow().draw();
        }
    };
    let summary = outline::link(&request, &listener)?;
    let verbosity = match flags.verbose {
        true => Verbosity::Verbose,
        false => Verbosity::Normal,
    };
    summary::show(output.display(), &request.target, &summary, verbosity);
    Ok(ExitCode::SUCCESS)
}

/// `--save-link` writes one folder per link. Their parent will do if there is only one.
fn sole_link(folder: &Path) -> Result<PathBuf> {
    let is_link = |folder: &Path| folder.join(REQUEST_FILE).exists();
    if is_link(folder) {
        return Ok(folder.to_owned());
    }
    let name = folder.display();
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read `{name}`"))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let mut links: Vec<_> = paths.filter(|path| is_link(path)).collect();
    links.sort();
    match links.as_slice() {
        [link] => Ok(link.clone()),
        [] => bail!("`{name}` holds no saved link: make one with `--save-link`"),
        _ => {
            let list: String = links
                .iter()
                .map(|l| format!("\n  {}", l.display()))
                .collect();
            bail!("`{name}` holds several links; name one of them:{list}")
        }
    }
}
