//! Stores two of `core`'s tables as runs: the one of white space, and the one of UTF-8's lengths.
//!
//! Only text beyond ASCII is looked up in them. No other table is touched, since a search takes a time
//! that depends on its key, which may be a secret.

use std::fmt::Write;

use super::{Pass, Switch, may_reshape};
use crate::error::Result;
use crate::llvm::{Global, Linkage, Machine, Module, Operation, Value};
use crate::names::demangled;

pub const PASS: Pass = Pass {
    name: "text-tables",
    applies: |link| link.opt_level().is_for_size() && link.target().is_firmware(),
    switch: Switch::Name,
    run: |program| {
        let (link, profile) = (program.link, &program.link.profile);
        let may_edit = |it: Global<'_>| may_reshape(it, link);
        let tables = if profile.unwind_tables { "uwtable" } else { "" };
        let attributes = format!("unnamed_addr nounwind optsize minsize noinline {tables}");
        let found = (program.module.globals()).filter_map(|it| Table::of(it, may_edit));
        for table in Vec::from_iter(found) {
            let ir = profile.empty_module.clone() + &table.search(&attributes);
            program.module.link(program.module.context().parse(&ir)?)?;
            table.replace(program.module, program.machine)?;
        }
        Ok(())
    },
};

const WHITE_SPACE: &str = "core::unicode::unicode_data::white_space::WHITESPACE_MAP";
const SEARCH: &str = "__outline_search";

/// With more, the calls take what the runs save.
const MOST_LOOKUPS: usize = 12;

struct Table {
    name: String,
    /// The last index of each run, and its value.
    runs: Vec<[u8; 2]>,
}

impl Table {
    fn of(global: Global<'_>, may_edit: impl Fn(Global<'_>) -> bool) -> Option<Self> {
        let bytes = (global.variable_bytes() == Some(256)).then(|| global.constant_bytes())??;
        let (name, mut runs) = (
            global.name().into_owned(),
            Vec::from_iter((0..=255).zip(bytes)),
        );
        let is_known =
            demangled(&name) == WHITE_SPACE || runs.iter().all(|it| it.1 == utf8_length(it.0));
        runs.reverse();
        runs.dedup_by_key(|it| it.1);
        let lookups = lookups(global).filter(|it| it.len() <= MOST_LOOKUPS)?;
        let is_open = lookups
            .iter()
            .all(|it| it.0.function().is_some_and(&may_edit));
        (is_known && is_open && !global.has_section()).then(|| Self {
            name,
            runs: runs.into_iter().rev().map(<[u8; 2]>::from).collect(),
        })
    }

    fn search(&self, attributes: &str) -> String {
        let mut bytes = String::new();
        (self.runs.as_flattened().iter()).for_each(|it| _ = write!(bytes, "\\{it:02X}"));
        let length = 2 * self.runs.len();
        format!(
            "@runs = private constant [{length} x i8] c\"{bytes}\", align 1
            define i8 @{SEARCH}(i32 %index) {attributes} {{
            entry:
              br label %test
            test:
              %run = phi ptr [ @runs, %entry ], [ %next, %test ]
              %next = getelementptr i8, ptr %run, i32 2
              %last_byte = load i8, ptr %run
              %last = zext i8 %last_byte to i32
              %is_later = icmp ugt i32 %index, %last
              br i1 %is_later, label %test, label %found
            found:
              %field = getelementptr i8, ptr %next, i32 -1
              %value = load i8, ptr %field
              ret i8 %value
            }}"
        )
    }

    fn replace(&self, module: &mut Module<'_>, machine: &Machine) -> Result<()> {
        let search = module.function(SEARCH).expect("it was just linked in");
        search.set_linkage(Linkage::Internal);
        search.rename("__outline_look_up");
        let table = module.globals().find(|it| it.name() == self.name);
        let lookups = table.and_then(lookups).expect("linking changes no code");
        (lookups.iter()).for_each(|&(load, index)| load.replace_by_call(search, index));
        let users = Vec::from_iter(lookups.iter().filter_map(|it| it.0.function()));
        let places = module.places(|it| users.contains(&it));
        module.run_passes_on(&places, "adce", machine)
    }
}

/// Each load of a byte from the table, with its index. `None` if it has any other use.
fn lookups(table: Global<'_>) -> Option<Vec<(Value<'_>, Value<'_>)>> {
    let mut found = Vec::new();
    for address in table.value().users() {
        let (_, index) = (address.as_byte_index()).filter(|it| it.1.bits() == Some(32))?;
        for load in address.users() {
            let is_load = load.operation() == Some(Operation::Load) && load.is_simple_access();
            found.push((is_load && load.bits() == Some(8)).then_some((load, index))?);
        }
    }
    Some(found).filter(|it| !it.is_empty())
}

/// Of the character that starts with this byte, or 0.
fn utf8_length(first: u8) -> u8 {
    match first {
        0x00..=0x7f => 1,
        0xc2..=0xdf => 2,
        0xe0..=0xef => 3,
        0xf0..=0xf4 => 4,
        _ => 0,
    }
}
