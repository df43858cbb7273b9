//! Returns a small result in registers, where Rust's calling convention returns it through memory.
//!
//! Each field gets a register of its own if there are enough. Otherwise the fields share words.

use indexmap::IndexSet;

use super::{Pass, Switch, may_reshape};
use crate::error::Result;
use crate::llvm::{Form, Global, Machine, Module, Operation, Piece, Value};

pub const PASS: Pass = Pass {
    name: "small-results",
    applies: |link| {
        let level = link.opt_level();
        (level.is_for_size() || level.is_for_speed())
            && !link.target().is_wasm()
            && link.target().has_usual_data()
    },
    switch: Switch::Name,
    run: |program| {
        let link = program.link;
        run(program.module, program.machine, |it| may_reshape(it, link))
    },
};

/// What takes the stores and loads away.
const CLEAN_UP: &str = "sroa,early-cse,instcombine<no-verify-fixpoint>";

/// A function's result may come from its callee's, which has to be in registers first.
const ROUNDS: usize = 4;

pub(super) fn run(
    module: &mut Module<'_>,
    machine: &Machine,
    may_edit: impl Fn(Global<'_>) -> bool,
) -> Result<()> {
    let registers = Registers {
        count: machine.settings().target.costs().result_registers as usize,
        bytes: module.pointer_bytes() as u64,
    };
    let mut changed = IndexSet::new();
    for _ in 0..ROUNDS {
        let returning = module.functions().filter(|&it| result_of(it).is_some());
        for name in Vec::from_iter(returning.map(|it| it.name().into_owned())) {
            let Some(function) = module.function(&name) else {
                continue;
            };
            let calls = function.value().users();
            let touched = Vec::from_iter(
                calls
                    .iter()
                    .filter_map(|it| it.function())
                    .chain([function]),
            );
            if touched.iter().copied().all(&may_edit)
                && let Some(pieces) = prepare(function, registers)
            {
                changed.extend(touched.iter().map(|it| it.name().into_owned()));
                module.return_in_registers(&name, &pieces);
            }
        }
    }
    let places = module.places(|it| changed.contains(&*it.name()));
    module.run_passes_on(&places, CLEAN_UP, machine)
}

#[derive(Clone, Copy)]
struct Registers {
    count: usize,
    bytes: u64,
}

/// One use of the memory behind a pointer.
struct Access<'m> {
    inst: Value<'m>,
    start: u64,
    end: u64,
    /// What is loaded or stored. A copy and a fill have none.
    value: Option<Value<'m>>,
}

/// The parameter through which a function returns. What was there before the call is never read again.
fn result_of(function: Global<'_>) -> Option<Value<'_>> {
    let first = function.parameters().next()?;
    // LLVM takes `sret` from a local function. Compilers give the rest to nothing but a result.
    let marks = ["dead_on_unwind", "writable", "noalias"];
    (marks.iter().all(|it| first.has_attribute(it)) && first.value().is_pointer())
        .then(|| first.value())
}

/// The pieces of a result that is better off in registers. Its stores are made ready for that.
fn prepare(function: Global<'_>, registers: Registers) -> Option<Vec<Piece>> {
    if !function.may_change_result() || function.calls().any(Value::must_jump) {
        return None;
    }
    let accesses = accesses(result_of(function)?, function, |_, _| false)?;
    let pieces = pieces(&accesses, registers)?;
    // Code that cannot run may write past the result.
    let size = (function.parameters().next()?).attribute_number("dereferenceable")?;
    if accesses.iter().any(|it| it.end > size) || gain(function, &accesses, &pieces) <= 0 {
        return None;
    }
    for access in accesses.iter().filter(|it| it.inst.as_store().is_some()) {
        if pieces
            .iter()
            .any(|it| access.meets(it) && !access.covers(it))
        {
            access.inst.freeze_stored();
        }
    }
    Some(pieces)
}

/// `None` if the pointer has any other use than at a fixed offset, but for those that `is_harmless` accepts.
fn accesses<'m>(
    pointer: Value<'m>,
    function: Global<'m>,
    is_harmless: impl Fn(Value<'m>, usize) -> bool,
) -> Option<Vec<Access<'m>>> {
    let (mut pending, mut found) = (vec![(pointer, 0u64)], Vec::new());
    while let Some((pointer, start)) = pending.pop() {
        for (inst, place) in pointer.uses() {
            let value = match (inst.operation()?, place) {
                _ if is_harmless(inst, place) => continue,
                (Operation::Load, 0) if inst.is_simple_access() => Some(inst),
                (Operation::Store, 1) if inst.is_simple_access() => Some(inst.as_store()?.0),
                (Operation::Call, _) => None,
                _ => {
                    pending.push((inst, start.checked_add_signed(inst.as_offset()?.1)?));
                    continue;
                }
            };
            let bytes =
                value.map_or_else(|| inst.bulk_bytes(), |it| Some(it.stored_bytes(function)));
            found.push(Access {
                inst,
                start,
                end: start.checked_add(bytes?)?,
                value,
            });
        }
    }
    Some(found)
}

