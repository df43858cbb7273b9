//! Finds similar functions and regions. It says what matches, never whether that pays.

mod funclets;
mod functions;
pub mod legal;
mod near;
mod regions;
mod schedule;
mod view;

pub use funclets::Funclet;
pub use functions::twins;
pub use near::{LONGEST_ALIGNED, Strand, near_pairs, too_long_to_align};
pub use regions::{Likeness, Occurrence, repeats};
pub use view::{Arrangement, View, Views};
