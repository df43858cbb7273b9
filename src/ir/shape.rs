//! A function's text in a form that is equal for equal functions.

use std::fmt::Write;

use indexmap::IndexSet;

use super::names::{Token, tokens, without_scope_name};
use super::{Module, Node, text};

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
            } else {
                shape.append(self, without_scope_name(value).unwrap_or(value));
            }
        }
        shape
    }
}

impl Shape {
    fn append(&mut self, module: &Module, source: &str) {
        for token in tokens(source) {
            match token {
                Token::Plain(plain) | Token::Group(plain) => self.text += plain,
                Token::Node(node) => _ = write!(self.text, "!{}", self.nodes.insert_full(node).0),
                Token::Global(name) => match module.global(text(name)) {
                    Some(global) => {
                        self.text.push('@');
                        self.globals.push(global);
                    }
                    None => self.text += name,
                },
            }
        }
    }
}
