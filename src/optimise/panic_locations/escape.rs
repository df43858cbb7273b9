//! Proves that no pointer to an unpacked location outlives the frame that holds it.
//!
//! The pointer is followed through values, stack slots and calls. Each call that can reach it is
//! followed anew, so that `core::fmt` does not mix up its callers' arguments. The proof fails if the
//! pointer may reach a static, the heap, assembly, native code or a callee that is not known.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::memory::{LENGTH, LOCATION, Memory, NAME, Origin, Origins};
use crate::ir::{
    BlockId, Cfg, Flags, Function, Inst, InstId, Kind, Module, Operand, Value, text, words,
};
use crate::names::demangled;

/// A recursion that carries the pointer ends the proof here.
const DEEPEST: usize = 48;
const MOST_STEPS: usize = 500_000;

/// Intrinsics that neither keep a pointer nor move one.
const HINTS: [&str; 4] = [
    "lifetime.",
    "assume",
    "experimental.noalias.scope.decl",
    "donothing",
];

/// Where the name of a location's file is formatted.
#[derive(Default)]
pub struct Printing {
    /// The functions that are given a pointer to the name's two words, and only read those.
    pub printers: BTreeSet<usize>,
    /// The functions whose mentions of them can lead to that.
    pub users: BTreeSet<usize>,
}

/// Whether what `reader` takes as its last parameter stays in its frame and in those of its callees.
pub fn stays_in_frame(module: &Module, reader: usize) -> bool {
    follow(module, reader, false).is_some()
}

/// `None` unless the location stays in its frame, and its file's name is only moved and formatted.
pub fn printing_of_file(module: &Module, reader: usize) -> Option<Printing> {
    let walk = follow(module, reader, true)?;
    let functions = walk
        .frames
        .iter()
        .map(|it| module.index_of(it.function.name));
    let printing = Printing {
        printers: walk.printers,
        users: functions.collect::<Option<_>>()?,
    };
    // A stand-in can only take the place of a mention in code.
    let is_in_code = printing.printers.is_disjoint(&walk.methods.borrow());
    let has_leaked = [NAME, LENGTH].iter().any(|&it| walk.memory.is_exposed(it));
    (!has_leaked && is_in_code).then_some(printing)
}

fn follow(module: &Module, reader: usize, follows_file: bool) -> Option<Walk<'_>> {
    let function = Some(&module.functions[reader]).filter(|it| it.has_body())?;
    let mut walk = Walk {
        module,
        memory: Memory::default(),
        frames: vec![Frame::of(function)],
        steps: 0,
        printers: BTreeSet::new(),
        methods: RefCell::default(),
    };
    let word = walk.word();
    let location = (walk.memory).add_slot(follows_file.then_some(2 * word + 8), 1);
    let name = [NAME, LENGTH].map(|_| walk.memory.add_slot(None, 1));
    let fields = name.into_iter().zip([word; 2]).filter(|_| follows_file);
    for (field, (origin, bytes)) in (0..).zip(fields.chain([(Origin::Outside, 8)])) {
        let to = walk.memory.moved(location, Some(field * word as i64));
        walk.memory.store(to, Some(bytes), origin);
    }
    let count = function.header.params.len() as u32;
    for place in 0..count {
        let origin = match place + 1 == count {
            true => location,
            false => Origin::Outside,
        };
        walk.add(0, Value::Param(place), [origin]);
    }
    while std::mem::take(&mut walk.memory.has_grown) {
        walk.run(0, 0)?;
        (walk.frames[0].results.clone().into_iter()).for_each(|it| walk.memory.expose(it));
    }
    (!walk.memory.is_exposed(LOCATION)).then_some(walk)
}

fn is_of_name(origin: &Origin) -> bool {
    matches!(origin, Origin::Slot(NAME | LENGTH, _))
}

/// Whether an instruction does no more with an operand than to hand it on.
fn only_moves(inst: &Inst, operand: usize) -> bool {
    inst.operands[operand].offset == 0
        && match inst.kind {
            Kind::Phi | Kind::Ret => true,
            Kind::Store => operand == 0,
            Kind::Cast => matches!(inst.opcode.as_str(), "ptrtoint" | "inttoptr"),
            Kind::Call | Kind::Invoke => operand > 0 && inst.intrinsic().is_none(),
            _ => false,
        }
}

/// One function, as one chain of calls reaches it.
struct Frame<'m> {
    function: &'m Function,
    order: Vec<BlockId>,
    values: FxHashMap<Value, Origins>,
    results: Origins,
    /// The frame of each call and callee.
    callees: FxHashMap<(InstId, usize), usize>,
}

