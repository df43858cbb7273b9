//! Cuts a module into pieces that can be compiled apart. Each has all functions, but only its own bodies.

use std::fmt::Write;
use std::ops::Range;

use super::Module;

/// A function of this section, and with a name that starts so, follows each piece's functions.
pub const CUT: &str = "outline.cut";

/// With these, a function's code depends on other functions' bodies.
const ENTANGLING: [&str; 4] = [
    "\n!llvm.dbg.cu",
    "blockaddress(",
    "\"cf-protection",
    "\"kcfi",
];

pub struct Pieces<'m> {
    source: &'m str,
    /// The text of each function after its first line, and the piece that it belongs to.
    bodies: Vec<(Range<usize>, usize)>,
}

impl<'m> Pieces<'m> {
    /// Up to `count` pieces of about one size, or `None` if the module cannot be cut.
    pub fn of(module: &'m Module, count: usize) -> Option<Self> {
        let source = module.source.as_str();
        if ENTANGLING.iter().any(|word| source.contains(word)) {
            return None;
        }
        let definitions = module.functions.iter().filter(|it| it.header.is_definition);
        let body = |whole: Range<usize>| {
            Some(whole.start + source[whole.clone()].find('\n')? + 1..whole.end)
        };
        let bodies: Vec<_> = definitions
            .map(|it| body(it.source.clone()?))
            .collect::<Option<_>>()?;
        let (whole, mut before) = (bodies.iter().map(Range::len).sum::<usize>(), 0);
        let owned = |body: Range<usize>| {
            let owner = before * count / whole;
            before += body.len();
            (body, owner)
        };
        let bodies = bodies.into_iter().map(owned).collect();
        Some(Self { source, bodies })
    }

    pub fn numbers(&self) -> Vec<usize> {
        let runs = self.bodies.chunk_by(|a, b| a.1 == b.1);
        runs.map(|run| run[0].1).collect()
    }

    pub fn print(&self, piece: usize) -> String {
        let Self { source, bodies } = self;
        // The first landing pad brings in the personality's pointer, which follows the functions.
        let first_pad =
            (bodies.iter()).position(|(body, _)| source[body.clone()].contains(" landingpad "));
        let (mut out, mut copied) = (String::new(), 0);
        for (index, (body, owner)) in bodies.iter().enumerate() {
            let text = &source[body.clone()];
            // Assembly may define a macro for a later function.
            let is_kept = *owner == piece || Some(index) == first_pad || text.contains(" asm ");
            out += &source[copied..body.start];
            out += if is_kept { text } else { "  unreachable\n}\n" };
            copied = body.end;
            if bodies.get(index + 1).is_none_or(|next| next.1 != *owner) {
                let header = format!("internal void @{CUT}{owner}() nounwind section \"{CUT}\"");
                _ = writeln!(out, "define {header} {{\n  unreachable\n}}");
            }
        }
        out + &source[copied..]
    }
}
