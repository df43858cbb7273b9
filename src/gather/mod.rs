//! Gathers every crate's bitcode into one module.

mod assembly;
mod exclusion;
mod inputs;
mod merge;
mod placement;
mod redirects;
mod roots;

use assembly::Assembly;
pub(crate) use inputs::{Content, FileKind, InputFile, Inputs};
use merge::Unit;
use roots::Roots;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::llvm::{Context, LazyModule, Linkage, Module, OptLevel};
use crate::request::{Link, Reporter};
use crate::target::Target;

/// All that the bitcode held.
pub(crate) struct Program<'a> {
    /// Verified, and without dead code. Only what something outside may need is not internal.
    pub(crate) module: Module<'a>,
    /// Objects to link beside the module's own.
    pub(crate) native: Vec<Vec<u8>>,
}

pub(crate) fn gather<'a>(
    context: &'a Context,
    inputs: &'a Inputs,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Program<'a>> {
    let machine = link.settings().machine()?;
    let mut roots = Roots::new(inputs, link);
    let (mut units, mut assemblies) = (Vec::new(), Vec::new());
    let mut unmangled = exclusion::Unmangled::default();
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
        if is_standard || file.kind == FileKind::Single {
            ask_for_size(&module, link.opt_level());
        }
        roots.extend(module.used());
        let object = if part.name.is_empty() {
            &file.path
        } else {
            Path::new(&part.name)
        };
        unmangled.note(&module, object);
        roots.extend(placement::kept_by_scripts(&module, link));
        let text = module.take_assembly();
        if !text.trim().is_empty() {
            let assembly = Assembly::new(text, link, &machine);
            expose(&module, &assembly.symbols);
            roots.extend(&assembly.symbols);
            assemblies.push(assembly);
        }
        units.push(Unit {
            name,
            module,
            is_standard,
        });
    }
    if units.is_empty() {
        return Err(Error::Unsupported(
            "no input of the link is LLVM bitcode: compile with `-C linker-plugin-lto`".to_owned(),
        ));
    }

    placement::warn_of_file_patterns(inputs, link, reporter);
    redirects::wrap_uses(&units, link);
    let wanted_natively = native_part_of_symbol_list(inputs, &units);
    let mut module = merge::merge(context, units, &roots, link, reporter)?;
    verify(&mut module, reporter)?;
    redirects::keep_uses(&module, link);
    placement::name_picked_sections(&module, link.script_texts())?;
    placement::keep_placed_code_in_place(&module);
    module.run_passes("globaldce", &machine)?;
    exclusion::mark(&module, &unmangled, &link.request.options.exclude, reporter);
    let mut native = assembly::place(assemblies, &mut module);
    if !wanted_natively.is_empty() {
        native.push(machine.assemble_in(&link.profile.empty_module, &wanted_natively)?);
    }
    link.scratch.dump("gathered.ll", || module.print())?;
    Ok(Program { module, native })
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

/// Marks the functions as rustc would have, had it compiled them at this level.
fn ask_for_size(module: &LazyModule<'_>, level: OptLevel) {
    let attributes: &[&str] = match level {
        OptLevel::Os => &["optsize"],
        OptLevel::Oz => &["optsize", "minsize"],
        _ => return,
    };
    let functions = module
        .globals()
        .filter(|global| global.is_function() && global.is_definition());
    for function in functions.filter(|function| !function.has_attribute("optnone")) {
        attributes
            .iter()
            .for_each(|attribute| function.add_attribute(attribute));
    }
}

/// Lets another object reach those of the module's local symbols that are in `names`. They become
/// weak because several modules may hold a copy of one inline function.
fn expose(module: &LazyModule<'_>, names: &[String]) {
    let names: FxHashSet<&str> = names.iter().map(String::as_str).collect();
    for global in module
        .globals()
        .filter(|global| global.is_local() && names.contains(&*global.name()))
    {
        global.set_linkage(Linkage::WeakODR);
        global.hide();
    }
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
