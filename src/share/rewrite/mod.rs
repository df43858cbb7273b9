//! Carries plans out: builds shared functions, and the functions that call them.
//!
//! Only [`Frames`] changes the module. The other results are drafts, which are measured and checked first.

mod aligned;
mod combine;
mod debug;
mod forward;
mod frames;
mod merged;
mod overall;
mod site;

pub use aligned::aligned_function;
pub use combine::Draft;
pub use debug::Marker;
pub use forward::{Thunk, forward_calls};
pub use frames::Frames;
pub use merged::{MergedDraft, merged_function};
pub use overall::overall_function;
pub use site::call_overall_functions;
