//! Finds one version of the program's data that suits every piece's code.
//!
//! Compiling a function can change a variable. LLVM may align it for a copy, or move a private
//! constant into the one function that uses it and leave it out of the data.

use rustc_hash::FxHashMap;

use super::join::opens_section;

/// The lines that follow a piece's functions, without its debug info.
#[derive(Default)]
pub(super) struct Data<'t> {
    variables: FxHashMap<&'t str, Variable<'t>>,
    /// Among them is where each merged variable lies.
    other_lines: Vec<&'t str>,
}

#[derive(Default)]
struct Variable<'t> {
    section: &'t str,
    /// A power of two.
    alignment: u8,
    lines: Vec<&'t str>,
}

impl<'t> Data<'t> {
    pub(super) fn of(lines: impl IntoIterator<Item = &'t str>) -> Self {
        let (mut data, mut section, mut open) = (Self::default(), "", None);
        for line in lines.into_iter().filter(|it| !it.is_empty()) {
            let (directive, operands) = line.trim_start().split_once('\t').unwrap_or_default();
            let first = operands.split(',').next().unwrap_or_default();
            if opens_section(line) {
                section = line;
                continue;
            }
            if directive == ".type" {
                open = Some(first);
            }
            let Some(variable) = open.map(|name| data.variables.entry(name).or_default()) else {
                data.other_lines.push(line);
                continue;
            };
            variable.section = section;
            match (directive, first.parse()) {
                (".p2align", Ok(alignment)) => variable.alignment = alignment,
                _ => variable.lines.push(line),
            }
            open = open.filter(|_| directive != ".size");
        }
        data
    }

    /// The variables that another piece counts on to be more aligned, and to which power of two.
    /// `None` if its data differs in more than that.
    pub(super) fn to_suit(&self, others: &[&Self]) -> Option<FxHashMap<&'t str, u8>> {
        let mut raised = FxHashMap::default();
        for other in others {
            if other.other_lines != self.other_lines {
                return None;
            }
            for &name in self.variables.keys().chain(other.variables.keys()) {
                match (self.variables.get(name), other.variables.get(name)) {
                    (Some(own), Some(its))
                        if (own.section, &own.lines) == (its.section, &its.lines) =>
                    {
                        if its.alignment > *raised.get(name).unwrap_or(&own.alignment) {
                            raised.insert(name, its.alignment);
                        }
                    }
                    (None, _) | (_, None) if name.starts_with(".L") => {}
                    _ => return None,
                }
            }
        }
        Some(raised)
    }
}

#[cfg(test)]
mod tests {
    use super::Data;

    #[test]
    fn data_may_differ_only_in_alignment_and_in_moved_constants() {
        let text = "\t.type\t.La,%object\n\t.section\t.rodata.a\n.La:\n\t.byte\t1\n\t.size\t.La, 1\nb = .La+4";
        let suit = |old: &str, new: &str| {
            let other = text.replace(old, new);
            let raised = Data::of(text.lines()).to_suit(&[&Data::of(other.lines())])?;
            Some(raised.get(".La").copied())
        };
        assert_eq!(suit(".La:", "\t.p2align\t2, 0x0\n.La:"), Some(Some(2)));
        assert_eq!(suit(text, "b = .La+4"), Some(None));
        for (old, new) in [("+4", "+8"), ("\t1\n", "\t2\n"), (".rodata.a", ".rodata.b")] {
            assert_eq!(suit(old, new), None, "{new}");
        }
    }
}
