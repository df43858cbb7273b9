//! Finds the sequences that occur more than once.
//!
//! Sorting the places where a sequence can end by the instructions before them, last first, puts
//! all the sites of any one sequence next to each other: a suffix array of the reversed program.

use std::ops::Range;

use rayon::prelude::*;

use super::stream::Position;

/// Past this length, only some of a repeat's shorter forms are tried.
const EVERY_LENGTH: usize = 16;

pub struct Repeats {
    /// Positions at which sequences end.
    pub ends: Vec<usize>,
    pub all: Vec<Repeat>,
}

pub struct Repeat {
    /// A range of `ends`.
    pub sites: Range<usize>,
    pub length: usize,
}

pub fn find(positions: &[Position]) -> Repeats {
    let keys: Vec<u32> = positions
        .iter()
        .rev()
        .map(|position| position.step.key.0)
        .collect();
    let backwards = |end: usize| &keys[keys.len() - 1 - end..][..positions[end].reach];
    let can_end = |&end: &usize| positions[end].reach > 0 && !positions[end].is_open_ended;
    let mut ends: Vec<usize> = (0..positions.len()).filter(can_end).collect();
    ends.par_sort_unstable_by_key(|&end| (backwards(end), end));

    let mut all = Vec::new();
    // The repeats that are still growing, as (length, first site), shortest first.
    let mut open = vec![(0, 0)];
    for next in 1..=ends.len() {
        let common = ends.get(next).map_or(0, |&end| {
            backwards(end)
                .iter()
                .zip(backwards(ends[next - 1]))
                .take_while(|(a, b)| a == b)
                .count()
        });
        let mut first = next - 1;
        while let Some((longest, start)) = open.pop_if(|(length, _)| *length > common) {
            let shorter = open.last().map_or(0, |&(length, _)| length).max(common);
            let worth_trying = |&length: &usize| {
                length == longest || length <= EVERY_LENGTH || length % EVERY_LENGTH == 0
            };
            all.extend(
                (shorter + 1..=longest)
                    .filter(worth_trying)
                    .map(|length| Repeat {
                        sites: start..next,
                        length,
                    }),
            );
            first = start;
        }
        if open.last().is_some_and(|&(length, _)| length < common) {
            open.push((common, first));
        }
    }
    Repeats { ends, all }
}
