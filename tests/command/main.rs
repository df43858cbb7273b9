//! The command line, end to end: each test runs `cargo outline` on a real project.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod assembly;
mod board;
mod cache;
mod cargo_forms;
mod compare;
mod constant_time;
mod debugging;
mod examples;
mod exclusion;
mod exec;
mod failures;
mod formatting;
mod freshness;
mod levers;
mod linked_together;
mod llvm;
mod locations;
mod log_numbers;
mod machine;
mod opt_levels;
mod output;
mod passes;
mod recipes;
mod refusals;
mod replay;
mod report;
mod routines;
mod separate;
mod settings;
mod setup;
mod size;
mod stack;
mod start_up;
mod static_library;
mod statics;
mod targets;
mod wasm;
