//! x86-64 in AT&T syntax.

use smallvec::SmallVec;

use super::{Binds, Flow, Instruction, Move, Scratch, Stack, is_block, names_code};

pub const CALLEE_SAVED: [&str; 6] = ["%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"];

/// Integer instructions, less their size suffix, that touch only their operands, the flags and
/// general registers other than `rsp`.
const SIZED: &[&str] = &[
    "adc", "add", "and", "andn", "bextr", "blsi", "blsmsk", "blsr", "bsf", "bsr", "bswap", "bt",
    "btc", "btr", "bts", "bzhi", "cmp", "dec", "div", "idiv", "imul", "inc", "lea", "lzcnt", "mov",
    "movabs", "movbe", "movsb", "movsl", "movsw", "movzb", "movzw", "mul", "mulx", "neg", "not",
    "or", "popcnt", "rol", "ror", "rorx", "sar", "sarx", "sbb", "shl", "shld", "shlx", "shr",
    "shrd", "shrx", "sub", "test", "tzcnt", "xor",
];
const UNSIZED: &[&str] = &[
    "cbtw",
    "cltd",
    "cltq",
    "cqto",
    "cwtl",
    "rep;movsb",
    "rep;movsl",
    "rep;movsq",
    "rep;stosb",
    "rep;stosl",
    "rep;stosq",
];
const PREFIXES: &[&str] = &[
    "data16", "rex64", "lock", "rep", "repne", "addr32", "cs", "notrack",
];

pub(super) fn decode(mut it: Instruction<'_>) -> Instruction<'_> {
    let (mnemonic, operands) = (it.mnemonic(), it.operands());
    it.reads = Scratch::empty();
    let target = (!operands.starts_with('*')).then(|| operands.trim_end_matches("@PLT"));
    let mut known = true;
    it.stack = Stack::Untouched;
    match mnemonic {
        "retq" => {
            it.flow = Flow::Return;
            known = operands.is_empty();
        }
        "callq" => {
            it.flow = Flow::Call(target);
            known = !operands.contains("__tls_get_addr");
        }
        "jmp" | "jmpq" => {
            it.flow = match target {
                Some(label) if is_block(label) => Flow::Jump(label),
                None if operands.ends_with("@GOTPCREL(%rip)") => Flow::TailCall(None),
                None => Flow::Computed,
                function => Flow::TailCall(function),
            }
        }
        "notrack" if operands.starts_with("jmp") => (it.flow, known) = (Flow::Switch, false),
        _ if mnemonic.starts_with('j') => {
            known = false;
            it.flow = if is_block(operands) {
                Flow::Branch(operands)
            } else {
                Flow::MaybeLeave(target)
            };
        }
        "ud2" => (it.flow, known) = (Flow::Trap, false),
        "popq" if operands.starts_with("%r") && operands != "%rsp" => {
            let saved = CALLEE_SAVED.iter().filter(|name| **name == operands);
            let restores = saved.map(|name| (*name, 0)).collect();
            it.stack = Stack::Release { restores, bytes: 8 };
        }
        _ if PREFIXES.contains(&mnemonic) && operands.is_empty() => {
            (it.binds, known) = (Binds::Prefix, false);
        }
        _ => known = is_plain(mnemonic, operands),
    }
    if let Some(bytes) = released_bytes(mnemonic, operands) {
        let restores = SmallVec::new();
        it.stack = Stack::Release { restores, bytes };
    } else if below_return_address(it.text).is_none() {
        known = false;
    }
    it.movable = known && !names_code(operands) && has_plain_relocations(operands);
    it
}

pub(super) fn as_move(it: &Instruction) -> Option<Move> {
    const MOVES: [&str; 9] = [
        "leaq", "movq", "movl", "movabsq", "movzbl", "movzwl", "xorl", "addq", "subq",
    ];
    let (source, target) = it.operands().rsplit_once(", %")?;
    let sources = source
        .split('%')
        .skip(1)
        .filter_map(|rest| rest.split([',', ')']).next());
    let loads = !source.starts_with(['%', '$']) && it.mnemonic() != "leaq";
    let names = std::iter::once(target).chain(sources);
    Move::new(names, number, loads).filter(|_| MOVES.contains(&it.mnemonic()))
}

/// The same for all parts of a general register.
fn number(name: &str) -> Option<u32> {
    const STEMS: [&str; 17] = [
        "a", "b", "c", "d", "si", "di", "bp", "sp", "8", "9", "10", "11", "12", "13", "14", "15",
        "ip",
    ];
    let name = name.strip_prefix(['r', 'e']).unwrap_or(name);
    let stem = match name.starts_with(|c: char| c.is_ascii_digit()) {
        true => name.trim_end_matches(['d', 'w', 'b']),
        false => name.trim_end_matches(['x', 'l', 'h']),
    };
    STEMS
        .iter()
        .position(|other| *other == stem)
        .map(|at| at as u32)
}

fn is_plain(mnemonic: &str, operands: &str) -> bool {
    let stem = mnemonic.strip_suffix(['b', 'w', 'l', 'q']);
    let is_vector = ["%xmm", "%ymm", "%zmm"]
        .iter()
        .any(|r| operands.contains(r));
    stem.is_some_and(|stem| SIZED.contains(&stem))
        || UNSIZED.contains(&mnemonic)
        || mnemonic.starts_with("cmov")
        || (mnemonic.starts_with("set") && !operands.is_empty())
        || is_vector
}

/// Linkers rewrite the other thread-local relocations by matching the bytes around them.
fn has_plain_relocations(operands: &str) -> bool {
    let plain = |rest: &str| {
        ["GOTPCREL(", "PLT", "TPOFF"]
            .iter()
            .any(|r| rest.starts_with(r))
    };
    operands.split('@').skip(1).all(plain) && !operands.contains("_GLOBAL_OFFSET_TABLE_")
}

fn released_bytes(mnemonic: &str, operands: &str) -> Option<i32> {
    let amount: i32 = operands
        .strip_prefix('$')?
        .strip_suffix(", %rsp")?
        .parse()
        .ok()?;
    match mnemonic {
        "addq" if amount > 0 => Some(amount),
        "subq" if amount < 0 => amount.checked_neg(),
        _ => None,
    }
}

/// The instruction that does what `text` does, once a call has pushed a return address.
pub fn below_return_address(text: &str) -> Option<String> {
    if text.contains("%esp") || text.contains("%sp") {
        return None;
    }
    let Some((before, after)) = text.split_once("%rsp") else {
        return Some(text.to_owned());
    };
    if after.contains("%rsp") {
        return None;
    }
    if before == "movq\t" && after.starts_with(", %r") {
        return Some(format!("leaq\t8(%rsp){after}"));
    }
    let before = before.strip_suffix('(')?;
    let start = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let offset: i32 = match &before[start.len()..] {
        "" => 0,
        digits => digits.parse().ok()?,
    };
    // Anything else is a negative offset or a symbol.
    start.ends_with(['\t', ' ', '*']).then_some(())?;
    Some(format!("{start}{}(%rsp{after}", offset.checked_add(8)?))
}
