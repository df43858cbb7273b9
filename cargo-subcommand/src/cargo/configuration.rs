//! The few values of cargo's configuration that the command needs before cargo runs. Flags, linkers
//! and `target` tables are not among them: the wrapper sees those once cargo has resolved them.
//!
//! `cargo-config2` finds the files. Its own loader knows neither `--config`, `include` nor
//! `profile`, and refuses `jobs = "default"`, so the layers are stacked here. What cargo would
//! refuse need not be refused here, because `cargo metadata` reads the same configuration next.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_config2::Walk;
use cargo_config2::de::StringOrArray;
use serde::Deserialize;

use super::enabling::{EARLIER_WRAPPER, WRAPPER};

pub struct Configuration {
    /// The weakest first: the files, the environment, then each `--config`.
    layers: Vec<Layer>,
    variables: HashMap<OsString, OsString>,
    working_dir: PathBuf,
}

struct Layer {
    values: toml::Table,
    /// The folder at which a relative path in it starts.
    base: PathBuf,
}

/// The keys that are read, and that a variable such as `CARGO_BUILD_TARGET` can set.
const KEYS: [(&str, &[&str]); 2] = [
    (
        "build",
        &["build-dir", "rustc", "rustc-wrapper", "rustdoc", "target"],
    ),
    ("term", &["color", "quiet", "verbose"]),
];

#[derive(Deserialize)]
#[serde(untagged)]
enum Include {
    Path(PathBuf),
    Table {
        path: PathBuf,
        #[serde(default)]
        optional: bool,
    },
}

/// A target's name, or the whole path of its JSON file if that starts at `base`.
pub fn target_from(base: &Path, name: &str) -> String {
    match name.ends_with(".json") {
        true => base.join(name).to_string_lossy().into(),
        false => name.to_owned(),
    }
}

/// An empty name stands for none, and a bare one is sought in `PATH`.
fn program(name: &Path, base: &Path) -> Result<Option<PathBuf>> {
    Ok(match name.components().count() {
        0 => None,
        1 => Some(name.to_owned()),
        _ => Some(path::absolute(base.join(name))?),
    })
}

fn is_this_tool(program: &Path) -> bool {
    program.file_stem() == Some(WRAPPER.as_ref())
}

impl Configuration {
    /// As a cargo that starts in `folder` has it, with this process's variables.
    pub fn at(folder: &Path) -> Result<Self> {
        Self::read(folder, env::vars_os(), [])
    }

