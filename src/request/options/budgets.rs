//! The most flash, RAM and stack that a program may take.

use serde::{Deserialize, Deserializer, Serialize};

use super::Options;

/// The most bytes that one program may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Budgets {
    /// The most flash that this program may take.
    #[serde(default, rename = "budget", deserialize_with = "bytes")]
    #[cfg_attr(test, schemars(with = "Option<Bytes>"))]
    pub flash: Option<u64>,
    /// The most static RAM that this program may take.
    #[serde(default, rename = "ram-budget", deserialize_with = "bytes")]
    #[cfg_attr(test, schemars(with = "Option<Bytes>"))]
    pub ram: Option<u64>,
    /// The most stack that this program may take, counting its deepest interrupt handler.
    #[serde(default, rename = "stack-budget", deserialize_with = "bytes")]
    #[cfg_attr(test, schemars(with = "Option<Bytes>"))]
    pub stack: Option<u64>,
}

impl Options {
    /// The budgets of the program with this name, in which `-` and `_` are the same.
    pub fn budgets_of(&self, program: &str) -> Budgets {
        let is_named = |name: &str| name.replace('-', "_") == program.replace('-', "_");
        let own = self.program.iter().find(|(name, _)| is_named(name));
        let own = own.map(|(_, &budgets)| budgets).unwrap_or_default();
        Budgets {
            flash: own.flash.or(self.budget),
            ram: own.ram.or(self.ram_budget),
            stack: own.stack.or(self.stack_budget),
        }
    }

    /// Whether any program has one.
    pub fn has_budget(&self) -> bool {
        self.budgets_of("") != Budgets::default() || !self.program.is_empty()
    }

    /// A flag or a variable is stronger than the file, and so than its tables for programs.
    pub(super) fn drop_programs_key(&mut self, key: &str) {
        for budgets in self.program.values_mut() {
            match key {
                "budget" => budgets.flash = None,
                "ram-budget" => budgets.ram = None,
                "stack-budget" => budgets.stack = None,
                _ => {}
            }
        }
    }
}

/// A number of bytes, or one with a unit, such as "64KiB".
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a size, such as 65536 or \"64KiB\"")]
pub(super) enum Bytes {
    Number(u64),
    Text(
        #[serde(deserialize_with = "with_unit")]
        #[cfg_attr(test, schemars(with = "String"))]
        u64,
    ),
}

pub(super) fn bytes<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::deserialize(source)?.map(|(Bytes::Number(bytes) | Bytes::Text(bytes))| bytes))
}

fn with_unit<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    parse_bytes(&String::deserialize(source)?).ok_or(serde::de::Error::custom("not a valid size"))
}

/// Reads a size such as `64KiB`. As in linker scripts and data sheets, `K` and `KB` mean 1,024.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let parser = parse_size::Config::new().with_binary();
    parser.parse_size(text).ok()
}
