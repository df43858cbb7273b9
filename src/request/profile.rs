//! Finds out how rustc would have generated the program's code.
//!
//! The CPU, features and ABI come from the target's specification, the user's flags and the host,
//! by rules that change with rustc. So rustc compiles one empty function, and its IR is read.

use std::io::Write;
use std::process::{Command, Stdio};

use super::LinkRequest;
use super::rustc_arguments::RustcFlags;
use crate::error::{Error, Result};
use crate::ir;
use crate::llvm::{CodeModel, OptLevel, RelocMode, TargetSettings};

/// What the build asks of the link.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub(crate) settings: TargetSettings,
    /// A module with the program's target and module flags, and nothing in it.
    pub(crate) empty_module: String,
    /// Whether rustc would run LLVM's merging of identical functions.
    pub(crate) merge_functions: bool,
    /// Whether functions get entries in the tables that are loaded for unwinding.
    pub(crate) unwind_tables: bool,
    /// Whether panics abort, so that nothing unwinds.
    pub(crate) panics_abort: bool,
    /// Whether rustc gives functions a frame pointer.
    pub(crate) has_frame_pointers: bool,
    /// Whether the stock build has LTO across crates.
    pub(crate) has_lto: bool,
    /// Whether that makes one module of them.
    pub(crate) has_fat_lto: bool,
    /// Whether rustc runs LLVM's usual passes on each crate, with no profile to make or to use.
    pub(crate) has_plain_passes: bool,
    /// The options that the user passes to LLVM.
    pub(crate) llvm_arguments: Vec<String>,
    /// Whether the artifact is to have no debug info.
    pub(crate) strip_debug_info: bool,
}

/// Flags that say what rustc is to write, rather than how code is generated.
const NOT_FOR_THE_PROBE: &[&str] = &[
    "-Ccodegen-units",
    "-Cdebuginfo",
    "-Cembed-bitcode",
    "-Cextra-filename",
    "-Cincremental",
    "-Cinstrument-coverage",
    "-Clinker-plugin-lto",
    "-Cllvm-args",
    "-Clto",
    "-Cmetadata",
    "-Cpasses",
    "-Cprofile-generate",
    "-Cprofile-use",
    "-Cremark",
    "-Csave-temps",
    "-Csplit-debuginfo",
    "-Zcrate-attr",
    "-Zself-profile",
    "-Zsplit-lto-unit",
    "-Ztime-passes",
    "-Zvirtual-function-elimination",
];

const MORE_PASSES: [&str; 5] = [
    "-Cinstrument-coverage",
    "-Cprofile-generate",
    "-Cprofile-use",
    "-Zprofile-sample-use",
    "-Zvirtual-function-elimination",
];

/// The IR of an empty function, as the request's compiler and flags make it.
pub(super) fn probe(request: &LinkRequest, flags: &RustcFlags) -> Result<String> {
    const SOURCE: &str = "#![no_std] #[unsafe(no_mangle)] pub extern \"C\" fn probe() {}";
    let passed = flags
        .all()
        .filter(|(name, _)| !NOT_FOR_THE_PROBE.contains(name));
    let passed = passed
        .map(|(name, value)| value.map_or(name.to_owned(), |value| format!("{name}={value}")));
    let directory =
        tempfile::tempdir().map_err(Error::io("create a directory in", &std::env::temp_dir()))?;
    let output = Command::new(&request.rustc)
        .args([
            "-",
            "--crate-name=outline",
            "--crate-type=lib",
            "--cap-lints=allow",
            "--emit=llvm-ir=-",
        ])
        .args(["--target", &request.target, "--out-dir"])
        .arg(directory.path())
        .args(&flags.core_location)
        .args(passed)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .and_then(|mut child| {
            // If rustc stops without reading, its own message says why.
            let _ = child
                .stdin
                .take()
                .map(|mut input| input.write_all(SOURCE.as_bytes()));
            child.wait_with_output()
        })
        .map_err(Error::io("run", &request.rustc))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Unsupported(format!(
            "cannot get the target's settings from rustc: {}",
            message.trim_end()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Profile {
    pub(super) fn new(probe: &str, flags: &RustcFlags) -> Result<Self> {
        let probe = ir::Module::parse(probe.to_owned())?;
        let function = (probe.function(ir::text("@probe"))).ok_or_else(|| {
            Error::Internal(
                "the LLVM IR that rustc emitted to show the target's settings lacks its function"
                    .to_owned(),
            )
        })?;
        let attribute = |name| {
            function
                .string_attribute(name)
                .unwrap_or_default()
                .to_owned()
        };
        let level = flags.opt_level()?;
        let defaults = TargetSettings::new(probe.target, level);
        let on = |name| flags.switch(name) == Some(true);
        let not_off = |name| flags.switch(name) != Some(false);
        let settings = TargetSettings {
            cpu: attribute("target-cpu"),
            features: attribute("target-features"),
            abi: probe.flag("target-abi").unwrap_or_default().to_owned(),
            relocation: relocation(&probe, flags),
            code_model: code_model(&probe),
            vectorise_loops: defaults.vectorise_loops && !on("-Cno-vectorize-loops"),
            vectorise_straight_code: defaults.vectorise_straight_code && !on("-Cno-vectorize-slp"),
            separate_sections: not_off("-Zfunction-sections"),
            trap_unreachable: not_off("-Ztrap-unreachable"),
            stack_sizes: on("-Zemit-stack-sizes"),
            init_array: !on("-Zuse-ctors-section"),
            ..defaults
        };
        Ok(Self {
            settings,
            empty_module: probe.emptied(),
            merge_functions: !matches!(level, OptLevel::O0 | OptLevel::O1)
                && flags.value("-Zmerge-functions") != Some("disabled"),
            unwind_tables: ir::words(&function.header.attributes)
                .any(|it| it.starts_with("uwtable")),
            panics_abort: matches!(flags.value("-Cpanic"), Some("abort" | "immediate-abort")),
            has_frame_pointers: !["", "none"].contains(&&*attribute("frame-pointer")),
            has_lto: flags.is_given("-Clto") || flags.is_given("-Clinker-plugin-lto"),
            has_fat_lto: flags.has_fat_lto(),
            has_plain_passes: !MORE_PASSES.iter().any(|it| flags.is_given(it)),
            llvm_arguments: flags.llvm_arguments(),
            strip_debug_info: flags.strips_debug_info(),
        })
    }
}

fn relocation(probe: &ir::Module, flags: &RustcFlags) -> RelocMode {
    match flags.value("-Crelocation-model") {
        Some("ropi") => RelocMode::Ropi,
        Some("rwpi") => RelocMode::Rwpi,
        Some("ropi-rwpi") => RelocMode::RopiRwpi,
        Some("dynamic-no-pic") => RelocMode::DynamicNoPic,
        _ if probe.flag("PIC Level").is_some() => RelocMode::PIC,
        _ => RelocMode::Static,
    }
}

fn code_model(probe: &ir::Module) -> CodeModel {
    match probe.flag("Code Model") {
        Some("0" | "1") => CodeModel::Small,
        Some("2") => CodeModel::Kernel,
        Some("3") => CodeModel::Medium,
        Some("4") => CodeModel::Large,
        _ => CodeModel::Default,
    }
}
