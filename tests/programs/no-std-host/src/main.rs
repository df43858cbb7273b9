//! Counts words, on the host but without `std`, which would take most of a link's time.
#![no_std]
#![no_main]

extern crate alloc;

mod system;

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{Debug, Write};
use core::hint::black_box;

const TEXT: &str = "the same code in one place is less code than the same code in three places";

fn tally<K: Ord + Debug>(key: impl Fn(&'static str) -> K) {
    let mut counts = BTreeMap::<K, usize>::new();
    for word in black_box(TEXT).split(' ') {
        *counts.entry(key(word)).or_default() += 1;
    }
    let repeated: Vec<_> = counts.iter().filter(|(_, count)| **count > 1).collect();
    writeln!(system::Output, "{repeated:?}").unwrap();
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    tally(String::from);
    tally(str::len);
    tally(|word| word.chars().next());
    0
}
