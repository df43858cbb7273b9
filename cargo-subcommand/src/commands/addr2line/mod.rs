//! `cargo outline addr2line`: the source of the addresses of a crash or backtrace.

mod crash_log;

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use outline::SourceFrame;

use self::crash_log::Stack;
use crate::cli::AddressFlags;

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
    }
    stacks.iter().try_for_each(|stack| print(stack, flags))?;
    Ok(ExitCode::SUCCESS)
}

fn print(stack: &Stack, flags: &AddressFlags) -> Result<()> {
    let (addresses, starts_at_pc) = (
        &stack.addresses,
        stack.starts_at_pc.unwrap_or(!flags.returns),
    );
    // Bit 0 of an Arm return address only says that the code is Thumb. Two bytes back, it is in the
    // call with or without that bit, and no call is shorter on any target.
    let inside = |(place, address): (usize, &u64)| {
        let back = if place > 0 || !starts_at_pc { 2 } else { 0 };
        address.wrapping_sub(flags.base).wrapping_sub(back)
    };
    let inside: Vec<u64> = addresses.iter().enumerate().map(inside).collect();
    let entries = outline::locate(&flags.program, &inside)?;

    let mut out = io::stdout().lock();
    for (address, entry) in addresses.iter().zip(entries) {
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
            writeln!(out, "{label}  {line}")?;
            label = " ".repeat(label.len());
        }
    }
    Ok(())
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
