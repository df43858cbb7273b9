//! The command lines of a crate's compilations: cargo's own, and those that yield bitcode.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use outline::RustcArguments;

use crate::stand_ins::session::digest;

/// The `-C` options that decide whether a crate becomes bitcode, and who links that.
const LTO_OPTIONS: [&str; 3] = ["lto", "embed-bitcode", "linker-plugin-lto"];

/// A compiler, and what cargo asks of it.
pub struct Compiler<'a> {
    /// Any wrappers, then the compiler.
    pub programs: &'a [OsString],
    pub arguments: &'a RustcArguments,
    pub scratch_dir: &'a Path,
}

impl Compiler<'_> {
    /// Runs with `words` for its arguments, and with `linker` in the linker's place.
    pub fn command(&self, mut words: Vec<String>, linker: Option<&Path>) -> Result<Command> {
        words.extend(linker.map(|linker| format!("-Clinker={}", linker.display())));
        if self.arguments.came_from_file() {
            let file = self.scratch_dir.join(format!("{}.args", digest(&words)));
            fs::write(&file, words.join("\n"))
                .with_context(|| format!("cannot write `{}`", file.display()))?;
            words = vec![format!("@{}", file.display())];
        }
        let (program, inner) = (self.programs.split_first())
            .context("cargo-outline was run as a rustc wrapper, but without the path of rustc")?;
        let mut command = Command::new(program);
        command.args(inner).args(words);
        Ok(command)
    }
}

fn switch(arguments: &RustcArguments, name: &str) -> Option<bool> {
    let value = arguments.codegen(name)?;
    Some(!matches!(value, "n" | "no" | "off" | "false"))
}

/// Whether rustc itself optimises across crates, and hands the linker only machine code.
pub fn has_lto(arguments: &RustcArguments) -> bool {
    switch(arguments, "lto") == Some(true)
}

/// Whether the crate's objects are bitcode, and no machine code.
pub fn makes_only_bitcode(arguments: &RustcArguments) -> bool {
    switch(arguments, "linker-plugin-lto") == Some(true)
}

/// The line that gives an rlib bitcode, and machine code too if it `stays_native`. `None` if
/// cargo's own does.
pub fn for_rlib(arguments: &RustcArguments, stays_native: bool) -> Option<Vec<String>> {
    let dropped: &[&str] = match makes_only_bitcode(arguments) {
        true if stays_native => &["embed-bitcode", "linker-plugin-lto"],
        false if switch(arguments, "embed-bitcode") == Some(false) => &["embed-bitcode"],
        _ => return None,
    };
    let mut words = arguments.without_codegen(dropped);
    words.push("-Cembed-bitcode=yes".to_owned());
    Some(words)
}

/// What the objects of a second compilation hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objects {
    Bitcode,
    MachineCode,
}

/// The line that compiles a program's last crate again, for the linker alone, into `folder`.
pub fn for_second_run(
    arguments: &RustcArguments,
    objects: Objects,
    folder: &Path,
) -> Result<Vec<String>> {
    const OUTPUT_FLAGS: [&str; 8] = [
        "--cap-lints",
        "--color",
        "--emit",
        "--error-format",
        "--json",
        "--out-dir",
        "--print",
        "-o",
    ];
    // Every crate must mark its virtual calls, or none, and rustc marks them only for its own LTO.
    // That then runs, and leaves the whole program as bitcode.
    let needs_own_lto = (arguments.values("-Z"))
        .any(|it| (it.replace('_', "-")).starts_with("virtual-function-elimination"));
    let mut dropped = vec!["incremental", "save-temps"];
    dropped.extend((LTO_OPTIONS.iter()).filter(|&&name| !(needs_own_lto && name == "lto")));
    let rest = RustcArguments::read(&arguments.without(&OUTPUT_FLAGS))?;
    let mut words = rest.without_codegen(&dropped);
    words.extend(["--emit=link", "--error-format=short", "--cap-lints=allow"].map(str::to_owned));
    words.push(format!("--out-dir={}", folder.display()));
    words.extend((objects == Objects::Bitcode).then(|| "-Clinker-plugin-lto".to_owned()));
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> RustcArguments {
        RustcArguments::read(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_library_changes_only_if_it_lacks_what_the_link_needs() {
        let line = |line, native| for_rlib(&read(line), native).map(|words| words.join(" "));
        let embedding = Some("a.rs -Cembed-bitcode=yes");
        assert_eq!(
            line("a.rs -C embed-bitcode=no", false).as_deref(),
            embedding
        );
        assert_eq!(
            line("a.rs -C linker-plugin-lto", true).as_deref(),
            embedding
        );
        assert_eq!(line("a.rs -C linker-plugin-lto", false), None);
        assert_eq!(line("a.rs", true), None);
    }

    #[test]
    fn the_second_run_has_no_lto_and_none_of_the_first_one_s_outputs() {
        let arguments = read(
            "-C lto -Clto=fat --codegen embed_bitcode=no --codegen=lto=off -Clinker-plugin-lto=no \
             --emit=dep-info,link --emit obj=a.o --out-dir deps -C incremental=cache \
             --error-format=json --json=artifacts -C link-arg=-flto",
        );
        let words = for_second_run(&arguments, Objects::Bitcode, Path::new("own")).unwrap();
        assert_eq!(
            words.join(" "),
            "-C link-arg=-flto --emit=link --error-format=short --cap-lints=allow --out-dir=own \
             -Clinker-plugin-lto"
        );
    }

    #[test]
    fn arguments_from_a_file_go_back_into_one() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("in");
        fs::write(&file, "--out-dir\r\na b\\c\r\n").unwrap();
        let arguments = RustcArguments::read(&[format!("@{}", file.display())]).unwrap();
        let compiler = Compiler {
            programs: &["rustc".into()],
            arguments: &arguments,
            scratch_dir: folder.path(),
        };
        let command = compiler.command(arguments.words().to_vec(), Some(Path::new("ld")));
        let command = command.unwrap();
        let named = command.get_args().next().unwrap().to_str().unwrap();
        let written = fs::read_to_string(&named[1..]).unwrap();
        assert_eq!(written, "--out-dir\na b\\c\n-Clinker=ld");
    }
}
