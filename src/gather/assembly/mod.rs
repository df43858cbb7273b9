//! Keeps the meaning of the program's own assembly, though all code becomes one module.
//!
//! A stock build assembles `global_asm!` and naked functions with the compiled code around them:
//! with fat LTO that is the whole program, and otherwise one codegen unit. Each such [`Piece`] goes
//! one of three ways:
//!
//! - If the code around it makes no difference to it, it becomes an object of its own. Then its
//!   open section, `.end` or weak label cannot upset another.
//! - Otherwise it stays in the program's module.
//! - If one of its names would then meet another unit's, its whole unit is compiled by itself.

mod blocks;
mod piece;
#[cfg(test)]
mod tests;

use std::path::{MAIN_SEPARATOR, Path};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::merge::Unit;
use crate::error::{Error, Result};
use crate::llvm::{Context, LazyModule, Linkage, Machine, Module};
use crate::reference::Reference;
use crate::request::Link;
use crate::statements::statements;
use piece::{Assembler, Piece};

/// All module-level assembly of the program.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Assemblies {
    pieces: Vec<Piece>,
    /// The objects of the units that are compiled by themselves.
    units: Vec<Vec<u8>>,
    lto: Lto,
}

/// What the stock build has.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Lto {
    #[default]
    None,
    Thin,
    Fat,
}

impl Assemblies {
    /// Takes the assembly out of the units, and removes those that must be compiled by themselves.
    pub(super) fn take(
        units: &mut Vec<Unit<'_>>,
        link: &Link<'_>,
        machine: &Machine,
    ) -> Result<Self> {
        let assembler = Assembler {
            machine,
            empty_module: &link.profile.empty_module,
            unwind_tables: link.profile.unwind_tables,
            is_library: link.request.static_library,
        };
        match (link.profile.has_lto, link.profile.has_fat_lto) {
            (_, true) => Ok(Self::of_program(units, &assembler)),
            (true, _) => Self::of_each_unit(units, &assembler, Lto::Thin),
            (false, _) => Self::of_each_unit(units, &assembler, Lto::None),
        }
    }

