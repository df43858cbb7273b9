//! What the assembly text does not say about a function, and its IR does.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::Signature;
use crate::llvm::{Global, Linkage, Module};
use crate::marks::{is_excluded, reads_entry};

bitflags::bitflags! {
    /// The properties of one function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Traits: u16 {
        /// The compiler generates its body, with the usual registers saved, and it makes only
        /// usual calls. No other function is changed.
        const ORDINARY = 1;
        /// It has a `link_section`.
        const PLACED = 1 << 1;
        /// `unnamed_addr`.
        const ANONYMOUS = 1 << 2;
        /// It asks for an alignment.
        const ALIGNED = 1 << 3;
        const COLD = 1 << 4;
        const NO_RETURN = 1 << 5;
        /// It asks for size.
        const SMALL = 1 << 6;
        /// It is declared weak, so nothing may define it.
        const OPTIONAL = 1 << 7;
        /// Module-level assembly may refer to it.
        const NAMED = 1 << 8;
    }
}

/// The traits of each function that the module defines or declares.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    functions: FxHashMap<String, Traits>,
    /// Each function's own, and those that it calls through pointers.
    signatures: FxHashMap<String, (Signature, Vec<Signature>)>,
}

/// Each of these changes which registers a function must save, or puts code before its own.
const SPECIAL_ATTRIBUTES: [&str; 3] = ["naked", "optnone", "shadowcallstack"];
const SPECIAL_STRING_ATTRIBUTES: [&str; 8] = [
    "interrupt",
    "cmse_nonsecure_entry",
    "no_caller_saved_registers",
    "patchable-function-entry",
    "split-stack",
    "sign-return-address",
    "hw-shadow-stack",
    "zero-call-used-regs",
];

impl Facts {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        let functions = module.functions().map(|it| (it.name().into(), traits(it)));
        let signatures = module.functions().map(|it| {
            let called = it.signatures_of_pointer_calls().collect();
            (it.name().into(), (it.signature(), called))
        });
        Self {
            functions: functions.collect(),
            signatures: signatures.collect(),
        }
    }

    /// Whether the function may lie in other memory than the rest.
    pub(crate) fn is_placed(&self, symbol: &str, section: &str) -> bool {
        self.of(symbol).contains(Traits::PLACED) || !section.starts_with(".text")
    }

    /// Takes note of module-level assembly that joins the text later.
    pub(crate) fn meet_assembly(&mut self, text: &str) {
        for word in crate::statements::words(text) {
            (self.functions.get_mut(word).into_iter()).for_each(|it| it.insert(Traits::NAMED));
        }
    }

    /// A function's own signature, and those that it calls through pointers.
    pub fn signatures(&self, symbol: &str) -> (Signature, &[Signature]) {
        let found = (self.signatures).get(super::quoted::reveal(symbol).trim_matches('"'));
        found.map_or((0, &[]), |(own, called)| (*own, called))
    }

    /// `symbol` is spelled as in the assembly text.
    pub fn of(&self, symbol: &str) -> Traits {
        self.functions
            .get(symbol)
            .or_else(|| self.functions.get(&super::quoted::linked_name(symbol)))
            .copied()
            .unwrap_or_default()
    }
}

fn traits(function: Global<'_>) -> Traits {
    let has = |name| function.has_attribute(name);
    let is_special = SPECIAL_ATTRIBUTES.into_iter().any(has)
        || (SPECIAL_STRING_ATTRIBUTES.iter()).any(|name| function.string_attribute(name).is_some());
    let is_ordinary = function.is_definition()
        && !is_special
        && !reads_entry(function)
        && !is_excluded(function)
        && function.has_usual_calls();
    let mut traits = Traits::empty();
    traits.set(Traits::ORDINARY, is_ordinary);
    traits.set(Traits::PLACED, function.has_section());
    traits.set(Traits::ANONYMOUS, function.is_anonymous());
    traits.set(Traits::ALIGNED, function.alignment() != 0);
    traits.set(Traits::SMALL, has("optsize") || has("minsize"));
    traits.set(
        Traits::OPTIONAL,
        function.linkage() == Linkage::ExternalWeak,
    );
    traits.set(Traits::COLD, has("cold"));
    traits.set(Traits::NO_RETURN, has("noreturn"));
    traits
}
