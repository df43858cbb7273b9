//! The command line. This tool's flags go to clap; all others reach cargo as they were typed.

mod cargo_args;

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};
use outline::Options;

pub use cargo_args::CargoArgs;

use crate::addr2line::hexadecimal;

const CARGO_ARGS_HELP: &str = "Every other argument is cargo's own, such as `-p`, `--bin`, \
    `--features` and `--target`: see `cargo help COMMAND`. The profile is `release` unless \
    `--profile` names another.";

const EXEC_HELP: &str = "It also takes cargo's `--manifest-path`, `--target`, `--target-dir`, `-q` \
    and `-v`. The command chooses the profile, so it may need `--release`.";

/// A stand-in for `cargo build --release` that shares similar code across crates.
#[derive(Parser)]
#[command(name = "cargo-outline", bin_name = "cargo outline", version)]
#[command(after_help = CARGO_ARGS_HELP)]
enum Cli {
    /// Compile a package and link it with similar code shared
    #[command(visible_alias = "b", after_help = CARGO_ARGS_HELP)]
    Build(BuildFlags),
    /// Build a binary or an example, and run it
    #[command(visible_alias = "r", after_help = CARGO_ARGS_HELP)]
    Run(BuildFlags),
    /// Build the tests, and run them
    #[command(visible_alias = "t", after_help = CARGO_ARGS_HELP)]
    Test(BuildFlags),
    /// Run a command that starts cargo itself, such as `cargo objcopy`, and outline what it builds
    #[command(override_usage = "cargo outline exec [OPTIONS] -- COMMAND...", after_help = EXEC_HELP)]
    Exec(BuildFlags),
    /// Print the function, file and line of each address of a crash or backtrace
    Addr2line(AddressFlags),
    /// Repeat a link that `--save-link` saved, perhaps with other options
    Replay(ReplayFlags),
}

pub enum Invocation {
    Cargo(CargoCommand),
    Replay(ReplayFlags),
    Addr2line(AddressFlags),
}

/// A cargo command that links with this tool.
pub struct CargoCommand {
    pub verb: Verb,
    pub flags: BuildFlags,
    pub cargo_args: CargoArgs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Build,
    Run,
    Test,
    Exec,
}

#[derive(Args)]
pub struct BuildFlags {
    #[command(flatten)]
    pub options: OptionFlags,
    /// Copy each link and its inputs to a folder in DIR, for `cargo outline replay`
    #[arg(long, value_name = "DIR")]
    pub save_link: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReplayFlags {
    /// The saved link
    #[arg(value_name = "DIR")]
    pub link: PathBuf,
    /// Where to write the program [default: `output` in the saved link]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also print the time and memory of each phase
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub options: OptionFlags,
}

#[derive(Args)]
pub struct AddressFlags {
    /// The program, or the file that holds its debug info
    #[arg(short = 'e', long = "exe", value_name = "FILE")]
    pub program: PathBuf,
    /// The program counter, then each return address [default: each `0x` number on standard input]
    #[arg(value_name = "ADDRESS", value_parser = hexadecimal)]
    pub addresses: Vec<u64>,
    /// The first is a return address too, as in a panic's backtrace
    #[arg(long)]
    pub returns: bool,
    /// Where a position-independent program was loaded
    #[arg(long, value_name = "ADDRESS", default_value = "0", value_parser = hexadecimal)]
    pub base: u64,
}

/// The strongest layer of options.
#[derive(Args)]
pub struct OptionFlags {
    /// Trade build time for size
    #[arg(long, value_name = "NAME", value_parser = ["fast", "default", "max"])]
    preset: Option<String>,
    /// Run the same pipeline without merging or outlining
    #[arg(long)]
    no_sharing: bool,
    /// Set a key of outline.toml, such as `techniques.machine=false`
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
}

/// Parses the arguments after the program's name. Prints and exits on a mistake or `--help`.
pub fn parse(mut args: Vec<OsString>) -> Invocation {
    if args.first().is_some_and(|first| first == "outline") {
        args.remove(0);
    }
    let cli = Cli::command();
    let subcommand = args.first().and_then(|name| cli.find_subcommand(name));
    let mut cargo_args = CargoArgs::default();
    if let Some(subcommand) = subcommand
        && let Some(verb) = Verb::named(subcommand.get_name())
    {
        let own;
        (own, cargo_args) = CargoArgs::split(args.split_off(1), subcommand, verb);
        args.extend(own);
    }
    let (verb, flags) = match Cli::parse_from(["cargo-outline".into()].into_iter().chain(args)) {
        Cli::Build(flags) => (Verb::Build, flags),
        Cli::Run(flags) => (Verb::Run, flags),
        Cli::Test(flags) => (Verb::Test, flags),
        Cli::Exec(flags) => (Verb::Exec, flags),
        Cli::Addr2line(flags) => return Invocation::Addr2line(flags),
        Cli::Replay(flags) => return Invocation::Replay(flags),
    };
    Invocation::Cargo(CargoCommand {
        verb,
        flags,
        cargo_args,
    })
}

impl Verb {
    fn named(name: &str) -> Option<Self> {
        let all = [Self::Build, Self::Run, Self::Test, Self::Exec];
        all.into_iter().find(|verb| verb.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "run",
            Self::Test => "test",
            Self::Exec => "exec",
        }
    }
}

impl OptionFlags {
    /// Lays the environment, then these flags, over `options`.
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.apply_environment(env::vars_os())?;
        if let Some(preset) = &self.preset {
            options.set("preset", preset)?;
        }
        for (key, value) in &self.set {
            options.set(key, value)?;
        }
        options.sharing &= !self.no_sharing;
        // The linker runs in another folder.
        options.llvm = options.llvm.take().map(path::absolute).transpose()?;
        Ok(())
    }
}

fn key_and_value(setting: &str) -> Result<(String, String), &'static str> {
    let (key, value) = setting.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}
