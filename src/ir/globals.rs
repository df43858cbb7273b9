//! Global variables and their initialisers, and what each global refers to.
//!
//! A global's number is its index among the functions, or else their count and its index among the
//! variables.

use std::ops::Range;
use std::sync::OnceLock;

use super::parse::Cursor;
use super::{Function, Module, Text, globals_in, text};
use crate::graph::{Edge, Place, Use};

/// A variable, a constant or an alias.
#[derive(Clone, Debug)]
pub struct GlobalVariable {
    pub is_local: bool,
    /// It has no symbol.
    pub is_private: bool,
    /// No other program can define it in this one's stead.
    pub is_nearby: bool,
    /// Its address has no meaning.
    pub is_anonymous: bool,
    pub is_constant: bool,
    pub is_alias: bool,
    /// The word, with its model.
    pub thread_local: Option<Text>,
    pub ty: Text,
    pub align: u64,
    /// Where the value is in the text, or what an alias stands for. A declaration has none.
    pub(super) initialiser: Option<Range<usize>>,
    pub(super) source: Range<usize>,
    /// Each global that the initialiser names, after its offset. A large table is read only once.
    pub(super) pointers: OnceLock<Vec<(u64, Text)>>,
}

/// A part of an initialiser that is no array or structure, or else is a string or all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'m> {
    /// The bytes before it in its variable.
    pub offset: u64,
    pub ty: &'m str,
    /// A literal, the name of a global, or a constant expression.
    pub value: &'m str,
}

impl GlobalVariable {
    /// What follows `=` where another module declares it.
    pub(super) fn declaration(&self) -> String {
        let visibility = if self.is_nearby { "hidden" } else { "" };
        let thread_local = self.thread_local.unwrap_or_default();
        let storage = if self.is_constant {
            "constant"
        } else {
            "global"
        };
        format!(
            "external {visibility} {thread_local} {storage} {}, align {}",
            self.ty, self.align
        )
    }
}

impl Module {
    pub fn globals(&self) -> Range<usize> {
        0..self.functions.len() + self.variables.len()
    }

    pub fn global(&self, name: Text) -> Option<usize> {
        let variable = || Some(self.functions.len() + self.variables.get_index_of(&name)?);
        self.index_of(name).or_else(variable)
    }

    pub fn name_of(&self, global: usize) -> Text {
        (self.variable(global)).map_or_else(|| self.functions[global].name, |(name, _)| name)
    }

    pub fn is_local(&self, global: usize) -> bool {
        (self.variable(global))
            .map_or_else(|| self.functions[global].is_local(), |(_, it)| it.is_local)
    }

    /// The bytes that a variable's definition takes, if its type's layout is known.
    pub fn data_bytes(&self, global: usize) -> Option<u64> {
        let (_, variable) = self.variable(global)?;
        let is_defined = variable.initialiser.is_some() && !variable.is_alias;
        Some(self.layout(&variable.ty).filter(|_| is_defined)?.bytes)
    }

    /// An aggregate whose layout is not known is one field.
    pub fn fields(&self, variable: &GlobalVariable) -> Vec<Field<'_>> {
        let mut fields = Vec::new();
        if let Some(range) = variable.initialiser.clone() {
            let (ty, value) = (variable.ty.as_str(), &self.source[range]);
            self.flatten(
                Field {
                    offset: 0,
                    ty,
                    value,
                },
                &mut fields,
            );
        }
        fields
    }

    /// The global whose address lies so many bytes into a constant that nothing can change.
    pub fn constant_at(&self, global: usize, offset: i64) -> Option<usize> {
        let (_, variable) = self.variable(global)?;
        let is_fixed = variable.is_constant && variable.is_local;
        let mut fields = is_fixed.then(|| self.fields(variable))?.into_iter();
        self.global(text(fields.find(|it| it.offset as i64 == offset)?.value))
    }

    /// Each use that a global's body or initialiser makes of a global.
    pub fn uses_of(&self, global: usize) -> Vec<Edge> {
        let mut uses = Vec::new();
        let add = |written: &str, how: Use, place: Place| {
            let named = globals_in(written).filter_map(|name| self.global(text(name)));
            uses.extend(named.map(|to| Edge { to, how, place }));
        };
        match self.variable(global) {
            Some((_, variable)) => {
                let pointers = variable
                    .pointers
                    .get_or_init(|| self.pointers(variable))
                    .iter();
                uses.extend(pointers.filter_map(|&(offset, name)| {
                    Some(Edge {
                        to: self.global(name)?,
                        how: Use::Address,
                        place: Place::Data(offset),
                    })
                }));
            }
            None => self.each_use(&self.functions[global], add),
        }
        uses
    }

    /// The definition or declaration as LLVM printed it. A function that has changed has none.
    pub(super) fn text_of(&self, global: usize) -> &str {
        let range = match self.variable(global) {
            Some((_, variable)) => Some(variable.source.clone()),
            None => self.functions[global].source.clone(),
        };
        range.map_or("", |range| &self.source[range])
    }

    pub(super) fn variable(&self, global: usize) -> Option<(Text, &GlobalVariable)> {
        let (&name, variable) = self
            .variables
            .get_index(global.checked_sub(self.functions.len())?)?;
        Some((name, variable))
    }

    fn pointers(&self, variable: &GlobalVariable) -> Vec<(u64, Text)> {
        if globals_in(&self.source[variable.source.clone()])
            .nth(1)
            .is_none()
        {
            return Vec::new();
        }
        let fields = self.fields(variable).into_iter();
        fields
            .flat_map(|field| globals_in(field.value).map(move |name| (field.offset, text(name))))
            .collect()
    }

    fn each_use(&self, function: &Function, mut add: impl FnMut(&str, Use, Place)) {
        if function.removed {
            return;
        }
        add(
            &function.header.personality.unwrap_or_default(),
            Use::Address,
            Place::Anywhere,
        );
        if let Some(range) = function.source.clone().filter(|_| !function.has_body()) {
            let (_, body) = self.source[range].split_once('\n').unwrap_or_default();
            add(body, Use::Address, Place::Anywhere);
        }
        for block in function.block_ids() {
            for &id in &function[block].insts {
                let (inst, place) = (
                    &function[id],
                    Place::Code {
                        block: block.index(),
                        step: id.index(),
                    },
                );
                for (index, operand) in inst.operands.iter().enumerate() {
                    let is_called = index == 0 && inst.callee().is_some();
                    let how = if is_called { Use::Call } else { Use::Address };
                    add(&operand.literal().unwrap_or_default(), how, place);
                }
                add(&inst.head, Use::Address, place);
            }
        }
    }

    fn flatten<'m>(&self, whole: Field<'m>, fields: &mut Vec<Field<'m>>) {
        let members = || {
            let openers = ["<{", "{", "["];
            let inside = openers
                .iter()
                .find_map(|opener| whole.value.strip_prefix(opener))?;
            let mut cursor = Cursor(inside);
            let member = |offset| {
                cursor.eat(",");
                let (ty, value) = (cursor.ty()?, cursor.until(|_| false));
                Some(Field {
                    offset: whole.offset + offset,
                    ty,
                    value,
                })
            };
            self.offsets(whole.ty)?
                .into_iter()
                .map(member)
                .collect::<Option<Vec<_>>>()
        };
        match members() {
            Some(members) => members
                .into_iter()
                .for_each(|member| self.flatten(member, fields)),
            None => fields.push(whole),
        }
    }
}
