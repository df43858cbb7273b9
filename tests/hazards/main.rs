//! Whole programs of the kinds that link-time tools break, compared with their stock builds, and
//! links that must fail well.

#![cfg(target_os = "linux")]

mod boards;
mod failure;
mod firmware;
mod generated;
mod hal;
mod hosted;
mod last_resort;
mod linking;
mod placement;
#[path = "../support/mod.rs"]
mod support;
mod whole_program;
mod windows;
