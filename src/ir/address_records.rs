//! Bounds the debug records in one function whose value is one global's address.
//!
//! LLVM ties them all to the register that holds the address, and repeats them all wherever it
//! loads that register again. In a long function with many calls, that is most of the build's time.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

const START: &str = "    #dbg_value(ptr @";
const MOST_RECORDS: usize = 128;

/// After the bound, such a variable is shown as optimised out.
pub fn bound_address_records(ir: &str) -> Cow<'_, str> {
    let (mut out, mut copied, mut offset) = (String::new(), 0, 0);
    let mut counts = FxHashMap::<&str, usize>::default();
    for line in ir.split_inclusive('\n') {
        if line.starts_with("define ") {
            counts.clear();
        } else if let Some((global, _)) =
            line.strip_prefix(START).and_then(|it| it.split_once(", !"))
        {
            let count = counts.entry(global).or_default();
            *count += 1;
            // A name in quotes may have been cut short.
            if *count > MOST_RECORDS && global.starts_with('"') == global.ends_with('"') {
                out.extend([&ir[copied..offset + START.len() - 1], "poison"]);
                copied = offset + START.len() + global.len();
            }
        }
        offset += line.len();
    }
    match copied {
        0 => ir.into(),
        _ => (out + &ir[copied..]).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_and_global_has_its_own_bound() {
        let record =
            |value: &str| format!("    #dbg_value(ptr {value}, !1, !DIExpression(), !2)\n");
        let function = |last| {
            let first = record("@a").repeat(MOST_RECORDS) + &record("@b");
            format!("define void @f() {{\n{first}{}}}\n", record(last)).repeat(2)
        };
        assert_eq!(bound_address_records(&function("@a")), function("poison"));
    }
}
