//! Tells each function which options its `Formatter` can have, so that LLVM drops the padding, pretty
//! printing and float modes that nothing asks for.
//!
//! Options start in the constant template of a `format_args!`, which [`arguments`] pairs with the
//! function of each argument. [`flow`] follows them from there. A pointer that it cannot trace to a
//! formatter's making is left alone.

mod arguments;
mod flow;
mod template;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pass, Switch, is_ordinary};
use crate::llvm::{Global, Masking, Module, Operation, Value};
use flow::Flow;
use template::Options;
pub(super) use template::is_as_expected;

pub const PASS: Pass = Pass {
    name: "formatting",
    applies: |link| {
        (link.opt_level().is_for_size() || link.opt_level().is_for_speed())
            && link.target().has_usual_data()
    },
    switch: Switch::Name,
    run: |program| {
        let changed = specialise(program.module, program.is_whole);
        // The link-time passes decide what to inline by size, so the dead code goes first.
        let passes = "instcombine<no-verify-fixpoint>,simplifycfg,adce";
        (program.module).run_passes_on(&changed, passes, program.machine)?;
        program.module.run_passes("globaldce", program.machine)
    },
};

/// Whether a function that is stored to `address` is an argument of `format_args!` with no options.
pub(super) fn is_plain_argument(address: Value<'_>, word: i64) -> bool {
    arguments::options_at(address, word) == Some(Options::plain())
}

/// An instruction that would touch a formatter's options, if `base` were one.
#[derive(Clone, Copy)]
struct Access<'m> {
    inst: Value<'m>,
    base: Value<'m>,
    /// From the options' start, which may lie within it.
    offset: i64,
    bytes: u64,
}

/// Returns the places of the functions that it has changed.
fn specialise(module: &Module<'_>, is_whole: bool) -> Vec<usize> {
    if !is_as_expected(module) {
        return Vec::new();
    }
    let word = module.pointer_bytes() as i64;
    let code = module.functions().flat_map(|it| it.blocks().flatten());
    let accesses: Vec<_> = code.filter_map(|it| Access::of(it, word)).collect();
    let (loads, stores): (Vec<&Access<'_>>, Vec<_>) = accesses.iter().partition(|it| it.is_load());

    let mut flow = Flow::new(module, is_whole);
    let mut options = flow.solve(accesses.iter().map(|it| it.base));
    // `{:p}` changes the options, and then puts the old ones back.
    let mut changes = FxHashMap::<Global<'_>, (u64, u64)>::default();
    for store in stores {
        if options.contains_key(&store.base) && !store.base.is_stack_slot() {
            let function = store.inst.function().expect("it is an instruction");
            let (changed, restored) = changes.entry(function).or_default();
            let kept = store.kept_bits(word);
            *changed |= store.mask() & !kept & Options::LASTING;
            *restored |= if kept == store.mask() { kept } else { 0 };
        }
    }
    if changes.values().any(|(changed, back)| changed & !back != 0) {
        return Vec::new();
    }
    changes.retain(|_, (changed, _)| *changed != 0);
    if !changes.is_empty() {
        flow.distrust(changes.into_keys().collect());
        options = flow.solve(accesses.iter().map(|it| it.base));
    }

    let mut changed = FxHashSet::default();
    for load in loads {
        let function = load.inst.function().expect("it is an instruction");
        if let Some(options) = options.get(&load.base)
            && options.known() & load.mask() != 0
            && load.is_plain_integer()
            && is_ordinary(function)
        {
            let shift = 8 * load.offset;
            (load.inst).assume_bits(options.known() >> shift, options.ones >> shift);
            changed.insert(function);
        }
    }
    module.places(|it| changed.contains(&it))
}

impl<'m> Access<'m> {
    fn of(inst: Value<'m>, word: i64) -> Option<Self> {
        let size = |value: Value<'m>| Some(value.bytes_in(inst.function()?));
        let (address, bytes) = match inst.operation()? {
            Operation::Load => (inst.operands().next()?, size(inst)?),
            Operation::Store => (inst.as_store()?.1, size(inst.as_store()?.0)?),
            Operation::Call if inst.callee()?.name().starts_with("llvm.mem") => {
                let length = inst.operands().nth(2)?.as_number();
                (inst.operands().next()?, length.unwrap_or(u32::MAX.into()))
            }
            _ => return None,
        };
        let (base, offset) = address.base_and_offset();
        let offset = offset.checked_sub(2 * word)?;
        (offset < 8 && offset.checked_add_unsigned(bytes)? > 0).then_some(Self {
            inst,
            base,
            offset,
            bytes,
        })
    }

    fn is_load(&self) -> bool {
        self.inst.operation() == Some(Operation::Load)
    }

    fn is_within(&self) -> bool {
        self.offset >= 0 && self.offset as u64 + self.bytes <= 8
    }

    fn is_plain_integer(&self) -> bool {
        self.is_within()
            && self.inst.bits() == Some(8 * self.bytes as u32)
            && !self.inst.is_volatile_access()
    }

    /// The bits of the options that it covers.
    fn mask(&self) -> u64 {
        let bytes = (0..8).filter(|&it| it >= self.offset && it < self.offset + self.bytes as i64);
        bytes.fold(0, |mask, byte| mask | 0xff << (8 * byte))
    }

    /// The bits that a store writes as they were read.
    fn kept_bits(&self, word: i64) -> u64 {
        let Some((mut value, _)) = self.inst.as_store().filter(|_| self.is_within()) else {
            return 0;
        };
        let mut kept = !0;
        while let Some(masking) = value.as_masking() {
            match masking {
                Masking::Truncation => {}
                Masking::And(mask) => kept &= mask,
                Masking::Or(mask) => kept &= !mask,
            }
            value = value.operands().next().expect("it has an operand");
        }
        let is_same = |it: &Self| it.is_load() && (it.base, it.offset) == (self.base, self.offset);
        match Self::of(value, word).filter(is_same) {
            Some(_) => (kept << (8 * self.offset)) & self.mask(),
            None => 0,
        }
    }
}
