//! Replaces a panic's `Location` constant with a number, which the panic turns back into one.
//!
//! A location is four words of data: a file's address and length, a line and a column. Most are only
//! handed from call to call until `core`'s `panic_fmt`. Such a one travels as an odd number in the
//! pointer's place. `panic_fmt` rebuilds it in its own frame. An even value is a real location, so
//! the rest need no change.
//!
//! That frame ends when the program resets, jumps out of the panic or traps, and the program may go
//! on after each. So nothing is packed unless [`escape`] or [`hooks`] shows that no pointer is kept.

mod escape;
mod files;
mod hooks;
mod memory;
mod printer;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::{Pass, Switch, formatting, is_ordinary};
use crate::error::Result;
use crate::ir;
use crate::llvm::{Global, Linkage, Module, Operation, Parameter, Value};
use crate::names::SPELLS_FILE;
use printer::Readers;

pub const PASS: Pass = Pass {
    name: "panic-locations",
    // The table of files holds absolute addresses.
    applies: |link| {
        !link.settings().relocation.has_moving_segments() && link.target().has_usual_data()
    },
    switch: Switch::Key(|options| options.pack_locations),
    run: |program| {
        program.module.run_passes("globaldce", program.machine)?;
        let (module, profile) = (&mut *program.module, &program.link.profile);
        if !Plan::of(module, module.pointer_bytes()).pays() {
            return Ok(());
        }
        let mut readers_of_names = None;
        if !program.only_std_handles_panics {
            let ir = ir::Module::parse(module.print_without_debug_info())?;
            // Both modules list their functions in the same order.
            let functions = module.functions().enumerate();
            let readers = functions.filter(|it| reader(it.1, module.pointer_bytes()).is_some());
            let readers: Vec<usize> = readers.map(|it| it.0).collect();
            if !readers.iter().all(|&it| escape::stays_in_frame(&ir, it)) {
                return Ok(());
            }
            // Its frame may have made a chain of calls too deep.
            if program.lists_files && program.link.restraints.difference(SPELLS_FILE).is_none() {
                readers_of_names = Readers::of(module, &ir, &readers);
            }
        }
        pack(
            module,
            readers_of_names,
            &profile.empty_module,
            profile.unwind_tables,
        )
    },
};

/// Asks [`PASS`] to [list the files](files) too. It runs while `core` is still as it came.
pub const LIST_FILES: Pass = Pass {
    name: "file-names",
    applies: |link| link.target().is_firmware() && link.target().has_usual_data(),
    switch: Switch::Name,
    run: |program| {
        program.lists_files = formatting::is_as_expected(program.module);
        Ok(())
    },
};

pub const FIND_HOOKS: Pass = Pass {
    name: "panic-hooks",
    applies: |link| !link.target().is_firmware(),
    switch: Switch::None,
    run: |program| {
        program.only_std_handles_panics = hooks::only_std_handles_panics(program.module);
        Ok(())
    },
};

const READERS: [&str; 2] = [
    "core::panicking::panic_fmt",
    "core::panicking::panic_nounwind_fmt",
];
/// From the lowest bit: a one, the column, the line, and the file's place in a table.
const COLUMN_BITS: u32 = 7;
const LINE_BITS: u32 = 14;
const FILE_BITS: u32 = 31 - COLUMN_BITS - LINE_BITS;
const FILE_SHIFT: u32 = 1 + COLUMN_BITS + LINE_BITS;
/// What a number is not, and a pointer to a location is.
const PROMISES: [&str; 5] = [
    "align",
    "dereferenceable",
    "dereferenceable_or_null",
    "noalias",
    "captures",
];
/// The words of code that unpack a number and call for it, with room to spare.
const WORDS_OF_CODE: usize = 24;
const UNPACK: &str = "__outline_unpack_location";
const FILE: &str = "__outline_file";

