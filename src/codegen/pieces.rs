//! Generates the assembly text of an x86-64 program on several threads.
//!
//! Each thread compiles the whole module, in which the other threads' functions have empty bodies.
//! So every symbol looks as it does in one compilation, and the joined pieces assemble to the same
//! object however many there are. Debug info cannot be cut this way.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::asm::quoted;
use crate::error::Result;
use crate::ir::pieces::{CUT, Pieces};
use crate::llvm::TargetSettings;
use crate::{cores, ir, measure};

/// A piece with less IR text does not repay reading the rest of the module.
const LEAST_BYTES: usize = 400_000;
const MOST_PIECES: usize = 8;
pub(super) struct Assembly {
    pub text: String,
    pub warnings: Vec<String>,
}

/// The assembly text of a module, and LLVM's warnings. Any number of pieces starts from printed IR,
/// since the order of a value's uses shapes code, and printing loses it.
pub(super) fn generate(ir: String, settings: &TargetSettings, may_cut: bool) -> Result<Assembly> {
    let most = cores::most().min(MOST_PIECES);
    match (ir.len() / LEAST_BYTES).min(most) {
        count if count > 1 && may_cut => {
            in_pieces(&ir::Module::parse_headers(ir)?, settings, count)
        }
        _ => whole(&ir, settings),
    }
}

fn in_pieces(module: &ir::Module, settings: &TargetSettings, count: usize) -> Result<Assembly> {
    let joined = match Pieces::of(module, count) {
        Some(pieces) => {
            let outputs = cores::map(&pieces.numbers(), |&it| whole(&pieces.print(it), settings));
            join(&outputs.into_iter().collect::<Result<Vec<_>>>()?)
        }
        None => None,
    };
    joined.map_or_else(|| whole(&module.print(), settings), Ok)
}

fn whole(ir: &str, settings: &TargetSettings) -> Result<Assembly> {
    let compiled = measure::compile(ir, settings, |module, machine| {
        module.emit_assembly(machine)
    })?;
    Ok(Assembly {
        text: compiled.output,
        warnings: compiled.warnings,
    })
}

/// `None` if what follows the functions depends on the piece, as a thunk that LLVM adds does.
fn join(outputs: &[Assembly]) -> Option<Assembly> {
    let (start, end) = (format!("\t.section\t{CUT},"), format!("\t.size\t{CUT}"));
    let (mut text, mut defined, mut ending) = (String::new(), FxHashSet::default(), None);
    for (piece, output) in outputs.iter().enumerate() {
        let (mut own, mut rest) = ("", output.text.as_str());
        for cut in 0..outputs.len() {
            let (before, after) = rest.split_once(&start)?;
            rest = after.split_once(&end)?.1.split_once('\n')?.1;
            own = if cut == piece { before } else { own };
        }
        if *ending.get_or_insert(rest) != rest {
            return None;
        }
        let labels = own.lines().filter_map(|line| line.strip_suffix(':'));
        let taken = labels.filter(|label| !defined.insert(*label)).collect();
        append_renamed(own, &taken, piece, &mut text);
    }
    text += ending?;
    let warnings = outputs.iter().flat_map(|output| &output.warnings);
    let warnings = indexmap::IndexSet::<_>::from_iter(warnings.cloned());
    Some(Assembly {
        text,
        warnings: warnings.into_iter().collect(),
    })
}

/// Appends a piece's text, with the labels that one compilation would have given it where they can
/// reach the object, and with labels of its own in place of those that are `taken`.
fn append_renamed(mut text: &str, taken: &FxHashSet<&str>, piece: usize, out: &mut String) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    // A `$` at the start marks an immediate.
    while let Some(at) = text.find(|c| c == '"' || (c != '$' && is_in_name(c))) {
        let (before, rest) = text.split_at(at);
        let length = match rest.starts_with('"') {
            true => rest
                .lines()
                .next()
                .and_then(quoted::at_start)
                .map_or(1, str::len),
            false => rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()),
        };
        let word;
        (word, text) = rest.split_at(length);
        *out += before;
        _ = match without_cuts_counted(word, piece) {
            Some(label) => out.write_str(&label),
            // Each compilation numbers its temporary labels from zero.
            None if word.starts_with(".L") && taken.contains(word) => {
                write!(out, "{word}{piece:09}")
            }
            None => out.write_str(word),
        };
    }
    *out += text;
}

/// These labels hold their function's number, which counts the `cuts` before it.
fn without_cuts_counted(label: &str, cuts: usize) -> Option<String> {
    let stem = ["GCC_except_table", ".LCPI"]
        .into_iter()
        .find(|stem| label.starts_with(stem))?;
    let rest = &label[stem.len()..];
    let (number, tail) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
    let number = number.parse::<usize>().ok()?.checked_sub(cuts)?;
    Some(format!("{stem}{number}{tail}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;
    use crate::synthetic;

    /// Landing pads and `1:` take temporary labels. The macro crosses from the first piece to the last.
    const ODDITIES: [&str; 2] = [
        r#"define void @early() { call void asm sideeffect ".macro twice\0Anop\0Anop\0A.endm\0A1: jmp 1b", ""() ret void }"#,
        r#"define void @late() { call void asm sideeffect "twice\0A1: jmp 1b\0A.ascii \22\5C\22 .Ltmp0\22", ""() ret void }"#,
    ];

    #[test]
    fn any_number_of_pieces_gives_the_same_object() {
        let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
        let context = Context::new();
        let machine = target.machine().unwrap();
        let mut module = context.parse(ODDITIES[0]).unwrap();
        for seed in 0..12 {
            module.link(synthetic::generate(&context, seed)).unwrap();
        }
        module.link(context.parse(ODDITIES[1]).unwrap()).unwrap();
        module.run_passes("no-op-module", &machine).unwrap();
        let ir = module.print();
        assert!(ir.matches(" landingpad ").count() > 4);
        let expected = machine
            .assemble(&whole(&ir, &target).unwrap().text)
            .unwrap();
        let parsed = ir::Module::parse_headers(ir).unwrap();
        for count in [2, 3, 8] {
            let pieces = Pieces::of(&parsed, count).unwrap();
            let each = pieces.numbers().into_iter();
            let outputs = each.map(|piece| whole(&pieces.print(piece), &target).unwrap());
            let joined = join(&Vec::from_iter(outputs)).unwrap();
            assert!(
                machine.assemble(&joined.text).unwrap() == expected,
                "{count} pieces"
            );
        }
    }
}
