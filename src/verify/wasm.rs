//! A WebAssembly module meets its host in the same way, and needs no newer engine.

use std::collections::{BTreeMap, BTreeSet};

use wasmparser::{ExternalKind, MemoryType, Operator, Parser, Payload, TypeRef};

use super::{Difference, Kind};
use crate::image::wasm::custom_sections;

#[derive(Default)]
struct Module<'a> {
    /// Each with its type.
    imports: BTreeMap<(&'a str, &'a str), String>,
    exports: BTreeMap<&'a str, String>,
    memories: Vec<MemoryType>,
    has_start: bool,
    /// Those of one name are joined, as the linker joins them.
    custom: BTreeMap<&'a str, Vec<u8>>,
    /// The additions to the first standard that its instructions come from.
    proposals: BTreeSet<&'static str>,
}

pub(super) fn compare(stock: &[u8], ours: &[u8], features: &[String]) -> Vec<Difference> {
    let (stock, ours) = match (Module::read(stock), Module::read(ours)) {
        (Ok(stock), Ok(ours)) => (stock, ours),
        (Err(error), _) | (_, Err(error)) => {
            return vec![Kind::Interface.of([], format!("a module cannot be read: {error}"))];
        }
    };
    let mut differences = Vec::new();
    let mut differ = |symbol: Option<&str>, message| {
        differences.push(Kind::Interface.of(symbol.map(str::to_owned), message));
    };
    // An import that is no longer used may go.
    for (key @ (module, name), shape) in &ours.imports {
        if stock.imports.get(key) != Some(shape) {
            differ(
                Some(name),
                format!("`{name}` of `{module}` is a new import, or has another type"),
            );
        }
    }
    for name in BTreeSet::from_iter(stock.exports.keys().chain(ours.exports.keys())) {
        if stock.exports.get(name) != ours.exports.get(name) {
            differ(
                Some(name),
                format!("`{name}` is not exported as in the stock build"),
            );
        }
    }
    if stock.has_start != ours.has_start {
        differ(
            None,
            "only one of the stock and the outlined build has a start function".to_owned(),
        );
    }
    for name in BTreeSet::from_iter(stock.custom.keys().chain(ours.custom.keys())) {
        // The order of the objects is the order of their parts, and nothing tells where a part ends.
        let sorted = |module: &Module<'_>| {
            let mut bytes = module.custom.get(name)?.clone();
            bytes.sort_unstable();
            Some(bytes)
        };
        if sorted(&stock) != sorted(&ours) {
            differ(
                None,
                format!("the custom section `{name}` has different contents"),
            );
        }
    }
    for proposal in ours.proposals.difference(&stock.proposals) {
        if !is_enabled(proposal, features) {
            differ(
                None,
                format!(
                    "the module uses instructions of the proposal `{proposal}`, and the stock \
                     build does not"
                ),
            );
        }
    }
    let kind = |it: &MemoryType| {
        (
            it.shared,
            it.memory64,
            it.maximum.filter(|&most| most > it.initial),
        )
    };
    if !stock
        .memories
        .iter()
        .map(kind)
        .eq(ours.memories.iter().map(kind))
    {
        differ(None, "the module's memory has different limits".to_owned());
    }
    let [before, now] =
        [&stock, &ours].map(|it| it.memories.iter().map(|it| it.initial).sum::<u64>());
    if now > before {
        let message = format!(
            "the module starts with {now} pages of memory, against {before} in the stock build"
        );
        differences.push(Kind::Ram.of([], message));
    }
    differences
}

impl<'a> Module<'a> {
    fn read(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let mut module = Self::default();
        let (mut types, mut functions) = (Vec::new(), Vec::new());
        let signature =
            |types: &[String], index: u32| types.get(index as usize).cloned().unwrap_or_default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(section) => {
                    for function in section.into_iter_err_on_gc_types() {
                        let function = function?;
                        module
                            .proposals
                            .extend((function.results().len() > 1).then_some("multivalue"));
                        types.push(function.to_string());
                    }
                }
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        let shape = match import.ty {
                            TypeRef::Func(index) | TypeRef::FuncExact(index) => {
                                functions.push(signature(&types, index));
                                signature(&types, index)
                            }
                            TypeRef::Memory(memory) => {
                                module.memories.push(memory);
                                "memory".to_owned()
                            }
                            TypeRef::Table(table) => table.element_type.to_string(),
                            TypeRef::Global(global) => format!("{global:?}"),
                            TypeRef::Tag(tag) => {
                                format!("tag {}", signature(&types, tag.func_type_idx))
                            }
                        };
                        module.imports.insert((import.module, import.name), shape);
                    }
                }
                Payload::FunctionSection(section) => {
                    for index in section {
                        functions.push(signature(&types, index?));
                    }
                }
                Payload::MemorySection(section) => {
                    module
                        .memories
                        .extend(section.into_iter().collect::<Result<Vec<_>, _>>()?);
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        let export = export?;
                        let shape = match export.kind {
                            ExternalKind::Func => signature(&functions, export.index),
                            kind => format!("{kind:?}"),
                        };
                        module.exports.insert(export.name, shape);
                    }
                }
                Payload::StartSection { .. } => module.has_start = true,
                Payload::CodeSectionEntry(body) => {
                    for operator in body.get_operators_reader()? {
                        module.proposals.insert(proposal(&operator?));
                    }
                }
                _ => {}
            }
        }
        for section in custom_sections(bytes)?
            .iter()
            .filter(|it| !it.is_about_the_build())
        {
            module
                .custom
                .entry(section.name)
                .or_default()
                .extend(section.data);
        }
        module.proposals.remove("mvp");
        Ok(module)
    }
}

/// A module's own list of features would not do: it has the standard library's, used or not.
fn is_enabled(proposal: &str, features: &[String]) -> bool {
    let feature = match proposal {
        "sign_extension" => "sign-ext",
        "saturating_float_to_int" => "nontrapping-fptoint",
        "bulk_memory" => "bulk-memory-opt",
        "simd" => "simd128",
        "threads" => "atomics",
        // The feature does not tell which of the two forms an engine has.
        "exceptions" | "legacy_exceptions" => return false,
        other => &other.replace('_', "-"),
    };
    features.iter().any(|it| it == feature)
}

fn proposal(operator: &Operator<'_>) -> &'static str {
    macro_rules! by_operator {
        ($(@$proposal:ident $name:ident $({ $($fields:tt)* })? => $visit:ident ($($notes:tt)*))*) => {
            match operator {
                $(Operator::$name { .. } => stringify!($proposal),)*
                _ => "an unknown proposal",
            }
        };
    }
    wasmparser::for_each_operator!(by_operator)
}
