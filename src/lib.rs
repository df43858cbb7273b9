//! The library behind `cargo outline`: a linker step that gathers a program's LLVM bitcode,
//! shares similar code, and hands native objects to the project's own linker.
//!
//! [`Llvm::locate`] finds the toolchain's LLVM, and [`link`] carries out one [`LinkRequest`].
//! [`locate`] finds the source of addresses in the program that it made, and a [`Report`] accounts
//! for its bytes.

#![deny(unsafe_code)]

mod check;
mod emit;
mod error;
mod find;
mod gather;
mod inline;
mod ledger;
mod link;
#[allow(unsafe_code)]
mod llvm;
mod machine;
mod names;
mod options;
mod origin;
mod plan;
mod report;
mod rewrite;
mod share;
mod snapshot;
mod stack;
#[cfg(test)]
mod synthetic;
mod trim;

pub use error::Error;
pub use ledger::Ledger;
pub use link::{
    Event, LinkRequest, PhaseTime, Purpose, RustcArguments, Shared, Summary, link, supports_target,
};
pub use llvm::Llvm;
pub use options::{Exclude, Options, OptionsError, Preset, StackOptions, Techniques, TradeOffs};
pub use origin::{SourceFrame, StackEntry, locate};
pub use report::{
    GroupKind, Item, NamedSize, Reason, Repeat, Report, SectionSize, SharedGroup, SourceSite,
};
pub use stack::{Growth, StackReport};
