//! `cargo outline addr2line`: the source of the addresses of a crash or backtrace.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use outline::SourceFrame;

use crate::cli::{AddressFlags, hexadecimal};

pub fn run(flags: &AddressFlags) -> Result<ExitCode> {
    let mut addresses = flags.addresses.clone();
    if addresses.is_empty() {
        let text = io::read_to_string(io::stdin()).context("cannot read standard input")?;
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        let numbers = words.filter(|word| word.starts_with("0x"));
        addresses.extend(numbers.filter_map(|word| hexadecimal(word).ok()));
        ensure!(
            !addresses.is_empty(),
            "standard input holds no address that starts with `0x`"
        );
    }
    // Bit 0 of an Arm return address only says that the code is Thumb. Two bytes back, it is in the
    // call with or without that bit, and no call is shorter on any target.
    let inside = |(place, address): (usize, &u64)| {
        let back = if place > 0 || flags.returns { 2 } else { 0 };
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
    Ok(ExitCode::SUCCESS)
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