    /// `overrides` are the values of `--config`: each a file, or `KEY=VALUE`.
    pub fn read<'a>(
        working_dir: &Path,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        overrides: impl IntoIterator<Item = &'a OsStr>,
    ) -> Result<Self> {
        let mut this = Self {
            layers: Vec::new(),
            variables: variables.into_iter().collect(),
            working_dir: working_dir.to_owned(),
        };
        let nearest_first: Vec<_> = Walk::with_cargo_home(working_dir, this.cargo_home()).collect();
        for file in nearest_first.iter().rev() {
            this.add_file(file, &[])?;
        }
        this.add_environment();
        for argument in overrides {
            let file = working_dir.join(argument);
            if file.is_file() {
                this.add_file(&file, &[])?;
            } else {
                let values = argument.to_string_lossy().parse();
                let invalid = || format!("invalid `--config {}`", argument.display());
                let (values, base) = (values.with_context(invalid)?, working_dir.to_owned());
                this.add(Layer { values, base }, working_dir, &[])?;
            }
        }
        Ok(this)
    }

    /// A name replaces a weaker layer's name, and adds to its list.
    pub fn targets(&self) -> Result<Vec<String>> {
        let (mut targets, mut is_list) = (Vec::new(), false);
        for (value, base) in self.values("build", "target") {
            let target = |name: &str| target_from(base, name);
            match value.clone().try_into().context("invalid `build.target`")? {
                StringOrArray::String(name) if is_list => {
                    targets.extend(name.val.split_whitespace().map(target));
                }
                StringOrArray::String(name) => targets = vec![target(&name.val)],
                StringOrArray::Array(names) => {
                    targets.extend(names.iter().map(|name| target(&name.val)));
                    is_list = true;
                }
            }
        }
        Ok(targets)
    }

    /// The program that `build.<key>` names, unless its plain variable, such as `RUSTC`, does.
    pub fn tool(&self, key: &str) -> Result<Option<PathBuf>> {
        let (name, base) = match (self.variable(key), self.values("build", key).next_back()) {
            (Some(name), _) => (Path::new(name), &*self.working_dir),
            (None, Some((value, base))) => {
                let invalid = || format!("invalid `build.{key}`");
                (Path::new(value.as_str().with_context(invalid)?), base)
            }
            (None, None) => return Ok(None),
        };
        program(name, base)
    }

    /// Whether cargo would run this tool as its wrapper.
    pub fn is_enabled(&self) -> Result<bool> {
        Ok(self
            .tool("rustc-wrapper")?
            .as_deref()
            .is_some_and(is_this_tool))
    }

    /// The wrapper that cargo would run but for `cargo outline enable`.
    pub fn users_wrapper(&self) -> Result<Option<PathBuf>> {
        if !self.is_enabled()? {
            return self.tool("rustc-wrapper");
        }
        let named = self.layers.iter().rev().flat_map(|layer| {
            let names = [("build", "rustc-wrapper"), ("env", EARLIER_WRAPPER)]
                .map(|(table, key)| layer.values.get(table)?.get(key)?.as_str());
            names
                .into_iter()
                .flatten()
                .map(|name| (Path::new(name), &layer.base))
        });
        let mut others = named.filter(|(name, _)| !is_this_tool(name));
        others
            .next()
            .map_or(Ok(None), |(name, base)| program(name, base))
    }

    pub fn is_set(&self, table: &str, key: &str) -> bool {
        self.value(table, key).is_some()
    }

    pub fn is_on(&self, table: &str, key: &str) -> bool {
        // A variable's value is always text.
        self.value(table, key) == Some(&true.into()) || self.text(table, key) == Some("true")
    }

    pub fn text(&self, table: &str, key: &str) -> Option<&str> {
        self.value(table, key)?.as_str()
    }

    fn value(&self, table: &str, key: &str) -> Option<&toml::Value> {
        self.values(table, key).next_back().map(|(value, _)| value)
    }

    /// Each layer's value with its base folder, the weakest first.
    fn values(
        &self,
        table: &str,
        key: &str,
    ) -> impl DoubleEndedIterator<Item = (&toml::Value, &Path)> {
        (self.layers.iter())
            .filter_map(move |layer| Some((layer.values.get(table)?.get(key)?, &*layer.base)))
    }

    /// The variable that spells `name` in capitals.
    fn variable(&self, name: &str) -> Option<&OsString> {
        let name = name.to_uppercase().replace('-', "_");
        self.variables.get(OsStr::new(&name))
    }

    fn cargo_home(&self) -> Option<PathBuf> {
        match self.variable("cargo-home").filter(|home| !home.is_empty()) {
            Some(home) => Some(self.working_dir.join(home)),
            None => Some(env::home_dir()?.join(".cargo")),
        }
    }

    fn add_environment(&mut self) {
        let mut values = toml::Table::new();
        for (table, keys) in KEYS {
            let entries = keys.iter().filter_map(|&key| {
                let text = self.variable(&format!("cargo-{table}-{key}"))?.to_str()?;
                Some((key.to_owned(), text.into()))
            });
            values.insert(table.to_owned(), toml::Value::Table(entries.collect()));
        }
        let base = self.working_dir.clone();
        self.layers.push(Layer { values, base });
    }

    /// `includers` are the files through which this one is reached.
    fn add_file(&mut self, file: &Path, includers: &[&Path]) -> Result<()> {
        let unreadable = || format!("cannot read `{}`", file.display());
        let identity = file.canonicalize().with_context(unreadable)?;
        ensure!(
            !includers.contains(&&*identity),
            "`{}` includes itself",
            identity.display()
        );
        let text = fs::read_to_string(file).with_context(unreadable)?;
        let values = text.parse().with_context(unreadable)?;
        // A path starts above the file's folder, even if that is not called `.cargo`.
        let folder = file.parent().unwrap_or(file);
        let base = folder.parent().unwrap_or(folder).to_owned();
        let includers = [includers, &[&identity]].concat();
        self.add(Layer { values, base }, folder, &includers)
    }

    /// Adds what `layer` includes from `folder`, and then the layer itself.
    fn add(&mut self, mut layer: Layer, folder: &Path, includers: &[&Path]) -> Result<()> {
        let includes = layer.values.remove("include").map(toml::Value::try_into);
        let includes: Option<Vec<Include>> = includes.transpose().context("invalid `include`")?;
        for include in includes.into_iter().flatten() {
            let (file, is_optional) = match include {
                Include::Path(path) => (folder.join(path), false),
                Include::Table { path, optional } => (folder.join(path), optional),
            };
            if !is_optional || file.exists() {
                self.add_file(&file, includers)?;
            }
        }
        self.layers.push(layer);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    const HOME: &str = "home/config.toml";
    const OUTER: &str = ".cargo/config.toml";
    const INNER: &str = "app/.cargo/config.toml";

    /// A folder in which cargo starts at `app`, and has its home at `home`.
    struct Tree(TempDir);

    impl Tree {
        fn new(files: &[(&str, &str)]) -> Self {
            let tree = Self(tempfile::tempdir().unwrap());
            fs::create_dir(tree.path("app")).unwrap();
            for (name, text) in files {
                fs::create_dir_all(tree.path(name).parent().unwrap()).unwrap();
                fs::write(tree.path(name), text).unwrap();
            }
            tree
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn read(&self, variables: &[(&str, &str)], overrides: &[&str]) -> Result<Configuration> {
            let variables = variables.iter().chain(&[("CARGO_HOME", "../home")]);
            let variables = variables.map(|(name, value)| (name.into(), value.into()));
            let overrides = overrides.iter().map(OsStr::new);
            Configuration::read(&self.path("app"), variables, overrides)
        }

        fn targets(&self, variables: &[(&str, &str)], overrides: &[&str]) -> String {
            let configuration = self.read(variables, overrides).unwrap();
            configuration.targets().unwrap().join(" ")
        }

        fn wrapper(&self, variables: &[(&str, &str)], overrides: &[&str]) -> Option<PathBuf> {
            let configuration = self.read(variables, overrides).unwrap();
            configuration.tool("rustc-wrapper").unwrap()
        }
    }

    #[test]
    fn a_nearer_file_outweighs_a_farther_one_and_the_home() {
        let files = [
            (HOME, "build.target = 'home'"),
            (OUTER, "build.target = 'outer'"),
            (INNER, "build.target = 'inner'"),
            ("app/.cargo/config", "build.target = 'bare'"),
        ];
        for (count, expected) in ["", "home", "outer", "inner", "bare"].iter().enumerate() {
            assert_eq!(Tree::new(&files[..count]).targets(&[], &[]), *expected);
        }
    }

    #[test]
    fn a_variable_outweighs_the_files_and_the_last_override_outweighs_all() {
        let tree = Tree::new(&[
            (INNER, "build.target = 'file'"),
            ("app/extra.toml", "build.target = 'extra'"),
        ]);
        let (variable, key) = ([("CARGO_BUILD_TARGET", "variable")], "build.target='key'");
        assert_eq!(tree.targets(&variable, &[]), "variable");
        assert_eq!(tree.targets(&variable, &["extra.toml", key]), "key");
        assert_eq!(tree.targets(&variable, &[key, "extra.toml"]), "extra");
    }

    #[test]
    fn lists_of_targets_add_up() {
        let tree = Tree::new(&[
            (OUTER, "build.target = ['a']"),
            (INNER, "build.target = ['b']"),
        ]);
        let targets = tree.targets(&[("CARGO_BUILD_TARGET", "c d")], &["build.target=['e']"]);
        assert_eq!(targets, "a b c d e");
    }

    #[test]
    fn included_files_lie_just_below_the_file_that_names_them() {
        let inner = "include = ['b.toml', { path = 'none.toml', optional = true }, \
                     { path = 'more/d.toml' }]\nbuild.target = ['e']";
        let tree = Tree::new(&[
            (OUTER, "build.target = ['a']"),
            (INNER, inner),
            ("app/.cargo/b.toml", "build.target = ['b']"),
            ("app/.cargo/more/c.toml", "build.target = ['c']"),
            (
                "app/.cargo/more/d.toml",
                "include = ['c.toml']\nbuild.target = ['d']",
            ),
            ("app/f.toml", "build.target = ['f']"),
        ]);
        assert_eq!(tree.targets(&[], &["include=['f.toml']"]), "a b c d e f");
    }

    #[test]
    fn a_relative_path_starts_where_cargo_starts_it() {
        let setting = "build.rustc-wrapper = 'tools/wrap'";
        let tree = Tree::new(&[(OUTER, setting), ("app/x/y/extra.toml", setting)]);
        let within = |folder| Some(tree.path(folder).join("tools/wrap"));
        assert_eq!(tree.wrapper(&[], &[]), within(""));
        assert_eq!(tree.wrapper(&[], &[setting]), within("app"));
        assert_eq!(tree.wrapper(&[], &["x/y/extra.toml"]), within("app/x"));
        let include = "include=['x/y/extra.toml']";
        assert_eq!(tree.wrapper(&[], &[include]), within("app/x"));
        for name in ["CARGO_BUILD_RUSTC_WRAPPER", "RUSTC_WRAPPER"] {
            assert_eq!(tree.wrapper(&[(name, "tools/wrap")], &[]), within("app"));
        }
    }

    #[test]
    fn a_plain_variable_outweighs_an_override_and_an_empty_one_names_no_tool() {
        let (tree, key) = (Tree::new(&[]), ["build.rustc-wrapper='key'"]);
        assert_eq!(tree.wrapper(&[], &key), Some("key".into()));
        let plain = tree.wrapper(&[("RUSTC_WRAPPER", "plain")], &key);
        assert_eq!(plain, Some("plain".into()));
        assert_eq!(tree.wrapper(&[("RUSTC_WRAPPER", "")], &key), None);
    }

    #[test]
    fn switches_and_profiles_are_found_among_keys_that_are_not_read() {
        let file = "build.jobs = 'default'\nterm = { quiet = true, color = 'never' }\n\
                    [target.'cfg(all())']\nrunner = 'run'\n[profile.small]\ninherits = 'release'";
        let variables = [
            ("CARGO_TERM_QUIET", "false"),
            ("CARGO_TERM_VERBOSE", "true"),
        ];
        let tree = Tree::new(&[(INNER, file)]);
        assert!(tree.read(&[], &[]).unwrap().is_on("term", "quiet"));
        let read = tree.read(&variables, &["profile.tiny.lto=true"]).unwrap();
        assert!(read.is_on("term", "verbose") && !read.is_on("term", "quiet"));
        assert_eq!(read.text("term", "color"), Some("never"));
        assert!(read.is_set("profile", "small") && read.is_set("profile", "tiny"));
        assert!(!read.is_set("profile", "other") && !read.is_set("build", "build-dir"));
    }

    #[test]
    fn a_mistake_is_named() {
        let tree = Tree::new(&[
            ("app/loop.toml", "include = ['../app/loop.toml']"),
            ("app/broken.toml", "a ="),
        ]);
        for (argument, expected) in [
            ("loop.toml", "loop.toml` includes itself"),
            ("broken.toml", "broken.toml`"),
            ("absent.toml", "invalid `--config absent.toml`"),
            ("include=['absent.toml']", "absent.toml`"),
        ] {
            let error = tree.read(&[], &[argument]).err().unwrap().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
