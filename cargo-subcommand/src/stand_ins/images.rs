//! Writes the images that the options ask for.

use std::path::{Path, PathBuf};

use anyhow::Result;
use outline::Options;

use crate::artifact;

/// Writes those of `program` beside `place`, at which the user finds it, and returns them.
pub fn write(
    program: &Path,
    place: &Path,
    options: &Options,
    warn: impl Fn(&str),
) -> Result<Vec<PathBuf>> {
    let formats = options
        .image
        .iter()
        .filter(|_| !artifact::is_library(program));
    let write = |&format| outline::write_image(program, place, format, options.uf2_family, &warn);
    Ok(formats.map(write).collect::<Result<_, _>>()?)
}