impl<'m> Frame<'m> {
    fn of(function: &'m Function) -> Self {
        Self {
            function,
            order: Cfg::of(function).order,
            values: FxHashMap::default(),
            results: Origins::new(),
            callees: FxHashMap::default(),
        }
    }
}

struct Walk<'m> {
    module: &'m Module,
    memory: Memory,
    frames: Vec<Frame<'m>>,
    steps: usize,
    printers: BTreeSet<usize>,
    /// The functions whose addresses were read from constants.
    methods: RefCell<BTreeSet<usize>>,
}

impl Walk<'_> {
    /// Goes once through a frame's code. `None` if the proof has failed.
    fn run(&mut self, frame: usize, depth: usize) -> Option<()> {
        let function = self.frames[frame].function;
        let mut may_run = vec![false; function.blocks.len()];
        may_run[BlockId::ENTRY.index()] = true;
        let mut pending = self.frames[frame].order.clone();
        // A block that only a later one leads to waits for another turn.
        while let Some(next) = pending.iter().position(|block| may_run[block.index()]) {
            for &id in &function[pending.remove(next)].insts {
                self.steps += 1;
                if depth > DEEPEST || self.steps > MOST_STEPS || self.memory.is_exposed(LOCATION) {
                    return None;
                }
                let result = self.step(frame, id, depth)?;
                self.add(frame, Value::Inst(id), result);
                for block in self.successors(frame, &function[id]) {
                    may_run[block.index()] = true;
                }
            }
        }
        Some(())
    }

    /// Applies an instruction's effects, and gives its result.
    fn step(&mut self, frame: usize, id: InstId, depth: usize) -> Option<Origins> {
        let inst = &self.frames[frame].function[id];
        let operand = |index: usize| self.origins(frame, &inst.operands[index]);
        let all = || (0..inst.operands.len()).flat_map(operand);
        let mut read = (0..inst.operands.len()).filter(|&index| !only_moves(inst, index));
        if read.any(|index| operand(index).iter().any(is_of_name)) {
            return None;
        }
        Some(match inst.kind {
            Kind::Alloca if self.frames[frame].values.contains_key(&Value::Inst(id)) => {
                Origins::new()
            }
            Kind::Alloca => {
                let (bytes, align) = inst.byte_slot().unzip();
                [self.memory.add_slot(bytes, align.unwrap_or(1))].into()
            }
            Kind::Phi | Kind::Cast => all().collect(),
            Kind::Value if inst.opcode == "select" => &operand(1) | &operand(2),
            Kind::Value => all().collect(),
            Kind::Binary => all().map(|it| self.memory.moved(it, None)).collect(),
            Kind::Gep => {
                let stride = (self.module.bytes_of(inst.head))
                    .filter(|_| inst.operands.len() == 2 && inst.flags.contains(Flags::INBOUNDS));
                let bases = operand(0).into_iter();
                // An address may also be the index, from a base of null.
                let indices = (1..inst.operands.len()).flat_map(operand);
                let indices = indices.filter(|it| matches!(it, Origin::Slot(..)));
                (bases.flat_map(|base| self.memory.elements(base, stride)))
                    .chain(indices.map(|it| self.memory.moved(it, None)))
                    .collect()
            }
            Kind::Load => {
                let address = inst.operands[0];
                let bases = self.origins(frame, &Operand::new(address.ty, address.value));
                bases
                    .into_iter()
                    .flat_map(|it| self.load(inst, it))
                    .collect()
            }
            Kind::Store => {
                let (values, places) = (operand(0), operand(1));
                let length = self.module.bytes_of(inst.operands[0].ty);
                for to in places {
                    (values.iter()).for_each(|&value| self.memory.store(to, length, value));
                }
                Origins::new()
            }
            Kind::Ret => {
                let results: Origins = all().collect();
                self.frames[frame].results.extend(results);
                Origins::new()
            }
            Kind::Call | Kind::Invoke => match inst.intrinsic() {
                Some(name) => self.intrinsic(frame, inst, name),
                None => self.call(frame, id, depth)?,
            },
            Kind::Compare | Kind::Br | Kind::Switch | Kind::Unreachable => [Origin::Outside].into(),
            Kind::Other if inst.is_mere_hint() => Origins::new(),
            Kind::Atomic | Kind::Other => self.unknown(all().collect()),
        })
    }

    fn intrinsic(&mut self, frame: usize, call: &Inst, name: &str) -> Origins {
        let arguments = call.arguments();
        let origins: Vec<_> = (arguments.iter().map(|it| self.origins(frame, it))).collect();
        let length = || u64::try_from(arguments[2].integer()?).ok();
        if name.starts_with("memcpy.") || name.starts_with("memmove.") {
            for &to in &origins[0] {
                (origins[1].iter()).for_each(|&from| self.memory.copy(to, from, length()));
            }
        } else if name.starts_with("memset.") {
            for &to in &origins[0] {
                (origins[1].iter()).for_each(|&byte| self.memory.store(to, length(), byte));
            }
        } else if name.starts_with("is.constant.") {
            return [Origin::Outside].into();
        } else if call.is_pure() {
            let all = origins.into_iter().flatten();
            return all.map(|it| self.memory.moved(it, None)).collect();
        } else if !HINTS.iter().any(|hint| name.starts_with(hint)) {
            return self.unknown(origins.into_iter().flatten().collect());
        }
        Origins::new()
    }

    fn call(&mut self, frame: usize, id: InstId, depth: usize) -> Option<Origins> {
        let mut results = Origins::new();
        for operands in self.cases(frame, id) {
            let (callees, arguments) = operands.split_first()?;
            let given: Origins = arguments.iter().flatten().copied().collect();
            let reached = self.memory.reached(given.clone());
            let has_location = reached.first().is_some_and(|&it| it <= LENGTH);
            for &callee in callees {
                if let Some(printer) = self.printer(callee, arguments) {
                    self.printers.insert(printer);
                    results.extend(self.unknown(arguments[1].clone()));
                    continue;
                }
                let Some(callee) = self.body(callee, arguments.len()).filter(|_| has_location)
                else {
                    results.extend(self.unknown(given.clone()));
                    continue;
                };
                let next = self.frames.len();
                let inner = *(self.frames[frame].callees.entry((id, callee))).or_insert(next);
                if inner == next {
                    self.frames.push(Frame::of(&self.module.functions[callee]));
                }
                for (place, argument) in (0..).zip(arguments) {
                    self.add(inner, Value::Param(place), argument.iter().copied());
                }
                self.run(inner, depth + 1)?;
                results.extend(&self.frames[inner].results);
            }
        }
        Some(results)
    }

    /// The callee and the arguments of a call. Where they are read from one element of an array, as
    /// a formatting function and its value are, each element is a case of its own.
    fn cases(&self, frame: usize, id: InstId) -> Vec<Vec<Origins>> {
        let function = self.frames[frame].function;
        let operands = &function[id].operands;
        let as_load = |operand: &Operand| {
            let load = operand.inst().filter(|_| operand.offset == 0)?;
            // In the call's own block, the element cannot change between two loads.
            let is_near = |insts: &[InstId]| insts.contains(&load) && insts.contains(&id);
            (function[load].kind == Kind::Load
                && function.blocks.iter().any(|block| is_near(&block.insts)))
            .then(|| &function[load])
        };
        let Some(element) = as_load(&operands[0]).map(|load| load.operands[0]) else {
            return vec![operands.iter().map(|it| self.origins(frame, it)).collect()];
        };
        let case = |base: Origin| {
            let origins = |operand| match as_load(operand) {
                Some(load) if load.operands[0].value == element.value => self.load(load, base),
                _ => self.origins(frame, operand),
            };
            operands.iter().map(origins).collect()
        };
        let bases = self.origins(frame, &Operand::new(element.ty, element.value));
        bases.into_iter().map(case).collect()
    }

    /// The callee, if it formats a `&str` that is surely the file's name. Its writer may not keep that.
    fn printer(&self, callee: Origin, arguments: &[Origins]) -> Option<usize> {
        let (index, word) = (self.body(callee, arguments.len())?, self.word());
        let holds = |&pair: &Origin, field: u64, slot: usize| {
            let from = self.memory.moved(pair, Some((field * word) as i64));
            self.memory.load(from, Some(word)) == [Origin::Slot(slot, None)].into()
        };
        let [pairs, _] = arguments else { return None };
        if pairs.is_empty()
            || !pairs
                .iter()
                .all(|it| holds(it, 0, NAME) && holds(it, 1, LENGTH))
        {
            return None;
        }
        let function = &self.module.functions[index];
        let only_reads_pair = function.live_insts().all(|inst| {
            let mut uses = (inst.operands.iter()).filter(|it| it.value == Value::Param(0));
            uses.all(|it| inst.kind == Kind::Load && [0, word as i64].contains(&it.offset))
        });
        let name = demangled(function.symbol());
        let is_of_core = name.starts_with("<&")
            && [" as core::fmt::Display>::fmt", " as core::fmt::Debug>::fmt"]
                .iter()
                .any(|it| name.ends_with(it));
        (only_reads_pair && is_of_core && function.header.convention.is_empty()).then_some(index)
    }

    fn word(&self) -> u64 {
        u64::from(self.module.target.pointer_bits() / 8)
    }

    /// The function that an address stands for, if its body is the one that runs.
    fn body(&self, callee: Origin, arguments: usize) -> Option<usize> {
        let Origin::Global(index) = callee else {
            return None;
        };
        let function = self.module.functions.get(index)?;
        let may_be_replaced = words(&function.header.linkage)
            .any(|word| matches!(word, "weak" | "linkonce" | "available_externally"));
        (function.has_body()
            && !may_be_replaced
            && !function.has_attribute("naked")
            && !function.header.variadic
            && function.header.params.len() == arguments)
            .then_some(index)
    }

    fn unknown(&mut self, given: Origins) -> Origins {
        given.into_iter().for_each(|it| self.memory.expose(it));
        [Origin::Outside].into()
    }

    /// What a load gives if its address is an offset from `base`, which may be a constant vtable.
    fn load(&self, load: &Inst, base: Origin) -> Origins {
        let offset = load.operands[0].offset;
        if let Origin::Global(table) = base
            && load.ty == "ptr"
            && let Some(method) = self.module.constant_at(table, offset)
        {
            self.methods.borrow_mut().insert(method);
            return [Origin::Global(method)].into();
        }
        let from = self.memory.moved(base, Some(offset));
        self.memory.load(from, self.module.bytes_of(load.ty))
    }

    /// `core::fmt` tells a pointer from a length by its low bit, and passes the length on.
    fn successors<'i>(&self, frame: usize, inst: &'i Inst) -> &'i [BlockId] {
        match (inst.kind, &inst.blocks[..]) {
            (Kind::Phi, _) => &[],
            (Kind::Br, [taken, other]) => match self.outcome(frame, &inst.operands[0], 0) {
                Some(true) => std::slice::from_ref(taken),
                Some(false) => std::slice::from_ref(other),
                None => &inst.blocks,
            },
            _ => &inst.blocks,
        }
    }

    /// The value of a condition that a [`parity_test`](Self::parity_test) decides.
    fn outcome(&self, frame: usize, condition: &Operand, depth: usize) -> Option<bool> {
        const DEEPEST_CONDITION: usize = 4;
        let inst =
            &self.frames[frame].function[condition.inst().filter(|_| depth < DEEPEST_CONDITION)?];
        let decides = |value: bool, parts: &[Operand]| {
            let mut outcomes = parts.iter().map(|it| self.outcome(frame, it, depth + 1));
            outcomes.any(|it| it == Some(value)).then_some(value)
        };
        match (inst.opcode.as_str(), &inst.operands[..]) {
            ("and", parts) => decides(false, parts),
            ("or", parts) => decides(true, parts),
            ("select", [a, b, c]) if c.integer() == Some(0) => decides(false, &[*a, *b]),
            ("select", [a, b, c]) if b.integer() == Some(1) => decides(true, &[*a, *c]),
            _ => self.parity_test(frame, condition),
        }
    }

    /// The outcome of a test of the low bit of an address that is even.
    fn parity_test(&self, frame: usize, condition: &Operand) -> Option<bool> {
        let function = self.frames[frame].function;
        let test = &function[condition.inst()?];
        let (tested, outcome) = match (test.opcode.as_str(), test.head.as_str()) {
            ("trunc", _) => (test, false),
            ("icmp", predicate @ ("eq" | "ne")) if test.operands[1].integer() == Some(0) => {
                let mask = &function[test.operands[0].inst()?];
                let is_low_bit = mask.opcode == "and" && mask.operands[1].integer() == Some(1);
                is_low_bit.then_some((mask, predicate == "eq"))?
            }
            _ => return None,
        };
        let cast = &function[tested.operands[0].inst()?];
        let addresses = (cast.opcode.starts_with("ptrto")).then(|| &cast.operands[0])?;
        let addresses = self.origins(frame, addresses);
        (!addresses.is_empty() && addresses.iter().all(|&it| self.memory.is_even(it)))
            .then_some(outcome)
    }

    fn origins(&self, frame: usize, operand: &Operand) -> Origins {
        let moved = |&origin| self.memory.moved(origin, Some(operand.offset));
        if operand.literal().is_none() {
            let known = self.frames[frame].values.get(&operand.value);
            return known.into_iter().flatten().map(moved).collect();
        }
        let global = operand
            .address()
            .and_then(|it| self.module.global(text(it)));
        [moved(&global.map_or(Origin::Outside, Origin::Global))].into()
    }

    fn add(&mut self, frame: usize, value: Value, origins: impl IntoIterator<Item = Origin>) {
        let known = self.frames[frame].values.entry(value).or_default();
        for origin in origins {
            self.memory.has_grown |= known.insert(origin);
        }
    }
}
