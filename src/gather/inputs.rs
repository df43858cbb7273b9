//! Sorts the linker's input files into bitcode, which is gathered, and native code, which stays.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::request::{LinkRequest, LinkerCommand, unoptimised};

/// How the names of that crate's objects start.
const BUILTINS: &str = "compiler_builtins-";

/// The files on the linker's command line, in order.
pub(crate) struct Inputs {
    pub(crate) files: Vec<InputFile>,
}

pub(crate) struct InputFile {
    /// Its position among the linker's arguments.
    pub(crate) argument: usize,
    pub(crate) path: PathBuf,
    pub(crate) kind: FileKind,
    pub(crate) parts: Vec<Part>,
    /// For rustc's archive of a `staticlib`, the folder of the toolchain's own rlibs.
    standard_folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// A file that is no archive: an object, a shared library or a script.
    Single,
    /// rustc's `symbols.o`, whose undefined symbols pull the exported ones out of archives.
    SymbolList,
    Archive,
    /// An rlib that comes with the toolchain, compiled for speed whatever the profile says.
    StandardLibrary,
    /// The last crate's bitcode, where that crate stays native.
    Replaced,
    /// One of the stock link's objects, in the place of such bitcode.
    Replacement,
}

/// A member of an archive, or the whole of another file.
pub(crate) struct Part {
    /// The member's name. Empty for a whole file.
    pub(crate) name: String,
    /// Empty for metadata.
    whole: Vec<u8>,
    /// Where the bitcode lies, if it is embedded in an object.
    embedded: Option<Range<usize>>,
    pub(crate) content: Content,
    /// It comes with the toolchain.
    pub(crate) is_standard: bool,
}

pub(crate) enum Content {
    Bitcode,
    /// With the global symbols that it defines or needs.
    Native(Vec<String>),
    /// An rlib's metadata, which no linker wants.
    Metadata,
}

impl Inputs {
    pub(crate) fn read(command: &LinkerCommand, request: &LinkRequest) -> Result<Self> {
        let folder = request.sysroot.join("lib/rustlib").join(&request.target);
        let folder = request.static_library.then(|| folder.join("lib"));
        let paths: Vec<_> = command.files().collect();
        let files: Vec<_> = paths
            .into_par_iter()
            .map(|(argument, path)| InputFile::read(argument, path, folder.clone()))
            .collect();
        Ok(Self {
            files: files.into_iter().collect::<Result<_>>()?,
        })
    }

    /// Links a crate's machine code in place of its bitcode, if the link or `stock` has that.
    pub(super) fn keep_native(&mut self, krate: &str, stock: &LinkerCommand) -> Result<bool> {
        let mut is_kept = false;
        for file in &mut self.files {
            for index in 0..file.parts.len() {
                if file.crate_of(&file.parts[index]) == krate
                    && file.parts[index].embedded.take().is_some()
                {
                    let part = &mut file.parts[index];
                    let symbols = object::File::parse(part.bytes()).map(|it| global_symbols(&it));
                    part.content = Content::Native(symbols.unwrap_or_default());
                    is_kept = true;
                }
            }
        }
        let is_own = |path: &Path| is_rust_object(path) && stem(path.file_name()) == krate;
        let Some(first) = self
            .files
            .iter()
            .find(|it| it.kind == FileKind::Single && is_own(&it.path))
        else {
            return Ok(is_kept);
        };
        let (argument, paths) = (first.argument, stock.files().filter(|it| is_own(it.1)));
        let objects = paths.map(|(_, path)| InputFile::read(argument, path, None));
        let mut objects = objects.collect::<Result<Vec<_>>>()?;
        if is_kept
            || objects
                .iter()
                .flat_map(|it| &it.parts)
                .any(Part::is_bitcode)
        {
            return Ok(is_kept);
        }
        for file in self.files.iter_mut().filter(|it| is_own(&it.path)) {
            (file.kind, file.parts) = (FileKind::Replaced, Vec::new());
        }
        objects
            .iter_mut()
            .for_each(|it| it.kind = FileKind::Replacement);
        self.files.extend(objects);
        Ok(true)
    }

