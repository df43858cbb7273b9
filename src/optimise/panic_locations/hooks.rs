//! Finds out whether the standard library alone sees a panic's location.

use crate::llvm::{Module, Value};
use crate::names::plain_path;

/// The function that calls the hook, under each of its names.
const CALLERS: [&str; 2] = ["panic_with_hook", "rust_panic_with_hook"];

/// Whether `std` handles panics, and nothing can give it a hook. Its own hook keeps no pointer.
/// Inlining would hide who uses the hook, so this is asked before any.
pub fn only_std_handles_panics(module: &Module<'_>) -> bool {
    let is_one_of = |symbol: &str, names: &[&str]| {
        symbol.contains("panicking")
            && matches!(&plain_path(symbol)[..], [krate, module, name, ..]
                if krate == "std" && module == "panicking" && names.contains(&name.as_str()))
    };
    let mut hooks = module
        .globals()
        .filter(|it| is_one_of(&it.name(), &["HOOK"]));
    let (Some(hook), None) = (hooks.next(), hooks.next()) else {
        return false;
    };
    let mut users: Vec<Value<'_>> = hook.value().users();
    while let Some(user) = users.pop() {
        match user.function() {
            Some(function) if is_one_of(&function.name(), &CALLERS) => {}
            None if user.is_expression() => users.extend(user.users()),
            _ => return false,
        }
    }
    hook.is_local()
}
