//! Builds a program, and builds it again until it is no worse than the stock build.

use super::front::{Front, Handover};
use super::mend::{self, Setback};
use super::{Job, attempt, memory, stock_calls};
use crate::error::{Error, Result};
use crate::gather::natives::Known;
use crate::image::wasm;
use crate::records::{Stock, StockShipped, Summary};
use crate::request::{Link, LinkerCommand};
use crate::stock::{self, StockLink};
use crate::verify::{self, Allowance, Difference, Kind, Move};
use crate::{emit, gather};

impl Job<'_> {
    pub(super) fn program(self, link: &mut Link<'_>, command: LinkerCommand) -> Result<Summary> {
        let learn = || stock::link(command.clone(), self.linker, link);
        let stock = match self.reporter.phase("stock", learn) {
            Ok((stock, reference)) => {
                link.reference = reference;
                stock_calls::read(link);
                stock
            }
            Err(Error::NeedsStock(why)) => {
                return self.ship_stock(&command, StockShipped::Unsupported(why));
            }
            Err(Error::Internal(why)) => {
                return self.ship_stock(&command, StockShipped::LastResort(why));
            }
            Err(error) => return Err(error),
        };
        let mut front = self.take_over(link);
        let mut retries = Vec::new();
        let why = loop {
            let setback =
                match self.attempt(link, &stock, &mut front) {
                    Ok(Ok(summary)) => {
                        retries.into_iter().for_each(|it| self.reporter.skip(it));
                        return Ok(summary);
                    }
                    Ok(Err(setback)) => setback,
                    Err(Error::NeedsStock(why)) => break StockShipped::Unsupported(why),
                    Err(
                        error @ (Error::Llvm { .. } | Error::Internal(_) | Error::Input { .. }),
                    ) if !link.options().share_everything => Setback::Broken(error.to_string()),
                    Err(error) => return Err(error),
                };
            match mend::restraints(&setback, link, retries.len()) {
                Some(restraints) => link.restraints = restraints,
                None => break setback.last_resort(),
            }
            retries.push(format!("an outlined image that was rejected: {setback}"));
            self.start_again();
        };
        self.start_again();
        let mut known = Summary::default();
        self.account(&mut known, link, &stock.command, &link.reference.image)?;
        let summary = self.ship_stock_with(known, &stock.command, why);
        retries.into_iter().for_each(|it| self.reporter.skip(it));
        summary
    }

    /// Waits for the process that has started early, and then opens the cache, which that adds to.
    fn take_over(self, link: &mut Link<'_>) -> Option<Front> {
        let path = link.request.head_start.as_ref();
        let handover = path.and_then(|it| self.reporter.phase("wait", || Handover::read(it)));
        link.cache = memory::open(link);
        let handover = handover?;
        self.reporter.add_early(handover.phases);
        link.cache.count(handover.cache_use);
        Some(handover.front)
    }

    fn attempt(
        self,
        link: &Link<'_>,
        stock: &StockLink,
        front: &mut Option<Front>,
    ) -> Result<Result<Summary, Setback>> {
        let known = Known {
            picked_crates: &stock.picked_crates,
            ..Known::default()
        };
        let built = attempt::build(link, &stock.command, known, front, self.reporter)?;
        let command = emit::command(
            link,
            &stock.command,
            &built.inputs,
            &built.native,
            &built.object,
        )?;
        let read = || self.linker.read("outlined", &command, stock.leniency);
        let (reference, image) = match self.reporter.phase("link", read)? {
            Ok(image) => (&link.reference.image, image),
            Err(failure) => return Ok(Err(Setback::of(&failure))),
        };
        let allowance = allowance(link, built.fixed_symbols)?;
        let compare = || verify::compare(reference, &image, &allowance);
        let mut differences = self.reporter.phase("verify", compare);
        differences.retain(|difference| counts(difference, link));
        if !differences.is_empty() {
            return Ok(Err(Setback::Differs(differences)));
        }

        self.refuse_losses()?;
        let mut summary = Summary {
            stock: Some(Stock {
                loaded_bytes: match self.linker.makes_component() {
                    true => self.component_bytes(&stock.command)?,
                    false => reference.flash_bytes(),
                },
                ram_bytes: reference.writable_bytes(),
                overflow_bytes: stock.leniency.overflow,
                shipped: None,
            }),
            stack: (link.options().stack.report)
                .then(|| verify::stack::report(reference, &image, link.target())),
            ..built.summary
        };
        let ship = || {
            self.account(&mut summary, link, &command, &image)?;
            self.ship(&command, built.source_map, summary)
        };
        match self.reporter.phase("link", ship)? {
            Ok(summary) => Ok(Ok(summary)),
            Err(failure) if stock.leniency.is_forced => Err(failure.into_error()),
            Err(failure) => Ok(Err(Setback::of(&failure))),
        }
    }
}

fn allowance(link: &Link<'_>, fixed: Vec<String>) -> Result<Allowance> {
    let target = link.target();
    // An object with no code lists what the build's flags enable.
    let empty = match target.is_wasm() {
        true => (link.settings().machine()?).assemble_in(&link.profile.empty_module, "")?,
        false => Vec::new(),
    };
    Ok(Allowance {
        target,
        fixed,
        wasm_features: wasm::features(&empty)
            .map_err(|error| Error::input("an empty object", error))?,
        stack_bytes: link.options().stack.limit_for(target),
        weakened: gather::redirected(link)
            .into_iter()
            .map(str::to_owned)
            .collect(),
        moves: vec![Move::SimplifiedVariable, Move::WithinRegion],
    })
}

/// The options for testing and for bisecting ask for an image whatever it costs.
fn counts(difference: &Difference, link: &Link<'_>) -> bool {
    let options = link.options();
    let at_any_cost = options.share_everything || options.rewrite_limit.is_some();
    match difference.kind {
        Kind::Flash | Kind::Ram => !at_any_cost,
        Kind::Stack | Kind::Recursion => !at_any_cost || options.stack.limit.is_some(),
        // The stock image still has the handler, with its logs and statics.
        _ => !link.request.silences_panics,
    }
}
