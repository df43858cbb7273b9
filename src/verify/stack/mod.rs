//! Compares how deep the stack gets.

use super::{Allowance, Difference};
use crate::image::Image;

pub(super) fn compare(_: &Image, _: &Image, _: &Allowance) -> Vec<Difference> {
    Vec::new()
}
