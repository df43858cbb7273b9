//! The faults that a rewriter could make. Each keeps the IR valid.

use fastrand::Rng;

use crate::ir::{Flags, Function, Inst, InstId, Kind, Operand, Text, Value, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// A function that now calls shared code.
    Caller,
    Shared,
}

pub struct Fault {
    pub name: &'static str,
    pub target: Target,
    /// A false promise does harm only if LLVM acts on it, so running the program may not show it.
    pub is_promise: bool,
    /// Changes the function at the instruction, or gives `None` and leaves it alone.
    pub edit: fn(&mut Spot) -> Option<()>,
}

/// One instruction of a function.
pub struct Spot<'a> {
    pub function: &'a mut Function,
    pub id: InstId,
    pub new_names: &'a [Text],
    pub rng: &'a mut Rng,
}

const fn fault(name: &'static str, target: Target, edit: fn(&mut Spot) -> Option<()>) -> Fault {
    Fault {
        name,
        target,
        is_promise: false,
        edit,
    }
}

const fn promise(name: &'static str, edit: fn(&mut Spot) -> Option<()>) -> Fault {
    Fault {
        is_promise: true,
        ..fault(name, Target::Shared, edit)
    }
}

pub const FAULTS: [Fault; 18] = [
    fault("swapped arguments", Target::Caller, swap_arguments),
    fault("wrong constant argument", Target::Caller, |spot| {
        change_constant(spot.site()?)
    }),
    fault("wrong global or callee", Target::Caller, change_global),
    fault("wrong exit", Target::Caller, take_wrong_exit),
    fault("lost landing pad", Target::Caller, lose_pad),
    fault(
        "lifetime ends before the call",
        Target::Caller,
        end_lifetime_early,
    ),
    fault("wrong constant", Target::Shared, |spot| {
        change_constant(spot.inst())
    }),
    fault("wrong offset", Target::Shared, change_offset),
    fault("inverted branch", Target::Shared, |spot| {
        swap_successors(spot.inst())
    }),
    fault("swapped phi operands", Target::Shared, swap_incoming),
    fault("swapped operands", Target::Shared, swap_operands),
    fault("dropped store", Target::Shared, |spot| {
        spot.drop_if(Kind::Store)
    }),
    fault("dropped call", Target::Shared, |spot| {
        spot.drop_if(Kind::Call)
    }),
    fault("store moved past a call", Target::Shared, delay_store),
    promise("kept `nsw`", keep_nsw),
    promise("stronger alignment", strengthen_alignment),
    promise("false `nounwind`", claim_nounwind),
    promise("smaller stack slot", shrink_slot),
];

fn when(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Spot<'_> {
    fn inst(&mut self) -> &mut Inst {
        &mut self.function[self.id]
    }

    fn is_site(&self, id: InstId) -> bool {
        (self.function[id].callee()).is_some_and(|name| self.new_names.contains(&name))
    }

    /// The instruction, if it calls the new shared code.
    fn site(&mut self) -> Option<&mut Inst> {
        when(self.is_site(self.id)).map(|()| self.inst())
    }

    /// The rest of the block, from the instruction on.
    fn rest(&mut self) -> &mut [InstId] {
        let from_here = |insts: &[InstId]| insts.iter().position(|&id| id == self.id);
        let mut blocks = self.function.blocks.iter_mut();
        let rest =
            blocks.find_map(|block| from_here(&block.insts).map(|at| &mut block.insts[at..]));
        rest.unwrap()
    }

    fn drop_if(&mut self, kind: Kind) -> Option<()> {
        let (dropped, inst) = (self.id, self.inst());
        when(inst.kind == kind && !inst.has_result() && inst.lifetime_marker().is_none())?;
        self.function.remove_where(|id, _| id == dropped);
        Some(())
    }
}

fn differ(a: &Operand, b: &Operand) -> bool {
    a.ty == b.ty && (a.value, a.offset) != (b.value, b.offset)
}

fn swap_arguments(spot: &mut Spot) -> Option<()> {
    let start = spot.rng.usize(..64);
    let arguments = &mut spot.site()?.operands[1..];
    let first = start.checked_rem(arguments.len())?;
    let second = (arguments.iter()).position(|other| differ(other, &arguments[first]))?;
    arguments.swap(first, second);
    Some(())
}

fn change_constant(inst: &mut Inst) -> Option<()> {
    when(inst.kind != Kind::Switch && inst.intrinsic().is_none())?;
    let mut operands = inst.operands.iter_mut().rev();
    let (number, operand) = operands.find_map(|operand| Some((operand.integer()?, operand)))?;
    let other = match operand.ty.as_str() {
        "i1" => (number == 0).to_string(),
        _ => (number ^ 1).to_string(),
    };
    operand.value = Value::Const(text(&other));
    Some(())
}

