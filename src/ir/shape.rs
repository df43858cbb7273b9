//! A function's text in a form that is equal for equal functions.

use indexmap::IndexSet;

use super::{Module, Node, globals_in, text};

/// Two functions are the same if their texts are equal, and their globals are the same.
#[derive(Default)]
pub struct Shape {
    /// Without comments or the names of globals, and with metadata numbered by first use.
    pub text: String,
    /// What each `@` in the body stands for.
    pub globals: Vec<usize>,
    nodes: IndexSet<Node>,
}

impl Module {
    pub fn shape(&self, function: usize) -> Shape {
        let mut shape = Shape::default();
        shape.append(self, self.text_of(function));
        // The first is its own name.
        shape.globals.remove(0);
        let mut next = 0;
        while let Some(&node) = shape.nodes.get_index(next) {
            next += 1;
            let value = self.node(node);
            if value.contains('@') {
                shape.text += value;
            } else if value.starts_with("distinct") && value.ends_with("\"}") {
                // The last operand of an alias scope is only a name, which has the function's in it.
                shape.append(
                    self,
                    value.rsplit_once("!\"").map_or(value, |(front, _)| front),
                );
            } else {
                shape.append(self, value);
            }
        }
        shape
    }
}

impl Shape {
    fn append(&mut self, module: &Module, mut rest: &str) {
        while let Some(at) = rest.find(['@', '!', '"', ';']) {
            self.text += &rest[..=at];
            let after = &rest[at + 1..];
            let length = match rest.as_bytes()[at] {
                b';' => after.find('\n').unwrap_or(after.len()),
                b'"' => {
                    let quoted = after.find('"').map_or(after.len(), |end| end + 1);
                    self.text += &after[..quoted];
                    quoted
                }
                b'!' => {
                    let digits = after.bytes().take_while(u8::is_ascii_digit).count();
                    if let Ok(number) = after[..digits].parse() {
                        self.text += &self.nodes.insert_full(Node(number)).0.to_string();
                    }
                    digits
                }
                _ => {
                    let name = globals_in(&rest[at..]).next().unwrap_or("@");
                    match module.global(text(name)) {
                        Some(global) => self.globals.push(global),
                        None => self.text += name,
                    }
                    name.len() - 1
                }
            };
            rest = &after[length..];
        }
        self.text += rest;
    }
}
