//! The lines, inline frames and scopes on which the sites of a shared function agree.
//!
//! A backtrace shows the shared function on top of its site. So of an instruction's frames, those
//! outside the site's own are left out, and the site's own becomes the shared function's.

use rustc_hash::FxHashMap;

use super::marks::fields;
use crate::ir::{Module, Node};
use crate::names::{is_shared, plain_path};
use crate::records::source_map::{Mark, NO_COMMON_FILE};

pub(super) struct Agreement<'m> {
    pub module: &'m mut Module,
    subprogram: Node,
    no_common_file: Node,
    /// Each site's inline chain.
    sites: Vec<Vec<Node>>,
    /// By the sites' scopes, and whether they are of the shared function's own frame.
    scopes: FxHashMap<(Vec<Node>, bool), Node>,
    /// By the sites' calls, and the frame that they are in.
    calls: FxHashMap<(Vec<Node>, Option<Node>), Node>,
}

/// A frame of the shared function, and each site's location in it.
pub(super) struct Frame {
    pub locations: Vec<Node>,
    /// `None` for the function's own.
    pub inlined_at: Option<Node>,
}

pub(super) fn no_common_file(module: &mut Module) -> Node {
    (module.debug).add(format!(
        "!DIFile(filename: \"{NO_COMMON_FILE}\", directory: \"\")"
    ))
}

impl<'m> Agreement<'m> {
    pub fn new(module: &'m mut Module, subprogram: Node, calls: Vec<Option<Node>>) -> Self {
        let chain = |call: Option<Node>| call.map(|at| module.inline_chain(at)).unwrap_or_default();
        Self {
            sites: calls.into_iter().map(chain).collect(),
            no_common_file: no_common_file(module),
            module,
            subprogram,
            scopes: FxHashMap::default(),
            calls: FxHashMap::default(),
        }
    }

    /// The location of an instruction that had these at its sites.
    pub fn location(&mut self, located: &[(usize, Option<Node>)], mark: Mark) -> Node {
        let located: Option<Vec<_>> = located
            .iter()
            .map(|&(site, at)| Some((site, at?)))
            .collect();
        let frame =
            located.and_then(|located| self.innermost(&located).or_else(|| self.own(&located)));
        let fields = self.fields(frame.as_ref(), Some(mark));
        self.module.debug.add(format!("!DILocation({fields})"))
    }

    /// The innermost frame of these locations, if they agree on it.
    pub fn innermost(&mut self, located: &[(usize, Node)]) -> Option<Frame> {
        let chains: Vec<_> = located
            .iter()
            .map(|&(site, at)| self.below_site(site, at))
            .collect();
        let shortest = chains.iter().map(Vec::len).min()?;
        let is_level = chains.iter().all(|chain| chain.len() == shortest);
        let from_inside = |depth| {
            chains
                .iter()
                .map(|chain| chain[chain.len() - 1 - depth])
                .collect()
        };
        let mut agreed: Vec<Vec<Node>> = Vec::new();
        for (depth, locations) in (0..shortest).map(from_inside).enumerate() {
            let locations: Vec<Node> = locations;
            // The shared function's own frame names no other function, so only its line must agree.
            let is_own = is_level && depth + 1 == shortest;
            if !self.share_line(&locations) || !(is_own || self.share_function(&locations)) {
                break;
            }
            agreed.push(locations);
        }
        let is_whole = is_level && agreed.len() == shortest;
        let outermost = agreed.pop()?;
        let mut frame = Frame {
            inlined_at: (!is_whole).then(|| self.call_in(None)),
            locations: outermost,
        };
        while let Some(locations) = agreed.pop() {
            frame = Frame {
                inlined_at: Some(self.call_in(Some(&frame))),
                locations,
            };
        }
        Some(frame)
    }

    /// The shared function's own frame, if the sites agree on its line.
    fn own(&self, located: &[(usize, Node)]) -> Option<Frame> {
        let locations: Vec<_> = located
            .iter()
            .map(|&(site, at)| self.below_site(site, at)[0])
            .collect();
        self.share_line(&locations).then_some(Frame {
            locations,
            inlined_at: None,
        })
    }

    /// The fields of a location in `frame`, or else in the shared function but on no common line.
    pub fn fields(&mut self, frame: Option<&Frame>, mark: Option<Mark>) -> String {
        let Some(frame) = frame else {
            return fields(
                self.module,
                (self.subprogram, self.no_common_file),
                [1, 0],
                mark,
                None,
            );
        };
        let first = frame.locations[0];
        let scopes = frame
            .locations
            .iter()
            .map(|&at| self.module.scope(at))
            .collect();
        let scope = self.scope(scopes, frame);
        let file = self.file(first).unwrap_or(self.no_common_file);
        let [line, column] = self.module.position(first);
        let has_column = self.agree(&frame.locations, |at| self.module.position(at)[1]);
        let position = [line, if has_column { column } else { 0 }];
        fields(self.module, (scope, file), position, mark, frame.inlined_at)
    }

