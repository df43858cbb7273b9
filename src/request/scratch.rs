//! The folder for a link's intermediate files.

use std::fs;
use std::path::{Path, PathBuf};

use super::{LinkRequest, RustcFlags};
use crate::error::{Error, Result};

/// A folder beside the artifact. Its name is fixed, so that the next link clears what a killed
/// one left, and so that a linker's map file is the same on every run.
pub(crate) struct Scratch {
    path: PathBuf,
    keep: bool,
}

impl Scratch {
    /// It is kept if `-C save-temps` asks for intermediate files.
    pub(crate) fn create(artifact: &Path, request: &LinkRequest) -> Result<Self> {
        let keep = RustcFlags::parse(&request.rustc_args)?.switch("-Csave-temps") == Some(true);
        let mut path = artifact.as_os_str().to_owned();
        path.push(".outline-temps");
        let path = PathBuf::from(path);
        if path.exists() {
            fs::remove_dir_all(&path).map_err(Error::io("clear", &path))?;
        }
        fs::create_dir(&path).map_err(Error::io("create", &path))?;
        Ok(Self { path, keep })
    }

    /// Writes a file, and returns its path as an argument for the linker.
    pub(crate) fn write(&self, name: &str, contents: &[u8]) -> Result<String> {
        let path = self.path.join(name);
        let parent = path.parent().unwrap_or(&self.path);
        fs::create_dir_all(parent)
            .and_then(|()| fs::write(&path, contents))
            .map_err(Error::io("write", &path))?;
        Ok(path.to_string_lossy().into_owned())
    }

    /// Writes a file for people to read, if `-C save-temps` asks for such files.
    pub(crate) fn dump(&self, name: &str, contents: impl FnOnce() -> String) -> Result<()> {
        if self.keep {
            self.write(name, contents().as_bytes())?;
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.keep {
            // What cannot be removed now is cleared by the next link.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
