//! Finds and loads the LLVM library of the user's toolchain.

use std::ffi::{c_int, c_uint};
use std::fs::{self, File};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use libloading::Library;
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, ReadCache, elf};
use serde::{Deserialize, Serialize};

use super::{c_string, crash, stubs, target};
use crate::error::{Error, Result};

const SUPPORTED_MAJORS: RangeInclusive<u32> = 21..=23;

const STANDARD_ARGUMENTS: &[&str] = &[
    // As rustc sets them.
    "-generate-arange-section",
    "-mergefunc-use-aliases",
    "-preserve-alignment-assumptions-during-inlining=false",
    // Otherwise reading a module aborts on broken IR and drops broken debug info in silence.
    "-disable-auto-upgrade-debug-info",
    // Lays the blocks of functions that ask for size out for the fewest jumps.
    "-apply-ext-tsp-for-size",
    // Splitting longer chains takes five times as long, for no bytes.
    "-ext-tsp-chain-split-threshold=16",
    // Safe only together with the pass `literal-pools`.
    "-arm-promote-constant",
    "-arm-promote-constant-max-size=24",
    "-arm-promote-constant-max-total=100000",
];

/// The library that this process has bound. It is never unloaded.
static LOADED: Mutex<Option<(Llvm, Library)>> = Mutex::new(None);

/// A shared LLVM library that matches a Rust toolchain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Llvm {
    path: PathBuf,
    major: u32,
}

impl Llvm {
    /// Finds the library of the toolchain at `sysroot`, or takes `named` if it is given.
    /// `version` is the `LLVM version` that `rustc -vV` prints, such as `22.1.2`.
    ///
    /// Only [`Llvm::load`] proves that the library works.
    pub fn locate(sysroot: &Path, version: &str, named: Option<&Path>) -> Result<Self, Error> {
        let major = version
            .trim()
            .split('.')
            .next()
            .and_then(|major| major.parse().ok());
        let Some(major) = major.filter(|major| SUPPORTED_MAJORS.contains(major)) else {
            return Err(Error::LlvmLibrary(format!(
                "this toolchain has LLVM {version}, but cargo-outline {} works with LLVM {} to {}: \
                 use Rust 1.94 or later, and a cargo-outline as recent as the toolchain",
                env!("CARGO_PKG_VERSION"),
                SUPPORTED_MAJORS.start(),
                SUPPORTED_MAJORS.end(),
            )));
        };
        let path = match named {
            Some(path) => check_named(path)?,
            None => find(&sysroot.join("lib")).ok_or_else(|| {
                Error::LlvmLibrary(format!(
                    "the toolchain at `{}` has no shared LLVM library: use a toolchain from rustup, \
                     or name a libLLVM of version {major} with the `llvm` setting",
                    sysroot.display()
                ))
            })?,
        };
        Ok(Self { path, major })
    }

    /// The library's file, or a bare name if the system's loader finds it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Loads the library into this process and checks its version. A process can load only one.
    pub fn load(&self) -> Result<(), Error> {
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        match &*loaded {
            Some((other, _)) if other == self => return Ok(()),
            Some((other, _)) => {
                return Err(self.unusable(format!("`{}` is already loaded", other.path.display())));
            }
            None => {}
        }
        // SAFETY: loading runs the library's initialisers. It is the compiler's own, or the user named it.
        let library = unsafe { Library::new(&self.path) }.map_err(|error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            self.unusable(cause.unwrap_or_else(|| error.to_string()))
        })?;
        let found =
            major_of(&library).ok_or_else(|| self.unusable("it is not LLVM 16 or later"))?;
        if found != self.major {
            return Err(self.unusable(format!(
                "it is LLVM {found}, but the toolchain writes bitcode for LLVM {}",
                self.major
            )));
        }
        stubs::bind(&library).map_err(|name| self.unusable(format!("it lacks `{name}`")))?;
        *loaded = Some((self.clone(), library));
        crash::install_handlers();
        target::register_targets();
        parse_arguments(STANDARD_ARGUMENTS)
    }

    fn unusable(&self, reason: impl std::fmt::Display) -> Error {
        unusable(&self.path, reason)
    }
}

