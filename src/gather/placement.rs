//! Marks the code that may lie in other memory than the rest, for all later stages.

use std::collections::BTreeSet;

use super::Inputs;
use crate::error::Result;
use crate::llvm::{Global, LazyModule, Module};
use crate::names::Pattern;
use crate::request::scripts::rules::PickedSections;
use crate::request::{Link, Reporter};

/// A function whose section a linker script picks by name gets that as its `link_section`.
pub(super) fn name_picked_sections<'s>(
    module: &Module<'_>,
    scripts: impl Iterator<Item = &'s str>,
) -> Result<()> {
    let picked = PickedSections::of(scripts);
    for function in module
        .globals()
        .filter(|global| global.is_function() && global.is_definition())
    {
        let section = input_section(function);
        if !function.has_section() && picked.has(&section) {
            function.set_section(&section)?;
        }
    }
    Ok(())
}

/// The section that a function has in the object.
pub(super) fn input_section(function: Global<'_>) -> String {
    let heat = if function.has_attribute("cold") {
        ".unlikely"
    } else {
        ""
    };
    (function.section()).map_or_else(|| format!(".text{heat}.{}", function.name()), String::from)
}

/// A function that is placed in RAM may run while flash is off, so no caller may take a copy of it.
/// In a build without LTO it is safe from other crates even if it lacks `#[inline(never)]`.
pub(super) fn keep_placed_code_in_place(module: &Module<'_>) {
    let is_placed = |function: Global<'_>| function.section().is_some_and(|name| name != ".text");
    for function in module.globals().filter(|global| global.is_function()) {
        if is_placed(function) && !function.has_attribute("alwaysinline") {
            function.add_attribute("noinline");
        }
    }
}

/// Without LTO, a script's `KEEP` saves a public item that nothing uses, even if it lacks `#[used]`.
pub(super) fn kept_by_scripts(module: &LazyModule<'_>, link: &Link<'_>) -> Vec<String> {
    let is_kept = |global: &Global<'_>| {
        !link.profile.has_lto
            && !global.is_local()
            && (global.section()).is_some_and(|section| link.rules.keeps(&section))
    };
    let kept = module.globals().filter(is_kept);
    kept.map(|global| global.name().into()).collect()
}

/// All bitcode becomes one object, so a rule that picks a crate's file picks nothing.
pub(super) fn warn_of_file_patterns(inputs: &Inputs, link: &Link<'_>, reporter: &Reporter<'_>) {
    // A stock build with LTO has one object too.
    if link.profile.has_lto {
        return;
    }
    let matches = |pattern: &str, name: &str| Pattern::of_linker(pattern).matches(name);
    let picks = |pattern: &str, path: &str, member: &str| match pattern.split_once(':') {
        Some((archive, "")) => matches(archive, path),
        Some((archive, object)) => matches(archive, path) && matches(object, member),
        None => matches(pattern, path) || !member.is_empty() && matches(pattern, member),
    };
    let patterns: BTreeSet<&str> = link.rules.file_patterns().collect();
    for pattern in patterns {
        let picked = inputs.bitcode().find(|(file, part)| {
            picks(pattern, &file.path.to_string_lossy(), &part.name)
                && !picks(pattern, "/program.o", "")
        });
        if let Some((file, _)) = picked {
            reporter.warn(format!(
                "the linker script's pattern `{pattern}` no longer picks `{}`, whose code is now \
                 part of one object\nList that crate under `native-crates` in outline.toml.",
                file.path.file_name().unwrap_or_default().display()
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::llvm::{Context, TargetSettings};

    #[test]
    fn only_a_function_that_a_script_picks_gains_a_section() {
        TargetSettings::for_tests("thumbv7m-none-eabi");
        let context = Context::new();
        let ir = "define void @flash_write() { ret void }\ndefine void @other() { ret void }\n\
                  define void @flash_write_own() section \".ram\" { ret void }";
        for pattern in [".text.*flash_write*", "*flash_write*", ".*flash_write"] {
            let module = context.parse(ir).unwrap();
            let script = format!(".data : {{ *({pattern}) }} > RAM .text : {{ *(.text .text.*) }}");
            super::name_picked_sections(&module, [&*script].into_iter()).unwrap();
            super::keep_placed_code_in_place(&module);
            let sections: Vec<_> = module
                .globals()
                .map(|function| function.section().unwrap_or_default())
                .collect();
            assert_eq!(sections, [".text.flash_write", "", ".ram"]);
            let stays = module.globals().map(|f| f.has_attribute("noinline"));
            assert!(stays.eq([true, false, true]));
        }
    }
}
