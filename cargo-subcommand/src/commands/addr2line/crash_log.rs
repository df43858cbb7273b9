//! Finds the stacks in a crash log, as a serial port or a terminal has left it.

use crate::cli::hexadecimal;

/// A program counter and the return addresses above it, innermost first.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stack {
    pub addresses: Vec<u64>,
    /// Whether the first is known to be a program counter, or known to be a return address.
    pub starts_at_pc: Option<bool>,
}

/// What the words before a number say that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Counter,
    Link,
    OtherRegister,
    /// It starts a line, or follows a frame's number or another frame, as in a backtrace.
    Frame,
    Unknown,
}

#[derive(Clone, Copy)]
struct Number {
    role: Role,
    value: u64,
    line: usize,
    /// It has a frame's number, and that is not zero.
    is_caller: bool,
}

pub(super) fn stacks(log: &[u8]) -> Vec<Stack> {
    // Line by line, so that noise which looks like the start of an escape hides no more than that.
    let text = String::from_utf8_lossy(log);
    let lines = text
        .lines()
        .map(|line| anstream::adapter::strip_str(line).to_string());
    let mut all: Vec<_> = lines
        .enumerate()
        .flat_map(|(at, line)| numbers(&line, at))
        .collect();
    all.retain(|it| it.role != Role::OtherRegister);
    if all.iter().any(|it| it.role != Role::Unknown) {
        all.retain(|it| it.role != Role::Unknown);
    }

    let (partners, mut stacks) = (partners(&all), Vec::<Stack>::new());
    let (mut is_in_backtrace, mut follows_link) = (false, false);
    for (number, partner) in all.iter().zip(partners) {
        let new = |starts_at_pc| Stack {
            addresses: [number.value]
                .into_iter()
                .chain(partner.map(|it| all[it].value))
                .collect(),
            starts_at_pc,
        };
        match (number.role, stacks.last_mut()) {
            (Role::Counter, _) => stacks.push(new(Some(true))),
            (Role::Link, _) if partner.is_some() => {}
            // A backtrace may label each frame as a link register.
            (Role::Link, Some(last)) if follows_link => {
                let is_again = last.addresses.len() == 2
                    && last.addresses[1] == number.value
                    && last.starts_at_pc == Some(true);
                last.addresses.extend((!is_again).then_some(number.value));
            }
            (Role::Link, _) => stacks.push(new(Some(false))),
            (_, None) => stacks.push(new(number.is_caller.then_some(false))),
            // A backtrace below the registers may start with them again.
            (_, Some(last)) if !is_in_backtrace && last.addresses.contains(&number.value) => {
                let known = last.addresses.iter().position(|&it| it == number.value);
                last.addresses.truncate(known.unwrap_or(0) + 1);
            }
            (_, Some(last)) => last.addresses.push(number.value),
        }
        follows_link = number.role == Role::Link || partner.is_some();
        is_in_backtrace = matches!(number.role, Role::Frame | Role::Unknown);
    }
    stacks
}

/// For each program counter and link register, its neighbour of the other kind. The nearest pair first.
fn partners(all: &[Number]) -> Vec<Option<usize>> {
    let is_named = |&at: &usize| matches!(all[at].role, Role::Counter | Role::Link);
    let named: Vec<usize> = (0..all.len()).filter(is_named).collect();
    let mut pairs: Vec<_> = named
        .windows(2)
        .filter(|it| all[it[0]].role != all[it[1]].role)
        .collect();
    // In a dump of a register a line, all are equally near, and so pair up from the start.
    pairs.sort_by_key(|it| all[it[0]].line != all[it[1]].line);
    let mut partners = vec![None; all.len()];
    for pair in pairs {
        if partners[pair[0]].or(partners[pair[1]]).is_none() {
            (partners[pair[0]], partners[pair[1]]) = (Some(pair[1]), Some(pair[0]));
        }
    }
    partners
}

