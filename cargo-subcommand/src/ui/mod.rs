//! What the user reads.

pub mod progress;
pub mod summary;
pub mod table;
pub mod terminal;
