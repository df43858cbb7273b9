//! Gathers every crate's bitcode into one module.

mod archives;
mod assembly;
mod common;
mod contexts;
mod inputs;
mod merge;
pub(crate) mod natives;
mod opt_levels;
mod redirects;
mod roots;
mod statics;

use assembly::Assemblies;
pub(crate) use inputs::{Content, FileKind, InputFile, Inputs, Part, is_rust_object};
use merge::Unit;
pub(crate) use redirects::redirected;
use roots::Roots;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::cache::{self, Key};
use crate::error::{Error, Result};
use crate::llvm::{Context, LazyModule, Linkage, Machine, Module};
use crate::marks;
use crate::request::{Link, Reporter};
use crate::target::Target;

/// What the crates' modules have told, besides their code.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    /// The crate of each function or exported static whose symbol does not tell it.
    pub(crate) crates: FxHashMap<String, String>,
    /// The roots that the modules themselves ask for.
    required: BTreeSet<String>,
    /// See [`roots::offered`].
    offered: Vec<String>,
    /// See [`native_part_of_symbol_list`].
    symbol_list: String,
    assemblies: Assemblies,
    common: common::Common,
    contexts: contexts::Contexts,
    size_marks: opt_levels::SizeMarks,
    /// LLVM's.
    warnings: Vec<String>,
    /// Why the debug info was dropped.
    broken_debug_info: Option<String>,
}

/// All that the bitcode held.
pub(crate) struct Program<'a> {
    /// Verified, and without dead code. Only what something outside may need is not internal.
    pub(crate) module: Module<'a>,
    /// Objects to link beside the module's own.
    pub(crate) native: Vec<Vec<u8>>,
    /// The crate of each function whose symbol does not tell it.
    pub(crate) crates: &'a FxHashMap<String, String>,
    /// The functions that call one that returns twice, or that change stacks.
    pub(crate) tied_to_frames: FxHashSet<String>,
    pub(crate) size_marks: &'a opt_levels::SizeMarks,
}

/// Whether [`gather`] can do without the stock image, by keeping all that this might have shown to be
/// needed. Only fat LTO leaves so little to the linker.
pub(crate) fn needs_no_reference(link: &Link<'_>) -> bool {
    link.profile.has_fat_lto && !link.target().is_windows() && !link.reference.exports_mangled()
}

/// Stands for all that [`gather`] learns from the inputs and the linker's command.
pub(crate) fn key(inputs: &Inputs, link: &Link<'_>) -> Key {
    let modules = (inputs.bitcode())
        .map(|(file, part)| (file.describe(&part.name), cache::key(part.bytes())));
    cache::key((Vec::from_iter(modules), Roots::new(inputs, link).key()))
}

/// Links the modules into one, and verifies it. [`Notes::complete`] comes next.
pub(crate) fn gather<'a>(
    context: &'a Context,
    inputs: &'a Inputs,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<(Module<'a>, Notes)> {
    let machine = link.settings().machine()?;
    let (mut notes, mut units, mut last_crate) = (Notes::default(), Vec::new(), None);
    let expected = context.parse(&link.profile.empty_module)?.into();
    for (file, part) in inputs.bitcode() {
        let name = file.describe(&part.name);
        let mut module = context
            .read(&name, part.bytes())
            .map_err(|error| Error::input(&name, error))?;
        check_target(&module, &expected, link.target())
            .map_err(|reason| Error::input(&name, reason))?;
        if link.profile.strip_debug_info {
            module.strip_debug_info();
        }
        let is_standard = part.is_standard;
        // The program's own objects include `main` and the allocator shim, which rustc leaves bare.
        if (is_standard || file.kind == FileKind::Single) && !link.restraints.optimises_as_stock {
            notes.size_marks.give(&module, link.opt_level());
        }
        if !link.profile.has_lto && !is_standard {
            statics::make_opaque(&module);
        }
        (notes.required).extend(module.used().into_iter().map(String::from));
        (notes.required).extend(statics::expose_placed(&module, &link.reference));
        let krate = file.crate_of(part);
        if link.request.static_library && !link.profile.has_lto {
            // rustc puts the last crate's objects first.
            let is_last = *last_crate.get_or_insert_with(|| krate.clone()) == krate;
            notes.common.note(&module, is_last, is_standard);
        }
        let krate = krate.split('-').next().unwrap_or_default();
        let defined = module
            .globals()
            .filter(|it| it.is_definition() && (it.is_function() || !it.is_local()));
        let unmangled = (defined.map(|it| it.name()))
            .filter(|it| !it.starts_with("_ZN") && !it.starts_with("_R"));
        (notes.crates).extend(unmangled.map(|symbol| (symbol.into_owned(), krate.to_owned())));
        let assembly = module.assembly();
        let labels = crate::statements::labels(&assembly).filter(|it| !it.starts_with(".L"));
        (notes.crates).extend(labels.map(|label| (label.to_owned(), krate.to_owned())));
        notes.contexts.note(&assembly);
        units.push(Unit {
            name,
            module,
            bitcode: part.bytes(),
            is_standard,
        });
    }
    if units.is_empty() {
        return Err(Error::NeedsStock(
            "every crate is kept as rustc's own machine code, as with `native-crates`, so there \
             is no LLVM bitcode to optimise"
                .to_owned(),
        ));
    }

    notes.assemblies = Assemblies::take(&mut units, link, &machine)?;
    notes.required.extend(notes.assemblies.symbols());
    redirects::wrap_uses(&units, link);
    notes.offered = roots::offered(units.iter().flat_map(|unit| unit.module.globals()));
    notes.symbol_list = native_part_of_symbol_list(inputs, &units);
    let mut module = merge::merge(context, units, &notes.roots(inputs, link), link, reporter)?;
    drop_dead_code(&mut module, &machine)?;
    notes.broken_debug_info = verify(&mut module)?;
    notes.warnings = context.take_warnings();
    Ok((module, notes))
}

