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

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::llvm::{Context, LazyModule, Linkage, Module};
use crate::marks;
use crate::request::{Link, Reporter};
use crate::target::Target;

/// All that the bitcode held.
pub(crate) struct Program<'a> {
    /// Verified, and without dead code. Only what something outside may need is not internal.
    pub(crate) module: Module<'a>,
    /// Objects to link beside the module's own.
    pub(crate) native: Vec<Vec<u8>>,
    /// The crate of each function whose symbol does not tell it.
    pub(crate) crates: FxHashMap<String, String>,
    /// The functions that call one that returns twice, or that change stacks.
    pub(crate) tied_to_frames: FxHashSet<String>,
    pub(crate) size_marks: opt_levels::SizeMarks,
}

pub(crate) fn gather<'a>(
    context: &'a Context,
    inputs: &'a Inputs,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Program<'a>> {
    let machine = link.settings().machine()?;
    let mut roots = Roots::new(inputs, link);
    let mut units = Vec::new();
    let mut crates = FxHashMap::default();
    let (mut common, mut last_crate) = (common::Common::default(), None);
    let mut contexts = contexts::Contexts::default();
    let mut size_marks = opt_levels::SizeMarks::default();
    let expected = context.parse(&link.profile.empty_module)?.into();
    for (file, part) in inputs.bitcode() {
        let name = file.describe(&part.name);
        let mut module = context
            .read(&name, file.bytes(part))
            .map_err(|error| Error::input(&name, error))?;
        check_target(&module, &expected, link.target())
            .map_err(|reason| Error::input(&name, reason))?;
        if link.profile.strip_debug_info {
            module.strip_debug_info();
        }
        let is_standard = part.is_standard;
        // The program's own objects include `main` and the allocator shim, which rustc leaves bare.
        if (is_standard || file.kind == FileKind::Single) && !link.restraints.optimises_as_stock {
            size_marks.give(&module, link.opt_level());
        }
        if !link.profile.has_lto && !is_standard {
            statics::make_opaque(&module);
        }
        roots.extend(module.used());
        roots.extend(statics::expose_placed(&module, &link.reference));
        let krate = file.crate_of(part);
        if link.request.static_library && !link.profile.has_lto {
            // rustc puts the last crate's objects first.
            let is_last = *last_crate.get_or_insert_with(|| krate.clone()) == krate;
            common.note(&module, is_last, is_standard);
        }
        let krate = krate.split('-').next().unwrap_or_default();
        let defined = module
            .globals()
            .filter(|it| it.is_function() && it.is_definition());
        let unmangled = (defined.map(|it| it.name()))
            .filter(|it| !it.starts_with("_ZN") && !it.starts_with("_R"));
        crates.extend(unmangled.map(|symbol| (symbol.into_owned(), krate.to_owned())));
        contexts.note(&module.assembly());
        units.push(Unit {
            name,
            module,
            bitcode: file.bytes(part),
            is_standard,
        });
    }
    if units.is_empty() {
        return Err(Error::NeedsStock(
            "every crate is native, so no input of the link is LLVM bitcode".to_owned(),
        ));
    }

    let assemblies = Assemblies::take(&mut units, link, &machine)?;
    roots.extend(assemblies.symbols());
    redirects::wrap_uses(&units, link);
    let globals = units.iter().flat_map(|unit| unit.module.globals());
    let wanted_natively =
        native_part_of_symbol_list(inputs, &units) + &roots.stand_ins_for_the_dead(globals);
    let mut module = merge::merge(context, units, &roots, link, reporter)?;
    verify(&mut module, reporter)?;
    redirects::keep_uses(&module, link);
    archives::hide_excluded(&module, link);
    keep_placed_data_whole(&mut module, link)?;
    common.mark(&module)?;
    module.run_passes("globaldce", &machine)?;
    let tied = contexts.keep_frames(&module).into_iter();
    let tied_to_frames = tied.map(|it| it.name().into()).collect();
    size_marks.spare_fast_code(&module, &opt_levels::named_by_fast_crates(inputs, link));
    let mut native = assemblies.place(&mut module, &link.reference, &machine);
    if !wanted_natively.is_empty() {
        native.push(machine.assemble_in(&link.profile.empty_module, &wanted_natively)?);
    }
    link.scratch.dump("gathered.ll", || module.print())?;
    Ok(Program {
        module,
        native,
        crates,
        tied_to_frames,
        size_marks,
    })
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

/// Broken debug info is dropped with a warning, as rustc's own LTO does.
fn verify(module: &mut Module<'_>, reporter: &Reporter<'_>) -> Result<()> {
    let Err(error) = module.verify() else {
        return Ok(());
    };
    module.strip_debug_info();
    module.verify()?;
    reporter.lose(format!(
        "the artifact has no debug info, because that of an input is broken. {error}"
    ));
    Ok(())
}
