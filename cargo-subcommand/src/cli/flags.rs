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
    /// Copy each link and its inputs to a folder in DIR, for `cargo outline replay`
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
    /// Fail if a firmware's entry point and one interrupt handler can take more stack than this
    #[arg(long, value_name = "SIZE")]
    pub stack_budget: Option<String>,
    /// Also write an image to flash, beside each program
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
    /// Print no status
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// List everything
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Args)]
pub struct ReportFlags {
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: ReportFormat,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// How many entries each list has, in text and Markdown
    #[arg(short = 'n', long, value_name = "COUNT", default_value = "10")]
    pub lines: usize,
    /// Measure each piece of advice by linking again [default: for programs of up to 256 KiB]
    #[arg(long, conflicts_with = "no_measure")]
    pub measure: bool,
    /// Link nothing, and estimate what the advice saves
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
    /// Its path, or a part of it
    pub function: String,
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Args)]
pub struct WhyFlags {
    /// A function's or a static's path, a part of one, some words of a string, or a cause such as `floats`
    pub item: String,
    /// A program's name or path, or a saved report [default: the program of the last build]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub project: ProjectFlags,
}

#[derive(Args)]
pub struct CompareFlags {
    #[arg(long, value_enum, default_value = "text")]
    pub format: CompareFormat,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Do not also build with a smaller profile
    #[arg(long)]
    pub no_profiles: bool,
    /// Fail if NEW takes this much more flash than OLD, such as `512`, `1KiB` or `2%`
    #[arg(long, value_name = "SIZE", value_parser = growth)]
    pub max_growth: Option<Growth>,
    /// Fail if NEW takes this much more static RAM than OLD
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
    /// The saved link
    #[arg(value_name = "DIR")]
    pub link: PathBuf,
    /// Where to write the program [default: `output` in the saved link]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// For `report`: link as if this piece of advice, in JSON, had been taken
    #[arg(long, hide = true, value_parser = |kind: &str| serde_json::from_str::<AdviceKind>(kind))]
    pub what_if: Option<AdviceKind>,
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
    /// The program counter, then each return address [default: those of a crash log on standard input]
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
