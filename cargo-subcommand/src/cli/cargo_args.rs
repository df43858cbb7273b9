//! Cargo's arguments, understood only as far as this tool needs. Unknown flags pass through.

use std::ffi::{OsStr, OsString};

use anstream::ColorChoice;

use crate::host;

/// Cargo's long flags that take a value, which must not be mistaken for a program's argument.
const FLAGS_WITH_VALUE: &[&str] = &[
    "--artifact-dir",
    "--bench",
    "--bin",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--jobs",
    "--lockfile-path",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
    "--test",
    "-Z",
];

const SHORT_FLAGS: &[(u8, &str)] = &[
    (b'F', "--features"),
    (b'h', "--help"),
    (b'j', "--jobs"),
    (b'm', "--manifest-path"),
    (b'p', "--package"),
    (b'q', "--quiet"),
    (b'r', "--release"),
    (b'v', "--verbose"),
];

#[derive(Clone, Default)]
pub struct CargoArgs {
    flags: Vec<Flag>,
    /// Test filters, and the arguments of the program that is run.
    rest: Vec<OsString>,
}

/// A flag under its long name, if it has one.
#[derive(Clone)]
struct Flag {
    name: String,
    value: Option<OsString>,
}

impl CargoArgs {
    /// Separates the flags that `own` defines from cargo's.
    pub fn split(args: Vec<OsString>, own: &clap::Command) -> (Vec<OsString>, Self) {
        let own_flag = |name: &str| {
            own.get_arguments()
                .find(|arg| match name.strip_prefix("--") {
                    Some(long) => arg.get_long() == Some(long),
                    None => arg.get_short() == name.chars().nth(1),
                })
        };
        let takes_value = |name: &str| {
            FLAGS_WITH_VALUE.contains(&name)
                || own_flag(name).is_some_and(|arg| arg.get_action().takes_values())
        };
        let (mut flags, mut rest) = (Vec::new(), Vec::new());
        let mut args = args.into_iter().peekable();
        while let Some(arg) = args.next() {
            if !is_flag(&arg) {
                let is_last_option = arg == "--" || matches!(own.get_name(), "run" | "exec");
                rest.push(arg);
                if is_last_option {
                    rest.extend(&mut args);
                }
                continue;
            }
            for mut flag in Flag::parse(arg.as_encoded_bytes(), takes_value) {
                if flag.value.is_none() && takes_value(&flag.name) {
                    let is_count = flag.name == "--jobs";
                    flag.value =
                        args.next_if(|next| is_count || !next.as_encoded_bytes().starts_with(b"-"));
                }
                flags.push(flag);
            }
        }
        let is_own = |flag: &Flag| flag.name == "--help" || own_flag(&flag.name).is_some();
        let (own, flags): (Vec<_>, _) = flags.into_iter().partition(is_own);
        (own.iter().map(Flag::spell).collect(), Self { flags, rest })
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        let named = self.flags.iter().filter(move |flag| flag.name == name);
        named.filter_map(|flag| flag.value.as_deref())
    }

    pub fn last_value(&self, name: &str) -> Option<&OsStr> {
        self.values(name).last()
    }

    /// The flags of these names, to give to another cargo command.
    pub fn only(&self, names: &[&str]) -> Vec<OsString> {
        let is_named = |flag: &&Flag| names.contains(&flag.name.as_str());
        self.flags
            .iter()
            .filter(is_named)
            .map(Flag::spell)
            .collect()
    }

    /// The first flag that has none of these names.
    pub fn other_than(&self, names: &[&str]) -> Option<&str> {
        let mut all = self.flags.iter().map(|flag| flag.name.as_str());
        all.find(|name| !names.contains(name))
    }

    /// What follows the flags.
    pub fn words(&self) -> &[OsString] {
        self.rest.strip_prefix(&["--".into()]).unwrap_or(&self.rest)
    }

