//! Shortens long names for a list.

const LONGEST: usize = 100;

/// First the type arguments lose their modules, and then the name loses its middle.
pub fn short(name: &str) -> String {
    if name.chars().count() <= LONGEST {
        return name.to_owned();
    }
    let (mut text, mut depth, mut word_start) = (String::new(), 0, 0);
    // The brackets at the start of a method's name hold its type, which keeps its path.
    let mut outer = i32::from(name.starts_with('<'));
    for (at, letter) in name.char_indices() {
        match letter {
            '<' => depth += 1,
            '>' if !text.ends_with('-') => {
                depth -= 1;
                outer = outer.min(depth);
            }
            _ => {}
        }
        text.push(letter);
        // A closure is known only by the function that it is in.
        if text.ends_with("::") && depth > outer && !name[at + 1..].starts_with('{') {
            text.truncate(word_start);
        } else if !letter.is_alphanumeric() && !"_:{#}".contains(letter) {
            word_start = text.len();
        }
    }
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= LONGEST {
        return text;
    }
    let (start, end) = (
        LONGEST * 2 / 3,
        letters.len() - (LONGEST - LONGEST * 2 / 3 - 1),
    );
    letters[..start]
        .iter()
        .chain(&['…'])
        .chain(&letters[end..])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn a_long_name_keeps_its_path_and_its_end() {
        let module = "a_rather_long_module::".repeat(3);
        let name =
            format!("<hal::Uart<{module}Pin, {module}Dma> as io::Write>::write::<{module}Mode>");
        assert_eq!(
            short(&name),
            "<hal::Uart<Pin, Dma> as io::Write>::write::<Mode>"
        );
        let cut = short(&format!("{}::end", "é".repeat(200)));
        assert!(cut.chars().count() == 100 && cut.contains('…') && cut.ends_with("::end"));
        let task = format!("Task<F>::poll::<{module}{module}blink::{{async_fn_env#0}}>");
        assert_eq!(short(&task), "Task<F>::poll::<blink::{async_fn_env#0}>");
        assert_eq!(short("a::B<c::D>"), "a::B<c::D>");
    }
}
