//! What the assembly text does not say about a function, and its IR does.

use rustc_hash::FxHashMap;

use crate::link::scripts::rules::matches;

bitflags::bitflags! {
    /// The properties of one function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Traits: u8 {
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
    }
}

/// The traits of each function that the module defines or declares.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    functions: FxHashMap<String, Traits>,
    /// The patterns by which linker scripts pick some functions' sections from the rest.
    patterns: Vec<String>,
}

/// Besides C's, which the IR does not spell out.
const USUAL_CONVENTIONS: &[&str] = &["fastcc", "arm_aapcscc", "arm_aapcs_vfpcc", "x86_64_sysvcc"];
/// Each of these changes which registers a function must save, or puts code before its own.
/// The first is the user's wish.
const SPECIAL_ATTRIBUTES: &[&str] = &[
    crate::gather::exclusion::EXCLUDED,
    "naked",
    "optnone",
    "shadowcallstack",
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
    /// `ir` is a module as LLVM prints it.
    pub(crate) fn of_ir(ir: &str) -> Self {
        let groups: FxHashMap<&str, Traits> = ir
            .lines()
            .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "))
            .map(|(number, attributes)| (number, attribute_traits(attributes)))
            .collect();
        let mut facts = Self::default();
        let mut lines = ir.lines();
        while let Some(line) = lines.next() {
            let is_definition = line.starts_with("define ");
            if !is_definition && !line.starts_with("declare ") {
                continue;
            }
            let Some((name, mut traits)) = header_traits(line, &groups) else {
                continue;
            };
            let is_unusual = |line: &str| {
                let call = line.split_once(" call ").or(line.split_once(" invoke "));
                call.is_some_and(|(_, rest)| !has_usual_convention(rest))
            };
            if !is_definition || (lines.by_ref().take_while(|line| *line != "}")).any(is_unusual) {
                traits -= Traits::ORDINARY;
            }
            facts.functions.insert(name.to_owned(), traits);
        }
        facts
    }

    /// Notes the sections that these linker scripts place by name.
    pub(crate) fn placed_by<'s>(mut self, scripts: impl Iterator<Item = &'s str>) -> Self {
        let is_separator = |c: char| c.is_whitespace() || "(),;\"".contains(c);
        self.patterns = scripts
            .flat_map(|script| script.split(is_separator))
            .filter(|word| {
                [".text", ".*", "*"]
                    .iter()
                    .any(|start| word.starts_with(start))
            })
            .filter(|word| !matches(word, ".text.any function"))
            .map(str::to_owned)
            .collect();
        self
    }

    /// Whether the function may lie in other memory than the rest.
    pub(crate) fn is_placed(&self, symbol: &str, section: &str) -> bool {
        self.of(symbol).contains(Traits::PLACED)
            || !section.starts_with(".text")
            || self
                .patterns
                .iter()
                .any(|pattern| matches(pattern, section))
    }

    /// `symbol` is spelled as in the assembly text.
    pub(super) fn of(&self, symbol: &str) -> Traits {
        self.functions
            .get(super::quoted::reveal(symbol).trim_matches('"'))
            .copied()
            .unwrap_or_default()
    }
}

fn header_traits<'a>(line: &'a str, groups: &FxHashMap<&str, Traits>) -> Option<(&'a str, Traits)> {
    let (_, rest) = line.split_once('@')?;
    let (name, mut rest) = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\"(")?,
        None => rest.split_once('(')?,
    };
    let mut depth = 1;
    rest = rest.trim_start_matches(|c| {
        let is_in_parameters = depth > 0;
        depth += i32::from(c == '(') - i32::from(c == ')');
        is_in_parameters
    });
    let has = |word| rest.split(' ').any(|other| other == word);
    let group = rest.split(' ').find_map(|word| groups.get(word));
    let mut traits = group.copied().unwrap_or(Traits::ORDINARY);
    if !has_usual_convention(line) || has("prefix") || has("prologue") {
        traits -= Traits::ORDINARY;
    }
    traits.set(Traits::PLACED, has("section"));
    traits.set(Traits::ANONYMOUS, has("unnamed_addr"));
    traits.set(Traits::ALIGNED, has("align"));
    Some((name, traits))
}

fn attribute_traits(attributes: &str) -> Traits {
    let has = |word: &str| attributes.split([' ', '"']).any(|other| other == word);
    let mut traits = Traits::empty();
    traits.set(
        Traits::ORDINARY,
        !SPECIAL_ATTRIBUTES.iter().copied().any(has),
    );
    traits.set(Traits::SMALL, has("optsize") || has("minsize"));
    traits.set(Traits::COLD, has("cold"));
    traits.set(Traits::NO_RETURN, has("noreturn"));
    traits
}

/// `text` goes on to the return type and the name of a function or callee.
fn has_usual_convention(text: &str) -> bool {
    let start = text.split(['@', '%', '"']).next().unwrap_or_default();
    start
        .split(' ')
        .all(|word| !word.contains("cc") || USUAL_CONVENTIONS.contains(&word))
}