/// `empty_module` states the target. Dead constants are left for a later pass to remove.
pub(crate) fn pack(
    module: &mut Module<'_>,
    readers_of_names: Option<Readers>,
    empty_module: &str,
    unwind_tables: bool,
) -> Result<()> {
    let word = module.pointer_bytes();
    let plan = Plan::of(module, word);
    if !plan.pays() {
        return Ok(());
    }
    let names = plan.names().filter(|_| readers_of_names.is_some());
    let printer = match readers_of_names {
        Some(Readers::Only(printer)) => Some(printer),
        _ => None,
    };
    let list = names.clone().and_then(|it| files::List::of(it, word));
    let tables = if unwind_tables { "uwtable" } else { "" };
    let attributes = format!("unnamed_addr nounwind optsize minsize {tables}");
    let ir = match &list {
        Some(list) => {
            list.ir(printer.as_ref(), word, &attributes) + &unpacker(true, word, &attributes)
        }
        None => table_of_files(&plan, word) + &unpacker(false, word, &attributes),
    };
    drop(plan);
    module.link(module.context().parse(&format!("{empty_module}\n{ir}"))?)?;

    // Linking ends every borrow of the module, and changes nothing that the plan reads.
    let plan = Plan::of(module, word);
    let added: Vec<_> = (module.globals())
        .filter(|global| global.name().starts_with("__outline_"))
        .collect();
    let named = |name: &str| {
        let found = added.iter().find(|global| global.name() == name);
        *found.expect("it was just linked in")
    };
    let mut seen = FxHashSet::from_iter(plan.readers.iter().map(|reader| reader.value()));
    for &(location, number) in &plan.locations {
        withdraw_promises(location.value(), &mut seen);
        let mut place = number >> FILE_SHIFT;
        if let Some((list, names)) = list.as_ref().zip(names.as_ref()) {
            place = list.place_of(&names[place as usize]) as u32;
        }
        let position = number % (1 << FILE_SHIFT);
        let number = location.number_as_address(place << FILE_SHIFT | position);
        for (user, operand) in location.value().uses() {
            user.set_operand(operand, number);
        }
    }
    named(UNPACK).set_linkage(Linkage::Internal);
    for reader in plan.readers {
        (PROMISES.iter()).for_each(|promise| reader.remove_attribute(promise));
        reader.pass_through(named(UNPACK), (2 + 8 / word) as u32);
    }
    if let Some(printer) = printer.filter(|_| list.is_some()) {
        printer.stand_in(module);
    }
    for (place, (file, _)) in (plan.files.into_iter().enumerate()).filter(|_| list.is_none()) {
        named(&format!("{FILE}{place}")).replace_uses(file);
    }
    Ok(())
}

struct Plan<'m> {
    readers: Vec<Parameter<'m>>,
    /// Each file's name, and the bytes of its length.
    files: IndexSet<(Global<'m>, &'m [u8])>,
    locations: Vec<(Global<'m>, u32)>,
}

impl<'m> Plan<'m> {
    fn of(module: &'m Module<'_>, word: usize) -> Self {
        let readers: Vec<_> = (module.functions())
            .filter_map(|function| reader(function, word))
            .collect();
        let mut safe = readers.iter().map(|reader| reader.value()).collect();
        let (mut files, mut locations) = (IndexSet::new(), Vec::new());
        for constant in module.globals() {
            let Some((file, bytes)) = constant.as_address_and_bytes() else {
                continue;
            };
            let (length, position) = bytes.split_at(word.min(bytes.len()));
            let (&[line, column], []) = position.as_chunks() else {
                continue;
            };
            let (line, column) = (u32::from_le_bytes(line), u32::from_le_bytes(column));
            let place = files.get_index_of(&(file, length)).unwrap_or(files.len()) as u32;
            if (column >> COLUMN_BITS | line >> LINE_BITS | place >> FILE_BITS) == 0
                && constant.linkage() == Linkage::Private
                && !constant.has_section()
                && !constant.value().users().is_empty()
                && only_reaches(constant.value(), &mut safe)
            {
                files.insert((file, length));
                let number = (place << LINE_BITS | line) << COLUMN_BITS | column;
                locations.push((constant, number << 1 | 1));
            }
        }
        Self {
            readers,
            files,
            locations,
        }
    }

    /// The text of each of the files.
    fn names(&self) -> Option<Vec<Vec<u8>>> {
        let name = |(file, length): &(Global<'_>, &[u8])| {
            Some(
                file.constant_bytes()?
                    .get(..number(length) as usize)?
                    .to_vec(),
            )
        };
        self.files.iter().map(name).collect()
    }

    /// A number can take a word more than a nearby address does.
    fn pays(&self) -> bool {
        !self.readers.is_empty() && 3 * self.locations.len() > 2 * self.files.len() + WORDS_OF_CODE
    }
}

