//! Interned strings.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
pub use ustr::Ustr as Text;

const SLOTS: usize = 1024;

thread_local! {
    /// Threads that parse at once meet the same few words, and would wait for one lock.
    static RECENT: [Cell<Option<Text>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
}

pub fn text(string: &str) -> Text {
    RECENT.with(|recent| {
        let slot = &recent[FxBuildHasher.hash_one(string) as usize % SLOTS];
        let known = slot.get().filter(|it| it.as_str() == string);
        let text = known.unwrap_or_else(|| Text::from(string));
        slot.set(Some(text));
        text
    })
}
