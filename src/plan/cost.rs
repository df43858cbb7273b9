//! Estimates the bytes that an instruction or function becomes on one target.

use super::weights::{self, Charge, Weights};
use crate::snapshot::{Function, Inst, Kind, Module, Operand, Text, words};

#[derive(Clone, Copy)]
pub struct CostModel {
    weights: &'static Weights,
    word_bits: u32,
    pub argument_registers: u32,
    pub result_registers: u32,
    /// A direct call, after the linker has relaxed it.
    pub call: f32,
    /// A copy from one register to another.
    pub copy: f32,
    /// A store to the stack, or a load from it.
    pub spill: f32,
    /// The bytes by which one rewrite may grow a stack frame.
    pub frame_allowance: u64,
    /// The bytes that are worth making one loop 1% slower. A byte is a far larger part of a
    /// firmware image.
    bytes_per_percent: f32,
    /// The most instructions that a call adds to its caller's trip. Much of `std` has a long path
    /// that seldom runs, such as flushing a buffer, and would make a tight loop look slow.
    pub longest_call: f32,
    /// The unwind tables' share for one more function.
    unwind_entry: f32,
    /// Offsets and numbers below these fit in the short encodings.
    near_offset: i64,
    small_number: i128,
}

impl CostModel {
    pub fn new(module: &Module) -> Self {
        let triple = module.triple.as_str();
        let is_hosted = module.pointer_bits == 64;
        let thumb2 = Self {
            weights: &weights::THUMB2,
            word_bits: module.pointer_bits,
            argument_registers: 4,
            result_registers: 4,
            call: 4.0,
            copy: 2.0,
            spill: 2.0,
            frame_allowance: if is_hosted { 1024 } else { 128 },
            bytes_per_percent: if is_hosted { 60.0 } else { 8.0 },
            longest_call: if is_hosted { 400.0 } else { f32::INFINITY },
            unwind_entry: 0.0,
            near_offset: 124,
            small_number: 256,
        };
        let arch = triple.split('-').next().unwrap_or(triple);
        match arch {
            "thumbv6m" | "thumbv8m.base" => Self {
                weights: &weights::THUMB1,
                ..thumb2
            },
            "riscv32" => Self {
                weights: &weights::RISCV32,
                argument_registers: 8,
                result_registers: 2,
                small_number: 2048,
                ..thumb2
            },
            "aarch64" => Self {
                weights: &weights::AARCH64,
                argument_registers: 8,
                result_registers: 8,
                copy: 4.0,
                spill: 4.0,
                unwind_entry: 36.0,
                near_offset: 4096,
                small_number: 4096,
                ..thumb2
            },
            "x86_64" => Self {
                weights: &weights::X86_64,
                argument_registers: 6,
                result_registers: 3,
                call: 5.0,
                copy: 3.0,
                spill: 5.0,
                unwind_entry: 28.0,
                near_offset: 128,
                small_number: 128,
                ..thumb2
            },
            "wasm32" => Self {
                weights: &weights::WASM32,
                argument_registers: 1000,
                result_registers: 1,
                call: 3.0,
                spill: 7.0,
                near_offset: 128,
                small_number: 64,
                ..thumb2
            },
            _ => thumb2,
        }
    }

    /// The bytes that one more instruction run at this [`Heat`](super::Heat) is worth.
    pub fn time_price(&self, heat: f32) -> f32 {
        self.bytes_per_percent * 100.0 * heat
    }

    pub fn weight(&self, charge: Charge) -> f32 {
        self.weights[charge as usize]
    }

    /// What a function costs besides its instructions. One that saves registers also describes that.
    pub fn overhead(&self, has_frame: bool) -> f32 {
        let frame = self.weight(Charge::Frame) + self.unwind_entry * 0.75;
        self.weight(Charge::Function) + self.unwind_entry + if has_frame { frame } else { 0.0 }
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
                && self.all_words(call.arguments()) <= self.argument_registers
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

    /// With `weight` times the usual price on run time.
    pub fn weighing_time(self, weight: f32) -> Self {
        Self {
            bytes_per_percent: self.bytes_per_percent * weight,
            ..self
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

    pub(super) fn charges(
        &self,
        function: &Function,
        inst: &Inst,
        charge: &mut impl FnMut(Charge, u32),
    ) {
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
                        .saturating_sub(self.argument_registers),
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
            Some(number) if number.unsigned_abs() < self.small_number as u128 => {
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
            None if operand.offset.abs() >= self.near_offset => charge(Charge::FarOffset, 1),
            None => {}
        }
    }
}
