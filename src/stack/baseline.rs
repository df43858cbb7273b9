//! The depths that a plan keeps to.
//!
//! The stock image's deepest chain may run through code that the passes have since proved dead. The
//! check allows that much, but no run of the stock build ever took it. So sharing gets no room from it.

use rustc_hash::FxHashSet;

use crate::ir::Module;
use crate::target::Target;
use crate::verify::stack::{Excess, Stacks, excesses, plain_symbol};

#[derive(Default)]
pub(super) struct Baseline {
    pub(super) stock: Stacks,
    /// Without what seems dead, if anything does.
    living: Option<Stacks>,
    /// The chains for which that guess is wrong, since they are far deeper before any sharing.
    misjudged: Vec<Excess>,
}

impl Baseline {
    pub(super) fn new(stock: Stacks) -> Self {
        Self {
            stock,
            ..Self::default()
        }
    }

    /// What seems dead: a function whose address was taken and that `module` lacks, and those that
    /// took the address and are gone too. They may also have been folded or inlined.
    pub(super) fn without_dead_code(&self, module: &Module) -> Option<Stacks> {
        let symbols = module.functions.iter().map(|it| plain_symbol(it.symbol()));
        let symbols: FxHashSet<&str> = symbols.collect();
        let stock = &self.stock.functions;
        let is_gone = |it: usize| !stock[it].symbols.iter().any(|it| symbols.contains(&**it));
        let takes_gone = |it: usize| stock[it].takes.iter().any(|&it| is_gone(it));
        (0..stock.len()).any(takes_gone).then(|| {
            let mut living = stock.clone();
            for function in &mut living {
                function.takes.retain(|&it| !is_gone(it));
                (function.calls).retain(|it| !(is_gone(it.callee) && takes_gone(it.callee)));
            }
            Stacks::new(living)
        })
    }

    /// `unshared` foresees the program before any sharing.
    pub(super) fn keep_to(
        &mut self,
        living: Stacks,
        unshared: &Stacks,
        target: Target,
        limit: u64,
    ) {
        self.misjudged = excesses(&living, unshared, target, limit.saturating_mul(2));
        self.living = Some(living);
    }

    pub(super) fn excesses(&self, model: &Stacks, target: Target, limit: u64) -> Vec<Excess> {
        let mut found = excesses(&self.stock, model, target, limit);
        let stricter = (self.living.iter()).flat_map(|it| excesses(it, model, target, limit));
        for excess in stricter.filter(|it| !self.misjudged.iter().any(|old| old.is_same_as(it))) {
            match found.iter_mut().find(|it| it.is_same_as(&excess)) {
                Some(known) if known.bytes < excess.bytes => *known = excess,
                Some(_) => {}
                None => found.push(excess),
            }
        }
        found
    }
}
