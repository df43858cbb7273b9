//! Finds the one function that reads the names of panics' files, and puts a stand-in before it.

use super::escape::{self, Printing};
use crate::ir;
use crate::llvm::{Global, Linkage, Module, Operation, Value};
use crate::names::{SPELLS_FILE, demangled};
use crate::optimise::{formatting, is_ordinary};

/// The stand-in, and the name under which it knows the printer until it is linked in.
pub const STAND_IN: &str = "__outline_print_file";
pub const PRINTER: &str = "__outline_printer";

pub enum Readers {
    None,
    Only(Printer),
}

/// A function that formats a `&str`.
pub struct Printer {
    symbol: String,
    /// The functions that must mention the stand-in instead.
    users: Vec<String>,
    /// They only use it for `{}`, which hands the text to the writer as it is.
    pub only_writes: bool,
}

impl Readers {
    /// `None` if anything else may read a name. `takers` are the functions that unpack locations.
    pub fn of(module: &Module<'_>, ir: &ir::Module, takers: &[usize]) -> Option<Self> {
        let mut all = Printing::default();
        for &taker in takers {
            let mut printing = escape::printing_of_file(ir, taker)?;
            all.printers.append(&mut printing.printers);
            all.users.append(&mut printing.users);
        }
        let functions: Vec<_> = module.functions().collect();
        let Some(printer) = all.printers.pop_first().map(|it| functions[it]) else {
            return Some(Self::None);
        };
        let users = all.users.iter().map(|&it| functions[it]);
        let users = Vec::from_iter(users.filter(|&it| mentions(it, printer).next().is_some()));
        let word = module.pointer_bytes() as i64;
        let is_plain = |(inst, ..): (Value<'_>, _, _)| {
            (inst.as_store()).is_some_and(|(_, to)| formatting::is_plain_argument(to, word))
        };
        let only_writes = only_pads(printer, word)
            && users
                .iter()
                .flat_map(|&it| mentions(it, printer))
                .all(is_plain);
        (all.printers.is_empty() && users.iter().all(|&it| is_ordinary(it))).then(|| {
            Self::Only(Printer {
                symbol: printer.name().into(),
                users: users.iter().map(|it| it.name().into()).collect(),
                only_writes,
            })
        })
    }
}

impl Printer {
    /// Once the module has the stand-in.
    pub fn stand_in(&self, module: &Module<'_>) {
        let named = |name: &str| {
            let found = module.functions().find(|it| it.name() == name);
            found.expect("nothing has been removed")
        };
        let (printer, stand_in) = (named(&self.symbol), named(STAND_IN));
        for (inst, operand, place) in self
            .users
            .iter()
            .flat_map(|it| mentions(named(it), printer))
        {
            inst.set_operand(place, stand_in.address_like(operand));
        }
        stand_in.set_linkage(Linkage::Internal);
        named(SPELLS_FILE).set_linkage(Linkage::Internal);
        named(PRINTER).replace_uses(printer);
    }
}

/// Whether a printer hands its whole text to `core`. Its name may be that of any `&T`.
fn only_pads(printer: Global<'_>, word: i64) -> bool {
    const PADS: [&str; 3] = [
        "<core::fmt::Formatter>::pad",
        "core::fmt::Formatter::pad",
        "<str as core::fmt::Display>::fmt",
    ];
    let code = printer.blocks().flatten();
    let deeds = Vec::from_iter(code.filter(|it| it.as_offset().is_none()));
    let parameters = Vec::from_iter(printer.parameters().map(|it| it.value()));
    let pads = || {
        let (&[first, second, call, end], &[pair, formatter]) = (&deeds[..], &parameters[..])
        else {
            return None;
        };
        let field = |load: Value<'_>| {
            let (base, offset) = load.operands().next()?.base_and_offset();
            (load.operation() == Some(Operation::Load) && base == pair).then_some(offset)
        };
        Some(
            [[0, word], [word, 0]].contains(&[field(first)?, field(second)?])
                && PADS.contains(&&*demangled(&call.callee()?.name()))
                && [first, second, formatter]
                    .iter()
                    .all(|it| call.operands().any(|given| given == *it))
                && end.is_return()
                && end.operands().eq([call]),
        )
    };
    demangled(&printer.name()) == "<&str as core::fmt::Display>::fmt" || pads() == Some(true)
}

/// The instructions of `user` that have the address of `function`, with the operand and its place.
fn mentions<'m>(
    user: Global<'m>,
    function: Global<'m>,
) -> impl Iterator<Item = (Value<'m>, Value<'m>, usize)> {
    let operands = |inst: Value<'m>| (inst.operands().zip(0..)).map(move |it| (inst, it.0, it.1));
    let all = user.blocks().flatten().flat_map(operands);
    all.filter(move |it| it.1.as_address() == Some(function))
}
