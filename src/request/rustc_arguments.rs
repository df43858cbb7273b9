//! The arguments of a rustc command, and what they ask of code generation.

use std::fs;
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Result};
use crate::llvm::OptLevel;

/// The arguments of one run of rustc or rustdoc, in any of their spellings.
#[derive(Clone, Debug)]
pub struct RustcArguments {
    /// With each `@file` expanded.
    words: Vec<String>,
    came_from_file: bool,
}

/// One use of a flag that takes a value.
struct Occurrence<'a> {
    flag: &'static str,
    value: &'a str,
    /// The words that spell it.
    span: Range<usize>,
}

impl RustcArguments {
    /// Fails if an `@file` cannot be read.
    pub fn read(arguments: &[String]) -> Result<Self> {
        Ok(Self {
            words: expand(arguments)?,
            came_from_file: arguments.iter().any(|word| word.starts_with('@')),
        })
    }

    /// All of them, with each `@file` expanded.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Whether there was an `@file`. The words may then be too long for a command line.
    pub fn came_from_file(&self) -> bool {
        self.came_from_file
    }

    /// Whether a flag without a value, such as `--test`, is given.
    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// The last value of a flag such as `--target` or `-L`.
    pub fn value(&self, flag: &'static str) -> Option<&str> {
        self.values(flag).last()
    }

    /// Each value of a flag, in order.
    pub fn values(&self, flag: &'static str) -> impl Iterator<Item = &str> {
        self.occurrences(&[flag]).into_iter().map(|it| it.value)
    }

    /// The last value of `-C name`, which is empty if the option stands alone.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let options = self.values("-C").map(name_and_value);
        let (_, value) = options.filter(|option| option.0 == name).last()?;
        Some(value.unwrap_or_default())
    }

    /// The words, less those that spell a `-C` option with one of these names.
    pub fn without_codegen(&self, names: &[&str]) -> Vec<String> {
        let mut words: Vec<_> = self.words.iter().map(Some).collect();
        for option in self.occurrences(&["-C"]) {
            if names.contains(&name_and_value(option.value).0.as_str()) {
                words[option.span].fill(None);
            }
        }
        words.into_iter().flatten().cloned().collect()
    }

    /// The words, less those that spell one of these flags and its value.
    pub fn without(&self, flags: &[&'static str]) -> Vec<String> {
        let mut words: Vec<_> = self.words.iter().map(Some).collect();
        for flag in self.occurrences(flags) {
            words[flag.span].fill(None);
        }
        words.into_iter().flatten().cloned().collect()
    }

    pub fn has_fat_lto(&self) -> bool {
        RustcFlags::parse(&self.words).is_ok_and(|flags| flags.has_fat_lto())
    }

    pub fn crate_name(&self) -> &str {
        self.value("--crate-name").unwrap_or("main")
    }

    pub fn out_dir(&self) -> &Path {
        Path::new(self.value("--out-dir").unwrap_or_default())
    }

    /// Starts the name of each output, and differs for every unit of a build.
    pub fn file_stem(&self) -> String {
        let suffix = self.codegen("extra-filename").unwrap_or_default();
        [self.crate_name(), suffix].concat()
    }

    fn occurrences(&self, flags: &[&'static str]) -> Vec<Occurrence<'_>> {
        let (mut found, mut index) = (Vec::new(), 0);
        while index < self.words.len() {
            let next = flags.iter().find_map(|flag| self.occurrence(index, flag));
            index = next.as_ref().map_or(index + 1, |it| it.span.end);
            found.extend(next);
        }
        found
    }

    /// Reads `--flag value`, `--flag=value`, `-F value` or `-Fvalue`.
    fn occurrence(&self, index: usize, flag: &'static str) -> Option<Occurrence<'_>> {
        let word = &self.words[index];
        let spelt = |name: &str| match word.strip_prefix(name)? {
            "" => Some((self.words.get(index + 1)?.as_str(), 2)),
            joined if name.starts_with("--") => Some((joined.strip_prefix('=')?, 1)),
            joined => Some((joined, 1)),
        };
        let (value, length) = match flag {
            "-C" if word == "-O" => ("opt-level=3", 1),
            "-C" => spelt("-C").or_else(|| spelt("--codegen"))?,
            _ => spelt(flag)?,
        };
        let span = index..index + length;
        Some(Occurrence { flag, value, span })
    }
}

/// Splits what follows `-C` or `-Z`. rustc takes `_` in a name for `-`.
fn name_and_value(option: &str) -> (String, Option<&str>) {
    let (name, value) = match option.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (option, None),
    };
    (name.replace('_', "-"), value)
}

/// Those of the [`RustcArguments`] that bear on code generation.
#[derive(Debug, Default)]
pub(super) struct RustcFlags {
    /// In order, as `("-Copt-level", Some("z"))`.
    flags: Vec<(String, Option<String>)>,
    /// The arguments that tell rustc where `core` is.
    pub(super) core_location: Vec<String>,
}

impl RustcFlags {
    pub(super) fn parse(arguments: &[String]) -> Result<Self> {
        const RELEVANT: [&str; 5] = ["-C", "-Z", "-L", "--sysroot", "--extern"];
        let arguments = RustcArguments::read(arguments)?;
        let mut parsed = Self::default();
        for Occurrence { flag, value, .. } in arguments.occurrences(&RELEVANT) {
            match flag {
                "-C" | "-Z" => {
                    let (name, value) = name_and_value(value);
                    let value = value.map(str::to_owned);
                    parsed.flags.push((format!("{flag}{name}"), value));
                }
                "-L" => parsed.core_location.push(format!("-L{value}")),
                "--extern" if !is_rebuilt_core(value) => {}
                _ => parsed.core_location.push(format!("{flag}={value}")),
            }
        }
        Ok(parsed)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.flags
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_deref()))
    }

    /// The last value of a flag such as `-Ctarget-cpu`. A flag without one counts as `yes`.
    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all()
            .filter(move |flag| flag.0 == name)
            .map(|(_, value)| value.unwrap_or("yes"))
    }

    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        self.value(name)
            .map(|value| matches!(value, "y" | "yes" | "on" | "true"))
    }

    /// Whether a flag that takes a kind or a path, as `-Clto` does, is given and not off.
    pub(super) fn is_given(&self, name: &str) -> bool {
        !matches!(self.value(name), None | Some("n" | "no" | "off" | "false"))
    }

    pub(super) fn has_fat_lto(&self) -> bool {
        self.switch("-Clto") == Some(true) || self.value("-Clto") == Some("fat")
    }

    pub(super) fn opt_level(&self) -> Result<OptLevel> {
        Ok(match self.value("-Copt-level").unwrap_or("0") {
            "0" => OptLevel::O0,
            "1" => OptLevel::O1,
            "2" => OptLevel::O2,
            "3" => OptLevel::O3,
            "s" => OptLevel::Os,
            "z" => OptLevel::Oz,
            other => return Err(Error::Unsupported(format!("unknown opt-level `{other}`"))),
        })
    }

    /// The user's own, after those that stand for other flags.
    pub(super) fn llvm_arguments(&self) -> Vec<String> {
        let alignment = self.value("-Zmin-function-alignment");
        let alignment = alignment.and_then(|bytes| bytes.parse::<u64>().ok()?.checked_ilog2());
        let implied = [
            alignment.map(|bits| format!("-align-all-functions={bits}")),
            (self.switch("-Zno-generate-arange-section") == Some(true))
                .then(|| "-generate-arange-section=false".to_owned()),
            (self.value("-Zmerge-functions") == Some("trampolines"))
                .then(|| "-mergefunc-use-aliases=false".to_owned()),
        ];
        let own = self.values("-Cllvm-args").flat_map(str::split_whitespace);
        implied
            .into_iter()
            .flatten()
            .chain(own.map(str::to_owned))
            .collect()
    }

    /// Whether the linker is told to drop debug info, so that none need be carried along.
    pub(super) fn strips_debug_info(&self) -> bool {
        matches!(
            self.value("-Cstrip"),
            Some("debuginfo" | "symbols" | "yes" | "true")
        )
    }
}

