//! The places at which cargo and rustc start this binary, and what carries data between those and
//! the command: the [`session`] goes down, and each [`notice`] and the [`records`] come back.

pub mod budget;
pub mod dep_info;
mod head_start;
pub mod images;
pub mod linker;
pub mod notice;
mod promise;
pub mod recorder;
pub mod records;
pub mod session;
pub mod wrapper;
