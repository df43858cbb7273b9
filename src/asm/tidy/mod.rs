//! Savings in machine code that are no sharing, so that a build without sharing has them too.

mod nearness;
mod relax;
mod return_columns;
pub mod spelling;
pub mod style;
mod unlocated;

pub(crate) use relax::relax_calls;
pub(crate) use return_columns::separate_return_columns;
pub(crate) use unlocated::continue_lines;
