//! Pairs a function that is stored as an argument of `format_args!` with its placeholders.
//!
//! The arguments are an array on the stack, each a value's address and a function. The array's address
//! is only ever passed or stored right after that of the template.

use super::template::{self, Options};
use crate::llvm::{Operation, Value};

/// How many phis, selects and calls an address may pass through.
const DEEPEST: usize = 4;

/// The options that the function stored to `address` is called with. `None` if that is no argument.
pub fn options_at(address: Value<'_>, word: i64) -> Option<Options> {
    let (array, offset) = address.base_and_offset();
    let bytes = array.slot_bytes()? as i64;
    if bytes % (2 * word) != 0 || offset % (2 * word) != word {
        return None;
    }
    let (count, index) = (bytes / (2 * word), offset / (2 * word));
    let mut templates = Vec::new();
    for template in templates_beside(array, word, DEEPEST)? {
        add_choices(template, DEEPEST, &mut templates)?;
    }
    let of_template = |template: Value<'_>| {
        let all = template::options_by_argument(
            &template.as_address()?.constant_bytes()?,
            count as usize,
        )?;
        all.get(index as usize).copied()
    };
    let each = templates.into_iter().map(of_template);
    each.reduce(|a, b| Some(a?.or(b?)))?
}

fn templates_beside(array: Value<'_>, word: i64, depth: usize) -> Option<Vec<Value<'_>>> {
    let further = |holder| templates_beside(holder, word, depth.checked_sub(1)?);
    let mut templates = Vec::new();
    for (user, place) in array.uses() {
        match user.operation()? {
            Operation::Store if place == 1 => {}
            Operation::Store => templates.push(stored_before(user, word)?),
            Operation::Call if user.is_lifetime_marker() => {}
            Operation::Call => {
                let before = place.checked_sub(1).and_then(|it| user.operands().nth(it));
                match before.filter(|&it| may_be_template(it)) {
                    Some(template) => templates.push(template),
                    // LLVM has moved a template that all calls share into the callee.
                    None => templates.extend(further(user.receiver(place)?.value())?),
                }
            }
            Operation::Phi | Operation::Select => {
                // Where calls were merged, the template is chosen in the same way as the array.
                let all = further(user)?;
                let chosen = |it| user.same_choice(place, it).unwrap_or(it);
                templates.extend(all.into_iter().map(chosen));
            }
            _ if user.is_cast_to_integer() => {
                templates.extend(further(user)?);
            }
            _ if user.as_offset().is_some() && is_only_written(user) => {}
            _ => return None,
        }
    }
    Some(templates)
}

fn may_be_template(value: Value<'_>) -> bool {
    value.is_pointer() && (value.as_global().is_some() || value.choices().is_some())
}

fn is_only_written(address: Value<'_>) -> bool {
    address.uses().into_iter().all(|(user, place)| {
        user.as_store().is_some() && place == 1
            || user.as_offset().is_some() && is_only_written(user)
    })
}

/// What the same block stores one word lower.
fn stored_before(store: Value<'_>, word: i64) -> Option<Value<'_>> {
    let (base, offset) = store.as_store()?.1.base_and_offset();
    let stores = store.neighbours().filter_map(Value::as_store);
    let mut lower = stores.filter(|(_, to)| to.base_and_offset() == (base, offset - word));
    let (template, _) = lower.next()?;
    lower.all(|it| it.0 == template).then_some(template)
}

fn add_choices<'m>(value: Value<'m>, depth: usize, all: &mut Vec<Value<'m>>) -> Option<()> {
    match value.choices() {
        Some(choices) => {
            (choices.into_iter()).try_for_each(|it| add_choices(it, depth.checked_sub(1)?, all))
        }
        None => {
            all.push(value);
            Some(())
        }
    }
}
