//! The pieces of shared code, and what a new one would cost.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{Lines, Use};
use super::stream::BYTES_PER_FRAME_ROW;
use crate::asm::isa::{Binds, Entry, Flow, Instruction, Isa, Scratch, Stack, far_size};
use crate::asm::listing::program::{Id, Program, UnwindTables, keep};

/// Thumb-1's jump reaches 2 KB, so no more than this may lead to one place.
const THUMB1_CLUSTER_BYTES: f32 = 1900.0;
/// Run-time routines that take no argument in `r3`, which a Thumb-1 stub can jump through.
const SPARE_R3: &[&str] = &[
    "__aeabi_mem",
    "__aeabi_idiv",
    "__aeabi_uidiv",
    "__aeabi_llsl",
    "__aeabi_llsr",
    "__aeabi_lasr",
    "__aeabi_fadd",
    "__aeabi_fsub",
    "__aeabi_fmul",
    "__aeabi_fdiv",
];

pub struct Stub<'a> {
    pub name: &'a str,
    pub entry: Entry,
    /// The instructions as they stood at the sites.
    pub body: Vec<Id>,
    pub uses: Vec<Use>,
    /// The instruction that takes the place of the body at a site.
    pub site: Id,
    /// The last instruction run, here or in the stubs that this one goes on to.
    pub last: Id,
}

/// Where a stub goes after its own instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Exit<'a> {
    /// Back to the site.
    Return,
    /// Wherever its last instruction goes, however far.
    Far,
    /// On to this stub, which lies near.
    Stub(usize),
    /// On to this function, in front of which it lies.
    Function(usize),
    /// On to a long jump to this symbol, which lies near.
    Veneer(&'a str),
}

pub struct Stubs<'a> {
    pub all: Vec<Stub<'a>>,
    pub lines: Lines,
    /// A stub may leave the function in its site's stead.
    pub has_tails: bool,
    by_site: FxHashMap<Id, usize>,
    by_body: FxHashMap<(Entry, Vec<Id>), usize>,
    /// By function: stubs may lie in front of it.
    anchors: Vec<bool>,
    /// By instruction: its size below a return address.
    moved_sizes: Vec<u8>,
    /// The program holds absolute addresses.
    is_static: bool,
    /// The places that some stub already falls into.
    fallen_into: FxHashSet<Exit<'a>>,
    cluster_bytes: FxHashMap<Id, f32>,
}

impl<'a> Stubs<'a> {
    pub fn new(anchors: Vec<bool>, moved_sizes: Vec<u8>, is_static: bool, lines: Lines) -> Self {
        Self {
            lines,
            has_tails: true,
            all: Vec::new(),
            by_site: FxHashMap::default(),
            by_body: FxHashMap::default(),
            anchors,
            moved_sizes,
            is_static,
            fallen_into: FxHashSet::default(),
            cluster_bytes: FxHashMap::default(),
        }
    }

