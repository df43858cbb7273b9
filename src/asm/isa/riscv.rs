//! 32-bit RISC-V.

use smallvec::{SmallVec, smallvec};

use super::{
    Binds, Flow, Instruction, Move, Scratch, Stack, has_private_convention, is_block, names_code,
};

/// These overwrite their first operand, and read the others.
const WRITE_FIRST: &[&str] = &[
    "add", "addi", "and", "andi", "andn", "clz", "cpop", "ctz", "div", "divu", "lb", "lbu", "lh",
    "lhu", "li", "lui", "lw", "max", "maxu", "min", "minu", "mul", "mulh", "mulhsu", "mulhu", "mv",
    "neg", "not", "or", "ori", "orn", "rem", "remu", "rev8", "rol", "ror", "rori", "seqz",
    "sext.b", "sext.h", "sgtz", "sh1add", "sh2add", "sh3add", "sll", "slli", "slt", "slti",
    "sltiu", "sltu", "sltz", "snez", "sra", "srai", "srl", "srli", "sub", "xnor", "xor", "xori",
    "zext.b", "zext.h",
];
const STORES: &[&str] = &["sb", "sh", "sw"];
const CALLEE_SAVED: &[&str] = &[
    "ra", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
];

pub(super) fn decode(mut it: Instruction<'_>) -> Instruction<'_> {
    let (mnemonic, operands) = (it.mnemonic(), it.operands());
    let words: SmallVec<[&str; 4]> = operands
        .split([',', ' ', '(', ')'])
        .filter(|w| !w.is_empty())
        .collect();
    let (first, last) = (
        words.first().copied(),
        words.last().copied().unwrap_or_default(),
    );
    let is_ordinary = words.len() == 1 && !has_private_convention(last);
    let mut go = |flow, reads, movable| {
        (it.flow, it.reads, it.movable, it.stack) = (flow, reads, movable, Stack::Untouched);
    };
    match mnemonic {
        "ret" => go(Flow::Return, Scratch::LINK, true),
        "call" if is_ordinary => go(Flow::Call(Some(last)), Scratch::empty(), true),
        // Through a link register, `jr` would be taken for a return.
        "jalr" if is_ordinary => go(Flow::Call(None), named(&words), named(&words).is_empty()),
        "call" => go(Flow::Call(Some(last)), Scratch::all(), false),
        "tail" if is_ordinary => go(Flow::TailCall(Some(last)), Scratch::LINK, true),
        "tail" => go(Flow::TailCall(Some(last)), Scratch::all(), false),
        "jr" => go(Flow::Computed, Scratch::LINK | named(&words), is_ordinary),
        "j" if is_block(last) => go(Flow::Jump(last), Scratch::empty(), false),
        "jump" if first.is_some_and(is_block) => go(Flow::Jump(words[0]), Scratch::empty(), false),
        _ if mnemonic.starts_with('b') && is_block(last) => {
            go(Flow::Branch(last), named(&words), false);
        }
        "unimp" => go(Flow::Trap, Scratch::empty(), false),
        _ if STORES.contains(&mnemonic) => go(Flow::Next, named(&words), is_absolute(operands)),
        _ if WRITE_FIRST.contains(&mnemonic) && words.len() > 1 => {
            go(Flow::Next, named(&words[1..]), is_absolute(operands));
            it.writes = named(&words[..1]);
            it.stack = stack(mnemonic, &words);
        }
        _ if mnemonic.starts_with("lr.") => it.binds = Binds::Reservation,
        _ if mnemonic.starts_with("sc.") => it.binds = Binds::EndOfReservation,
        _ => {}
    }
    if matches!(mnemonic, "call" | "jalr") && is_ordinary {
        it.writes = Scratch::all();
    }
    // The assembler leaves eight bytes, which the linker relaxes.
    if matches!(mnemonic, "call" | "tail") {
        it.size = 4;
    }
    it
}

pub(super) fn as_move(it: &Instruction) -> Option<Move> {
    const MOVES: [&str; 10] = [
        "li", "lui", "mv", "addi", "add", "sub", "slli", "lw", "lbu", "lhu",
    ];
    // Of `8(sp)` the register, and of `%lo(symbol)` or a number nothing.
    let names = it.operands().split(", ").filter_map(|operand| {
        let is_constant = operand.starts_with(|c: char| !c.is_ascii_alphabetic());
        match operand.rsplit_once('(') {
            Some((offset, base)) if !matches!(offset, "%lo" | "%hi") => base.strip_suffix(')'),
            _ => (!is_constant).then_some(operand),
        }
    });
    let number = |name: &str| match name.split_at_checked(1)? {
        ("s", "p") => Some(48),
        (kind, digits) => Some(16 * "ast".find(kind)? as u32 + digits.parse::<u32>().ok()? % 16),
    };
    let loads = matches!(it.mnemonic(), "lw" | "lbu" | "lhu");
    Move::new(names, number, loads).filter(|_| MOVES.contains(&it.mnemonic()))
}

fn stack(mnemonic: &str, words: &[&str]) -> Stack {
    match (mnemonic, words) {
        ("addi", ["sp", "sp", amount]) => match amount.parse() {
            Ok(bytes @ 1..) => Stack::Release {
                restores: SmallVec::new(),
                bytes,
            },
            _ => Stack::Other,
        },
        (_, ["sp" | "gp" | "tp", ..]) => Stack::Other,
        ("lw", [register, offset, "sp"]) => {
            match (
                CALLEE_SAVED.iter().find(|saved| *saved == register),
                offset.parse(),
            ) {
                (Some(name), Ok(offset)) => Stack::Release {
                    restores: smallvec![(*name, offset)],
                    bytes: 0,
                },
                _ => Stack::Untouched,
            }
        }
        _ => Stack::Untouched,
    }
}

/// `%pcrel_lo` and the thread-local relocations belong to one particular other instruction.
fn is_absolute(operands: &str) -> bool {
    let plain = |rest: &str| rest.starts_with("hi(") || rest.starts_with("lo(");
    operands.split('%').skip(1).all(plain) && !names_code(operands)
}

fn named(words: &[&str]) -> Scratch {
    let register = |word: &&str| match *word {
        "ra" => Scratch::LINK,
        "t0" => Scratch::SECOND_LINK,
        "t1" => Scratch::VENEER,
        _ => Scratch::empty(),
    };
    words.iter().map(register).collect()
}
