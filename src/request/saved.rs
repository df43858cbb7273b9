//! Saves a link with its inputs, so that it can be repeated without cargo or rustc.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::rustc_arguments::{self, RustcFlags};
use super::{Bitcode, LinkRequest, LinkerCommand, Specification, profile, scripts, unoptimised};
use crate::error::{Error, Result};

const REQUEST: &str = "link.json";
/// The linker's working directory. It holds what the linker finds by searching.
const SEARCHED: &str = "search";
/// Stands for the folder in the saved arguments, so that the folder can be moved.
const FOLDER: &str = "$SAVED_LINK";

/// What a live link takes from its surroundings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Surroundings {
    /// See [`profile::probe`]. A link that is only kept asks its compiler again.
    probe: Option<String>,
    #[serde(default)]
    specification: Option<Specification>,
    pub(super) directory: PathBuf,
    /// `PATH`, to which rustc adds the toolchain's linkers.
    pub(super) path: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    /// For any machine with the same linker and LLVM.
    Portable,
    /// For this machine, at little cost: inputs are hard links, and the toolchain's stay in place.
    Local,
}

impl LinkRequest {
    /// Copies this request and its inputs into `folder`, for [`LinkRequest::restore`]. The linker,
    /// LLVM and the system's libraries are not copied.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        self.store(folder, Manner::Portable)
    }

    /// As [`LinkRequest::save`], for as long as the toolchain stays. `folder` must be new.
    pub(crate) fn keep(&self, folder: &Path) -> Result<()> {
        self.store(folder, Manner::Local)
    }

    fn store(&self, folder: &Path, manner: Manner) -> Result<()> {
        let save_inputs =
            |arguments| self.save_inputs(&LinkerCommand::whole(arguments)?, folder, manner);
        let arguments = save_inputs(&self.linker_args)?;
        let is_portable = manner == Manner::Portable;
        let probe = is_portable.then(|| self.probe(&RustcFlags::parse(&self.rustc_args)?));
        let bitcode = match &self.bitcode {
            Bitcode::Elsewhere(other) => Bitcode::Elsewhere(save_inputs(other)?),
            bitcode => bitcode.clone(),
        };
        let is_bare_name = self.linker.components().count() == 1;
        let saved = Self {
            linker: if is_bare_name {
                self.linker.clone()
            } else {
                absolute(&self.linker)?
            },
            linker_args: arguments,
            bitcode,
            rustc_args: rustc_arguments::expand(&self.rustc_args)?,
            cache: None,
            head_start: None,
            keep_in: None,
            surroundings: Some(Surroundings {
                probe: probe.transpose()?,
                specification: is_portable.then(|| self.specification()).transpose()?,
                directory: SEARCHED.into(),
                path: self
                    .search_path()
                    .map_or_else(|| env::var("PATH").unwrap_or_default(), str::to_owned),
            }),
            ..self.clone()
        };
        let path = folder.join(REQUEST);
        let json = serde_json::to_string_pretty(&saved)
            .map_err(|error| Error::input(path.display(), error))?;
        fs::write(&path, json).map_err(Error::io("write", &path))
    }

    /// Copies what `command` reads, and returns the arguments that name the copies.
    fn save_inputs(
        &self,
        command: &LinkerCommand,
        folder: &Path,
        manner: Manner,
    ) -> Result<Vec<String>> {
        let copy = |from: &Path, to: &Path| match manner {
            Manner::Portable => copy(from, to),
            Manner::Local => link_or_copy(from, to),
        };
        let directory = self.directory();
        let searched = folder.join(SEARCHED);
        fs::create_dir_all(&searched).map_err(Error::io("create", &searched))?;

        // Files named on the command line keep their paths, below `files`.
        let scripts = scripts::find(command, directory);
        let named = command
            .files()
            .map(|(index, path)| (command.arguments[index].as_str(), path));
        let of_options = command
            .files_of_msvc_options()
            .map(|it| (it, Path::new(it)));
        let named = named.chain(of_options).chain(
            scripts
                .iter()
                .filter(|script| !is_plain(&script.name))
                .map(|script| (script.name.as_str(), &*script.path)),
        );
        let mut moved = BTreeMap::new();
        for (name, path) in named {
            if manner == Manner::Local && path.starts_with(&self.sysroot) {
                continue;
            }
            let absolute = fs::canonicalize(path).map_err(Error::io("read", path))?;
            let copy_name = name_of_copy(&absolute);
            copy(path, &folder.join(&copy_name))?;
            if let Some(path) = unoptimised(&absolute) {
                copy(&path, &folder.join(name_of_copy(&path)))?;
            }
            moved.insert(name, format!("{FOLDER}/{copy_name}"));
        }

        let libraries =
            command
                .values("-l")
                .into_iter()
                .flat_map(|name| match name.strip_prefix(':') {
                    Some(exact) => vec![exact.to_owned()],
                    None => vec![format!("lib{name}.a"), format!("lib{name}.so")],
                });
        let in_scripts = scripts
            .iter()
            .flat_map(|script| scripts::file_names(&script.text).chain([&*script.name]));
        for name in libraries
            .chain(in_scripts.map(str::to_owned))
            .filter(|name| is_plain(name))
        {
            if let Some(path) = scripts::search(command, directory, &scripts, &name) {
                copy(&path, &searched.join(name))?;
            }
        }

        let mut arguments: Vec<_> = command
            .arguments
            .iter()
            .map(|argument| rename(argument, &moved))
            .collect();
        if command.is_msvc() {
            return Ok(arguments);
        }
        let first_search = arguments
            .iter()
            .position(|argument| argument.starts_with("-L"));
        arguments.insert(
            first_search.unwrap_or(arguments.len()),
            format!("-L{FOLDER}/{SEARCHED}"),
        );
        Ok(arguments)
    }

    /// The request that [`LinkRequest::save`] left in `folder`, changed to write to `output`.
    pub fn restore(folder: &Path, output: &Path) -> Result<Self, Error> {
        let path = folder.join(REQUEST);
        let json = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        let mut request: Self = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .and_then(with_default_options)
            .and_then(serde_json::from_value)
            .map_err(|error| Error::input(path.display(), error))?;
        let text = |path: &Path| {
            let text = absolute(path)?.into_os_string().into_string();
            text.map_err(|_| Error::input(path.display(), "the path is not UTF-8"))
        };
        let (folder, output) = (text(folder)?, text(output)?);
        let arguments = request
            .linker_args
            .iter()
            .map(|argument| argument.replace(FOLDER, &folder));
        let arguments = arguments.collect();
        request.linker_args = LinkerCommand { arguments }
            .writing(Path::new(&output))?
            .arguments;
        if let Bitcode::Elsewhere(arguments) = &mut request.bitcode {
            (arguments.iter_mut()).for_each(|it| *it = it.replace(FOLDER, &folder));
        }
        if let Some(surroundings) = &mut request.surroundings {
            surroundings.directory = Path::new(&folder).join(&surroundings.directory);
        }
        Ok(request)
    }

    pub(super) fn probe(&self, flags: &RustcFlags) -> Result<String> {
        let saved = self.surroundings.as_ref().and_then(|it| it.probe.clone());
        saved.map_or_else(|| profile::probe(self, flags), Ok)
    }

    /// A saved link that has none is for a file's target, or for one whose specification adds nothing.
    pub(super) fn specification(&self) -> Result<Specification> {
        match self.surroundings.as_ref().filter(|it| it.probe.is_some()) {
            Some(surroundings) => Ok((surroundings.specification.clone())
                .or_else(|| Specification::read(&self.target))
                .unwrap_or_default()),
            None => Specification::of(&self.rustc, &self.target),
        }
    }

    /// The linker's working directory.
    pub(crate) fn directory(&self) -> &Path {
        self.surroundings
            .as_ref()
            .map_or(Path::new("."), |surroundings| &surroundings.directory)
    }

    /// The linker's `PATH`, if it is not this process's.
    pub(crate) fn search_path(&self) -> Option<&str> {
        self.surroundings
            .as_ref()
            .map(|surroundings| surroundings.path.as_str())
    }
}

