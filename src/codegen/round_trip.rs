//! Makes the trip through assembly text end in the object that LLVM would have written itself.
//!
//! LLVM does not promise to read all that it prints. So before it prints, the module loses what
//! would not come back: odd names, its module-level assembly, and `asm!` blocks that only an
//! assembler can evaluate. Each is put back on the way to the object.

use std::fmt::Write;

use indexmap::IndexSet;

use super::elf::{Elf, Named};
use crate::asm::{Isa, inline_marker, quoted};
use crate::error::{Error, Result};
use crate::llvm::{AssemblyBlock, Module, TargetSettings};
use crate::statements::{macros, statements};

/// Stands before each line of a block that LLVM prints as a string, and does not read.
const VERBATIM: &str = "outline-verbatim:";
/// The name of RISC-V's labels that only relocations need. LLVM's tools pass over it.
const NAMELESS_LABEL: &str = ".L0 ";
/// Each of these sets which instructions Arm's assembler takes, until the end of the text.
const ARM_FEATURE_DIRECTIVES: [&str; 4] = [".cpu", ".arch", ".fpu", ".arch_extension"];

/// What the text of a module leaves out.
pub(super) struct RoundTrip {
    pub(super) isa: Isa,
    settings: TargetSettings,
    pub(super) module_assembly: String,
    /// Every feature that some function is compiled with.
    features: IndexSet<String>,
}

impl RoundTrip {
    pub(super) fn prepare(
        module: &mut Module<'_>,
        isa: Isa,
        settings: &TargetSettings,
    ) -> Result<Self> {
        let module_assembly = module.replace_assembly("");
        let blocks: Vec<_> = module.assembly_blocks().collect();
        let texts: IndexSet<_> = blocks.iter().map(|block| block.text()).collect();
        let written = texts
            .iter()
            .fold(module_assembly.clone(), |all, it| all + "\n" + it);
        // The program's own assembly spells names as they are, but one like a number only in quotes.
        let is_written = |name: &str| match name.starts_with(|it: char| it.is_ascii_digit()) {
            true => written.contains(&format!("\"{name}\"")),
            false => written.contains(name),
        };
        let stand_in = |name: &str| quoted::stand_in(name).filter(|_| !is_written(name));
        for global in module.globals() {
            if let Some(name) = stand_in(&global.name()) {
                global.rename(&name);
            }
            if let Some(name) = global.section().and_then(|name| stand_in(&name)) {
                global.set_section(&name)?;
            }
        }
        // Blocks share their macros, so LLVM reads all or none.
        let shared_macros: Vec<_> = macros(&module_assembly).collect();
        let needs_assembler = |(word, _): (&str, &str)| {
            word.starts_with(".if") || word == ".rept" || shared_macros.contains(&word)
        };
        if texts
            .iter()
            .any(|text| statements(text).any(needs_assembler))
        {
            blocks.into_iter().for_each(make_verbatim);
        }

        let of_functions = module
            .functions()
            .filter_map(|it| it.string_attribute("target-features"));
        let lists: IndexSet<_> = [settings.features.clone()]
            .into_iter()
            .chain(of_functions)
            .collect();
        let features = lists.iter().flat_map(|list| list.split(','));
        Ok(Self {
            isa,
            settings: settings.clone(),
            module_assembly,
            features: features
                .filter(|it| it.starts_with('+'))
                .map(str::to_owned)
                .collect(),
        })
    }

    /// LLVM's text with its blocks as they were written, and without the directives that would
    /// keep the assembler from taking an instruction.
    pub(super) fn readable(&self, text: String) -> Result<Text> {
        // In an object, a macro never reaches compiled code.
        let shadows = |name: &&str| {
            ["\t", "\n"]
                .iter()
                .any(|end| text.contains(&format!("\n\t{name}{end}")))
        };
        if let Some(name) = macros(&self.module_assembly).find(shadows) {
            return Err(Error::Unsupported(format!(
                "the assembly macro `{name}` has the name of an instruction: rename the macro"
            )));
        }
        if self.isa == Isa::X86 && !text.contains(VERBATIM) {
            return Ok(Text {
                code: text,
                arm_features: String::new(),
            });
        }
        let (mut code, mut arm_features) = (String::with_capacity(text.len()), String::new());
        let mut block: Option<String> = None;
        for line in text.lines() {
            let (word, operands) = line
                .trim_start()
                .split_once(['\t', ' '])
                .unwrap_or_default();
            match (inline_marker(line), &mut block) {
                (Some(true), _) => block = Some(String::new()),
                (Some(false), _) => {
                    code += &self.confined(&block.take().unwrap_or_default(), &arm_features)
                }
                (None, Some(block)) => {
                    let carried = operands
                        .strip_prefix('"')
                        .and_then(|it| it.strip_prefix(VERBATIM));
                    match carried.and_then(|it| it.strip_suffix('"')) {
                        Some(escaped) => *block += &unescaped(escaped),
                        None => *block += line,
                    }
                    block.push('\n');
                    continue;
                }
                // The assembler starts with the target's features, and states them itself.
                (None, None) if ARM_FEATURE_DIRECTIVES.contains(&word) => {
                    arm_features.extend([line, "\n"]);
                    continue;
                }
                (None, None) if word == ".option" && operands.starts_with("arch,") => {
                    code += &only_added_extensions(operands);
                    continue;
                }
                (None, None) => {}
            }
            code.extend([line, "\n"]);
        }
        Ok(Text { code, arm_features })
    }

