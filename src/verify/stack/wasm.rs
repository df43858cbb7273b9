//! Reads the frames and calls of a WebAssembly module.
//!
//! Only the stack in its memory is the program's. The engine keeps locals and return addresses apart.

use std::collections::BTreeSet;

use wasmparser::{
    Element, ElementItems, ElementKind, ExternalKind, FunctionBody, Operator, Parser, Payload,
    Result, TypeRef,
};

use super::program::mark_panics;
use super::{Call, Function, plain_symbol};
use crate::image::Image;
use crate::names::is_on_way_to_panic;

const STACK_ALIGNMENT: u64 = 16;

#[derive(Default)]
struct Body {
    frame: u64,
    /// Each callee, with whether the frame stays.
    calls: Vec<(usize, bool)>,
    /// For each call through the table, whether the frame stays.
    pointer_calls: Vec<bool>,
    /// Its constants, any of which may be a function's address.
    numbers: BTreeSet<i64>,
    returns: bool,
    loops: bool,
}

#[derive(Default)]
struct Code {
    /// By function. An import has an empty one.
    bodies: Vec<Body>,
    exports: BTreeSet<usize>,
    /// The functions whose addresses are taken, with those addresses.
    table: BTreeSet<(usize, i64)>,
}

/// An address is a number like any other, so the last function, which stands for the table, takes all.
pub(super) fn functions(image: &Image) -> Result<Vec<Function>> {
    let code = Code::read(&image.file)?;
    let symbol = |index: usize| match image.function_names.get(&index) {
        Some(name) => plain_symbol(name).to_owned(),
        None => format!("function {index}"),
    };
    let function = |(index, body): (usize, &Body)| {
        let held = |stays: bool| if stays { body.frame } else { 0 };
        let known = body.calls.iter().filter(|it| it.0 < code.bodies.len());
        let mut calls: Vec<_> = known
            .map(|&(callee, stays)| Call {
                callee,
                held: held(stays),
            })
            .collect();
        calls.sort_unstable();
        calls.dedup();
        Function {
            symbols: vec![symbol(index)],
            frame: body.frame,
            calls,
            pointer_calls: body.pointer_calls.iter().map(|&it| held(it)).collect(),
            is_entry: code.exports.contains(&index),
            is_panic: is_on_way_to_panic(&symbol(index)),
            ..Function::default()
        }
    };
    let mut functions: Vec<Function> = code.bodies.iter().enumerate().map(function).collect();
    mark_panics(&mut functions, |it| {
        !code.bodies[it].returns && !code.bodies[it].loops
    });

    for &(index, address) in &code.table {
        functions[index].is_entry = true;
        functions[index].calls_own_slot |= code.bodies[index].numbers.contains(&address);
    }
    functions.push(Function {
        symbols: vec!["the table".to_owned()],
        takes: code.table.iter().map(|it| it.0).collect(),
        ..Function::default()
    });
    Ok(functions)
}

impl Code {
    fn read(file: &[u8]) -> Result<Self> {
        let mut code = Self::default();
        for payload in Parser::new(0).parse_all(file) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        if matches!(import?.ty, TypeRef::Func(_) | TypeRef::FuncExact(_)) {
                            code.bodies.push(Body::default());
                        }
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        let export = export?;
                        if export.kind == ExternalKind::Func {
                            code.exports.insert(export.index as usize);
                        }
                    }
                }
                Payload::StartSection { func, .. } => _ = code.exports.insert(func as usize),
                Payload::ElementSection(section) => {
                    for element in section {
                        code.add_to_table(element?)?;
                    }
                }
                Payload::CodeSectionEntry(body) => code.bodies.push(Body::read(&body)?),
                _ => {}
            }
        }
        let count = code.bodies.len();
        code.table.retain(|&(function, _)| function < count);
        Ok(code)
    }

    fn add_to_table(&mut self, element: Element<'_>) -> Result<()> {
        let start = match element.kind {
            ElementKind::Active { offset_expr, .. } => {
                number(&offset_expr.get_operators_reader().read()?)
            }
            _ => None,
        };
        if let ElementItems::Functions(items) = element.items {
            for (function, address) in items.into_iter().zip(start.unwrap_or(0)..) {
                self.table.insert((function? as usize, address));
            }
        }
        Ok(())
    }
}

impl Body {
    fn read(code: &FunctionBody<'_>) -> Result<Self> {
        let operators = code.get_operators_reader()?.into_iter();
        let operators: Vec<Operator<'_>> = operators.collect::<Result<_>>()?;
        let mut body = Self::default();
        for operator in &operators {
            let stays = matches!(
                operator,
                Operator::Call { .. } | Operator::CallIndirect { .. }
            );
            match *operator {
                Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                    body.calls.push((function_index as usize, stays));
                    body.returns |= !stays;
                }
                Operator::CallIndirect { .. } | Operator::ReturnCallIndirect { .. } => {
                    body.pointer_calls.push(stays);
                    body.returns |= !stays;
                }
                Operator::Return => body.returns = true,
                Operator::Loop { .. } => body.loops = true,
                _ => {}
            }
        }
        body.returns |= !matches!(operators[..], [.., Operator::Unreachable, _]);
        body.numbers = operators.iter().filter_map(number).collect();
        body.frame = frame(&operators);
        Ok(body)
    }
}

/// Nothing but a prologue subtracts a constant from a global. It may then align the result.
fn frame(operators: &[Operator<'_>]) -> u64 {
    let is_copy = |it: &&Operator<'_>| matches!(it, Operator::LocalTee { .. });
    let operators = Vec::from_iter(operators.iter().filter(|it| !is_copy(it)));
    let frames = operators.array_windows().filter_map(|five| match five {
        [
            Operator::GlobalGet { .. },
            bytes,
            Operator::I32Sub | Operator::I64Sub,
            mask,
            next,
        ] => {
            let mask = number(mask).filter(|_| matches!(next, Operator::I32And | Operator::I64And));
            let padding = mask.map_or(0, |it| it.unsigned_abs().saturating_sub(STACK_ALIGNMENT));
            Some(number(bytes)?.unsigned_abs() + padding)
        }
        _ => None,
    });
    frames.max().unwrap_or(0)
}

fn number(operator: &Operator<'_>) -> Option<i64> {
    match *operator {
        Operator::I32Const { value } => Some(value.into()),
        Operator::I64Const { value } => Some(value),
        _ => None,
    }
}