/// A Windows path's drive or server becomes a folder.
fn name_of_copy(absolute: &Path) -> String {
    let parts = absolute.components().filter_map(|part| match part {
        Component::Prefix(drive) => {
            let drive = drive.as_os_str().to_string_lossy();
            Some(drive.replace(|it: char| !it.is_alphanumeric(), ""))
        }
        Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
        _ => None,
    });
    parts.fold("files".to_owned(), |path, part| format!("{path}/{part}"))
}

/// Whether the name stays inside any folder that it is joined to.
fn is_plain(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Replaces the names of moved files, alone or as an option's value.
fn rename(argument: &str, moved: &BTreeMap<&str, String>) -> String {
    let renamed = |word: &str| {
        let value = word
            .strip_prefix("-T")
            .or_else(|| Some(word.split_once('=')?.1));
        let after_colon = word.split_once(':').map(|it| it.1);
        let found = [Some(word), value, after_colon]
            .into_iter()
            .flatten()
            .find_map(|name| Some((name, moved.get(name)?)));
        found.map_or(word.to_owned(), |(name, new)| {
            format!("{}{new}", &word[..word.len() - name.len()])
        })
    };
    if argument.starts_with("-Wl,") {
        argument
            .split(',')
            .map(renamed)
            .collect::<Vec<_>>()
            .join(",")
    } else {
        renamed(argument)
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Error::io("find", path))
}

/// Copies the contents alone: a read-only copy could not be saved over.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let contents = fs::read(from).map_err(Error::io("read", from))?;
    let parent = to.parent().unwrap_or(to);
    fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
    fs::write(to, contents).map_err(Error::io("write", to))
}

/// A file that both commands of a link name comes twice, and a write to its link would change it.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    let parent = to.parent().unwrap_or(to);
    fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
    // A hard link to a symbolic link would be one itself, and lead nowhere.
    match to.exists() || fs::canonicalize(from).is_ok_and(|it| fs::hard_link(it, to).is_ok()) {
        true => Ok(()),
        false => copy(from, to),
    }
}

/// Adds the options that did not exist when the link was saved.
fn with_default_options(mut request: serde_json::Value) -> serde_json::Result<serde_json::Value> {
    fn fill(saved: &mut serde_json::Value, defaults: &serde_json::Value) {
        if let (Some(saved), Some(defaults)) = (saved.as_object_mut(), defaults.as_object()) {
            for (key, default) in defaults {
                fill(saved.entry(key).or_insert(default.clone()), default);
            }
        }
    }
    let defaults = serde_json::json!({ "options": super::Options::default() });
    fill(&mut request, &defaults);
    Ok(request)
}
