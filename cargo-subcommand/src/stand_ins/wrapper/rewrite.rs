//! Changes what a compiler is asked for: bitcode or machine code, and which linker.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use outline::RustcArguments;

use crate::stand_ins::session::digest;

/// The `-C` options that decide whether a crate becomes bitcode, and who links that.
const LTO_OPTIONS: [&str; 3] = ["lto", "embed-bitcode", "linker-plugin-lto"];

/// What a crate's objects hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Bitcode,
    Native,
    /// Whatever cargo asked for.
    Stock,
}

/// The same compilation, but to `output`, and with `linker` in the linker's place.
pub fn rewritten(
    arguments: &RustcArguments,
    output: Output,
    linker: Option<&Path>,
    scratch_dir: &Path,
) -> Result<Vec<String>> {
    let (dropped, added): (&[&str], _) = match output {
        Output::Bitcode => (&LTO_OPTIONS, Some("-Clinker-plugin-lto")),
        Output::Native => (&LTO_OPTIONS, Some("-Cembed-bitcode=no")),
        Output::Stock => (&[], None),
    };
    let mut words = arguments.without_codegen(dropped);
    words.extend(added.map(str::to_owned));
    words.extend(linker.map(|linker| format!("-Clinker={}", linker.display())));
    if !arguments.came_from_file() {
        return Ok(words);
    }
    let file = scratch_dir.join(format!("{}.args", digest(&words)));
    fs::write(&file, words.join("\n"))
        .with_context(|| format!("cannot write `{}`", file.display()))?;
    Ok(vec![format!("@{}", file.display())])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> RustcArguments {
        RustcArguments::read(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn lto_is_dropped_in_every_spelling() {
        let arguments = read(
            "-C lto -Clto=fat --codegen embed_bitcode=no --codegen=lto=off -Clinker-plugin-lto=no \
             -C link-arg=-flto",
        );
        let args = rewritten(&arguments, Output::Bitcode, None, Path::new("")).unwrap();
        assert_eq!(args, ["-C", "link-arg=-flto", "-Clinker-plugin-lto"]);
    }

    #[test]
    fn arguments_from_a_file_go_back_into_one() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("in");
        fs::write(&file, "--out-dir\r\na b\\c\r\n-Clto\r\n").unwrap();
        let arguments = RustcArguments::read(&[format!("@{}", file.display())]).unwrap();
        let args = rewritten(&arguments, Output::Bitcode, None, folder.path()).unwrap();
        let written = fs::read_to_string(&args[0][1..]).unwrap();
        assert_eq!(written, "--out-dir\na b\\c\n-Clinker-plugin-lto");
    }
}
