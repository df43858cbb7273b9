//! Proves that a rewritten function does what the original did.
//!
//! # Intuition
//!
//! Sharing moves code into another function and leaves a call. Put the shared body back in the
//! place of each call, and the original should reappear, though not letter for letter: values now
//! pass through extra phis and structs, exits meet in one block only to part again, and
//! independent instructions stand in another order.
//!
//! None of that can be seen from outside. What can be seen is a sequence of *events*: calls,
//! volatile and atomic accesses, branches on unknown values, returns. So the checker walks both
//! functions side by side from event to event, passing in silence over jumps and over branches that
//! the path itself decides. Every pair of events must be the same operation, and asks a question:
//! "are these two operands equal here?" Each question is answered by following both values back to
//! where they come from. A question that leads back to itself around a loop holds by induction.
//!
//! The checker knows nothing of how a rewrite was found or made. Where it guesses, as in which store
//! corresponds to which, it then proves the guess, so a bad guess can refuse a good rewrite but not
//! admit a bad one.
//!
//! # Rules
//!
//! 1. [`expand`]: each call to a shared body is replaced by that body.
//! 2. [`lockstep`]: both sides meet the same events in the same order on every path.
//! 3. [`operation`]: paired instructions are the same operation, and the new one promises no more.
//! 4. [`memory`]: between two events both sides make the same stores, and two accesses change places
//!    only if they cannot overlap.
//! 5. [`prove`]: paired operands are equal, unless the old one is poison. No load or division is new.
//! 6. [`lifetime`]: a stack slot is alive, with its contents, wherever the original could use it.
//! 7. [`contract`]: each call fits its shared body, whose attributes are true of it.
//!
//! [`effects`] says which instructions are events.
//!
//! Both functions are taken to be valid IR, which LLVM's verifier sees to.

mod contract;
mod effects;
mod expand;
mod goal;
mod graph;
mod lifetime;
mod lockstep;
mod memory;
#[cfg(test)]
mod mutation;
mod operation;
mod prove;
mod route;
#[cfg(test)]
mod scale_tests;
mod term;
#[cfg(test)]
mod tests;

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

use crate::ir::{Function, Module, Text};

/// New forms of some of a module's functions.
pub struct Rewrite<'a> {
    pub module: &'a Module,
    /// Each with the index of the function that it would replace.
    pub changed: &'a [(usize, &'a Function)],
    /// The body that takes the place of each direct call to this name, in old and new code alike.
    pub inlined: &'a (dyn Fn(Text) -> Option<&'a Function> + Sync),
}

/// The index of each function whose new form is not proved to refine it, and why.
pub fn refusals(rewrite: &Rewrite) -> Vec<(usize, Fault)> {
    let refusal = |&(index, after): &(usize, &Function)| {
        let before = &rewrite.module.functions[index];
        let verdict = equivalent(rewrite.module, before, after, rewrite.inlined);
        Some((index, verdict.err()?))
    };
    rewrite.changed.par_iter().filter_map(refusal).collect()
}

fn equivalent<'a>(
    module: &Module,
    before: &Function,
    after: &Function,
    inlined: &(dyn Fn(Text) -> Option<&'a Function> + Sync),
) -> Result<(), Fault> {
    let inlined = |name| inlined(name);
    let graphs = Both {
        before: expand::expand(before, &inlined)?,
        after: expand::expand(after, &inlined)?,
    };
    let walk = lockstep::Walk::of(module, &graphs)?;
    contract::check(&walk)?;
    let mut memory = memory::Memory::pair(&walk)?;
    let loads = prove::operands(&walk, &mut memory)?;
    lifetime::check(&walk, &memory, &loads)
}

/// What differs between the two functions.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

macro_rules! fault {
    ($($message:tt)*) => { $crate::check::Fault(format!($($message)*)) };
}
use fault;

/// One thing for each of the two functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Both<T> {
    before: T,
    after: T,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
}

impl<T> Both<T> {
    fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Self {
            before: make(Side::Before),
            after: make(Side::After),
        }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Before => &self.before,
            Side::After => &self.after,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Before => &mut self.before,
            Side::After => &mut self.after,
        }
    }
}
