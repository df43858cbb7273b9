//! Lays the variables out. Those that lie apart keep the stock order, since another program may find
//! them by their addresses. The rest go from the most aligned to the least, which leaves little padding.

use std::cmp::Reverse;

use crate::llvm::{Global, Module};

/// The module's text. LLVM's interface cannot move a variable, but it emits them in the text's order.
/// `placed_at` has the stock address of each that lies apart.
pub fn print_in_order(module: &Module<'_>, placed_at: impl Fn(&str) -> Option<u64>) -> String {
    let text = module.print();
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let definitions = (0..lines.len()).filter(|&line| lines[line].starts_with('@'));
    let variables = definitions.zip(module.globals().filter(|it| it.is_variable()));
    let (mut placed, mut free) = (Vec::new(), Vec::new());
    // Nameless variables are numbered in order.
    for (line, variable) in variables.filter(|(_, it)| it.is_definition() && !it.name().is_empty())
    {
        match placed_at(&variable.name()) {
            Some(address) => placed.push((address, line)),
            // A `link_section` may be a list whose order matters.
            None if variable.is_mutable_static() && !variable.has_section() => {
                free.push((packing_rank(variable), line));
            }
            None => {}
        }
    }
    sort(&mut lines, placed);
    sort(&mut lines, free);
    lines.concat()
}

/// Orders some of the lines among themselves. `chosen` has their keys and ascending numbers.
fn sort(lines: &mut [&str], mut chosen: Vec<(impl Ord, usize)>) {
    let places: Vec<usize> = chosen.iter().map(|it| it.1).collect();
    chosen.sort();
    let ordered: Vec<&str> = chosen.iter().map(|it| lines[it.1]).collect();
    for (place, line) in places.into_iter().zip(ordered) {
        lines[place] = line;
    }
}

fn packing_rank(variable: Global<'_>) -> (Reverse<u64>, bool) {
    let alignment = variable.alignment().max(1);
    let leaves_gap = (variable.variable_bytes()).is_some_and(|it| it % alignment != 0);
    (Reverse(alignment), leaves_gap)
}

#[cfg(test)]
mod tests {
    use super::print_in_order;
    use crate::llvm::{Context, Llvm};

    #[test]
    fn plain_variables_are_packed_and_placed_ones_keep_the_stock_order() {
        let ir = r#"@byte = global i8 0, align 1
            @0 = private global i8 0, align 1
            @listed = global i8 0, section "list", align 1
            @odd = global [5 x i8] zeroinitializer, align 4
            @text = constant i64 0, align 8
            @word = global i32 0, align 4
            @wide = global i64 0, align 8
            @second = global i64 0, align 8
            @first = global i8 0, align 1
            @other = alias i8, ptr @byte"#;
        Llvm::for_tests();
        let context = Context::new();
        let placed_at = |name: &str| {
            ["first", "second"]
                .iter()
                .zip(0..)
                .find(|it| *it.0 == name)
                .map(|it| it.1)
        };
        let text = print_in_order(&context.parse(ir).unwrap(), placed_at);
        let names = text
            .lines()
            .filter_map(|it| it.strip_prefix('@')?.split(' ').next());
        assert_eq!(
            Vec::from_iter(names).join(" "),
            "wide 0 listed word text odd byte first second other"
        );
        context.parse(&text).unwrap();
    }
}
