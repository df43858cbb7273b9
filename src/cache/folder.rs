//! The cache on disk: a pack for each program, which is only ever replaced whole.
//!
//! So builds need no lock, and one that is killed or fills the disk leaves the old pack.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Key;
use super::pack::{self, Entry};

const PACK: &str = ".pack";
const UNFINISHED: &str = ".unfinished";

/// The packs that were used longest ago go first.
pub(super) const MOST_BYTES: u64 = 256 << 20;
const MOST_BYTES_OF_A_PACK: usize = 64 << 20;
/// Reading more of other programs' packs would cost a small program more than it finds there.
const MOST_BYTES_OF_OTHERS: u64 = 16 << 20;
/// After this, no build is still writing an unfinished pack.
const ABANDONED: Duration = Duration::from_secs(3600);

type Entries = Vec<(Key, Entry)>;

pub(super) struct Folder {
    path: PathBuf,
    own: PathBuf,
    maker: Key,
}

struct Listed {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Folder {
    pub(super) fn new(path: &Path, program: Key, maker: Key) -> Self {
        Self {
            own: path.join(format!("{program:032x}{PACK}")),
            path: path.to_owned(),
            maker,
        }
    }

    /// The program's own entries, and those of the programs that were linked last.
    pub(super) fn read(&self) -> (Entries, Entries) {
        let read = |path: &Path| pack::decode(self.maker, &fs::read(path).ok()?);
        let (mut others, mut room) = (Vec::new(), MOST_BYTES_OF_OTHERS);
        for other in self.list(PACK).iter().filter(|it| it.path != self.own) {
            if let Some(left) = room.checked_sub(other.bytes) {
                room = left;
                others.extend(read(&other.path).unwrap_or_default());
            }
        }
        (read(&self.own).unwrap_or_default(), others)
    }

    pub(super) fn write<'e>(
        &self,
        entries: impl IntoIterator<Item = (&'e Key, &'e Entry)>,
    ) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        let mut file = (tempfile::Builder::new().suffix(UNFINISHED))
            .make_in(&self.path, |path| File::create_new(path))?;
        file.write_all(&pack::encode(self.maker, entries, MOST_BYTES_OF_A_PACK))?;
        file.persist(&self.own)?;
        self.trim();
        Ok(())
    }

    /// Keeps the program's pack from being the next to go.
    pub(super) fn note_use(&self) {
        let file = File::options().write(true).open(&self.own);
        _ = file.and_then(|it| it.set_modified(SystemTime::now()));
    }

    /// Another build may be doing the same, so a file that cannot be removed is no error.
    fn trim(&self) {
        let mut total = 0;
        let excess = self.list(PACK).into_iter().filter(|pack| {
            total += pack.bytes;
            total > MOST_BYTES
        });
        let abandoned = (self.list(UNFINISHED).into_iter())
            .filter(|it| it.used.elapsed().is_ok_and(|age| age > ABANDONED));
        (excess.chain(abandoned)).for_each(|it| _ = fs::remove_file(it.path));
    }

    /// The files whose names have this ending, the latest first.
    fn list(&self, ending: &str) -> Vec<Listed> {
        let files = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let named = files.filter(|it| it.file_name().to_string_lossy().ends_with(ending));
        let listed = |file: fs::DirEntry| {
            let found = file.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(Listed {
                path: file.path(),
                bytes: found.len(),
                used: found.modified().ok()?,
            })
        };
        let mut files = Vec::from_iter(named.filter_map(listed));
        files.sort_by_key(|it| Reverse(it.used));
        files
    }
}
