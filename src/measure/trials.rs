//! Compiles functions apart from the program, unless the cache knows what they become.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::calls::calls;
use super::{Cost, compile, costs, measurable};
use crate::cache::{self, Cache, Key};
use crate::cores;
use crate::error::{Error, Result};
use crate::graph::Use;
use crate::ir::{self, Batch, Excerpt, Text};
use crate::llvm::{Machine, Module, TargetSettings};

/// Bytes of IR text for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 400_000;
const SMALLEST_BATCH: usize = 40_000;
/// Less work is cut into smaller batches, so that no core is left with the last one for long.
const BATCHES_FOR_A_CORE: usize = 4;

pub struct Trial<Recipe> {
    pub excerpt: Excerpt,
    /// All else that tells [`Method::prepare`] what to do to it.
    pub recipe: Recipe,
}

/// Runs the passes on a batch, given each trial's recipe and symbol.
type Prepare<'a, Recipe> =
    &'a (dyn Fn(&[(&Recipe, &str)], &mut Module<'_>, &Machine) -> Result<()> + Sync);

/// One kind of trial.
pub struct Method<'a, Recipe> {
    /// Stands for `prepare` in the cache.
    pub name: &'static str,
    pub lists_mentions: bool,
    pub prepare: Prepare<'a, Recipe>,
}

/// What a function becomes.
#[derive(Default)]
pub struct Measured {
    pub cost: Cost,
    /// The symbols that its code calls or jumps to, with those that only the code generator names.
    pub calls: Vec<(String, Use)>,
    /// Each mention of a global that the passes have left, if the method lists them.
    pub mentions: Vec<Text>,
}

/// Likewise, with [portable](Batch::portable) names.
#[derive(Serialize, Deserialize)]
struct Portable(Cost, Vec<(String, Use)>, Vec<String>);

impl<Recipe: Hash + Send + Sync> Method<'_, Recipe> {
    /// The trials are excerpts of `module`.
    pub fn run(
        &self,
        module: &ir::Module,
        trials: impl ParallelIterator<Item = Trial<Recipe>>,
        settings: &TargetSettings,
        cache: &Cache,
    ) -> Result<Vec<Measured>> {
        let settings = measurable(settings);
        let method = cache::key((self.name, settings.description(), module.target_lines()));
        let look_up = |trial: Trial<Recipe>| {
            let key = cache::key((method, &trial.excerpt, &trial.recipe));
            match cache.get::<Portable>(key) {
                Some(known) => Ok(known.of(&trial.excerpt)),
                None => Err((key, trial)),
            }
        };
        let looked_up: Vec<_> = trials.map(look_up).collect();
        let missing = looked_up.iter().filter_map(|it| it.as_ref().err());
        let distinct: IndexMap<Key, &Trial<Recipe>> = missing.map(|it| (it.0, &it.1)).collect();
        let mut distinct = Vec::from_iter(distinct);
        distinct.sort_by_key(|it| Reverse(it.1.excerpt.weight()));

        let batches = batches(&distinct, |it| it.1.excerpt.weight());
        let compiled = cores::map(&batches, |batch| {
            self.compile(
                module,
                &Vec::from_iter(batch.iter().map(|it| it.1)),
                &settings,
            )
        });
        let compiled = compiled.into_iter().collect::<Result<Vec<_>>>()?;
        let keys = distinct.iter().map(|it| it.0);
        let compiled: FxHashMap<_, _> = keys.zip(compiled.into_iter().flatten()).collect();
        compiled.iter().for_each(|(&key, it)| cache.put(key, it));
        let complete = |(key, trial): (Key, Trial<Recipe>)| compiled[&key].of(&trial.excerpt);
        Ok(Vec::from_iter(
            looked_up.into_iter().map(|it| it.unwrap_or_else(complete)),
        ))
    }

    fn compile(
        &self,
        module: &ir::Module,
        trials: &[&Trial<Recipe>],
        settings: &TargetSettings,
    ) -> Result<Vec<Portable>> {
        let batch = Batch::of(module, trials.iter().map(|it| &it.excerpt));
        let symbols = batch.symbols();
        let recipes = trials.iter().map(|it| &it.recipe);
        let recipes = Vec::from_iter(recipes.zip(symbols.iter().map(String::as_str)));
        let compiled = compile(&batch.text, settings, |mut module, machine| {
            (self.prepare)(&recipes, &mut module, machine)?;
            let mentions = match self.lists_mentions {
                true => mentions(&ir::Module::parse_headers(module.print())?, &symbols),
                false => vec![Vec::new(); symbols.len()],
            };
            Ok((module.emit_object(machine)?, mentions))
        });
        let (object, mentions) = compiled?.output;
        let calls = calls(&object, &symbols, settings.target.arch)
            .map_err(|error| Error::Internal(format!("unreadable object: {error}")))?;
        let costs = costs(&object, &symbols, settings.target)?;
        let portable = |place: usize| {
            let name = |symbol: &str| batch.portable(place, symbol);
            Portable(
                costs[place],
                (calls[place].iter().map(|it| (name(&it.0), it.1))).collect(),
                mentions[place].iter().map(|it| name(&it[1..])).collect(),
            )
        };
        Ok((0..symbols.len()).map(portable).collect())
    }
}

impl Portable {
    fn of(&self, excerpt: &Excerpt) -> Measured {
        let Self(cost, calls, mentions) = self;
        let symbol = |name: &str| excerpt.original(name)[1..].trim_matches('"').to_owned();
        Measured {
            cost: *cost,
            calls: calls.iter().map(|it| (symbol(&it.0), it.1)).collect(),
            mentions: mentions.iter().map(|it| excerpt.original(it)).collect(),
        }
    }
}

fn mentions(batch: &ir::Module, symbols: &[String]) -> Vec<Vec<Text>> {
    let of_function = |symbol: &String| {
        let function = batch.index_of(ir::text(&format!("@{symbol}")));
        let uses = function.into_iter().flat_map(|it| batch.uses_of(it));
        uses.map(|edge| batch.name_of(edge.to)).collect()
    };
    symbols.iter().map(of_function).collect()
}

/// Cuts `items` into runs of about one weight.
fn batches<T>(items: &[T], weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let whole: usize = items.iter().map(&weight).sum();
    let full = (whole / (BATCHES_FOR_A_CORE * cores::most())).clamp(SMALLEST_BATCH, BATCH);
    let mut filled = 0;
    let ends_batch = |item: &T| {
        filled += weight(item);
        filled >= full && std::mem::take(&mut filled) > 0
    };
    items.split_inclusive(ends_batch).collect()
}
