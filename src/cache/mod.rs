//! Remembers what has been compiled, within a link and from one to the next.
//!
//! A key is a digest of all that its value depends on. So a hit gives just what compiling would, and
//! no decision can tell whether the cache was warm.

mod folder;
mod pack;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3Default;

use crate::records::CacheUse;
use folder::Folder;
use pack::Entry;

pub type Key = u128;

/// An entry goes once its program's pack has been written this often without a use of it.
const MOST_AGE: u8 = 32;

pub fn key(content: impl Hash) -> Key {
    let mut hasher = Xxh3Default::new();
    content.hash(&mut hasher);
    hasher.digest128()
}

/// Clones share their entries. The default one starts empty, and is not saved.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    folder: Option<Folder>,
    entries: IndexMap<Key, Entry, FxBuildHasher>,
    /// It has entries that its program's pack lacks.
    has_news: bool,
    usage: CacheUse,
}

impl Cache {
    /// With what `folder` holds of this `program` and of its neighbours. `maker` stands for the tool
    /// and its LLVM. What is damaged, or of another maker, is passed over.
    pub fn open(folder: &Path, program: Key, maker: Key) -> Self {
        let folder = Folder::new(folder, program, maker);
        let (own, others) = folder.read();
        let older = own.into_iter().map(|(key, entry)| (key, entry.aged(1)));
        let mut entries = IndexMap::from_iter(older);
        for (key, entry) in others {
            entries.entry(key).or_insert(entry.aged(u8::MAX));
        }
        Self(Arc::new(Mutex::new(State {
            folder: Some(folder),
            entries,
            ..State::default()
        })))
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let value = {
            let state = &mut *self.state();
            let entry = state.entries.get_mut(&key)?;
            state.has_news |= std::mem::take(&mut entry.age) == u8::MAX;
            state.usage.found += 1;
            entry.value.clone()
        };
        serde_json::from_slice(&value).ok()
    }

    pub fn put(&self, key: Key, value: &impl Serialize) {
        let value = serde_json::to_vec(value).expect("it is plain data").into();
        let mut state = self.state();
        state.entries.insert(key, Entry { age: 0, value });
        state.has_news = true;
        state.usage.compiled += 1;
    }

    /// Adds what another process has found and compiled for the same link.
    pub fn count(&self, other: CacheUse) {
        let usage = &mut self.state().usage;
        usage.found += other.found;
        usage.compiled += other.compiled;
    }

    pub fn usage(&self) -> CacheUse {
        self.state().usage
    }

    /// Writes the program's pack, with what was used last at its front.
    pub fn save(&self) -> io::Result<()> {
        let state = self.state();
        let Some(folder) = &state.folder else {
            return Ok(());
        };
        if !state.has_news {
            folder.note_use();
            return Ok(());
        }
        let mut kept = Vec::from_iter(state.entries.iter().filter(|it| it.1.age <= MOST_AGE));
        kept.sort_by_key(|it| it.1.age);
        folder.write(kept)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }
}
