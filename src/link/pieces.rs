//! Generates the assembly text of an x86-64 program on several threads.
//!
//! Each thread compiles the whole module, in which the other threads' functions have empty bodies.
//! So every symbol looks as it does in one compilation, and the joined pieces assemble to the same
//! object however many there are. Debug info cannot be cut this way.

use std::fmt::Write;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Profile;
use crate::error::Result;
use crate::llvm::{Context, TargetSettings};
use crate::machine::quoted;

/// A piece with less IR text does not repay reading the rest of the module.
const LEAST_BYTES: usize = 400_000;
const MOST_PIECES: usize = 8;
/// With these, a function's code depends on other functions' bodies.
const ENTANGLING: [&str; 4] = [
    "\n!llvm.dbg.cu",
    "blockaddress(",
    "\"cf-protection",
    "\"kcfi",
];
/// Functions of this section stand between the pieces.
const CUT: &str = "outline.cut";

pub(super) struct Assembly {
    pub text: String,
    pub warnings: Vec<String>,
}

impl Assembly {
    pub(super) fn of(ir: &str, target: &TargetSettings) -> Result<Self> {
        let context = Context::new();
        let text = context.parse(ir)?.emit_assembly(&target.machine()?)?;
        let warnings = context.take_warnings();
        Ok(Self { text, warnings })
    }
}

/// How many pieces are worth making of this module.
pub(super) fn count(ir: &str, profile: &Profile) -> usize {
    // Some of LLVM's options make it look across functions too.
    let is_entangled =
        profile.has_llvm_arguments || ENTANGLING.iter().any(|word| ir.contains(word));
    if !profile.target.triple.starts_with("x86_64") || is_entangled {
        return 1;
    }
    (ir.len() / LEAST_BYTES).clamp(1, rayon::current_num_threads().min(MOST_PIECES))
}

/// `None` if what follows the functions depends on the piece, as a thunk that LLVM adds does.
pub(super) fn generate(
    ir: &str,
    target: &TargetSettings,
    count: usize,
) -> Result<Option<Assembly>> {
    let bodies = bodies(ir);
    let whole: usize = bodies.iter().map(Range::len).sum();
    let mut before = 0;
    let owner = |body: &Range<usize>| {
        before += body.len();
        (before - body.len()) * count / whole.max(1)
    };
    let owners: Vec<usize> = bodies.iter().map(owner).collect();
    let compile = |piece| Assembly::of(&with_only(piece, ir, &bodies, &owners), target);
    let pieces: Vec<usize> = owners.chunk_by(|a, b| a == b).map(|run| run[0]).collect();
    let outputs: Vec<_> = pieces.into_par_iter().map(compile).collect::<Result<_>>()?;
    Ok(join(&outputs))
}

/// The text of each function after its first line, up to the end of its last.
fn bodies(ir: &str) -> Vec<Range<usize>> {
    let body = |(at, _)| {
        let start = at + 1 + ir[at + 1..].find('\n')? + 1;
        Some(start..start + ir[start..].find("\n}\n")? + 3)
    };
    ir.match_indices("\ndefine ").filter_map(body).collect()
}

fn with_only(piece: usize, ir: &str, bodies: &[Range<usize>], owners: &[usize]) -> String {
    // The first landing pad brings in the personality's pointer, which follows the functions.
    let first_pad = (bodies.iter()).position(|body| ir[body.clone()].contains(" landingpad "));
    let (mut out, mut copied) = (String::new(), 0);
    for (index, (body, &owner)) in bodies.iter().zip(owners).enumerate() {
        let text = &ir[body.clone()];
        // Assembly may define a macro for a later function.
        let is_kept = owner == piece || Some(index) == first_pad || text.contains(" asm ");
        out += &ir[copied..body.start];
        out += if is_kept { text } else { "  unreachable\n}\n" };
        copied = body.end;
        if owners.get(index + 1) != Some(&owner) {
            let header = format!("internal void @{CUT}{owner}() nounwind section \"{CUT}\"");
            _ = writeln!(out, "define {header} {{\n  unreachable\n}}");
        }
    }
    out + &ir[copied..]
}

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
        let whole = machine
            .assemble(&Assembly::of(&ir, &target).unwrap().text)
            .unwrap();
        for count in [2, 3, 8] {
            let joined = generate(&ir, &target, count).unwrap().unwrap();
            assert!(
                machine.assemble(&joined.text).unwrap() == whole,
                "{count} pieces"
            );
        }
    }
}