/// The runtime's functions and tables come in pairs.
fn change_global(spot: &mut Spot) -> Option<()> {
    spot.site()?.operands[1..].iter_mut().find_map(|operand| {
        let name = operand.literal()?;
        let other = match (name.strip_suffix("_a"), name.strip_suffix("_b")) {
            (Some(stem), _) => format!("{stem}_b"),
            (_, stem) => format!("{}_a", stem?),
        };
        operand.value = Value::Const(text(&other));
        Some(())
    })
}

fn take_wrong_exit(spot: &mut Spot) -> Option<()> {
    let index = spot.inst().operands.first()?.inst()?;
    let call = match spot.function[index].opcode.as_str() {
        "extractvalue" => spot.function[index].operands[0].inst()?,
        _ => index,
    };
    when(spot.is_site(call))?;
    swap_successors(spot.inst())
}

fn swap_successors(inst: &mut Inst) -> Option<()> {
    when(matches!(inst.kind, Kind::Br | Kind::Switch))?;
    let other = (inst.blocks.iter()).position(|&block| block != inst.blocks[0])?;
    inst.blocks.swap(0, other);
    Some(())
}

fn lose_pad(spot: &mut Spot) -> Option<()> {
    let [next, pad] = *spot.site()?.blocks else {
        return None;
    };
    when(spot.function.phis(pad).next().is_none())?;
    let (id, call) = (spot.id, spot.inst());
    (call.kind, call.opcode, call.blocks) = (Kind::Call, text("call"), Default::default());
    let function = &mut *spot.function;
    let block = function
        .block_ids()
        .find(|&block| function[block].insts.contains(&id))?;
    function.push(block, Inst::jump(next));
    Some(())
}

fn end_lifetime_early(spot: &mut Spot) -> Option<()> {
    let arguments = spot.site()?.operands.clone();
    let rest = spot.rest().to_vec();
    let ends_argument = |&id: &InstId| {
        let marker = spot.function[id].lifetime_marker();
        arguments
            .iter()
            .any(|argument| marker == Some((argument.value, false)))
    };
    let end = rest.iter().position(ends_argument)?;
    spot.rest()[..=end].rotate_right(1);
    Some(())
}

fn change_offset(spot: &mut Spot) -> Option<()> {
    let inst = spot.inst();
    when(matches!(inst.kind, Kind::Load | Kind::Store))?;
    inst.operands.last_mut()?.offset ^= 4;
    Some(())
}

/// Only constants and parameters are sure to be defined on the other edge.
fn swap_incoming(spot: &mut Spot) -> Option<()> {
    let phi = Some(spot.inst()).filter(|inst| inst.kind == Kind::Phi)?;
    let mut free = phi.operands.iter_mut().filter(|each| each.inst().is_none());
    let first = free.next()?;
    std::mem::swap(free.find(|other| differ(other, first))?, first);
    Some(())
}

fn swap_operands(spot: &mut Spot) -> Option<()> {
    let inst = spot.inst();
    let is_ordered = matches!(
        inst.opcode.as_str(),
        "sub" | "udiv" | "urem" | "lshr" | "fsub"
    ) || (inst.kind == Kind::Compare && inst.head.len() == "ult".len());
    when(is_ordered && differ(&inst.operands[0], &inst.operands[1]))?;
    inst.operands.swap(0, 1);
    Some(())
}

fn delay_store(spot: &mut Spot) -> Option<()> {
    when(spot.inst().kind == Kind::Store)?;
    let rest = spot.rest().to_vec();
    let is_call = |inst: &Inst| inst.kind == Kind::Call && inst.intrinsic().is_none();
    let call = rest.iter().position(|&id| is_call(&spot.function[id]))?;
    spot.rest()[..=call].rotate_left(1);
    Some(())
}

fn keep_nsw(spot: &mut Spot) -> Option<()> {
    let inst = spot.inst();
    when(
        matches!(inst.opcode.as_str(), "add" | "sub" | "mul") && !inst.flags.contains(Flags::NSW),
    )?;
    inst.flags |= Flags::NSW;
    Some(())
}

fn strengthen_alignment(spot: &mut Spot) -> Option<()> {
    let inst = Some(spot.inst()).filter(|inst| matches!(inst.kind, Kind::Load | Kind::Store))?;
    inst.tail = text(", align 16");
    Some(())
}

fn claim_nounwind(spot: &mut Spot) -> Option<()> {
    let call = Some(spot.inst()).filter(|inst| inst.kind == Kind::Call)?;
    when(call.callee()?.starts_with("@risk_") && !spot.function.has_attribute("nounwind"))?;
    let attributes = &mut spot.function.header.attributes;
    *attributes = text(&format!("{attributes} nounwind"));
    Some(())
}

fn shrink_slot(spot: &mut Spot) -> Option<()> {
    let slot = Some(spot.inst()).filter(|inst| inst.kind == Kind::Alloca)?;
    slot.head = text("[8 x i8]");
    Some(())
}
