//! Reads a unit's functions, and the tree of those that are inlined in each.

use std::iter::successors;
use std::ops::Range;

use gimli::{AttributeValue, RawRngListEntry, UnitRef, constants as dw};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{AtZero, DebugInfo, Function, Location, Reader, Scope};

/// An entry may refer to one in a later unit, so functions are known by their offsets until all is read.
#[derive(Default)]
pub(super) struct Entries<'a> {
    subprograms: FxHashMap<usize, Entry<'a>>,
    /// The scopes of each function that is not inlined.
    bodies: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    symbol: Option<Reader<'a>>,
    name: Option<Reader<'a>>,
    crate_name: Option<Reader<'a>>,
    /// Of its declaration, or of the call that it stands for.
    file: Option<usize>,
    line: u32,
    column: u32,
    /// The entry that tells the rest.
    origin: Option<usize>,
}

type Ranges = SmallVec<[Range<u64>; 1]>;

/// An entry refers to its abstract form, and that to its declaration.
const LONGEST_CHAIN: usize = 4;

impl<'a> Entries<'a> {
    /// The unit's line table is the last of `info`.
    pub fn add(
        &mut self,
        unit: UnitRef<'_, Reader<'a>>,
        info: &mut DebugInfo,
    ) -> gimli::Result<()> {
        let (mut entries, mut crate_name) = (unit.entries_raw(None)?, None);
        // The depth of each open subprogram or inlined call, and its scope if it has code.
        let mut open: Vec<(isize, Option<usize>)> = Vec::new();
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(form) = entries.read_abbreviation()? else {
                continue;
            };
            while open.pop_if(|it| it.0 >= depth).is_some() {}
            crate_name = crate_name.filter(|_| depth > 1);
            let is_crate = form.tag() == dw::DW_TAG_namespace && depth == 1;
            let is_inlined = form.tag() == dw::DW_TAG_inlined_subroutine;
            if !is_crate && !is_inlined && form.tag() != dw::DW_TAG_subprogram {
                entries.skip_attributes(form.attributes())?;
                continue;
            }
            let attributes = form
                .attributes()
                .iter()
                .map(|&it| entries.read_attribute(it));
            let attributes: SmallVec<[_; 12]> = attributes.collect::<Result<_, _>>()?;
            let files = info.tables.last().expect("the lines come first");
            let (entry, ranges) = read(unit, &attributes, files)?;
            if is_crate {
                crate_name = entry.name;
                continue;
            }
            let offset = offset.to_unit_section_offset(&unit.header).0;
            if !is_inlined {
                self.subprograms.insert(
                    offset,
                    Entry {
                        crate_name,
                        ..entry
                    },
                );
            }
            let parent = open.last().and_then(|it| it.1).filter(|_| is_inlined);
            let has_code = !ranges.is_empty() && is_inlined == parent.is_some();
            let scope = has_code.then_some(info.scopes.len());
            open.push((depth, scope));
            let Some(scope) = scope else { continue };
            info.scopes.push(Scope {
                function: entry.origin.filter(|_| is_inlined).unwrap_or(offset),
                parent,
                call: entry.location().filter(|_| is_inlined),
                ranges,
            });
            match self.bodies.last_mut().filter(|_| is_inlined) {
                Some(body) => body.end = scope + 1,
                None => self.bodies.push(scope..scope + 1),
            }
        }
        Ok(())
    }

    /// Numbers the functions that scopes have, and lists the code that is in the program.
    pub fn resolve(self, info: &mut DebugInfo, at_zero: &AtZero) {
        let mut numbers = FxHashMap::default();
        for scope in &mut info.scopes {
            let entry = |offset: usize| self.subprograms.get(&offset);
            let chain = successors(entry(scope.function), |it| entry(it.origin?));
            let chain = chain.take(LONGEST_CHAIN);
            scope.function = *numbers.entry(scope.function).or_insert_with(|| {
                let text = |field: fn(&Entry<'a>) -> Option<Reader<'a>>| {
                    Some(
                        chain
                            .clone()
                            .find_map(field)?
                            .to_string_lossy()
                            .into_owned(),
                    )
                };
                let declared = Entry {
                    file: chain.clone().find_map(|it| it.file),
                    line: chain
                        .clone()
                        .map(|it| it.line)
                        .find(|&it| it != 0)
                        .unwrap_or(0),
                    ..Entry::default()
                };
                info.functions.push(Function {
                    symbol: text(|it| it.symbol),
                    name: text(|it| it.name).unwrap_or_default(),
                    crate_name: text(|it| it.crate_name),
                    declared: declared.location(),
                });
                info.functions.len() - 1
            });
        }
        for scopes in self.bodies {
            let own = &info.scopes[scopes.start];
            let function = &info.functions[own.function];
            let is_at_zero = at_zero
                .symbols
                .contains(function.symbol.as_ref().unwrap_or(&function.name));
            let live = own
                .ranges
                .iter()
                .filter(|it| !it.is_empty() && (it.start != 0 || is_at_zero));
            (info.bodies).extend(live.map(|range| (range.clone(), scopes.clone())));
        }
        info.bodies.sort_by_key(|it| it.0.start);
    }
}