    pub fn push(&mut self, name: &str, value: impl Into<OsString>) {
        self.flags.push(Flag {
            name: name.to_owned(),
            value: Some(value.into()),
        });
    }

    pub fn switch_on(&mut self, name: &str) {
        self.flags.push(Flag {
            name: name.to_owned(),
            value: None,
        });
    }

    pub fn color(&self) -> Option<ColorChoice> {
        self.last_value("--color")
            .map(|when| color_choice(&when.to_string_lossy()))
    }

    /// Removes the flag wherever it has a value. Without one, cargo answers with its own hint.
    pub fn remove(&mut self, name: &str) {
        self.flags
            .retain(|flag| flag.name != name || flag.value.is_none());
    }

    pub fn spell(&self) -> impl Iterator<Item = OsString> {
        let flags = self.flags.iter().map(Flag::spell);
        flags.chain(self.rest.iter().cloned())
    }
}

impl Flag {
    /// One argument can hold several flags, as `-qrj2` does.
    fn parse(arg: &[u8], takes_value: impl Fn(&str) -> bool) -> Vec<Self> {
        let flag = |name: String, value: Option<&[u8]>| Self {
            name,
            value: value.map(host::os_string),
        };
        if arg.starts_with(b"--") {
            let mut parts = arg.splitn(2, |&byte| byte == b'=');
            let name = String::from_utf8_lossy(parts.next().unwrap_or_default());
            return vec![flag(name.into_owned(), parts.next())];
        }
        let mut flags = Vec::new();
        let mut letters = &arg[1..];
        while let Some((&letter, after)) = letters.split_first() {
            let name = match SHORT_FLAGS.iter().find(|(short, _)| *short == letter) {
                Some((_, long)) => (*long).to_owned(),
                None => format!("-{}", char::from(letter)),
            };
            if takes_value(&name) && !after.is_empty() {
                flags.push(flag(name, Some(after.strip_prefix(b"=").unwrap_or(after))));
                break;
            }
            flags.push(flag(name, None));
            letters = after;
        }
        flags
    }

    fn spell(&self) -> OsString {
        let mut text = OsString::from(&self.name);
        if let Some(value) = &self.value {
            text.push("=");
            text.push(value);
        }
        text
    }
}

pub fn color_choice(when: &str) -> ColorChoice {
    match when {
        "always" => ColorChoice::Always,
        "never" => ColorChoice::Never,
        _ => ColorChoice::Auto,
    }
}

fn is_flag(arg: &OsStr) -> bool {
    arg.as_encoded_bytes().starts_with(b"-") && arg != "-" && arg != "--"
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::BuildCommand;

    fn check(command: BuildCommand, line: &str, expected_own: &str, expected_cargo: &str) {
        let cli = crate::cli::Cli::command();
        let args = line.split(' ').map(OsString::from).collect();
        let (own, cargo) = CargoArgs::split(args, cli.find_subcommand(command.name()).unwrap());
        let cargo: Vec<_> = cargo.spell().collect();
        assert_eq!(own.join(OsStr::new(" ")), expected_own);
        assert_eq!(cargo.join(OsStr::new(" ")), expected_cargo);
    }

    #[test]
    fn own_flags_may_stand_anywhere_among_cargos() {
        check(
            BuildCommand::Test,
            "-p a --set rounds=1 filter --no-sharing --bin --future -- --no-sharing",
            "--set=rounds=1 --no-sharing",
            "--package=a --bin --future filter -- --no-sharing",
        );
    }

    #[test]
    fn short_flags_may_be_joined() {
        check(
            BuildCommand::Build,
            "-qrj2 -Zbuild-std=core -j -1 -h",
            "--help",
            "--quiet --release --jobs=2 -Z=build-std=core --jobs=-1",
        );
    }

    #[test]
    fn a_programs_arguments_start_at_the_first_word() {
        check(
            BuildCommand::Run,
            "--bin a input --no-sharing -qr",
            "",
            "--bin=a input --no-sharing -qr",
        );
    }
}