    /// The stub that the instruction `site` goes to.
    pub fn entered_by(&self, site: Id) -> Option<&Stub<'a>> {
        self.by_site.get(&site).map(|&index| &self.all[index])
    }

    pub fn index_of(&self, site: Id) -> Option<usize> {
        self.by_site.get(&site).copied()
    }

    /// The ways to enter a stub that ends with `last`.
    pub fn entries(&self, program: &Program, last: Id) -> &'static [Entry] {
        match (
            self.entered_by(last).map(|stub| stub.entry),
            program.instructions[last].flow,
        ) {
            (Some(Entry::SecondCall), _) => &[Entry::SecondCall],
            (_, Flow::Next) if program.isa == Isa::RiscV32 => &[Entry::SecondCall, Entry::Call],
            (_, Flow::Next | Flow::Call(_)) => &[Entry::Call],
            _ if self.has_tails => &[Entry::Jump],
            _ => &[],
        }
    }

    /// `None` if a stub cannot get to where `last` goes.
    pub fn exit(&self, program: &Program<'a>, last: Id) -> Option<Exit<'a>> {
        let instruction = &program.instructions[last];
        if let Some(index) = self.index_of(last) {
            return Some(Exit::Stub(index));
        }
        let Some(callee) = instruction.flow.callee() else {
            return Some(if instruction.flow == Flow::Next {
                Exit::Return
            } else {
                Exit::Far
            });
        };
        match program.by_name.get(callee) {
            Some(&index) if self.anchors[index] => Some(Exit::Function(index)),
            _ if program.isa != Isa::Thumb1 => Some(Exit::Far),
            _ => (self.is_static && SPARE_R3.iter().any(|start| callee.starts_with(start)))
                .then_some(Exit::Veneer(callee)),
        }
    }

    /// The instructions that a site runs in addition to its own.
    pub fn detour(&self, exit: Exit) -> f32 {
        match exit {
            Exit::Return => 2.0,
            Exit::Veneer(_) => 3.0,
            _ => 1.0,
        }
    }

    /// The bytes that a stub would add, or `None` if there is no room for it.
    pub fn cost(&self, program: &Program<'a>, entry: Entry, body: &[Id]) -> Option<f32> {
        let (&last, _) = body.split_last()?;
        let exit = self.exit(program, last)?;
        let isa = program.isa;
        let size = |id: Id| {
            let moved = self
                .moved_sizes
                .get(id.0 as usize)
                .filter(|_| entry != Entry::Jump);
            f32::from(moved.copied().unwrap_or(program.instructions[id].size))
        };
        let mut bytes: f32 = body.iter().map(|&id| size(id)).sum();
        let literals = body
            .iter()
            .filter(|&&id| program.instructions[id].literal.is_some())
            .count();
        if literals > 0 {
            bytes += 4.0 * literals as f32 + 1.0;
        }
        let is_first = !self.fallen_into.contains(&exit);
        bytes += match exit {
            Exit::Return => {
                if isa == Isa::X86 {
                    1.0
                } else {
                    2.0
                }
            }
            Exit::Far => 0.0,
            Exit::Veneer(_) if is_first => 8.0 - size(last),
            _ if is_first && literals == 0 => -size(last),
            _ => 2.0 - size(last),
        };
        if program.unwind_tables == UnwindTables::Loaded && entry == Entry::Jump {
            let releases = body
                .iter()
                .filter(|&&id| program.instructions[id].stack != Stack::Untouched)
                .count();
            bytes += releases as f32 * (BYTES_PER_FRAME_ROW + 2.0);
        }
        let used = self
            .cluster_bytes
            .get(&self.last_run(last))
            .copied()
            .unwrap_or(0.0);
        (isa != Isa::Thumb1 || used + bytes + 4.0 < THUMB1_CLUSTER_BYTES).then_some(bytes)
    }

    pub fn last_run(&self, last: Id) -> Id {
        self.entered_by(last).map_or(last, |stub| stub.last)
    }

    /// Accounts for a stub of `bytes` that does not lie inside another.
    pub fn reserve(&mut self, program: &Program<'a>, last: Id, bytes: f32) {
        // The estimate may have counted on a fall-through, and on half of the padding.
        *self.cluster_bytes.entry(self.last_run(last)).or_default() += bytes + 4.0;
        self.fallen_into.extend(self.exit(program, last));
    }

    /// The stub with this body, made if need be, for one more site.
    pub fn use_for(
        &mut self,
        program: &mut Program<'a>,
        entry: Entry,
        body: &[Id],
        used: Use,
    ) -> Id {
        let next = self.all.len();
        let index = *self.by_body.entry((entry, body.to_vec())).or_insert(next);
        if let Some(stub) = self.all.get_mut(index) {
            stub.uses.push(used);
            return stub.site;
        }
        let kind = if entry == Entry::Jump { "tail" } else { "code" };
        let name = keep(&format!("__outlined_{kind}_{index}"));
        let site = program
            .instructions
            .add(site_instruction(program.isa, entry, name));
        let last = self.last_run(body[body.len() - 1]);
        self.by_site.insert(site, index);
        self.all.push(Stub {
            name,
            entry,
            body: body.to_vec(),
            uses: vec![used],
            site,
            last,
        });
        site
    }
}

pub fn site_instruction(isa: Isa, entry: Entry, name: &str) -> Instruction<'_> {
    Instruction {
        text: keep(&isa.enter(entry, name)),
        flow: if entry == Entry::Jump {
            Flow::TailCall(Some(name))
        } else {
            Flow::Call(Some(name))
        },
        stack: Stack::Untouched,
        movable: true,
        predicated: false,
        binds: Binds::Nothing,
        // It can only end a later sequence, which is then entered in the same way.
        reads: Scratch::empty(),
        writes: Scratch::empty(),
        literal: None,
        size: far_size(isa),
    }
}
