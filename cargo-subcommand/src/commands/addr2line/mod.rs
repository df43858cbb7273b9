//! `cargo outline addr2line`: the source of the addresses of a crash or backtrace.

mod crash_log;

use std::fmt::Write;
use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use outline::SourceFrame;

use self::crash_log::Stack;
use crate::cli::AddressFlags;
use crate::ui::table::plain;
use crate::ui::terminal;

pub fn run(flags: &AddressFlags) -> Result<ExitCode> {
    let mut stacks = vec![Stack {
        addresses: flags.addresses.clone(),
        starts_at_pc: None,
    }];
    if flags.addresses.is_empty() {
        let mut log = Vec::new();
        (io::stdin().read_to_end(&mut log)).context("cannot read standard input")?;
        stacks = crash_log::stacks(&log);
        ensure!(
            !stacks.is_empty(),
            "standard input holds no address that starts with `0x`"
        );
        keep_code(&mut stacks, flags)?;
        ensure!(
            !stacks.is_empty(),
            "no address on standard input is in the code of `{}`\nIs the log from this build?",
            flags.program.display()
        );
    }
    let texts = stacks.iter().map(|stack| describe_stack(stack, flags));
    terminal::output(&texts.collect::<Result<Vec<_>>>()?.join("\n"), None)
}

/// A log has many numbers that are no code. Only a program counter that has left it is news.
fn keep_code(stacks: &mut Vec<Stack>, flags: &AddressFlags) -> Result<()> {
    let all: Vec<u64> = stacks.iter().flat_map(|it| inside(it, flags)).collect();
    let mut entries = outline::locate(&flags.program, &all)?.into_iter();
    for stack in &mut *stacks {
        let mut is_counter = stack.starts_at_pc == Some(true);
        stack.addresses.retain(|_| {
            let is_code = entries
                .next()
                .is_some_and(|it| it.is_site || !it.frames.is_empty());
            std::mem::take(&mut is_counter) || is_code
        });
    }
    stacks.retain(|it| !it.addresses.is_empty());
    Ok(())
}

/// An address within each instruction.
fn inside(stack: &Stack, flags: &AddressFlags) -> Vec<u64> {
    let starts_at_pc = stack.starts_at_pc.unwrap_or(!flags.returns);
    // Bit 0 of an Arm return address only says that the code is Thumb. Two bytes back, it is in the
    // call with or without that bit, and no call is shorter on any target.
    let inside = |(place, address): (usize, &u64)| {
        let back = if place > 0 || !starts_at_pc { 2 } else { 0 };
        address.wrapping_sub(flags.base).wrapping_sub(back)
    };
    stack.addresses.iter().enumerate().map(inside).collect()
}

fn describe_stack(stack: &Stack, flags: &AddressFlags) -> Result<String> {
    let entries = outline::locate(&flags.program, &inside(stack, flags))?;
    let mut out = String::new();
    for (address, entry) in stack.addresses.iter().zip(entries) {
        let mut lines: Vec<String> = entry.frames.iter().map(describe).collect();
        if entry.is_site {
            lines.push("(the call to the shared code above)".to_owned());
        } else if lines.is_empty() {
            lines.push("(not in this program's code)".to_owned());
        }
        let candidates = entry.candidates.iter();
        lines.extend(candidates.map(|frame| format!("  perhaps for {}", describe(frame))));
        let mut label = format!("{address:#010x}");
        for line in lines {
            writeln!(out, "{label}  {}", plain(&line))?;
            label = " ".repeat(label.len());
        }
    }
    Ok(out)
}

fn describe(frame: &SourceFrame) -> String {
    let mut text = frame.function.clone();
    if let Some(file) = &frame.file {
        text += &format!(
            "{}at {}",
            if text.is_empty() { "" } else { " " },
            file.display()
        );
    }
    for number in frame.line.iter().chain(&frame.column) {
        text += &format!(":{number}");
    }
    text
}
