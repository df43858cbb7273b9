//! Asks the linker how full each memory region is.

use indexmap::IndexMap;

use super::{Leniency, Linker, overflow};
use crate::image::Image;
use crate::records::Region;
use crate::request::parse_bytes;
use crate::target::Target;

/// A stack that takes the rest of its region ends this near to the region's end, or nearer.
const ALIGNMENT: u64 = 16;

impl Linker<'_> {
    /// The option that has the table printed, for firmware and a linker that is known to have it.
    pub(super) fn regions_option(&self) -> Option<&'static str> {
        let name = self.request.linker.file_stem()?.to_str()?;
        let has_it = ["lld", "ld", "gcc", "link"].contains(&name.rsplit('-').next()?);
        let is_firmware = Target::find(&self.request.target).is_some_and(Target::is_firmware);
        (has_it && is_firmware).then_some("--print-memory-usage")
    }
}

/// `said` is what the link of `image` has printed.
pub(super) fn read(said: &[u8], image: &Image, how: Leniency) -> Vec<Region> {
    let mut regions = parse(&String::from_utf8_lossy(said));
    for stack in image.sections.iter().filter(|it| it.name == ".stack") {
        let holds = |it: &&mut Region| {
            it.used_bytes >= stack.size && it.size_bytes.abs_diff(it.used_bytes) < ALIGNMENT
        };
        if let Some(region) = regions.iter_mut().find(holds) {
            region.used_bytes -= stack.size;
        }
    }
    let added = how.overflow.map_or(0, overflow::room);
    (regions.iter_mut()).for_each(|it| it.size_bytes = it.size_bytes.saturating_sub(added));
    regions
}

/// Reads the first table. flip-link links again, with a region cut down to the statics.
fn parse(text: &str) -> Vec<Region> {
    let table = text.split("Memory region").nth(1).unwrap_or_default();
    let region = |line: &str| {
        let (name, sizes) = line.split_once(':')?;
        let words: Vec<_> = sizes.split_whitespace().collect();
        let bytes = |at: usize| parse_bytes(&words.get(at..at + 2)?.concat());
        Some(Region {
            name: name.trim().to_owned(),
            used_bytes: bytes(0)?,
            size_bytes: bytes(2)?,
        })
    };
    // lld lists a region again for each of its aliases.
    let regions = table
        .lines()
        .filter_map(region)
        .map(|it| (it.name.clone(), it));
    IndexMap::<_, _>::from_iter(regions).into_values().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_first_table_counts() {
        let head = "Memory region         Used Size  Region Size  %age Used\n";
        let text = format!(
            "{head}  FLASH:  5240 B  2 MB  0.25%\r\n  RAM:  1 KB  256 KB  0.39%\n  NONE: 0 GB 0 GB\n  RAM:  1 KB  256 KB\n\
             {head}  RAM:  1 KB  1 KB  100.00%\n"
        );
        let regions = super::parse(&text);
        let rows = regions
            .iter()
            .map(|it| (&*it.name, it.used_bytes, it.size_bytes));
        let expected = [
            ("FLASH", 5240, 2 << 20),
            ("RAM", 1024, 256 << 10),
            ("NONE", 0, 0),
        ];
        assert_eq!(Vec::from_iter(rows), expected);
    }
}
