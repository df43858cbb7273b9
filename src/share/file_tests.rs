//! Runs the cases in `tests/ir`, whose README describes their directives.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::ir::{Function, Module, Text, text};
use crate::llvm::{Context, OptLevel, TargetSettings};
use crate::request::Options;
use crate::synthetic::{Batch, Host, with_wiped_slots};

#[test]
fn every_case_holds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir");
    let prelude = fs::read_to_string(folder.join("prelude.inc")).unwrap();
    let host = Host::new();
    let (mut cases, mut failed) = (0, Vec::new());
    for path in fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.extension().unwrap() == "ll" {
            for case in fs::read_to_string(&path).unwrap().split("; case: ").skip(1) {
                let (title, source) = case.split_once('\n').unwrap();
                cases += 1;
                if catch_unwind(|| check(&host, &format!("{source}\n{prelude}"))).is_err() {
                    println!("^ in {}: {title}\n", path.display());
                    failed.push(title.to_owned());
                }
            }
        }
    }
    assert!(cases > 0 && failed.is_empty(), "{failed:#?}");
}

fn check(host: &Host, source: &str) {
    let directives: Vec<(&str, &str)> = source
        .lines()
        .filter_map(|line| line.strip_prefix("; ")?.split_once(": "))
        .collect();
    let values = |name: &'static str| {
        directives
            .iter()
            .filter(move |(key, _)| *key == name)
            .map(|(_, value)| *value)
    };
    let mut options = Options {
        share_everything: true,
        rounds: 2,
        ..Options::default()
    };
    for only in values("only") {
        for technique in ["functions", "alignment", "regions"] {
            options
                .set(
                    &format!("techniques.{technique}"),
                    &only.contains(technique).to_string(),
                )
                .unwrap();
        }
    }
    for (key, value) in values("set").map(|setting| setting.split_once('=').unwrap()) {
        options.set(key, value).unwrap();
    }
    let mut target = values("target")
        .next()
        .map_or(host.target.clone(), TargetSettings::for_tests);
    if values("profile").any(|profile| profile == "speed") {
        target.opt_level = OptLevel::O3;
    }
    let context = Context::new();
    let pointers = target.target.pointer_bits();
    let start = format!(
        "target datalayout = \"e-p:{pointers}:{pointers}\"\ntarget triple = \"{}\"",
        target.target
    );
    let written = context.parse(&format!("{start}\n{source}")).unwrap();
    let machine = target.machine().unwrap();
    written.verify().unwrap();
    let before = written.print();
    let outcome = super::run(before.clone(), super::Job::new(&options, &target)).unwrap();
    assert_eq!(outcome.warnings, [""; 0]);
    let mut rewritten = context.parse(&outcome.ir).unwrap();
    rewritten.verify().unwrap();
    rewritten.run_passes(&super::clean_up(), &machine).unwrap();
    let after = Module::parse(rewritten.print()).unwrap();
    rewritten.emit_object(&machine).unwrap();

    let original = Module::parse(before.clone()).unwrap();
    let claims = directives
        .iter()
        .filter(|(key, _)| !["only", "set", "target", "profile"].contains(key));
    assert!(claims.clone().count() > 0);
    for (key, value) in claims {
        assert!(
            holds(&original, &after, key, value),
            "not true: {key}: {value}\n{}",
            listing(&after, |_| true)
        );
    }
    if let Some(driver) = driver(&original).filter(|_| values("target").count() == 0) {
        let [expected, actual] = [before, with_wiped_slots(&outcome.ir)].map(|ir| {
            let mut batch = Batch::new(&context);
            batch.add(0, context.parse(&(ir + &driver)).unwrap());
            batch.run(host, &super::clean_up(), OptLevel::Oz)
        });
        assert_eq!(expected.len(), 1, "the case crashed");
        assert_eq!(expected, actual, "it does something else");
    }
}

fn holds(before: &Module, after: &Module, key: &str, value: &str) -> bool {
    let is_new = |function: &Function| before.function(function.name).is_none();
    let reached = || {
        let each = value
            .split(' ')
            .map(|name| shared_code_of(after, text(name)));
        each.reduce(|a, b| &a & &b).unwrap()
    };
    let code = |name: &str| {
        listing(after, |function| {
            if name == "shared" {
                is_new(function)
            } else {
                function.name == name
            }
        })
    };
    match key.split_once(' ').unwrap_or((key, "")) {
        ("share", _) => !reached().is_empty(),
        ("apart", _) => reached().is_empty(),
        ("new", _) => {
            after
                .functions
                .iter()
                .filter(|f| f.has_body() && is_new(f))
                .count()
                .to_string()
                == value
        }
        ("removed", _) => {
            before.function(text(value)).is_some() && after.function(text(value)).is_none()
        }
        ("line", name) => {
            let mut insts = after.function(text(name)).unwrap().live_insts();
            let call = insts.find(|inst| inst.call.is_some()).unwrap();
            after.source_line(call.location.unwrap()).unwrap().line == value.parse::<u32>().unwrap()
        }
        ("has", name) => code(name).contains(value),
        ("once", name) => code(name).matches(value).count() == 1,
        ("lacks", name) => !code(name).is_empty() && !code(name).contains(value),
        _ => panic!("unknown directive `{key}`"),
    }
}

/// The shared functions that a function calls, also through each other.
fn shared_code_of(module: &Module, name: Text) -> FxHashSet<Text> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![name]);
    while let Some(name) = pending.pop() {
        let callees = module
            .function(name)
            .unwrap()
            .live_insts()
            .filter_map(|inst| inst.callee());
        pending
            .extend(callees.filter(|callee| callee.contains(".shared.") && found.insert(*callee)));
    }
    found
}

/// With attributes spelt out, and single spaces.
fn listing(module: &Module, wanted: impl Fn(&Function) -> bool) -> String {
    let functions = module
        .functions
        .iter()
        .filter(|function| function.has_body() && wanted(function));
    let printed: String = functions
        .map(|function| module.print_function(function))
        .collect();
    let lines = printed
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
    lines.collect::<String>().replace(" ,", ",")
}

/// An entry for the generator's runtime, which calls each function that has the tests' signature.
fn driver(module: &Module) -> Option<String> {
    let runs = |function: &&Function| {
        let types = function.header.params.iter().map(|param| param.ty.as_str());
        function.has_body()
            && !function.is_local()
            && function.header.result.ty == "i32"
            && types.eq(["i32", "i32", "ptr"])
    };
    let call = |(index, function): (usize, &Function)| {
        format!(
            "%r{index} = call i32 {}(i32 %x, i32 %y, ptr %p)\ncall i32 @note_a(i32 %r{index}, i32 0)\n",
            function.name
        )
    };
    let calls: String = module
        .functions
        .iter()
        .filter(runs)
        .enumerate()
        .map(call)
        .collect();
    (!calls.is_empty()).then(|| format!("define void @program_0(i32 %x, i32 %y, i32 %z, ptr %p) uwtable {{\n{calls}ret void\n}}\n"))
}