/// The major version of the loaded library.
///
/// # Panics
/// If no library is loaded.
pub(crate) fn major_version() -> u32 {
    let loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    loaded.as_ref().expect("`Llvm::load` comes first").0.major
}

/// Applies the user's `-C llvm-args`. They hold for the whole process and cannot be taken back.
pub(crate) fn set_arguments(arguments: &[String]) -> Result<()> {
    static APPLIED: OnceLock<Vec<String>> = OnceLock::new();
    major_version();
    let mut parsed = Ok(());
    let applied = APPLIED.get_or_init(|| {
        if !arguments.is_empty() {
            parsed = parse_arguments(arguments);
        }
        arguments.to_vec()
    });
    if applied != arguments {
        return Err(Error::Unsupported(
            "links in one process must have the same `-C llvm-args`".to_owned(),
        ));
    }
    parsed
}

pub(super) fn parse_arguments(arguments: &[impl AsRef<str>]) -> Result<()> {
    let words = ["cargo-outline"]
        .into_iter()
        .chain(arguments.iter().map(AsRef::as_ref));
    // Some options keep a view of their text.
    let words = words.map(c_string).collect::<Result<Vec<_>>>()?.leak();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the library is bound, and the strings are never freed.
    unsafe {
        LLVMParseCommandLineOptions(pointers.len() as c_int, pointers.as_ptr(), c"".as_ptr())
    };
    Ok(())
}

fn unusable(path: &Path, reason: impl std::fmt::Display) -> Error {
    Error::LlvmLibrary(format!(
        "cannot use `{}` as the LLVM library: {reason}. The `llvm` setting names another",
        path.display()
    ))
}

fn major_of(library: &Library) -> Option<u32> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: this is the signature of `LLVMGetVersion` in every release that has it.
    unsafe {
        library.get::<GetVersion>("LLVMGetVersion").ok()?(&mut major, &mut minor, &mut patch)
    };
    Some(major)
}

fn check_named(path: &Path) -> Result<PathBuf> {
    match is_elf(path) {
        Ok(true) => std::path::absolute(path).map_err(|error| unusable(path, error)),
        Ok(false) => Err(unusable(
            path,
            "it is not a shared library (a toolchain's `libLLVM-*.so` is a linker script; \
             the library is `libLLVM.so.*`)",
        )),
        Err(error) => Err(unusable(path, error)),
    }
}

/// The library that the compiler itself loads, or else any that lies beside the compiler's own.
fn find(directory: &Path) -> Option<PathBuf> {
    let libraries = |prefix: &str| -> Vec<PathBuf> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path())
            .filter(|path| is_elf(path).unwrap_or(false))
            .collect();
        paths.sort();
        paths
    };
    let needed = libraries("librustc_driver")
        .iter()
        .find_map(|driver| needed_by(driver));
    needed.or_else(|| libraries("libLLVM").into_iter().next())
}

/// Follows the compiler's dependency on LLVM, which distributions keep outside the sysroot.
fn needed_by(driver: &Path) -> Option<PathBuf> {
    let origin = driver.parent()?;
    let data = ReadCache::new(File::open(driver).ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, link) = sections.dynamic(endian, &data).ok()??;
    let strings = sections.strings(endian, &data, link).ok()?;
    let values = |tag| {
        let entries = entries.iter().filter(move |entry| entry.tag(endian) == tag);
        entries.filter_map(|entry| str::from_utf8(entry.string(endian, strings).ok()?).ok())
    };
    let name = values(elf::DT_NEEDED).find(|name| name.starts_with("libLLVM"))?;
    let search = values(elf::DT_RUNPATH)
        .chain(values(elf::DT_RPATH))
        .flat_map(|list| list.split(':'));
    let search =
        search.map(|entry| PathBuf::from(entry.replace("$ORIGIN", &origin.to_string_lossy())));
    let found = std::iter::once(origin.to_owned())
        .chain(search)
        .map(|directory| directory.join(name))
        .find(|path| path.is_file());
    Some(found.unwrap_or_else(|| name.into()))
}

fn is_elf(path: &Path) -> std::io::Result<bool> {
    let mut magic = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut magic)?;
    Ok(magic == elf::ELFMAG)
}
