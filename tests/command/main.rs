//! The command line, end to end: each test runs `cargo outline` on a real project.

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod board;
mod debugging;
mod examples;
mod failures;
mod freshness;
mod locations;
mod machine;
mod output;
mod refusals;
mod replay;
mod settings;
mod size;
mod targets;
