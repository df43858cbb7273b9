//! Finds the steps that would make a program smaller, with what each saves as far as the image tells.

mod calls;

use indexmap::IndexMap;

use super::attribution::Attribution;
use super::causes::Cause;
use super::constants::{self, Content};
use super::image::Image;
use super::paths::store_of;
use super::rows::{Advice, Basis};
use crate::names::is_panic_handler;
use crate::records::AdviceKind;
use crate::records::decisions::Settings;

pub(super) fn of(
    all: &Attribution<'_>,
    image: &Image<'_>,
    settings: Option<&Settings>,
) -> Vec<Advice> {
    let functions = all.anatomy.parts.iter().filter(|it| it.is_function);
    let code: u64 = functions.map(|it| it.flash_bytes()).sum();
    let mut advice = Vec::from_iter(settings.into_iter().flat_map(|it| on_settings(it, code)));
    advice.extend(silent_panics(all));
    advice.extend(remapped_paths(all));
    advice.extend(stripped_module(image));
    advice.extend(calls::of(all));
    advice
}

fn new(kind: AdviceKind, basis: Basis, bytes: u64, [title, how, price]: [&str; 3]) -> Advice {
    Advice {
        kind,
        bytes,
        basis,
        title: title.to_owned(),
        how: how.to_owned(),
        price: price.to_owned(),
        profile: Vec::new(),
        sites: Vec::new(),
    }
}

