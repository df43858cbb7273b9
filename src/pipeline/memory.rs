//! Opens and saves a link's cache.

use std::{env, fs};

use crate::cache::{self, Cache};
use crate::request::{Link, Reporter};

/// Without a folder, or if the tool cannot tell its own build, nothing outlasts the link.
pub(super) fn open(link: &Link<'_>) -> Cache {
    let request = link.request;
    let from_disk = || {
        let folder = request.cache.as_ref()?;
        let tool = fs::read(env::current_exe().ok()?).ok()?;
        let maker = cache::key((tool, request.llvm.identity()));
        let program = cache::key((&request.target, &request.rustc_args, request.static_library));
        Some(Cache::open(folder, program, maker))
    };
    from_disk().unwrap_or_default()
}

pub(super) fn save(link: &Link<'_>, reporter: &Reporter<'_>) {
    if let (Err(error), Some(folder)) = (link.cache.save(), &link.request.cache) {
        let folder = folder.display();
        reporter.warn(format!(
            "the next build will be slower: cannot write the cache in `{folder}`: {error}"
        ));
    }
}
