//! What a link leaves behind besides the program, as plain data.

pub mod decisions;
mod protection;
mod reason;
pub mod source_map;
mod summary;

pub use decisions::{Decisions, GroupKind, PassCredit};
pub use protection::{Cause, Limit, Protection};
pub use reason::Reason;
pub(crate) use source_map::SourceMap;
pub use summary::{
    CacheUse, Event, Growth, PhaseTime, Shared, StackReport, Stock, StockShipped, Summary,
};