fn numbers(line: &str, at: usize) -> Vec<Number> {
    // probe-rs has `name @ 0x1234`.
    let line = line.to_ascii_lowercase().replace('@', " frame ");
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_+".contains(letter);
    // With `+` in a word, the offset in `symbol+0x1c` is no number.
    let words: Vec<_> = line
        .split(|letter| !is_in_word(letter))
        .filter(|it| !it.is_empty())
        .collect();
    // probe-rs gives an inlined frame the address of the next.
    if words.first() == Some(&"frame") && words.last() == Some(&"inline") {
        return Vec::new();
    }
    let (mut found, mut role, mut before) = (Vec::new(), Role::Frame, "");
    for word in words {
        let is_labelled = matches!(role, Role::Counter | Role::Link);
        let number = hexadecimal(word)
            .ok()
            .filter(|_| word.starts_with("0x") || is_labelled && [8, 16].contains(&word.len()));
        found.extend(number.map(|value| Number {
            role,
            value,
            line: at,
            is_caller: role == Role::Frame && before.parse::<u8>().is_ok_and(|it| it > 0),
        }));
        role = match (number, role_after(word)) {
            (Some(_), _) if role == Role::Frame => role,
            (Some(_), _) => Role::Unknown,
            // As in `RA/x1`.
            (None, Role::OtherRegister)
                if is_labelled && word.starts_with('x') && word.len() == 2 =>
            {
                role
            }
            // As in `s[12]`.
            (None, Role::Frame) if ["s", "d", "r", "x", "f"].contains(&before) => {
                Role::OtherRegister
            }
            (None, next) => next,
        };
        before = word;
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
        "backtrace" | "trace" | "frame" | "from" => Role::Frame,
        name if name.parse::<u8>().is_ok() => Role::Frame,
        _ => Role::Unknown,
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
                (Some(true), vec![0x20, 0x11]),
                (Some(true), vec![0x40, 0x31])
            ]
        );
    }

    #[test]
    fn each_crash_may_have_its_own_order_and_other_numbers_between() {
        let log = b"pc=0x20 len=0x8 addr 0x40 lr=0x11\nlr=0x31 pc=0x40\npc=0x60\nlr=0x71 code: 0x3 pc=0x80";
        let expected = [
            vec![0x20, 0x11],
            vec![0x40, 0x31],
            vec![0x60],
            vec![0x80, 0x71],
        ];
        assert_eq!(read(log), expected.map(|it| (Some(true), it)));
    }

    #[test]
    fn a_backtrace_goes_on_from_the_registers() {
        for log in [
            &b"pc=0x20 lr=0x11\n#0 0x20\n#1 0x11\n#2 0x31"[..],
            b"pc=0x20 lr=0x11 status 0x7\nBacktrace: 0x11 0x31",
            b"pc=0x20\nFrame 1: main @ 0x11\n0x31",
        ] {
            assert_eq!(
                read(log),
                [(Some(true), vec![0x20, 0x11, 0x31])],
                "{}",
                log.escape_ascii()
            );
        }
    }

    #[test]
    fn the_forms_of_common_tools_are_read() {
        for (log, starts_at_pc) in [
            (&b"PC=0x20  RA/x1=0x11  SP/x2=0x7\n0x31"[..], Some(true)),
            (b"s[ 0]:  0x5  s[ 1]:  0x6\nr14/lr: 0x11\n(r15/pc): 0x20\n0x31", Some(true)),
            (b"mepc: 0x20\nra: 0x11\n0: fp: 80001000 ra: 00000011\n1: fp: 80001010 ra: 00000031", Some(true)),
            (b"0: fp: 8000100c ra: 00000020\n1: ra: 00000011\n2: ra: 00000031", Some(false)),
            (b"Frame 0: f @ 0x20 inline\nFrame 1: g @ 0x20\nFrame 2: h @ 0x11\nFrame 3: i @ 0x31", None),
            (b"#0  app::f (x=0x5) at a.rs:3\n#1  0x20 in g ()\n#2  0x11 in h ()\n#3  0x31 in i ()", Some(false)),
        ] {
            assert_eq!(read(log), [(starts_at_pc, vec![0x20, 0x11, 0x31])], "{}", log.escape_ascii());
        }
    }

    #[test]
    fn without_a_program_counter_the_numbers_keep_their_order() {
        assert_eq!(read(b"0: 0x10\n1: 0x21"), [(None, vec![0x10, 0x21])]);
        assert_eq!(read(b"r0=0x5 lr=0x21"), [(Some(false), vec![0x21])]);
        assert_eq!(read(b"fault at 0x10"), [(None, vec![0x10])]);
        assert_eq!(read(b"deadbeef"), []);
    }
}