    /// One scope in `frame` for those of the sites.
    pub fn scope(&mut self, scopes: Vec<Node>, frame: &Frame) -> Node {
        let blocks: Vec<Node> = scopes
            .into_iter()
            .map(|it| self.module.block_of(it))
            .collect();
        let key = (blocks.clone(), frame.inlined_at.is_none());
        if let Some(&known) = self.scopes.get(&key) {
            return known;
        }
        let (module, first) = (&*self.module, blocks[0]);
        let functions: Vec<Node> = blocks.iter().map(|&it| module.subprogram(it)).collect();
        let symbol = |function| module.field(function, "linkageName").ok_or(function);
        let is_block = blocks
            .iter()
            .zip(&functions)
            .all(|(block, function)| block != function)
            && self.agree(&blocks, |it| {
                (module.node_field(it, "file"), module.position(it))
            });
        let scope = if frame.inlined_at.is_some() && self.agree(&functions, symbol) {
            first
        } else if is_block {
            let (file, [line, column]) = (module.node_field(first, "file"), module.position(first));
            let parent = self.scope(blocks.iter().map(|&it| module.scope(it)).collect(), frame);
            let file = file.unwrap_or(self.no_common_file);
            self.module.debug.add(format!(
                "distinct !DILexicalBlock(scope: {parent}, file: {file}, line: {line}, column: {column})"
            ))
        } else if blocks != functions {
            self.scope(functions, frame)
        } else if frame.inlined_at.is_none() {
            self.subprogram
        } else {
            self.generic_function(first)
        };
        self.scopes.insert(key, scope);
        scope
    }

    pub fn agree<T: PartialEq>(&self, nodes: &[Node], property: impl Fn(Node) -> T) -> bool {
        let first = property(nodes[0]);
        nodes
            .iter()
            .all(|&node| node == nodes[0] || property(node) == first)
    }

    /// A subprogram for all the instances of which `instance` is one.
    fn generic_function(&mut self, instance: Node) -> Node {
        let module = &mut *self.module;
        let name = self::generic_name(module, instance).replace(['"', '\\'], "");
        let file = module
            .node_field(instance, "file")
            .unwrap_or(self.no_common_file);
        let [line, _] = module.position(instance);
        let [signature, unit] =
            ["type", "unit"].map(|name| module.field(self.subprogram, name).unwrap_or("null"));
        module.debug.add(format!(
            "distinct !DISubprogram(name: \"{name}\", scope: {file}, file: {file}, line: {line}, type: {signature}, \
             spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: {unit})"
        ))
    }

    /// The place at which the next frame is inlined in `frame`.
    fn call_in(&mut self, frame: Option<&Frame>) -> Node {
        let key = frame
            .map(|it| (it.locations.clone(), it.inlined_at))
            .unwrap_or_default();
        if let Some(&known) = self.calls.get(&key) {
            return known;
        }
        let fields = self.fields(frame, None);
        let call = self
            .module
            .debug
            .add(format!("distinct !DILocation({fields})"));
        self.calls.insert(key, call);
        call
    }

    /// A location's inline chain, from the innermost frame that its site is in too.
    fn below_site(&self, site: usize, location: Node) -> Vec<Node> {
        let (mut chain, call) = (self.module.inline_chain(location), &self.sites[site]);
        let common = chain.iter().zip(call).take_while(|(a, b)| a == b).count();
        chain.split_off(
            common
                .min(chain.len() - 1)
                .min(call.len().saturating_sub(1)),
        )
    }

    fn share_line(&self, locations: &[Node]) -> bool {
        self.file(locations[0]) != Some(self.no_common_file)
            && self.agree(locations, |at| (self.file(at), self.module.position(at)[0]))
    }

    /// Instances of one generic function count as one. The functions of one macro do not.
    fn share_function(&self, locations: &[Node]) -> bool {
        let module = &*self.module;
        let functions: Vec<Node> = locations.iter().map(|&at| module.subprogram(at)).collect();
        !is_shared(&generic_name(module, functions[0]))
            && self.agree(&functions, |it| {
                (module.position(it), generic_name(module, it))
            })
    }

    fn file(&self, location: Node) -> Option<Node> {
        self.module.node_field(self.module.scope(location), "file")
    }
}

fn generic_name(module: &Module, function: Node) -> String {
    let name = module.string_field(function, "linkageName");
    let name = name.or_else(|| module.string_field(function, "name"));
    plain_path(&name.unwrap_or_default()).join("::")
}
