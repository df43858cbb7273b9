//! What a program records of the options that made it.

use super::{Coverage, Options};

impl Options {
    /// These options without the keys that bear only on what happens before or after a link.
    pub fn of_link(&self) -> Self {
        Self {
            budget: None,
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
        let [mut keys, preset] = [own, Self::of_preset(self.preset)]
            .map(|it| toml::Table::try_from(it).unwrap_or_default());
        let name = keys.get("preset").cloned();
        subtract(&mut keys, &preset);
        keys.extend(name.map(|it| ("preset".to_owned(), it)));
        format!("# cargo-outline {}\n{keys}", env!("CARGO_PKG_VERSION"))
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
