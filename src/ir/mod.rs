//! The module as plain data, read from LLVM's printed IR and printed back. Nothing else reads IR text.
//!
//! Text shows everything: a flag or attribute that this code does not know cannot be missed, it only
//! makes its instruction [`Kind::Other`] or its attribute part of what must be equal. Functions that
//! are not changed are printed back byte for byte.

mod address_records;
mod cfg;
mod compile_units;
mod debug;
mod excerpt;
mod function;
mod globals;
mod inlining;
mod instruction;
mod layout;
mod names;
mod parse;
pub mod pieces;
mod print;
mod shape;
mod ssa;
#[cfg(test)]
mod tests;
mod text;
mod tidy;

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
pub use text::{Text, text};

pub use address_records::bound_address_records;
pub use cfg::Cfg;
pub use compile_units::{even_out_compile_units, merge_compile_units};
pub use debug::{DebugInfo, Node};
pub use excerpt::{Batch, Excerpt};
pub use function::{Block, BlockId, Function, Header, InstId, Param};
pub use globals::GlobalVariable;
pub use inlining::InliningTrial;
pub use instruction::{Call, Flags, Inst, Kind, Operand, Record, Value};
pub use parse::{globals_in, words};

use crate::target::Target;
pub use ssa::{Ssa, Variable};

pub struct Module {
    source: String,
    /// Target, types, module assembly and global variables.
    prologue: Range<usize>,
    /// Attribute groups and metadata.
    epilogue: Range<usize>,
    /// The lines of the target and the named types.
    preamble: String,
    /// Each group of attributes, by its `#` and number.
    groups: FxHashMap<Text, Text>,
    named_types: FxHashMap<Text, Text>,
    pub target: Target,
    /// Definitions and declarations. Use [`Module::add`] so that the name is indexed.
    pub functions: Vec<Function>,
    by_name: FxHashMap<Text, usize>,
    /// Variables, constants and aliases.
    pub variables: IndexMap<Text, GlobalVariable>,
    /// Globals named where no rewrite can reach: in data, metadata or a body that was not parsed.
    pub pinned: FxHashSet<Text>,
    /// Functions that must stay themselves: in `llvm.used`, or named by assembly text.
    pub named_outside: FxHashSet<Text>,
    /// Functions of which a block has its address taken.
    pub with_block_addresses: FxHashSet<Text>,
    pub debug: DebugInfo,
}

impl Module {
    /// The function with this name, `@` included.
    pub fn function(&self, name: Text) -> Option<&Function> {
        self.index_of(name).map(|index| &self.functions[index])
    }

    /// The value of a module flag such as `target-abi`, without its type or quotes.
    pub fn flag(&self, name: &str) -> Option<&str> {
        fn unquoted(word: &str) -> &str {
            word.trim_start_matches('!').trim_matches('"')
        }
        let nodes = (0..self.debug.nodes.len() as u32).map(|number| self.node(Node(number)));
        nodes
            .filter_map(|node| node.strip_prefix("!{"))
            .find_map(|members| {
                let mut members = words(members).skip(2).map(unquoted);
                members
                    .next()
                    .filter(|&key| key == name)
                    .and(members.last())
            })
    }

    /// The text of a module with this one's target and flags, and nothing in it.
    pub fn emptied(&self) -> String {
        let is_kept = |line: &&str| {
            (["source_filename", "target ", "!"].iter()).any(|start| line.starts_with(start))
        };
        self.source.split_inclusive('\n').filter(is_kept).collect()
    }

    /// The lines that state its triple and its data layout.
    pub fn target_lines(&self) -> Vec<&str> {
        (self.preamble.lines().filter(|it| it.starts_with("target "))).collect()
    }

    pub fn index_of(&self, name: Text) -> Option<usize> {
        self.by_name.get(&name).copied()
    }

    pub fn add(&mut self, function: Function) -> usize {
        self.by_name.insert(function.name, self.functions.len());
        self.functions.push(function);
        self.functions.len() - 1
    }

    pub fn is_thread_local(&self, name: Text) -> bool {
        (self.variables.get(&name)).is_some_and(|variable| variable.thread_local.is_some())
    }

    /// The integer type as wide as a pointer.
    pub fn index_type(&self) -> Text {
        text(&format!("i{}", self.target.pointer_bits()))
    }

    /// Whether an exception can leave this call.
    pub fn may_unwind(&self, inst: &Inst) -> bool {
        let Some(call) = &inst.call else {
            return inst.opcode == "resume";
        };
        let callee = inst.callee().and_then(|name| self.function(name));
        !has_word(call.attributes, "nounwind")
            && !callee.is_some_and(|callee| callee.has_attribute("nounwind"))
    }
}

pub fn has_word(list: Text, word: &str) -> bool {
    list.contains(word) && words(&list).any(|each| each == word)
}