impl Notes {
    /// Does to the gathered `module` what the stock image has shown to be needed.
    pub(crate) fn complete<'a>(
        &'a self,
        mut module: Module<'a>,
        inputs: &Inputs,
        link: &Link<'_>,
        reporter: &Reporter<'_>,
    ) -> Result<Program<'a>> {
        self.warnings.iter().for_each(|it| reporter.warn(it));
        if let Some(error) = &self.broken_debug_info {
            reporter.lose(format!(
                "the program has no debug info, because the debug info of one of its inputs is \
                 broken: {error}"
            ));
        }
        let (machine, roots) = (link.settings().machine()?, self.roots(inputs, link));
        merge::internalise(&module, &roots);
        redirects::keep_uses(&module, link);
        archives::hide_excluded(&module, link);
        keep_placed_data_whole(&mut module, link)?;
        self.common.mark(&module)?;
        module.run_passes("globaldce", &machine)?;
        redirects::check_wrapped(&module, link)?;
        let tied = self.contexts.keep_frames(&module).into_iter();
        let tied_to_frames = tied.map(|it| it.name().into()).collect();
        (self.size_marks).spare_fast_code(&module, &opt_levels::named_by_fast_crates(inputs, link));
        let mut native = (self.assemblies.clone()).place(&mut module, &link.reference, &machine);
        let wanted_natively =
            self.symbol_list.clone() + &roots.stand_ins_for_the_dead(&self.offered);
        if !wanted_natively.is_empty() {
            native.push(machine.assemble_in(&link.profile.empty_module, &wanted_natively)?);
        }
        link.scratch.dump("gathered.ll", || module.print())?;
        Ok(Program {
            module,
            native,
            crates: &self.crates,
            tied_to_frames,
            size_marks: &self.size_marks,
        })
    }

    fn roots<'l>(&self, inputs: &Inputs, link: &'l Link<'l>) -> Roots<'l> {
        let mut roots = Roots::new(inputs, link);
        roots.extend(&self.required);
        roots
    }
}

/// Spares the statics, which a linker script may yet turn out to keep.
fn drop_dead_code(module: &mut Module<'_>, machine: &Machine) -> Result<()> {
    let statics = (module.globals())
        .filter(|it| it.variable_bytes().is_some() && it.linkage() == Linkage::Internal)
        .inspect(|it| it.set_linkage(Linkage::External));
    let spared: FxHashSet<String> = statics.map(|it| it.name().into()).collect();
    module.run_passes("globaldce", machine)?;
    let spared = module.globals().filter(|it| spared.contains(&*it.name()));
    spared.for_each(|it| it.set_linkage(Linkage::Internal));
    Ok(())
}

fn check_target(
    module: &LazyModule<'_>,
    expected: &LazyModule<'_>,
    target: Target,
) -> Result<(), String> {
    let (found, expected) = (module.target(), expected.target());
    if target.has_processor_of(&found.triple) && found.data_layout == expected.data_layout {
        return Ok(());
    }
    Err(format!(
        "it is bitcode for `{}` (data layout `{}`), but the program is for `{}` (`{}`)",
        found.triple, found.data_layout, expected.triple, expected.data_layout
    ))
}

/// A script may pick a static by its name, and no pass may then split, merge, fold or rename it.
fn keep_placed_data_whole(module: &mut Module<'_>, link: &Link<'_>) -> Result<()> {
    let mut symbols = Vec::new();
    for global in module.globals().filter(|it| it.variable_bytes().is_some()) {
        let name = global.name();
        let is_held = link.reference.places.apart(&name).is_some() && !global.has_section()
            || link.restraints.difference(&name).is_some();
        if is_held && global.linkage() == Linkage::Internal {
            global.set_linkage(Linkage::External);
            global.hide();
        }
        if is_held && !global.is_local() {
            symbols.push(name.into());
        }
    }
    marks::keep(
        module,
        "llvm.compiler.used",
        &symbols,
        &link.profile.empty_module,
    )
}

/// Assembly that stands in for rustc's `symbols.o`, without the names that the bitcode defines.
fn native_part_of_symbol_list(inputs: &Inputs, units: &[Unit<'_>]) -> String {
    let lists = inputs
        .files
        .iter()
        .filter(|file| file.kind == FileKind::SymbolList);
    let names = lists
        .flat_map(|file| &file.parts)
        .flat_map(|part| part.native_symbols());
    let globals = units.iter().flat_map(|unit| unit.module.globals());
    let defined: FxHashSet<_> = globals
        .filter(|global| global.is_definition())
        .map(|global| global.name())
        .collect();
    let quoted = |name: &String| name.replace('\\', "\\\\").replace('"', "\\\"");
    names
        .filter(|name| !defined.contains(name.as_str()))
        .map(|name| format!(".globl \"{}\"\n", quoted(name)))
        .collect()
}

/// Broken debug info is dropped, as in rustc's own LTO. Returns what was wrong with it.
fn verify(module: &mut Module<'_>) -> Result<Option<String>> {
    let Err(error) = module.verify() else {
        return Ok(None);
    };
    module.strip_debug_info();
    module.verify()?;
    Ok(Some(error.to_string()))
}
