//! One function with all that it names, in words that tell nothing of the rest of the program.
//!
//! Its globals, metadata and attributes are numbered as they come. A trial compiles that very text,
//! so the result depends neither on an edit elsewhere nor on the other excerpts in its batch.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::names::{Token, tokens, without_scope_name};
use super::{Module, Node, Text, text};
use crate::names::is_mangled;

/// The name of the function, in the text that an excerpt is made of.
pub(super) const SUBJECT: &str = "@outline.trial";

/// How the symbols in a batch start.
const STEM: &str = "outline.";

/// Follows each number, to which a batch adds. LLVM prints no such character.
const NUMBERED: char = '\x01';

pub struct Excerpt {
    text: String,
    /// The functions that LLVM may know by name, and their declarations. A batch has each only once.
    known: Vec<(Text, String)>,
    /// What each number stands for. The first is the function itself.
    items: IndexSet<Item, FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Global(Text),
    Node(Node),
    Group(Text),
}

/// Excerpts as one module.
pub struct Batch {
    pub text: String,
    /// The first number of each excerpt, and one more for the end.
    starts: Vec<usize>,
}

impl Excerpt {
    /// `bodies` defines [`SUBJECT`]. `declare` gives the line of a global that it does not define.
    pub(super) fn of(
        module: &Module,
        bodies: &str,
        declare: impl Fn(Text) -> Option<String>,
    ) -> Self {
        let mut excerpt = Self {
            text: String::with_capacity(2 * bodies.len()),
            known: Vec::new(),
            items: IndexSet::from_iter([Item::Global(text(SUBJECT))]),
        };
        excerpt.append(module, bodies);
        let mut next = 1;
        while let Some(&item) = excerpt.items.get_index(next) {
            next += 1;
            let line = match item {
                Item::Global(name) => declare(name).unwrap_or_default(),
                Item::Node(node) => format!("{node} = {}\n", node_value(module, node)),
                Item::Group(name) => format!("attributes {name} = {}\n", module.groups[&name]),
            };
            let start = excerpt.text.len();
            excerpt.append(module, &line);
            if let Item::Global(name) = item
                && keeps_name(module, name)
            {
                excerpt.known.push((name, excerpt.text.split_off(start)));
            }
        }
        excerpt.spell_out_types(module);
        excerpt
    }

    /// A measure of the work of compiling it.
    pub fn weight(&self) -> usize {
        self.text.len()
    }

    /// The program's own name, with its `@`, for one that [`Batch::portable`] gave.
    pub fn original(&self, portable: &str) -> Text {
        let item = (portable.parse().ok()).and_then(|it| self.items.get_index(it));
        match item {
            Some(&Item::Global(name)) => name,
            _ => text(&format!("@{portable}")),
        }
    }

    fn append(&mut self, module: &Module, source: &str) {
        for token in tokens(source) {
            let (sign, item) = match token {
                Token::Plain(plain) => {
                    self.text += plain;
                    continue;
                }
                Token::Global(name) => ('@', Item::Global(text(name))),
                Token::Node(node) => ('!', Item::Node(node)),
                Token::Group(name) => ('#', Item::Group(text(name))),
            };
            let number = self.items.insert_full(item).0;
            match item {
                Item::Global(name) if keeps_name(module, name) => self.text += &name,
                _ => _ = write!(self.text, "{sign}{number}{NUMBERED}"),
            }
        }
    }

    /// A type's name may be a value's too, so it stays. A comment brings its meaning into the hash.
    fn spell_out_types(&mut self, module: &Module) {
        if module.named_types.is_empty() {
            return;
        }
        let named = |source: &str| {
            let starts = source.match_indices('%').map(|it| &source[it.0..]);
            let names = starts.filter_map(|rest| super::parse::Cursor(rest).name());
            Vec::from_iter((names.map(text)).filter(|it| module.named_types.contains_key(it)))
        };
        let all = (self.known.iter().map(|it| &it.1)).chain([&self.text]);
        let mut types: IndexSet<Text> = all.flat_map(|it| named(it)).collect();
        let mut next = 0;
        while let Some(&name) = types.get_index(next) {
            next += 1;
            types.extend(named(&module.named_types[&name]));
            _ = writeln!(self.text, "; {name} = {}", module.named_types[&name]);
        }
    }
}

/// Excerpts that compile alike hash alike.
impl Hash for Excerpt {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
        self.known.iter().for_each(|it| it.1.hash(state));
    }
}

/// An intrinsic, or what may be a function of C's library or a personality.
fn keeps_name(module: &Module, name: Text) -> bool {
    let symbol = &name[1..];
    let is_identifier = || {
        (symbol.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !symbol.starts_with(|it: char| it.is_ascii_digit())
    };
    symbol.starts_with("llvm.")
        || !is_mangled(symbol) && is_identifier() && !module.variables.contains_key(&name)
}

fn node_value(module: &Module, node: Node) -> String {
    let value = module.node(node);
    match without_scope_name(value) {
        // A list of possible callees would need them declared, and shapes no code.
        _ if value.contains("ptr @") => "!{}".to_owned(),
        Some(front) => format!("{front}!\"\"}}"),
        None => value.to_owned(),
    }
}

impl Batch {
    pub fn of<'e>(module: &Module, excerpts: impl IntoIterator<Item = &'e Excerpt>) -> Self {
        let (mut text, mut starts) = (module.preamble.clone(), vec![0]);
        let mut known = IndexMap::new();
        for excerpt in excerpts {
            let start = starts[starts.len() - 1];
            starts.push(start + excerpt.items.len());
            renumber(&excerpt.text, start, &mut text);
            for (name, line) in &excerpt.known {
                known.entry(name).or_insert((line, start));
            }
        }
        (known.into_values()).for_each(|(line, start)| renumber(line, start, &mut text));
        Self { text, starts }
    }

    /// The symbol of each excerpt's function.
    pub fn symbols(&self) -> Vec<String> {
        let starts = &self.starts[..self.starts.len() - 1];
        starts.iter().map(|it| format!("{STEM}{it:08}")).collect()
    }

    /// A symbol that the excerpt at `place` names, as it is called in any batch.
    pub fn portable(&self, place: usize, symbol: &str) -> String {
        let number = symbol.strip_prefix(STEM).and_then(|it| it.parse().ok());
        let own = number.and_then(|it: usize| it.checked_sub(self.starts[place]));
        own.map_or_else(|| symbol.to_owned(), |it| it.to_string())
    }
}

/// Symbols have one length, since LLVM orders some values by their names.
fn renumber(source: &str, start: usize, out: &mut String) {
    for piece in source.split_inclusive(NUMBERED) {
        let Some(piece) = piece.strip_suffix(NUMBERED) else {
            return out.push_str(piece);
        };
        let front = piece.trim_end_matches(|it: char| it.is_ascii_digit());
        let number = start
            + piece[front.len()..]
                .parse::<usize>()
                .expect("one was written");
        _ = match front.ends_with('@') {
            true => write!(out, "{front}{STEM}{number:08}"),
            false => write!(out, "{front}{number}"),
        };
    }
}
