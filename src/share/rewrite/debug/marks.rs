//! Marks locations, and records what they were in the source map.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::agree::no_common_file;
use crate::ir::{Module, Node};
use crate::names::demangled;
use crate::records::source_map::{Mark, Meaning, Place, Source, SourceMap};

#[derive(Default)]
pub struct Marker {
    pub source_map: SourceMap,
    frames: FxHashMap<Node, usize>,
}

impl Marker {
    /// The location of a call that now goes where a thunk's did: the thunk is inlined in it, so that
    /// a backtrace still names the function that was called.
    pub fn forwarded(&mut self, module: &mut Module, in_thunk: Node, in_caller: Node) -> Node {
        let meaning = Meaning::Forwarded {
            thunk: self.place(module, Some(in_thunk)),
            caller: self.place(module, Some(in_caller)),
        };
        let mark = self.source_map.mark(meaning);
        let outer = module.node(in_caller).trim_start_matches("distinct ");
        let mut outer = module.debug.add(format!("distinct {outer}"));
        let mut chain = module.inline_chain(in_thunk);
        chain.pop();
        for frame in chain {
            let [line, column] = module.position(frame);
            let scope = module.scope(frame);
            outer = module.debug.add(format!(
                "distinct !DILocation(line: {line}, column: {column}, scope: {scope}, inlinedAt: {outer})"
            ));
        }
        marked(module, in_thunk, mark, Some(outer))
    }

    pub(super) fn place(&mut self, module: &Module, location: Option<Node>) -> Place {
        let Some(location) = location else {
            return Place(Source::Unknown, None);
        };
        let chain = module.inline_chain(location).into_iter();
        let innermost = chain.fold(None, |outer, at| {
            let add = || {
                self.source_map
                    .frame(texts(module, at), module.position(at), outer)
            };
            Some(*self.frames.entry(at).or_insert_with(add))
        });
        Place(
            innermost.map_or(Source::Unknown, Source::Frame),
            mark_of(module, location),
        )
    }
}

/// A location's function and file.
fn texts(module: &Module, location: Node) -> [String; 2] {
    let (subprogram, scope) = (module.subprogram(location), module.scope(location));
    let name = module.string_field(subprogram, "linkageName");
    let name = name.or_else(|| module.string_field(subprogram, "name"));
    let part = |name| module.string_field(module.node_field(scope, "file")?, name);
    let [directory, file] = ["directory", "filename"].map(|name| part(name).unwrap_or_default());
    let path = Path::new(&directory).join(file);
    [
        demangled(&name.unwrap_or_default()),
        path.to_string_lossy().into_owned(),
    ]
}

pub(super) fn mark_of(module: &Module, location: Node) -> Option<Mark> {
    let discriminator = module.field(module.scope(location), "discriminator")?;
    Mark::of_discriminator(discriminator.parse().ok()?)
}

/// The first line of a location's function, in the same inline frame.
pub(super) fn at_head(module: &mut Module, location: Node) -> Node {
    let function = module.subprogram(location);
    let Some(file) = module.node_field(function, "file") else {
        return location;
    };
    let (position, outer) = (
        module.position(function),
        module.node_field(location, "inlinedAt"),
    );
    let fields = fields(module, (function, file), position, None, outer);
    module.debug.add(format!("!DILocation({fields})"))
}

/// The same location with another mark, and perhaps inlined elsewhere.
pub(super) fn marked(module: &mut Module, location: Node, mark: Mark, outer: Option<Node>) -> Node {
    let (file, line, column) = match module.source_line(location) {
        Some(at) => (at.file, at.line, at.column),
        None => (no_common_file(module), 1, 0),
    };
    let outer = outer.or(module.node_field(location, "inlinedAt"));
    let scope = module.block_of(module.scope(location));
    let fields = fields(module, (scope, file), [line, column], Some(mark), outer);
    module.debug.add(format!("!DILocation({fields})"))
}

/// The fields of a location in a scope and a file.
pub(super) fn fields(
    module: &mut Module,
    (scope, file): (Node, Node),
    [line, column]: [u32; 2],
    mark: Option<Mark>,
    outer: Option<Node>,
) -> String {
    let discriminator = mark.map_or("0".to_owned(), |mark| mark.to_string());
    let scope = module.debug.add(format!(
        "!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: {discriminator})"
    ));
    let outer = outer
        .map(|outer| format!(", inlinedAt: {outer}"))
        .unwrap_or_default();
    format!("line: {line}, column: {column}, scope: {scope}{outer}")
}
