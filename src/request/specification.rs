//! A target as rustc specifies it, or a JSON file.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::target::Target;

/// What a link needs to know of a target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Specification {
    llvm_target: String,
    pub(super) llvm_abiname: Option<String>,
    os: Option<String>,
    linker: Option<String>,
    linker_flavor: Option<String>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

impl Specification {
    /// That of the target that `--target` names so.
    pub fn of(rustc: &Path, name: &str) -> Result<Self, Error> {
        if let Some(file) = Self::read(name) {
            return Ok(file);
        }
        // Only an unstable flag prints it. The variable reaches no compilation.
        let output = Command::new(rustc)
            .args([
                "-Zunstable-options",
                "--print=target-spec-json",
                "--target",
                name,
            ])
            .env("RUSTC_BOOTSTRAP", "1")
            .output()
            .map_err(Error::io("run", rustc))?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            Error::Unsupported(format!(
                "rustc cannot print the specification of the target `{name}`: {}",
                said.trim_end()
            ))
        })
    }

    /// `None` if `name` is no JSON file.
    pub(super) fn read(name: &str) -> Option<Self> {
        let path = Some(name).filter(|name| name.ends_with(".json"))?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// The linker that rustc runs if it is given no `-C linker`, and perhaps a `-C linker-flavor`.
    pub fn linker(&self, flavor: Option<&str>) -> &str {
        if let Some(linker) = self.linker.as_deref().filter(|_| flavor.is_none()) {
            return linker;
        }
        match flavor.or(self.linker_flavor.as_deref()).unwrap_or("gcc") {
            flavor if flavor == "gcc" || flavor.ends_with("-cc") => "cc",
            "ld" | "gnu" => "ld",
            "msvc" => "link.exe",
            _ => "lld",
        }
    }

    /// The flags that stand for what it asks of the code generator, and the IR does not show.
    pub(super) fn as_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for (key, value) in &self.others {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let is_lost = match (key.as_str(), text.as_str()) {
                ("llvm-floatabi", abi) => (abi == "hard") != self.llvm_target.ends_with("hf"),
                ("obj-is-bitcode", "true") => true,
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
        Some(Target::supported(&self.llvm_target)?.on(self.os.as_deref().unwrap_or("none")))
    }
}

impl Target {
    /// As [`Target::supported`], but `name` may also be the path of a JSON [`Specification`].
    pub fn find(name: &str) -> Option<Self> {
        match Specification::read(name) {
            Some(file) => file.supported(),
            None => Self::supported(name),
        }
    }

    /// Why [`Target::find`] finds none.
    pub fn refusal(name: &str) -> String {
        let file = Specification::read(name);
        let obstacle = Self::obstacle(file.as_ref().map_or(name, |it| &it.llvm_target));
        format!("the target `{name}` {}", obstacle.unwrap_or("is not known"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_file_asks_of_the_code_generator_is_not_dropped() {
        let flags = |fields: &str| {
            let json = format!(r#"{{"llvm-target": "thumbv7em-none-eabi", {fields}}}"#);
            serde_json::from_str::<Specification>(&json)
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
    fn a_file_names_its_own_system() {
        let is_firmware = |fields: &str| {
            let json = format!("{{\"llvm-target\": {fields}}}");
            let file: Specification = serde_json::from_str(&json).unwrap();
            file.supported().map(Target::is_firmware)
        };
        assert_eq!(is_firmware(r#""x86_64-unknown-linux-gnu""#), Some(true));
        assert_eq!(is_firmware(r#""riscv32", "os": "espidf""#), Some(false));
        assert_eq!(is_firmware(r#""arm64-apple-macosx", "os": "macos""#), None);
    }

    #[test]
    fn rustc_tells_each_target_s_linker() {
        for (target, linker) in [
            ("thumbv7m-none-eabi", "rust-lld"),
            ("x86_64-unknown-linux-gnu", "cc"),
            ("x86_64-pc-windows-msvc", "link.exe"),
            ("msp430-none-elf", "msp430-elf-gcc"),
        ] {
            let specification = Specification::of(Path::new("rustc"), target).unwrap();
            assert_eq!(specification.linker(None), linker);
            assert_eq!(specification.linker(Some("ld")), "ld");
        }
    }
}
