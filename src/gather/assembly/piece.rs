//! Module-level assembly that a stock build assembles at once, and what ties it to compiled code.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::hash::BuildHasher;

use object::{
    Architecture, BinaryFormat, File, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SymbolKind, SymbolScope, elf,
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::llvm::{LazyModule, Machine, Module};
use crate::statements::{labels, macros, statements, words};

type Names = FxHashSet<String>;

pub(super) struct Assembler<'a> {
    pub(super) machine: &'a Machine,
    pub(super) empty_module: &'a str,
    pub(super) unwind_tables: bool,
    pub(super) is_library: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Piece {
    text: String,
    /// Absent if it must be assembled with the compiled code.
    object: Option<Vec<u8>>,
    /// For a static library, the directive by which the program's object asks for that one. A linker
    /// takes from a library only the objects that something names.
    request: String,
    /// Names that it uses, or offers to the linker.
    pub(super) linked_names: Names,
    /// Symbols and macros that it defines.
    pub(super) defined: Names,
    /// Those of them that no other object sees.
    private: Names,
    /// Symbols that it makes weak, and does not define.
    pub(super) weakened: Names,
    /// Symbols that it reaches by a short branch, and does not define.
    near: BTreeSet<String>,
}

impl Piece {
    /// `around` are the modules with whose code a stock build assembles `text`.
    pub(super) fn new(text: &str, around: &[&LazyModule<'_>], assembler: &Assembler<'_>) -> Self {
        let lines = text.lines().take_while(|line| line.trim() != ".end");
        let mut piece = Self {
            text: lines.flat_map(|line| [line, "\n"]).collect(),
            ..Self::default()
        };
        // Beside compiled code, the text's frame descriptions would go where that code's do.
        let mut start = match assembler.unwind_tables {
            true => String::new(),
            false => ".cfi_sections .debug_frame\n".to_owned(),
        };
        if assembler.is_library {
            let name = format!("__outline_assembly_{:x}", FxBuildHasher.hash_one(text));
            piece.request = format!(".globl {name}\n");
            _ = writeln!(start, ".weak {name}\n.set {name}, 0");
        }
        // If this fails for a fault in the text, generating the program's code reports it.
        let assemble = |more: &str| {
            let text = format!("{start}{more}{text}");
            assembler
                .machine
                .assemble_in(assembler.empty_module, &text)
                .ok()
        };
        let object = assemble("");
        let is_alone = match object.as_deref().and_then(|bytes| File::parse(bytes).ok()) {
            Some(file) => {
                piece.read(&file);
                // WebAssembly has none of these ties, and no bare labels to probe with.
                file.format() == BinaryFormat::Wasm || piece.stands_alone(&file, around, assemble)
            }
            None => {
                piece.read_text();
                false
            }
        };
        let assembler_names = macros(text).chain(labels(text).filter(|it| it.starts_with(".L")));
        piece.private.extend(assembler_names.map(str::to_owned));
        piece.defined.extend(piece.private.iter().cloned());
        let mut declared = around
            .iter()
            .flat_map(|it| it.globals())
            .filter(|it| !it.is_definition());
        let is_called_privately = declared.any(|global| piece.private.contains(&*global.name()));
        piece.object = object.filter(|_| is_alone && !is_called_privately);
        if assembler.machine.settings().target.is_riscv() {
            piece.text = format!(".option push\n{}.option pop\n", piece.text);
        }
        piece
    }

    pub(super) fn is_tied(&self) -> bool {
        self.object.is_none()
    }

    /// Ties it to the compiled code if it shares a label or a macro with one of the module's blocks.
    pub(super) fn meet_blocks(&mut self, module: &Module<'_>) {
        let shares = |text: &str| {
            let own: FxHashSet<_> = labels(text).collect();
            let is_wanted =
                |name: &str| self.linked_names.contains(name) && !self.defined.contains(name);
            words(text).any(|word| self.private.contains(word) && !own.contains(word))
                || own.into_iter().any(is_wanted)
        };
        if module.assembly_blocks().any(|block| shares(&block.text())) {
            self.object = None;
        }
    }

    /// Whether assembling it with another unit's code would change what a name means there.
    pub(super) fn clashes_with_code(&self, module: &LazyModule<'_>) -> bool {
        module.globals().any(|global| {
            let name = global.name();
            let taken = if global.is_definition() {
                &self.defined
            } else {
                &self.private
            };
            taken.contains(&*name) || self.weakened.contains(&*name)
        })
    }

    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        let uses =
            |name: &String| other.linked_names.contains(name) || other.defined.contains(name);
        other.is_tied()
            && (!self.defined.is_disjoint(&other.defined)
                || self.private.iter().chain(&self.weakened).any(uses))
    }

    /// Its object and the request for that, or else the text to put into `module`.
    pub(super) fn into_object(self, module: &Module<'_>) -> Result<(Vec<u8>, String), String> {
        if let Some(object) = self.object {
            return Ok((object, self.request));
        }
        let mut text = format!(".text\n{}", self.text);
        // A linker lays sections out in the order in which they are first opened.
        let targets = module
            .functions()
            .filter(|it| self.near.contains(&*it.name()));
        for function in targets.filter(|it| it.is_definition() && !it.has_section()) {
            for prefix in [".text.", ".text.unlikely."] {
                _ = writeln!(
                    text,
                    ".section \"{prefix}{}\",\"ax\",%progbits",
                    function.name()
                );
            }
        }
        Err(text + ".text\n")
    }

    /// Whether it comes out the same with the compiled code as without.
    fn stands_alone(
        &mut self,
        file: &File<'_>,
        around: &[&LazyModule<'_>],
        assemble: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> bool {
        let globals = || around.iter().flat_map(|module| module.globals());
        let filled = file.sections().filter(|section| section.size() > 0);
        let sections: FxHashSet<_> = filled.filter_map(|section| section.name().ok()).collect();
        let shares_section =
            globals().any(|it| it.section().is_some_and(|it| sections.contains(&*it)));

        // Directives about a symbol that is defined elsewhere leave little trace in an object. So
        // the text is assembled again, after a label for each of the code's symbols that it names.
        let mentioned: FxHashSet<_> = words(&self.text).collect();
        let is_outside = |name: &str| {
            !self.defined.contains(name)
                && (mentioned.contains(name) || self.linked_names.contains(name))
        };
        let outside: BTreeSet<_> = globals()
            .map(|it| it.name())
            .filter(|it| is_outside(it))
            .collect();
        let is_plain = |name: &&str| words(name).eq([*name]);
        let stand_ins = outside.iter().map(AsRef::as_ref).filter(is_plain);
        let stand_ins: String = stand_ins.map(|name| format!("\"{name}\":\n")).collect();
        let mut steers =
            statements(&self.text).any(|(word, _)| [".symver", ".weakref"].contains(&word));
        if !stand_ins.is_empty() {
            let probe = assemble(&format!(
                ".pushsection .probe,\"ax\"\n{stand_ins}.popsection\n"
            ));
            let Some(probe) = probe.as_deref().and_then(|bytes| File::parse(bytes).ok()) else {
                return false;
            };
            for (name, symbol) in named_symbols(&probe).filter(|(_, it)| !it.is_undefined()) {
                if outside.contains(name) {
                    let is_local_code = || globals().any(|it| it.is_local() && it.name() == name);
                    let is_defined_code =
                        || globals().any(|it| it.is_definition() && it.name() == name);
                    steers |= symbol.is_weak()
                        || (symbol.is_global() && is_local_code())
                        || (symbol.scope() == SymbolScope::Linkage && is_defined_code());
                } else if self.defined.insert(name.to_owned()) {
                    // An alias of one of those labels.
                    self.weakened.remove(name);
                    self.private
                        .extend(symbol.is_local().then(|| name.to_owned()));
                    steers = true;
                }
            }
            self.linked_names
                .extend(outside.into_iter().filter(|_| steers).map(String::from));
        }
        !steers && !shares_section && self.near.is_empty()
    }

    fn read(&mut self, file: &File<'_>) {
        for (name, symbol) in named_symbols(file) {
            let (is_defined, is_global) = (!symbol.is_undefined(), symbol.is_global());
            for (names, belongs) in [
                (&mut self.linked_names, is_global),
                (&mut self.defined, is_defined),
                (&mut self.private, !is_global),
                (&mut self.weakened, !is_defined && symbol.is_weak()),
            ] {
                names.extend(belongs.then(|| name.to_owned()));
            }
        }
        for (_, relocation) in file.sections().flat_map(|section| section.relocations()) {
            if let RelocationFlags::Elf { r_type } = relocation.flags()
                && is_short(file.architecture(), r_type)
                && let RelocationTarget::Symbol(index) = relocation.target()
                && let Ok(symbol) = file.symbol_by_index(index)
                && symbol.is_undefined()
            {
                self.near.extend(symbol.name().map(str::to_owned));
            }
        }
    }

    /// The best that can be told of text that does not assemble alone.
    fn read_text(&mut self) {
        let operands_of = |directives: &[&str]| -> Names {
            let chosen = statements(&self.text).filter(|(word, _)| directives.contains(word));
            chosen
                .flat_map(|(_, operands)| words(operands))
                .map(str::to_owned)
                .collect()
        };
        self.linked_names = words(&self.text).map(str::to_owned).collect();
        self.defined = labels(&self.text).map(str::to_owned).collect();
        self.private = &self.defined - &operands_of(&[".globl", ".global", ".weak"]);
    }
}

/// The names that an object uses, or offers to the linker.
pub(super) fn linked_names(object: &[u8]) -> Names {
    let mut piece = Piece::default();
    File::parse(object).iter().for_each(|file| piece.read(file));
    piece.linked_names
}

fn named_symbols<'f>(
    file: &'f File<'f>,
) -> impl Iterator<Item = (&'f str, object::Symbol<'f, 'f>)> {
    let symbols = file
        .symbols()
        .filter(|it| ![SymbolKind::File, SymbolKind::Section].contains(&it.kind()));
    // `$t`, `$d` and the like only mark what kind of bytes follow, and RISC-V's `.L0 ` names nothing.
    // COFF's `@feat.00` holds an object's flags.
    let is_name =
        |name: &&str| !name.is_empty() && !name.starts_with(['$', '@']) && !name.starts_with(".L");
    symbols.filter_map(move |symbol| Some((symbol.name().ok().filter(is_name)?, symbol)))
}

/// Whether the relocation reaches only a few kilobytes, and no linker lengthens it.
fn is_short(architecture: Architecture, relocation: elf::RelocationType) -> bool {
    let short: &[_] = match architecture {
        Architecture::Arm => &[
            elf::R_ARM_THM_JUMP6,
            elf::R_ARM_THM_PC9,
            elf::R_ARM_THM_PC11,
            elf::R_ARM_THM_PC8,
            elf::R_ARM_THM_PC12,
            elf::R_ARM_THM_ALU_PREL_11_0,
        ],
        Architecture::Riscv32 | Architecture::Riscv64 => &[
            elf::R_RISCV_BRANCH,
            elf::R_RISCV_RVC_BRANCH,
            elf::R_RISCV_RVC_JUMP,
        ],
        Architecture::X86_64 => &[elf::R_X86_64_PC8],
        Architecture::Aarch64 => &[elf::R_AARCH64_TSTBR14],
        _ => &[],
    };
    short.contains(&relocation)
}
