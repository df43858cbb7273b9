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
mod hooks;
mod memory;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::{Pass, Switch, is_ordinary};
use crate::error::Result;
use crate::ir;
use crate::llvm::{Global, Linkage, Module, Operation, Parameter, Value};

pub const PASS: Pass = Pass {
    name: "panic-locations",
    // The table of files holds absolute addresses.
    applies: |link| !link.settings().relocation.has_moving_segments(),
    switch: Switch::Key(|options| options.pack_locations),
    run: |program| {
        program.module.run_passes("globaldce", program.machine)?;
        let (module, profile) = (&mut *program.module, &program.link.profile);
        if Plan::of(module, module.pointer_bytes()).pays()
            && (program.only_std_handles_panics || no_pointer_is_kept(module)?)
        {
            pack(module, &profile.empty_module, profile.unwind_tables)?;
        }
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

fn no_pointer_is_kept(module: &Module<'_>) -> Result<bool> {
    let program = ir::Module::parse(module.print_without_debug_info())?;
    // Both modules list their functions in the same order.
    let mut functions = module.functions().enumerate();
    Ok(functions.all(|(index, function)| {
        reader(function, module.pointer_bytes()).is_none()
            || escape::stays_in_frame(&program, index)
    }))
}

/// `empty_module` states the target. Dead constants are left for a later pass to remove.
pub(crate) fn pack(module: &mut Module<'_>, empty_module: &str, unwind_tables: bool) -> Result<()> {
    let word = module.pointer_bytes();
    let plan = Plan::of(module, word);
    if !plan.pays() {
        return Ok(());
    }
    let ir = unpacker(&plan, word, unwind_tables);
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
        let number = location.number_as_address(number);
        for (user, operand) in uses(location.value()) {
            user.set_operand(operand, number);
        }
    }
    named(UNPACK).set_linkage(Linkage::Internal);
    for reader in plan.readers {
        (PROMISES.iter()).for_each(|promise| reader.remove_attribute(promise));
        reader.pass_through(named(UNPACK), (2 + 8 / word) as u32);
    }
    for (place, (file, _)) in plan.files.into_iter().enumerate() {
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
        for (user, operand) in uses(value) {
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
        for (user, operand) in uses(value) {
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

/// Each instruction that uses `value`, with the operand's place.
fn uses(value: Value<'_>) -> Vec<(Value<'_>, usize)> {
    let users: IndexSet<_> = value.users().into_iter().collect();
    let places = users.into_iter().flat_map(|user| {
        let operands = user.operands().enumerate();
        operands.filter_map(move |(place, operand)| (operand == value).then_some((user, place)))
    });
    places.collect()
}

fn unpacker(plan: &Plan<'_>, word: usize, unwind_tables: bool) -> String {
    let (int, count) = (format!("i{}", word * 8), plan.files.len());
    let (mut ir, mut rows) = (String::new(), Vec::new());
    for (place, (_, length)) in plan.files.iter().enumerate() {
        let length = (length.iter().rev()).fold(0u64, |sum, &byte| sum << 8 | u64::from(byte));
        _ = writeln!(ir, "@{FILE}{place} = external constant i8");
        rows.push(format!("%file {{ ptr @{FILE}{place}, {int} {length} }}"));
    }
    let rows = rows.join(", ");
    let tables = if unwind_tables { "uwtable" } else { "" };
    let (line_shift, file_shift) = (1 + COLUMN_BITS, 1 + COLUMN_BITS + LINE_BITS);
    let (column_mask, line_mask) = ((1 << COLUMN_BITS) - 1, (1 << LINE_BITS) - 1);
    format!(
        "%file = type {{ ptr, {int} }}
        {ir}
        @panic.files = private unnamed_addr constant [{count} x %file] [{rows}]
        define ptr @{UNPACK}(ptr %given, ptr %slot) unnamed_addr nounwind optsize minsize {tables} {{
        entry:
          %number = ptrtoint ptr %given to i32
          %is_packed = trunc i32 %number to i1
          br i1 %is_packed, label %unpack, label %done
        unpack:
          %place = lshr i32 %number, {file_shift}
          %row = getelementptr %file, ptr @panic.files, i32 %place
          %name = load %file, ptr %row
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
