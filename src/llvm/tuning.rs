//! LLVM's options for code generation, which are global to the process.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::library::parse_arguments;
use crate::error::Result;

/// An option's name, the value that is wanted, and LLVM's own.
pub(crate) type Setting = (&'static str, &'static str, &'static str);

/// A link's hold on the options. They change only while there is no other, since any thread of
/// another link may be reading them.
pub(crate) struct Tuning(());

struct State {
    holds: usize,
    settings: Vec<Setting>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        holds: 0,
        settings: Vec::new(),
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn in_force() -> Vec<Setting> {
    state().settings.clone()
}

impl Tuning {
    pub(crate) fn hold() -> Self {
        state().holds += 1;
        Self(())
    }

    /// They last until no hold is left.
    pub(crate) fn set(&self, settings: Vec<Setting>) -> Result<()> {
        let mut state = state();
        if state.holds == 1 {
            apply(&settings, |it| it.1)?;
            state.settings.extend(settings);
        }
        Ok(())
    }
}

impl Drop for Tuning {
    fn drop(&mut self) {
        let mut state = state();
        state.holds -= 1;
        if state.holds == 0 && !state.settings.is_empty() {
            apply(&std::mem::take(&mut state.settings), |it| it.2).expect("they were set before");
        }
    }
}

fn apply(settings: &[Setting], value: fn(&Setting) -> &str) -> Result<()> {
    let arguments = settings.iter().map(|it| format!("-{}={}", it.0, value(it)));
    parse_arguments(&Vec::from_iter(arguments))
}
