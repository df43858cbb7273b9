//! Tests on small texts in LLVM's style. Every result passes the checker and the assembler.
//!
//! The programs of `tests/hazards` run what is shared, on each instruction set.

mod checker;
mod inputs;
mod quoted;
mod riscv;
mod thumb;
mod x86;

use std::fmt::Write;

use super::{Facts, Goal, Isa, Job, Outcome, check, rewrite};
use crate::llvm::{Context, TargetSettings};
use crate::request::Budget;

/// A program whose `main` calls each of its other functions.
#[derive(Clone)]
struct Sample {
    isa: Isa,
    functions: String,
    calls: String,
    data: String,
    ir: String,
    goal: Goal,
    limit: Option<usize>,
}

const ATTRIBUTES: &str = "attributes #0 = { nounwind }\nattributes #1 = { cold noreturn }\n\
    attributes #2 = { \"interrupt\"=\"machine\" }\ndeclare void @panic() #1\n";

fn facts(ir: &str) -> Facts {
    TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    Facts::new(&Context::new().parse(ir).unwrap())
}

impl Sample {
    fn new(isa: Isa) -> Self {
        Self {
            isa,
            functions: String::new(),
            calls: String::new(),
            data: String::new(),
            ir: ATTRIBUTES.to_owned(),
            goal: Goal::Everything,
            limit: None,
        }
    }

    /// The functions `a` and `b`. In `body`, `?` stands for a digit in which they differ.
    fn pair(isa: Isa, body: &str) -> Self {
        Self::new(isa)
            .function("a", &body.replace('?', "1"))
            .function("b", &body.replace('?', "2"))
    }

    /// `body` has `;` between its lines.
    fn function(mut self, name: &str, body: &str) -> Self {
        self.functions += &self.text_of(name, body, "");
        let _ = writeln!(
            self.ir,
            "define internal void @{name}() unnamed_addr #0 {{ ret void }}"
        );
        let _ = write!(
            self.calls,
            "{};",
            self.isa.enter(super::isa::Entry::Call, name)
        );
        self
    }

    fn text_of(&self, name: &str, body: &str, more: &str) -> String {
        let mut text =
            format!("\t.section\t.text.{name},\"ax\",%progbits\n{more}\t.type\t{name},%function\n");
        let (start, end) = match self.isa {
            Isa::Thumb1 | Isa::Thumb2 => {
                text += "\t.p2align\t2\n\t.code\t16\n\t.thumb_func\n";
                (".fnstart", "\t.cantunwind\n\t.fnend\n")
            }
            Isa::X86 | Isa::RiscV32 => (".cfi_startproc", "\t.cfi_endproc\n"),
        };
        text + &format!(
            "{name}:\n\t{start}\n{}\t.size\t{name}, .-{name}\n{end}",
            lines(body)
        )
    }

    /// Changes how the IR defines `b`.
    fn defining_b(mut self, header: &str) -> Self {
        self.ir = self.ir.replace("void @b() unnamed_addr #0", header);
        self
    }

    fn data(mut self, section: &str, body: &str) -> Self {
        let _ = write!(
            self.data,
            "\t.section\t{section},\"a\",%progbits\n{}",
            lines(body)
        );
        self
    }

    fn goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    fn text(&self) -> String {
        let main = self.text_of("main", &self.calls, "\t.globl\tmain\n");
        format!("\t.text\n{}{main}{}", self.functions, self.data)
    }

    fn with_job<T>(&self, run: impl FnOnce(&Job) -> T) -> T {
        let target = match self.isa {
            Isa::X86 => "x86_64-unknown-linux-gnu",
            Isa::Thumb1 => "thumbv6m-none-eabi",
            Isa::Thumb2 => "thumbv7em-none-eabihf",
            Isa::RiscV32 => "riscv32imac-unknown-none-elf",
        };
        let machine = TargetSettings::for_tests(target).machine().unwrap();
        run(&Job {
            isa: self.isa,
            facts: &facts(&self.ir),
            goal: self.goal,
            shares: true,
            time: machine.settings().target.costs().time,
            budget: Budget(self.limit.unwrap_or(usize::MAX)),
            exact_backtraces: false,
            is_library: false,
            source_map: &Default::default(),
            assemble: &|text| machine.assemble(text),
        })
    }

    #[track_caller]
    fn outcome(&self) -> Outcome {
        let outcome = self.with_job(|job| {
            let outcome = rewrite(&self.text(), job)?;
            (job.assemble)(&outcome.text).map(|_| outcome)
        });
        let outcome = outcome.unwrap();
        assert_eq!(outcome.refusals, [""; 0]);
        outcome
    }

    /// The instructions from the label `name` to its `.size`, with stubs' numbers left out.
    #[track_caller]
    fn code_of(&self, name: &str) -> String {
        let text = self.outcome().text;
        let (_, rest) = text.split_once(&format!("\n{name}:\n")).expect(&text);
        let lines = rest.lines().take_while(|line| !line.starts_with("\t.size"));
        let code = lines.filter(|line| is_instruction(line)).map(|line| {
            let line = line.trim().replace('\t', " ");
            match line.split_once("__outlined_") {
                Some((start, stub)) => format!("{start}{}", stub.split('_').next().unwrap()),
                None => line,
            }
        });
        code.collect::<Vec<_>>().join("; ")
    }

    /// Asserts that this run of instructions is still in `b`.
    #[track_caller]
    fn keeps(&self, run: &str) {
        let code = self.code_of("b");
        assert!(code.contains(run), "`{run}` is not in `{code}`");
    }

    #[track_caller]
    fn shares_nothing(&self) {
        let outcome = self.outcome();
        assert_eq!(outcome.statistics, Default::default(), "{}", outcome.text);
    }

    fn faults(&self, new: &str) -> Vec<String> {
        let faults = check::faults(self.isa, &self.text(), new);
        faults.into_iter().map(|fault| fault.reason).collect()
    }
}

fn lines(body: &str) -> String {
    let line = |line: &str| match line {
        _ if line.ends_with(':') => format!("{line}\n"),
        _ if line.starts_with(".cfi") => format!("\t{line}\n"),
        _ => format!("\t{}\n", line.replacen(' ', "\t", 1)),
    };
    body.split(';')
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(line)
        .collect()
}

fn is_instruction(line: &str) -> bool {
    line.strip_prefix('\t')
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}
