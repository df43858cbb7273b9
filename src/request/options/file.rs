//! Reads `outline.toml`: its keys, then those of its tables for one target and one profile.

use std::fs;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{DEFAULTS, OptionsError};
use crate::request::Options;

impl Options {
    /// Applies an `outline.toml`, without its tables for targets and profiles. A relative path in it
    /// starts at the file's folder.
    pub fn apply_file(&mut self, path: &Path) -> Result<(), OptionsError> {
        self.apply_file_for(path, "", "")
    }

    /// Applies an `outline.toml`, then its `[target.NAME]` and its `[profile.NAME]`.
    pub fn apply_file_for(
        &mut self,
        path: &Path,
        target: &str,
        profile: &str,
    ) -> Result<(), OptionsError> {
        let text = fs::read_to_string(path).map_err(|source| OptionsError::Unreadable {
            path: path.to_owned(),
            source,
        })?;
        let invalid = |mut error: toml::de::Error| {
            error.set_input(Some(&text));
            OptionsError::invalid(path.display(), error.to_string().trim_end())
        };
        let invalid_at = |offset: usize, problem: &str| {
            let line = text[..offset].matches('\n').count() + 1;
            OptionsError::invalid(path.display(), format!("line {line}: {problem}"))
        };
        let table = |value: Spanned<_>, shape: &str| match (value.span(), value.into_inner()) {
            (span, DeValue::Table(table)) => Ok(Spanned::new(span, table)),
            (span, _) => Err(invalid_at(
                span.start,
                &format!("expected a table, as in `[{shape}.NAME]`"),
            )),
        };
        let mut document = DeTable::parse(&text).map_err(invalid)?;
        let scopes = [("target", target), ("profile", profile)]
            .map(|(key, chosen)| (key, chosen, document.get_mut().remove(key)));
        let mut layered = self.under(document).map_err(invalid)?;
        for (key, chosen, tables) in scopes {
            let Some(tables) = tables else { continue };
            for (name, layer) in table(tables, key)?.into_inner() {
                let layer = table(layer, key)?;
                if key == "target" && !name.get_ref().contains(['-', '.']) {
                    let problem = format!(
                        "`{name}` is not a target: put a name that contains a dot in quotes"
                    );
                    return Err(invalid_at(name.span().start, &problem));
                }
                // A mistake is told at once, whichever build its table is for.
                let options = layered.under(layer).map_err(invalid)?;
                if name.get_ref() == chosen {
                    layered = options;
                }
            }
        }
        if layered.llvm != self.llvm {
            layered.llvm = layered.llvm.map(|llvm| path.with_file_name("").join(llvm));
        }
        *self = layered;
        Ok(())
    }

    /// An `outline.toml` that explains each key, and sets none.
    pub fn commented_file() -> String {
        let mut text =
            "# Options for `cargo outline`. Each key is shown with its default, or an example if it has none.\n\
             # To set a key, uncomment it where it is: in TOML, a key belongs to the last `[table]` above it.\n"
                .to_owned();
        for line in DEFAULTS.lines().skip_while(|line| !line.is_empty()) {
            let is_key = line.starts_with(|first: char| first.is_ascii_alphabetic());
            text.extend([if is_key { "# " } else { "" }, line, "\n"]);
        }
        text
    }

    /// The JSON schema of `outline.toml`.
    pub fn schema() -> &'static str {
        include_str!("../../../config/outline.schema.json")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(text: &str, target: &str, profile: &str) -> Result<Options, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Options::layered(|options| options.apply_file_for(file.path(), target, profile))
            .map_err(|e| e.to_string())
    }

    #[test]
    fn a_profiles_table_lies_over_a_targets_which_lies_over_the_rest() {
        let text = "rounds = 1\ntrial-limit = 1\n[profile.small]\nrounds = 3\n\
                    [target.'thumbv8m.main-none-eabi']\nrounds = 2\npreset = 'max'\ntechniques.machine = false";
        let of = |target, profile| {
            let options = read(text, target, profile).unwrap();
            assert_eq!(options.trial_limit, 1);
            (
                options.rounds,
                options.techniques.machine,
                options.time_price.get(),
            )
        };
        assert_eq!(of("thumbv6m-none-eabi", "release"), (1, true, 100));
        assert_eq!(of("thumbv8m.main-none-eabi", "release"), (2, false, 50));
        assert_eq!(of("thumbv8m.main-none-eabi", "small"), (3, false, 50));
    }

    #[test]
    fn a_mistake_in_any_table_has_its_line() {
        for (text, cause) in [
            ("[profile.other]\nrunds = 1", "unknown field `runds`"),
            (
                "\n[target.thumbv8m.main-none-eabi]",
                "`thumbv8m` is not a target",
            ),
            ("\ntarget = 'thumbv6m-none-eabi'", "`[target.NAME]`"),
            ("[profile]\nrounds = 1", "`[profile.NAME]`"),
            ("\nbudget = '64 pages'", "such as 65536 or \"64KiB\""),
        ] {
            let error = read(text, "", "").unwrap_err();
            assert!(error.contains(cause) && error.contains("line 2"), "{error}");
        }
    }

    #[test]
    fn a_budget_has_binary_units() {
        for value in [
            "65536",
            "0x10000",
            "'64KiB'",
            "'64K'",
            "'64 kB'",
            "'0.0625MiB'",
        ] {
            let options = read(&format!("budget = {value}"), "", "").unwrap();
            assert_eq!(options.budget, Some(65536), "{value}");
        }
    }

    #[test]
    fn the_commented_file_leaves_all_to_the_preset() {
        let text = format!("preset = 'max'\n{}", Options::commented_file());
        assert_eq!(
            read(&text, "", "").unwrap(),
            Options::of_preset(crate::Preset::Max)
        );
        assert!(text.contains("\n# rounds = 3\n"));
    }

    /// Every key may be left out, and the defaults come from the preset.
    fn loosen(schema: &mut Value, defaults: &Value) {
        schema.as_object_mut().unwrap().remove("required");
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (key, property) in properties.into_iter().flatten() {
            loosen(property, &defaults[key]);
            property.as_object_mut().unwrap().remove("default");
            if !defaults[key].is_object() && !defaults[key].is_null() {
                property["default"] = defaults[key].clone();
            }
        }
    }

    #[test]
    fn the_schema_is_current() {
        let settings =
            schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
        let mut layer = settings
            .into_generator()
            .subschema_for::<Options>()
            .to_value();
        loosen(
            &mut layer,
            &serde_json::to_value(Options::default()).unwrap(),
        );
        let mut keys: serde_json::Map<_, _> = (layer["properties"].as_object().unwrap().keys())
            .map(|key| {
                (
                    key.clone(),
                    json!({ "$ref": format!("#/definitions/layer/properties/{key}") }),
                )
            })
            .collect();
        for scope in ["target", "profile"] {
            let description = format!("Keys for one {scope}, by its name.");
            let tables = json!({ "$ref": "#/definitions/layer" });
            keys.insert(scope.into(), json!({ "description": description, "type": "object", "additionalProperties": tables }));
        }
        layer.as_object_mut().unwrap().remove("description");
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "outline.toml",
            "type": "object",
            "properties": keys,
            "additionalProperties": false,
            "definitions": { "layer": layer },
        });
        let text = format!("{schema:#}\n");
        if text != Options::schema() {
            let path = std::env::temp_dir().join("outline.schema.json");
            fs::write(&path, text).unwrap();
            panic!("copy {} to config/", path.display());
        }
    }
}
