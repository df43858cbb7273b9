use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::folder::MOST_BYTES;
use super::{Cache, Key, MOST_AGE};

const MAKER: Key = 7;

fn store(folder: &Path, program: Key, key: Key) {
    let cache = Cache::open(folder, program, MAKER);
    cache.put(key, &format!("value {key}"));
    cache.save().unwrap();
}

fn has(folder: &Path, program: Key, key: Key) -> bool {
    let found = Cache::open(folder, program, MAKER).get::<String>(key);
    (found.inspect(|it| assert_eq!(*it, format!("value {key}")))).is_some()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()))
}

fn old_file(path: &Path, bytes: u64, hours: u64) {
    let file = File::create(path).unwrap();
    file.set_len(bytes).unwrap();
    (file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours))).unwrap();
}

#[test]
fn programs_share_entries_and_other_makers_see_none() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    store(folder, 1, 10);
    store(folder, 1, 11);
    let first = files(folder).remove(0);
    assert_eq!(Cache::open(folder, 1, MAKER + 1).get::<String>(10), None);

    let second = Cache::open(folder, 2, MAKER);
    assert_eq!(second.get::<String>(10).unwrap(), "value 10");
    second.save().unwrap();
    fs::remove_file(first).unwrap();
    assert!(has(folder, 2, 10) && !has(folder, 2, 11));
}

#[test]
fn no_damage_gives_a_wrong_value() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    store(folder, 1, 10);
    let path = files(folder).remove(0);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped[..], &whole[..at]] {
            fs::write(&path, damaged).unwrap();
            assert!(!has(folder, 1, 10), "{at}");
        }
    }
    store(folder, 1, 10);
    assert!(has(folder, 1, 10));
}

#[test]
fn an_entry_goes_when_it_has_long_been_unused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    (0..=Key::from(MOST_AGE)).for_each(|key| store(folder, 1, key));
    assert!(has(folder, 1, 0));
    store(folder, 1, 1000);
    assert!(!has(folder, 1, 0) && has(folder, 1, 1));
}

#[test]
fn the_oldest_packs_and_abandoned_files_go_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let all = [
        ("newer.pack", MOST_BYTES / 2, 1, true),
        ("older.pack", MOST_BYTES / 2, 2, false),
        ("killed.unfinished", 1, 2, false),
        ("running.unfinished", 1, 0, true),
        ("notes.txt", MOST_BYTES, 3, true),
    ];
    (all.iter()).for_each(|&(name, bytes, hours, _)| old_file(&path(name), bytes, hours));
    store(folder.path(), 1, 10);
    for (name, .., stays) in all {
        assert_eq!(path(name).exists(), stays, "{name}");
    }
    assert!(has(folder.path(), 1, 10));
}

#[test]
fn builds_that_write_at_once_never_leave_half_a_pack() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    store(folder, 1, 0);
    std::thread::scope(|scope| {
        for thread in 1..=3 {
            scope.spawn(move || {
                for step in 0..50 {
                    let cache = Cache::open(folder, 1, MAKER);
                    assert!(cache.get::<String>(0).is_some());
                    cache.put(thread * 100 + step, &"x".repeat(5000));
                    cache.save().unwrap();
                }
            });
        }
    });
    assert_eq!(files(folder).len(), 1);
}
