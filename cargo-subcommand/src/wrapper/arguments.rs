//! The arguments of one run of rustc or rustdoc.

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

/// The `-C` options that decide whether a crate becomes bitcode, and who links that.
const LTO_OPTIONS: [&str; 3] = ["lto", "embed-bitcode", "linker-plugin-lto"];

pub struct Arguments {
    /// With each `@file` expanded.
    args: Vec<String>,
    /// They may then be too long for a command line.
    came_from_file: bool,
}

/// What a crate's objects hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Bitcode,
    Native,
    /// Whatever cargo asked for.
    Stock,
}

/// One `-C name=value`, and the arguments that spell it.
struct CodegenOption<'a> {
    name: String,
    value: &'a str,
    place: Range<usize>,
}

impl Arguments {
    /// `None` if the compiler cannot read them either, and will say so.
    pub fn read(raw: &[OsString]) -> Option<Self> {
        let (mut args, mut came_from_file) = (Vec::new(), false);
        for arg in raw {
            let arg = arg.to_str()?;
            if let Some(file) = arg.strip_prefix('@') {
                args.extend(fs::read_to_string(file).ok()?.lines().map(str::to_owned));
                came_from_file = true;
            } else {
                args.push(arg.to_owned());
            }
        }
        Some(Self {
            args,
            came_from_file,
        })
    }

    /// The same compilation, but to `output`, and with `linker` in the linker's place.
    pub fn rewritten(
        &self,
        output: Output,
        linker: Option<&Path>,
        scratch_dir: &Path,
    ) -> Result<Vec<String>> {
        let mut args: Vec<_> = self.args.iter().cloned().map(Some).collect();
        for option in self.codegen_options() {
            if output != Output::Stock && LTO_OPTIONS.contains(&option.name.as_str()) {
                args[option.place].fill(None);
            }
        }
        let mut args: Vec<_> = args.into_iter().flatten().collect();
        match output {
            Output::Bitcode => args.push("-Clinker-plugin-lto".to_owned()),
            Output::Native => args.push("-Cembed-bitcode=no".to_owned()),
            Output::Stock => {}
        }
        args.extend(linker.map(|linker| format!("-Clinker={}", linker.display())));
        if !self.came_from_file {
            return Ok(args);
        }
        let file = scratch_dir.join(format!("{}.args", crate::session::digest(&args)));
        fs::write(&file, args.join("\n"))
            .with_context(|| format!("cannot write `{}`", file.display()))?;
        Ok(vec![format!("@{}", file.display())])
    }

    pub fn all(&self) -> &[String] {
        &self.args
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn crate_name(&self) -> &str {
        self.value("--crate-name").unwrap_or("main")
    }

    pub fn out_dir(&self) -> &Path {
        Path::new(self.value("--out-dir").unwrap_or_default())
    }

    /// Starts the name of each output, and differs for every unit of a build.
    pub fn file_stem(&self) -> String {
        [
            self.crate_name(),
            self.codegen("extra-filename").unwrap_or_default(),
        ]
        .concat()
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).last()
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        let values = (0..self.args.len()).filter_map(move |index| self.value_at(index, flag));
        values.map(|(value, _)| value)
    }

    /// The value of `-C name`. The last one counts.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let named = self.codegen_options().filter(|option| option.name == name);
        named.last().map(|option| option.value)
    }

    fn codegen_options(&self) -> impl Iterator<Item = CodegenOption<'_>> {
        (0..self.args.len()).filter_map(|index| {
            let short = self.value_at(index, "-C");
            let (text, place) = short.or_else(|| self.value_at(index, "--codegen"))?;
            let (name, value) = text.split_once('=').unwrap_or((text, ""));
            let name = name.replace('_', "-");
            Some(CodegenOption { name, value, place })
        })
    }

    /// Reads `--flag value`, `--flag=value`, `-F value` or `-Fvalue`.
    fn value_at(&self, index: usize, flag: &str) -> Option<(&str, Range<usize>)> {
        let joined = match self.args[index].strip_prefix(flag)? {
            "" => return Some((self.args.get(index + 1)?, index..index + 2)),
            rest if flag.starts_with("--") => rest.strip_prefix('=')?,
            rest => rest,
        };
        Some((joined, index..index + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Arguments {
        Arguments::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn lto_is_dropped_in_every_spelling() {
        let arguments = read(
            "-C lto -Clto=fat --codegen embed_bitcode=no --codegen=lto=off -Clinker-plugin-lto=no \
             -C link-arg=-flto",
        );
        let args = arguments
            .rewritten(Output::Bitcode, None, Path::new(""))
            .unwrap();
        assert_eq!(args, ["-C", "link-arg=-flto", "-Clinker-plugin-lto"]);
    }

    #[test]
    fn the_last_linker_counts() {
        let arguments = read("-C linker=cc -Clinker=flip-link -Clinker-flavor=ld.lld");
        assert_eq!(arguments.codegen("linker"), Some("flip-link"));
    }

    #[test]
    fn arguments_from_a_file_go_back_into_one() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("in");
        fs::write(&file, "--out-dir\r\na b\\c\r\n-Clto\r\n").unwrap();
        let arguments = Arguments::read(&[format!("@{}", file.display()).into()]).unwrap();
        let args = arguments
            .rewritten(Output::Bitcode, None, folder.path())
            .unwrap();
        let written = fs::read_to_string(&args[0][1..]).unwrap();
        assert_eq!(written, "--out-dir\na b\\c\n-Clinker-plugin-lto");
    }
}
