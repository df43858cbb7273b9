//! Decides which of the functions that were held back LLVM is to inline after all.
//!
//! Inlining one may fold a constant configuration, build a result in place, or remove the last
//! panic, even several calls down. So the link-time passes run both ways. Each function that is
//! left both times is a host, and is compared together with what only one outcome has below it.

use rustc_hash::FxHashMap;

use super::depth::Chains;
use super::memory::Memory;
use super::program::{Id, Program};
use super::room::Limits;
use super::stack_slack;
use crate::cache::Cache;
use crate::error::Result;
use crate::llvm::TargetSettings;
use crate::optimise::held::Names;

/// The share of its bytes that code which is held back may be larger by: trials may yet inline it.
const LENIENCE: f32 = 0.02;

/// What the stock build does with the functions that are held back. Its stack sets the limits.
#[derive(Clone, Copy)]
pub enum Stock {
    Inlines,
    Holds,
}

/// One outcome of the link-time passes.
pub struct Outcome {
    program: Program,
    chains: Chains,
    bytes: Vec<f32>,
}

impl Outcome {
    /// Those of `names` that are better inlined as in `plain` than held back as they are here.
    pub fn better_inlined(&self, names: &Names, plain: &Self, stock: Stock) -> Names {
        let (extras, plain_extras) = (self.extras(plain), plain.extras(self));
        let (bytes, plain_bytes) = (self.weigh(&extras), plain.weigh(&plain_extras));
        let is_too_deep = match stock {
            Stock::Inlines => self.deeper_than(plain),
            Stock::Holds => plain.deeper_than(self),
        };
        let name_if_held = |&id: &Id| {
            let symbol = self.program.module.functions.get(id)?.symbol();
            names.contains(symbol).then(|| symbol.to_owned())
        };
        let (mut better, mut worse) = (Names::default(), Names::default());
        for (&host, extras) in &extras {
            let twin = (plain.program.id(self.program.name(host))).expect("a host is in both");
            let below = extras.iter().filter_map(name_if_held);
            match stock {
                // It may be a symbol that nothing defines, which proves that no panic is left.
                Stock::Inlines if extras.iter().any(|&id| self.is_foreign(id)) => {
                    let called = self.program.symbols[host].mentions.iter();
                    better.extend(below.chain(called.filter_map(name_if_held)));
                }
                Stock::Inlines if is_too_deep[host] => better.extend(below),
                Stock::Holds if is_too_deep[twin] => worse.extend(below),
                _ if bytes[&host] * (1.0 - LENIENCE) > plain_bytes[&twin] => better.extend(below),
                _ => {}
            }
        }
        &better - &worse
    }

    /// By function: it takes more than in `other`, on a chain that is too deep or in a recursion.
    fn deeper_than(&self, other: &Self) -> Vec<bool> {
        let (chains, slack) = (&self.chains, stack_slack(self.program.module.target));
        let mut is_deeper = vec![false; chains.frames.len()];
        let limits = Limits::of(&other.program, &other.chains, slack);
        limits.hand_down(&self.program, chains, |id, room| {
            if let Some(twin) = other.program.module.index_of(self.program.name(id)) {
                is_deeper[id] = !chains.depths[id].fits(room.max(other.chains.depths[twin]))
                    || chains.is_recursive[id] && chains.frames[id] > other.chains.frames[twin];
            }
            (chains.frames[id], chains.steps[id].clone())
        });
        is_deeper
    }

    /// `ir` has no debug info.
    pub fn of(ir: String, target: &TargetSettings, cache: &Cache) -> Result<Self> {
        let (program, mut memory) = (Program::read(ir, target)?, Memory::new(cache));
        let chains = memory.measure_all(&program, target)?;
        let bytes = program.symbols.iter().map(|symbol| {
            let measured = memory.functions.get(&symbol.name);
            measured.map_or(symbol.data_bytes, |it| it.bytes)
        });
        Ok(Self {
            bytes: bytes.collect(),
            program,
            chains,
        })
    }

    /// For each function that `other` has too, the globals that it leads to through those that
    /// `other` lacks.
    fn extras(&self, other: &Self) -> FxHashMap<Id, Vec<Id>> {
        let symbols = &self.program.symbols;
        let is_extra = |id: Id| other.program.id(symbols[id].name).is_none();
        let mut seen_by = vec![None; symbols.len()];
        let hosts = (0..self.chains.frames.len())
            .filter(|&id| other.program.module.index_of(symbols[id].name).is_some());
        let search = |host: Id| {
            let (mut pending, mut found) = (vec![host], Vec::new());
            while let Some(user) = pending.pop() {
                for &id in symbols[user].mentions.iter().filter(|&&id| is_extra(id)) {
                    if seen_by[id].replace(host) != Some(host) {
                        pending.push(id);
                        found.push(id);
                    }
                }
            }
            (host, found)
        };
        hosts.map(search).collect()
    }

    /// The bytes of each host, with its share of its extras.
    fn weigh(&self, extras: &FxHashMap<Id, Vec<Id>>) -> FxHashMap<Id, f32> {
        let mut hosts = vec![0.0; self.bytes.len()];
        extras.values().flatten().for_each(|&id| hosts[id] += 1.0);
        let weight = |(&host, extras): (&Id, &Vec<Id>)| {
            let shares = extras.iter().map(|&id| self.bytes[id] / hosts[id]);
            (host, self.bytes[host] + shares.sum::<f32>())
        };
        extras.iter().map(weight).collect()
    }

    /// Whether the global is only declared, and is no intrinsic.
    fn is_foreign(&self, id: Id) -> bool {
        let module = &self.program.module;
        match module.functions.get(id) {
            Some(function) => {
                !function.header.is_definition && !function.symbol().starts_with("llvm.")
            }
            None => !module.is_local(id),
        }
    }
}
