//! Looks for a shared LLVM library: in the toolchain, in rustup's other toolchains, and on the system.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, ReadCache, elf};

#[derive(Clone, Copy, PartialEq, Eq)]
enum System {
    Linux,
    MacOs,
    Windows,
}

/// The machine on which this runs.
pub(super) struct Host {
    system: System,
    /// As the names of toolchains have it.
    processor: &'static str,
    rustup_home: Option<PathBuf>,
    /// Where the system's packages are: `/`, or `Program Files`.
    root: PathBuf,
    /// Where Windows looks for a DLL.
    path: Vec<PathBuf>,
}

impl Host {
    pub(super) fn current() -> Self {
        let system = match env::consts::OS {
            "windows" => System::Windows,
            "macos" => System::MacOs,
            _ => System::Linux,
        };
        let of_windows = |name| env::var_os(name).filter(|_| system == System::Windows);
        Self {
            system,
            processor: env::consts::ARCH,
            rustup_home: (env::var_os("RUSTUP_HOME").map(PathBuf::from))
                .or_else(|| Some(env::home_dir()?.join(".rustup"))),
            root: of_windows("ProgramFiles").unwrap_or("/".into()).into(),
            path: of_windows("PATH")
                .iter()
                .flat_map(env::split_paths)
                .collect(),
        }
    }

    /// The toolchain's own library, or else the first with the lowest of these major versions.
    /// `ask` loads a library to learn its version.
    pub(super) fn find(
        &self,
        sysroot: &Path,
        majors: RangeInclusive<u32>,
        ask: impl Fn(&Path) -> Option<u32>,
    ) -> Option<PathBuf> {
        let folder = self.libraries_of(sysroot);
        let mut drivers = libraries(&folder, "librustc_driver").into_iter();
        let own = drivers.find_map(|driver| needed_by(&driver));
        own.or_else(|| llvms(&folder).next()).or_else(|| {
            let others = self.toolchains().into_iter().chain(self.installations());
            let versions = others.flat_map(|it| llvms(&it)).filter_map(|path| {
                // Two libraries in one Linux process may share their state, so there the name decides.
                let major = match major_in_name(&path) {
                    named if self.system == System::Linux => named,
                    Some(named) if !majors.contains(&named) => None,
                    _ => ask(&path),
                };
                Some((major.filter(|it| majors.contains(it))?, path))
            });
            versions.min_by_key(|it| it.0).map(|it| it.1)
        })
    }

    fn libraries_of(&self, sysroot: &Path) -> PathBuf {
        sysroot.join(if self.system == System::Windows {
            "bin"
        } else {
            "lib"
        })
    }

    /// Those for this machine. Releases come first, the latest first, and then channels.
    fn toolchains(&self) -> Vec<PathBuf> {
        let system = match self.system {
            System::Linux => "linux",
            System::MacOs => "apple",
            System::Windows => "windows",
        };
        let pattern = format!("toolchains/*-{}*-{system}-*", self.processor);
        let mut all = Vec::from_iter(
            self.rustup_home
                .iter()
                .flat_map(|it| matching(it, &pattern)),
        );
        let minor = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?.strip_prefix("1.")?;
            name.split(['.', '-']).next()?.parse::<u32>().ok()
        };
        all.sort_by_key(minor);
        all.iter().rev().map(|it| self.libraries_of(it)).collect()
    }

    fn installations(&self) -> Vec<PathBuf> {
        let patterns: &[&str] = match self.system {
            System::Linux => &[
                "usr/lib/llvm*/lib",
                "usr/lib64",
                "usr/lib64/llvm*/lib64",
                "usr/lib",
            ],
            System::MacOs => &[
                "opt/homebrew/opt/llvm*/lib",
                "usr/local/opt/llvm*/lib",
                "opt/local/libexec/llvm*/lib",
            ],
            System::Windows => &["LLVM/bin"],
        };
        let folders = patterns.iter().flat_map(|it| matching(&self.root, it));
        folders.chain(self.path.iter().cloned()).collect()
    }
}

fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let found = glob::glob(&folder.join(pattern).to_string_lossy());
    found.into_iter().flatten().flatten()
}

fn llvms(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ["libLLVM.", "libLLVM-", "LLVM-C."]
        .map(|it| libraries(folder, it))
        .into_iter()
        .flatten()
}

fn libraries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .filter(|path| is_binary(path).unwrap_or(false))
        .collect();
    paths.sort();
    paths
}

