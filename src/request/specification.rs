//! A target that a JSON file describes.

use std::fs;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::target::Target;

/// What a link needs to know of a file that `--target` names.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct TargetFile {
    llvm_target: String,
    llvm_abiname: Option<String>,
    os: Option<String>,
    /// The linker that rustc runs unless it is told another.
    pub linker: Option<String>,
    /// The kind of that linker, as `-C linker-flavor` names it.
    pub linker_flavor: Option<String>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

impl TargetFile {
    /// `None` if `name` is no such file.
    pub fn read(name: &str) -> Option<Self> {
        let path = Some(name).filter(|name| name.ends_with(".json"))?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// The flags that stand for what the file asks of the code generator, and the IR does not show.
    pub(super) fn as_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for (key, value) in &self.others {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let is_lost = match (key.as_str(), text.as_str()) {
                ("llvm-floatabi", abi) => (abi == "hard") != self.llvm_target.ends_with("hf"),
                ("singlethread", "true") => !self.llvm_target.starts_with("wasm"),
                _ => false,
            };
            if is_lost {
                return Err(Error::NeedsStock(format!(
                    "the target's `{key}` cannot be passed to the code generator through LLVM's C API"
                )));
            }
            match key.as_str() {
                "function-sections"
                | "merge-functions"
                | "relax-elf-relocations"
                | "tls-model"
                | "trap-unreachable"
                | "use-ctors-section" => flags.push(format!("-Z{key}={text}")),
                "relocation-model" => flags.push(format!("-C{key}={text}")),
                "default-codegen-backend" => flags.push(format!("-Zcodegen-backend={text}")),
                "generate-arange-section" => {
                    flags.push(format!("-Zno-{key}={}", value == false));
                }
                "llvm-args" => {
                    let words = value
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(Value::as_str);
                    flags.extend(words.map(|word| format!("-Cllvm-args={word}")));
                }
                _ => {}
            }
        }
        Ok(flags)
    }

    fn supported(&self) -> Option<Target> {
        let has_few_registers = self.llvm_abiname.as_deref() == Some("ilp32e");
        match self.os.as_deref().unwrap_or("none") {
            "none" => {
                Target::of(&self.llvm_target).filter(|it| it.is_firmware() && !has_few_registers)
            }
            _ => Target::supported(&self.llvm_target).filter(|it| !it.is_firmware()),
        }
    }
}

impl Target {
    /// As [`Target::supported`], but `name` may also be the path of a [`TargetFile`].
    pub fn find(name: &str) -> Option<Self> {
        match TargetFile::read(name) {
            Some(file) => file.supported(),
            None => Self::supported(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_file_asks_of_the_code_generator_is_not_dropped() {
        let flags = |fields: &str| {
            let json = format!(r#"{{"llvm-target": "thumbv7em-none-eabi", {fields}}}"#);
            serde_json::from_str::<TargetFile>(&json)
                .unwrap()
                .as_flags()
        };
        let fields = r#""llvm-args": ["-a"], "llvm-floatabi": "soft", "use-ctors-section": true"#;
        assert_eq!(
            flags(fields).unwrap(),
            ["-Cllvm-args=-a", "-Zuse-ctors-section=true"]
        );
        for fields in [r#""llvm-floatabi": "hard""#, r#""singlethread": true"#] {
            assert!(
                matches!(flags(fields), Err(Error::NeedsStock(_))),
                "{fields}"
            );
        }
    }

    #[test]
    fn a_file_is_supported_if_its_processor_and_its_system_are() {
        let supported = |fields: &str| {
            let json = format!("{{\"llvm-target\": {fields}}}");
            serde_json::from_str::<TargetFile>(&json)
                .unwrap()
                .supported()
                .is_some()
        };
        assert!(supported(r#""thumbv7em-unknown-none-eabihf""#));
        assert!(supported(
            r#""riscv32", "os": "none", "llvm-abiname": "ilp32""#
        ));
        assert!(supported(r#""x86_64-unknown-linux-gnu", "os": "linux""#));
        assert!(!supported(r#""riscv32", "llvm-abiname": "ilp32e""#));
        assert!(!supported(r#""thumbv7m-none-eabi", "os": "nuttx""#));
        assert!(!supported(r#""x86_64-unknown-none-elf""#));
        assert!(!supported(r#""avr-unknown-unknown""#));
    }
}
