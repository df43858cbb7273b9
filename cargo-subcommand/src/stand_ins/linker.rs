//! Stands in the linker's place.
//!
//! rustc picks its linker flavour from the linker's file name. So the stand-in is an alias
//! of this binary under the real linker's name, and gets the very arguments that linker would get.
//! Its job lies beside it, and so does the journal from which the wrapper learns how it went.

use std::cell::RefCell;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow};
use outline::{Bitcode, Error, Event, LinkRequest, Summary};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::head_start;
use super::notice::Notice;
use super::promise::Promise;
use crate::ui::progress::Progress;
use crate::{host, subprocess};

const JOB_FILE: &str = "outline-job.json";
const BITCODE_FILE: &str = "outline-bitcode.json";
const HEAD_START_FILE: &str = "outline-head-start";
const JOURNAL_FILE: &str = "outline-journal.json";

/// A link, lacking only the linker's arguments.
#[derive(Serialize, Deserialize)]
pub struct LinkJob {
    pub name: String,
    pub request: LinkRequest,
    pub notices: PathBuf,
    pub save_to: Option<PathBuf>,
}

/// A [`LinkJob`] that was found beside the running program.
pub struct StartedLink {
    job: LinkJob,
    program: PathBuf,
}

/// A [`LinkJob`] that is ready for rustc to run.
pub struct LinkerStandIn {
    pub program: PathBuf,
    folder: TempDir,
}

/// How a compiler and its link ended.
pub struct LinkOutcome {
    pub status: ExitStatus,
    pub warnings: Vec<String>,
    pub summary: Option<Summary>,
    /// The program that does not fit its memory, linked for longer regions.
    pub oversized: Option<Summary>,
    /// Why the link failed, in one message.
    pub failure: Option<String>,
    /// The phase in which a link ended without a result.
    last_phase: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum JournalEntry {
    Phase(String),
    Warning(String),
    Linked(Box<Summary>),
    Oversized(Box<Summary>),
    Failed(String),
}

pub fn run(started: StartedLink, args: Vec<OsString>) -> Result<ExitCode> {
    let (mut job, path) = (started.job, started.program.with_file_name(JOURNAL_FILE));
    let promised = path.with_file_name(BITCODE_FILE);
    if args == [head_start::ARGUMENT] {
        job.request.bitcode = serde_json::from_slice(&fs::read(promised)?)?;
        // From then on, the link only waits for this process.
        use_jobserver(move || has_started(&path))?;
        return head_start::run(&job.request);
    }
    job.request.head_start = Some(path.with_file_name(HEAD_START_FILE)).filter(|it| it.exists());
    let journal = File::options().append(true).create(true).open(&path)?;
    let is_first = journal.metadata()?.len() == 0;
    let record = |entry: JournalEntry| (&journal).write_all(&serde_json::to_vec(&entry)?);
    record(JournalEntry::Phase("start".to_owned()))?;

    let progress = RefCell::new(Progress::new(&job.name));
    let unrecorded = RefCell::new(io::Result::Ok(()));
    let listener = |event| {
        if progress.borrow_mut().advance(&event) {
            // Progress is a courtesy: the command that would show it may be gone.
            _ = Notice::Progress(progress.borrow().clone()).send(&job.notices);
        }
        let entry = match event {
            Event::Phase(name) => JournalEntry::Phase(name),
            Event::Warning(text) => JournalEntry::Warning(text),
            _ => return,
        };
        if let Err(error) = record(entry) {
            *unrecorded.borrow_mut() = Err(error);
        }
    };

    job.request.linker_args = as_text(args)?;
    if let Ok(file) = File::open(promised) {
        file.lock_shared()?;
        job.request.bitcode = serde_json::from_reader(io::BufReader::new(file)).context(
            "rustc's second compilation of this crate, for its LLVM bitcode, did not finish",
        )?;
    }
    // LLVM ends the process when it fails, so the stock image can only come from another.
    if is_first && !job.request.options.strict {
        let mut child = Command::new(&started.program);
        child.args(&job.request.linker_args);
        match survive(child, &path)? {
            Ok(code) => return Ok(code),
            Err(cause) => (job.request.bitcode, job.save_to) = (Bitcode::Unavailable(cause), None),
        }
    }
    use_jobserver(|| false)?;
    // Saved first, because a link that crashes is the one most worth having.
    let saved = job
        .save_to
        .as_ref()
        .map_or(Ok(()), |folder| job.request.save(folder));
    match saved.and_then(|()| outline::link(&job.request, &listener)) {
        Ok(summary) => {
            unrecorded
                .into_inner()
                .and_then(|()| record(JournalEntry::Linked(summary.into())))
                .context("cannot save the result of the link")?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            // On a full disk this fails too, and the first error is the one to tell.
            _ = record(JournalEntry::Failed(error.to_string()));
            if let Error::Overflow { oversized, .. } = &error {
                _ = record(JournalEntry::Oversized(oversized.clone()));
            }
            Err(anyhow!("{error}"))
        }
    }
}

/// See [`outline::use_jobserver`].
pub(super) fn use_jobserver(
    has_idle_core: impl Fn() -> bool + Send + Sync + 'static,
) -> Result<()> {
    let Some(client) = host::jobserver() else {
        return Ok(());
    };
    outline::use_jobserver(client.clone(), has_idle_core).context("cannot use cargo's jobserver")
}

fn has_started(journal: &Path) -> bool {
    fs::metadata(journal).is_ok_and(|file| file.len() > 0)
}

/// Runs the link as `child`. Gives the cause if that ends before its `journal` has a result.
fn survive(mut child: Command, journal: &Path) -> Result<Result<ExitCode, String>> {
    let output = child.stdout(Stdio::inherit()).output();
    let output = output.with_context(|| subprocess::cannot_start(&child))?;
    let outcome = LinkOutcome::read(journal, output.status)?;
    if let Some(phase) = outcome.last_phase {
        let said = String::from_utf8_lossy(&output.stderr);
        return Ok(Err(format!(
            "{}\n{}",
            crash_message(&phase),
            said.trim_end()
        )));
    }
    io::stderr().write_all(&output.stderr)?;
    subprocess::exit_like(output.status).map(Ok)
}

pub(super) fn as_text(args: Vec<OsString>) -> Result<Vec<String>> {
    let args = args.into_iter().map(OsString::into_string);
    (args.collect::<Result<_, _>>())
        .map_err(|arg| anyhow!("the linker argument `{}` is not UTF-8", arg.display()))
}

impl LinkJob {
    pub fn linker_name(&self) -> Result<&OsStr> {
        (self.request.linker.file_name()).context("the linker's path has no file name")
    }

