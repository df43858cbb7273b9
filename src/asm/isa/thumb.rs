//! Thumb for the M profile, in unified syntax.

use smallvec::SmallVec;

use super::{
    Binds, Flow, Instruction, Move, Scratch, Stack, has_private_convention, is_block, names_code,
    split,
};

/// These overwrite their first operand. All may also carry the flag-setting `s`.
const WRITE_FIRST: &[&str] = &[
    "adc", "add", "addw", "and", "asr", "bic", "clz", "eor", "ldr", "ldrb", "ldrd", "ldrh",
    "ldrsb", "ldrsh", "lsl", "lsr", "mla", "mls", "mov", "movw", "mul", "mvn", "orn", "orr",
    "rbit", "rev", "rev16", "revsh", "ror", "rrx", "rsb", "sbc", "sbfx", "sdiv", "smull", "sub",
    "subw", "sxtb", "sxth", "ubfx", "udiv", "umull", "uxtb", "uxth", "uxtab", "uxtah", "sxtab",
    "sxtah",
];
/// Of those, the ones whose two-operand form does not read the first.
const UNARY: &[&str] = &[
    "clz", "mov", "movw", "mvn", "rbit", "rev", "rev16", "revsh", "rrx", "sxtb", "sxth", "uxtb",
    "uxth",
];
/// These are taken to read every register that they name.
const READ_ALL: &[&str] = &[
    "bfc", "bfi", "cmn", "cmp", "ldm", "movt", "smlal", "stm", "str", "strb", "strd", "strh",
    "teq", "tst", "umaal", "umlal", "vabs", "vadd", "vcmp", "vcvt", "vdiv", "vldr", "vmla", "vmls",
    "vmov", "vmrs", "vmul", "vneg", "vnmul", "vsqrt", "vstr", "vsub",
];
const CONDITIONS: &[&str] = &[
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
];
const CALLEE_SAVED: &[&str] = &[
    "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "lr", "d8", "d9", "d10", "d11", "d12", "d13",
    "d14", "d15",
];

pub(super) fn decode(mut it: Instruction<'_>) -> Instruction<'_> {
    let operands = it.operands();
    let full = it.mnemonic().split('.').next().unwrap_or_default();
    let base = match full.len().checked_sub(2) {
        Some(length) if it.predicated => &full[..length],
        _ => full,
    };
    it.literal = operands
        .split_once(", ")
        .and_then(|(_, source)| source.strip_prefix('='));
    let (_, registers) = split(it.before_literal());
    let words: SmallVec<[&str; 8]> = registers
        .split([',', ' ', '[', ']', '{', '}', '!'])
        .filter(|word| !word.is_empty())
        .collect();
    let first = words.first().copied().unwrap_or_default();
    let is_conditional = base
        .strip_prefix('b')
        .is_some_and(|c| CONDITIONS.contains(&c));
    let direct = Some(operands).filter(|_| base != "bx" && base != "blx");

    match base {
        "cbz" | "cbnz" => known(&mut it, Flow::Branch(words[words.len() - 1]), &words, 2),
        // A Thumb-1 function too large for `b` jumps with `bl`.
        "b" | "bl" if is_block(operands) && !it.predicated => {
            known(&mut it, Flow::Jump(operands), &[], 0);
            it.writes.set(Scratch::LINK, base == "bl");
        }
        _ if (base == "b" || is_conditional) && is_block(operands) => {
            known(&mut it, Flow::Branch(operands), &[], 0);
        }
        "bl" | "blx" if !has_private_convention(operands) => {
            known(&mut it, Flow::Call(direct), &words, 0);
            it.movable = !it.predicated && first != "lr";
            it.writes = Scratch::LINK | Scratch::VENEER;
        }
        "bl" => (it.flow, it.size) = (Flow::Call(direct), 4),
        _ if base == "b" || base == "bx" || is_conditional => {
            let flow = match first {
                _ if it.predicated || is_conditional => Flow::MaybeLeave(direct),
                "lr" => Flow::Return,
                _ => Flow::TailCall(direct),
            };
            known(&mut it, flow, &words, 0);
            it.reads |= Scratch::LINK;
            it.movable = !is_conditional && !it.predicated && !has_private_convention(operands);
        }
        "tbb" | "tbh" => known(&mut it, Flow::Switch, &words, 0),
        "mov" | "add" if first == "pc" => known(&mut it, Flow::Switch, &words, 0),
        "udf" | "trap" => known(&mut it, Flow::Trap, &[], 0),
        "pop" | "vpop" => pop(&mut it, &words, if base == "pop" { 4 } else { 8 }),
        "ldr" if operands.ends_with(", [sp], #4") => pop(&mut it, &words[..1], 4),
        "push" | "vpush" | "adr" => known(&mut it, Flow::Next, &words, 0),
        _ if base.starts_with("it") && CONDITIONS.contains(&operands) => {
            known(&mut it, Flow::Next, &[], 2);
            (it.movable, it.stack) = (true, Stack::Untouched);
            it.binds = Binds::Conditions(base.len() as u8 - 1);
        }
        _ if base.starts_with("ldrex") || base.starts_with("ldaex") => {
            it.binds = Binds::Reservation
        }
        _ if base.starts_with("strex") || base.starts_with("stlex") => {
            it.binds = Binds::EndOfReservation;
        }
        _ if words.contains(&"pc") => it.binds = Binds::UntilJump,
        _ => compute(&mut it, base, &words),
    }
    if it.predicated {
        it.writes = Scratch::empty();
        if matches!(it.flow, Flow::Next) {
            it.reads |= named(&words);
        }
    }
    if matches!(it.flow, Flow::Jump(_) | Flow::Branch(_)) || operands.contains(".LCPI") {
        it.movable = false;
    }
    it
}

pub(super) fn as_move(it: &Instruction) -> Option<Move> {
    const MOVES: [&str; 17] = [
        "mov", "movs", "movw", "add", "adds", "addw", "sub", "subs", "subw", "lsls", "lsrs", "mvn",
        "uxtb", "uxth", "ldr", "ldrb", "ldrh",
    ];
    let (_, operands) = split(it.before_literal());
    let writes_back = operands.contains('!') || operands.contains("],");
    let names = operands
        .split([',', ' ', '[', ']'])
        .filter(|word| !word.is_empty() && !word.starts_with(['#', ':']));
    let number = |name: &str| match name {
        "sp" => Some(13),
        _ => name
            .strip_prefix('r')?
            .parse()
            .ok()
            .filter(|&number| number < 13),
    };
    Move::new(names, number, operands.contains('['))
        .filter(|_| !writes_back && MOVES.contains(&it.mnemonic().trim_end_matches(".w")))
}

/// Marks an instruction as understood, but not yet as movable.
fn known<'a>(it: &mut Instruction<'a>, flow: Flow<'a>, reads: &[&str], size: u8) {
    (it.flow, it.reads, it.size) = (flow, named(reads), size);
    if flow != Flow::Next {
        it.stack = Stack::Untouched;
    }
}

