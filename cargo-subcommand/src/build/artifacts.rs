//! Learns from cargo's JSON messages what a build produced, and sums it up.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Artifact, CrateType, Message};

use super::Plan;
use crate::cli::CargoArgs;
use crate::records::Records;
use crate::terminal;

/// Reads cargo's standard output, and passes on what the user asked to see.
pub struct Relay {
    user_wants_json: bool,
}

/// The programs and native libraries of a build.
#[derive(Default)]
pub struct Built {
    pub files: Vec<PathBuf>,
}

impl Relay {
    /// Has cargo write JSON, with diagnostics still shown as the user chose.
    pub fn new(args: &mut CargoArgs) -> Self {
        const FLAG: &str = "--message-format";
        let formats: Vec<_> = args.values(FLAG).map(|f| f.to_ascii_lowercase()).collect();
        let replacement = match formats.as_slice() {
            [] => Some("json-render-diagnostics"),
            [format] if format == "human" => Some("json-render-diagnostics"),
            [format] if format == "short" => Some("json-render-diagnostics,json-diagnostic-short"),
            _ => None,
        };
        if let Some(format) = replacement {
            args.remove(FLAG);
            args.push(FLAG, format);
        }
        Self {
            user_wants_json: replacement.is_none(),
        }
    }

    pub fn read(&self, messages: impl Read) -> Result<Built> {
        let mut built = Built::default();
        for line in BufReader::new(messages).split(b'\n') {
            let line = line?;
            let message = serde_json::from_slice(&line).ok();
            if message.is_none() || self.user_wants_json {
                io::stdout().write_all(&[&line[..], b"\n"].concat())?;
            }
            if let Some(Message::CompilerArtifact(artifact)) = message {
                built.files.extend(linked_files(artifact));
            }
        }
        ensure!(
            !built.files.is_empty(),
            "this build links no program, so nothing was outlined: its libraries hold only LLVM \
             bitcode\nBuild a binary, an example, a test, a `cdylib` or a `staticlib` that uses them."
        );
        built.files.sort();
        Ok(built)
    }
}

impl Built {
    /// Fails if a program is over its budget.
    pub fn summarise(&self, plan: &Plan) -> Result<()> {
        let (records, mut excesses) = (Records::of(plan.folders.intermediate()), Vec::new());
        records.set_last_build(&self.files)?;
        for file in &self.files {
            let name = terminal::relative(file);
            let linked = match records.recall(file) {
                Ok(linked) => linked,
                // A budget that cannot be checked must not pass.
                Err(error) if plan.options.values().any(|it| it.budget.is_some()) => {
                    return Err(error);
                }
                Err(error) => {
                    terminal::warning(error);
                    continue;
                }
            };
            terminal::summary(
                &name,
                &linked.target,
                &linked.summary,
                plan.project.verbosity,
            );
            let budget = plan
                .options
                .get(&linked.target)
                .and_then(|options| options.budget);
            ensure!(
                budget.is_none() || !is_archive(file),
                "a budget cannot be checked on `{name}`: only the link that takes a library knows its size"
            );
            let bytes = linked.summary.loaded_bytes;
            excesses.extend(budget.filter(|&budget| bytes > budget).map(|budget| {
                format!(
                    "`{name}` is {} over its budget: it takes {bytes} of {budget}\n",
                    terminal::count(bytes - budget, "byte")
                )
            }));
        }
        ensure!(
            excesses.is_empty(),
            "{}`cargo outline report` shows where the bytes are.",
            excesses.concat()
        );
        Ok(())
    }
}

pub fn is_archive(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "a")
}

fn linked_files(artifact: Artifact) -> impl Iterator<Item = PathBuf> {
    let is_library = move |file: &Utf8PathBuf| {
        let has = |kind| artifact.target.crate_types.contains(&kind);
        // Cargo lifts a selected package's library out of `deps`, and no other.
        let is_selected = file
            .parent()
            .is_some_and(|folder| !folder.ends_with("deps"));
        match file.extension() {
            Some("so" | "wasm") => has(CrateType::CDyLib) && is_selected,
            Some("a") => has(CrateType::StaticLib) && is_selected,
            _ => false,
        }
    };
    let libraries = artifact.filenames.into_iter().filter(is_library);
    libraries.chain(artifact.executable).map(PathBuf::from)
}
