//! Decides whether all that shapes a build's code reaches this link. What is not known does not.

use super::LinkerCommand;
use super::rustc_arguments::RustcFlags;
use crate::error::{Error, Result};
use crate::target::{Arch, Target};

/// The `-C` options that are in the IR or on the linker's line, that shape no code, or that
/// [`Profile`](super::Profile) reads.
const STABLE: &str = "ar code-model codegen-units collapse-macro-debuginfo control-flow-guard \
    debug-assertions debuginfo default-linker-libraries dlltool dwarf-version embed-bitcode \
    extra-filename force-frame-pointers force-unwind-tables incremental inline-threshold \
    instrument-coverage jump-tables link-arg link-args link-self-contained linker linker-features \
    linker-flavor linker-plugin-lto llvm-args lto metadata no-redzone no-stack-check \
    no-vectorize-loops no-vectorize-slp opt-level overflow-checks panic prefer-dynamic \
    profile-generate profile-use relocation-model relro-level remark rpath save-temps \
    split-debuginfo strip symbol-mangling-version target-cpu target-feature \
    unsafe-allow-abi-mismatch";

/// The `-Z` options that are in the IR or on the linker's line, or that `Profile` reads.
const CARRIED: &str = "annotate-moves box-noalias branch-protection cf-protection \
    codegen-source-order contract-checks coverage-options crate-attr cross-crate-inline-threshold \
    debug-info-for-profiling debug-info-type-line-numbers debuginfo-compression \
    default-visibility direct-access-external-data dwarf-version embed-source emit-stack-sizes \
    export-executable-symbols external-clangrt fewer-names fixed-x18 flatten-format-args fmt-debug \
    function-sections has-thread-local hint-mostly-unused human-readable-cgu-names inline-llvm \
    layout-seed link-directives link-native-libraries llvm-module-flag location-detail \
    maximal-hir-to-mir-coverage merge-functions min-function-alignment mutable-noalias \
    no-generate-arange-section no-jump-tables no-profiler-runtime no-trait-vptr on-broken-pipe oom \
    packed-bundled-libs panic-abort-tests panic-in-drop plt pre-link-arg pre-link-args \
    precise-enum-drop-elaboration profile-sample-use profiler-runtime randomize-layout \
    relax-elf-relocations remap-cwd-prefix remap-path-scope saturating-float-casts share-generics \
    simulate-remapped-rust-src-base small-data-threshold split-dwarf-inlining split-dwarf-kind \
    split-dwarf-out-dir split-lto-unit src-hash-algorithm stack-protector strict-init-checks \
    thinlto tls-model translate-remapped-path-to-local-path trap-unreachable tune-cpu ub-checks \
    uninit-const-chunk-threshold unsound-mir-opts use-ctors-section use-sync-unwind \
    virtual-function-elimination wasm-c-abi";

/// The `-Z` options of the front end, and those that only report.
const INERT: &str = "allow-features always-encode-mir assert-incr-state assume-incomplete-release \
    binary-dep-depinfo cache-proc-macros check-cfg-all-expected checksum-hash-algorithm \
    deduplicate-diagnostics dep-info-omit-d-target dual-proc-macros dylib-lto \
    eagerly-emit-delayed-bugs embed-metadata enforce-type-length-limit experimental-default-bounds \
    extra-const-ub-checks force-unstable-if-unmarked future-incompat-test \
    higher-ranked-assumptions identify-regions ignore-directory-in-diagnostics-source-blocks \
    input-stats lint-llvm-ir lint-mir llvm-time-trace macro-backtrace macro-stats meta-stats \
    metrics-dir move-size-limit namespaced-crates next-solver no-implied-bounds-compat \
    no-leak-check no-parallel-backend no-steal-thir normalize-docs polonius profile-closures \
    query-dep-graph remark-dir shell-argfiles span-debug span-free-formats teach temps-dir \
    terminal-urls threads tiny-const-eval-limit trace-macros track-diagnostics treat-err-as-bug \
    trim-diagnostic-paths typing-mode-borrowck ui-testing unleash-the-miri-inside-of-you \
    unstable-options validate-mir verbose-asm verbose-internals verify-llvm-ir \
    write-long-types-to-disk";
