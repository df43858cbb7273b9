//! Changes a function attribute for the length of some passes.

use rustc_hash::FxHashSet;

use crate::llvm::{Global, Module};

/// The functions that gained or lost one attribute. They are kept by name, since passes erase some.
#[must_use]
pub struct Marks {
    attribute: &'static str,
    were_given: bool,
    functions: FxHashSet<String>,
}

impl Marks {
    /// Gives `attribute` to each chosen definition that lacks it.
    pub fn give(
        module: &Module<'_>,
        attribute: &'static str,
        is_chosen: impl Fn(Global<'_>) -> bool,
    ) -> Self {
        let functions = module.functions().filter(|&function| {
            function.is_definition() && !function.has_attribute(attribute) && is_chosen(function)
        });
        let functions = functions.inspect(|function| function.add_attribute(attribute));
        Self::of(attribute, true, functions)
    }

    /// Takes `attribute` from every function.
    pub fn take(module: &Module<'_>, attribute: &'static str) -> Self {
        let functions = (module.functions())
            .filter(|function| function.has_attribute(attribute))
            .inspect(|function| function.remove_attribute(attribute));
        Self::of(attribute, false, functions)
    }

    pub fn undo(self, module: &Module<'_>) {
        let functions = module.functions();
        for function in functions.filter(|function| self.functions.contains(&*function.name())) {
            match self.were_given {
                true => function.remove_attribute(self.attribute),
                false => function.add_attribute(self.attribute),
            }
        }
    }

    fn of<'m>(
        attribute: &'static str,
        were_given: bool,
        functions: impl Iterator<Item = Global<'m>>,
    ) -> Self {
        Self {
            attribute,
            were_given,
            functions: functions.map(|function| function.name().into()).collect(),
        }
    }
}
