//! One instruction, header or operand that is right for each of several originals.

use super::debug::Original;
use crate::ir::{
    BlockId, Function, Header, Inst, InstId, Kind, Module, Operand, Param, Text, Value, text, words,
};
use crate::share::find::legal::{self, KEPT_METADATA};
use crate::share::plan::{Source, Survey};

/// Attributes that the shared function has if any source has them. The greatest spelling wins.
const IF_ANY: [&str; 4] = [
    "uwtable",
    "nonlazybind",
    "\"probe-stack\"",
    "\"frame-pointer\"",
];

/// A shared function that is not in the module yet, and so has no debug info.
#[derive(Clone)]
pub struct Draft {
    pub function: Function,
    /// What each instruction was at the sites that run it.
    pub originals: Vec<(InstId, Vec<Original>)>,
    /// The function of each site, by index.
    pub owners: Vec<usize>,
}

impl Draft {
    /// Its attributes come from an allow-list, never from what the owners happen to have.
    /// `places` has each owner, and the block where its share of the code starts.
    pub fn new(
        survey: &Survey,
        name: Text,
        places: &[(usize, BlockId)],
        result: Param,
        params: Vec<Param>,
    ) -> Self {
        let module = survey.module;
        let owners: Vec<usize> = places.iter().map(|&(owner, _)| owner).collect();
        let all_want = |word: &str| {
            let wants = |&(owner, block): &(usize, BlockId)| {
                module.functions[owner].has_attribute(word) || survey.heat.at(owner, block) == 0.0
            };
            places.iter().all(wants)
        };
        let size = match (
            all_want("minsize"),
            all_want("optsize") || !survey.policy.cold_only,
        ) {
            (true, _) => "minsize optsize",
            (_, true) => "optsize",
            _ => "",
        };
        let lists = || {
            owners
                .iter()
                .map(|&owner| module.functions[owner].header.attributes)
        };
        let mut attributes = format!(
            "noinline {size} {}",
            legal::environment(module.functions[owners[0]].header.attributes)
        );
        for name in IF_ANY {
            let found = lists()
                .flat_map(|list| words(list.as_str()))
                .filter(|word| legal::name_of(word) == name);
            // "all" keeps more frame pointers than "non-leaf", and `uwtable` is stricter than `uwtable(sync)`.
            attributes.extend(found.min().into_iter().flat_map(|word| [" ", word]));
        }
        let header = Header {
            is_definition: true,
            linkage: text("internal"),
            convention: text("fastcc"),
            result,
            params,
            address: text("unnamed_addr"),
            attributes: text(&attributes),
            ..Header::default()
        };
        Self {
            function: Function::new(name, header),
            originals: Vec::new(),
            owners,
        }
    }

    pub fn add_attribute(&mut self, word: &str) {
        let attributes = &mut self.function.header.attributes;
        *attributes = text(&format!("{attributes} {word}"));
    }

    /// Turns a source into an operand. A shifted one takes an instruction, which goes into `block`.
    pub fn operand(
        &mut self,
        block: BlockId,
        ty: Text,
        source: Source,
        inner: impl Fn(Value) -> Value,
        columns: &[Operand],
    ) -> Operand {
        match source {
            Source::Constant(constant) => constant,
            Source::Inside {
                base,
                offset,
                flags,
            } => Operand {
                offset,
                offset_flags: flags,
                ..Operand::new(ty, inner(base))
            },
            Source::Column { column, offset } => Operand {
                offset: columns[column].offset + offset,
                ..columns[column]
            },
            Source::Shifted { base, column } => {
                let mut sum = Inst::new(
                    Kind::Gep,
                    "getelementptr",
                    ty,
                    [Operand::new(ty, inner(base)), columns[column]],
                );
                sum.head = text("i8");
                self.function.push(block, sum)
            }
        }
    }

    /// Fills in the operands of a phi, once its predecessors are complete.
    pub fn feed_phi(
        &mut self,
        phi: InstId,
        sources: &[Source],
        inner: impl Fn(Value) -> Value,
        columns: &[Operand],
    ) {
        for (index, &source) in sources.iter().enumerate() {
            let (from, ty) = (self.function[phi].blocks[index], self.function[phi].ty);
            let terminator = self.function[from].insts.pop();
            self.function[phi].operands[index] = self.operand(from, ty, source, &inner, columns);
            self.function[from].insts.extend(terminator);
        }
    }
}

/// The first instruction, with only the promises that all of them make.
pub fn combine(module: &Module, insts: &[&Inst]) -> Inst {
    let mut combined = Inst {
        records: Vec::new(),
        location: None,
        ..insts[0].clone()
    };
    combined.flags = insts
        .iter()
        .fold(combined.flags, |flags, inst| flags & inst.flags);
    let attachments = |inst: &Inst| inst.metadata.as_str().split(", ").skip(1);
    let kept = attachments(insts[0])
        .filter(|attachment| {
            KEPT_METADATA
                .iter()
                .any(|kind| attachment.split(' ').next() == Some(kind))
        })
        .filter(|attachment| {
            insts
                .iter()
                .all(|inst| attachments(inst).any(|other| other == *attachment))
        });
    combined.metadata = text(
        &kept
            .flat_map(|attachment| [", ", attachment])
            .collect::<String>(),
    );
    if let Some(call) = &mut combined.call {
        call.attributes = common_words(
            insts
                .iter()
                .filter_map(|inst| Some(inst.call.as_ref()?.attributes)),
        );
        // The callee's own word is lost when it becomes a parameter.
        if insts.iter().all(|inst| !module.may_unwind(inst))
            && insts.iter().any(|inst| inst.callee() != insts[0].callee())
        {
            call.attributes = text(&format!("{} nounwind", call.attributes));
        }
    }
    if let Some(slots) = insts
        .iter()
        .map(|inst| inst.byte_slot())
        .collect::<Option<Vec<_>>>()
    {
        let (bytes, align) = slots.iter().fold((0, 1), |most, slot| {
            (slot.0.max(most.0), slot.1.max(most.1))
        });
        (combined.head, combined.tail) = (
            text(&format!("[{bytes} x i8]")),
            text(&format!(", align {align}")),
        );
    }
    combined
}

/// A copy of a lifetime marker that is right for a slot of any size.
pub fn whole_slot_marker(module: &Module, marker: &Inst) -> Inst {
    let mut copy = combine(module, &[marker]);
    // Before LLVM 22 a marker has a size, and this one means the whole slot.
    if marker.arguments().len() == 2 {
        copy.operands[1].value = Value::Const(text("-1"));
    }
    copy
}

/// The attributes that every list has. An alignment, which is two words, is dropped.
pub fn common_words(lists: impl Iterator<Item = Text> + Clone) -> Text {
    let first = lists.clone().next().unwrap_or_default();
    let common = words(&first)
        .filter(|&word| word != "align" && word.parse::<u64>().is_err())
        .filter(|&word| {
            lists
                .clone()
                .all(|list| words(&list).any(|other| other == word))
        });
    text(&common.collect::<Vec<_>>().join(" "))
}
