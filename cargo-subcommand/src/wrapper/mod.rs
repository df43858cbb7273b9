//! Stands between cargo and the compilers, where every flag is already resolved.

mod arguments;
mod diagnostics;

use std::env;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use outline::{LinkRequest, Options, Purpose};

pub use self::arguments::Arguments;
use self::arguments::Output;
use crate::linker::{Job, Outcome};
use crate::notice::{Linked, Notice};
use crate::records::Records;
use crate::session::{FINGERPRINT_VARIABLE, Mode, NATIVE_CRATES_VARIABLE, Session};
use crate::{exit, terminal};

/// Cargo sets this for build scripts, which may run the wrapper to probe the compiler.
pub const BUILD_SCRIPT_VARIABLE: &str = "CARGO_CFG_TARGET_ARCH";

/// LLVM makes and frees many small objects. rustc brings an allocator of its own for that; the link
/// has glibc's, which with these takes about a tenth off its time.
const MALLOC_TUNABLES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=4000";
const TUNABLES_VARIABLE: &str = "GLIBC_TUNABLES";

/// Runs as `RUSTC_WRAPPER`. `line` is any workspace wrapper, then rustc, then its arguments.
pub fn rustc(session: &Session, line: Vec<OsString>) -> Result<ExitCode> {
    let user_wrapper = session.user_wrapper.iter().map(OsString::from);
    let mut programs: Vec<_> = user_wrapper.chain(line).collect();
    let first_flag = programs.iter().position(|arg| {
        let first = arg.as_encoded_bytes().first();
        matches!(first, Some(b'-' | b'@'))
    });
    let args = programs.split_off(first_flag.unwrap_or(programs.len()));
    let (program, inner_programs) = programs.split_first().context("no compiler is named")?;
    let mut command = Command::new(program);
    command.args(inner_programs);

    let ours = Arguments::read(&args).filter(|arguments| {
        let out_dir = arguments.value("--out-dir");
        let is_ours =
            out_dir.is_some_and(|folder| is_of_program(session, arguments, Path::new(folder)));
        if session.mode == Mode::Exec && !is_ours && is_selected_program(arguments) {
            let name = arguments.crate_name();
            let advice = "Give `--target-dir` to `cargo outline exec`, and not to the command.";
            let text = format!("`{name}` is not outlined: it is built in another folder\n{advice}");
            diagnostics::warning(arguments, &text);
        }
        is_ours
    });
    // A stock build needs a stand-in only where it can overflow.
    let is_firmware = |it: &Arguments| {
        it.value("--target")
            .is_some_and(|name| name.contains("-none"))
    };
    let can_overflow = |it: &Arguments| is_firmware(it) && it.value("--crate-type") == Some("bin");
    let Some(arguments) = ours.filter(|it| session.mode != Mode::MeasureStock || can_overflow(it))
    else {
        command.args(args);
        return exit::into(command);
    };
    compile(session, command, &arguments).or_else(|error| {
        diagnostics::error(&arguments, &format!("{error:#}"));
        Ok(ExitCode::FAILURE)
    })
}

/// Runs as `RUSTDOC`. Doctests are programs too, and their libraries hold only bitcode.
pub fn rustdoc(session: &Session, args: Vec<OsString>) -> Result<ExitCode> {
    let mut command = Command::new(&session.rustdoc);
    let ours = Arguments::read(&args).filter(|arguments| {
        let mut folders = (arguments.values("-L")).filter_map(|l| l.strip_prefix("dependency="));
        arguments.has("--test") && folders.any(|f| is_of_program(session, arguments, Path::new(f)))
    });
    let Some(arguments) = ours else {
        command.args(args);
        return exit::into(command);
    };
    let job = job(session, &arguments)?;
    let outcome = link(session, &mut command, &arguments, &job)?;
    outcome.warnings.iter().for_each(terminal::warning);
    outcome.failure.iter().for_each(terminal::error);
    exit::like(outcome.status)
}

/// Tells the program's own crates from build scripts and macros, and from what a build script or
/// a test compiles on its own account.
fn is_of_program(session: &Session, arguments: &Arguments, folder: &Path) -> bool {
    let Some(target) = arguments.value("--target") else {
        return false;
    };
    let root = session.build_dir.join(target).canonicalize();
    let (Ok(root), Ok(folder)) = (root, folder.canonicalize()) else {
        return false;
    };
    // A build script can hand its variables on to its package, whose crates go to `PROFILE/deps`.
    let is_cargos_own = folder.ancestors().nth(2) == Some(&root);
    folder.starts_with(&root)
        && !folder.starts_with(root.join("tmp"))
        && (is_cargos_own || env::var_os(BUILD_SCRIPT_VARIABLE).is_none())
}

