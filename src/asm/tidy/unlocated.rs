//! Gives a copy or a constant the line of the instruction before it in its block.
//!
//! LLVM does so too, and counts it to that instruction's scope, unless a label for the debug info
//! happens to stand between them. It then states line 0, with the file and the column that were in force.

pub(crate) fn continue_lines(text: &str) -> String {
    let (mut out, mut last) = (String::with_capacity(text.len()), None::<Vec<&str>>);
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let Some(directive) = line.strip_prefix("\t.loc\t") else {
            last = last.filter(|_| line.starts_with('\t') || line.starts_with(".Ltmp"));
            out += line;
            continue;
        };
        let mut words = Vec::from_iter(directive.split_whitespace());
        if let ([file, "0", column, ..], Some(last)) = (&words[..], &last)
            && (*column != "0" && last.first() == Some(file) && last.get(2) == Some(column))
            // A literal pool has no line.
            && (lines.clone().find(|it| !it.starts_with(".Ltmp")))
                .is_some_and(|it| it.starts_with('\t') && !it.starts_with("\t."))
        {
            words[1] = last[1];
            words.extend(last.iter().skip_while(|&&it| it != "discriminator").take(2));
        }
        out += &format!("\t.loc\t{}\n", words.join(" "));
        last = Some(words);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::continue_lines;

    #[test]
    fn a_line_goes_on_within_its_block_alone() {
        let text = |between: &str, second: &str| {
            format!(
                "\t.loc\t9 20 5 discriminator 7\n\tadds\tr0, #1\n{between}\n\t.loc\t{second}\n\tmov\tr1, r0\n"
            )
        };
        assert_eq!(
            continue_lines(&text(".Ltmp1:", "9 0 5 is_stmt 0")),
            text(".Ltmp1:", "9 20 5 is_stmt 0 discriminator 7")
        );
        // Another block, an instruction that stands for several lines, and data.
        let pool = text(".Ltmp1:", "9 0 5\n\t.p2align\t2");
        for same in [text(".LBB0_1:", "9 0 5"), text(".Ltmp1:", "9 0 0"), pool] {
            assert_eq!(continue_lines(&same), same);
        }
    }
}
