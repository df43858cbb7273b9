//! The linker's command line, in the syntax of `ld`, of a C compiler that drives it, or of `link.exe`.

use std::path::{Path, PathBuf};

use super::response_files::expand;
use crate::error::{Error, Result};

/// The arguments for the real linker.
#[derive(Clone, Debug)]
pub(crate) struct LinkerCommand {
    /// With response files expanded.
    pub(crate) arguments: Vec<String>,
}

/// Options whose next argument is a value, even if a file has that name.
const TAKES_A_VALUE: &[&str] = &[
    "-o",
    "-L",
    "-l",
    "-T",
    "-u",
    "-e",
    "-z",
    "-m",
    "-B",
    "-R",
    "-x",
    "-h",
    "-flavor",
    "-Map",
    "--Map",
    "-soname",
    "--soname",
    "-rpath",
    "--script",
    "--version-script",
    "--dynamic-list",
    "--just-symbols",
    "--in-implib",
    "--out-implib",
    "--dynamic-linker",
    "-plugin",
    "--entry",
    "--undefined",
    "--wrap",
    "--sysroot",
    "-Xlinker",
];

impl LinkerCommand {
    /// Without the options of the LTO plugin.
    pub(crate) fn parse(arguments: &[String]) -> Result<Self> {
        Self::keeping_plugin_options(arguments, &[])
    }

    /// With only those of the plugin's options that are in `kept`. Bitcode from C may need them.
    pub(crate) fn keeping_plugin_options(arguments: &[String], kept: &[&str]) -> Result<Self> {
        let expanded = expand(arguments)?.into_iter();
        Ok(Self {
            arguments: expanded
                .filter_map(|it| without_plugin_options(it, kept))
                .collect(),
        })
    }

    /// With the plugin's options too, as the stock build runs it.
    pub(crate) fn whole(arguments: &[String]) -> Result<Self> {
        Ok(Self {
            arguments: expand(arguments)?,
        })
    }

    /// Whether it is in the syntax of `link.exe` and `lld-link`.
    pub(crate) fn is_msvc(&self) -> bool {
        self.arguments.iter().any(|it| it.starts_with("/OUT:"))
    }

    /// The output file's name, after the position of the argument that ends with it.
    fn named_output(&self) -> Result<(usize, &str)> {
        let mut arguments = self.arguments.iter().enumerate().rev();
        let found = match self.is_msvc() {
            true => arguments.find_map(|(index, it)| Some((index, msvc_value(it, "out")?))),
            false => (arguments.find(|&(index, _)| index > 0 && self.arguments[index - 1] == "-o"))
                .map(|(index, it)| (index, it.as_str())),
        };
        found.ok_or_else(|| Error::Unsupported("the linker's arguments have no `-o`".to_owned()))
    }

    pub(crate) fn output(&self) -> Result<PathBuf> {
        Ok(self.named_output()?.1.into())
    }

    /// The same link, to another file. A DLL's import library goes with it.
    pub(crate) fn writing(&self, output: &Path) -> Result<Self> {
        let ((index, old), mut command) = (self.named_output()?, self.clone());
        let (named, new) = (&mut command.arguments[index], output.to_string_lossy());
        named.replace_range(named.len() - old.len().., &new);
        let library = format!("/IMPLIB:{old}.lib");
        for argument in command.arguments.iter_mut().filter(|it| **it == library) {
            *argument = format!("/IMPLIB:{new}.lib");
        }
        Ok(command)
    }

    /// The input files that `link.exe` takes as the values of options.
    pub(super) fn files_of_msvc_options(&self) -> impl Iterator<Item = &str> {
        let options = ["def", "natvis", "wholearchive"];
        let values = (self.arguments.iter())
            .filter_map(move |it| options.iter().find_map(|option| msvc_value(it, option)));
        values.filter(|it| Path::new(it).is_file())
    }

    /// The same link without these options of the linker. One that ends in `=` takes a value, which
    /// may also be the next word.
    pub(crate) fn without(&self, options: &[&str]) -> Self {
        let mut is_value = false;
        let mut stays = |word: &&str| {
            let was_value = std::mem::take(&mut is_value);
            is_value = options.iter().any(|it| it.strip_suffix('=') == Some(word));
            let is_named = |it: &&str| word == it || it.ends_with('=') && word.starts_with(it);
            !(was_value || is_value || options.iter().any(is_named))
        };
        let mut arguments: Vec<String> = Vec::new();
        for argument in &self.arguments {
            if let Some(list) = argument.strip_prefix("-Wl,") {
                let rest = Vec::from_iter(list.split(',').filter(&mut stays));
                arguments.extend((!rest.is_empty()).then(|| format!("-Wl,{}", rest.join(","))));
            } else if argument == "-Xlinker" || stays(&argument.as_str()) {
                arguments.push(argument.clone());
            } else {
                arguments.pop_if(|last| last == "-Xlinker");
            }
        }
        Self { arguments }
    }

    /// The arguments that name input files, with their positions.
    pub(crate) fn files(&self) -> impl Iterator<Item = (usize, &Path)> {
        let is_value =
            |index: usize| index > 0 && TAKES_A_VALUE.contains(&self.arguments[index - 1].as_str());
        let arguments = self.arguments.iter().enumerate();
        arguments
            .filter(move |&(index, argument)| !argument.starts_with('-') && !is_value(index))
            .map(|(index, argument)| (index, Path::new(argument)))
            .filter(|(_, path)| path.is_file())
    }