/// `-Z build-std` names the standard crates as `noprelude:core=PATH`.
fn is_rebuilt_core(library: &str) -> bool {
    let name = library.split('=').next().unwrap_or_default();
    name.ends_with(":core") || name.ends_with(":compiler_builtins")
}

/// Replaces each `@file` with the file's lines.
pub(super) fn expand(arguments: &[String]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        match argument.strip_prefix('@').map(Path::new) {
            Some(path) => {
                let text = fs::read_to_string(path).map_err(Error::io("read", path))?;
                expanded.extend(text.lines().map(str::to_owned));
            }
            None => expanded.push(argument.clone()),
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split('|').map(str::to_owned).collect()
    }

    fn parse(line: &str) -> RustcFlags {
        RustcFlags::parse(&words(line)).unwrap()
    }

    #[test]
    fn the_last_linker_counts() {
        let line = words("-C|linker=cc|-Clinker=flip-link|-Clinker-flavor=ld.lld");
        let arguments = RustcArguments::read(&line).unwrap();
        assert_eq!(arguments.codegen("linker"), Some("flip-link"));
    }

    #[test]
    fn a_longer_flag_is_another_flag() {
        let line = words("--test-args|a|--target=b|--target-dir=c|--target");
        let arguments = RustcArguments::read(&line).unwrap();
        assert_eq!(Vec::from_iter(arguments.values("--target")), ["b"]);
        assert!(!arguments.has("--test"));
    }

    #[test]
    fn only_the_standard_crates_locate_core() {
        let line = "--extern|a=x|--extern|noprelude:core=y|-L|dependency=z|--sysroot|s";
        assert_eq!(
            parse(line).core_location,
            ["--extern=noprelude:core=y", "-Ldependency=z", "--sysroot=s"]
        );
    }

    #[test]
    fn every_spelling_counts_and_the_last_wins() {
        for last in [
            "-C|opt-level=z",
            "-Copt-level=z",
            "--codegen|opt_level=z",
            "--codegen=opt-level=z",
        ] {
            assert_eq!(
                parse(&format!("-O|a.rs|{last}")).opt_level().unwrap(),
                OptLevel::Oz,
                "{last}"
            );
        }
        assert_eq!(parse("-Copt-level=z|-O").opt_level().unwrap(), OptLevel::O3);
        assert_eq!(parse("a.rs").opt_level().unwrap(), OptLevel::O0);
    }

    #[test]
    fn llvm_arguments_add_up() {
        assert_eq!(
            parse("-Cllvm-args=-a=1 -b|-C|llvm-args=-c").llvm_arguments(),
            ["-a=1", "-b", "-c"]
        );
    }
}
