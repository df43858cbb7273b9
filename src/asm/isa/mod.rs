//! What the stage knows of each instruction set.
//!
//! Decoding is by allow-list. An instruction that is not on it stays where it is, and counts as
//! reading every register.

mod riscv;
mod thumb;
mod x86;

use crate::target::{Arch, Target};
use smallvec::SmallVec;

pub(super) use x86::{CALLEE_SAVED as X86_CALLEE_SAVED, below_return_address};

/// An instruction set whose assembly text the stage can rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    X86,
    /// ARMv6-M and ARMv8-M Baseline, whose plain jump is taken to reach only 2 KB.
    Thumb1,
    Thumb2,
    RiscV32,
}

/// One distinct line of code, and what it does.
#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    /// Mnemonic, tab, operands.
    pub text: &'a str,
    pub flow: Flow<'a>,
    pub stack: Stack,
    /// It means the same at any address.
    pub movable: bool,
    /// Its condition comes from an earlier `it`.
    pub predicated: bool,
    pub binds: Binds,
    pub reads: Scratch,
    /// Registers that it always overwrites.
    pub writes: Scratch,
    /// The value of Thumb's `ldr r0, =value`, which stands for a load from a literal pool.
    pub literal: Option<&'a str>,
    /// Bytes in the linked program; zero until measured.
    pub size: u8,
}

/// Where control goes after an instruction. A target is `None` when it is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow<'a> {
    Next,
    Call(Option<&'a str>),
    Return,
    TailCall(Option<&'a str>),
    /// A conditional return or tail call.
    MaybeLeave(Option<&'a str>),
    Jump(&'a str),
    Branch(&'a str),
    /// A jump through a table.
    Switch,
    /// A jump through a register: a tail call, unless the function has a table.
    Computed,
    Trap,
}

/// What an instruction does to the frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stack {
    Untouched,
    /// Loads callee-saved registers from these offsets, then raises the stack pointer.
    Release {
        restores: SmallVec<[(&'static str, i32); 2]>,
        bytes: i32,
    },
    /// Any other change.
    Other,
}

/// How an instruction ties down those that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binds {
    Nothing,
    /// It gives its condition to this many.
    Conditions(u8),
    /// It is a prefix of the next.
    Prefix,
    /// Nothing may move up to the next transfer of control: offsets count from here.
    UntilJump,
    /// A load-reserved: nothing may move up to its store.
    Reservation,
    /// The store that ends a reservation.
    EndOfReservation,
}

impl Binds {
    /// What ties down the instruction after `instruction`, if `self` tied that one down.
    pub(super) fn after(self, instruction: &Instruction) -> Self {
        match (self, instruction.binds) {
            (_, Self::EndOfReservation) => Self::Nothing,
            (Self::Reservation, _) => self,
            (_, Self::Prefix | Self::UntilJump | Self::Reservation) => instruction.binds,
            (Self::UntilJump, _) if instruction.flow == Flow::Next => self,
            _ => Self::Nothing,
        }
    }
}

/// An instruction that sets one register and perhaps the flags, and does not read the flags.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    /// A bit for each register. A load that may be volatile also has [`Self::MEMORY`] in both.
    reads: u64,
    writes: u64,
}

impl Move {
    const MEMORY: u64 = 1 << 63;

    /// `names` are its registers, the one that it sets first; `number` numbers them.
    fn new<'n>(
        names: impl Iterator<Item = &'n str>,
        number: fn(&str) -> Option<u32>,
        loads: bool,
    ) -> Option<Self> {
        let mut bits = names.map(|name| Some(1u64 << number(name)?));
        let memory = if loads { Self::MEMORY } else { 0 };
        Some(Self {
            writes: bits.next()?? | memory,
            reads: bits.try_fold(memory, |all, bit| Some(all | bit?))?,
        })
    }

    pub(super) fn commutes_with(&self, other: &Self) -> bool {
        self.writes & (other.reads | other.writes) == 0 && other.writes & self.reads == 0
    }
}

bitflags::bitflags! {
    /// The registers that getting to shared code may overwrite.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(super) struct Scratch: u8 {
        /// `lr` or `ra`.
        const LINK = 1;
        /// RISC-V's second link register, `t0`.
        const SECOND_LINK = 2;
        /// `r12`, which a linker's veneer may use, or `t1`, which a far `tail` uses.
        const VENEER = 4;
    }
}

/// How a site gets to shared code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Entry {
    Call,
    /// RISC-V's `call t0`, which leaves `ra` alone.
    SecondCall,
    /// The shared code leaves the function in the site's stead.
    Jump,
}

/// The size of a call, and of a jump that may go anywhere.
pub(super) const fn far_size(isa: Isa) -> u8 {
    if matches!(isa, Isa::X86) { 5 } else { 4 }
}

impl Isa {
    /// The target's instruction set, if the stage handles it.
    pub(crate) fn of(target: Target) -> Option<Self> {
        match target.arch {
            _ if !target.is_tuned() => None,
            Arch::X86_64 => Some(Self::X86),
            Arch::Thumb1 => Some(Self::Thumb1),
            Arch::Thumb2 => Some(Self::Thumb2),
            Arch::RiscV32 => Some(Self::RiscV32),
            _ => None,
        }
    }

    pub(crate) fn is_thumb(self) -> bool {
        matches!(self, Self::Thumb1 | Self::Thumb2)
    }

