//! Folds equal functions, and moves repeated instructions into shared code.

pub mod arguments;
pub mod clusters;
pub mod fold;
pub mod lines;
pub mod notes;
pub mod prologues;
pub mod ranges;
pub mod repeats;
pub mod rounds;
pub mod select;
pub mod stream;
pub mod stubs;
