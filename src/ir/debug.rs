//! Numbered metadata: reading source positions, and adding the nodes that new functions need.

use std::fmt;
use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Module, Record, Text, text, words};
use crate::names::SHARED;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub u32);

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "!{}", self.0)
    }
}

impl Node {
    pub fn parse(token: &str) -> Option<Self> {
        token.strip_prefix('!')?.parse().ok().map(Self)
    }
}

#[derive(Default)]
pub struct DebugInfo {
    /// The text of each node of the input, by number.
    pub(super) nodes: Vec<Range<usize>>,
    pub(super) added: Vec<String>,
    uniqued: FxHashMap<String, Node>,
}

impl DebugInfo {
    pub(super) fn of(nodes: Vec<Range<usize>>) -> Self {
        Self {
            nodes,
            ..Self::default()
        }
    }

    pub fn add(&mut self, node: String) -> Node {
        let next = Node((self.nodes.len() + self.added.len()) as u32);
        if !node.starts_with("distinct") {
            if let Some(&known) = self.uniqued.get(&node) {
                return known;
            }
            self.uniqued.insert(node.clone(), next);
        }
        self.added.push(node);
        next
    }

    /// A location in `scope` that belongs to no line.
    pub fn no_line(&mut self, scope: Node) -> Node {
        self.add(format!("!DILocation(line: 0, scope: {scope})"))
    }
}

impl Record {
    /// The expression, which first adds each operand's offset to it.
    pub(super) fn expression_with_offsets(&self) -> String {
        let Some(steps) = (self.expression.strip_prefix("!DIExpression("))
            .and_then(|rest| rest.strip_suffix(')'))
            .filter(|_| self.values.iter().any(|value| value.offset != 0))
        else {
            return self.expression.to_string();
        };
        let addition = |index: usize| match self.values[index].offset {
            0 => None,
            up @ 1.. => Some(format!("DW_OP_plus_uconst, {up}")),
            down => Some(format!("DW_OP_constu, {}, DW_OP_minus", -down)),
        };
        let mut all = Vec::new();
        if !steps.contains("DW_OP_LLVM_arg") {
            all.extend(addition(0));
        }
        let mut tokens = words(steps).peekable();
        while let Some(token) = tokens.next_if(|&token| token != "DW_OP_LLVM_fragment") {
            all.push(token.to_owned());
            if let Some(index) = tokens.next_if(|_| token == "DW_OP_LLVM_arg") {
                all.push(index.to_owned());
                all.extend(index.parse().ok().and_then(addition));
            }
        }
        // Without this, a debugger would take the sum for the variable's address.
        if self.kind == "dbg_value" && !steps.contains("DW_OP_stack_value") {
            all.push("DW_OP_stack_value".to_owned());
        }
        all.extend(tokens.map(str::to_owned));
        format!("!DIExpression({})", all.join(", "))
    }
}

/// The innermost source position of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: Node,
    pub line: u32,
    pub column: u32,
}

impl Module {
    pub fn node(&self, node: Node) -> &str {
        let index = node.0 as usize;
        match self.debug.nodes.get(index) {
            Some(range) => &self.source[range.clone()],
            None => &self.debug.added[index - self.debug.nodes.len()],
        }
    }

    /// The value of `name: value` in a specialised node.
    pub fn field(&self, node: Node, name: &str) -> Option<&str> {
        let (_, fields) = self.node(node).split_once('(')?;
        let mut tokens = words(fields);
        tokens.find(|token| token.strip_suffix(':') == Some(name))?;
        tokens.next()
    }

    pub fn node_field(&self, node: Node, name: &str) -> Option<Node> {
        Node::parse(self.field(node, name)?)
    }

    /// The value of a field that is a string.
    pub fn string_field(&self, node: Node, name: &str) -> Option<String> {
        let escaped = self
            .field(node, name)?
            .trim_matches('"')
            .replace("\\\\", "\\5C");
        let mut bytes = Vec::new();
        for (place, part) in escaped.split('\\').enumerate() {
            let (digits, plain) = part.split_at_checked(if place == 0 { 0 } else { 2 })?;
            bytes.extend(
                u8::from_str_radix(digits, 16)
                    .into_iter()
                    .chain(plain.bytes()),
            );
        }
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A location, and those of the calls that it is inlined at, outermost first.
    pub fn inline_chain(&self, location: Node) -> Vec<Node> {
        let outwards = successors(Some(location), |&at| self.node_field(at, "inlinedAt"));
        let mut chain: Vec<Node> = outwards.collect();
        chain.reverse();
        chain
    }

    /// The scope of a location, a block or a variable.
    pub fn scope(&self, node: Node) -> Node {
        self.node_field(node, "scope").unwrap_or(node)
    }

    /// The subprogram that a location or scope is in.
    pub fn subprogram(&self, node: Node) -> Node {
        self.outwards(node, |kind| kind == "!DISubprogram")
    }

    /// A scope without the nodes that only give it another file or discriminator.
    pub fn block_of(&self, scope: Node) -> Node {
        self.outwards(scope, |kind| kind != "!DILexicalBlockFile")
    }

    fn outwards(&self, node: Node, is_wanted: impl Fn(&str) -> bool) -> Node {
        let kind = |at| {
            self.node(at)
                .trim_start_matches("distinct ")
                .split('(')
                .next()
        };
        let mut scopes = successors(Some(node), |&at| self.node_field(at, "scope"));
        scopes
            .find(|&at| kind(at).is_some_and(&is_wanted))
            .unwrap_or(node)
    }

    /// A node's line and column. One that it lacks is zero.
    pub fn position(&self, node: Node) -> [u32; 2] {
        let number = |name| self.field(node, name)?.parse().ok();
        ["line", "column"].map(|name| number(name).unwrap_or(0))
    }

    pub fn source_line(&self, location: Node) -> Option<SourceLine> {
        let [line, column] = self.position(location);
        let file = self.node_field(self.scope(location), "file")?;
        (line != 0).then_some(SourceLine { file, line, column })
    }

    /// The weights of a `!prof` attachment among `metadata`, one for each successor.
    pub fn branch_weights(&self, metadata: Text) -> Option<Vec<u64>> {
        let node = Node::parse(
            words(&metadata)
                .skip_while(|&word| word != "!prof")
                .nth(1)?,
        )?;
        let weights = self.node(node).strip_prefix("!{!\"branch_weights\"")?;
        Some(
            words(weights)
                .filter_map(|word| word.parse::<i64>().ok())
                .map(|w| u64::from(w as u32))
                .collect(),
        )
    }

    /// A name that no global has: `stem`, then `.shared.` and the first free number from `serial` on.
    pub fn fresh_name(&self, stem: &str, serial: usize) -> (Text, usize) {
        (serial..)
            .map(|serial| (text(&format!("@\"{stem}{SHARED}{serial}\"")), serial))
            .find(|&(name, _)| {
                let bare = text(&name.replace('"', ""));
                self.global(name).or(self.global(bare)).is_none()
            })
            .expect("the numbers do not run out")
    }
}
