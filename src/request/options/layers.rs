//! Lays a preset, the environment or one flag over the options so far.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::Error as _;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Preset;
use crate::request::Options;

const VARIABLE_PREFIX: &str = "CARGO_OUTLINE_";

impl Options {
    /// What `apply` makes of the preset that it names. A preset is the weakest layer wherever it
    /// is named, so `apply` runs twice.
    pub fn layered<E>(apply: impl Fn(&mut Self) -> Result<(), E>) -> Result<Self, E> {
        let mut options = Self::default();
        apply(&mut options)?;
        options = Self::of_preset(options.preset);
        apply(&mut options).map(|()| options)
    }

    /// The options of a preset, with no other layer.
    pub fn of_preset(preset: Preset) -> Self {
        let changes = match preset {
            Preset::Fast => include_str!("../../../config/fast.toml"),
            Preset::Default => "",
            Preset::Max => include_str!("../../../config/max.toml"),
        };
        (Self::default().overlaid(changes)).expect("a preset has only known keys")
    }

    /// Applies each `CARGO_OUTLINE_*` variable: `CARGO_OUTLINE_TECHNIQUES_MACHINE` sets
    /// `techniques.machine`. An empty variable counts as unset.
    pub fn apply_environment(
        &mut self,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<(), OptionsError> {
        for (name, value) in variables {
            let name = name.to_string_lossy();
            let Some(suffix) = name.strip_prefix(VARIABLE_PREFIX) else {
                continue;
            };
            let origin = format!("the environment variable {name}");
            match value.to_str() {
                None => return Err(OptionsError::invalid(origin, "it is not UTF-8")),
                Some("") => {}
                Some(value) => self.assign(&self.key_of_variable(suffix), value, &origin)?,
            }
        }
        Ok(())
    }

    /// The name of each variable that [`Options::apply_environment`] takes.
    pub fn variables() -> Vec<String> {
        let name = |key: &str| format!("{VARIABLE_PREFIX}{}", key.to_uppercase().replace('-', "_"));
        // Unlike TOML, JSON has the keys that are absent too.
        let all = serde_json::to_value(Self::default()).unwrap_or_default();
        let mut names = Vec::new();
        for (key, value) in all.as_object().into_iter().flatten() {
            let inner = value.as_object().into_iter().flat_map(|it| it.keys());
            names.extend(
                inner
                    .map(|it| name(&format!("{key}-{it}")))
                    .chain([name(key)]),
            );
        }
        names
    }

    /// Sets one key, such as `techniques.machine`. The value is TOML, or else a bare string.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), OptionsError> {
        self.assign(key, value, &format!("the setting `{key}={value}`"))
    }

    fn assign(&mut self, key: &str, value: &str, origin: &str) -> Result<(), OptionsError> {
        let value: toml::Value = value.parse().unwrap_or_else(|_| value.into());
        let layer = key.rsplit('.').fold(value, |inner, name| {
            toml::Table::from_iter([(name.to_owned(), inner)]).into()
        });
        let text = toml::to_string(&layer).map_err(|error| OptionsError::invalid(origin, error))?;
        *self = self
            .overlaid(&text)
            .map_err(|error| OptionsError::invalid(origin, error.message()))?;
        self.drop_programs_key(key);
        Ok(())
    }

    /// Underscores stand for both dots and dashes, so the names of the tables decide.
    fn key_of_variable(&self, suffix: &str) -> String {
        let name = suffix.to_lowercase().replace('_', "-");
        let tables = toml::Table::try_from(self).unwrap_or_default();
        tables
            .iter()
            .filter(|(_, value)| value.is_table())
            .find_map(|(table, _)| {
                let key = name.strip_prefix(table)?.strip_prefix('-')?;
                Some(format!("{table}.{key}"))
            })
            .unwrap_or(name)
    }

    pub(super) fn overlaid(&self, text: &str) -> Result<Self, toml::de::Error> {
        self.under(DeTable::parse(text)?)
    }