const INERT_FAMILIES: &str = "dump- graphviz- incremental- inline-mir mir- nll-facts print- \
    proc-macro- self-profile time-";

/// Switches that cannot be carried over, and do nothing while they are off.
const OFF_BY_DEFAULT: &str = "-Clink-dead-code -Cno-prepopulate-passes -Csoft-float \
    -Zindirect-branch-cs-prefix -Zinstrument-mcount -Zinstrument-xray -Zno-unique-section-names \
    -Zretpoline -Zretpoline-external-thunk";

/// The options of `llc` that rustc reads into its code generator itself. LLVM alone does not know
/// them, and skips them without a word.
const TARGET_OPTIONS: &str = "addrsig align-loops basic-block-address-map basic-block-sections \
    call-graph-section crel debug-entry-values debugger-tune denormal-fp-math \
    denormal-fp-math-f32 dwarf-version dwarf64 emit-call-site-info emit-dwarf-unwind \
    enable-approx-func-fp-math enable-jmc-instrument enable-no-infs-fp-math enable-no-nans-fp-math \
    enable-no-signed-zeros-fp-math enable-no-trapping-fp-math \
    enable-sign-dependent-rounding-fp-math enable-tlsdesc enable-unsafe-fp-math exception-model \
    fdpic force-dwarf-frame-section fp-contract gsframe implicit-mapsyms mc-relax-all meabi \
    no-integrated-as nozero-initialized-in-bss partition-static-data-sections save-temp-labels \
    separate-named-sections split-machine-functions stack-symbol-ordering strict-dwarf tailcallopt \
    thread-model tls-size unique-basic-block-section-names vector-library x86-sse2avx";

/// Fails with [`Error::NeedsStock`] on the first flag that would be lost.
pub(super) fn check(flags: &RustcFlags, target: Target) -> Result<()> {
    let lost = |flag: String, why: &str| Err(Error::NeedsStock(format!("`{flag}` {why}")));
    for (name, value) in flags.all() {
        if let Some(why) = obstacle(flags, name, target) {
            return lost(
                value.map_or(name.to_owned(), |it| format!("{name}={it}")),
                why,
            );
        }
    }
    for argument in flags.llvm_arguments() {
        let name = argument.trim_start_matches('-').split('=').next();
        if argument.starts_with('@') || has(TARGET_OPTIONS, name.unwrap_or_default()) {
            let why = "cannot be passed to the code generator through LLVM's C API";
            return lost(format!("-Cllvm-args={argument}"), why);
        }
    }
    Ok(())
}

/// With `-C linker-plugin-lto` the linker generates the stock build's code, so its options shape that.
pub(super) fn check_linker(flags: &RustcFlags, command: &LinkerCommand) -> Result<()> {
    // rustc's own repeat the opt-level and the CPU. The others only share out or keep the work.
    const HARMLESS: &str = "O mcpu= jobs= thinlto save-temps lto-partitions lto-O lto-CGO";
    let shapes_code = |word: &&str| {
        let word = word.trim_start_matches('-');
        let option =
            (word.strip_prefix("plugin-opt=")).or(word.starts_with("lto-").then_some(word));
        word == "plugin-opt"
            || word.starts_with("mllvm")
            || option.is_some_and(|it| !HARMLESS.split(' ').any(|start| it.starts_with(start)))
    };
    let mut options = command.words().into_iter().filter(|it| it.starts_with('-'));
    match options
        .find(shapes_code)
        .filter(|_| flags.is_given("-Clinker-plugin-lto"))
    {
        Some(word) => Err(Error::NeedsStock(format!(
            "`{word}` works only when the linker generates the machine code itself"
        ))),
        None => Ok(()),
    }
}

