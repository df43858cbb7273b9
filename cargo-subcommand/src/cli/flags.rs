//! The flags of each command.

use std::env;
use std::path::{self, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use outline::{AdviceKind, Options};

use super::CargoArgs;

#[derive(Args)]
pub struct BuildFlags {
    #[command(flatten)]
    pub options: OptionFlags,
    /// Save each link's inputs and options under DIR, for `cargo outline replay` or a bug report
    #[arg(long, value_name = "DIR")]
    pub save_link: Option<PathBuf>,
}

#[derive(Args)]
pub struct ShippingFlags {
    #[command(flatten)]
    pub build: BuildFlags,
    /// Fail if a program takes more flash than this, such as `64KiB`
    #[arg(long, value_name = "SIZE")]
    pub budget: Option<String>,
    /// Fail if a program's statics take more RAM than this
    #[arg(long, value_name = "SIZE")]
    pub ram_budget: Option<String>,
    /// Fail if firmware can take more stack than this, counting its deepest interrupt handler
    #[arg(long, value_name = "SIZE")]
    pub stack_budget: Option<String>,
    /// Also write a file for flashing beside each program, in each of these comma-separated formats
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', value_parser = ["bin", "hex", "uf2"])]
    pub image: Vec<String>,
}

/// Cargo's flags that find a project, and set how much is said.
#[derive(Args)]
#[command(next_help_heading = "Cargo's options")]
pub struct ProjectFlags {
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// The directory that cargo builds in
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", value_parser = ["auto", "always", "never"])]
    color: Option<String>,
    /// Print no status messages
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Print more detail, and do not shorten lists or names
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Args)]
pub struct ReportFlags {
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: ReportFormat,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// How many entries each list has, in text and Markdown
    #[arg(short = 'n', long, value_name = "COUNT", default_value = "10")]
    pub lines: usize,
    /// Measure what each suggested change saves, by building with it [default: for programs of up to 256 KiB]
    #[arg(long, conflicts_with = "no_measure")]
    pub measure: bool,
    /// Build nothing, and only estimate what each suggested change saves
    #[arg(long)]
    pub no_measure: bool,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Markdown,
    Json,
    Html,
}

#[derive(Args)]
pub struct ExplainFlags {
    /// The function's path, such as `app::motor::step`, or a part of it
    pub function: String,
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Args)]
pub struct WhyFlags {
    /// The path of a function or static (or a part of it), the first words of a string, or one of
    /// the causes that `report` lists, such as `floats`
    pub item: String,
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Args)]
pub struct CompareFlags {
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: CompareFormat,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Skip the extra builds that try opt-level "z" with fat LTO, and `panic = "abort"`
    #[arg(long)]
    pub no_profiles: bool,
    /// Fail if flash grows by more than this from OLD to NEW, such as `512`, `1KiB` or `2%`
    #[arg(long, value_name = "SIZE", value_parser = growth)]
    pub max_growth: Option<Growth>,
    /// Fail if static RAM grows by more than this from OLD to NEW
    #[arg(long, value_name = "SIZE", value_parser = growth)]
    pub max_ram_growth: Option<Growth>,
    #[command(flatten)]
    pub options: OptionFlags,
}

#[derive(Clone, Copy)]
pub enum Growth {
    Bytes(u64),
    Percent(f64),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CompareFormat {
    Text,
    Markdown,
}

#[derive(Args)]
pub struct DoctorFlags {
    /// Check this target [default: the project's]
    #[arg(long, value_name = "TRIPLE")]
    pub target: Vec<String>,
    #[command(flatten)]
    pub options: OptionFlags,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Args)]
pub struct ReplayFlags {
    /// The directory that `--save-link` wrote. It names the linker to run, so use only one that you trust
    #[arg(value_name = "DIR")]
    pub link: PathBuf,
    /// Where to write the program [default: `output` in the saved link's directory]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// For `report`: link as if this piece of advice, in JSON, had been taken
    #[arg(long, hide = true, value_parser = |kind: &str| serde_json::from_str::<AdviceKind>(kind))]
    pub what_if: Option<AdviceKind>,
    /// Also print the time and memory of each phase, and any work that was skipped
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
    /// The program counter, then each return address, in hexadecimal [default: read a crash log
    /// from standard input]
    #[arg(value_name = "ADDRESS", value_parser = hexadecimal)]
    pub addresses: Vec<u64>,
    /// Treat the first address as a return address too, as in a panic's backtrace
    #[arg(long)]
    pub returns: bool,
    /// The address at which a position-independent program was loaded
    #[arg(long, value_name = "ADDRESS", default_value = "0", value_parser = hexadecimal)]
    pub base: u64,
}

/// The strongest layer of options.
#[derive(Args)]
pub struct OptionFlags {
    /// Trade build time for size: `fast` builds soonest, and `max` gives the smallest program
    #[arg(long, value_name = "NAME", value_parser = ["fast", "default", "max"])]
    preset: Option<String>,
    /// Do not merge functions or outline repeated code. Every other optimisation still runs
    #[arg(long)]
    no_sharing: bool,
    /// Set any option of outline.toml, such as `techniques.machine=false`. `cargo outline init`
    /// writes a file that lists them
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
}

impl ShippingFlags {
    pub fn into_build(mut self) -> BuildFlags {
        let budgets = [
            ("budget", self.budget),
            ("ram-budget", self.ram_budget),
            ("stack-budget", self.stack_budget),
        ];
        let budgets = budgets.map(|(key, size)| Some((key.to_owned(), size?)));
        let image =
            (!self.image.is_empty()).then(|| ("image".to_owned(), format!("{:?}", self.image)));
        self.build
            .options
            .set
            .extend(budgets.into_iter().flatten().chain(image));
        self.build
    }
}

impl ProjectFlags {
    pub fn cargo_args(&self) -> CargoArgs {
        let mut args = CargoArgs::default();
        self.manifest_path
            .iter()
            .for_each(|path| args.push("--manifest-path", path));
        self.target_dir
            .iter()
            .for_each(|path| args.push("--target-dir", path));
        self.config
            .iter()
            .for_each(|setting| args.push("--config", setting));
        self.color
            .iter()
            .for_each(|when| args.push("--color", when));
        for (name, is_on) in [("--quiet", self.quiet), ("--verbose", self.verbose > 0)] {
            if is_on {
                args.switch_on(name);
            }
        }
        args
    }
}

impl OptionFlags {
    pub fn is_empty(&self) -> bool {
        self.preset.is_none() && !self.no_sharing && self.set.is_empty()
    }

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

pub fn hexadecimal(word: &str) -> Result<u64, &'static str> {
    let word = word.to_ascii_lowercase().replace('_', "");
    let digits = word.strip_prefix("0x").unwrap_or(&word);
    u64::from_str_radix(digits, 16).or(Err("expected a hexadecimal address, such as 0x8000412"))
}

fn growth(limit: &str) -> Result<Growth, &'static str> {
    let percent = |number: &str| {
        number
            .trim()
            .parse()
            .ok()
            .filter(|it| (0.0..f64::INFINITY).contains(it))
    };
    let parsed = match limit.strip_suffix('%') {
        Some(number) => percent(number).map(Growth::Percent),
        None => outline::parse_bytes(limit).map(Growth::Bytes),
    };
    parsed.ok_or("expected a size or a percentage, such as 512, 1KiB or 2%")
}

fn key_and_value(setting: &str) -> Result<(String, String), &'static str> {
    let (key, value) = setting.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}
