//! The bytes of a pack: its maker, its entries, and a checksum of both.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::Key;

#[derive(Clone)]
pub(super) struct Entry {
    /// How often its pack has been written since it was used.
    pub(super) age: u8,
    pub(super) value: Arc<[u8]>,
}

impl Entry {
    pub(super) fn aged(mut self, by: u8) -> Self {
        self.age = self.age.saturating_add(by);
        self
    }
}

/// It ends before the first entry that would take it past `most_bytes`.
pub(super) fn encode<'e>(
    maker: Key,
    entries: impl IntoIterator<Item = (&'e Key, &'e Entry)>,
    most_bytes: usize,
) -> Vec<u8> {
    let mut pack = maker.to_le_bytes().to_vec();
    for (key, entry) in entries {
        let before = pack.len();
        pack.extend(key.to_le_bytes());
        pack.push(entry.age);
        pack.extend((entry.value.len() as u32).to_le_bytes());
        pack.extend_from_slice(&entry.value);
        if pack.len() + size_of::<Key>() > most_bytes {
            pack.truncate(before);
            break;
        }
    }
    pack.extend(xxh3_128(&pack).to_le_bytes());
    pack
}

/// `None` if it is damaged, or of another maker.
pub(super) fn decode(maker: Key, pack: &[u8]) -> Option<Vec<(Key, Entry)>> {
    let (body, checksum) = pack.split_last_chunk()?;
    let mut rest = body.strip_prefix(&maker.to_le_bytes())?;
    (xxh3_128(body).to_le_bytes() == *checksum).then_some(())?;
    let mut entries = Vec::new();
    while let Some((key, after)) = rest.split_first_chunk() {
        let (&age, after) = after.split_first()?;
        let (length, after) = after.split_first_chunk()?;
        let value;
        (value, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        let value = value.into();
        entries.push((Key::from_le_bytes(*key), Entry { age, value }));
    }
    Some(entries)
}
