//! The library behind `cargo outline`: a linker step that gathers a program's LLVM bitcode,
//! shares similar code, and hands native objects to the project's own linker.
//!
//! [`Llvm::locate`] finds the toolchain's LLVM, and [`link`] carries out one [`LinkRequest`].
//! [`locate`] finds the source of addresses in the program that it made, and a [`Report`] accounts
//! for its bytes.

#![deny(unsafe_code)]

mod analysis;
mod asm;
mod cache;
mod check;
mod codegen;
mod cores;
mod emit;
mod error;
mod flash;
mod gather;
mod graph;
mod image;
mod inspect;
mod ir;
mod linker;
#[allow(unsafe_code)]
mod llvm;
mod marks;
mod measure;
mod names;
mod optimise;
mod pipeline;
mod protect;
mod records;
mod reference;
mod request;
mod share;
mod stack;
mod statements;
mod stock;
#[cfg(test)]
mod synthetic;
mod target;
mod template;
mod unwind;
mod verify;
mod work;

pub use cores::{Core, leave_jobserver, use_jobserver, wait_for_core};
pub use error::Error;
pub use flash::write_image;
pub use inspect::locate::{SourceFrame, StackEntry, locate};
pub use inspect::report::Report;
pub use inspect::rows::{
    Advice, Basis, Holder, Inlined, Instance, Item, ItemKind, NamedSize, Repeat, SectionSize,
    SharedGroup, SourceSite, Static, Use,
};
pub use inspect::why::Why;
pub use llvm::Llvm;
pub use pipeline::{link, start_early};
pub use records::{
    AdviceKind, CacheUse, Cause, Decisions, Event, GroupKind, Growth, Handler, HandlerCost, Limit,
    PassCredit, Protection, Reason, Region, StackReport, Stock, StockShipped, Summary,
};
pub use request::{
    Bitcode, Budgets, ImageFormat, LinkRequest, Options, Preset, Purpose, RustcArguments,
    Specification, parse_bytes,
};
pub use target::Target;
