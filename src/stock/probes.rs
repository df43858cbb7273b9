//! Asks the linker where new code and data would go, by linking the stock program with probes.

use std::path::{Component, Path, PathBuf};

use object::{Object, ObjectSymbol};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::StockLink;
use crate::emit::{self, archive};
use crate::error::{Error, Result};
use crate::gather::{InputFile, Inputs, Part, is_rust_object};
use crate::image::Image;
use crate::linker::{Leniency, Linker};
use crate::reference::{Class, Places, Probe};
use crate::request::{Link, scripts};

/// Also returns the crates that a script picks by file.
pub(super) fn ask(
    stock: &StockLink,
    image: &Image,
    inputs: &Inputs,
    linker: Linker<'_>,
    link: &Link<'_>,
) -> Result<(Places, Vec<String>)> {
    let probes = probes(image, link);
    let has_scripts = !scripts::find(&stock.command, link.request.directory()).is_empty();
    let files = inputs
        .files
        .iter()
        .filter(|_| has_scripts && !link.profile.has_fat_lto);
    let mut crates: Vec<_> = files
        .filter_map(|file| Some((file, rust_part(file)?)))
        .collect();
    if link.profile.has_lto {
        // Thin LTO gives the linker an object for each module, named after its crate.
        crates.retain(|(_, part)| part.name.is_empty());
    } else {
        crates.dedup_by_key(|(file, part)| file.crate_of(part));
    }

    let objects = (0..=crates.len()).into_par_iter().map(|file| {
        let machine = link.settings().machine()?;
        machine.assemble_in(&link.profile.empty_module, &Probe::assembly(&probes, file))
    });
    let objects = objects.collect::<Result<Vec<_>>>()?;
    let own = emit::object_name(link, &stock.command);
    let mut paths = vec![link.scratch.write_object(&own, &objects[0])?];
    for ((file, part), object) in crates.iter().zip(&objects[1..]) {
        let archived = match part.name.is_empty() {
            true => object.clone(),
            false => archive::of([(part.name.clone(), &**object)].into_iter())
                .map_err(|error| Error::input(file.path.display(), error))?,
        };
        paths.push(
            link.scratch
                .write_object(&look_alike(&file.path), &archived)?,
        );
    }
    let mut more = vec!["--whole-archive"];
    more.extend(
        paths
            .iter()
            .map(String::as_str)
            .chain(["--no-whole-archive"]),
    );
    let command = linker.with(&stock.command, &more);
    let how = Leniency {
        is_forced: true,
        ..stock.leniency
    };
    let (probed, _) = linker
        .read_somehow("probed", &command, how)?
        .map_err(|failure| {
            Error::Internal(format!(
                "a test link, which finds out where the linker script puts new code and data, \
                 failed: {}",
                failure.complaint()
            ))
        })?;

    let defined = defined_symbols(inputs);
    let places = Places::read(&probed, &probes, objects.len(), |name| {
        !defined.contains(name)
    });
    let picked = places.picked_files.iter().map(|&number| crates[number - 1]);
    let picked = picked.map(|(file, part)| file.crate_of(part)).collect();
    Ok((places, picked))
}

/// The names that LLVM gives to sections. Each is kept though nothing refers to it.
fn probes(image: &Image, link: &Link<'_>) -> Vec<Probe> {
    const CODE: &str = "\"axR\",%progbits";
    const CONSTANT: &str = "\"aR\",%progbits";
    const DATA: &str = "\"awR\",%progbits";
    const ZEROES: &str = "\"awR\",%nobits";
    let is_riscv = link.target().is_riscv();
    let has_variables = image.sections.iter().any(|section| section.is_writable);
    let has_thread_locals = |name| image.sections.iter().any(|section| section.name == name);
    let all = [
        (true, Class::Code, ".text.probe", CODE),
        (true, Class::ColdCode, ".text.unlikely.probe", CODE),
        (true, Class::Constant, ".rodata.probe", CONSTANT),
        (true, Class::Constant, ".rodata..Lanon.probe", CONSTANT),
        (true, Class::Constant, ".rodata..Lalloc_.probe", CONSTANT),
        (
            true,
            Class::Constant,
            ".rodata..Lswitch.table.probe",
            CONSTANT,
        ),
        (true, Class::Constant, ".rodata.str1.1", CONSTANT),
        (true, Class::Constant, ".rodata.cst4", CONSTANT),
        (true, Class::Constant, ".rodata.cst8", CONSTANT),
        (true, Class::Constant, ".rodata.cst16", CONSTANT),
        (true, Class::Constant, ".rodata.cst32", CONSTANT),
        (is_riscv, Class::Constant, ".srodata.probe", CONSTANT),
        (image.is_hosted, Class::Constant, ".data.rel.ro.probe", DATA),
        (has_variables, Class::Variable, ".data.probe", DATA),
        (has_variables, Class::Variable, ".bss.probe", ZEROES),
        (
            has_variables && is_riscv,
            Class::Variable,
            ".sdata.probe",
            DATA,
        ),
        (
            has_variables && is_riscv,
            Class::Variable,
            ".sbss.probe",
            ZEROES,
        ),
        (
            has_thread_locals(".tdata"),
            Class::Variable,
            ".tdata.probe",
            "\"awTR\",%progbits",
        ),
        (
            has_thread_locals(".tbss"),
            Class::Variable,
            ".tbss.probe",
            "\"awTR\",%nobits",
        ),
    ];
    let wanted = all.into_iter().filter(|probe| probe.0);
    wanted
        .map(|(_, class, section, flags)| Probe {
            class,
            section,
            flags,
        })
        .collect()
}

/// The first of a file's objects that could be gathered.
fn rust_part(file: &InputFile) -> Option<&Part> {
    (file.parts.iter()).find(|part| part.is_bitcode() || is_rust_object(&file.path))
}

/// A path that ends as `path` does, so that a pattern which picks one picks the other.
fn look_alike(path: &Path) -> String {
    let parts = path
        .components()
        .filter(|it| matches!(it, Component::Normal(_)));
    format!("probes/{}", PathBuf::from_iter(parts).display())
}

fn defined_symbols(inputs: &Inputs) -> FxHashSet<&str> {
    let objects =
        (inputs.files.iter()).flat_map(|file| file.parts.iter().filter_map(|it| it.object()));
    let mut defined = FxHashSet::default();
    for object in objects.filter_map(|bytes| object::File::parse(bytes).ok()) {
        let symbols = object
            .symbols()
            .filter(|it| it.is_global() && !it.is_undefined());
        defined.extend(symbols.filter_map(|symbol| symbol.name().ok()));
    }
    defined
}
