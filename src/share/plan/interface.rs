//! What it costs to put a call between a region and its surroundings.

use super::Survey;
use crate::share::find::Occurrence;
use crate::target::Charge;

/// The figures of a region that all its sites have in common.
#[derive(Clone, Copy, Default)]
pub struct Interface {
    pub body: f32,
    pub calls: u32,
    /// Its last act is a call whose result, if any, is the region's.
    pub ends_in_call: bool,
    pub param_words: u32,
    /// Of those, the ones still needed after a call, which the overall function has to keep safe.
    pub kept_words: u32,
    pub result_words: u32,
    pub exits: u32,
}

impl Interface {
    /// The instructions that each run of the region gains.
    pub fn delay(&self) -> f32 {
        let frame = if self.calls > u32::from(self.ends_in_call) {
            2 + 2 * self.kept_words
        } else {
            0
        };
        (2 + self.param_words + self.result_words + 3 * self.exits.saturating_sub(1) + frame) as f32
    }
}

impl Survey<'_> {
    /// The bytes of the overall function.
    pub(super) fn overall_bytes(&self, region: &Interface) -> f32 {
        let cost = &self.policy.cost;
        let on_stack = region
            .param_words
            .saturating_sub(cost.target.argument_registers);
        let in_memory = if region.result_words > cost.target.result_registers {
            region.result_words
        } else {
            0
        };
        region.body - self.trap(region)
            + cost.overhead(region.calls > u32::from(region.ends_in_call))
            + cost.target.spill * (on_stack + in_memory) as f32
            + cost.target.copy * (region.kept_words + 2 * region.exits.saturating_sub(1)) as f32
    }

    /// The bytes that one site saves, before its arguments are set up.
    pub(super) fn site_saving(&self, region: &Interface) -> f32 {
        let cost = &self.policy.cost;
        let on_stack = region
            .param_words
            .saturating_sub(cost.target.argument_registers);
        let results = match region.result_words {
            words if words > cost.target.result_registers => cost.target.spill * (words + 1) as f32,
            words => cost.target.copy * words as f32 * 0.75,
        };
        let dispatch = (cost.weight(Charge::Branch) + cost.target.copy * 0.5)
            * region.exits.saturating_sub(1) as f32;
        // Values that lived in scratch registers across the region now need other homes.
        let clobbered = if region.calls == 0 {
            cost.target.copy
        } else {
            0.0
        };
        // What the site still has is priced as in the region, or a lone call would seem to gain.
        let call = match region.calls {
            0 => cost.target.call,
            _ => cost.target.call.max(cost.weight(Charge::Call)),
        };
        // A region that holds the end of a panic is known to be cold, so it wins a tie.
        let trap = 0.999 * self.trap(region);
        region.body
            - call
            - trap
            - cost.target.spill * on_stack as f32
            - results
            - dispatch
            - clobbered
    }

    /// What the body of a region without exits has been charged for its end, which takes no code.
    fn trap(&self, region: &Interface) -> f32 {
        match region.exits {
            0 => self.policy.cost.weight(Charge::Trap),
            _ => 0.0,
        }
    }

    /// What a first call costs a function that made none.
    pub(super) fn site_penalty(&self, site: Occurrence) -> f32 {
        let cost = &self.policy.cost;
        let frame = cost.overhead(true) - cost.overhead(false);
        if self.leaves[site.function as usize] {
            frame * 0.5
        } else {
            0.0
        }
    }

    /// Whether the site runs only on the way to a panic, or while unwinding.
    pub fn only_fails(&self, site: Occurrence) -> bool {
        let first = &site.view(&self.views).items[site.start as usize];
        self.heat.only_fails(site.function as usize, first.block)
    }

    /// The bytes that one more instruction run at this site is worth.
    pub fn time_price(&self, site: Occurrence) -> f32 {
        self.policy.time.of_instruction(self.site_heat(site))
    }

    pub fn site_heat(&self, site: Occurrence) -> f32 {
        self.heat.at(
            site.function as usize,
            site.view(&self.views).items[site.start as usize].block,
        )
    }
}
