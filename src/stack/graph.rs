//! An object's functions, with their frames and the deepest chain of calls from each.

use indexmap::IndexSet;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, SectionIndex, SymbolKind, elf};
use rustc_hash::FxHashMap;

use super::Calls;
use crate::error::{Error, Result};
use crate::graph::{CallGraph, Edge, Place, Use};
use crate::measure::{self, section_of};
use crate::names::is_shared;
use crate::target::{Arch, Target};

/// Functions that share a `link_section` count as one, with the largest of their frames.
#[derive(Default)]
pub(crate) struct Graph {
    pub(super) names: IndexSet<String>,
    pub(super) frames: Vec<u64>,
    pub(super) depths: Vec<u64>,
    pub(super) is_entry: Vec<bool>,
    /// Each function that one leads to, and the bytes that stay on the stack meanwhile.
    edges: Vec<Vec<(usize, u64)>>,
    /// The functions that lead to each other, callers first.
    cycles: Vec<Vec<usize>>,
}

impl Graph {
    /// `object` was compiled with [measurable](measure::measurable) settings.
    pub(crate) fn of(object: &[u8], calls: &Calls, target: Target) -> Result<Self> {
        Self::read(object, calls, target).map_err(|error| Error::Internal(error.to_string()))
    }

    fn read(
        object: &[u8],
        calls: &Calls,
        target: Target,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let (file, mut graph) = (object::File::parse(object)?, Self::default());
        let mut nodes: FxHashMap<SectionIndex, usize> = FxHashMap::default();
        let mut sections = Vec::new();
        for symbol in file.symbols().filter(|it| it.kind() == SymbolKind::Text) {
            if let Some(section) = symbol.section_index().filter(|it| !nodes.contains_key(it))
                && graph.names.insert(symbol.name()?.to_owned())
            {
                nodes.insert(section, sections.len());
                sections.push(file.section_by_index(section)?);
            }
        }
        let symbols = Vec::from_iter(graph.names.iter().cloned());
        let costs = measure::costs(object, &symbols, target)?;
        graph.frames = costs.iter().map(|cost| cost.frame).collect();
        let mut uses = Vec::new();
        for (node, section) in sections.iter().enumerate() {
            let code = section.data()?;
            let each = section.relocations().filter_map(|(offset, relocation)| {
                let how = kind_of_use(target.arch, &relocation, code, offset as usize);
                let other = *nodes
                    .get(&section_of(&file, &relocation)?)
                    .filter(|&&other| other != node)?;
                let is_called =
                    how != Use::Address || calls.has(&graph.names[node], &graph.names[other]);
                is_called.then_some(Edge {
                    to: other,
                    how,
                    place: Place::Anywhere,
                })
            });
            uses.push(each.collect());
        }
        graph.is_entry = graph
            .names
            .iter()
            .map(|name| calls.is_entry(name))
            .collect();
        graph.connect(&CallGraph::new(uses));
        Ok(graph)
    }

    fn connect(&mut self, calls: &CallGraph) {
        let count = calls.nodes().len();
        self.cycles = calls.components();
        (self.depths, self.edges) = (vec![0; count], vec![Vec::new(); count]);
        // The frames of shared code that a function may run before it gets to an argument.
        let mut between = vec![0; count];
        for cycle in self.cycles.iter().rev() {
            let frames: u64 = cycle.iter().map(|&node| self.frames[node]).sum();
            let mut depth = frames;
            for &node in cycle {
                let shared = calls
                    .uses(node)
                    .iter()
                    .filter(|it| is_shared(&self.names[it.to]));
                let shared = shared.map(|it| self.frames[it.to] + between[it.to]);
                between[node] = shared.max().unwrap_or(0);
                for &Edge { to: next, how, .. } in calls
                    .uses(node)
                    .iter()
                    .filter(|it| cycle.binary_search(&it.to).is_err())
                {
                    let held = match how {
                        Use::Jump => frames - self.frames[node],
                        Use::Call => frames,
                        Use::Address => frames + between[node],
                    };
                    self.edges[node].push((next, held));
                    depth = depth.max(held + self.depths[next]);
                }
            }
            cycle.iter().for_each(|&node| self.depths[node] = depth);
        }
    }

    pub(super) fn index_of(&self, symbol: &str) -> Option<usize> {
        self.names.get_index_of(symbol)
    }

    pub(super) fn callees(&self, node: usize) -> impl Iterator<Item = usize> {
        self.edges[node].iter().map(|&(callee, _)| callee)
    }