/// As in `libLLVM.so.22.1` and `libLLVM-22-rust-1.98.0-stable.dll`.
fn major_in_name(library: &Path) -> Option<u32> {
    let mut parts = library.file_name()?.to_str()?.split(['.', '-']);
    parts.find_map(|it| it.parse().ok())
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

/// Whether it starts as a library of Linux, macOS or Windows does.
pub(super) fn is_binary(path: &Path) -> io::Result<bool> {
    const STARTS: [&[u8]; 4] = [
        &elf::ELFMAG,
        b"\xcf\xfa\xed\xfe",
        b"\xca\xfe\xba\xbe",
        b"MZ",
    ];
    let mut magic = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut magic)?;
    Ok(STARTS.iter().any(|it| magic.starts_with(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes the libraries, each of which holds its version, and finds one for a toolchain with
    /// LLVM 22. Then takes that away, and so on: gives all that are ever found, in order.
    fn found_in_turn(system: System, files: &[(&str, u8)]) -> Vec<String> {
        let root = tempfile::Builder::new().prefix("a [b]").tempdir().unwrap();
        let magic: &[u8] = match system {
            System::Linux => b"\x7fELF",
            System::MacOs => b"\xcf\xfa\xed\xfe",
            System::Windows => b"MZ",
        };
        for &(name, major) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(
                path,
                [if major == 0 { b"INPUT" } else { magic }, &[major]].concat(),
            )
            .unwrap();
        }
        let host = Host {
            system,
            processor: "aarch64",
            rustup_home: Some(root.path().to_owned()),
            root: root.path().to_owned(),
            path: vec![root.path().join("tools")],
        };
        let ask = |path: &Path| {
            assert!(system != System::Linux);
            fs::read(path).unwrap().pop().map(u32::from)
        };
        let take = || {
            let found = host.find(&root.path().join("own"), 22..=23, ask)?;
            fs::remove_file(&found).unwrap();
            let name = found.strip_prefix(&root).unwrap().to_str().unwrap();
            Some(name.replace('\\', "/"))
        };
        std::iter::from_fn(take).collect()
    }

    /// The first `usable` of the files are found in their order, and the others never.
    fn check(system: System, usable: usize, files: &[(&str, u8)]) {
        let expected = Vec::from_iter(files[..usable].iter().map(|it| it.0));
        assert_eq!(found_in_turn(system, files), expected);
    }

    #[test]
    #[rustfmt::skip]
    fn windows_borrows_from_a_gnullvm_toolchain_and_then_from_an_installer() {
        check(System::Windows, 6, &[
            ("own/bin/libLLVM-22-rust-1.98.0-stable.dll", 22),
            ("toolchains/1.100.0-aarch64-pc-windows-gnullvm/bin/libLLVM-22-rust-1.100.0-stable.dll", 22),
            ("toolchains/1.98.0-aarch64-pc-windows-gnullvm/bin/libLLVM-22-rust-1.98.0-stable.dll", 22),
            ("LLVM/bin/LLVM-C.dll", 22),
            ("toolchains/nightly-aarch64-pc-windows-gnullvm/bin/libLLVM-23-rust-1.99.0-nightly.dll", 23),
            ("tools/LLVM-C.dll", 23),
            ("own/bin/rustc_driver-0123.dll", 22),
            ("LLVM/bin/LLVM-C.lib", 0),
            ("toolchains/1.98.0-x86_64-pc-windows-gnullvm/bin/libLLVM-22-rust-1.98.0-stable.dll", 22),
            ("toolchains/1.94.0-aarch64-pc-windows-gnullvm/bin/libLLVM-21-rust-1.94.0-stable.dll", 21),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn macos_asks_each_library_for_its_version() {
        check(System::MacOs, 4, &[
            ("own/lib/libLLVM.dylib", 22),
            ("toolchains/1.98.0-aarch64-apple-darwin/lib/libLLVM.dylib", 22),
            ("opt/homebrew/opt/llvm@22/lib/libLLVM.dylib", 22),
            ("toolchains/1.99.0-aarch64-apple-darwin/lib/libLLVM.dylib", 23),
            ("own/lib/librustc_driver-0123.dylib", 22),
            ("opt/homebrew/opt/llvm/lib/libLLVM.dylib", 24),
            ("opt/homebrew/opt/llvm@21/lib/libLLVM.dylib", 21),
            ("toolchains/1.98.0-x86_64-apple-darwin/lib/libLLVM.dylib", 22),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn linux_goes_by_names_and_passes_over_linker_scripts() {
        check(System::Linux, 4, &[
            ("own/lib/libLLVM.so.22.1-rust-1.95.0-stable", 22),
            ("toolchains/stable-aarch64-unknown-linux-gnu/lib/libLLVM.so.22.1-rust-1.96.0-stable", 22),
            ("usr/lib/llvm-22/lib/libLLVM.so.22.1", 22),
            ("usr/lib64/libLLVM.so.23.1", 23),
            ("own/lib/libLLVM-22-rust-1.95.0-stable.so", 0),
            ("usr/lib/llvm-14/lib/libLLVM-14.so", 14),
        ]);
    }
}
