//! Estimates the bytes that an instruction or function becomes on one target.

use crate::ir::{Function, Inst, Kind, Module, Operand, Text, words};
use crate::target::{Charge, Costs};

#[derive(Clone, Copy)]
pub struct CostModel {
    pub target: &'static Costs,
    word_bits: u32,
}

impl CostModel {
    pub fn new(module: &Module) -> Self {
        Self {
            target: module.target.costs(),
            word_bits: module.target.pointer_bits(),
        }
    }

    pub fn weight(&self, charge: Charge) -> f32 {
        self.target.weights[charge as usize]
    }

    /// What a function costs besides its instructions. One that saves registers also describes that.
    pub fn overhead(&self, has_frame: bool) -> f32 {
        let frame = self.weight(Charge::Frame) + self.target.unwind_entry * 0.75;
        self.weight(Charge::Function)
            + self.target.unwind_entry
            + if has_frame { frame } else { 0.0 }
    }

    pub fn function(&self, function: &Function) -> f32 {
        let body: f32 = function
            .live_insts()
            .map(|inst| self.inst(function, inst))
            .sum();
        body + self.overhead(self.has_frame(function))
    }

    /// Whether it calls anything other than by a final jump.
    pub fn has_frame(&self, function: &Function) -> bool {
        let mut calls = function.live_insts().filter(|inst| self.makes_call(inst));
        let first = calls.next();
        let jumps = |call: &Inst| {
            let mut after = function
                .live_insts()
                .skip_while(|&inst| !std::ptr::eq(inst, call))
                .skip(1);
            after.next().is_some_and(|next| next.kind == Kind::Ret)
                && self.all_words(call.arguments()) <= self.target.argument_registers
                && !function.live_insts().any(|inst| inst.kind == Kind::Alloca)
        };
        first.is_some_and(|call| calls.next().is_some() || !jumps(call))
    }

    pub fn inst(&self, function: &Function, inst: &Inst) -> f32 {
        let mut bytes = 0.0;
        self.charges(function, inst, &mut |charge, count| {
            bytes += self.weight(charge) * count as f32
        });
        bytes
    }

    /// Putting an operand in an argument register.
    pub fn argument(&self, function: &Function, operand: &Operand) -> f32 {
        let mut bytes = 0.0;
        self.argument_charges(function, operand, &mut |charge, count| {
            bytes += self.weight(charge) * count as f32
        });
        bytes
    }

    /// How many registers a value of this type fills.
    pub fn words(&self, ty: Text) -> u32 {
        match ty.as_str() {
            "void" | "" => 0,
            "double" => 64 / self.word_bits,
            aggregate if aggregate.starts_with('{') => words(&aggregate[1..])
                .map(|member| self.words(member.into()))
                .sum(),
            array if array.starts_with('[') => array[1..]
                .split(' ')
                .next()
                .and_then(|n| n.parse().ok())
                .unwrap_or(1),
            other => other
                .strip_prefix('i')
                .and_then(|bits| bits.parse::<u32>().ok())
                .map_or(1, |bits| bits.div_ceil(self.word_bits)),
        }
    }

    pub fn all_words(&self, operands: &[Operand]) -> u32 {
        operands.iter().map(|operand| self.words(operand.ty)).sum()
    }

    pub fn makes_call(&self, inst: &Inst) -> bool {
        match inst.intrinsic() {
            Some(name) => name.starts_with("mem") && self.copied_words(inst).is_none(),
            None => inst.call.is_some(),
        }
    }

    /// The size of a copy or fill that is short enough to be done in line.
    fn copied_words(&self, inst: &Inst) -> Option<u32> {
        let bytes = u32::try_from(inst.operands.get(3)?.integer()?).ok()?;
        let limit = if self.word_bits == 64 { 64 } else { 16 };
        (bytes <= limit).then(|| bytes.div_ceil(self.word_bits / 8))
    }

