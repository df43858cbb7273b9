//! Decides what the next attempt leaves alone, from how the last one was worse than stock.

use std::fmt;

use crate::linker::Failure;
use crate::names::{SPELLS_FILE, without_suffixes};
use crate::records::StockShipped;
use crate::request::{Link, Restraints};
use crate::verify::{Difference, Kind};

/// After so many attempts, only the steps that bear on the whole program are left.
const AIMED_ATTEMPTS: usize = 4;

/// How many attempts may protect the functions of chains that are too deep.
const CHAIN_ATTEMPTS: usize = 3;

/// The bytes of `stack.limit` that sharing leaves unused, once its foresight has proved too low.
const STACK_RESERVE: u64 = 48;

/// Why an attempt does not ship.
pub(super) enum Setback {
    /// Never empty.
    Differs(Vec<Difference>),
    /// The linker refused it.
    Unlinked(String),
    /// A stage failed.
    Broken(String),
}

/// `None` if nothing is left to try. Each step restrains more, so the attempts end.
pub(super) fn restraints(setback: &Setback, link: &Link<'_>, retries: usize) -> Option<Restraints> {
    let (old, mut new) = (&link.restraints, link.restraints.clone());
    let shares = link.options().sharing && !old.shares_nothing;
    let retries = retries - old.chain_attempts;
    if let Setback::Differs(differences) = setback {
        // That frame is on the chains of all panics, and the program can do without it.
        let spells = |it: &&Difference| it.symbols.iter().any(|it| it == SPELLS_FILE);
        if let Some(chain) = differences.iter().find(spells)
            && (new
                .symbols
                .insert(SPELLS_FILE.into(), chain.message.clone()))
            .is_none()
        {
            return Some(new);
        }
        // Code in RAM is protected already, so it has grown by the way in which it is generated.
        let is_of_code = |it: &Difference| {
            let is_function = |name: &String| link.reference.has_function(name) == Some(true);
            it.kind == Kind::Ram && it.symbols.iter().any(is_function)
        };
        if link.target().is_thumb() && !old.generates_as_stock && differences.iter().any(is_of_code)
        {
            new.generates_as_stock = true;
            return Some(new);
        }
        // A hosted program has many, and to force one into shape makes the next one grow.
        let holds_now = !old.holds_recursions
            && link.profile.has_fat_lto
            && link.target().is_hosted()
            && differences.iter().any(|it| it.kind == Kind::Recursion);
        new.holds_recursions |= holds_now;
        let (chains, mut rest): (Vec<_>, Vec<_>) =
            differences.iter().partition(|it| it.kind == Kind::Stack);
        rest.retain(|it| !holds_now || it.kind != Kind::Recursion);
        if retries < AIMED_ATTEMPTS {
            rest.into_iter().for_each(|it| protect(it, old, &mut new));
        }
        if !chains.is_empty() && old.chain_attempts < CHAIN_ATTEMPTS {
            new.chain_attempts += 1;
            if old.chain_attempts > 0 && shares && link.target().is_firmware() {
                new.stack_reserve = STACK_RESERVE;
            }
            let culprits = chains.iter().flat_map(|it| blamed(&it.culprits, it));
            new.on_chains.extend(culprits);
            if new.chain_attempts == CHAIN_ATTEMPTS || new.on_chains == old.on_chains {
                let all = chains.iter().flat_map(|it| blamed(&it.symbols, it));
                new.on_chains.extend(all);
            }
        }
        if new.holds_recursions {
            // To force one into shape would undo that.
            new.on_chains.retain(|name, _| !link.reference.recurs(name));
        }
        if new != *old {
            return Some(new);
        }
    }
    // To protect a chain stops the inlining that lets a panic or a slot go, and so can make it deeper.
    new.on_chains.clear();
    match setback {
        Setback::Unlinked(_) if !old.keeps_dead_symbols => new.keeps_dead_symbols = true,
        Setback::Broken(_) if shares => new.shares_nothing = true,
        _ if !old.inlines_as_stock => new.inlines_as_stock = true,
        _ if !old.optimises_as_stock => {
            (new.optimises_as_stock, new.keeps_dead_symbols) = (true, true)
        }
        _ if shares && !setback.is_only_larger() => new.shares_nothing = true,
        Setback::Differs(all) if retries < 2 * AIMED_ATTEMPTS => {
            all.iter().for_each(|it| protect(it, old, &mut new));
        }
        _ => {}
    }
    (new != *old).then_some(new)
}

/// A symbol that is protected and still lies elsewhere was placed by the name of its file. And one
/// that still has a larger frame needs the stock build's very code.
fn protect(difference: &Difference, old: &Restraints, new: &mut Restraints) {
    for (symbol, message) in blamed(&difference.symbols, difference) {
        let needs_code = matches!(
            difference.kind,
            Kind::Placement | Kind::KeptSection | Kind::Recursion
        );
        let list = match old.symbols.contains_key(&symbol) && needs_code {
            true => &mut new.native_symbols,
            false => &mut new.symbols,
        };
        list.entry(symbol).or_insert(message);
    }
}

fn blamed(symbols: &[String], why: &Difference) -> impl Iterator<Item = (String, String)> {
    (symbols.iter()).map(|name| (without_suffixes(name).into(), why.message.clone()))
}

impl Setback {
    pub(super) fn of(failure: &Failure) -> Self {
        match failure.overflow() {
            Some(bytes) => Self::Differs(vec![Difference {
                kind: Kind::Flash,
                symbols: Vec::new(),
                culprits: Vec::new(),
                message: format!("a memory region overflows by {bytes} bytes"),
            }]),
            None => Self::Unlinked(failure.complaint()),
        }
    }

    pub(super) fn last_resort(self) -> StockShipped {
        match self.is_only_larger() {
            true => StockShipped::Smallest,
            false => StockShipped::LastResort(self.to_string()),
        }
    }

    fn is_only_larger(&self) -> bool {
        matches!(self, Self::Differs(all) if all.iter().all(is_of_size))
    }
}

fn is_of_size(difference: &Difference) -> bool {
    matches!(difference.kind, Kind::Flash | Kind::Ram)
}

impl fmt::Display for Setback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Differs(all) => {
                let gravest = all.iter().find(|it| !is_of_size(it)).unwrap_or(&all[0]);
                out.write_str(&gravest.message)?;
                match all.len() - 1 {
                    0 => Ok(()),
                    more => write!(out, " (and {more} more differences)"),
                }
            }
            Self::Unlinked(complaint) => write!(out, "the linker failed: {complaint}"),
            Self::Broken(error) => out.write_str(error),
        }
    }
}
