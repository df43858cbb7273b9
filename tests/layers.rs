//! Each top-level module of both crates imports only what its row allows.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Each module, the lowest first, and those that it may import.
type Layers = &'static [(&'static str, &'static str)];

/// Any module of the library may import these, which import nothing. Only `error` may import the others.
const PLAIN: &str = "cores error graph names records statements target template unwind work";

#[rustfmt::skip]
const LIBRARY: Layers = &[
    ("error", ""),
    ("cache", ""),
    ("image", ""),
    ("verify", "image"),
    ("ir", ""),
    ("llvm", ""),
    ("reference", "image"),
    ("request", "cache reference ir llvm"),
    ("linker", "image request"),
    ("analysis", "ir"),
    ("check", "ir"),
    ("marks", "llvm analysis"),
    ("measure", "cache ir llvm"),
    ("stack", "cache verify ir llvm request analysis measure"),
    ("gather", "cache llvm request marks reference"),
    ("protect", "llvm request marks gather"),
    ("optimise", "cache image reference ir llvm request analysis marks measure stack"),
    ("share", "ir llvm request analysis check marks measure stack"),
    ("asm", "llvm request analysis marks"),
    ("codegen", "ir llvm request measure optimise share asm"),
    ("emit", "image request gather"),
    ("stock", "image reference llvm request linker gather emit"),
    ("inspect", "image verify"),
    ("flash", "image request"),
    ("pipeline", "cache reference image verify llvm request linker measure gather protect optimise share codegen emit stock"),
];

#[rustfmt::skip]
const COMMAND: Layers = &[
    ("host", ""),
    ("artifact", "host"),
    ("subprocess", "host"),
    ("ui", "host artifact subprocess"),
    ("cli", "host ui"),
    ("cargo", "host artifact subprocess ui cli"),
    ("stand_ins", "host artifact subprocess ui cargo"),
    ("commands", "host artifact subprocess ui cli cargo stand_ins"),
];

/// Folders that may import less than their module: all that they may name in their own crate.
#[rustfmt::skip]
const PARTS: Layers = &[
    ("share/find", "ir analysis graph target work share::find"),
    ("share/plan", "ir analysis graph names records target share::find share::plan"),
    ("share/rewrite", "ir analysis graph names records share::find share::plan share::rewrite"),
    ("asm/check", "asm::check asm::isa::Isa asm::Isa"),
    ("asm/isa", "target asm::isa"),
    ("asm/listing", "error llvm request analysis graph marks names statements target asm::isa asm::listing asm::Assemble"),
    ("asm/tidy", "request asm::isa asm::listing asm::tidy asm::print asm::Goal asm::Job"),
];

/// A file without its tests and comments.
struct Source {
    /// From the crate's `src`, with `/` and without `.rs`.
    name: String,
    code: String,
}

fn sources(folder: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let (mut pending, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        if stem.ends_with("tests") || ["synthetic", "mutation", "calibration"].contains(&stem) {
            continue;
        } else if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|it| it.unwrap().path()));
        } else if path.extension().is_some_and(|end| end == "rs") {
            let name: PathBuf = path.strip_prefix(&root).unwrap().with_extension("");
            let parts: Vec<_> = name.iter().map(|part| part.to_str().unwrap()).collect();
            sources.push(Source::new(
                &parts.join("/"),
                &fs::read_to_string(&path).unwrap(),
            ));
        }
    }
    sources
}

