//! Reads the rules of linker scripts that a whole-program link must respect.

use std::collections::BTreeSet;

use super::Script;
use crate::names::Pattern;

/// The text of all of a link's scripts, without comments.
pub(crate) struct Rules {
    text: String,
    are_unseen: bool,
}

impl Rules {
    /// With `are_unseen`, a later link has scripts that may say anything.
    pub(crate) fn of(scripts: &[Script], are_unseen: bool) -> Self {
        Self {
            are_unseen,
            ..Self::parse(scripts.iter().map(|script| &*script.text))
        }
    }

    fn parse<'s>(scripts: impl Iterator<Item = &'s str>) -> Self {
        let mut text = String::new();
        for mut rest in scripts {
            while let Some((before, after)) = rest.split_once("/*") {
                text.extend([before, " "]);
                rest = after.split_once("*/").map_or("", |(_, after)| after);
            }
            text.extend([rest, "\n"]);
        }
        Self {
            text,
            are_unseen: false,
        }
    }

    /// Whether every constant goes to the memory region that holds ordinary code.
    pub(crate) fn constants_lie_with_code(&self) -> bool {
        let mut regions = BTreeSet::new();
        for (before, after) in self.text.split('}').zip(self.text.split('}').skip(1)) {
            let is_code_or_constant = |pattern: &str| {
                [".text.*", ".text*"].contains(&pattern)
                    || pattern.trim_start_matches('*').starts_with(".rodata")
            };
            let body = before.rsplit_once('{').map_or("", |(_, body)| body);
            if words(body).any(is_code_or_constant) {
                let region = after.trim_start().strip_prefix('>');
                regions.insert(region.and_then(|rest| words(rest).next()));
            }
        }
        regions.len() <= 1 && !self.are_unseen
    }

    /// Whether a `KEEP` names this section.
    pub(crate) fn keeps(&self, section: &str) -> bool {
        let lists = self.text.split("KEEP").skip(1);
        let lists = lists.filter_map(|rest| rest.split(')').next()?.rsplit_once('('));
        (lists.flat_map(|(_, list)| words(list)))
            .any(|pattern| Pattern::of_linker(pattern).matches(section))
    }

    /// The symbols that get a value whether or not an object defines them.
    pub(crate) fn assigned_symbols(&self) -> impl Iterator<Item = &str> {
        let left_sides = self.text.split('=').rev().skip(1);
        left_sides.filter_map(|left| {
            let left = left.trim_end();
            let name = words(left).next_back()?;
            let before = left.trim_end_matches('"').strip_suffix(name)?;
            let before = before.trim_end_matches('"').trim_end();
            (!before.ends_with('(') || before.ends_with("HIDDEN(") && !before.ends_with("_HIDDEN("))
                .then_some(name)
        })
    }

    /// The patterns that pick input files, as in `*libdriver*.rlib:*(.text*)`.
    pub(crate) fn file_patterns(&self) -> impl Iterator<Item = &str> {
        let before_lists = self.text.split('(').rev().skip(1);
        let picking = before_lists.filter_map(|before| words(before).next_back());
        let exclusions = self.text.split("EXCLUDE_FILE").skip(1);
        let excluded = exclusions.filter_map(|rest| rest.split(')').next());
        picking.chain(excluded.flat_map(words))
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || "(){},;\"".contains(letter))
        .filter(|word| !word.is_empty())
}

/// The patterns by which linker scripts pick some functions' sections from the rest.
#[derive(Debug, Default)]
pub(crate) struct PickedSections(Vec<Pattern>);

impl PickedSections {
    pub(crate) fn of<'s>(scripts: impl Iterator<Item = &'s str>) -> Self {
        let is_separator = |c: char| c.is_whitespace() || "(),;\"".contains(c);
        let words = scripts.flat_map(|script| script.split(is_separator));
        let patterns = words
            .filter(|word| {
                [".text", ".*", "*"]
                    .iter()
                    .any(|start| word.starts_with(start))
            })
            .map(Pattern::of_linker)
            .filter(|pattern| !pattern.matches(".text.any function"));
        Self(patterns.collect())
    }

    /// Whether code in this section may lie in other memory than the rest.
    pub(crate) fn has(&self, section: &str) -> bool {
        !section.starts_with(".text") || self.0.iter().any(|pattern| pattern.matches(section))
    }
}

#[cfg(test)]
mod tests {
    use super::Rules;

    fn rules(script: &str) -> Rules {
        Rules::parse([script].into_iter())
    }

    #[test]
    fn constants_in_another_region_are_noticed() {
        let together = |constants: &str, data: &str| {
            let script = format!(
                "SECTIONS {{ .text : {{ *(.text .text.*) }} > FLASH\n\
                 .rodata : {{ *(.rodata .rodata.*) }} {constants}\n\
                 .data : {{ /* not .rodata */ *({data}) }} > RAM AT>FLASH }}"
            );
            rules(&script).constants_lie_with_code()
        };
        assert!(together(">FLASH", ".data.*"));
        assert!(!together("> RAM AT> FLASH", ".data.*"));
        assert!(!together("> FLASH", ".rodata..L*"));
        assert!(rules("").constants_lie_with_code());
        assert!(!Rules::of(&[], true).constants_lie_with_code());
    }

    #[test]
    fn kept_sections_and_assigned_symbols_are_found() {
        let rules = rules(
            "a = 1; PROVIDE(b = c); HIDDEN(d = 2); PROVIDE_HIDDEN(e = 3);\n\
             .x : { KEEP(*(.boot .table.*)) KEEP (*(SORT(.sorted*))) *(.other) \"f\"=.; }",
        );
        let kept = [".boot", ".table.1", ".sorted", ".other"].map(|name| rules.keeps(name));
        assert_eq!(kept, [true, true, true, false]);
        assert!(rules.assigned_symbols().eq(["f", "d", "a"]));
    }
}
