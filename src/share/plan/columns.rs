//! One canonical argument list for all sites.
//!
//! A column is what each site has in one place. Equal columns share a parameter, and so do pointer
//! columns that differ by the same offset at every site.

use indexmap::IndexMap;

use crate::ir::{Flags, Operand, Text, Value, text};

/// Where the shared code gets an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A constant that all sites have.
    Constant(Operand),
    /// The result of the item at this index, or a parameter of the original functions.
    Inside {
        base: Value,
        offset: i64,
        flags: Flags,
    },
    /// The same, plus a number of bytes that the column gives.
    Shifted {
        base: Value,
        column: usize,
    },
    Column {
        column: usize,
        offset: i64,
    },
}

pub struct Column {
    pub ty: Text,
    /// What each site passes.
    pub values: Vec<Operand>,
    /// The lowest [`Source::Column`] offset: what is passed is moved by it.
    pub lowest: i64,
}

#[derive(Default)]
pub struct Columns {
    list: IndexMap<(Text, Vec<(Value, i64)>), Column>,
}

impl Columns {
    /// For operands that come from outside the shared code.
    pub fn outer(&mut self, operands: &[Operand]) -> Source {
        let first = operands[0];
        if first.literal().is_some()
            && operands
                .iter()
                .all(|o| (o.value, o.offset) == (first.value, first.offset))
        {
            return Source::Constant(Operand {
                offset_flags: common_flags(operands),
                abi: Text::default(),
                ..first
            });
        }
        let column = self.column(operands);
        let lowest = &mut self.list[column].lowest;
        *lowest = (*lowest).min(first.offset);
        Source::Column {
            column,
            offset: first.offset,
        }
    }

    /// For operands that all have the value `base` of the shared code.
    pub fn inner(&mut self, base: Value, operands: &[Operand], index_type: Text) -> Source {
        if operands
            .iter()
            .all(|operand| operand.offset == operands[0].offset)
        {
            return Source::Inside {
                base,
                offset: operands[0].offset,
                flags: common_flags(operands),
            };
        }
        let offsets: Vec<_> = operands
            .iter()
            .map(|operand| Operand::constant(index_type, &operand.offset.to_string()))
            .collect();
        let column = self.column(&offsets);
        self.list[column].lowest = 0;
        Source::Shifted { base, column }
    }

    fn column(&mut self, operands: &[Operand]) -> usize {
        let first = operands[0];
        let key: Vec<_> = operands
            .iter()
            .map(|operand| (operand.value, operand.offset - first.offset))
            .collect();
        let values = key
            .iter()
            .map(|&(value, offset)| Operand {
                offset,
                ..Operand::new(first.ty, value)
            })
            .collect();
        let entry = self.list.entry((first.ty, key));
        let index = entry.index();
        entry.or_insert(Column {
            ty: first.ty,
            values,
            lowest: i64::MAX,
        });
        index
    }

    /// The columns, each with its values moved to where its `lowest` offset points.
    pub fn finish(self) -> Vec<Column> {
        let finish = |mut column: Column| {
            // A near offset is free inside, whereas each site would pay to add it.
            if (0..64).contains(&column.lowest)
                && column.values.iter().all(|value| value.offset == 0)
            {
                column.lowest = 0;
            }
            column
                .values
                .iter_mut()
                .for_each(|value| value.offset += column.lowest);
            column
        };
        self.list.into_values().map(finish).collect()
    }
}

impl Column {
    pub fn selector(choices: impl Iterator<Item = usize>, count: usize) -> Self {
        let ty = index_type(count);
        Self {
            ty,
            values: choices.map(|choice| Operand::index(ty, choice)).collect(),
            lowest: 0,
        }
    }
}

/// The type that tells `count` alternatives apart.
pub fn index_type(count: usize) -> Text {
    text(if count <= 2 { "i1" } else { "i32" })
}

fn common_flags(operands: &[Operand]) -> Flags {
    operands.iter().fold(Flags::all(), |common, operand| {
        common & operand.offset_flags
    })
}
