//! One spelling for instructions that mean the same.

use std::borrow::Cow;

use super::Isa;
use super::expand::Event;
use super::listing::{parts, words};

const BRANCHES: [&str; 14] = [
    "beq", "bne", "bhs", "blo", "bmi", "bpl", "bvs", "bvc", "bhi", "bls", "bge", "blt", "bgt",
    "ble",
];

pub(super) fn unify<'t, 'a>(isa: Isa, events: Vec<Event<'t, 'a>>) -> Vec<Event<'t, 'a>> {
    let mut unified: Vec<Event> = Vec::with_capacity(events.len());
    for mut event in events {
        let (mnemonic, operands) = parts(&event.text);
        if isa.is_thumb() {
            if let Some(narrow) = mnemonic
                .strip_suffix(".w")
                .filter(|stem| stem.starts_with('b') || stem.starts_with("ldr"))
            {
                event.text = format!("{narrow}\t{operands}").into();
            }
        } else if let Some(push) = unified.last_mut().filter(|_| mnemonic == "popq")
            && let Some(value) = push
                .text
                .strip_prefix("pushq\t$")
                .and_then(|value| value.parse::<i32>().ok())
        {
            push.text = format!("movq\t${value}, {operands}").into();
            continue;
        } else if let Some((value, register)) = operands
            .strip_prefix('$')
            .and_then(|rest| rest.split_once(", %"))
            && mnemonic == "movl"
            && value.parse::<i32>().is_ok_and(|value| value >= 0)
        {
            let wide = register
                .strip_prefix('e')
                .map_or(register.trim_end_matches('d').to_owned(), |rest| {
                    format!("r{rest}")
                });
            event.text = format!("movq\t${value}, %{wide}").into();
        }
        unified.push(event);
    }
    unified
}

/// A call or jump to a named function, made direct and to the name that `resolve` gives.
pub(super) fn direct_call(text: &str, resolve: impl Fn(&str) -> String) -> Option<String> {
    let (mnemonic, operands) = parts(text);
    if !matches!(mnemonic, "callq" | "jmp" | "jmpq" | "call" | "tail")
        && !mnemonic.starts_with(['b', 'j'])
    {
        return None;
    }
    let through_table = operands
        .strip_prefix('*')
        .and_then(|rest| rest.strip_suffix("@GOTPCREL(%rip)"));
    let name = through_table.unwrap_or(operands).trim_end_matches("@PLT");
    let mnemonic = if through_table.is_some() && mnemonic == "jmpq" {
        "jmp"
    } else {
        mnemonic
    };
    (!name.starts_with(".L")).then(|| format!("{mnemonic}\t{}", resolve(name)))
}

pub(super) fn jump(isa: Isa, function: &str) -> String {
    let mnemonic = match isa {
        Isa::X86 => "jmp",
        Isa::Thumb1 | Isa::Thumb2 => "b",
        Isa::RiscV32 => "tail",
    };
    format!("{mnemonic}\t{function}")
}

/// The call that `jump` stands for, at the end of code that was itself called.
pub(super) fn as_call(isa: Isa, jump: &str) -> Option<String> {
    let (mnemonic, target) = parts(jump);
    let call = match (isa, mnemonic) {
        (Isa::X86, "jmp" | "jmpq") => "callq",
        (Isa::Thumb1 | Isa::Thumb2, "b") => "bl",
        (Isa::Thumb1 | Isa::Thumb2, "bx") => "blx",
        (Isa::RiscV32, "tail") => "call",
        (Isa::RiscV32, "jr") => "jalr",
        _ => return None,
    };
    Some(format!("{call}\t{target}"))
}

/// Whether control never goes on to the next instruction.
pub(super) fn leaves(text: &str) -> bool {
    let (mnemonic, operands) = parts(text);
    match mnemonic.trim_end_matches(".w") {
        "retq" | "jmp" | "jmpq" | "b" | "bx" | "tbb" | "tbh" | "ret" | "j" | "jr" | "tail"
        | "jump" => true,
        "ud2" | "udf" | "unimp" | "mret" => true,
        "pop" => operands.ends_with("pc}"),
        "mov" | "add" | "ldr" => operands.starts_with("pc,"),
        _ => false,
    }
}

/// Whether it is a call or a branch, or reads its own address.
pub(super) fn is_tied_to_its_place(text: &str) -> bool {
    let (mnemonic, operands) = parts(text);
    ["bl", "blx", "call", "callq", "auipc"].contains(&mnemonic)
        || BRANCHES.contains(&mnemonic)
        || mnemonic.starts_with('j')
        || words(operands).any(|word| word == "pc" || word.starts_with(".LBB"))
}

/// The x86-64 instruction that does at the site what `text` does under a return address.
pub(super) fn above_return_address(text: Cow<'_, str>) -> Option<Cow<'_, str>> {
    if text.starts_with("push") || text.starts_with("pop") {
        return None;
    }
    if let Some(register) = text.strip_prefix("leaq\t8(%rsp), ") {
        return Some(format!("movq\t%rsp, {register}").into());
    }
    let Some((before, after)) = text.split_once("(%rsp") else {
        return (!text.contains("%rsp")).then_some(text);
    };
    let (start, digits) = before.split_at(before.rfind(['\t', ' ', '*'])? + 1);
    let offset = digits.parse::<u32>().ok()?.checked_sub(8)?;
    let offset = if offset == 0 {
        String::new()
    } else {
        offset.to_string()
    };
    Some(format!("{start}{offset}(%rsp{after}").into())
}
