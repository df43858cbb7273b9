//! Generates the program's object, with sharing or without, and keeps the smaller.

mod assembly;
mod elf;
mod line_tables;
mod pieces;
mod rival;
mod round_trip;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs;
use std::path::Path;

pub use rival::smallest;

use crate::asm::{Facts, Isa};
use crate::error::{Error, Result};
use crate::llvm::{Machine, Module, TargetSettings};
use crate::optimise::{self, Optimised};
use crate::records::source_map;
use crate::records::{Decisions, PassCredit, Shared, SourceMap};
use crate::request::{Budget, Link, Reporter};
use crate::{ir, measure, share};
use elf::Elf;
use round_trip::RoundTrip;

/// One build of a program.
#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub link: &'a Link<'a>,
    pub optimised: &'a Optimised,
    /// Without it, nothing is shared in machine code either.
    pub shared: Option<&'a share::Outcome>,
    /// What stands before the names of its intermediate files.
    pub prefix: &'static str,
}

pub struct Generated {
    pub object: Vec<u8>,
    pub shared: Shared,
    pub decisions: Decisions,
    /// For [`complete`]. A static library's object has it already.
    pub source_map: SourceMap,
}

/// Holds [`Options::record`](crate::Options).
const RECORD_SECTION: &str = ".comment.outline";

/// Gives a linked ELF program a line table for each compile unit, the record of the build, and the
/// source map if it has kept its lines. The linker never sees those sections, since a script may refuse
/// or misplace one that it does not name.
pub fn complete(program: &Path, record: &str, mut map: SourceMap) -> Result<()> {
    let mut file = fs::read(program).map_err(Error::io("read", program))?;
    if Elf::of(&mut file).is_none() {
        return Ok(());
    }
    line_tables::separate(&mut file, &mut map)
        .map_err(|error| Error::input("the linked program's debug info", error))?;
    let mut elf = Elf::of(&mut file).expect("it was one before");
    if let Some(map) = map.section().filter(|_| elf.has_section(".debug_line")) {
        elf.add_section(source_map::SECTION, &map);
    }
    elf.add_section(RECORD_SECTION, record.as_bytes());
    fs::write(program, file).map_err(Error::io("write", program))
}

/// What the last passes have done, and what is left of `rewrite-limit` after them.
pub struct Finished {
    credits: Vec<PassCredit>,
    budget: Budget,
}

