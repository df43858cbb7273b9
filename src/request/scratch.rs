//! The folder for a link's intermediate files.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;

use super::{LinkRequest, RustcFlags};
use crate::error::{Error, Result};

/// A folder beside the artifact. Its name is fixed, so that the next link clears what a killed
/// one left, and so that a linker's map file is the same on every run.
pub(crate) struct Scratch {
    path: PathBuf,
    /// A second one for the linker's inputs. A script may pick the last crate's objects by the
    /// artifact's name, so this does not have that name.
    objects: PathBuf,
    keep: bool,
}

impl Scratch {
    /// It is kept if `-C save-temps` asks for intermediate files.
    pub(crate) fn create(artifact: &Path, request: &LinkRequest) -> Result<Self> {
        let keep = RustcFlags::parse(&request.rustc_args)?.switch("-Csave-temps") == Some(true);
        let mut path = artifact.as_os_str().to_owned();
        path.push(".outline-temps");
        let path = PathBuf::from(path);
        let hash = FxBuildHasher.hash_one(artifact.file_name());
        let objects = artifact.with_file_name(format!("{hash}.outline-objects"));
        for folder in [&path, &objects] {
            if folder.exists() {
                fs::remove_dir_all(folder).map_err(Error::io("clear", folder))?;
            }
            fs::create_dir(folder).map_err(Error::io("create", folder))?;
        }
        Ok(Self {
            path,
            objects,
            keep,
        })
    }

    /// Writes a file, and returns its path as an argument for the linker.
    pub(crate) fn write(&self, name: &str, contents: &[u8]) -> Result<String> {
        write(&self.path.join(name), contents)
    }

    /// Likewise, for an object or an archive that a script's patterns will see.
    pub(crate) fn write_object(&self, name: &str, contents: &[u8]) -> Result<String> {
        write(&self.objects.join(name), contents)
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
            let _ = fs::remove_dir_all(&self.objects);
        }
    }
}

fn write(path: &Path, contents: &[u8]) -> Result<String> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .map_err(Error::io("write", path))?;
    Ok(path.to_string_lossy().into_owned())
}
