//! Stands in the linker's place in a crate's second compilation. It links nothing, but records its
//! arguments, and keeps the files that rustc would delete next.
//!
//! Its folder holds the alias by which rustc starts it, and rustc's output folder.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use anyhow::{Context, Result};

use super::linker;
use crate::cargo::folders::remove;
use crate::host;

const ALIAS_FOLDER: &str = "outline-recorder";
const OUT_FOLDER: &str = "out";
const KEPT_FOLDER: &str = "kept";
const ARGUMENTS_FILE: &str = "arguments.json";

/// Removes its folder when it is dropped.
pub struct Recorder {
    folder: PathBuf,
    pub program: PathBuf,
}

/// The folder of the recorder that `program` is, if it is one.
pub fn folder_of(program: &Path) -> Option<&Path> {
    let own = program.parent().filter(|it| it.ends_with(ALIAS_FOLDER))?;
    own.parent()
}

pub fn run(folder: &Path, args: Vec<OsString>) -> Result<ExitCode> {
    let kept = folder.join(KEPT_FOLDER);
    remove(&kept)?;
    keep(&folder.join(OUT_FOLDER), &kept).context("cannot save the linker's inputs")?;
    let json = serde_json::to_vec(&linker::as_text(args)?)?;
    fs::write(folder.join(ARGUMENTS_FILE), json)?;
    Ok(ExitCode::SUCCESS)
}

impl Recorder {
    /// Clears `folder` of what an interrupted build left.
    pub fn install(folder: PathBuf, linker_name: &OsStr) -> Result<Self> {
        let program = folder.join(ALIAS_FOLDER).join(linker_name);
        let mut recorder = Self { folder, program };
        let install = || {
            remove(&recorder.folder)?;
            fs::create_dir_all(recorder.folder.join(ALIAS_FOLDER))?;
            fs::create_dir(recorder.out_dir())?;
            host::alias_program(&env::current_exe()?, &recorder.program)
        };
        recorder.program = install()
            .with_context(|| format!("cannot write to `{}`", recorder.folder.display()))?;
        Ok(recorder)
    }

    /// Where rustc is to write.
    pub fn out_dir(&self) -> PathBuf {
        self.folder.join(OUT_FOLDER)
    }

    /// Once rustc has ended: the linker's arguments, with each file back where they name it.
    pub fn recorded(&self) -> Result<Option<Vec<String>>> {
        let Ok(json) = fs::read(self.folder.join(ARGUMENTS_FILE)) else {
            return Ok(None);
        };
        keep(&self.folder.join(KEPT_FOLDER), &self.out_dir())?;
        Ok(Some(serde_json::from_slice(&json)?))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // What cannot be removed now is cleared by the next build.
        _ = remove(&self.folder);
    }
}

/// Gives each file below `from` a second name below `to`, unless that name is taken.
fn keep(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            keep(&from, &to)?;
        } else if !to.exists() {
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        }
    }
    Ok(())
}