    /// The functions on the chains that go deeper than is allowed for their first function.
    pub(super) fn deeper_than(
        &self,
        allowed: impl Iterator<Item = (usize, u64)>,
    ) -> impl Iterator<Item = usize> {
        let mut room = vec![i64::MAX; self.frames.len()];
        allowed.for_each(|(node, bytes)| room[node] = bytes.try_into().unwrap_or(i64::MAX));
        for cycle in &self.cycles {
            let least = cycle
                .iter()
                .map(|&node| room[node])
                .min()
                .unwrap_or(i64::MAX);
            for &node in cycle {
                room[node] = least;
                for &(next, held) in &self.edges[node] {
                    room[next] = room[next].min(least - held as i64);
                }
            }
        }
        (0..room.len()).filter(move |&node| self.depths[node] as i64 > room[node])
    }
}

/// Of addresses, only those that are called become edges: by Thumb from a register, or by shared
/// code that they are passed to.
fn kind_of_use(arch: Arch, relocation: &object::Relocation, code: &[u8], at: usize) -> Use {
    let RelocationFlags::Elf { r_type } = relocation.flags() else {
        return Use::Address;
    };
    match (arch, r_type) {
        (Arch::Thumb1 | Arch::Thumb2, elf::R_ARM_THM_PC22) => Use::Call,
        (Arch::Thumb1 | Arch::Thumb2, elf::R_ARM_THM_JUMP24 | elf::R_ARM_THM_JUMP19) => Use::Jump,
        (Arch::AArch64, elf::R_AARCH64_CALL26) => Use::Call,
        (Arch::AArch64, elf::R_AARCH64_JUMP26) => Use::Jump,
        // A jump's `auipc` sets `t1`.
        (Arch::RiscV32, elf::R_RISCV_CALL_PLT) => match code[at..] {
            [0x17, second, ..] if second & 0xf == 3 => Use::Jump,
            _ => Use::Call,
        },
        (Arch::X86_64, _) => match code[..at] {
            [.., 0xe8] | [.., 0xff, 0x15] => Use::Call,
            [.., 0xe9] | [.., 0x0f, 0x80..=0x8f] | [.., 0xff, 0x25] => Use::Jump,
            _ => Use::Address,
        },
        _ => Use::Address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::{Context, TargetSettings};

    /// `deep` has a frame of about 1,000 bytes, and the others about 100.
    const PROGRAM: &str = "declare void @use(ptr)
        define internal void @deep() nounwind noinline { %a = alloca [1000 x i8]
          call void @use(ptr %a) ret void }
        define void @calls() nounwind { %a = alloca [100 x i8]
          call void @deep() call void @use(ptr %a) ret void }
        define void @jumps() nounwind { %a = alloca [100 x i8]
          call void @use(ptr %a) tail call void @deep() ret void }
        define internal void @odd() nounwind { %a = alloca [100 x i8]
          call void @even() call void @use(ptr %a) ret void }
        define void @even() nounwind { %a = alloca [100 x i8]
          call void @odd() call void @deep() call void @use(ptr %a) ret void }
        define internal void @a.shared.0(ptr %callee) nounwind { %a = alloca [100 x i8]
          call void %callee() call void @use(ptr %a) ret void }
        define void @hands_on() nounwind { %a = alloca [100 x i8]
          call void @a.shared.0(ptr @deep) call void @use(ptr %a) ret void }
        define void @names() nounwind { %a = alloca [100 x i8]
          call void @use(ptr @deep) call void @use(ptr %a) ret void }";

    #[test]
    fn a_chain_counts_calls_and_cycles_but_not_the_frames_that_a_jump_leaves() {
        for triple in [
            "thumbv7m-none-eabi",
            "riscv32imac-unknown-none-elf",
            "x86_64-unknown-linux-gnu",
        ] {
            let target = TargetSettings {
                stack_sizes: true,
                ..TargetSettings::for_tests(triple)
            };
            let context = Context::new();
            let module = context.parse(PROGRAM).unwrap();
            let calls = Calls::of(&module);
            let object = module.emit_object(&target.machine().unwrap());
            let graph = Graph::of(&object.unwrap(), &calls, target.target).unwrap();
            assert!(calls.is_entry("even") && calls.is_entry("deep") && !calls.is_entry("odd"));
            let frame = |name| graph.frames[graph.index_of(name).unwrap()];
            let depth = |name| graph.depths[graph.index_of(name).unwrap()];
            assert!((1000..1040).contains(&frame("deep")), "{triple}");
            for chain in [
                &["calls", "deep"][..],
                &["names"],
                &["even", "odd", "deep"],
                &["hands_on", "a.shared.0", "deep"],
            ] {
                assert_eq!(
                    depth(chain[0]),
                    chain.iter().map(|it| frame(it)).sum::<u64>(),
                    "{triple}"
                );
            }
            assert_eq!(depth("jumps"), frame("deep"), "{triple}");
        }
    }
}
