//! Shortens the path of a source file, so that it starts at its crate and holds no home folder.

/// Cargo and rustup keep sources below these, after so many more folders.
const STORES: [(&str, usize); 5] = [
    ("/registry/src/", 1),
    ("/git/checkouts/", 0),
    ("/lib/rustlib/src/rust/library/", 0),
    ("/rustc/", 2),
    ("/rust/deps/", 0),
];

/// The folders in which a package has its sources.
const SOURCES: [&str; 5] = ["src", "examples", "tests", "benches", "out"];

#[derive(Default)]
pub(super) struct Paths {
    /// The workspace's root, with a slash at its end.
    root: Option<String>,
}

impl Paths {
    pub fn new(root: Option<&str>) -> Self {
        let root = root.map(|it| it.replace('\\', "/").trim_end_matches('/').to_owned() + "/");
        Self { root }
    }

    /// Whether it is a file that the user writes.
    pub fn is_own(&self, path: &str) -> bool {
        let path = path.replace('\\', "/");
        store_of(&path).is_none() && !path.contains("/out/") && self.within_root(&path).is_some()
    }

    /// The project's own files are relative to its root, where an editor finds them.
    pub fn short(&self, path: &str) -> String {
        let path = path.replace('\\', "/");
        if let Some(store) = store_of(&path) {
            let mut parts: Vec<_> = path[store.len()..].split('/').collect();
            if store.ends_with("/git/checkouts/") && parts.len() > 2 {
                parts.splice(..2, [without_hash(parts[0])]);
            }
            return parts.join("/");
        }
        if let Some(own) = self.within_root(&path).filter(|_| !path.contains("/out/")) {
            return own.to_owned();
        }
        let parts: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
        let home = match parts.iter().position(|it| ["home", "Users"].contains(it)) {
            Some(at @ ..=1) => at + 2,
            _ => usize::from(parts.first() == Some(&"root")),
        };
        let last = parts.len().saturating_sub(1);
        let sources = parts
            .iter()
            .rposition(|it| SOURCES.contains(it))
            .unwrap_or(last);
        let mut kept = parts[sources.saturating_sub(1).max(home).min(last)..].to_vec();
        if let [package, "out", ..] = &mut kept[..] {
            *package = without_hash(package);
        }
        kept.join("/")
    }

    /// `text` with each path in it shortened, as a message from `file!()` has one.
    pub fn short_within(&self, text: &str) -> String {
        let word = |word: &str| match word.find('/').or(word.find('\\')) {
            Some(at)
                if word.contains(".rs")
                    && (at == 0 || !word[..at].ends_with(char::is_alphanumeric)) =>
            {
                word[..at].to_owned() + &self.short(&word[at..])
            }
            _ => word.to_owned(),
        };
        Vec::from_iter(text.split(' ').map(word)).join(" ")
    }

    fn within_root<'p>(&self, path: &'p str) -> Option<&'p str> {
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        match is_absolute {
            true => path.strip_prefix(self.root.as_ref()?),
            false => Some(path.trim_start_matches("./")),
        }
    }
}

/// The start of a path with `/`, up to the crate's own folder, if cargo or rustup keeps the file.
pub(super) fn store_of(path: &str) -> Option<&str> {
    STORES.iter().find_map(|&(marker, folders)| {
        let at = path
            .find(marker)
            .filter(|&at| at == 0 || !marker.starts_with("/rust"))?;
        let rest = &path[at + marker.len()..];
        let skipped: usize = rest.split_inclusive('/').take(folders).map(str::len).sum();
        (skipped < rest.len()).then(|| &path[..at + marker.len() + skipped])
    })
}

fn without_hash(folder: &str) -> &str {
    folder.rsplit_once('-').map_or(folder, |it| it.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_names_its_crate_and_no_home_folder() {
        let paths = super::Paths::new(Some("/home/me/app"));
        for (path, short) in [
            (
                "/home/me/.cargo/registry/src/index-1949/heapless-0.8.0/src/vec.rs",
                "heapless-0.8.0/src/vec.rs",
            ),
            (
                r"C:\Users\me\.cargo\registry\src\index-1949\nb-1.1.0\src\lib.rs",
                "nb-1.1.0/src/lib.rs",
            ),
            (
                "/home/me/.cargo/git/checkouts/hal-9a1f/77e2c/rp/src/lib.rs",
                "hal/rp/src/lib.rs",
            ),
            (
                "/rustc/59807616/library/core/src/fmt/mod.rs",
                "core/src/fmt/mod.rs",
            ),
            (
                "/home/me/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/ptr.rs",
                "core/src/ptr.rs",
            ),
            ("/home/me/app/driver/src/lib.rs", "driver/src/lib.rs"),
            ("src/main.rs", "src/main.rs"),
            ("/home/me/libs/motor/src/pwm/mod.rs", "motor/src/pwm/mod.rs"),
            (
                "/home/me/app/target/release/build/pac-0a1b/out/regs.rs",
                "pac/out/regs.rs",
            ),
            ("/home/me/src/lib.rs", "src/lib.rs"),
            ("/home/me/start.c", "start.c"),
            ("/root/start.c", "start.c"),
            ("/", ""),
        ] {
            assert_eq!(paths.short(path), short);
        }
        let text = "failed at /home/me/libs/motor/src/lib.rs:3 and/or here";
        assert_eq!(
            paths.short_within(text),
            "failed at motor/src/lib.rs:3 and/or here"
        );
    }
}
