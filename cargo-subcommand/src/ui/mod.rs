//! What the user reads.

pub mod names;
pub mod page;
pub mod progress;
pub mod summary;
pub mod table;
pub mod terminal;
