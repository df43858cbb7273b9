//! Prepares compile units for the trip through assembly text.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

/// The fields of a compile unit that list what it describes, apart from its functions.
const LISTS: [&str; 5] = ["enums", "retainedTypes", "globals", "imports", "macros"];

/// Makes one compile unit of all, for a program in which no later step can give each its own line table.
pub fn merge_compile_units(ir: &str) -> Cow<'_, str> {
    let Some(units) = Units::of(ir) else {
        return ir.into();
    };
    let mut out = String::with_capacity(ir.len());
    for line in ir.lines() {
        match line.starts_with('!') {
            true => units.rewrite(line, &mut out),
            false => out += line,
        }
        out.push('\n');
    }
    out.into()
}

/// Has all compile units describe as much as the fullest does, so that a function that only calls
/// shared code keeps its name. None has DWARF 5's index of names if some lack it, since gdb takes
/// that index to be complete.
pub fn even_out_compile_units(ir: &str) -> Cow<'_, str> {
    const FULL: &str = ", emissionKind: FullDebug";
    const NO_INDEX: &str = ", nameTableKind: None";
    let metadata = ir.split_once("\n!llvm.dbg.cu = ").unwrap_or_default().1;
    let nodes = metadata.lines().filter_map(|line| line.split_once(" = "));
    let units = Vec::from_iter(nodes.map(|it| it.1).filter(|it| is_unit(it)));
    let [has_full, lacks_index] =
        [FULL, NO_INDEX].map(|it| units.iter().any(|unit| unit.contains(it)));
    let (mut out, mut copied) = (String::new(), 0);
    for unit in units {
        let mut even = unit.to_owned();
        if has_full {
            even = even.replace(", emissionKind: LineTablesOnly", FULL);
        }
        if lacks_index && field(unit, "nameTableKind").is_none() {
            even.insert_str(even.len() - ")".len(), NO_INDEX);
        }
        if even != unit {
            let start = unit.as_ptr().addr() - ir.as_ptr().addr();
            out.extend([&ir[copied..start], &even]);
            copied = start + unit.len();
        }
    }
    match copied {
        0 => ir.into(),
        _ => (out + &ir[copied..]).into(),
    }
}

/// Compile units that become one. Assembly text can state only one line table, and a debugger
/// would read all of it again for each unit.
struct Units<'a> {
    kept: &'a str,
    merged: FxHashSet<&'a str>,
    /// The kept unit's file, and its directory in quotes.
    file: Option<(&'a str, &'a str)>,
    /// The contents of each of [`LISTS`], over all units.
    lists: [Vec<&'a str>; 5],
}

impl<'a> Units<'a> {
    fn of(ir: &'a str) -> Option<Self> {
        let (_, metadata) = ir.split_once("\n!llvm.dbg.cu = ")?;
        let nodes = || metadata.lines().filter_map(|line| line.split_once(" = "));
        let units: Vec<(&str, &str)> = nodes()
            .filter(|(_, node)| is_unit(node))
            .filter(|(_, node)| field(node, "emissionKind") != Some("NoDebug"))
            .collect();
        let (kept, unit) = units
            .iter()
            .min_by_key(|(_, node)| field(node, "emissionKind") != Some("FullDebug"))?;
        let tuples: FxHashMap<&str, &str> = nodes()
            .filter_map(|(name, node)| Some((name, node.strip_prefix("!{")?.strip_suffix('}')?)))
            .collect();
        let lists = LISTS.map(|list| {
            let mut seen = FxHashSet::default();
            units
                .iter()
                .filter_map(|(_, node)| tuples.get(field(node, list)?))
                .flat_map(|tuple| tuple.split(", "))
                .filter(|item| !item.is_empty() && seen.insert(*item))
                .collect()
        });
        let file = nodes()
            .find(|(name, _)| field(unit, "file") == Some(name))
            .and_then(|(name, node)| Some((name, node.split_once(", directory: ")?.1)))
            .and_then(|(name, rest)| Some((name, &rest[..rest.get(1..)?.find('"')? + 2])));
        Some(Self {
            kept,
            file,
            merged: units.iter().map(|&(name, _)| name).collect(),
            lists,
        })
    }

    /// The other units stay, with nothing in them. LLVM emits no such unit.
    fn rewrite(&self, line: &str, out: &mut String) {
        let name = line.split(' ').next().unwrap_or_default();
        if self.merged.contains(name) {
            let mut lists = String::new();
            for (list, items) in LISTS.iter().zip(&self.lists) {
                if name == self.kept && !items.is_empty() {
                    let _ = write!(lists, ", {list}: !{{{}}}", items.join(", "));
                }
            }
            out.extend([&without_lists(line), &lists, ")"]);
        } else if line[name.len()..].starts_with(" = distinct !DISubprogram(")
            && let Some(unit) = field(line, "unit").filter(|unit| self.merged.contains(unit))
            && let Some((before, after)) = line.rsplit_once(&format!(", unit: {unit}"))
        {
            out.extend([before, ", unit: ", self.kept, after]);
        } else if let Some((own, directory)) = self.file
            && let Some((start, rest)) = line.split_once(", directory: ").filter(|_| name != own)
            && let Some(end) = rest.strip_prefix(directory)
        {
            // In an object, LLVM leaves the unit's own directory out of a path. In text it does not.
            out.extend([start, ", directory: \"\"", end]);
        } else {
            *out += line;
        }
    }
}

pub(super) fn is_unit(node: &str) -> bool {
    node.starts_with("distinct !DICompileUnit(")
}

/// A compile unit without its [`LISTS`], and without its closing bracket.
pub(super) fn without_lists(unit: &str) -> String {
    let mut rest = unit.strip_suffix(')').unwrap_or(unit).to_owned();
    for list in LISTS {
        if let Some(tuple) = field(unit, list) {
            rest = rest.replacen(&format!(", {list}: {tuple}"), "", 1);
        }
    }
    rest
}

/// The value of a field that comes after the node's strings.
fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = node.rsplit_once(&format!(", {name}: "))?;
    rest.split([',', ')']).next()
}
