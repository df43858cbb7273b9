//! Cuts a module for trials of inlining out of the program's text.
//!
//! The text keeps every hint that the optimiser reads, which the printer of parsed functions drops.

use std::fmt::Write;

use indexmap::IndexSet;

use super::{Module, Node, globals_in, text, trial_symbol, words};

/// Constants with a longer line are only declared: they are tables, from which little folds.
const LONGEST_CONSTANT: usize = 1000;

/// A function with some of its calls inlined.
pub struct InliningTrial {
    pub function: usize,
    /// The callees, each of whose calls is inlined.
    pub inlined: Vec<usize>,
}

impl Module {
    /// A module that defines each trial's function under its [`trial_symbol`], and in which the
    /// calls to inline go to `alwaysinline` copies of their callees.
    pub fn print_inlining_trials(&self, trials: &[InliningTrial]) -> String {
        excerpt(self, trials)
    }
}

fn excerpt(module: &Module, trials: &[InliningTrial]) -> String {
    let mut bodies = String::new();
    let mut copied = IndexSet::new();
    let mut mentioned = IndexSet::new();
    for (number, trial) in trials.iter().enumerate() {
        let (header, body) = split(
            module,
            trial.function,
            &format!("@{}", trial_symbol(number)),
        );
        let mut body = without_assembly(body);
        for &callee in &trial.inlined {
            let call = format!("{}(", module.name_of(callee));
            body = body.replace(&call, &format!("@outline.inlined{callee}("));
            copied.insert(callee);
        }
        _ = write!(
            bodies,
            "define hidden {} {}\n{body}",
            header.signature, header.rest
        );
        mentioned.extend(named_by(module, trial.function));
    }
    for callee in copied {
        let (header, body) = split(module, callee, &format!("@outline.inlined{callee}"));
        let Header { signature, rest } = header;
        _ = write!(
            bodies,
            "define internal {signature} alwaysinline {rest}\n{body}"
        );
        mentioned.extend(named_by(module, callee));
    }
    let mut out = module.preamble.clone();
    declare(module, mentioned, &mut out);
    out += &bodies;
    out += &metadata(module, &bodies);
    out
}

/// With the globals in hints, which the parser drops.
fn named_by(module: &Module, global: usize) -> impl Iterator<Item = usize> {
    let names = globals_in(module.text_of(global)).skip(1);
    names.filter_map(|name| module.global(text(name)))
}

/// A function's first line, without its linkage and placement.
struct Header {
    /// From the calling convention to the attributes.
    signature: String,
    /// The personality and the brace.
    rest: String,
}

fn split<'p>(module: &'p Module, id: usize, name: &str) -> (Header, &'p str) {
    let function = &module.functions[id];
    let (line, body) = module.text_of(id).split_once('\n').unwrap_or_default();
    let (front, back) = line.split_once(function.name.as_str()).unwrap_or_default();
    let front = front["define".len()..].trim_start();
    let front = front.strip_prefix(function.header.linkage.as_str());
    let back = words(back).enumerate().take_while(|&(place, word)| {
        place == 0 || word.ends_with("unnamed_addr") || word.starts_with('#')
    });
    let back: Vec<_> = back.map(|(_, word)| word).collect();
    let header = Header {
        signature: format!("{}{name}{}", front.unwrap_or_default(), back.join(" ")),
        rest: match function.header.personality {
            Some(personality) => format!("personality {personality} {{"),
            None => "{".to_owned(),
        },
    };
    (header, body)
}

/// Empties each `asm!` block, which may use macros and labels from outside its function.
fn without_assembly(body: &str) -> String {
    if !body.contains(" asm ") {
        return body.to_owned();
    }
    let emptied = |line: &str| {
        let template = words(line).skip_while(|&word| word != "asm");
        let template = { template }.find(|word| word.starts_with('"'));
        template.map_or(line.to_owned(), |template| {
            line.replacen(template, "\"\"", 1)
        })
    };
    body.split_inclusive('\n').map(emptied).collect()
}

/// Small constants keep their values, since inlining lets loads from them fold.
fn declare(module: &Module, mut wanted: IndexSet<usize>, out: &mut String) {
    let mentioned_by_code = wanted.len();
    let mut next = 0;
    while let Some(&id) = wanted.get_index(next) {
        next += 1;
        let (name, line) = (module.name_of(id), module.text_of(id));
        if let Some((_, variable)) = module.variable(id) {
            let is_copied = variable.is_constant
                && (variable.is_private || variable.is_local && variable.is_anonymous)
                && variable.thread_local.is_none()
                && next <= mentioned_by_code
                && line.len() <= LONGEST_CONSTANT;
            _ = match variable.initialiser.clone().filter(|_| is_copied) {
                Some(value) => {
                    wanted.extend(named_by(module, id));
                    let (ty, value, align) = (variable.ty, &module.source[value], variable.align);
                    writeln!(
                        out,
                        "{name} = available_externally hidden constant {ty} {value}, align {align}"
                    )
                }
                None => writeln!(out, "{name} = {}", variable.declaration()),
            };
        } else if module.functions[id].header.is_definition {
            let visibility = if module.is_local(id) {
                "hidden"
            } else {
                "dso_local"
            };
            let signature = split(module, id, &name).0.signature;
            _ = writeln!(out, "declare {visibility} {signature}");
        } else {
            let tokens = words(line).filter(|word| !word.starts_with('!'));
            _ = writeln!(out, "{}", tokens.collect::<Vec<_>>().join(" "));
        }
    }
}

/// The numbered nodes that `bodies` reach.
fn metadata(module: &Module, bodies: &str) -> String {
    let mut nodes: IndexSet<Node> = nodes_in(bodies).collect();
    let (mut out, mut next) = (String::new(), 0);
    while let Some(&node) = nodes.get_index(next) {
        next += 1;
        // A list of possible callees would need them declared, and shapes no code.
        let value = Some(module.node(node)).filter(|value| !value.contains("ptr @"));
        let value = value.unwrap_or("!{}");
        nodes.extend(nodes_in(value));
        _ = writeln!(out, "{node} = {value}");
    }
    out
}

fn nodes_in(text: &str) -> impl Iterator<Item = Node> {
    let outside_strings = text.split('"').step_by(2);
    let numbers = outside_strings.flat_map(|piece| piece.split('!').skip(1));
    numbers.filter_map(|rest| {
        let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next();
        digits?.parse().ok().map(Node)
    })
}
