//! Cargo's output folders, and how it lays them out.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Holds this tool's builds and records, within each of the stock build's folders.
const OWN_FOLDER: &str = "outline";

/// Cargo locks these while it builds for a profile.
const LOCKS: [&str; 2] = [".cargo-build-lock", ".cargo-lock"];

/// Cargo's two output folders.
#[derive(Clone)]
pub struct OutputFolders {
    pub target_dir: PathBuf,
    /// Only if one is set: otherwise it is the target directory.
    pub build_dir: Option<PathBuf>,
}

impl OutputFolders {
    /// This tool's, if these are the stock build's.
    pub fn own(&self) -> Self {
        Self {
            target_dir: own_within(&self.target_dir),
            build_dir: self.build_dir.as_deref().map(own_within),
        }
    }

    /// With the same intermediate files, and another place for the results.
    pub fn with_results_in(&self, name: &str) -> Self {
        Self {
            target_dir: self.target_dir.join(name),
            build_dir: Some(self.intermediate().to_owned()),
        }
    }

    /// With nothing in common with these.
    pub fn apart_in(&self, name: &str) -> Self {
        Self {
            target_dir: self.target_dir.join(name),
            build_dir: self.build_dir.as_ref().map(|it| it.join(name)),
        }
    }

    /// Where cargo keeps intermediate files.
    pub fn intermediate(&self) -> &Path {
        self.build_dir.as_ref().unwrap_or(&self.target_dir)
    }
}

pub fn own_within(stock: &Path) -> PathBuf {
    stock.join(OWN_FOLDER)
}

fn is_of_profile(folder: &Path) -> bool {
    LOCKS.iter().any(|name| folder.join(name).exists())
}

/// The `[TARGET/]PROFILE` that holds a folder into which rustc writes.
pub fn profile_around(out_dir: &Path) -> Option<&Path> {
    out_dir.ancestors().find(|it| is_of_profile(it))
}

/// Each `[TARGET/]PROFILE` in a build directory, without this tool's own.
pub fn profiles(build_dir: &Path) -> Vec<PathBuf> {
    let all = ["*", "*/*"]
        .into_iter()
        .flat_map(|it| matching(build_dir, it));
    let stock = all.filter(|it| !it.starts_with(own_within(build_dir)));
    stock.filter(|it| is_of_profile(it)).collect()
}

/// The files that rustc's output folders in a profile's hold under this pattern, in either of
/// cargo's layouts.
pub fn outputs(profile: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> {
    let folders = ["deps", "examples", "build/*/*/*"].into_iter();
    folders.flat_map(move |folder| matching(profile, &format!("{folder}/{pattern}")))
}

/// Waits for any cargo that builds in the profile's folder, and keeps others out until it is dropped.
pub fn lock(profile: &Path) -> io::Result<Option<File>> {
    let Some(path) = LOCKS
        .iter()
        .map(|it| profile.join(it))
        .find(|it| it.exists())
    else {
        return Ok(None);
    };
    let file = File::open(path)?;
    file.lock().map(|()| Some(file))
}

/// Removes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let found = glob::glob(&folder.join(pattern).to_string_lossy());
    found.into_iter().flatten().flatten()
}
