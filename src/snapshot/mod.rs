//! The module as plain data, read from LLVM's printed IR and printed back.
//!
//! Text shows everything: a flag or attribute that this code does not know cannot be missed, it only
//! makes its instruction [`Kind::Other`] or its attribute part of what must be equal. Functions that
//! are not changed are printed back byte for byte.

mod cfg;
mod debug;
mod function;
mod instruction;
mod parse;
mod print;
mod ssa;
#[cfg(test)]
mod tests;
mod tidy;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
pub use ustr::{Ustr as Text, ustr as text};

pub use cfg::Cfg;
pub use debug::{DebugInfo, Node};
pub use function::{Block, BlockId, Function, Header, InstId, Param};
pub use instruction::{Call, Flags, Inst, Kind, Operand, Record, Value};
pub use parse::{globals_in, words};
pub use ssa::{Ssa, Variable};

pub struct Module {
    source: String,
    /// Target, types, module assembly and global variables.
    prologue: Range<usize>,
    /// Attribute groups and metadata.
    epilogue: Range<usize>,
    pub triple: Text,
    pub pointer_bits: u32,
    /// Definitions and declarations. Use [`Module::add`] so that the name is indexed.
    pub functions: Vec<Function>,
    by_name: FxHashMap<Text, usize>,
    /// An `external` declaration for each global variable and alias.
    variables: FxHashMap<Text, String>,
    /// Globals named where no rewrite can reach: in data, metadata or a body that was not parsed.
    pub pinned: FxHashSet<Text>,
    /// Functions that must stay themselves: in `llvm.used`, or named by assembly text.
    pub named_outside: FxHashSet<Text>,
    pub debug: DebugInfo,
}

impl Module {
    /// The function with this name, `@` included.
    pub fn function(&self, name: Text) -> Option<&Function> {
        self.index_of(name).map(|index| &self.functions[index])
    }

    /// The text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What follows `=` in a declaration of this variable or alias.
    pub fn variable_declaration(&self, name: Text) -> Option<&str> {
        self.variables.get(&name).map(String::as_str)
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
        (self.variables.get(&name)).is_some_and(|line| line.contains(" thread_local"))
    }

    /// The integer type as wide as a pointer.
    pub fn index_type(&self) -> Text {
        text(&format!("i{}", self.pointer_bits))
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
