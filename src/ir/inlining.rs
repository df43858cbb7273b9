//! Cuts a trial of inlining out of the program's text.
//!
//! The text keeps every hint that the optimiser reads, which the printer of parsed functions drops.

use std::fmt::Write;

use super::excerpt::SUBJECT;
use super::{Excerpt, GlobalVariable, Module, Text, globals_in, text, words};

/// Constants with a longer line are only declared: they are tables, from which little folds.
const LONGEST_CONSTANT: usize = 1000;

/// A function with some of its calls inlined.
pub struct InliningTrial {
    pub function: usize,
    /// The callees, each of whose calls is inlined.
    pub inlined: Vec<usize>,
}

impl Module {
    /// The calls to inline go to `alwaysinline` copies of their callees.
    pub fn inlining_excerpt(&self, trial: &InliningTrial) -> Excerpt {
        let (Header { signature, rest }, body) = split(self, trial.function, SUBJECT);
        let (mut body, mut copies) = (without_assembly(body), String::new());
        for &callee in &trial.inlined {
            let copy = format!("@outline.inlined{callee}");
            body = body.replace(&format!("{}(", self.name_of(callee)), &format!("{copy}("));
            let (Header { signature, rest }, body) = split(self, callee, &copy);
            _ = write!(
                copies,
                "define internal {signature} alwaysinline {rest}\n{body}"
            );
        }
        let bodies = format!("define hidden {signature} {rest}\n{body}{copies}");
        Excerpt::of(self, &bodies, |name| {
            Some(declaration(self, name, self.global(name)?))
        })
    }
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
fn declaration(module: &Module, name: Text, id: usize) -> String {
    let line = module.text_of(id);
    if let Some((_, variable)) = module.variable(id) {
        let is_copied = variable.is_constant
            && (variable.is_private || variable.is_local && variable.is_anonymous)
            && variable.thread_local.is_none()
            && line.len() <= LONGEST_CONSTANT
            && !is_location(module, variable);
        let Some(value) = variable.initialiser.clone().filter(|_| is_copied) else {
            return format!("{name} = {}\n", variable.declaration());
        };
        let (ty, value, align) = (variable.ty, &module.source[value], variable.align);
        format!("{name} = available_externally hidden constant {ty} {value}, align {align}\n")
    } else if module.functions[id].header.is_definition {
        let visibility = match module.is_local(id) {
            true => "hidden",
            false => "dso_local",
        };
        let signature = split(module, id, &name).0.signature;
        format!("declare {visibility} {signature}\n")
    } else {
        let tokens = words(line).filter(|word| !word.starts_with('!'));
        tokens.collect::<Vec<_>>().join(" ") + "\n"
    }
}

/// A panic's location is only passed on. With its value, a trial would change whenever its line moves.
fn is_location(module: &Module, variable: &GlobalVariable) -> bool {
    let value = |it: &GlobalVariable| it.initialiser.clone().map_or("", |it| &module.source[it]);
    let first = globals_in(value(variable)).next();
    (first.and_then(|name| module.variables.get(&text(name))))
        .is_some_and(|file| value(file).ends_with(".rs\\00\""))
}