fn pop(it: &mut Instruction, registers: &[&str], width: i32) {
    let returns = registers.contains(&"pc");
    let flow = match (returns, it.predicated) {
        (false, _) => Flow::Next,
        (true, false) => Flow::Return,
        (true, true) => Flow::MaybeLeave(None),
    };
    known(it, flow, &[], 0);
    it.writes = named(registers);
    it.movable = !it.predicated;
    let slots = registers.iter().zip((0..).map(|slot| slot * width));
    let restores = slots.filter_map(|(&name, offset)| {
        let name = if name == "pc" { "lr" } else { name };
        Some((*CALLEE_SAVED.iter().find(|saved| **saved == name)?, offset))
    });
    it.stack = Stack::Release {
        restores: restores.collect(),
        bytes: registers.len() as i32 * width,
    };
}

fn compute(it: &mut Instruction, base: &str, words: &[&str]) {
    let listed = |list: &[&str]| {
        list.contains(&base)
            || base
                .strip_suffix('s')
                .is_some_and(|stem| list.contains(&stem))
    };
    let (Some((first, rest)), operands) = (words.split_first(), it.operands()) else {
        return;
    };
    if listed(WRITE_FIRST) {
        let only_writes = base.starts_with("ldr") || listed(UNARY) || rest.len() >= 2;
        it.reads = named(if only_writes { rest } else { words });
        it.writes = named(&[first]);
    } else if listed(READ_ALL) {
        it.reads = named(words);
    } else {
        return;
    }
    let writes_back = operands.contains("sp!")
        || operands.contains("[sp],")
        || (operands.contains("[sp") && operands.ends_with('!'));
    let sets_frame_pointer =
        *first == "r7" && rest.first() == Some(&"sp") && !operands.contains('[');
    if *first == "sp" && !matches!(base, "ldm" | "stm") {
        let amount = operands
            .rsplit_once('#')
            .and_then(|(_, amount)| amount.parse().ok());
        let adds = matches!(base, "add" | "addw") && matches!(rest, [_] | ["sp", _]);
        if let Some(bytes) = amount.filter(|_| adds && !it.predicated) {
            let restores = SmallVec::new();
            (it.movable, it.stack) = (true, Stack::Release { restores, bytes });
        }
    } else if !writes_back && !sets_frame_pointer {
        (it.movable, it.stack) = (!names_code(operands), Stack::Untouched);
    }
}

fn named(words: &[&str]) -> Scratch {
    let register = |word: &&str| match *word {
        "lr" => Scratch::LINK,
        "r12" => Scratch::VENEER,
        _ => Scratch::empty(),
    };
    words.iter().map(register).collect()
}
