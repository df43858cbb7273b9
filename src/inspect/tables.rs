//! Splits the tables that describe other code and data, such as unwind tables, by what they describe.

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, Pointer, UnwindSection};

use super::anatomy::Anatomy;
use super::image::Piece;
use crate::verify::stack::describes_code;

pub(super) fn describes_others(section: &str) -> bool {
    [".rela.dyn", ".rel.dyn"].contains(&section) || describes_code(section)
}

/// The bytes of each entry, with the part that it describes. They add up to the table.
pub(super) fn entries(
    table: &Piece<'_>,
    section: &str,
    word: usize,
    anatomy: &Anatomy<'_>,
) -> Vec<(Option<usize>, u64)> {
    let (start, bytes) = (table.range.start, table.contents);
    let number = |at: usize, width: usize| {
        Some(
            bytes
                .get(at..at + width)?
                .iter()
                .rfold(0, |sum, &it| sum << 8 | u64::from(it)),
        )
    };
    let rows = |first: usize, width: usize, subject: &dyn Fn(usize) -> Option<u64>| {
        let offsets = (first..bytes.len()).step_by(width);
        Vec::from_iter(
            offsets.filter_map(|at| Some((start + at as u64, anatomy.holding(subject(at)?)?))),
        )
    };
    let mut marks = match section {
        ".rela.dyn" => rows(0, 3 * word, &|at| number(at, word)),
        ".rel.dyn" => rows(0, 2 * word, &|at| number(at, word)),
        ".eh_frame_hdr" => rows(12, 8, &|at| {
            start.checked_add_signed((number(at, 4)? as i32).into())
        }),
        // An entry starts with the distance to its function, in 31 bits.
        ".ARM.exidx" => rows(0, 8, &|at| {
            (start + at as u64).checked_add_signed(i64::from((number(at, 4)? as i32) << 1 >> 1))
        }),
        _ => of_frames(word, anatomy),
    };
    marks.retain(|it| table.range.contains(&it.0));
    marks.sort_unstable();
    let starts = [(start, None)]
        .into_iter()
        .chain(marks.into_iter().map(|(at, part)| (at, Some(part))));
    let starts: Vec<_> = starts.chain([(table.range.end, None)]).collect();
    starts
        .windows(2)
        .map(|it| (it[0].1, it[1].0 - it[0].0))
        .collect()
}

/// Where each entry of `.eh_frame` and its table of exceptions start, with their function.
fn of_frames(word: usize, anatomy: &Anatomy<'_>) -> Vec<(u64, usize)> {
    let mut marks = Vec::new();
    let Some(table) = anatomy.frame_table.map(|it| &anatomy.parts[it]) else {
        return marks;
    };
    let mut frames = EhFrame::new(table.contents, LittleEndian);
    frames.set_address_size(word as u8);
    let bases = BaseAddresses::default().set_eh_frame(table.range.start);
    let mut entries = frames.entries(&bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
            && let Some(function) = anatomy.holding(entry.initial_address())
        {
            marks.push((table.range.start + entry.offset() as u64, function));
            if let Some(Pointer::Direct(exceptions)) = entry.lsda() {
                marks.push((exceptions, function));
            }
        }
    }
    marks
}