fn obstacle(flags: &RustcFlags, name: &str, target: Target) -> Option<&'static str> {
    const ONLY_RUSTC: &str = "works only when rustc generates the machine code itself";
    let (value, (kind, bare)) = (flags.value(name)?, name.split_at(2));
    let has_debug_info = !matches!(flags.value("-Cdebuginfo"), None | Some("0" | "none"));
    match (name, value) {
        ("-Csplit-debuginfo", "packed") if has_debug_info && target.is_linux() => {
            Some("needs `.dwo` files, which LLVM's C API cannot write")
        }
        ("-Ztls-model", "emulated") => Some(ONLY_RUSTC),
        ("-Zrelax-elf-relocations", _) if target.arch == Arch::X86_64 => {
            (flags.switch(name) == Some(false)).then_some(ONLY_RUSTC)
        }
        ("-Cpasses" | "-Zllvm-plugins", "")
        | ("-Zcodegen-backend", "llvm")
        | ("-Zfunction-return", "keep")
        | ("-Zpatchable-function-entry", "0" | "0,0") => None,
        _ if has(OFF_BY_DEFAULT, name) => (flags.switch(name) == Some(true)).then_some(ONLY_RUSTC),
        _ if kind == "-C" && has(STABLE, bare) => None,
        _ if kind == "-Z" && (has(CARRIED, bare) || has(INERT, bare)) => None,
        _ if kind == "-Z" && INERT_FAMILIES.split(' ').any(|it| bare.starts_with(it)) => None,
        _ => Some("is not known to work when code is generated at link time, as this tool does"),
    }
}

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_carried(line: &str) -> bool {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let target = Target::supported("x86_64-unknown-linux-gnu").unwrap();
        match check(&RustcFlags::parse(&words).unwrap(), target) {
            Ok(()) => true,
            Err(Error::NeedsStock(reason)) => {
                let flag = words.last().unwrap();
                assert!(reason.starts_with(&format!("`{flag}`")), "{reason}");
                false
            }
            Err(other) => panic!("{other}"),
        }
    }

    #[test]
    fn the_usual_flags_are_carried_over() {
        for line in [
            "-Copt-level=z -Cpanic=abort -Clto -Cstrip=symbols -Cmetadata=1 -Cincremental=a",
            "-Zunstable-options -Zforce-unstable-if-unmarked -Zlocation-detail=none",
            "-Zfmt-debug=none -Zshare-generics=y -Zemit-stack-sizes -Zmir-opt-level=3 -Zthreads=8",
            "-Crelocation-model=ropi-rwpi -Cllvm-args=-inline-threshold=5 -Ztls-model=local-exec",
            "-Csplit-debuginfo=packed",
            "-Cdebuginfo=2 -Csplit-debuginfo=unpacked",
            "-Clink-dead-code -Clink-dead-code=no",
        ] {
            assert!(is_carried(line), "{line}");
        }
    }

    #[test]
    fn the_linker_s_options_count_where_it_generates_the_code() {
        let is_carried = |flag: &str, option: &str| {
            let flags = RustcFlags::parse(&[flag.to_owned()]).unwrap();
            check_linker(&flags, &LinkerCommand::whole(&[option.to_owned()]).unwrap()).is_ok()
        };
        assert!(is_carried(
            "-Clinker-plugin-lto",
            "-Wl,-plugin-opt=O2,-plugin-opt=mcpu=x"
        ));
        for option in [
            "-Wl,-plugin-opt=-emulated-tls",
            "-mllvm=-a",
            "--lto-newpm-passes=a",
        ] {
            assert!(!is_carried("-Clinker-plugin-lto", option), "{option}");
            assert!(is_carried("-Clto", option), "{option}");
        }
    }

    #[test]
    fn any_other_takes_the_stock_path() {
        for line in [
            "-Zsanitizer=cfi",
            "-Zinstrument-mcount",
            "-Zfunction-return=thunk-extern",
            "-Ztls-model=emulated",
            "-Zrelax-elf-relocations=no",
            "-Zof-next-year",
            "-Cof-next-year=1",
            "-Cpasses=licm",
            "-Cllvm-args=--fp-contract=fast",
            "-Cdebuginfo=1 -Csplit-debuginfo=packed",
        ] {
            assert!(!is_carried(line), "{line}");
        }
    }
}
