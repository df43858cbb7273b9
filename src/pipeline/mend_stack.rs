//! Decides what the next attempt does about a stack that was too deep.
//!
//! Protecting the functions on a chain comes last. It stops the inlining that let the stock build
//! drop a panic or a slot, and so can make a chain deeper still.

use crate::request::{Link, Restraints};

/// The bytes of the limit that sharing leaves unused, once its foresight has proved too low.
const RESERVE: u64 = 48;

/// Takes one step. Returns whether there was one left.
pub(super) fn restrain(link: &Link<'_>, new: &mut Restraints) -> bool {
    let shares = link.options().sharing && !new.shares_nothing;
    // In a hosted program, the cause is more often how `std` was inlined.
    if shares && new.stack_reserve == 0 && link.target().is_firmware() {
        new.stack_reserve = RESERVE;
    } else if !new.inlines_as_stock {
        (new.inlines_as_stock, new.stack_reserve) = (true, RESERVE);
    } else if shares {
        new.shares_nothing = true;
    } else {
        return false;
    }
    true
}