impl Build<'_> {
    pub fn ir(&self) -> &str {
        self.shared.map_or(&self.optimised.ir, |shared| &shared.ir)
    }

    /// Takes the module that LLVM has read from [`Build::ir`] up to code generation.
    pub fn finish(
        &self,
        module: &mut Module<'_>,
        machine: &Machine,
        reporter: &Reporter<'_>,
    ) -> Result<Finished> {
        if let Some(shared) = self.shared {
            shared.clean_up(module, machine)?;
            self.dump("shared.ll", || module.print())?;
        }
        self.optimised.stack.apply(module, machine)?;
        let mut budget = self.shared.map_or(self.optimised.budget, |it| it.budget);
        let credits =
            optimise::before_generating(module, machine, self.link, &mut budget, reporter)?;
        module.verify()?;
        self.dump("finished.ll", || module.print())?;
        Ok(Finished { credits, budget })
    }

    fn generate(&self, reporter: &Reporter<'_>) -> Result<Generated> {
        let Some(isa) = assembly::rewritable_isa(self.link, self.shared.is_some()) else {
            return self.directly(reporter);
        };
        match self.through_assembly(isa, reporter) {
            Err(error) if !self.link.options().share_everything => {
                // If the fault is in the program's own assembly, this reports it.
                let generated = self.directly(reporter)?;
                reporter.lose(format!(
                    "repeats in machine code were not shared, and the other optimisations of \
                     machine code were skipped: {error}"
                ));
                Ok(generated)
            }
            result => result,
        }
    }

    fn directly(&self, reporter: &Reporter<'_>) -> Result<Generated> {
        self.compile(
            self.ir().into(),
            self.link.settings(),
            reporter,
            |module, machine, finished| {
                Ok(self.generated(
                    module.emit_object(machine)?,
                    self.source_map().into_owned(),
                    finished,
                ))
            },
        )
    }

    fn through_assembly(&self, isa: Isa, reporter: &Reporter<'_>) -> Result<Generated> {
        let link = self.link;
        let settings = TargetSettings {
            // LLVM's outliner would take the same repeats first, hot ones too, and give them no
            // unwind rules.
            outlines: self.shared.is_none(),
            ..link.settings().clone()
        };
        // LLVM writes no unit that has only directives, yet lets other units refer to it.
        let keeps_units =
            line_tables::can_be_separated(link) && !self.ir().contains(": DebugDirectivesOnly");
        let ir = match keeps_units {
            true => ir::even_out_compile_units(self.ir()),
            false => ir::merge_compile_units(self.ir()),
        };
        // LLVM's outliner and some of its options look across functions.
        let may_cut = (isa == Isa::X86 || !settings.outlines)
            && link.profile.llvm_arguments.is_empty()
            && (keeps_units || !ir.contains("!DISubprogram("));
        let count = match may_cut {
            true if link.options().share_everything => pieces::count(&ir, isa).max(2),
            true => pieces::count(&ir, isa),
            false => 1,
        };
        let (text, trip, facts, finished) =
            self.compile(ir, &settings, reporter, |mut module, machine, finished| {
                let mut facts = Facts::new(&module);
                let trip = RoundTrip::prepare(&mut module, isa, link.settings())?;
                facts.meet_assembly(&trip.module_assembly);
                if isa != Isa::X86 && count == 1 {
                    return Ok((module.emit_assembly(machine)?, trip, facts, finished));
                }
                let ir = module.print();
                drop(module);
                let whole = pieces::generate(ir, &settings, count, reporter)?;
                whole
                    .warnings
                    .iter()
                    .for_each(|warning| reporter.warn(warning));
                Ok((whole.output, trip, facts, finished))
            })?;
        let text = trip.readable(text)?;
        self.dump("generated.s", || text.code.clone())?;
        reporter.phase("machine", || {
            self.rewrite(text, &trip, &facts, finished, reporter)
        })
    }

    fn compile<T>(
        &self,
        ir: Cow<'_, str>,
        settings: &TargetSettings,
        reporter: &Reporter<'_>,
        emit: impl FnOnce(Module<'_>, &Machine, Finished) -> Result<T>,
    ) -> Result<T> {
        let compiled = reporter.phase("generate", || {
            let ir = ir::bound_address_records(&ir);
            measure::compile(&ir, settings, |mut module, machine| {
                let finished = self.finish(&mut module, machine, reporter)?;
                emit(module, machine, finished)
            })
        })?;
        compiled
            .warnings
            .iter()
            .for_each(|warning| reporter.warn(warning));
        Ok(compiled.output)
    }

    /// With all that was decided before code generation.
    fn generated(
        &self,
        mut object: Vec<u8>,
        source_map: SourceMap,
        finished: Finished,
    ) -> Generated {
        // Another program links a static library.
        if self.link.request.static_library
            && let Some(map) = source_map.section()
        {
            (Elf::of(&mut object).iter_mut())
                .for_each(|elf| elf.add_section(source_map::SECTION, &map));
        }
        let (shared, decisions) = (self.shared)
            .map(|it| (it.shared.clone(), it.decisions.clone()))
            .unwrap_or_default();
        let passes = [self.optimised.credits.clone(), finished.credits].concat();
        Generated {
            object,
            source_map,
            shared,
            decisions: Decisions {
                passes,
                ..decisions
            },
        }
    }

    fn source_map(&self) -> Cow<'_, SourceMap> {
        (self.shared).map_or_else(Cow::default, |shared| Cow::Borrowed(&shared.source_map))
    }

    fn dump(&self, name: &str, contents: impl FnOnce() -> String) -> Result<()> {
        (self.link.scratch).dump(&format!("{}{name}", self.prefix), contents)
    }
}