impl Source {
    fn new(name: &str, text: &str) -> Self {
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        Self {
            name: name.to_owned(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    fn module(&self) -> &str {
        self.name.split('/').next().unwrap()
    }

    fn is_in(&self, folder: &str) -> bool {
        self.name == folder || self.name.starts_with(&format!("{folder}/"))
    }

    /// Each path that starts with `crate` or `super`, from the crate's root.
    fn imports(&self) -> BTreeSet<String> {
        let here: Vec<_> = self.name.split('/').filter(|&part| part != "mod").collect();
        let mut found = BTreeSet::new();
        for start in ["crate::", "super::"] {
            for (at, _) in self.code.match_indices(start) {
                if !self.code[..at].ends_with("::") {
                    read_tree(&self.code[at..], here.clone(), &mut found);
                }
            }
        }
        found
    }
}

/// Reads `a::b` or `a::{b, c::d}` from the start of `text`, and returns the rest.
fn read_tree<'t>(
    mut text: &'t str,
    mut path: Vec<&'t str>,
    found: &mut BTreeSet<String>,
) -> &'t str {
    loop {
        if let Some(mut rest) = text.strip_prefix('{') {
            loop {
                rest = rest.trim_start_matches([',', ' ', '\n']);
                if let Some(after) = rest.strip_prefix('}') {
                    return after;
                }
                rest = read_tree(rest, path.clone(), found);
                rest = &rest[rest.find([',', '}']).unwrap()..];
            }
        }
        let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        match word {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" | "" => {}
            _ => path.push(word),
        }
        match rest.strip_prefix("::") {
            Some(rest) => text = rest,
            None => {
                found.insert(path.join("::"));
                return rest;
            }
        }
    }
}

/// `allowed` lists paths, each of which admits all that is under it.
fn forbidden(source: &Source, allowed: &str) -> Vec<String> {
    let is_allowed = |path: &String| {
        let mut starts = allowed.split_whitespace();
        starts.any(|start| path == start || path.starts_with(&format!("{start}::")))
    };
    let paths = source
        .imports()
        .into_iter()
        .filter(|path| !is_allowed(path));
    paths
        .map(|path| format!("{} imports {path}", source.name))
        .collect()
}

fn faults(sources: &[Source], plain: &str, layers: Layers) -> Vec<String> {
    let mut faults = Vec::new();
    for (row, (module, allowed)) in layers.iter().enumerate() {
        let is_below = |name: &&str| layers[..row].iter().any(|lower| lower.0 == *name);
        let higher = allowed.split_whitespace().filter(|name| !is_below(name));
        faults.extend(higher.map(|name| format!("{name} is not below {module}")));
    }
    for source in sources
        .iter()
        .filter(|it| !["lib", "main"].contains(&it.module()))
    {
        let own = source.module();
        faults.extend(match layers.iter().find(|layer| layer.0 == own) {
            Some((_, allowed)) => forbidden(source, &format!("{own} {plain} {allowed}")),
            None if plain.split_whitespace().any(|name| name == own) => forbidden(source, own),
            None => vec![format!("{own} has no layer")],
        });
    }
    faults
}

/// The files that hold one of `words`.
fn holding(sources: &[Source], words: &[&str]) -> Vec<String> {
    let found = sources
        .iter()
        .filter(|it| words.iter().any(|word| it.code.contains(word)));
    found.map(|source| source.name.clone()).collect()
}

#[test]
fn the_library_has_layers() {
    assert_eq!(faults(&sources("src"), PLAIN, LIBRARY), [""; 0]);
}

#[test]
fn the_command_has_layers() {
    assert_eq!(
        faults(&sources("cargo-subcommand/src"), "", COMMAND),
        [""; 0]
    );
}

#[test]
fn the_parts_that_work_on_plain_data_import_nothing_else() {
    let sources = sources("src");
    for (folder, allowed) in PARTS {
        let inside: Vec<_> = sources.iter().filter(|it| it.is_in(folder)).collect();
        assert!(!inside.is_empty(), "{folder}");
        let faults: Vec<_> = inside
            .iter()
            .flat_map(|it| forbidden(it, allowed))
            .collect();
        assert_eq!(faults, [""; 0]);
    }
}

#[test]
fn each_kind_of_knowledge_has_one_home() {
    let (library, command) = (sources("src"), sources("cargo-subcommand/src"));
    let outside = |home: &str, words: &[&str]| {
        let mut names = holding(&library, words);
        assert!(!names.is_empty(), "{words:?}");
        names.retain(|name| !name.starts_with(home));
        names
    };
    let triples = [
        "\"thumb",
        "\"riscv",
        "\"wasm32",
        "\"x86_64-",
        "\"aarch64-",
        "-linux",
    ];
    assert_eq!(outside("target/", &triples), [""; 0]);
    assert_eq!(holding(&command, &triples), [""; 0]);
    assert_eq!(outside("llvm/", &["inkwell", "unsafe {"]), [""; 0]);
    assert_eq!(outside("graph/", &["petgraph"]), [""; 0]);
    let mut of_system = holding(&command, &["std::os::", "rustix", "signal_hook", "/proc/"]);
    of_system.sort();
    assert_eq!(of_system, ["host/mod", "host/unix"]);
}

#[test]
fn a_cycle_a_forbidden_import_and_a_new_module_are_all_noticed() {
    let layers: Layers = &[("low", "high"), ("side", ""), ("high", "low")];
    let sources = [
        Source::new("high/mod", "use crate::{low::{self, A as B},\n side::C};"),
        Source::new(
            "side/deep/file",
            "fn f() { super::super::super::high::g() }",
        ),
        Source::new("plain", "// crate::high\nuse crate::low;"),
        Source::new("new", ""),
    ];
    let expected = [
        "high is not below low",
        "high/mod imports side::C",
        "side/deep/file imports high::g",
        "plain imports low",
        "new has no layer",
    ];
    assert_eq!(faults(&sources, "plain", layers), expected);
}