impl Entry<'_> {
    fn location(&self) -> Option<Location> {
        let (line, column) = (self.line, self.column);
        (self.file.filter(|_| line != 0)).map(|file| Location { file, line, column })
    }
}

fn read<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    attributes: &[gimli::Attribute<Reader<'a>>],
    files: &[Option<usize>],
) -> gimli::Result<(Entry<'a>, Ranges)> {
    let (mut entry, mut ranges, mut bounds) = (Entry::default(), Ranges::new(), [None; 2]);
    for attribute in attributes {
        let (value, number) = (attribute.value(), attribute.udata_value());
        match attribute.name() {
            dw::DW_AT_name => entry.name = unit.attr_string(value).ok(),
            dw::DW_AT_linkage_name => entry.symbol = unit.attr_string(value).ok(),
            dw::DW_AT_decl_file | dw::DW_AT_call_file => {
                entry.file = number.and_then(|it| *files.get(it as usize)?);
            }
            dw::DW_AT_decl_line | dw::DW_AT_call_line => entry.line = number.unwrap_or(0) as u32,
            dw::DW_AT_call_column => entry.column = number.unwrap_or(0) as u32,
            dw::DW_AT_abstract_origin | dw::DW_AT_specification => {
                entry.origin = match value {
                    AttributeValue::UnitRef(it) => Some(it.to_unit_section_offset(&unit.header).0),
                    AttributeValue::DebugInfoRef(it) => Some(it.0),
                    _ => None,
                }
            }
            dw::DW_AT_low_pc => bounds[0] = unit.attr_address(value)?,
            dw::DW_AT_high_pc => {
                let after = bounds[0]
                    .zip(number)
                    .map(|(start, length)| start.saturating_add(length));
                bounds[1] = unit.attr_address(value)?.or(after);
            }
            dw::DW_AT_ranges => ranges = listed(unit, value)?,
            _ => {}
        }
    }
    ranges.extend(bounds[0].zip(bounds[1]).map(|(start, end)| start..end));
    ranges.retain(|range| range.start <= range.end);
    Ok((entry, ranges))
}

/// gimli's own iterator leaves out the empty ranges.
fn listed<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    list: AttributeValue<Reader<'a>>,
) -> gimli::Result<Ranges> {
    let (mut ranges, mut base) = (Ranges::new(), unit.low_pc);
    let Some(offset) = unit.attr_ranges_offset(list)? else {
        return Ok(ranges);
    };
    let mut entries = unit.raw_ranges(offset)?;
    while let Some(entry) = entries.next()? {
        let from = |start: u64, length: u64| start..start.wrapping_add(length);
        match entry {
            RawRngListEntry::BaseAddress { addr } => base = addr,
            RawRngListEntry::BaseAddressx { addr } => base = unit.address(addr)?,
            RawRngListEntry::AddressOrOffsetPair { begin, end }
            | RawRngListEntry::OffsetPair { begin, end } => {
                ranges.push(base.wrapping_add(begin)..base.wrapping_add(end));
            }
            RawRngListEntry::StartEnd { begin, end } => ranges.push(begin..end),
            RawRngListEntry::StartLength { begin, length } => ranges.push(from(begin, length)),
            RawRngListEntry::StartxEndx { begin, end } => {
                ranges.push(unit.address(begin)?..unit.address(end)?);
            }
            RawRngListEntry::StartxLength { begin, length } => {
                ranges.push(from(unit.address(begin)?, length));
            }
        }
    }
    Ok(ranges)
}
