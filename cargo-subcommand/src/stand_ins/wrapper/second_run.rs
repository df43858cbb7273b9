//! Compiles a program's last crate a second time, for its bitcode. rustc embeds bitcode only in
//! an rlib, and its own LTO leaves the linker none at all.

use std::path::{self, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use outline::{Bitcode, Target};

use super::products::Products;
use super::rewrite::{self, Compiler, Objects};
use crate::stand_ins::linker::LinkJob;
use crate::stand_ins::recorder::Recorder;
use crate::subprocess;

/// Where each product's bitcode is. The files last as long as this does.
#[derive(Default)]
pub(super) struct Found {
    pub linked: Bitcode,
    pub archive: Bitcode,
    _files: Option<Recorder>,
}

pub(super) struct SecondRun<'a> {
    pub compiler: &'a Compiler<'a>,
    pub products: &'a Products,
    pub job: &'a LinkJob,
    pub stays_native: bool,
    /// Set once the first compilation has failed.
    pub is_abandoned: &'a AtomicBool,
}

impl SecondRun<'_> {
    pub fn find_bitcode(&self) -> Found {
        let arguments = self.compiler.arguments;
        let bitcode = || match self.stays_native {
            true => bail!("the crate stays native"),
            false => self.compile(Objects::Bitcode),
        };
        if !rewrite::has_lto(arguments) {
            if self.products.has_rlib || rewrite::makes_only_bitcode(arguments) {
                return Found::default();
            }
            // A crate that cannot be bitcode stays as the first compilation made it.
            return bitcode().unwrap_or_default();
        }
        let found = bitcode().or_else(|_| self.compile(Objects::MachineCode));
        found.unwrap_or_else(|error| {
            let unavailable = Bitcode::Unavailable(format!("{error:#}"));
            Found {
                linked: unavailable.clone(),
                archive: unavailable,
                _files: None,
            }
        })
    }

    fn compile(&self, objects: Objects) -> Result<Found> {
        if self.is_abandoned.load(Ordering::Relaxed) {
            bail!("the crate does not compile");
        }
        let recorder = Recorder::install(self.folder()?, self.job.linker_name()?)?;
        let out_dir = recorder.out_dir();
        let mut words = rewrite::for_second_run(self.compiler.arguments, objects, &out_dir)?;
        if objects == Objects::Bitcode && self.keeps_unoptimised() {
            words.push("-Csave-temps".to_owned());
        }
        let mut command = self.compiler.command(words, Some(&recorder.program))?;
        let output = command.stdin(Stdio::null()).output();
        let output = output.with_context(|| subprocess::cannot_start(&command))?;
        let failure = || {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let name = self.compiler.arguments.crate_name();
            format!(
                "`{name}` compiles only with rustc's own LTO, which this tool has to replace: {}",
                complaint.trim_end()
            )
        };

        let mut found = Found::default();
        // What rustc does after the link may fail, since nothing was linked.
        if self.products.is_linked {
            found.linked = Bitcode::Elsewhere(recorder.recorded()?.with_context(failure)?);
        } else if !output.status.success() {
            bail!(failure());
        }
        if let Some(name) = self.products.archive.as_ref().and_then(|it| it.file_name()) {
            let archive = out_dir.join(name).to_string_lossy().into_owned();
            found.archive = Bitcode::Elsewhere(vec!["-o".into(), "unused.a".into(), archive]);
        }
        found._files = Some(recorder);
        Ok(found)
    }

    /// The link then chooses which instances of generic code stay out of line.
    fn keeps_unoptimised(&self) -> bool {
        self.products.is_linked
            && matches!(
                self.compiler.arguments.codegen("opt-level"),
                Some("s" | "z")
            )
            && Target::find(&self.job.request.target).is_some_and(Target::is_firmware)
    }

    /// The same on every run, because paths can reach debug info and a linker's map.
    fn folder(&self) -> Result<PathBuf> {
        let arguments = self.compiler.arguments;
        let name = format!("{}.outline-bitcode", arguments.file_stem());
        Ok(path::absolute(arguments.out_dir().join(name))?)
    }
}
