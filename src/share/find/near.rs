//! Pairs of functions that are nearly equal, found by min-hashing and never by comparing all pairs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::legal::{self, Shape, hash};
use super::view::View;
use crate::ir::{BlockId, Function, Inst, Kind, Module};

/// Aligning takes time by the product of two lengths.
pub const LONGEST_ALIGNED: usize = 1500;
/// A merge adds phis by the product of values and joins, so merging again and again must stop. A
/// function may have this many, and one more for every two other items.
const SPARE_PHIS: usize = 32;
const BANDS: u64 = 16;
const HASHES_PER_BAND: u64 = 2;
/// In each band, a function meets this many of the next in length.
const NEIGHBOURS: usize = 3;
/// The partners kept for each function.
const PARTNERS: usize = 3;

pub fn too_long_to_align(function: &Function) -> bool {
    function.live_insts().count() > LONGEST_ALIGNED
}

/// The items of a function that are aligned. Phis and a landing pad go with their block's label,
/// and stack slots with the function.
pub struct Strand {
    /// Positions in the view.
    pub positions: Vec<u32>,
    /// A hash of each one's [`Strand::shape`].
    pub keys: Vec<u64>,
    /// A hash of what two functions must have in common.
    context: u64,
}

impl Strand {
    /// `None` for a function that cannot share a body with a different one.
    pub fn of(module: &Module, view: &View) -> Option<Self> {
        let function = &view.function;
        let mut positions = Vec::new();
        for (item, position) in view.items.iter().zip(0..) {
            match view.inst(position) {
                Some(inst) if !legal::moves_with_function(module, inst) => return None,
                Some(inst) if inst.kind == Kind::Alloca && item.block == BlockId::ENTRY => {}
                Some(inst) if inst.kind == Kind::Phi || inst.opcode == "landingpad" => {}
                // A funclet's token cannot pass through a phi.
                Some(inst)
                    if matches!(inst.kind, Kind::Alloca | Kind::Other)
                        && inst.opcode != "resume" =>
                {
                    return None;
                }
                _ => positions.push(position),
            }
        }
        let result = function.header.result;
        let phis = function.live_insts().filter(|inst| inst.kind == Kind::Phi);
        let is_short =
            !too_long_to_align(function) && phis.count() <= SPARE_PHIS + positions.len() / 2;
        (is_short && module.may_become_thunk(function)).then(|| Self {
            keys: positions
                .iter()
                .map(|&position| hash(Self::shape(module, view, position)))
                .collect(),
            context: hash((
                result.ty,
                result.abi,
                legal::environment(function.header.attributes),
            )),
            positions,
        })
    }

    /// Whether the item is a label, and the shape of its instruction or landing pad.
    pub fn shape(module: &Module, view: &View, position: u32) -> (bool, Option<Shape>) {
        let own = view.inst(position);
        let inst = own.or_else(|| view.landing_pad(view.items[position as usize].block));
        (
            own.is_none(),
            inst.map(|inst| Shape::of(module, &view.function, inst)),
        )
    }
}

impl View {
    fn landing_pad(&self, block: BlockId) -> Option<&Inst> {
        let mut insts = self.function[block]
            .insts
            .iter()
            .map(|&id| &self.function[id]);
        insts
            .find(|inst| inst.kind != Kind::Phi)
            .filter(|inst| inst.opcode == "landingpad")
    }
}

/// Each function with the few that share the most runs of instructions with it.
pub fn near_pairs(strands: &[Option<Strand>]) -> Vec<[usize; 2]> {
    // Keys are numbered first, because their values differ from one run to the next.
    let mut numbers: FxHashMap<u64, usize> = FxHashMap::default();
    let mut number = |key: u64| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    let numbered: Vec<(usize, usize, Vec<usize>)> = (strands.iter().enumerate())
        .filter_map(|(function, strand)| {
            let strand = strand.as_ref()?;
            Some((
                function,
                number(strand.context),
                strand.keys.iter().map(|&key| number(key)).collect(),
            ))
        })
        .collect();
    let meetings = (0..BANDS).into_par_iter().flat_map_iter(|band| {
        let mut row: Vec<_> = (numbered.iter())
            .map(|(function, context, keys)| {
                let least = |seed: u64| keys.windows(2).map(|run| hash(hash((seed, run)))).min();
                let signature = (0..HASHES_PER_BAND).fold(0, |sum, each| {
                    hash((sum, least(band * HASHES_PER_BAND + each)))
                });
                ((*context, signature), keys.len(), *function)
            })
            .collect();
        row.sort_unstable();
        let mut met = Vec::new();
        for (place, &(bucket, _, function)) in row.iter().enumerate() {
            let near = row[place + 1..]
                .iter()
                .take(NEIGHBOURS)
                .filter(|other| other.0 == bucket);
            met.extend(near.map(|other| [function.min(other.2), function.max(other.2)]));
        }
        met
    });
    let mut counts: BTreeMap<[usize; 2], u32> = BTreeMap::new();
    meetings
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|pair| *counts.entry(pair).or_default() += 1);
    let mut pairs: Vec<_> = counts.into_iter().collect();
    pairs.sort_by_key(|&(_, count)| Reverse(count));
    let mut partners = vec![0; strands.len()];
    let wanted = |pair: &[usize; 2]| {
        let wanted = pair.iter().any(|&function| partners[function] < PARTNERS);
        pair.iter()
            .for_each(|&function| partners[function] += usize::from(wanted));
        wanted
    };
    pairs
        .into_iter()
        .map(|(pair, _)| pair)
        .filter(wanted)
        .collect()
}
