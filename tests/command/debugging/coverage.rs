//! How much of a program its debug info describes, against the stock build.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;

use gimli::{EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::support::Project;

type Unit<'a> = gimli::UnitRef<'a, EndianSlice<'a, LittleEndian>>;

struct Coverage {
    /// The share of the functions' bytes that have a source line. `<shared code>` is none.
    lines: f64,
    /// The variables of the source that have a location somewhere.
    variables: usize,
    /// The compile units that have lines, by their crates' root files.
    units: BTreeSet<String>,
}

fn coverage(program: &Path) -> Coverage {
    let bytes = fs::read(program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = |id: gimli::SectionId| {
        let data = file
            .section_by_name(id.name())
            .map(|section| section.data());
        Ok::<_, object::Error>(EndianSlice::new(
            data.transpose()?.unwrap_or_default(),
            LittleEndian,
        ))
    };
    let dwarf = gimli::Dwarf::load(section).unwrap();
    let thumb = u64::from(file.architecture() == object::Architecture::Arm);
    let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let code: BTreeSet<u64> = functions
        .flat_map(|it| (it.address() & !thumb..).take(it.size() as usize))
        .collect();

    let (mut described, mut variables) = (BTreeSet::new(), BTreeSet::new());
    let (mut headers, mut tables, mut units) = (dwarf.units(), BTreeSet::new(), BTreeSet::new());
    while let Some(header) = headers.next().unwrap() {
        let unit = dwarf.unit(header).unwrap();
        let table = unit.line_program.as_ref().unwrap().header().offset();
        assert!(tables.insert(table.0), "two units have one line table");
        let lines = lines(unit.unit_ref(&dwarf));
        let name = unit.name.unwrap().to_string_lossy();
        units.extend((name.split("/@/").next().map(str::to_owned)).filter(|_| !lines.is_empty()));
        described.extend(lines.into_iter().flatten());
        variables.extend(located_variables(&dwarf, unit.unit_ref(&dwarf), &code));
    }
    Coverage {
        lines: described.intersection(&code).count() as f64 / code.len() as f64,
        variables: variables.len(),
        units,
    }
}

fn lines(unit: Unit<'_>) -> Vec<Range<u64>> {
    let mut rows = unit.line_program.clone().unwrap().rows();
    let (mut ranges, mut start, mut is_dropped) = (Vec::new(), None, None);
    while let Some((header, row)) = rows.next_row().unwrap() {
        // The lines of code that the linker dropped start at zero.
        if !*is_dropped.get_or_insert(row.address() == 0) {
            ranges.extend(start.map(|start| start..row.address()));
        }
        let file = unit
            .attr_string(row.file(header).unwrap().path_name())
            .unwrap();
        let has_line = row.line().is_some() && file.slice() != b"<shared code>";
        start = (has_line && !row.end_sequence()).then_some(row.address());
        is_dropped = is_dropped.filter(|_| !row.end_sequence());
    }
    ranges
}

/// Each by its name, file and line, so that copies made by inlining count once.
fn located_variables<'a>(
    dwarf: &gimli::Dwarf<EndianSlice<'a, LittleEndian>>,
    unit: Unit<'_>,
    code: &BTreeSet<u64>,
) -> Vec<(String, String, u64)> {
    let (mut found, mut entries, mut is_linked) = (Vec::new(), unit.entries(), false);
    while let Some(entry) = entries.next_dfs().unwrap() {
        if entry.tag() == gimli::DW_TAG_subprogram {
            let first = unit
                .die_ranges(entry)
                .ok()
                .and_then(|mut all| all.next().ok()?);
            is_linked = first.is_some_and(|range| range.begin != 0 && code.contains(&range.begin));
        }
        let is_variable =
            [gimli::DW_TAG_variable, gimli::DW_TAG_formal_parameter].contains(&entry.tag());
        let has = |name| entry.attr_value(name).is_some();
        if !(is_linked
            && is_variable
            && (has(gimli::DW_AT_location) || has(gimli::DW_AT_const_value)))
        {
            continue;
        }
        found.extend(match entry.attr_value(gimli::DW_AT_abstract_origin) {
            Some(gimli::AttributeValue::UnitRef(offset)) => declaration(unit, offset),
            Some(gimli::AttributeValue::DebugInfoRef(offset)) => {
                let mut headers = dwarf.units();
                let mut all = std::iter::from_fn(|| headers.next().unwrap());
                let (header, offset) = all
                    .find_map(|it| Some((it, offset.to_unit_offset(&it)?)))
                    .unwrap();
                declaration(dwarf.unit(header).unwrap().unit_ref(dwarf), offset)
            }
            _ => declaration(unit, entry.offset()),
        });
    }
    found
}

fn declaration(unit: Unit<'_>, offset: gimli::UnitOffset) -> Option<(String, String, u64)> {
    let entry = unit.entry(offset).unwrap();
    let text = |value| {
        unit.attr_string(value)
            .unwrap()
            .to_string_lossy()
            .into_owned()
    };
    let gimli::AttributeValue::FileIndex(file) = entry.attr_value(gimli::DW_AT_decl_file)? else {
        return None;
    };
    let file = text(unit.line_program.as_ref()?.header().file(file)?.path_name());
    let line = entry.attr_value(gimli::DW_AT_decl_line)?.udata_value()?;
    Some((
        text(entry.attr_value(gimli::DW_AT_name)?),
        file.rsplit('/').next()?.to_owned(),
        line,
    ))
}

/// The kinds of error that `llvm-dwarfdump --verify` finds.
fn errors(project: &Project, program: &Path) -> BTreeSet<String> {
    let run = project
        .call("llvm-dwarfdump")
        .arg("--verify")
        .arg(program)
        .run();
    run.prints("Verifying .debug_info");
    let kind = |line: &str| {
        line.split(' ')
            .filter(|word| !word.contains(char::is_numeric))
            .collect::<Vec<_>>()
            .join(" ")
    };
    run.stdout
        .lines()
        .filter(|line| line.starts_with("error:"))
        .map(kind)
        .collect()
}

fn compare(project: &Project, args: &str) -> (f64, f64) {
    let build = |call: crate::support::Call| {
        call.words(args)
            .env("CARGO_PROFILE_RELEASE_DEBUG", "2")
            .executable()
    };
    let (stock, outlined) = (
        build(project.stock("build")),
        build(project.outline("build")),
    );
    let (before, after) = (coverage(&stock), coverage(&outlined));
    let ratios = (
        after.lines / before.lines,
        after.variables as f64 / before.variables as f64,
    );
    println!("{args}: lines {:.3}, variables {:.3}", ratios.0, ratios.1);
    assert!(
        after.units.intersection(&before.units).count() > 1,
        "{:?}",
        after.units
    );
    let known = errors(project, &stock);
    let new: Vec<_> = errors(project, &outlined)
        .into_iter()
        .filter(|it| !known.contains(it))
        .collect();
    assert_eq!(new, [""; 0]);
    ratios
}

#[test]
fn firmware_keeps_its_lines_and_variables() {
    let (lines, variables) = compare(&Project::at("examples/firmware"), "--locked --bin logger");
    assert!(lines >= 0.97 && variables >= 0.90, "{lines} {variables}");
}

#[test]
fn code_that_is_generated_in_pieces_keeps_its_units_in_each_version_of_dwarf() {
    for (version, target) in [
        (4, "riscv32imac-unknown-none-elf"),
        (5, "thumbv7m-none-eabi"),
    ] {
        let project = super::traced("units", target);
        let flags = format!("-Clink-arg=-Tlink.x -Cdwarf-version={version}");
        let stock = project.stock("build").env("RUSTFLAGS", &flags).executable();
        let ours = project
            .outline("build")
            .env("RUSTFLAGS", &flags)
            .shared_executable();
        let Coverage { lines, units, .. } = coverage(&ours);
        assert!(
            units.contains("src/main.rs") && units.contains("src/lib.rs"),
            "{units:?}"
        );
        let (known, found) = (errors(&project, &stock), errors(&project, &ours));
        assert!(found.is_subset(&known), "{found:?}");

        // This program is generated whole, and keeps the assembler's own line table.
        let flags = flags + " -Clink-arg=--emit-relocs";
        let merged = coverage(
            &project
                .outline("build")
                .env("RUSTFLAGS", flags)
                .shared_executable(),
        );
        assert!(
            (lines - merged.lines).abs() < 0.01,
            "{lines} {}",
            merged.lines
        );
    }
}

#[test]
fn units_that_have_only_directives_are_referred_to_by_none() {
    let project = super::traced("directives", "riscv32imac-unknown-none-elf");
    let flags = "-Clink-arg=-Tlink.x -Cdebuginfo=line-directives-only";
    let stock = project.stock("build").env("RUSTFLAGS", flags).executable();
    let ours = project
        .outline("build")
        .env("RUSTFLAGS", flags)
        .shared_executable();
    let (known, found) = (errors(&project, &stock), errors(&project, &ours));
    assert!(found.is_subset(&known), "{found:?}");
}

#[test]
fn a_vendors_debug_info_that_cannot_be_read_is_left_alone() {
    // A unit whose abbreviations do not exist, and one of an unknown version.
    let source = ".section .debug_info
        .long 8; .short 4; .long 0x7fffffff; .byte 4, 1
        .long 8; .short 99; .long 0; .byte 4, 1";
    let project = super::traced("vendor-debug-info", crate::board::TARGET).file("vendor.s", source);
    let assemble = "-triple thumbv7m-none-eabi -filetype=obj vendor.s -o vendor.o";
    project.call("llvm-mc").words(assemble).succeeds();
    let flags = "-Clink-arg=-Tlink.x -Clink-arg=vendor.o";
    let run = project
        .outline("run")
        .env("RUSTFLAGS", flags)
        .share_everything();
    run.succeeds().prints(crate::board::GREETING);
}

#[test]
#[ignore = "prints the figures in docs/figures.md"]
fn figures() {
    for program in ["display", "logger", "netstack", "secureboot", "telemetry"] {
        compare(
            &Project::at("examples/firmware"),
            &format!("--locked --bin {program}"),
        );
    }
    compare(&Project::at("examples/hosted"), "--locked");
}
