//! What a program records of the options that made it.

use std::collections::BTreeMap;

use super::{Coverage, Options, Preset};

impl Options {
    /// These options without the keys that bear only on what happens before or after a link.
    pub fn of_link(&self) -> Self {
        Self {
            budget: None,
            ram_budget: None,
            stack_budget: None,
            program: BTreeMap::new(),
            image: Vec::new(),
            uf2_family: None,
            enable: Coverage::default(),
            ..self.clone()
        }
    }

    /// This library's version, and an `outline.toml` with the preset and each key that shapes the
    /// program in another way than that.
    pub(crate) fn record(&self) -> String {
        let mut own = Self {
            llvm: None,
            strict: false,
            ..self.of_link()
        };
        own.stack.report = false;
        let mut keys = own.beyond_preset();
        keys.extend((toml::Value::try_from(self.preset).ok()).map(|it| ("preset".to_owned(), it)));
        format!("# cargo-outline {}\n{keys}", env!("CARGO_PKG_VERSION"))
    }

    /// The same changes, laid over another preset.
    pub(crate) fn with_preset(&self, preset: Preset) -> Self {
        let changed = Self::of_preset(preset).overlaid(&self.beyond_preset().to_string());
        changed.expect("they are keys of valid options")
    }

    fn beyond_preset(&self) -> toml::Table {
        let [mut keys, preset] = [self, &Self::of_preset(self.preset)]
            .map(|it| toml::Table::try_from(it).unwrap_or_default());
        subtract(&mut keys, &preset);
        keys
    }
}

fn subtract(keys: &mut toml::Table, usual: &toml::Table) {
    keys.retain(|key, value| usual.get(key) != Some(value));
    for (key, value) in keys {
        if let Some((inner, usual)) = value
            .as_table_mut()
            .zip(usual.get(key).and_then(|it| it.as_table()))
        {
            subtract(inner, usual);
        }
    }
}