    /// The job of this process, if rustc started it as a stand-in.
    pub fn beside(program: &Path) -> Result<Option<StartedLink>> {
        let file = program.with_file_name(JOB_FILE);
        if !program.is_absolute() || !file.exists() {
            return Ok(None);
        }
        Ok(Some(StartedLink {
            job: serde_json::from_slice(&fs::read(file)?)?,
            program: program.to_owned(),
        }))
    }

    pub fn install(&self, scratch_dir: &Path) -> Result<LinkerStandIn> {
        let name = self.linker_name()?;
        let install = || {
            let folder = tempfile::tempdir_in(scratch_dir)?;
            let program = host::alias_program(&env::current_exe()?, &folder.path().join(name))?;
            fs::write(folder.path().join(JOB_FILE), serde_json::to_vec(self)?)?;
            File::create(folder.path().join(JOURNAL_FILE))?;
            io::Result::Ok(LinkerStandIn { program, folder })
        };
        install().with_context(|| format!("cannot write to `{}`", scratch_dir.display()))
    }
}

impl LinkerStandIn {
    /// Holds the stand-in back until it is given a [`outline::Bitcode`] as JSON.
    pub(super) fn promise_bitcode(&self) -> io::Result<Promise> {
        Promise::make(&self.folder.path().join(BITCODE_FILE))
    }

    pub(super) fn promise_head_start(&self) -> io::Result<Promise> {
        Promise::make(&self.folder.path().join(HEAD_START_FILE))
    }

    pub fn has_started(&self) -> bool {
        has_started(&self.folder.path().join(JOURNAL_FILE))
    }

    /// Reads the journal, once the compiler has ended with `status`.
    pub fn outcome(self, status: ExitStatus) -> Result<LinkOutcome> {
        let mut outcome = LinkOutcome::read(&self.folder.path().join(JOURNAL_FILE), status)?;
        if let Some(phase) = &outcome.last_phase {
            outcome.failure = Some(crash_message(phase));
        }
        Ok(outcome)
    }
}

impl LinkOutcome {
    fn read(journal: &Path, status: ExitStatus) -> Result<Self> {
        let journal = fs::read(journal)?;
        let mut outcome = Self {
            last_phase: None,
            status,
            warnings: Vec::new(),
            summary: None,
            oversized: None,
            failure: None,
        };
        // A crash can cut the last entry short.
        let entries = serde_json::Deserializer::from_slice(&journal).into_iter();
        for entry in entries.map_while(Result::ok) {
            match entry {
                JournalEntry::Phase(phase) => outcome.last_phase = Some(phase),
                JournalEntry::Warning(text) if outcome.warnings.contains(&text) => {}
                JournalEntry::Warning(text) => outcome.warnings.push(text),
                JournalEntry::Linked(summary) => {
                    (outcome.summary, outcome.last_phase) = (Some(*summary), None)
                }
                JournalEntry::Oversized(summary) => outcome.oversized = Some(*summary),
                JournalEntry::Failed(cause) => {
                    (outcome.failure, outcome.last_phase) = (Some(cause), None)
                }
            }
        }
        Ok(outcome)
    }
}

fn crash_message(phase: &str) -> String {
    format!(
        "cargo-outline crashed or was killed in its `{phase}` phase\n\
         Unless the machine ran out of memory, this is a bug. `--no-sharing` may avoid it, and \
         `--save-link DIR` saves the inputs of the link for a bug report."
    )
}