/// Until they are measured, these save the share of the `code` that is usual.
fn on_settings(settings: &Settings, code: u64) -> Vec<Advice> {
    let estimated = |kind, percent: u64, words: [&str; 3]| {
        new(kind, Basis::Estimated, code * percent / 100, words)
    };
    let in_profile = |kind, percent, keys: &[(bool, &str)], title, price| {
        let profile = Vec::from_iter(keys.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        let keys = Vec::from_iter(profile.iter().map(|it| format!("`{it}`"))).join(", ");
        let how = format!("In the profile in Cargo.toml, set {keys}.");
        let advice = estimated(kind, percent, [title, &how, price]);
        (!profile.is_empty()).then_some(Advice { profile, ..advice })
    };
    let level = &*settings.opt_level;
    let size = [
        (level != "z", "opt-level = \"z\""),
        (!settings.has_fat_lto, "lto = \"fat\""),
        (!settings.has_one_unit, "codegen-units = 1"),
    ];
    let (percent, price) = match level {
        "z" => (2, "The build takes longer."),
        "s" => (8, "The code can run more slowly."),
        _ => (
            25,
            "The code runs more slowly. A hot crate can keep its level in `[profile.release.package.NAME]`.",
        ),
    };
    let checks = [
        (settings.has_debug_assertions, "debug-assertions = false"),
        (settings.has_overflow_checks, "overflow-checks = false"),
    ];
    let steps = [
        in_profile(
            AdviceKind::OptLevel,
            percent,
            &size,
            "Optimise for size",
            price,
        ),
        in_profile(
            AdviceKind::Checks,
            10,
            &checks,
            "Turn off the checks of a debug build",
            "A mistake that they would catch goes unnoticed.",
        ),
        in_profile(
            AdviceKind::Abort,
            10,
            &[(settings.unwinds, "panic = \"abort\"")],
            "Abort on a panic",
            "A panic runs no destructors, and cannot be caught.",
        ),
        settings.has_frame_pointers.then(|| {
            let how = "In outline.toml, set `trade-offs.omit-frame-pointers = true`.";
            let price = "A backtrace then needs unwind info, which debuggers and probe-rs have.";
            estimated(
                AdviceKind::FramePointers,
                2,
                ["Omit frame pointers", how, price],
            )
        }),
        (!settings.has_max_preset).then(|| {
            let how = "Build with `--preset max`, or set `preset = \"max\"` in outline.toml.";
            let price = "The link takes longer, and a few more instructions run.";
            estimated(AdviceKind::Preset, 3, ["Use the preset `max`", how, price])
        }),
    ];
    steps.into_iter().flatten().collect()
}

fn flash_of(parts: &[usize], all: &Attribution<'_>) -> u64 {
    parts
        .iter()
        .map(|&it| all.anatomy.parts[it].flash_bytes())
        .sum()
}

/// All that only panics use goes, and so does about half of the code that starts them.
fn silent_panics(all: &Attribution<'_>) -> Option<Advice> {
    let parts = &all.anatomy.parts;
    let has_std = all
        .parts
        .iter()
        .any(|it| it.crate_name.as_deref() == Some("std"));
    let lost = all
        .anatomy
        .lost_without(|user, edge| all.cause_of_use(user, edge) == Cause::Panics);
    let is_text = |&it: &usize| {
        parts[it].symbol.is_none() && constants::content(parts[it].contents) != Content::Other
    };
    if has_std || !lost.iter().any(is_text) {
        return None;
    }
    let stays = all
        .anatomy
        .graph
        .nodes()
        .filter(|it| lost.binary_search(it).is_err());
    let starts: u64 = stays
        .filter_map(|it| all.bytes_by_cause(it).get(&Cause::Panics).copied())
        .sum();
    let words = [
        "Use a panic handler that prints nothing",
        "Use the crate `panic-halt` or `panic-reset`, or a `#[panic_handler]` that ignores its argument.",
        "A panic no longer tells its message or its line. A debugger still shows where it came from.",
    ];
    let mut advice = new(
        AdviceKind::SilentPanics,
        Basis::Estimated,
        flash_of(&lost, all) + starts / 2,
        words,
    );
    let functions = all.naming.info.functions.iter();
    let handler = functions
        .filter_map(|it| Some((it.symbol.as_deref()?, it)))
        .find(|it| is_panic_handler(it.0));
    (advice.sites).extend(handler.map(|(symbol, it)| all.naming.site(symbol, it, it.declared)));
    Some(advice)
}

/// Where the names are packed, each folder is stored once, and there is nothing to gain.
fn remapped_paths(all: &Attribution<'_>) -> Option<Advice> {
    let mut by_folder: IndexMap<String, u64> = IndexMap::new();
    let paths = all
        .anatomy
        .parts
        .iter()
        .zip(&all.parts)
        .filter(|it| it.1.cause == Cause::Paths);
    for (part, _) in paths {
        let path = constants::text(part.contents).replace('\\', "/");
        // The standard library's paths are fixed when it is built.
        let store = store_of(&path)
            .filter(|it| !it.starts_with("/rust") && path.matches(".rs").count() == 1);
        store.inspect(|it| *by_folder.entry((*it).to_owned()).or_default() += it.len() as u64);
    }
    let flag = |folder: &String| {
        let starts = [
            ("/lib/rustlib/", "$(rustc --print sysroot)"),
            ("/.cargo/", "$HOME"),
            ("/registry/src/", "$CARGO_HOME"),
            ("/git/checkouts/", "$CARGO_HOME"),
        ];
        let shown = |&(part, before): &(&str, &str)| {
            Some(format!("{before}{}", &folder[folder.rfind(part)?..]))
        };
        let shown = starts.iter().find_map(shown).unwrap_or_default();
        format!("`--remap-path-prefix={shown}=`")
    };
    let flags = Vec::from_iter(by_folder.keys().map(flag)).join(" and ");
    let how = format!(
        "Add {flags} to the `rustflags` in .cargo/config.toml, and write out what starts with `$`."
    );
    let words = [
        "Shorten the paths of source files",
        &how,
        "A debugger must be told where the sources of those crates are.",
    ];
    (!by_folder.is_empty()).then(|| {
        new(
            AdviceKind::RemapPaths,
            Basis::Counted,
            by_folder.values().sum(),
            words,
        )
    })
}

/// Only a WebAssembly module's size includes its debug info.
fn stripped_module(image: &Image<'_>) -> Option<Advice> {
    let debug = image
        .sections
        .iter()
        .filter(|it| it.name.starts_with(".debug_"));
    let words = [
        "Strip the module's debug info",
        "In the profile in Cargo.toml, set `strip = \"debuginfo\"`.",
        "A debugger shows no source for it.",
    ];
    let bytes = debug.map(|it| it.flash_bytes).sum();
    (image.is_wasm).then(|| new(AdviceKind::Strip, Basis::Counted, bytes, words))
}
