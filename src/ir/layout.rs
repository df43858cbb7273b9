//! The sizes of types, and the places of their members.

use super::parse::Cursor;
use super::{Module, Text, text};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub bytes: u64,
    align: u64,
}

impl Module {
    /// The bytes that a value of this type takes in memory, if its [layout](Self::layout) is known.
    pub fn bytes_of(&self, ty: Text) -> Option<u64> {
        Some(self.layout(&ty)?.bytes)
    }

    /// `None` for a type whose layout differs between targets, such as a vector or `i128`.
    pub(super) fn layout(&self, ty: &str) -> Option<Layout> {
        let scalar = |bytes| {
            (bytes == 1 || self.target.aligns_naturally()).then_some(Layout {
                bytes,
                align: bytes,
            })
        };
        match self.resolved(ty) {
            "i1" | "i8" => scalar(1),
            "i16" | "half" => scalar(2),
            "i32" | "float" => scalar(4),
            "i64" | "double" => scalar(8),
            "ptr" => scalar(u64::from(self.target.pointer_bits() / 8)),
            array if array.starts_with('[') => {
                let (count, element) = array[1..].strip_suffix(']')?.split_once(" x ")?;
                let element = self.layout(element)?;
                let bytes = element.bytes.checked_mul(count.parse().ok()?)?;
                Some(Layout { bytes, ..element })
            }
            structure => Some(self.structure(structure)?.0),
        }
    }

    /// How many bytes into an array or structure each of its members lies.
    pub(super) fn offsets(&self, ty: &str) -> Option<Vec<u64>> {
        let ty = self.resolved(ty);
        let Some(array) = ty.strip_prefix('[') else {
            return Some(self.structure(ty)?.1);
        };
        let count: u64 = array.split_once(" x ")?.0.parse().ok()?;
        let step = self.layout(ty)?.bytes.checked_div(count).unwrap_or(0);
        Some((0..count).map(|index| index * step).collect())
    }

    fn structure(&self, ty: &str) -> Option<(Layout, Vec<u64>)> {
        let is_packed = ty.starts_with('<');
        let mut members = Cursor(ty.strip_prefix(if is_packed { "<{" } else { "{" })?);
        let (mut whole, mut offsets) = (Layout { bytes: 0, align: 1 }, Vec::new());
        while !members.eat("}") {
            members.eat(",");
            let member = self.layout(members.ty()?)?;
            let align = if is_packed { 1 } else { member.align };
            let offset = whole.bytes.next_multiple_of(align);
            offsets.push(offset);
            whole = Layout {
                bytes: offset + member.bytes,
                align: whole.align.max(align),
            };
        }
        whole.bytes = whole.bytes.next_multiple_of(whole.align);
        Some((whole, offsets))
    }

    fn resolved<'t>(&self, ty: &'t str) -> &'t str {
        let named = ty.starts_with('%').then(|| self.named_types.get(&text(ty)));
        named.flatten().map_or(ty, |body| body.as_str())
    }
}
