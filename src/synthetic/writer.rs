//! Writes one function's IR, keeping its variables in SSA form.

use std::fmt::{Arguments, Write};

use super::program::{Base, Input, Place, VARIABLES};

/// The value of each integer variable, and then that of the pointer variable.
pub type Values = [String; VARIABLES + 1];
pub const POINTER: usize = VARIABLES;

pub struct Writer {
    pub text: String,
    pub values: Values,
    /// Pointers to 16 bytes that the enclosing statements offer, the innermost last.
    pub enclosing: Vec<String>,
    pub block: String,
    names: usize,
}

/// A block that is not written yet, and the edges that lead to it so far.
pub struct Join {
    pub label: String,
    pub edges: Vec<(String, Values)>,
}

macro_rules! emit {
    ($writer:expr, $($format:tt)*) => { $writer.line(format_args!($($format)*)) };
}
macro_rules! compute {
    ($writer:expr, $($format:tt)*) => { $writer.value(format_args!($($format)*)) };
}
pub(super) use {compute, emit};

pub fn type_of(variable: usize) -> &'static str {
    if variable == POINTER { "ptr" } else { "i32" }
}

impl Writer {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            values: ["%x", "%y", "%z", "%x", "%y", "%p"].map(String::from),
            enclosing: Vec::new(),
            block: "entry".into(),
            names: 0,
        }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, instruction: Arguments) {
        writeln!(self.text, "  {instruction}").unwrap();
    }

    pub fn value(&mut self, instruction: Arguments) -> String {
        let name = self.name("%t");
        emit!(self, "{name} = {instruction}");
        name
    }

    pub fn input(&self, input: Input) -> String {
        match input {
            Input::Variable(variable) => self.values[variable].clone(),
            Input::Constant(number) => number.to_string(),
        }
    }

    /// A pointer to 16 initialised bytes.
    pub fn base(&self, base: Base) -> String {
        match base {
            Base::Param => "%p".into(),
            Base::Pointer => self.values[POINTER].clone(),
            Base::Global(part) => {
                let table = ["@table_a", "@table_b"][part % 2];
                format!(
                    "getelementptr inbounds (i8, ptr {table}, i64 {})",
                    part / 2 * 16
                )
            }
            Base::Enclosing(depth) => {
                let pointer = self.enclosing.iter().rev().nth(depth);
                pointer.map_or("%p".into(), String::clone)
            }
        }
    }

    pub fn address(&mut self, place: Place, detail: usize) -> String {
        let base = self.base(place.base);
        let flags = ["", "inbounds", "inbounds nuw"][detail % 3];
        match place.word * 4 {
            0 => base,
            offset => compute!(self, "getelementptr {flags} i8, ptr {base}, i64 {offset}"),
        }
    }

    pub fn join(&mut self) -> Join {
        Join {
            label: self.name("b"),
            edges: Vec::new(),
        }
    }

    /// Notes an edge from here, and gives its operand.
    pub fn edge(&self, to: &mut Join) -> String {
        to.edges.push((self.block.clone(), self.values.clone()));
        format!("label %{}", to.label)
    }

    pub fn jump(&mut self, to: &mut Join) {
        let label = self.edge(to);
        emit!(self, "br {label}");
    }

    pub fn branch(&mut self, condition: &str, taken: &mut Join, otherwise: &mut Join) {
        let (taken, otherwise) = (self.edge(taken), self.edge(otherwise));
        emit!(self, "br i1 {condition}, {taken}, {otherwise}");
    }

    /// Starts the block, with a phi for each variable in which its edges differ.
    pub fn enter(&mut self, join: Join) {
        writeln!(self.text, "{}:", join.label).unwrap();
        for variable in 0..self.values.len() {
            let first = &join.edges[0].1[variable];
            self.values[variable] = match join.edges.iter().all(|e| e.1[variable] == *first) {
                true => first.clone(),
                false => compute!(self, "{}", join.phi(variable)),
            };
        }
        self.block = join.label;
    }
}

impl Join {
    pub fn phi(&self, variable: usize) -> String {
        let incoming: Vec<_> = (self.edges.iter())
            .map(|(from, values)| format!("[ {}, %{from} ]", values[variable]))
            .collect();
        format!("phi {} {}", type_of(variable), incoming.join(", "))
    }
}