    pub(super) fn decode(self, text: &str, predicated: bool) -> Instruction<'_> {
        let unknown = Instruction {
            text,
            flow: Flow::Next,
            stack: Stack::Other,
            movable: false,
            predicated,
            binds: Binds::Nothing,
            reads: Scratch::all(),
            writes: Scratch::empty(),
            literal: None,
            size: 0,
        };
        match self {
            Self::X86 => x86::decode(unknown),
            Self::Thumb1 | Self::Thumb2 => thumb::decode(unknown),
            Self::RiscV32 => riscv::decode(unknown),
        }
    }

    pub(super) fn as_move(self, instruction: &Instruction) -> Option<Move> {
        let keeps_frame = matches!(
            instruction.stack,
            Stack::Untouched | Stack::Release { bytes: 0, .. }
        );
        let is_plain = instruction.movable
            && keeps_frame
            && !instruction.predicated
            && instruction.mentions().is_empty();
        match self {
            _ if !is_plain => None,
            Self::X86 => x86::as_move(instruction),
            Self::Thumb1 | Self::Thumb2 => thumb::as_move(instruction),
            Self::RiscV32 => riscv::as_move(instruction),
        }
    }

    /// The registers that entering shared code overwrites, or may.
    pub(super) fn clobbers(self, entry: Entry) -> Scratch {
        match (self, entry) {
            (Self::X86, _) => Scratch::empty(),
            (Self::Thumb2 | Self::RiscV32, Entry::Jump) => Scratch::VENEER,
            (Self::Thumb1 | Self::Thumb2, _) => Scratch::LINK | Scratch::VENEER,
            (Self::RiscV32, Entry::Call) => Scratch::LINK,
            (Self::RiscV32, Entry::SecondCall) => Scratch::SECOND_LINK,
        }
    }

    /// What getting to shared code takes on average. A linker can halve some of RISC-V's calls.
    pub(super) fn site_bytes(self, entry: Entry) -> f32 {
        match (self, entry) {
            (Self::RiscV32, Entry::Call | Entry::Jump) => 3.4,
            _ => f32::from(far_size(self)),
        }
    }

    /// The instruction that takes a site to `symbol`.
    pub(super) fn enter(self, entry: Entry, symbol: &str) -> String {
        let start = match (self, entry) {
            (Self::X86, Entry::Jump) => "jmp\t",
            (Self::X86, _) => "callq\t",
            (Self::Thumb2, Entry::Jump) => "b.w\t",
            (Self::Thumb1 | Self::Thumb2, _) => "bl\t",
            (Self::RiscV32, Entry::Call) => "call\t",
            (Self::RiscV32, Entry::SecondCall) => "call\tt0, ",
            (Self::RiscV32, Entry::Jump) => "tail\t",
        };
        format!("{start}{symbol}")
    }

    /// The instruction that returns from shared code.
    pub(super) fn leave(self, entry: Entry) -> &'static str {
        match (self, entry) {
            (Self::X86, _) => "retq",
            (Self::Thumb1 | Self::Thumb2, _) => "bx\tlr",
            (Self::RiscV32, Entry::SecondCall) => "jr\tt0",
            (Self::RiscV32, _) => "ret",
        }
    }

    /// A jump to `symbol`, which is in the same section, that overwrites no register.
    pub(super) fn near_jump(self, symbol: &str) -> String {
        match self {
            Self::X86 => format!("jmp\t{symbol}"),
            Self::Thumb1 | Self::Thumb2 => format!("b\t{symbol}"),
            Self::RiscV32 => format!("j\t{symbol}"),
        }
    }

    /// The tail call to where `call` goes.
    pub(super) fn tail_call(self, call: &Instruction) -> String {
        let mnemonic = match (self, call.mnemonic()) {
            (Self::X86, _) if call.operands().starts_with('*') => "jmpq",
            (Self::X86, _) => "jmp",
            (Self::RiscV32, "call") => "tail",
            (Self::RiscV32, _) => "jr",
            (_, "bl") => "b",
            _ => "bx",
        };
        format!("{mnemonic}\t{}", call.operands())
    }
}

impl<'a> Instruction<'a> {
    pub fn mnemonic(&self) -> &'a str {
        split(self.text).0
    }

    pub fn operands(&self) -> &'a str {
        split(self.text).1
    }

    /// The text up to any literal.
    pub fn before_literal(&self) -> &'a str {
        let length = self.literal.map_or(0, |value| "=".len() + value.len());
        &self.text[..self.text.len() - length]
    }

    pub fn mentions(&self) -> Scratch {
        self.reads | self.writes
    }
}

impl<'a> Flow<'a> {
    /// The function that control goes to directly.
    pub fn callee(self) -> Option<&'a str> {
        match self {
            Self::Call(target) | Self::TailCall(target) | Self::MaybeLeave(target) => target,
            _ => None,
        }
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(['\t', ' '])
        .map_or((text, ""), |(mnemonic, rest)| (mnemonic, rest.trim()))
}

/// Whether a jump's target is a label inside the function.
fn is_block(target: &str) -> bool {
    target.starts_with(".LBB") || target.starts_with(".Ltmp")
}

/// Whether the operands name a place in this function's code.
fn names_code(operands: &str) -> bool {
    [".LBB", ".Ltmp", ".LJTI", ".LPC", ".Lpcrel", ".Lfunc"]
        .iter()
        .any(|prefix| operands.contains(prefix))
}

/// Whether calls to `symbol` pass values in registers that the calling convention leaves free.
fn has_private_convention(symbol: &str) -> bool {
    [
        "OUTLINED_FUNCTION_",
        "__riscv_save",
        "__riscv_restore",
        "__chkstk",
        "__gnu_",
        "__aeabi_read_tp",
    ]
    .iter()
    .any(|prefix| symbol.starts_with(prefix))
}
