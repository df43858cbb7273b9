//! What must work wherever the tool runs. These tests need only Rust, QEMU and Node.

#[path = "../command/board/mod.rs"]
#[allow(dead_code, reason = "the tests of the command use the rest")]
mod board;
mod building;
mod enabling;
mod images;
#[path = "../support/mod.rs"]
mod support;
