//! Splits the tables that describe other code and data, such as unwind tables, by what they describe.

use super::anatomy::Anatomy;
use super::image::Piece;

const FOR_UNWINDING: [&str; 3] = [".eh_frame", ".ARM.ex", ".gcc_except_table"];
const FOR_LOADING: [&str; 2] = [".rela.dyn", ".rel.dyn"];

pub(super) fn describes_others(section: &str) -> bool {
    FOR_LOADING.contains(&section) || FOR_UNWINDING.iter().any(|it| section.starts_with(it))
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
        _ => by_relocations(table, anatomy),
    };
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

/// An entry names its function, and after that, its part of another table.
fn by_relocations(table: &Piece<'_>, anatomy: &Anatomy<'_>) -> Vec<(u64, usize)> {
    let (mut marks, mut subject) = (Vec::new(), None);
    for mention in &anatomy.mentions {
        let function = anatomy
            .holding(mention.to)
            .filter(|&it| anatomy.parts[it].is_function);
        subject = function.or(subject);
        let at = if function.is_some() {
            mention.at
        } else {
            mention.to
        };
        marks.extend(
            subject
                .filter(|_| table.range.contains(&at))
                .map(|it| (at, it)),
        );
    }
    marks
}
