//! Reads a finished program: where its bytes are and why, and the source of its addresses.
//!
//! For a [`report`], [`image`] cuts the program at its symbols, [`anatomy`] finds which part uses
//! which, and [`attribution`] gives each byte a crate and a cause. The other modules make rows of that.

mod advice;
mod anatomy;
mod attribution;
mod causes;
mod constants;
mod debug_info;
mod image;
mod items;
pub mod locate;
mod naming;
mod paths;
pub mod report;
pub mod rows;
mod sharing;
mod tables;
pub mod why;