impl Access<'_> {
    fn meets(&self, piece: &Piece) -> bool {
        self.start < piece.offset + piece.bytes && piece.offset < self.end
    }

    fn covers(&self, piece: &Piece) -> bool {
        self.start <= piece.offset && piece.offset + piece.bytes <= self.end
    }
}

fn pieces(accesses: &[Access<'_>], registers: Registers) -> Option<Vec<Piece>> {
    let word = registers.bytes;
    if accesses
        .iter()
        .any(|it| it.end - it.start > word * registers.count as u64)
    {
        return None;
    }
    let mut parts = Vec::new();
    for access in accesses.iter().filter(|it| it.start < it.end) {
        let words = (access.start / word..access.end.div_ceil(word)).map(|it| it * word);
        parts.extend(words.map(|it| (access.start.max(it), access.end.min(it + word))));
    }
    parts.sort_unstable();
    let join = |belongs: &dyn Fn((u64, u64), u64) -> bool| {
        let mut joined = parts.clone();
        joined.dedup_by(|next, last| {
            let joins = belongs(*last, next.0);
            last.1 = last.1.max(if joins { next.1 } else { 0 });
            joins
        });
        Some(joined).filter(|it| (1..=registers.count).contains(&it.len()))
    };
    let fields = join(&|last, next| next < last.1);
    let ranges =
        fields.or_else(|| join(&|last, next| last.0 / word == next / word || next < last.1))?;
    let piece = |(start, end): (u64, u64)| {
        let mut piece = Piece {
            offset: start,
            bytes: end - start,
            form: Form::Integer,
        };
        let values = Vec::from_iter(
            accesses
                .iter()
                .filter(|it| it.meets(&piece))
                .map(|it| it.value),
        );
        if piece.bytes == word && values.iter().flatten().any(|it| it.is_pointer()) {
            piece.form = Form::Pointer;
        } else if piece.bytes < word && values.iter().all(|it| it.is_some_and(is_tag)) {
            piece.form = Form::Extended;
        }
        piece
    };
    Some(ranges.into_iter().map(piece).collect())
}

/// Whether a value is one of some numbers, as a variant's is.
fn is_tag(value: Value<'_>) -> bool {
    let is_number = |it: &Value<'_>| it.as_number().is_some();
    is_number(&value) || value.choices().is_some_and(|it| it.iter().any(is_number))
}

/// In bytes, roughly. A caller gains only if its copy of the result can live in registers too.
fn gain<'m>(function: Global<'m>, accesses: &[Access<'_>], pieces: &[Piece]) -> i64 {
    let is_harmless = |inst: Value<'_>, place| {
        inst.is_lifetime_marker() || place == 0 && inst.callee().and_then(result_of).is_some()
    };
    let of_call = |call: &Value<'m>| {
        let base = call.operands().next()?.base_and_offset().0;
        let caller = call.function()?;
        (base.is_stack_slot() || result_of(caller) == Some(base))
            .then(|| self::accesses(base, caller, is_harmless))?
    };
    let calls = function.value().users();
    let gains = calls.iter().map(|call| match of_call(call) {
        Some(_) => 3,
        None => 1 - 2 * pieces.len() as i64,
    });
    2 + accesses.len() as i64 + gains.sum::<i64>()
}