/// The parameter by which a function of [`READERS`] takes its location, if it still has it.
fn reader(function: Global<'_>, word: usize) -> Option<Parameter<'_>> {
    let lasts = is_ordinary(function)
        && function.is_local()
        && function.has_attribute("noreturn")
        && function.has_attribute("nounwind");
    let path = || crate::names::demangled(&function.name());
    let last = function.parameters().last()?;
    (lasts
        && READERS.contains(&&*path())
        && last.attribute_number("align") == Some(word as u64)
        && last.attribute_number("dereferenceable") == Some(2 * word as u64 + 8))
    .then_some(last)
}

/// Whether `start` is only handed on until it meets one of `safe`. If so, those on the way join them.
fn only_reaches<'m>(start: Value<'m>, safe: &mut FxHashSet<Value<'m>>) -> bool {
    let (mut reached, mut next) = (IndexSet::from([start]), 0);
    while let Some(&value) = reached.get_index(next) {
        next += 1;
        if value.users().iter().any(|user| user.operation().is_none()) {
            return false;
        }
        for (user, operand) in value.uses() {
            let Some(holder) = next_holder(user, operand) else {
                return false;
            };
            reached.extend(Some(holder).filter(|holder| !safe.contains(holder)));
        }
    }
    safe.extend(reached);
    true
}

/// The value that an operand becomes, if its instruction does nothing else with it.
fn next_holder(user: Value<'_>, operand: usize) -> Option<Value<'_>> {
    match user.operation()? {
        Operation::Phi | Operation::Select => Some(user),
        Operation::Call => (user.receiver(operand))
            .filter(|parameter| !parameter.function.has_attribute("naked"))
            .filter(|parameter| !parameter.has_attribute("byval"))
            .map(Parameter::value),
        _ => None,
    }
}

fn withdraw_promises<'m>(start: Value<'m>, seen: &mut FxHashSet<Value<'m>>) {
    let mut pending = vec![start];
    while let Some(value) = pending.pop() {
        for (user, operand) in value.uses() {
            if let Some(parameter) = user.receiver(operand) {
                for promise in PROMISES {
                    user.remove_argument_attribute(operand, promise);
                    parameter.remove_attribute(promise);
                }
            }
            pending.extend(next_holder(user, operand).filter(|&holder| seen.insert(holder)));
        }
    }
}

fn number(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

fn table_of_files(plan: &Plan<'_>, word: usize) -> String {
    let (int, count) = (format!("i{}", word * 8), plan.files.len());
    let (mut ir, mut rows) = (String::new(), Vec::new());
    for (place, (_, length)) in plan.files.iter().enumerate() {
        let length = number(length);
        _ = writeln!(ir, "@{FILE}{place} = external constant i8");
        rows.push(format!(
            "{{ ptr, {int} }} {{ ptr @{FILE}{place}, {int} {length} }}"
        ));
    }
    let rows = rows.join(", ");
    ir + &format!(
        "@panic.files = private unnamed_addr constant [{count} x {{ ptr, {int} }}] [{rows}]\n"
    )
}

fn unpacker(is_listed: bool, word: usize, attributes: &str) -> String {
    let int = format!("i{}", word * 8);
    let name = match is_listed {
        true => format!(
            "%mark = insertvalue %file poison, ptr {}, 0
            %length = {} i32 %place to {int}
            %name = insertvalue %file %mark, {int} %length, 1",
            files::MARK,
            if word > 4 { "zext" } else { "bitcast" },
        ),
        false => "%row = getelementptr %file, ptr @panic.files, i32 %place
            %name = load %file, ptr %row"
            .to_owned(),
    };
    let line_shift = 1 + COLUMN_BITS;
    let (column_mask, line_mask) = ((1 << COLUMN_BITS) - 1, (1 << LINE_BITS) - 1);
    format!(
        "%file = type {{ ptr, {int} }}
        define ptr @{UNPACK}(ptr %given, ptr %slot) {attributes} {{
        entry:
          %number = ptrtoint ptr %given to i32
          %is_packed = trunc i32 %number to i1
          br i1 %is_packed, label %unpack, label %done
        unpack:
          %place = lshr i32 %number, {FILE_SHIFT}
          {name}
          store %file %name, ptr %slot
          %from_line = lshr i32 %number, {line_shift}
          %line = and i32 %from_line, {line_mask}
          %line_field = getelementptr %file, ptr %slot, i32 1
          store i32 %line, ptr %line_field
          %from_column = lshr i32 %number, 1
          %column = and i32 %from_column, {column_mask}
          %column_field = getelementptr i32, ptr %line_field, i32 1
          store i32 %column, ptr %column_field
          br label %done
        done:
          %location = phi ptr [ %given, %entry ], [ %slot, %unpack ]
          ret ptr %location
        }}"
    )
}
