//! Finds the stacks in a crash log, as a serial port or a terminal has left it.

use crate::cli::hexadecimal;

/// A program counter and the return addresses above it, innermost first.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stack {
    pub addresses: Vec<u64>,
    /// Whether the first is known to be a program counter, or known to be a return address.
    pub starts_at_pc: Option<bool>,
}

/// What the word before a number says that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Counter,
    Link,
    OtherRegister,
    Unnamed,
}

pub(super) fn stacks(log: &[u8]) -> Vec<Stack> {
    // Line by line, so that noise which looks like the start of an escape hides no more than that.
    let text = String::from_utf8_lossy(log);
    let lines = text
        .lines()
        .map(|line| anstream::adapter::strip_str(line).to_string());
    let all: Vec<_> = lines.flat_map(|line| numbers(&line)).collect();

    let first = |role| all.iter().position(|it| it.0 == role);
    // A dump may name its link register first. It then belongs to the next program counter.
    let link_comes_first = first(Role::Link) < first(Role::Counter);
    let (mut stacks, mut waiting_link) = (Vec::<Stack>::new(), None);
    for (role, address) in all {
        match (role, stacks.last_mut()) {
            (Role::OtherRegister, _) => {}
            (Role::Link, _) if link_comes_first => waiting_link = Some(address),
            (Role::Counter, _) => stacks.push(Stack {
                addresses: [address].into_iter().chain(waiting_link.take()).collect(),
                starts_at_pc: Some(true),
            }),
            // A backtrace below the registers starts at the program counter again.
            (Role::Unnamed, Some(last))
                if last.starts_at_pc == Some(true) && last.addresses[0] == address =>
            {
                last.addresses.truncate(1);
            }
            (_, Some(last)) => last.addresses.push(address),
            (_, None) => stacks.push(Stack {
                addresses: vec![address],
                starts_at_pc: (role == Role::Link).then_some(false),
            }),
        }
    }
    stacks.extend(waiting_link.map(|address| Stack {
        addresses: vec![address],
        starts_at_pc: Some(false),
    }));
    stacks
}

fn numbers(line: &str) -> Vec<(Role, u64)> {
    let line = line.to_ascii_lowercase();
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_+".contains(letter);
    let (mut found, mut role) = (Vec::new(), Role::Unnamed);
    // With `+` in a word, the offset in `symbol+0x1c` is no number.
    for word in line
        .split(|letter| !is_in_word(letter))
        .filter(|it| !it.is_empty())
    {
        let is_register_wide =
            matches!(role, Role::Counter | Role::Link) && [8, 16].contains(&word.len());
        let number = hexadecimal(word)
            .ok()
            .filter(|_| word.starts_with("0x") || is_register_wide);
        found.extend(number.map(|number| (role, number)));
        role = role_after(word);
    }
    found
}

fn role_after(word: &str) -> Role {
    const OTHERS: [&str; 16] = [
        "sp", "msp", "psp", "fp", "ip", "gp", "tp", "psr", "xpsr", "cfsr", "hfsr", "bfar", "mmfar",
        "mcause", "mtval", "mstatus",
    ];
    let is_numbered = |word: &str| {
        let digits = word.strip_prefix(['r', 'x', 'a', 's', 't']);
        digits.is_some_and(|digits| digits.parse::<u8>().is_ok())
    };
    // As in `stacked_pc`.
    match word.rsplit('_').next().unwrap_or_default() {
        "pc" | "r15" | "epc" | "mepc" | "sepc" | "rip" => Role::Counter,
        "lr" | "r14" | "ra" => Role::Link,
        name if OTHERS.contains(&name) || is_numbered(name) => Role::OtherRegister,
        _ => Role::Unnamed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &[u8]) -> Vec<(Option<bool>, Vec<u64>)> {
        Vec::from_iter(
            stacks(log)
                .into_iter()
                .map(|it| (it.starts_at_pc, it.addresses)),
        )
    }

    #[test]
    fn the_program_counter_is_found_by_its_name_in_any_spelling() {
        for log in [
            &b"Frame { r0: 0x20, r12: 0x24, lr: 0x0800_0201, pc: 0x0800_01a4, xpsr: 0x61 }"[..],
            b"PC=0X080001A4 LR=0X08000201",
            b"\x1b[1mpc\x1b[0m = \x1b[31m0x80001a4\x1b[0m\nlr = 0x8000201",
            b"\xfe\x1b]\x80\r\nR14 (LR) 08000201\r\nR15 (PC) 080001a4\r\n",
            b"mepc 0x80001a4 <step+0x14> ra 0x8000201 sp 0x20001000 a0 0x7",
            b"pc 0x80001a4 lr 0x8000201\nbacktrace:\n0: 0x80001a4\n1: 0x8000201",
        ] {
            let expected = [(Some(true), vec![0x0800_01a4, 0x0800_0201])];
            assert_eq!(read(log), expected, "{}", log.escape_ascii());
        }
    }

    #[test]
    fn each_crash_is_a_stack_of_its_own() {
        assert_eq!(
            read(b"loaded at 0x100\nlr=0x11 pc=0x20\nreset\nlr=0x31 pc=0x40"),
            [
                (None, vec![0x100]),
                (Some(true), vec![0x20, 0x11]),
                (Some(true), vec![0x40, 0x31])
            ]
        );
    }

    #[test]
    fn without_a_program_counter_the_numbers_keep_their_order() {
        assert_eq!(read(b"0: 0x10\n1: 0x21"), [(None, vec![0x10, 0x21])]);
        assert_eq!(read(b"r0=0x5 lr=0x21"), [(Some(false), vec![0x21])]);
        assert_eq!(read(b"deadbeef"), []);
    }
}