fn is_selected_program(arguments: &Arguments) -> bool {
    env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
        && env::var_os(BUILD_SCRIPT_VARIABLE).is_none()
        && arguments.value("--target").is_some()
        && arguments.value("--crate-type") == Some("bin")
}

fn compile(session: &Session, mut rustc: Command, arguments: &Arguments) -> Result<ExitCode> {
    let products = Products::of(arguments)?;
    let mut job = job(session, arguments)?;
    let save_to = |suffix| {
        Some(
            session
                .save_dir
                .as_ref()?
                .join(arguments.file_stem() + suffix),
        )
    };
    let status = if products.is_linked {
        job.save_to = save_to("");
        tune_allocator(&mut rustc);
        conclude(
            session,
            arguments,
            &job,
            link(session, &mut rustc, arguments, &job)?,
        )?
    } else {
        run_compiler(session, &mut rustc, arguments, None)?
    };
    if !status.success() {
        return exit::like(status);
    }
    if let Some(archive) = &products.archive {
        (job.save_to, job.request.static_library) = (save_to(".a"), true);
        let status = conclude(
            session,
            arguments,
            &job,
            rebuild_archive(session, archive, &job)?,
        )?;
        if !status.success() {
            return exit::like(status);
        }
    }
    match products.is_linked || products.archive.is_some() {
        true => depend_on(FINGERPRINT_VARIABLE, &session.fingerprint, arguments)?,
        false => depend_on(NATIVE_CRATES_VARIABLE, &session.native_crates(), arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn tune_allocator(command: &mut Command) {
    // A later setting wins, so the user's own come last.
    let mut tunables = OsString::from(MALLOC_TUNABLES);
    if let Some(own) = env::var_os(TUNABLES_VARIABLE).filter(|own| !own.is_empty()) {
        tunables.extend([":".into(), own]);
    }
    command.env(TUNABLES_VARIABLE, tunables);
}

/// Tells the user how a link went.
fn conclude(
    session: &Session,
    arguments: &Arguments,
    job: &Job,
    outcome: Outcome,
) -> Result<ExitStatus> {
    for warning in &outcome.warnings {
        diagnostics::warning(arguments, warning);
    }
    if !outcome.status.success() {
        if let Some(failure) = &outcome.failure {
            diagnostics::error(arguments, failure);
        }
    } else if let Some(mut summary) = outcome.summary {
        let ledger = std::mem::take(&mut summary.ledger);
        let linked = Linked {
            name: job.name.clone(),
            target: job.request.target.clone(),
            summary,
        };
        Records::of(&session.build_dir).remember(&linked, &ledger)?;
        // The summary is a courtesy: the command that would show it may be gone.
        _ = Notice::Linked(linked.into()).send(&session.socket());
    }
    Ok(outcome.status)
}

/// What a compilation makes for use outside Rust.
struct Products {
    /// rustc runs a linker.
    is_linked: bool,
    /// A `staticlib`, which rustc leaves full of bitcode.
    archive: Option<PathBuf>,
}

impl Products {
    /// Refuses what would hand bitcode to another tool.
    fn of(arguments: &Arguments) -> Result<Self> {
        let lists = arguments.values("--crate-type");
        let types: Vec<_> = lists.flat_map(|list| list.split(',')).collect();
        let has = |name| types.contains(&name);
        ensure!(
            !has("dylib"),
            "`{}` is a `dylib`, which cargo outline does not support: use `cdylib` or `rlib`",
            arguments.crate_name()
        );
        // `cargo check` asks only for metadata.
        let mut outputs = arguments.values("--emit").flat_map(|list| list.split(','));
        let has_code = outputs.any(|output| output == "link");
        let archive = || {
            arguments
                .out_dir()
                .join(format!("lib{}.a", arguments.file_stem()))
        };
        Ok(Self {
            // A test without the harness names no crate type.
            is_linked: has_code && (types.is_empty() || has("bin") || has("cdylib")),
            // Even a dependency's, which cargo would find fresh when it is selected later.
            archive: (has_code && has("staticlib")).then(archive),
        })
    }
}

/// Runs the stand-in as rustc would have. The archive is moved away first, so that a link which is
/// killed leaves no bitcode under its name.
fn rebuild_archive(session: &Session, archive: &Path, job: &Job) -> Result<Outcome> {
    let bitcode = tempfile::TempPath::try_from_path(archive.with_extension("bitcode.a"))?;
    fs::rename(archive, &bitcode)
        .with_context(|| format!("cannot move `{}`", archive.display()))?;
    let stand_in = job.install(&session.scratch_dir)?;
    let mut command = Command::new(&stand_in.program);
    command.arg("-o").arg(archive).arg(&bitcode);
    tune_allocator(&mut command);
    bound_threads(session, &mut command);
    let output = command
        .output()
        .with_context(|| exit::cannot_start(&command))?;
    let outcome = stand_in.outcome(output.status)?;
    if !output.status.success() {
        io::stderr().write_all(&output.stderr)?;
    }
    Ok(outcome)
}

fn bound_threads(session: &Session, command: &mut Command) {
    if let Some(jobs) = session.jobs
        && env::var_os("RAYON_NUM_THREADS").is_none()
    {
        command.env("RAYON_NUM_THREADS", jobs.to_string());
    }
}

/// The command of `exec` may name a target of its own, for which the options are not known.
fn options<'s>(session: &'s Session, arguments: &Arguments) -> Result<&'s Options> {
    let of_target = arguments
        .value("--target")
        .and_then(|name| session.options.get(name));
    of_target
        .or(session.options.values().next())
        .context("no target is named")
}

fn job(session: &Session, arguments: &Arguments) -> Result<Job> {
    let toolchain = &session.toolchain;
    let target = arguments.value("--target").context("no target is named")?;
    let mut request = LinkRequest::new(
        real_linker(arguments, target),
        target,
        &toolchain.rustc,
        &toolchain.sysroot,
        toolchain.llvm.clone(),
    );
    request.rustc_args = arguments.all().to_vec();
    request.options = options(session, arguments)?.clone();
    request.purpose = match session.mode {
        Mode::Build | Mode::Exec => Purpose::Use,
        Mode::Measure => Purpose::Measure,
        Mode::MeasureStock => Purpose::MeasureStock,
    };
    Ok(Job {
        name: arguments.crate_name().to_owned(),
        request,
        socket: session.socket(),
        save_to: None,
    })
}

fn link(
    session: &Session,
    compiler: &mut Command,
    arguments: &Arguments,
    job: &Job,
) -> Result<Outcome> {
    let stand_in = job.install(&session.scratch_dir)?;
    bound_threads(session, compiler);
    let status = run_compiler(session, compiler, arguments, Some(&stand_in.program))?;
    stand_in.outcome(status)
}

fn run_compiler(
    session: &Session,
    compiler: &mut Command,
    arguments: &Arguments,
    linker: Option<&Path>,
) -> Result<ExitStatus> {
    let name = arguments.crate_name();
    let mut native = options(session, arguments)?.native_crates.iter();
    let output = match native.any(|listed| listed.replace('-', "_") == name) {
        _ if session.mode == Mode::MeasureStock => Output::Stock,
        true => Output::Native,
        false => Output::Bitcode,
    };
    compiler.args(arguments.rewritten(output, linker, &session.scratch_dir)?);
    let child = compiler.stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| exit::cannot_start(compiler))?;
    let mut lacks_features = false;
    for line in BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n') {
        let line = [&line?[..], b"\n"].concat();
        lacks_features |= String::from_utf8_lossy(&line).contains("instruction requires");
        io::stderr().write_all(&line)?;
    }
    let status = child.wait()?;
    if lacks_features && !status.success() && output == Output::Bitcode {
        let advice = format!(
            "rustc reads `global_asm!` and naked functions without the target's features when it \
             writes bitcode\nIf `{name}` builds with plain cargo, put `native-crates = [\"{name}\"]` \
             in outline.toml."
        );
        diagnostics::error(arguments, &advice);
    }
    Ok(status)
}

/// The program that rustc would run as the linker.
pub fn real_linker(arguments: &Arguments, target: &str) -> PathBuf {
    let default = match arguments.codegen("linker-flavor") {
        Some(flavor) if flavor == "gcc" || flavor.ends_with("-cc") => "cc",
        Some("ld" | "gnu") => "ld",
        Some(_) => "lld",
        None if target.contains("-linux-") => "cc",
        None => "rust-lld",
    };
    arguments.codegen("linker").unwrap_or(default).into()
}

/// Cargo reads rustc's list of dependencies after this process ends, and compares each variable
/// in it on the next build. So new options rebuild only the crates that they bear on.
fn depend_on(variable: &str, value: &str, arguments: &Arguments) -> Result<()> {
    let path = arguments
        .out_dir()
        .join(format!("{}.d", arguments.file_stem()));
    let line = format!("\n# env-dep:{variable}={value}\n");
    let file = OpenOptions::new().append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("cannot add to `{}`", path.display()))
}
