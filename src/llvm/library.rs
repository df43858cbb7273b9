//! Loads an LLVM library that suits the user's toolchain.

use std::ffi::{c_int, c_uint};
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use libloading::Library;
use serde::{Deserialize, Serialize};

use super::search::{self, Host};
use super::{c_string, crash, stubs, target};
use crate::error::{Error, Result};

const SUPPORTED_MAJORS: RangeInclusive<u32> = 21..=23;

/// The major, the minor and the patch.
type Version = [u32; 3];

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
static LOADED: Mutex<Option<(Llvm, Version, Library)>> = Mutex::new(None);

/// The user's `-C llvm-args`.
static APPLIED: OnceLock<Vec<String>> = OnceLock::new();

/// A shared LLVM library that can read a Rust toolchain's bitcode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Llvm {
    path: PathBuf,
    /// These two are the version of the toolchain's own LLVM.
    major: u32,
    #[serde(default)]
    release: [u32; 2],
}

impl Llvm {
    /// Takes `named` if it is given, or finds the library of the toolchain at `sysroot`. If that has
    /// none, finds one of the same or a later version in rustup's other toolchains or on the system.
    /// `version` is the `LLVM version` that `rustc -vV` prints, such as `22.1.2`.
    ///
    /// Only [`Llvm::load`] proves that the library works.
    pub fn locate(sysroot: &Path, version: &str, named: Option<&Path>) -> Result<Self, Error> {
        let mut numbers = version.trim().split('.').map(|it| it.parse().unwrap_or(0));
        let [major, release @ ..]: Version = std::array::from_fn(|_| numbers.next().unwrap_or(0));
        if !SUPPORTED_MAJORS.contains(&major) {
            return Err(Error::LlvmLibrary(format!(
                "this toolchain has LLVM {version}, but cargo-outline {} works with LLVM {} to {}: \
                 use Rust 1.94 or later, and a cargo-outline as recent as the toolchain",
                env!("CARGO_PKG_VERSION"),
                SUPPORTED_MAJORS.start(),
                SUPPORTED_MAJORS.end(),
            )));
        }
        let ask = |path: &Path| Some(version_of(&open(path).ok()?)?[0]);
        let path = match named {
            Some(path) => check_named(path)?,
            None => (Host::current().find(sysroot, readers_of(major), ask)).ok_or_else(|| {
                Error::NoLlvm(format!(
                    "the toolchain at `{}` has no shared LLVM library, and none of version \
                     {major} or later is installed\n\
                     If you have one elsewhere, set the option `llvm` in outline.toml to its \
                     path.",
                    sysroot.display()
                ))
            })?,
        };
        Ok(Self {
            path,
            major,
            release,
        })
    }

    /// The library's file, or a bare name if the system's loader finds it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Loads the library into this process and checks its version. A process can load only one.
    pub fn load(&self) -> Result<(), Error> {
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        match &*loaded {
            Some((other, ..)) if other == self => return Ok(()),
            Some((other, ..)) => {
                return Err(self.unusable(format!("`{}` is already loaded", other.path.display())));
            }
            None => {}
        }
        let library = open(&self.path).map_err(|error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            self.unusable(cause.unwrap_or_else(|| error.to_string()))
        })?;
        let found =
            version_of(&library).ok_or_else(|| self.unusable("it is not LLVM 16 or later"))?;
        let readers = readers_of(self.major);
        if !readers.contains(&found[0]) {
            return Err(self.unusable(format!(
                "it is LLVM {}, but the toolchain's bitcode needs one from {} to {}",
                found[0],
                readers.start(),
                readers.end(),
            )));
        }
        stubs::bind(&library)
            .map_err(|name| self.unusable(format!("it lacks the function `{name}`")))?;
        target::register_targets(&library);
        *loaded = Some((self.clone(), found, library));
        crash::install_handlers();
        parse_arguments(STANDARD_ARGUMENTS)
    }

    /// Changes when the library does, once it is loaded. It is too large to read for that.
    pub(crate) fn identity(&self) -> impl Hash {
        let loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let file = self.path.metadata().ok();
        (
            loaded.as_ref().map(|it| it.1),
            file.map(|it| (it.len(), it.modified().ok())),
        )
    }

    /// What the user should know of the library, once it is loaded.
    pub fn caveat(&self) -> Option<String> {
        let loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let versions = [
            loaded.as_ref()?.1,
            [self.major, self.release[0], self.release[1]],
        ];
        let [found, own] = versions.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
        (versions[0] < versions[1]).then(|| {
            let path = self.path.display();
            format!(
                "`{path}` is LLVM {found}, and may lack fixes that the toolchain's LLVM {own} has"
            )
        })
    }

    fn unusable(&self, reason: impl std::fmt::Display) -> Error {
        unusable(&self.path, reason)
    }
}

/// The major versions that read the bitcode of this one, and that this library works with.
fn readers_of(major: u32) -> RangeInclusive<u32> {
    major..=*SUPPORTED_MAJORS.end()
}

/// The major version of the loaded library.
///
/// # Panics
/// If no library is loaded.
pub(crate) fn major_version() -> u32 {
    let loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    loaded.as_ref().expect("`Llvm::load` comes first").1[0]
}

/// Applies the user's `-C llvm-args`. They hold for the whole process and cannot be taken back.
pub(crate) fn set_arguments(arguments: &[String]) -> Result<()> {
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

pub(super) fn given_arguments() -> &'static [String] {
    APPLIED.get().map_or(&[], Vec::as_slice)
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
        "cannot use `{}` as the LLVM library: {reason}\n\
         To use another, set the option `llvm` in outline.toml to its path.",
        path.display()
    ))
}

fn open(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: loading runs the library's initialisers. It is the compiler's own, or the user has
    // installed or named it.
    unsafe {
        // The DLLs that it needs lie beside it.
        #[cfg(windows)]
        {
            use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
            let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
            Library::load_with_flags(&path, LOAD_WITH_ALTERED_SEARCH_PATH).map(Into::into)
        }
        #[cfg(not(windows))]
        Library::new(path)
    }
}

fn version_of(library: &Library) -> Option<Version> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: this is the signature of `LLVMGetVersion` in every release that has it.
    unsafe {
        library.get::<GetVersion>("LLVMGetVersion").ok()?(&mut major, &mut minor, &mut patch)
    };
    Some([major, minor, patch])
}

fn check_named(path: &Path) -> Result<PathBuf> {
    match search::is_binary(path) {
        Ok(true) => std::path::absolute(path).map_err(|error| unusable(path, error)),
        Ok(false) => Err(unusable(
            path,
            "it is not a shared library (a toolchain's `libLLVM-*.so` is a linker script; \
             the library is `libLLVM.so.*`)",
        )),
        Err(error) => Err(unusable(path, error)),
    }
}
