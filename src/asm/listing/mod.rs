//! The assembly text as data, and what can be known of it.

pub mod blocks;
pub mod facts;
pub mod frames;
pub mod heat;
pub mod liveness;
pub mod parse;
pub mod program;
pub mod quoted;
pub mod references;
pub mod sizes;
