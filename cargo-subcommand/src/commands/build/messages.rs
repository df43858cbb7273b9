//! Learns from cargo's JSON messages what a build produced.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Artifact, CrateType, Message};

use super::Artifacts;
use crate::artifact::{is_dynamic_library, is_static_library};
use crate::cli::CargoArgs;

/// Reads cargo's standard output, and passes on what the user asked to see.
pub struct MessageRelay {
    user_wants_json: bool,
}

impl MessageRelay {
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

    pub fn read(&self, messages: impl Read) -> Result<Artifacts> {
        let mut built = Artifacts::default();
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

fn linked_files(artifact: Artifact) -> impl Iterator<Item = PathBuf> {
    let is_library = move |file: &Utf8PathBuf| {
        let has = |kind| artifact.target.crate_types.contains(&kind);
        // Cargo lifts a selected package's library out of `deps`, and no other.
        let is_selected = file
            .parent()
            .is_some_and(|folder| !folder.ends_with("deps"));
        is_selected
            && (is_dynamic_library(file.as_ref()) && has(CrateType::CDyLib)
                || is_static_library(file.as_ref()) && has(CrateType::StaticLib))
    };
    let libraries = artifact.filenames.into_iter().filter(is_library);
    libraries.chain(artifact.executable).map(PathBuf::from)
}
