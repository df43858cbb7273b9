//! Undoes changes of order that no call can notice.

use super::Isa;
use super::expand::Event;
use super::listing::{Kind, parts, words};

/// Brings each instruction of `after` forward to where `before` has it, as long as it and those
/// that it passes are independent moves on the way to a call.
pub(super) fn restore(isa: Isa, before: &[Event], after: &mut [Event]) {
    for (at, old) in before.iter().enumerate().take(after.len()) {
        if after[at].text == old.text {
            continue;
        }
        let run: Vec<Move> = after[at..]
            .iter()
            .map_while(|event| read(isa, event))
            .collect();
        let found = after[at..at + run.len()]
            .iter()
            .position(|event| event.text == old.text);
        let Some(found) = found.filter(|_| after.get(at + run.len()).is_some_and(is_call)) else {
            return;
        };
        if run[..found]
            .iter()
            .any(|other| other.conflicts(&run[found]))
        {
            return;
        }
        for place in (at..at + found).rev() {
            let (head, tail) = after.split_at_mut(place + 1);
            std::mem::swap(&mut head[place].text, &mut tail[0].text);
        }
    }
}

struct Move {
    target: String,
    /// The registers that it names, among other words.
    names: Vec<String>,
    loads: bool,
}

impl Move {
    fn conflicts(&self, other: &Self) -> bool {
        self.names.contains(&other.target)
            || other.names.contains(&self.target)
            || (self.loads && other.loads)
    }
}

/// `None` unless it sets one register, reads no flags, and leaves alone what a detour overwrites.
fn read(isa: Isa, event: &Event) -> Option<Move> {
    let (mnemonic, operands) = parts(&event.text);
    let (known, target, loads) = match isa {
        Isa::X86 => {
            let (source, target) = operands.rsplit_once(", %")?;
            let loads = mnemonic != "leaq" && !source.starts_with(['%', '$']);
            (
                "leaq movq movl movabsq movzbl movzwl xorl addq subq",
                target,
                loads,
            )
        }
        Isa::RiscV32 => (
            "li lui mv addi add sub slli lw lbu lhu",
            operands.split_once(',')?.0,
            ["lw", "lbu", "lhu"].contains(&mnemonic),
        ),
        Isa::Thumb1 | Isa::Thumb2 => (
            "mov movs movw add adds addw sub subs subw lsls lsrs mvn uxtb uxth ldr ldrb ldrh",
            operands.split_once(',')?.0,
            operands.contains('['),
        ),
    };
    let names: Vec<String> = words(operands).map(|word| whole(isa, word)).collect();
    let is_barred = |name: &String| {
        ["lr", "pc", "ra", "t0", "t1", "fs", "rrx"].contains(&&**name)
            || (isa.is_thumb() && name == "r12")
    };
    let target = whole(isa, target);
    let is_move = event.kind == Kind::Instruction
        && known
            .split(' ')
            .any(|name| name == mnemonic.trim_end_matches(".w"))
        && !operands.contains('!')
        && !operands.contains("],")
        && !names.iter().any(is_barred)
        && !["sp", "rsp"].contains(&&*target);
    is_move.then_some(Move {
        target,
        names,
        loads,
    })
}

/// The register of which this is a part.
fn whole(isa: Isa, name: &str) -> String {
    match name.as_bytes() {
        _ if isa != Isa::X86 => name.to_owned(),
        [b'r', b'0'..=b'9', ..] => name.trim_end_matches(char::is_alphabetic).to_owned(),
        [letter @ b'a'..=b'd', b'l' | b'h' | b'x'] => format!("r{}x", char::from(*letter)),
        [b'e', _, _] => format!("r{}", &name[1..]),
        [_, b'i' | b'p'] | [_, b'i' | b'p', b'l'] => format!("r{}", &name[..2]),
        _ => name.to_owned(),
    }
}

fn is_call(event: &Event) -> bool {
    let (mnemonic, target) = parts(&event.text);
    ["callq", "bl", "blx", "call", "jalr"].contains(&mnemonic) && !target.starts_with("OUTLINED_")
}
