//! Chooses the RISC-V functions that save their own registers, and not through the shared routines.
//!
//! The routines' area and the rest of a frame are each rounded up to 16 bytes, so a frame may grow. A
//! call also runs a few more instructions.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::shape::Shape;
use super::{Planner, members};
use crate::analysis::Heat;
use crate::error::Result;
use crate::graph::CallGraph;
use crate::ir::{BlockId, Module};
use crate::measure::Measured;
use crate::request::Options;

/// The jumps to and from the two routines.
const JUMPS: u64 = 3;

/// The bytes of the limit that the routines leave.
const KEPT_FOR_SHARING: u64 = 64;

/// A function whose frame is smaller without the routines.
struct Choice {
    shape: Arc<Shape>,
    stack_bytes: u64,
    /// What the routines save, less the price of their time.
    gain: f32,
}

/// The symbols of the functions for which the routines cost more time than they are worth, or stack
/// that there is no room for.
pub(super) fn declined(
    planner: &Planner<'_>,
    module: &Module,
    options: &Options,
) -> Result<FxHashSet<String>> {
    let mut shapes = planner.present_shapes(module)?;
    let heat = Heat::of(module, &CallGraph::of(module));
    let prices = module.target.costs().time.weighted(options.time_weight());
    let indices: Vec<usize> = (0..shapes.len())
        .filter(|&it| shapes[it].is_some())
        .collect();
    let functions: Vec<_> = indices.iter().map(|&it| &module.functions[it]).collect();
    let measured = planner.measure(module, &functions, |_| None)?;
    let doubtful = indices
        .into_iter()
        .zip(measured)
        .filter_map(|(index, with)| {
            let saved = saved_registers(&with)?;
            let (unused, has_more) = (
                saved.next_multiple_of(4) - saved,
                with.cost.frame > 4 * saved.next_multiple_of(4),
            );
            let instructions = JUMPS + 2 * unused + 2 * u64::from(has_more);
            let price = prices.of_instruction(heat.at(index, BlockId::ENTRY)) * instructions as f32;
            (price >= 1.0 || unused > 0 && has_more).then_some((index, with, price))
        });
    let doubtful: Vec<_> = doubtful.collect();
    let functions: Vec<_> = doubtful.iter().map(|it| &module.functions[it.0]).collect();
    let without =
        (planner.plan.drafts).measure(module, planner.target, &functions, |_| None, |_| true)?;

    let (mut declined, mut choices) = (Vec::new(), BTreeMap::new());
    for ((index, with, price), without) in doubtful.into_iter().zip(without) {
        let choice = Choice {
            shape: Arc::new(Shape::of(module, &module.functions[index], &without)),
            stack_bytes: with.cost.frame.saturating_sub(without.cost.frame),
            gain: without.cost.bytes as f32 - with.cost.bytes as f32 - price,
        };
        if choice.gain <= 0.0 {
            shapes[index] = Some(choice.shape);
            declined.push(index);
        } else if choice.stack_bytes > 0 {
            choices.insert(index, choice);
        }
    }
    let whole = options.stack.limit_for(module.target);
    // Sharing saves more for the same stack.
    let limit = whole.saturating_sub(if options.sharing { KEPT_FOR_SHARING } else { 0 });
    loop {
        let model = planner
            .setting(module, &|_| false)
            .model(&members(module, &shapes));
        let count = declined.len();
        for excess in planner.plan.baseline.excesses(&model, module.target, limit) {
            let on_chain = || excess.functions.iter().copied();
            let is_taken_back = |it: &&usize| excess.functions.contains(it);
            let mut left = excess
                .bytes
                .saturating_sub(16 * declined[count..].iter().filter(is_taken_back).count() as u64);
            while left > 0
                && let Some(index) = (on_chain().filter(|it| choices.contains_key(it)))
                    .min_by(|a, b| choices[a].gain.total_cmp(&choices[b].gain))
            {
                let choice = choices.remove(&index).expect("it was just found");
                left = left.saturating_sub(choice.stack_bytes);
                shapes[index] = Some(choice.shape);
                declined.push(index);
            }
        }
        if declined.len() == count {
            let symbol = |index: usize| module.functions[index].symbol().to_owned();
            return Ok(declined.into_iter().map(symbol).collect());
        }
    }
}

/// With the return address.
fn saved_registers(measured: &Measured) -> Option<u64> {
    let count = |it: &(String, _)| it.0.strip_prefix("__riscv_save_")?.parse::<u64>().ok();
    Some(measured.calls.iter().find_map(count)? + 1)
}
