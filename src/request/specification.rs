//! A target that a JSON file describes.

use std::fs;

use serde::Deserialize;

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
}

impl TargetFile {
    /// `None` if `name` is no such file.
    pub fn read(name: &str) -> Option<Self> {
        let path = Some(name).filter(|name| name.ends_with(".json"))?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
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
