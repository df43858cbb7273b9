//! Reads a finished program: where its bytes are, and the source of its addresses.

mod image;
pub mod locate;
mod program;
pub mod report;
