//! A file that the linker's stand-in waits for, since its writer holds a lock on it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The file stays empty unless the promise is kept.
pub struct Promise(File);

impl Promise {
    pub fn make(path: &Path) -> io::Result<Self> {
        let file = File::create(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    pub fn keep(mut self, mut contents: impl Read) -> io::Result<()> {
        io::copy(&mut contents, &mut self.0).map(drop)
    }
}