    /// The object of the module's own assembly and of `text`.
    pub(super) fn object(&self, empty_module: &str, text: &Text) -> Result<Vec<u8>> {
        let own = self.confined(&self.module_assembly, &text.arm_features);
        let mut object = self.assemble(empty_module, &format!("{own}\t.text\n{}", text.code))?;
        if let Some(mut elf) = Elf::of(&mut object) {
            elf.rename(|name, kind| match kind {
                Named::Label if self.isa == Isa::RiscV32 && name.starts_with(".L") => {
                    Some(NAMELESS_LABEL.to_owned())
                }
                _ => quoted::stood_for(name),
            });
        }
        Ok(object)
    }

    pub(super) fn assemble(&self, empty_module: &str, text: &str) -> Result<Vec<u8>> {
        let with = |settings: &TargetSettings| settings.machine()?.assemble_in(empty_module, text);
        with(&self.settings).or_else(|error| {
            // Arm's text does not say when a function has more features than the target.
            let widest = TargetSettings {
                features: Vec::from_iter(self.features.iter().cloned()).join(","),
                ..self.settings.clone()
            };
            match self.isa.is_thumb() {
                true => with(&widest).map_err(|_| error),
                false => Err(error),
            }
        })
    }

    /// In an object, the features that the program's own assembly sets end with it.
    fn confined(&self, written: &str, arm_features: &str) -> String {
        let has = |words: &[&str]| statements(written).any(|(word, _)| words.contains(&word));
        match self.isa {
            Isa::RiscV32 if has(&[".option", ".attribute"]) => {
                format!("\t.option\tpush\n{written}\t.option\tpop\n")
            }
            Isa::Thumb1 | Isa::Thumb2 if has(&ARM_FEATURE_DIRECTIVES) => {
                let architecture = self.settings.target.arm_architecture();
                format!("{written}\t.arch\t{architecture}\n{arm_features}")
            }
            Isa::X86 if has(&[".code16", ".code32"]) => format!("{written}\t.code64\n"),
            _ => written.to_owned(),
        }
    }
}

/// The compiled code's text.
pub(super) struct Text {
    pub(super) code: String,
    /// The directives that set Arm's assembler to the target's features.
    arm_features: String,
}

/// One string for each line, since LLVM estimates a block's size by its lines.
fn make_verbatim(block: AssemblyBlock<'_>) {
    let text = match block.has_intel_syntax() {
        true => format!(".intel_syntax noprefix\n{}\n.att_syntax", block.text()),
        false => block.text().into_owned(),
    };
    let mut strings = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"");
        _ = writeln!(strings, ".ascii \"{VERBATIM} {line}\"");
    }
    block.set_text(&strings);
}

/// LLVM escapes a byte as one letter or three octal digits.
fn unescaped(string: &str) -> String {
    let (mut bytes, mut out) = (string.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        out.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                (bytes.by_ref().take(2)).fold(first - b'0', |value, digit| value << 3 | digit & 7)
            }
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(other) => other,
        });
    }
    String::from_utf8_lossy(&out).into_owned()
}

/// RISC-V's assembler refuses to take away an extension that another implies, and has no need to:
/// the processor has them all. Only whether instructions are compressed can matter to the code.
fn only_added_extensions(operands: &str) -> String {
    let changes = || operands.split(", ").skip(1);
    let added: Vec<_> = changes()
        .filter(|change| !change.starts_with('-'))
        .collect();
    let mut lines = String::new();
    if !added.is_empty() {
        _ = writeln!(lines, "\t.option\tarch, {}", added.join(", "));
    }
    if changes().any(|change| change == "-zca") {
        lines += "\t.option\tnorvc\n";
    }
    lines
}