    /// Offers each of the last crate's modules, before and after rustc's passes, for other bitcode.
    pub(crate) fn optimise_again(
        &mut self,
        again: impl Fn(&[u8], &[u8]) -> Result<Option<Vec<u8>>> + Sync,
    ) -> Result<()> {
        let own = (self.files.par_iter_mut()).filter(|it| it.kind == FileKind::Single);
        own.try_for_each(|file| {
            if let [part] = &mut file.parts[..]
                && (part.is_bitcode() && part.embedded.is_none())
                && let Some(path) = unoptimised(&file.path)
                && let before = fs::read(&path).map_err(Error::io("read", &path))?
                && let Some(bitcode) = again(&before, &part.whole)?
            {
                part.whole = bitcode;
            }
            Ok(())
        })
    }

    /// Frees the bitcode, which nothing reads once it is gathered.
    pub(crate) fn forget_bitcode(&mut self) {
        let parts = self.files.iter_mut().flat_map(|file| &mut file.parts);
        for part in parts.filter(|part| part.is_bitcode()) {
            (part.whole, part.embedded) = (Vec::new(), None);
        }
    }

    /// Whether any Rust code but `compiler_builtins` comes as machine code.
    pub(crate) fn has_native_rust(&self) -> bool {
        self.files.iter().any(|file| {
            file.parts.iter().any(|part| {
                matches!(part.content, Content::Native(_))
                    && (part.name.ends_with(".rcgu.o") || is_rust_object(&file.path))
                    && !part.is_builtins()
            })
        })
    }

    /// Every module of bitcode. An archive that is named twice counts once.
    pub(crate) fn bitcode(&self) -> impl Iterator<Item = (&InputFile, &Part)> {
        let mut seen = rustc_hash::FxHashSet::default();
        let files = self
            .files
            .iter()
            .filter(move |file| seen.insert(&file.path));
        files.flat_map(|file| {
            file.parts
                .iter()
                .filter(|part| part.is_bitcode())
                .map(move |part| (file, part))
        })
    }
}

impl InputFile {
    fn read(argument: usize, path: &Path, standard_folder: Option<PathBuf>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        // Most of an rlib is metadata.
        let bytes = match extension == "rlib" {
            true => Vec::new(),
            false => fs::read(path).map_err(Error::io("read", path))?,
        };
        let kind = if extension == "rlib" && is_in_sysroot(path) {
            FileKind::StandardLibrary
        } else if extension == "rlib" || bytes.starts_with(&object::archive::MAGIC) {
            FileKind::Archive
        } else if path.ends_with("symbols.o") && path.parent().is_some_and(is_rustc_temporary) {
            FileKind::SymbolList
        } else {
            FileKind::Single
        };
        let mut file = Self {
            argument,
            path: path.to_owned(),
            kind,
            parts: Vec::new(),
            standard_folder,
        };
        file.parts = match kind {
            FileKind::Archive | FileKind::StandardLibrary => file.members()?,
            _ => vec![file.part(String::new(), bytes)?],
        };
        Ok(file)
    }

    fn members(&self) -> Result<Vec<Part>> {
        let broken = |error| damaged_archive(&self.path, error);
        let open = || File::open(&self.path).map_err(Error::io("read", &self.path));
        let (headers, mut file) = (ReadCache::new(open()?), open()?);
        let archive = ArchiveFile::parse(&headers).map_err(broken)?;
        let members = archive.members().map(|member| {
            let member = member.map_err(broken)?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            let (start, mut length) = member.file_range();
            if member.is_thin() || self.is_metadata(&name) {
                length = 0;
            }
            let mut bytes = Vec::new();
            (file.seek(SeekFrom::Start(start)))
                .and_then(|_| file.by_ref().take(length).read_to_end(&mut bytes))
                .map_err(Error::io("read", &self.path))?;
            if bytes.len() as u64 != length {
                return Err(damaged_archive(&self.path, "a member is truncated"));
            }
            self.part(name, bytes)
        });
        members.collect()
    }

    fn is_rlib(&self) -> bool {
        self.path.extension().is_some_and(|it| it == "rlib")
    }

    fn is_metadata(&self, member: &str) -> bool {
        self.is_rlib() && member.starts_with("lib.rmeta")
    }

