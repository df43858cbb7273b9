//! The linker's command line, in the GNU syntax of `ld` or of a C compiler that drives it.

use std::fs;
use std::path::{Path, PathBuf};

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
        let expanded = expand(arguments, 0)?.into_iter();
        Ok(Self {
            arguments: expanded
                .filter_map(|it| without_plugin_options(it, kept))
                .collect(),
        })
    }

    /// With the plugin's options too, as the stock build runs it.
    pub(crate) fn whole(arguments: &[String]) -> Result<Self> {
        Ok(Self {
            arguments: expand(arguments, 0)?,
        })
    }

    /// The position of the output file's name.
    pub(super) fn output_index(&self) -> Result<usize> {
        let position = self.arguments.windows(2).rposition(|pair| pair[0] == "-o");
        position
            .map(|index| index + 1)
            .ok_or_else(|| Error::Unsupported("the linker's arguments have no `-o`".to_owned()))
    }

    pub(crate) fn output(&self) -> Result<PathBuf> {
        Ok(PathBuf::from(&self.arguments[self.output_index()?]))
    }

    /// The same link, to another file.
    pub(crate) fn writing(&self, output: &Path) -> Result<Self> {
        let mut command = self.clone();
        command.arguments[self.output_index()?] = output.to_string_lossy().into_owned();
        Ok(command)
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
        (word.starts_with("-plugin-opt=") || word.starts_with("--plugin-opt="))
            && !kept.contains(&word)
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

fn expand(arguments: &[String], depth: usize) -> Result<Vec<String>> {
    const DEEPEST: usize = 16;
    let mut expanded = Vec::new();
    for argument in arguments {
        // As for the linkers, `@name` is an ordinary argument if no file has that name.
        match argument
            .strip_prefix('@')
            .map(Path::new)
            .filter(|path| path.is_file())
        {
            Some(path) if depth == DEEPEST => {
                return Err(Error::input(
                    path.display(),
                    "the response file includes itself",
                ));
            }
            Some(path) => {
                let text = fs::read_to_string(path).map_err(Error::io("read", path))?;
                expanded.extend(expand(
                    &split(text.trim_start_matches('\u{feff}')),
                    depth + 1,
                )?);
            }
            None => expanded.push(argument.clone()),
        }
    }
    Ok(expanded)
}

/// Splits a response file: white space separates, quotes group, and a backslash escapes.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// The text of a response file that holds these arguments.
pub(crate) fn response_file(arguments: &[String]) -> String {
    let mut text = String::new();
    for argument in arguments {
        if argument.is_empty() {
            text.push_str("\"\"");
        }
        for character in argument.chars() {
            if character.is_ascii_whitespace() || matches!(character, '\\' | '"' | '\'') {
                text.push('\\');
            }
            text.push(character);
        }
        text.push('\n');
    }
    text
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
    fn response_files_keep_every_character() {
        let arguments = ["a b", "c\\d", "it's", "\"q\"", "", "é\n"].map(str::to_owned);
        assert_eq!(split(&response_file(&arguments)), arguments);
        assert_eq!(split("'a b'\r\n-L\"c d\"\r\n"), ["a b", "-Lc d"]);
    }

    #[test]
    fn a_response_file_that_includes_itself_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let argument = format!("@{}", file.path().display());
        fs::write(file.path(), &argument).unwrap();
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