    /// Completes `layer` from `self`, and not the reverse, so that errors keep their place in it.
    pub(super) fn under(&self, layer: Spanned<DeTable<'_>>) -> Result<Self, toml::de::Error> {
        let current = toml::to_string(self).map_err(toml::de::Error::custom)?;
        let mut layer: Spanned<DeTable<'_>> = layer;
        fill_gaps(layer.get_mut(), DeTable::parse(&current)?.into_inner());
        Self::deserialize(toml::de::Deserializer::from(layer))
    }
}

fn fill_gaps<'text>(layer: &mut DeTable<'text>, below: DeTable<'text>) {
    for (key, value) in below {
        let Some(above) = layer.get_mut(&key) else {
            layer.insert(key, value);
            continue;
        };
        if let (DeValue::Table(above), DeValue::Table(below)) =
            (above.get_mut(), value.into_inner())
        {
            fill_gaps(above, below);
        }
    }
}

/// A source of options that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    /// The file is missing, or is not UTF-8 text.
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// A key is unknown, or its value has the wrong form.
    #[error("invalid option in {origin}: {problem}")]
    Invalid { origin: String, problem: String },
}

impl OptionsError {
    pub(super) fn invalid(origin: impl ToString, problem: impl ToString) -> Self {
        Self::Invalid {
            origin: origin.to_string(),
            problem: problem.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn from_file(text: &str) -> Result<Options, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let mut options = Options::default();
        options.apply_file(file.path()).map_err(|e| e.to_string())?;
        Ok(options)
    }

    fn variable(name: &str, value: &str) -> [(OsString, OsString); 1] {
        [(name.into(), value.into())]
    }

    #[test]
    fn each_layer_changes_only_its_own_keys() {
        let mut options = from_file("rounds = 2\n[techniques]\nregions = false").unwrap();
        for (name, value) in [
            ("CARGO_OUTLINE_TECHNIQUES_MACHINE", "false"),
            ("CARGO_OUTLINE_REWRITE_LIMIT", "7"),
            ("CARGO_OUTLINE_SHARING", ""),
        ] {
            options.apply_environment(variable(name, value)).unwrap();
        }
        options.set("llvm", "/a \"b\"/libLLVM.so").unwrap();

        let mut expected = Options {
            rounds: 2,
            rewrite_limit: Some(7),
            llvm: Some("/a \"b\"/libLLVM.so".into()),
            ..Options::default()
        };
        expected.techniques.regions = false;
        expected.techniques.machine = false;
        assert_eq!(options, expected);
    }

    #[test]
    fn a_preset_is_the_weakest_layer_wherever_it_is_named() {
        for (name, preset) in [("fast", Preset::Fast), ("max", Preset::Max)] {
            let options = Options::layered(|options| {
                options.set("rounds", "5")?;
                options.set("preset", name)
            });
            let expected = Options::of_preset(preset);
            assert_eq!(expected.preset, preset);
            assert_ne!(expected.inlining_effort, Options::default().inlining_effort);
            assert_eq!(
                options.unwrap(),
                Options {
                    rounds: 5,
                    ..expected
                }
            );
        }
    }

    #[test]
    fn a_misspelt_key_is_an_error_with_its_line() {
        let error = from_file("rounds = 2\n[techniques]\nregoins = false").unwrap_err();
        assert!(error.contains("line 3"), "{error}");
        assert!(error.contains("unknown field `regoins`"), "{error}");
    }

    #[test]
    fn a_bad_variable_is_named() {
        for name in ["CARGO_OUTLINE_SHARNIG", "CARGO_OUTLINE_ROUNDS"] {
            let result = Options::default().apply_environment(variable(name, "many"));
            assert!(result.unwrap_err().to_string().contains(name));
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_read_the_same() {
        let options = from_file("\u{feff}rounds = 2\r\nsharing = false\r\n").unwrap();
        assert_eq!((options.rounds, options.sharing), (2, false));
    }

    #[test]
    fn a_relative_library_path_starts_at_the_file() {
        let options = from_file("llvm = 'lib/libLLVM.so'").unwrap();
        let expected = std::env::temp_dir().join("lib/libLLVM.so");
        assert_eq!(options.llvm, Some(expected));
    }
}
