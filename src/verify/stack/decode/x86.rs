//! x86-64.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use smallvec::smallvec;

use super::Destination::{At, In};
use super::Effect::{self, *};
use super::{Effects, Machine, Register, SCRATCH};

const RSP: Register = 4;
const RBP: Register = 5;

pub(super) static MACHINE: Machine = Machine {
    decode,
    stack_pointer: RSP,
    arguments: &[7, 6, 2, 1, 8, 9],
    scratch: &[0..3, 6..12],
    return_address: 8,
    stack_alignment: 16,
    word: 8,
    code_tag: 0,
    decode_thumb: None,
};

fn decode(bytes: &[u8], at: u64) -> Option<(u64, Effects)> {
    let instruction = Decoder::with_ip(64, bytes, at, DecoderOptions::NONE).decode();
    (!instruction.is_invalid()).then(|| (instruction.len() as u64, effects(&instruction)))
}

/// Of a general register of 32 or 64 bits.
fn number(register: iced_x86::Register) -> Option<Register> {
    let index = (register as usize).checked_sub(iced_x86::Register::EAX as usize)?;
    (index < 32).then_some(index % 16)
}

/// The base and offset of the operand in memory, if it has no other parts.
fn address(instruction: &Instruction) -> Option<(Register, i64)> {
    let is_plain = instruction.memory_index() == iced_x86::Register::None;
    let base = number(instruction.memory_base()).filter(|_| is_plain)?;
    Some((base, instruction.memory_displacement64() as i64))
}

fn read(instruction: &Instruction, operand: u32, to: Register) -> Effect {
    match instruction.op_kind(operand) {
        OpKind::Register => {
            number(instruction.op_register(operand)).map_or(Forget(to), |from| Add(to, from, 0))
        }
        OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
            Literal(to, instruction.ip_rel_memory_address())
        }
        OpKind::Memory => address(instruction).map_or(Forget(to), |(base, by)| Load(to, base, by)),
        _ => (instruction.try_immediate(operand)).map_or(Forget(to), |value| Set(to, value)),
    }
}

fn effects(it: &Instruction) -> Effects {
    let register = |operand| {
        let is_register = operand < it.op_count() && it.op_kind(operand) == OpKind::Register;
        number(it.op_register(operand)).filter(|_| is_register)
    };
    let near = (it.op0_kind() == OpKind::NearBranch64).then(|| it.near_branch64());
    let constant = it.try_immediate(1).ok().map(|value| value as i64);
    let (mnemonic, first) = (it.mnemonic(), register(0));
    smallvec![match (mnemonic, first, near) {
        (Mnemonic::Call, _, Some(target)) => Call(At(target)),
        (Mnemonic::Jmp, _, Some(target)) => Jump(At(target)),
        (_, _, Some(target)) => Branch(target),
        (Mnemonic::Call, ..) => return smallvec![read(it, 0, SCRATCH), Call(In(SCRATCH))],
        (Mnemonic::Jmp, ..) => return smallvec![read(it, 0, SCRATCH), Jump(In(SCRATCH))],
        (Mnemonic::Ret, ..) => Return,
        (Mnemonic::Ud2 | Mnemonic::Int3 | Mnemonic::Hlt, ..) => Trap,
        (Mnemonic::Nop, ..) => Padding,
        (Mnemonic::Push, ..) => {
            return smallvec![
                read(it, 0, SCRATCH),
                Add(RSP, RSP, -8),
                Store(SCRATCH, RSP, 0)
            ];
        }
        (Mnemonic::Pushfq, ..) => Add(RSP, RSP, -8),
        (Mnemonic::Pop | Mnemonic::Popfq, ..) => {
            return smallvec![Load(first.unwrap_or(SCRATCH), RSP, 0), Add(RSP, RSP, 8)];
        }
        (Mnemonic::Leave, ..) => return smallvec![Add(RSP, RBP, 8), Forget(RBP)],
        (Mnemonic::Mov, Some(to), _) => read(it, 1, to),
        (Mnemonic::Mov, ..) if it.op0_kind() == OpKind::Memory => {
            let store = address(it).map(|(base, by)| Store(SCRATCH, base, by));
            return [read(it, 1, SCRATCH)].into_iter().chain(store).collect();
        }
        (Mnemonic::Lea, Some(to), _) if it.is_ip_rel_memory_operand() => {
            Set(to, it.ip_rel_memory_address())
        }
        (Mnemonic::Lea, Some(to), _) => {
            address(it).map_or(Forget(to), |(base, by)| Add(to, base, by))
        }
        (Mnemonic::Add | Mnemonic::Sub, Some(to), _) => {
            let sign = if mnemonic == Mnemonic::Add { 1 } else { -1 };
            return smallvec![read(it, 1, SCRATCH), Sum(to, to, SCRATCH, sign)];
        }
        (Mnemonic::And, Some(RSP), _) => Align(RSP, RSP, constant.unwrap_or(-1).unsigned_abs()),
        (Mnemonic::Cmp, Some(RSP), _) => return register(1).map(Probe).into_iter().collect(),
        (Mnemonic::Cmp | Mnemonic::Test, ..) => return smallvec![],
        (_, Some(to), _) => Forget(to),
        _ => return smallvec![],
    }]
}
