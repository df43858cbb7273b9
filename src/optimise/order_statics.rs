//! Lays the variables out from the most aligned to the least, so that little RAM goes to padding.

use std::cmp::Reverse;

use crate::llvm::{Global, Module};

/// The module's text. LLVM's interface cannot move a variable, but it emits them in the text's order.
pub fn print_in_order(module: &Module<'_>) -> String {
    let text = module.print();
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let variables = module.globals().filter(|it| it.is_variable());
    let definitions = (0..lines.len()).filter(|&line| lines[line].starts_with('@'));
    let movable = definitions.zip(variables).filter(|it| may_move(it.1));
    let (places, variables): (Vec<usize>, Vec<Global<'_>>) = movable.unzip();

    let mut ordered: Vec<_> = variables.iter().zip(&places).collect();
    ordered.sort_by_key(|(variable, _)| {
        let alignment = variable.alignment().max(1);
        let leaves_gap = variable
            .variable_bytes()
            .is_some_and(|it| it % alignment != 0);
        (Reverse(alignment), leaves_gap)
    });
    let ordered: Vec<&str> = ordered.into_iter().map(|it| lines[*it.1]).collect();
    for (place, line) in places.into_iter().zip(ordered) {
        lines[place] = line;
    }
    lines.concat()
}

/// A `link_section` may be a list whose order matters, and nameless variables are numbered in order.
fn may_move(variable: Global<'_>) -> bool {
    variable.is_mutable_static()
        && variable.is_definition()
        && !variable.has_section()
        && !variable.name().is_empty()
}

#[cfg(test)]
mod tests {
    use super::print_in_order;
    use crate::llvm::{Context, Llvm};

    #[test]
    fn only_plain_variables_move() {
        let ir = r#"@byte = global i8 0, align 1
            @0 = private global i8 0, align 1
            @listed = global i8 0, section "list", align 1
            @odd = global [5 x i8] zeroinitializer, align 4
            @text = constant i64 0, align 8
            @word = global i32 0, align 4
            @wide = global i64 0, align 8
            @other = alias i8, ptr @byte"#;
        Llvm::for_tests();
        let context = Context::new();
        let text = print_in_order(&context.parse(ir).unwrap());
        let names = text
            .lines()
            .filter_map(|it| it.strip_prefix('@')?.split(' ').next());
        assert_eq!(
            Vec::from_iter(names).join(" "),
            "wide 0 listed word text odd byte other"
        );
        context.parse(&text).unwrap();
    }
}