    fn of_program(units: &mut [Unit<'_>], assembler: &Assembler<'_>) -> Self {
        // rustc links the other modules, by their names, into the last crate's largest.
        let of_last_crate = units.iter().filter(|unit| !unit.name.ends_with(')'));
        let largest = of_last_crate.map(|unit| unit.bitcode.len()).max();
        let mut texts = Vec::new();
        for unit in units.iter_mut() {
            let name = unit
                .name
                .rsplit(['(', '/', MAIN_SEPARATOR])
                .next()
                .unwrap_or_default();
            let order = (Some(unit.bitcode.len()) != largest, name.to_owned());
            texts.push((order, unit.module.take_assembly()));
        }
        texts.retain(|(_, text)| !text.trim().is_empty());
        texts.sort();
        // What LLVM puts between them.
        let between = match assembler.machine.settings().target {
            target if target.starts_in_thumb() => "\n.text\n.balign 2\n.thumb\n",
            target if target.is_arm() => "\n.text\n.balign 4\n.arm\n",
            _ => "\n",
        };
        let text = Vec::from_iter(texts.into_iter().map(|(_, text)| text)).join(between);
        let modules: Vec<_> = units.iter().map(|unit| &unit.module).collect();
        let piece = (!text.is_empty()).then(|| Piece::new(&text, &modules, assembler));
        for module in modules {
            piece
                .iter()
                .for_each(|piece| expose(module, &piece.linked_names));
        }
        Self {
            pieces: piece.into_iter().collect(),
            units: Vec::new(),
            lto: Lto::Fat,
        }
    }

    fn of_each_unit(
        units: &mut Vec<Unit<'_>>,
        assembler: &Assembler<'_>,
        lto: Lto,
    ) -> Result<Self> {
        let mut pieces = Vec::new();
        for (index, unit) in units.iter_mut().enumerate() {
            let text = unit.module.take_assembly();
            if !text.trim().is_empty() {
                let mut piece = Piece::new(&text, &[&unit.module], assembler);
                piece.meet_blocks(&read_whole(&Context::new(), unit)?);
                pieces.push((index, piece));
            }
        }
        let clashes = |(index, piece): &(usize, Piece)| {
            let mut modules = units.iter().enumerate().filter(|(at, _)| at != index);
            let mut others = pieces.iter().filter(|(at, _)| at != index);
            piece.is_tied()
                && (modules.any(|(_, unit)| piece.clashes_with_code(&unit.module))
                    || others.any(|(_, other)| piece.clashes_with(other)))
        };
        let apart: Vec<_> = pieces
            .iter()
            .filter(|it| clashes(it))
            .map(|it| it.0)
            .collect();
        pieces.retain(|(index, _)| !apart.contains(index));
        for (index, piece) in &pieces {
            expose(&units[*index].module, &piece.linked_names);
        }
        let compile = |&index: &usize| {
            let unit = units.remove(index);
            let object = read_whole(&Context::new(), &unit)?.emit_object(assembler.machine);
            object.map_err(|error| Error::input(&unit.name, error))
        };
        let mut units = apart
            .iter()
            .rev()
            .map(compile)
            .collect::<Result<Vec<_>>>()?;
        units.reverse();
        Ok(Self {
            pieces: pieces.into_iter().map(|(_, piece)| piece).collect(),
            units,
            lto,
        })
    }

    /// The names that the assembly uses, or offers to the linker.
    pub(super) fn symbols(&self) -> Vec<String> {
        let of_units = self
            .units
            .iter()
            .flat_map(|object| piece::linked_names(object));
        let of_pieces = self.pieces.iter().flat_map(|piece| &piece.linked_names);
        of_pieces.cloned().chain(of_units).collect()
    }

    /// Puts back into `module` what cannot stand alone, and returns the rest as objects.
    pub(super) fn place(
        mut self,
        module: &mut Module<'_>,
        reference: &Reference,
        machine: &Machine,
    ) -> Vec<Vec<u8>> {
        let target = machine.settings().target;
        if self.lto == Lto::Fat {
            self.pieces
                .iter_mut()
                .for_each(|piece| piece.meet_blocks(module));
        }
        blocks::settle(module, target, &self.pieces, self.lto);
        if target.is_arm() {
            blocks::mark_bare_symbols(module, &self.pieces, reference);
        }
        let (mut text, mut objects) = (String::new(), Vec::new());
        for piece in self.pieces {
            match piece.into_object(module) {
                Ok((object, request)) => {
                    text += &request;
                    objects.push(object);
                }
                Err(own) => text += &own,
            }
        }
        module.replace_assembly(&text);
        objects.extend(self.units);
        objects
    }
}

/// Whether it names a file by a relative path. Cargo compiles a dependency in another folder.
pub(super) fn reads_own_folder(text: &str) -> bool {
    let is_relative = |file: &str| !Path::new(file.trim_start_matches('"')).has_root();
    statements(text)
        .any(|(word, file)| [".incbin", ".include"].contains(&word) && is_relative(file))
}

fn read_whole<'c>(context: &'c Context, unit: &Unit<'_>) -> Result<Module<'c>> {
    (context.read_whole(unit.bitcode)).map_err(|error| Error::input(&unit.name, error))
}

/// Lets assembly reach those of the module's local symbols that are in `names`. They become weak
/// because several modules may hold a copy of one inline function.
fn expose(module: &LazyModule<'_>, names: &FxHashSet<String>) {
    let locals = module.globals().filter(|global| global.is_local());
    for global in locals.filter(|global| names.contains(&*global.name())) {
        global.set_linkage(Linkage::WeakODR);
        global.hide();
    }
}
