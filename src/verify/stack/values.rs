//! What is known of the registers and the stack at one instruction.

use super::decode::{Effect, Machine, Register, SCRATCH};
use super::layout::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    Number(u64),
    /// So many bytes above the stack pointer on entry.
    Stack(i64),
    /// As the function was given it.
    Parameter(Parameter),
    /// Read from so many bytes after an unknown address, as a method is from its table.
    Field(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Parameter {
    In(Register),
    OnStack(i64),
}

impl Value {
    /// Whether it may come from the table of a switch.
    pub(super) fn may_be_case(self) -> bool {
        !matches!(self, Self::Parameter(_) | Self::Field(1..))
    }
}

#[derive(Clone)]
pub(super) struct State {
    machine: &'static Machine,
    registers: [Value; SCRATCH + 1],
    /// The places on the stack that hold a parameter or a function's address.
    slots: Vec<(i64, Value)>,
    is_on_new_stack: bool,
}

impl State {
    pub(super) fn on_entry(machine: &'static Machine) -> Self {
        let mut registers = [Value::Unknown; SCRATCH + 1];
        for &register in machine.arguments {
            registers[register] = Value::Parameter(Parameter::In(register));
        }
        registers[machine.stack_pointer] = Value::Stack(0);
        Self {
            machine,
            registers,
            slots: Vec::new(),
            is_on_new_stack: false,
        }
    }

    pub(super) fn depth(&self) -> i64 {
        match self.registers[self.machine.stack_pointer] {
            Value::Stack(offset) => offset.wrapping_neg(),
            _ => unreachable!("`set` keeps the stack pointer known"),
        }
    }

    /// The bytes that the function has on the stack.
    pub(super) fn held(&self) -> u64 {
        self.depth().clamp(0, u32::MAX.into()) as u64
    }

    pub(super) fn is_on_new_stack(&self) -> bool {
        self.is_on_new_stack
    }

    /// Whether a register or a place on the stack has a function's address.
    pub(super) fn holds_function(&self, layout: &Layout<'_>) -> bool {
        let mut values = self
            .registers
            .iter()
            .chain(self.slots.iter().map(|slot| &slot.1));
        values
            .any(|&it| matches!(it, Value::Number(pointer) if layout.pointed_to(pointer).is_some()))
    }

    pub(super) fn get(&self, register: Register) -> Value {
        self.registers[register]
    }

    pub(super) fn set(&mut self, register: Register, value: Value) {
        self.registers[register] = match value {
            _ if register != self.machine.stack_pointer => value,
            Value::Stack(_) => value,
            Value::Number(_) => {
                self.is_on_new_stack = true;
                Value::Stack(0)
            }
            _ => return,
        };
    }

    pub(super) fn push(&mut self, bytes: i64) {
        let offset = self.depth().wrapping_add(bytes).wrapping_neg();
        self.set(self.machine.stack_pointer, Value::Stack(offset));
    }

    pub(super) fn after_call(&mut self) {
        for registers in self.machine.scratch {
            self.registers[registers.clone()].fill(Value::Unknown);
        }
    }

    /// What a callee that is entered now gets for `parameter`.
    pub(super) fn argument(&self, parameter: Parameter) -> Value {
        match parameter {
            Parameter::In(register) => self.get(register),
            Parameter::OnStack(offset) => self.slot(offset.wrapping_sub(self.depth())),
        }
    }

    fn slot(&self, place: i64) -> Value {
        match self.slots.iter().find(|slot| slot.0 == place) {
            Some(slot) => slot.1,
            None if place >= 0 => Value::Parameter(Parameter::OnStack(place)),
            None => Value::Unknown,
        }
    }

    /// Applies an effect on values. Returns the function whose address it stores, if any.
    pub(super) fn apply(&mut self, effect: Effect, layout: &Layout<'_>) -> Option<usize> {
        use Value::{Number, Stack, Unknown};
        let unused_bits = 64 - 8 * self.machine.word as u32;
        let number = |value: u64| Number(value << unused_bits >> unused_bits);
        let signed = |value: u64| (value << unused_bits) as i64 >> unused_bits;
        let add = |value, by: i64| match value {
            Number(value) => number(value.wrapping_add_signed(by)),
            Stack(offset) => Stack(offset.wrapping_add(by)),
            _ if by == 0 => value,
            _ => Unknown,
        };
        let align = |value, bytes: u64| match value {
            Stack(_) => add(
                value,
                -(bytes.saturating_sub(self.machine.stack_alignment) as i64),
            ),
            _ => Unknown,
        };
        let (to, value) = match effect {
            Effect::Set(to, value) => (to, number(value)),
            Effect::SetHigh(to, high) => match self.get(to) {
                Number(low) => (to, Number(low & 0xffff | high << 16)),
                _ => (to, Unknown),
            },
            Effect::Literal(to, address) => (to, layout.word(address).map_or(Unknown, Number)),
            Effect::Forget(to) => (to, Unknown),
            Effect::Add(to, from, by) => (to, add(self.get(from), by)),
            Effect::Sum(to, left, right, times) => match (self.get(left), self.get(right)) {
                // The other may be an index that differs from one turn of a loop to the next.
                (Number(_), Number(0)) | (Number(0), Number(_)) if times == 1 => (to, Unknown),
                (left @ (Number(_) | Stack(_)), Number(by)) => {
                    (to, add(left, signed(by).wrapping_mul(times)))
                }
                (Number(by), right @ Stack(_)) if times == 1 => (to, add(right, signed(by))),
                _ => (to, Unknown),
            },
            Effect::ShiftLeft(to, from, by) => match self.get(from) {
                Number(value) => (to, number(value << by)),
                value => (to, align(value, 1 << by)),
            },
            Effect::Align(to, from, bytes) => (to, align(self.get(from), bytes)),
            Effect::Load(to, base, offset) => match add(self.get(base), offset) {
                Stack(place) => (to, self.slot(place)),
                _ => (to, Value::Field(offset)),
            },
            Effect::Probe(end) if matches!(self.get(end), Stack(_)) => {
                (self.machine.stack_pointer, self.get(end))
            }
            Effect::Store(from, base, offset) => {
                let (value, place) = (self.get(from), add(self.get(base), offset));
                let function = match value {
                    Number(pointer) => layout.pointed_to(pointer),
                    _ => None,
                };
                if let Stack(place) = place {
                    self.slots.retain(|slot| slot.0 != place);
                    if function.is_some() || matches!(value, Value::Parameter(_)) {
                        self.slots.push((place, value));
                    } else if place >= 0 {
                        self.slots.push((place, Unknown));
                    }
                }
                return function;
            }
            _ => return None,
        };
        self.set(to, value);
        None
    }
}
