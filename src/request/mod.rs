//! What a link is asked to do: the request, its options, and what follows from its command lines.

mod budget;
mod carried;
mod command;
mod link_request;
mod options;
mod profile;
mod reporter;
pub(crate) mod response_files;
mod restraints;
mod rustc_arguments;
mod saved;
mod scratch;
pub(crate) mod scripts;
mod specification;
mod what_if;

use std::thread;

pub(crate) use budget::Budget;
pub(crate) use command::LinkerCommand;
pub(crate) use link_request::unoptimised;
pub use link_request::{Bitcode, LinkRequest, Purpose};
pub(crate) use options::Exclude;
pub use options::{Budgets, ImageFormat, Options, Preset, parse_bytes};
pub(crate) use profile::Profile;
pub(crate) use reporter::Reporter;
pub(crate) use restraints::Restraints;
pub use rustc_arguments::RustcArguments;
use rustc_arguments::RustcFlags;
pub(crate) use scratch::Scratch;
pub use specification::Specification;

use crate::cache::Cache;
use crate::cores;
use crate::error::{Error, Result};
use crate::llvm::{self, OptLevel, TargetSettings};
use crate::records::decisions::Settings;
use crate::reference::Reference;
use crate::target::Target;

/// What every stage of a link can see, on any thread.
pub(crate) struct Link<'a> {
    pub(crate) request: &'a LinkRequest,
    /// The one whose inputs hold bitcode.
    pub(crate) command: &'a LinkerCommand,
    pub(crate) profile: Profile,
    pub(crate) scratch: &'a Scratch,
    pub(crate) reference: Reference,
    pub(crate) restraints: Restraints,
    pub(crate) cache: Cache,
}

impl<'a> Link<'a> {
    /// Also loads LLVM, and sets it up.
    pub(crate) fn prepare(
        request: &'a LinkRequest,
        command: &'a LinkerCommand,
        scratch: &'a Scratch,
    ) -> Result<Self> {
        let Some(target) = Target::find(&request.target) else {
            return Err(Error::Unsupported(Target::refusal(&request.target)));
        };
        // Each waits for a compiler or a library to load.
        let (specification, probe) = thread::scope(|scope| {
            let probe = scope.spawn(|| request.probe(&RustcFlags::parse(&request.rustc_args)?));
            let specification = request.llvm.load().and_then(|()| request.specification());
            (specification, probe.join().expect("it does not panic"))
        });
        let specification = specification?;
        let of_target = specification.as_flags()?;
        let flags = RustcFlags::parse(&[&of_target[..], &request.rustc_args].concat())?;
        carried::check(&flags, target)?;
        carried::check_linker(&flags, command)?;
        let is_wasm = target.is_wasm();
        let mut arguments = flags.llvm_arguments();
        // As in rustc: LLVM cannot write that section for WebAssembly.
        arguments.extend(is_wasm.then(|| "-generate-arange-section=false".to_owned()));
        // Without it LLVM drops every landing pad.
        arguments.extend(is_wasm.then(|| "-wasm-enable-eh".to_owned()));
        llvm::set_arguments(&arguments)?;
        // A program that has set up its own threads keeps them.
        let _ = rayon::ThreadPoolBuilder::new()
            .stack_size(cores::STACK_BYTES)
            .build_global();
        let mut profile = Profile::new(&probe?, &flags)?;
        let settings = &mut profile.settings;
        if let Some(abi) = specification.llvm_abiname {
            settings.abi = abi;
        }
        settings.target = settings.target.as_in(target, &settings.abi);
        profile.merge_functions &= !request.options.exact_backtraces;
        // rustc leaves the stripping to the linker. A static library meets none, and a PDB is always written.
        profile.strip_debug_info &= !request.static_library && !target.is_windows();
        if !profile.settings.has_back_end() {
            let why = format!("this LLVM cannot generate code for `{}`", request.target);
            return Err(Error::NeedsStock(why));
        }
        // A fault in the settings is told before any work.
        if profile.settings.machine()?.drops_landing_pads()? {
            let why = "this LLVM's C API cannot switch on WebAssembly's exception handling";
            return Err(Error::NeedsStock(why.to_owned()));
        }
        Ok(Self {
            request,
            command,
            profile,
            scratch,
            reference: Reference::default(),
            restraints: Restraints::default(),
            cache: Cache::default(),
        })
    }

    /// This link, as it was before the stock image was known.
    pub(crate) fn without_reference(&self) -> Self {
        Self {
            profile: self.profile.clone(),
            reference: Reference::default(),
            restraints: Restraints {
                optimises_as_stock: self.restraints.optimises_as_stock,
                ..Restraints::default()
            },
            cache: self.cache.clone(),
            ..*self
        }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.request.options
    }

    pub(crate) fn settings(&self) -> &TargetSettings {
        &self.profile.settings
    }

    pub(crate) fn target(&self) -> Target {
        self.settings().target
    }

    pub(crate) fn opt_level(&self) -> OptLevel {
        self.settings().opt_level
    }

    /// What a report's advice depends on.
    pub(crate) fn recorded_settings(&self) -> Result<Settings> {
        let flags = RustcFlags::parse(&self.request.rustc_args)?;
        let opt_level = flags.value("-Copt-level").unwrap_or("0");
        let has_debug_assertions = (flags.switch("-Cdebug-assertions")).unwrap_or(opt_level == "0");
        Ok(Settings {
            target: self.target().to_string(),
            root: std::env::current_dir().unwrap_or_default(),
            opt_level: opt_level.to_owned(),
            has_fat_lto: self.profile.has_fat_lto,
            has_one_unit: flags.value("-Ccodegen-units") == Some("1"),
            has_debug_assertions,
            has_overflow_checks: (flags.switch("-Coverflow-checks"))
                .unwrap_or(has_debug_assertions),
            unwinds: !self.profile.panics_abort && self.target().is_hosted(),
            has_frame_pointers: self.profile.has_frame_pointers
                && !self.options().trade_offs.omit_frame_pointers,
            has_max_preset: self.options().preset == Preset::Max,
        })
    }

    /// Whether every crate is built at opt-level `s` or `z`.
    pub(crate) fn is_all_for_size(&self) -> bool {
        // The request may name libraries that only lie in the same folder.
        let is_linked = |name: &str| {
            let mut files = self.command.arguments.iter();
            self.request.static_library || files.any(|it| it.ends_with(&format!("lib{name}.rlib")))
        };
        let mut others = self.request.other_opt_levels.iter();
        self.opt_level().is_for_size()
            && others.all(|(name, level)| level == "s" || level == "z" || !is_linked(name))
    }
}
