//! What a link leaves behind besides the program, as plain data.

mod advice;
pub mod decisions;
mod memory;
mod protection;
mod reason;
pub mod source_map;
mod summary;

pub use advice::AdviceKind;
pub use decisions::{Decisions, GroupKind, PassCredit};
pub use memory::{Handler, HandlerCost, Region};
pub use protection::{Cause, Limit, Protection};
pub use reason::Reason;
pub(crate) use source_map::SourceMap;
pub use summary::{
    CacheUse, Event, Growth, PhaseTime, Shared, StackReport, Stock, StockShipped, Summary,
};
