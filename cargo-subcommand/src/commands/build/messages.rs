//! Learns from cargo's JSON messages what a build produced.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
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

    pub fn read(&self, messages: impl Read, target_dir: &Path) -> Result<Artifacts> {
        let mut built = Artifacts::default();
        for line in BufReader::new(messages).split(b'\n') {
            let line = line?;
            let message = serde_json::from_slice(&line).ok();
            if message.is_none() || self.user_wants_json {
                io::stdout().write_all(&[&line[..], b"\n"].concat())?;
            }
            if let Some(Message::CompilerArtifact(artifact)) = message {
                built.files.extend(linked_files(artifact, target_dir));
            }
        }
        built.files.sort();
        Ok(built)
    }
}

fn linked_files(artifact: Artifact, target_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let is_library = move |file: &Utf8PathBuf| {
        let has = |kind| artifact.target.crate_types.contains(&kind);
        let is_dynamic = has(CrateType::CDyLib) || has(CrateType::DyLib);
        (is_dynamic_library(file.as_ref()) && is_dynamic
            || is_static_library(file.as_ref()) && has(CrateType::StaticLib))
            && is_selected(file.as_ref(), target_dir) == Some(true)
    };
    let libraries = artifact.filenames.into_iter().filter(is_library);
    libraries.chain(artifact.executable).map(PathBuf::from)
}

/// Cargo lifts a selected package's library to `[TARGET/]PROFILE[/examples]`, and no other.
fn is_selected(file: &Path, target_dir: &Path) -> Option<bool> {
    let folder = file.parent()?.canonicalize().ok()?;
    let below = folder.strip_prefix(target_dir.canonicalize().ok()?).ok()?;
    let deepest = if below.ends_with("examples") { 3 } else { 2 };
    Some(below.iter().count() <= deepest && !below.ends_with("deps"))
}