    fn part(&self, name: String, whole: Vec<u8>) -> Result<Part> {
        let (bytes, mut range) = (&whole[..], None);
        let standard_rlib = self.standard_rlib(&name);
        // Code generation adds calls to compiler_builtins, so it stays native.
        let offers_embedded = !name.starts_with(BUILTINS);
        let is_rust = (self.is_rlib() || self.standard_folder.is_some() || name.is_empty())
            && (name.ends_with(".rcgu.o") || is_rust_object(&self.path));
        let damaged = |reason: &str| Error::input(self.describe(&name), reason);

        let content = if self.is_metadata(&name) {
            Content::Metadata
        } else if bytes.starts_with(b"BC\xc0\xde") && (is_rust || name.is_empty()) {
            // Bitcode from C stays in its archive, for the linker to pull in only if it is needed.
            Content::Bitcode
        } else if is_object(bytes) {
            let object = object::File::parse(bytes)
                .map_err(|error| damaged(&format!("the object is damaged ({error})")))?;
            let embedded = object
                .section_by_name(".llvmbc")
                .and_then(|section| section.file_range());
            match embedded.filter(|_| is_rust && offers_embedded) {
                Some((start, length)) if start.saturating_add(length) <= bytes.len() as u64 => {
                    range = Some(start as usize..(start + length) as usize);
                    Content::Bitcode
                }
                Some(_) => return Err(damaged("its bitcode is truncated")),
                None => Content::Native(global_symbols(&object)),
            }
        } else if is_rust {
            return Err(damaged("it is neither LLVM bitcode nor an object file"));
        } else {
            Content::Native(Vec::new())
        };
        Ok(Part {
            name,
            whole,
            embedded: range,
            content,
            is_standard: standard_rlib.is_some(),
        })
    }

    /// The toolchain's rlib that this member comes from, if any.
    fn standard_rlib(&self, member: &str) -> Option<PathBuf> {
        if self.kind == FileKind::StandardLibrary {
            return Some(self.path.clone());
        }
        let name = format!("lib{}.rlib", member.split('.').next()?);
        Some(self.standard_folder.as_ref()?.join(name)).filter(|path| path.is_file())
    }

    /// rustc starts an object's name with that of its crate, and a hash.
    pub(crate) fn crate_of(&self, part: &Part) -> String {
        stem(Path::new(&part.name).file_name().or(self.path.file_name()))
    }

    /// A part's name for messages.
    pub(crate) fn describe(&self, member: &str) -> String {
        match member {
            "" => self.path.display().to_string(),
            _ => format!("{}({member})", self.path.display()),
        }
    }
}

impl Part {
    pub(crate) fn bytes(&self) -> &[u8] {
        (self.embedded.clone()).map_or(&self.whole, |range| &self.whole[range])
    }

    /// The object that it is, or is embedded in. Bare bitcode has none.
    pub(crate) fn object(&self) -> Option<&[u8]> {
        let has_one = matches!(self.content, Content::Native(_)) || self.embedded.is_some();
        has_one.then_some(&self.whole)
    }

    pub(crate) fn is_bitcode(&self) -> bool {
        matches!(self.content, Content::Bitcode)
    }

    pub(crate) fn is_builtins(&self) -> bool {
        self.name.starts_with(BUILTINS)
    }

    pub(super) fn native_symbols(&self) -> &[String] {
        match &self.content {
            Content::Native(symbols) => symbols,
            Content::Bitcode | Content::Metadata => &[],
        }
    }
}

fn damaged_archive(path: &Path, how: impl std::fmt::Display) -> Error {
    Error::input(path.display(), format!("the archive is damaged ({how})"))
}

pub(crate) fn is_rust_object(path: &Path) -> bool {
    path.to_string_lossy().ends_with(".rcgu.o")
}

fn is_object(bytes: &[u8]) -> bool {
    use object::FileKind::{Coff, CoffBig};
    bytes.starts_with(&object::elf::ELFMAG)
        || bytes.starts_with(b"\0asm")
        || matches!(object::FileKind::parse(bytes), Ok(Coff | CoffBig))
}

fn stem(name: Option<&OsStr>) -> String {
    let name = name.unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().to_owned()
}

fn global_symbols(object: &object::File<'_>) -> Vec<String> {
    let symbols = object
        .symbols()
        .chain(object.dynamic_symbols())
        .filter(ObjectSymbol::is_global);
    symbols
        .filter_map(|symbol| symbol.name().ok())
        .map(str::to_owned)
        .collect()
}

/// Whether the path ends in `rustlib/TARGET/lib/FILE`.
fn is_in_sysroot(path: &Path) -> bool {
    path.ancestors()
        .nth(3)
        .is_some_and(|folder| folder.ends_with("rustlib"))
}

fn is_rustc_temporary(folder: &Path) -> bool {
    folder
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with("rustc"))
}
