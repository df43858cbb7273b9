//! The command line. This tool's flags go to clap; all others reach cargo as they were typed.

mod cargo_args;
mod flags;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, CommandFactory, Parser};
use clap_complete::Shell;

pub use cargo_args::{CargoArgs, color_choice};
pub use flags::*;

const CARGO_ARGS_HELP: &str = "Cargo's own arguments work too, such as `-p`, `--bin`, `--features` \
    and `--target`: see `cargo help build`.\n\
    The profile is `release` unless `--profile` names another.\n\
    `-v` also prints the time of each phase, and any work that was skipped.";

const OVERVIEW_HELP: &str = "Start with `cargo outline build`, in place of `cargo build --release`.\n\
    `build`, `run`, `test` and `compare` also take cargo's own arguments, such as `--bin` and `--target`.\n\
    \n\
    To \"outline\" is to move repeated code into one shared function, the reverse of inlining.\n\
    The \"stock\" build is the program that cargo makes without this tool. Every build is checked and\n\
    measured against it.";

const COMPARE_HELP: &str = "Without OLD and NEW, this builds the project with and without this tool. \
    It then takes cargo's own\n\
    arguments, such as `--bin` and `--target`, and uses the `release` profile unless `--profile` names another.\n\
    \n\
    OLD and NEW are two programs, or two reports saved by `cargo outline report --format json`.";

const EXEC_HELP: &str = "Example: cargo outline exec -- cargo size --release\n\
    \n\
    Cargo's `--manifest-path`, `--target`, `--target-dir`, `-q` and `-v` also work before the `--`.\n\
    COMMAND chooses the profile, so it may need its own `--release`. A `--profile` before the `--` only\n\
    selects the `[profile.NAME]` table of outline.toml.";

/// Makes firmware smaller, by optimising the whole program at link time and sharing similar code
#[derive(Parser)]
#[command(name = "cargo-outline", bin_name = "cargo outline", version)]
#[command(after_help = OVERVIEW_HELP)]
pub enum Cli {
    /// Build the project, and print the size of each program and the bytes saved
    #[command(visible_alias = "b", after_help = CARGO_ARGS_HELP)]
    Build(ShippingFlags),
    /// Build a binary or an example, and run it
    #[command(visible_alias = "r", after_help = CARGO_ARGS_HELP)]
    Run(BuildFlags),
    /// Build the tests, and run them
    #[command(visible_alias = "t", after_help = CARGO_ARGS_HELP)]
    Test(BuildFlags),
    /// Show what takes a program's flash, RAM and stack, and what would save the most
    Report(ReportFlags),
    /// Show the calls that bring a function or a constant into the program
    Why(WhyFlags),
    /// Show which of a function's code was shared, and why the rest was not
    Explain(ExplainFlags),
    /// Compare the sizes with and without this tool, or those of two programs or saved reports
    #[command(override_usage = "cargo outline compare [OPTIONS] [OLD NEW]", after_help = COMPARE_HELP)]
    Compare(CompareFlags),
    /// Run a command that starts cargo itself, such as `cargo objcopy`, and outline what it builds
    #[command(override_usage = "cargo outline exec [OPTIONS] -- COMMAND...", after_help = EXEC_HELP)]
    Exec(BuildFlags),
    /// Print the function, file and line of each address in a crash log, also in shared code
    Addr2line(AddressFlags),
    /// Repeat a link that `--save-link` saved, to reproduce a fault or try other options
    Replay(ReplayFlags),
    /// Make plain `cargo build` and `cargo run` outline this project, by editing .cargo/config.toml
    Enable(ProjectFlags),
    /// Undo `enable`
    Disable(ProjectFlags),
    /// Remove this tool's files from the target directory
    Clean(ProjectFlags),
    /// Write an outline.toml that explains each option and sets none
    Init(ProjectFlags),
    /// Check the toolchain, its LLVM, the options, the target and the linker, without building
    Doctor(DoctorFlags),
    /// Print the JSON schema of outline.toml, for an editor
    Schema,
    /// Print completions for a shell
    Completions {
        /// The shell that will load the completions
        shell: Shell,
    },
}

/// The commands that have cargo build something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuildCommand {
    Build,
    Run,
    Test,
    Exec,
}

/// The commands that pass the arguments which they do not know to cargo.
const WITH_CARGO_ARGS: [&str; 5] = ["build", "run", "test", "exec", "compare"];

/// Whether the arguments are those that a `RUSTC_WRAPPER` gets, and no command.
pub fn is_compiler_line(args: &[OsString]) -> bool {
    args.first().is_some_and(|first| {
        let is_own = first == "outline"
            || first == "help"
            || first.as_encoded_bytes().starts_with(b"-")
            || Cli::command().find_subcommand(first).is_some();
        let is_rustc = Path::new(first).file_stem() == Some("rustc".as_ref());
        !is_own && (is_rustc || env::var_os("CARGO").is_some())
    })
}

/// Parses the arguments after the program's name. Prints and exits on a mistake or `--help`.
pub fn parse(mut args: Vec<OsString>) -> (Cli, CargoArgs) {
    if args.first().is_some_and(|first| first == "outline") {
        args.remove(0);
    }
    let cli = Cli::command();
    let subcommand = args.first().and_then(|name| cli.find_subcommand(name));
    let mut cargo_args = CargoArgs::default();
    if let Some(subcommand) = subcommand.filter(|it| WITH_CARGO_ARGS.contains(&it.get_name())) {
        let own;
        (own, cargo_args) = CargoArgs::split(args.split_off(1), subcommand);
        args.extend(own);
    }
    (
        Cli::parse_from(["cargo-outline".into()].into_iter().chain(args)),
        cargo_args,
    )
}

/// The commands, with cargo's usual flags where they take those.
pub fn for_completion() -> clap::Command {
    let flag = |name: &'static str| Arg::new(name).long(name);
    let with_value = [
        "bin",
        "example",
        "features",
        "manifest-path",
        "package",
        "profile",
        "target",
    ]
    .map(flag);
    let switches = ["locked", "quiet", "release", "verbose", "workspace"]
        .map(|name| flag(name).action(ArgAction::SetTrue));
    WITH_CARGO_ARGS.iter().fold(Cli::command(), |cli, name| {
        cli.mut_subcommand(name, |command| command.args(&with_value).args(&switches))
    })
}

impl BuildCommand {
    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "run",
            Self::Test => "test",
            Self::Exec => "exec",
        }
    }
}
