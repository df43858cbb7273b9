//! The first stages of a link, which under fat LTO need nothing of the stock build.
//!
//! So another process can run them while rustc still compiles that, and a later attempt need not run
//! them again. Whoever runs them, the program goes on from the same bitcode.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::cache::{self, Key};
use crate::error::Result;
use crate::gather::{self, Inputs, Notes};
use crate::llvm::Context;
use crate::optimise::{self, Names};
use crate::records::{CacheUse, PhaseTime};
use crate::request::{Link, Reporter};

#[derive(Serialize, Deserialize)]
pub(super) struct Front {
    /// Stands for what it was made from. Without one, it serves only the attempt that made it.
    key: Option<Key>,
    /// See [`optimise::Held::callers`].
    callers: Vec<String>,
    pub(super) notes: Notes,
    /// What [`optimise::rehearse`] gave.
    pub(super) rehearsed: Option<Names>,
    /// Of the gathered program.
    #[serde(skip)]
    pub(super) bitcode: Vec<u8>,
}

/// What one process leaves another: a line of JSON, and then the bitcode.
#[derive(Serialize, Deserialize)]
pub(super) struct Handover {
    pub(super) front: Front,
    pub(super) phases: Vec<PhaseTime>,
    pub(super) cache_use: CacheUse,
}

impl Front {
    /// `earlier`, if it is what this attempt would make.
    pub(super) fn of(
        earlier: Option<Self>,
        inputs: &mut Inputs,
        link: &Link<'_>,
        reporter: &Reporter<'_>,
    ) -> Result<Self> {
        let holds_instances = optimise::holds_instances(link);
        let ways = (holds_instances, link.restraints.optimises_as_stock);
        let key =
            gather::needs_no_reference(link).then(|| cache::key((gather::key(inputs, link), ways)));
        let fits = |it: &Self| {
            (key.is_some() && it.key == key)
                && !(it.callers.iter()).any(|name| optimise::keeps_its_callees(name, link))
        };
        if let Some(front) = earlier.filter(fits) {
            return Ok(front);
        }

        let callers = Mutex::new(Vec::new());
        if holds_instances {
            let hold = |before: &[u8], after: &[u8]| {
                let held = optimise::hold_instances(before, after, link)?;
                (callers.lock().expect("no holder panics")).extend(held.callers);
                Ok(held.bitcode)
            };
            reporter.phase("instances", || inputs.optimise_again(hold))?;
        }
        let rehearses = key.is_some() && optimise::needs_rehearsal(link);
        let blind = key.map(|_| link.without_reference());
        let link = blind.as_ref().unwrap_or(link);
        reporter.phase("gather", || {
            let context = Context::new();
            let (mut module, notes) = gather::gather(&context, inputs, link, reporter)?;
            let bitcode = module.bitcode();
            let rehearse = || {
                module.strip_debug_info();
                optimise::rehearse(module, inputs.has_native_rust(), link)
            };
            let rehearsed = rehearses.then(|| reporter.phase("rehearse", rehearse));
            Ok(Self {
                key,
                callers: callers.into_inner().expect("no holder panics"),
                notes,
                rehearsed: rehearsed.transpose()?,
                bitcode,
            })
        })
    }

    pub(super) fn may_serve_again(&self) -> bool {
        self.key.is_some()
    }
}

impl Handover {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let bitcode = &self.front.bitcode;
        let line = serde_json::to_vec(&(self, cache::key(bitcode))).expect("it is plain data");
        [&line[..], b"\n", bitcode].concat()
    }

    /// Waits for its writer. `None` if that has failed.
    pub(super) fn read(path: &Path) -> Option<Self> {
        let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
        file.lock_shared().ok()?;
        file.read_to_end(&mut bytes).ok()?;
        let bitcode = bytes.split_off(bytes.iter().position(|&it| it == b'\n')? + 1);
        let (mut handover, checksum): (Self, Key) = serde_json::from_slice(&bytes).ok()?;
        handover.front.bitcode = bitcode;
        (cache::key(&handover.front.bitcode) == checksum).then_some(handover)
    }
}