    /// The arguments as the linker itself sees them, with `-Wl,` lists taken apart.
    pub(crate) fn words(&self) -> Vec<&str> {
        let mut words = Vec::new();
        for argument in self
            .arguments
            .iter()
            .filter(|argument| *argument != "-Xlinker")
        {
            match argument.strip_prefix("-Wl,") {
                Some(list) => words.extend(list.split(',')),
                None => words.push(argument),
            }
        }
        words
    }

    pub(crate) fn keeps_relocations(&self) -> bool {
        let options = ["-q", "-r", "-emit-relocs", "--emit-relocs", "--relocatable"];
        self.words().iter().any(|word| options.contains(word))
    }

    /// The values of an option such as `-L` or `--wrap`, joined to it or not.
    pub(crate) fn values(&self, option: &str) -> Vec<&str> {
        let mut words = self.words().into_iter();
        let mut values = Vec::new();
        while let Some(word) = words.next() {
            // A long option may also be written with one dash.
            let rest = word.strip_prefix(option).or_else(|| {
                word.strip_prefix(
                    option
                        .strip_prefix('-')
                        .filter(|rest| rest.starts_with('-'))?,
                )
            });
            values.extend(match rest {
                Some("") => words.next(),
                Some(joined) if option.len() == 2 => Some(joined),
                Some(joined) => joined.strip_prefix('='),
                None => None,
            });
        }
        values
    }
}

/// rustc adds these for the linker's own LTO, which has nothing left to do and may be absent.
fn without_plugin_options(argument: String, kept: &[&str]) -> Option<String> {
    let is_plugin_option = |word: &str| {
        let starts = ["-plugin-opt=", "--plugin-opt=", "--lto-O"];
        starts.iter().any(|start| word.starts_with(start)) && !kept.contains(&word)
    };
    match argument.strip_prefix("-Wl,") {
        Some(list) if list.split(',').any(is_plugin_option) => {
            let rest: Vec<_> = list
                .split(',')
                .filter(|word| !is_plugin_option(word))
                .collect();
            (!rest.is_empty()).then(|| format!("-Wl,{}", rest.join(",")))
        }
        _ => (!is_plugin_option(&argument)).then_some(argument),
    }
}

/// The value of an option such as `/OUT:`, which may also start with a dash, in any case.
fn msvc_value<'a>(argument: &'a str, option: &str) -> Option<&'a str> {
    let (name, value) = argument.strip_prefix(['/', '-'])?.split_once(':')?;
    name.eq_ignore_ascii_case(option).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &[&str]) -> LinkerCommand {
        LinkerCommand::parse(
            &arguments
                .iter()
                .map(|&word| word.to_owned())
                .collect::<Vec<_>>(),
        )
        .unwrap()
    }

    #[test]
    fn plugin_options_go_and_their_neighbours_stay() {
        let command = parse(&[
            "-plugin-opt=O2",
            "--lto-O2",
            "-Wl,-plugin-opt=O2,-plugin-opt=mcpu=x",
            "-Wl,-z,now,-plugin-opt=O1",
            "-lc",
        ]);
        assert_eq!(command.arguments, ["-Wl,-z,now", "-lc"]);
    }

    #[test]
    fn the_stock_link_s_plugin_options_stay() {
        let arguments = ["-Wl,-plugin-opt=O2,-plugin-opt=own".to_owned()];
        let command = LinkerCommand::keeping_plugin_options(&arguments, &["-plugin-opt=own"]);
        assert_eq!(command.unwrap().arguments, ["-Wl,-plugin-opt=own"]);
    }

    #[test]
    fn an_option_goes_with_its_value_in_every_spelling() {
        let line =
            "-s a --oformat binary -Wl,-s,b,--oformat=binary -Xlinker --oformat -Xlinker x -static";
        let command = parse(&Vec::from_iter(line.split(' '))).without(&["-s", "--oformat="]);
        assert_eq!(command.arguments, ["a", "-Wl,b", "-static"]);
    }

    #[test]
    fn a_dll_s_import_library_follows_it() {
        let command = parse(&["/IMPLIB:a.dll.lib", "/OUT:a.dll", "/DLL"]);
        let moved = command.writing(Path::new("C:/b.dll")).unwrap();
        assert_eq!(
            moved.arguments,
            ["/IMPLIB:C:/b.dll.lib", "/OUT:C:/b.dll", "/DLL"]
        );
        assert_eq!(moved.output().unwrap(), Path::new("C:/b.dll"));
    }

    #[test]
    fn a_response_file_that_includes_itself_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let argument = format!("@{}", file.path().display());
        std::fs::write(file.path(), &argument).unwrap();
        assert!(
            LinkerCommand::parse(&[argument])
                .unwrap_err()
                .to_string()
                .contains("includes itself")
        );
    }

    #[test]
    fn values_are_found_in_every_spelling() {
        let command = parse(&[
            "--wrap=a",
            "-Wl,--wrap,b,-wrap=c",
            "-Xlinker",
            "--wrap",
            "-Xlinker",
            "d",
            "--wrapper",
            "-Le",
            "-L",
            "f",
        ]);
        assert_eq!(command.values("--wrap"), ["a", "b", "c", "d"]);
        assert_eq!(command.values("-L"), ["e", "f"]);
    }
}