    pub fn charges(&self, function: &Function, inst: &Inst, charge: &mut impl FnMut(Charge, u32)) {
        let width = self.words(inst.operands.first().map_or(inst.ty, |operand| operand.ty));
        let shifts = matches!(inst.opcode.as_str(), "shl" | "lshr" | "ashr")
            || inst.intrinsic().is_some_and(|name| name.starts_with("fsh"));
        let result = self.words(inst.ty);
        match inst.kind {
            _ if inst.lifetime_marker().is_some() => return,
            Kind::Call | Kind::Invoke if self.makes_call(inst) => {
                charge(Charge::Call, 1);
                let passed = if inst.intrinsic().is_some() {
                    &inst.operands[1..4]
                } else {
                    inst.arguments()
                };
                charge(
                    Charge::Store,
                    self.all_words(passed)
                        .saturating_sub(self.target.argument_registers),
                );
                return passed
                    .iter()
                    .for_each(|argument| self.argument_charges(function, argument, charge));
            }
            _ if shifts && result > 1 => charge(Charge::WideShift, result),
            Kind::Call if inst.intrinsic().is_some_and(|name| name.starts_with("mem")) => {
                charge(Charge::CopiedWord, self.copied_words(inst).unwrap_or(0));
            }
            Kind::Call | Kind::Invoke => charge(Charge::Multiply, result.max(1)),
            Kind::Binary
                if inst.opcode.contains("mul")
                    || inst.opcode.contains("div")
                    || inst.opcode.contains("rem") =>
            {
                charge(Charge::Multiply, width * width);
            }
            Kind::Binary if width > 1 && matches!(inst.opcode.as_str(), "add" | "sub") => {
                charge(Charge::WideArithmetic, width)
            }
            Kind::Binary => charge(Charge::Arithmetic, width),
            Kind::Compare => charge(Charge::Compare, width),
            Kind::Cast if inst.opcode.ends_with("ext") || inst.opcode.contains("fp") => {
                charge(Charge::Extend, 1)
            }
            Kind::Value if inst.opcode == "select" => charge(Charge::Select, result),
            Kind::Value if inst.opcode.contains("element") || inst.opcode.contains("vector") => {
                charge(Charge::Arithmetic, 1)
            }
            Kind::Gep => charge(Charge::Index, 1),
            Kind::Load => charge(Charge::Load, result),
            Kind::Store => charge(Charge::Store, width),
            Kind::Atomic => charge(Charge::Atomic, 1),
            Kind::Phi => charge(
                Charge::PhiInput,
                result * (inst.operands.len() as u32).saturating_sub(1),
            ),
            Kind::Br if inst.operands.is_empty() => charge(Charge::Jump, 1),
            Kind::Br => charge(Charge::Branch, 1),
            Kind::Switch => return charge(Charge::Case, inst.operands.len() as u32 - 1),
            Kind::Unreachable => charge(Charge::Trap, 1),
            Kind::Other => charge(Charge::Pad, 1),
            Kind::Cast | Kind::Value | Kind::Alloca | Kind::Ret => {}
        }
        let skipped = usize::from(inst.call.is_some());
        inst.operands[skipped..]
            .iter()
            .for_each(|operand| self.operand_charges(operand, charge));
    }

    fn argument_charges(
        &self,
        function: &Function,
        operand: &Operand,
        charge: &mut impl FnMut(Charge, u32),
    ) {
        if matches!(
            operand.literal().map(|literal| literal.as_str()),
            Some("poison" | "undef")
        ) {
            return;
        }
        charge(Charge::Argument, self.words(operand.ty));
        let is_slot = operand
            .inst()
            .is_some_and(|id| function[id].kind == Kind::Alloca);
        if is_slot || (operand.offset != 0 && operand.literal().is_none()) {
            charge(Charge::SlotAddress, 1);
        }
        self.operand_charges(operand, charge);
    }

    fn operand_charges(&self, operand: &Operand, charge: &mut impl FnMut(Charge, u32)) {
        let number_as_address = || {
            let cast = operand.literal()?.as_str().strip_prefix("inttoptr (")?;
            cast.split(' ').nth(1)?.parse().ok()
        };
        match operand.integer().or_else(number_as_address) {
            Some(number) if number.unsigned_abs() < self.target.small_number as u128 => {
                charge(Charge::SmallNumber, 1)
            }
            Some(number) => charge(
                Charge::LargeNumber,
                if number.unsigned_abs() >> 32 == 0 {
                    1
                } else {
                    2
                },
            ),
            None if operand.global().is_some() => charge(Charge::Global, 1),
            None if operand.offset.abs() >= self.target.near_offset => charge(Charge::FarOffset, 1),
            None => {}
        }
    }
}
