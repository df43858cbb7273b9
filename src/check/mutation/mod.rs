//! Puts faults into real rewrites of generated programs, to see that the checker finds them.
//!
//! An edit can be harmless, as when it swaps two arguments that are only added together. So each
//! mutant that the checker accepts is run, and must do what the original did.

mod faults;

use std::sync::Mutex;

use fastrand::Rng;

use self::faults::{FAULTS, Fault, Spot, Target};
use super::{Rewrite, refusals};
use crate::ir::{Function, Module, Text, text};
use crate::llvm::{Context, OptLevel};
use crate::share;
use crate::synthetic::{self, Batch, Host};

struct Mutant {
    fault: usize,
    is_refused: bool,
    /// The whole program, whose only export is `@program_SEED`.
    ir: String,
}

#[test]
fn seeded_faults_are_refused() {
    let (host, seeds) = (Host::new(), Vec::from_iter(synthetic::seeds(150)));
    let mut counts = [(0, 0); FAULTS.len()];
    for batch in seeds.chunks(100) {
        let context = Context::new();
        let (mut originals, mut accepted) = (Batch::new(&context), Batch::new(&context));
        let mut labels = Vec::new();
        for &seed in batch {
            let original = synthetic::generate(&context, seed).print();
            for mutant in mutants(&host, seed, original.clone()) {
                let number = labels.len() as u64;
                let parse = |ir: &str| {
                    let entry = format!("@program_{number}(");
                    let ir = synthetic::with_wiped_slots(ir)
                        .replace(&format!("@program_{seed}("), &entry);
                    let module = context.parse(&ir).unwrap();
                    module.verify().unwrap();
                    module
                };
                let (module, fault) = (parse(&mutant.ir), &FAULTS[mutant.fault]);
                if mutant.is_refused {
                    counts[mutant.fault].0 += 1;
                    continue;
                }
                counts[mutant.fault].1 += 1;
                let label = format!("seed {seed}: {} was accepted in\n{}", fault.name, mutant.ir);
                assert!(!fault.is_promise, "{label}");
                if seeds.len() == 1 {
                    println!("{original}\n{label}");
                }
                let unchanged = Module::parse(original.clone()).unwrap();
                originals.add(number, parse(&program(&unchanged, &[], &[])));
                accepted.add(number, module);
                labels.push(label);
            }
        }
        let run = |batch: Batch| batch.run(&host, "no-op-module", OptLevel::O0);
        let (expected, actual) = (run(originals), run(accepted));
        for (index, label) in labels.iter().enumerate() {
            assert!(actual.get(index) == Some(&expected[index]), "{label}");
        }
    }
    for (fault, (refused, harmless)) in FAULTS.iter().zip(counts) {
        println!("| {} | {refused} | {harmless} |", fault.name);
    }
    if seeds.len() >= 150 {
        assert!(counts.iter().all(|&(refused, harmless)| refused > harmless));
    }
}

/// For each step that makes shared code, one mutant of each kind that fits.
fn mutants(host: &Host, seed: u64, ir: String) -> Vec<Mutant> {
    let found = Mutex::new(Vec::new());
    let checker = |rewrite: &Rewrite| {
        let (mut rng, bodies) = (Rng::with_seed(seed), new_bodies(rewrite));
        let kinds = (0..FAULTS.len()).filter(|_| !bodies.is_empty());
        let made: Vec<_> = kinds
            .filter_map(|fault| mutant(rewrite, &bodies, fault, &mut rng))
            .collect();
        found.lock().unwrap().extend(made);
        refusals(rewrite)
    };
    let mut options = synthetic::options(seed);
    options.rounds = 1;
    share::run(
        ir,
        share::Job {
            checker: &checker,
            ..share::Job::new(&options, &host.target)
        },
    )
    .unwrap();
    found.into_inner().unwrap()
}

fn new_bodies<'a>(rewrite: &Rewrite<'a>) -> Vec<&'a Function> {
    let insts = rewrite
        .changed
        .iter()
        .flat_map(|(_, function)| function.live_insts());
    let mut names: Vec<Text> = insts.filter_map(|inst| inst.callee()).collect();
    names.retain(|&name| rewrite.module.function(name).is_none());
    names.sort();
    names.dedup();
    names.into_iter().filter_map(rewrite.inlined).collect()
}

fn mutant(rewrite: &Rewrite, bodies: &[&Function], fault: usize, rng: &mut Rng) -> Option<Mutant> {
    let new_names: Vec<Text> = bodies.iter().map(|body| body.name).collect();
    let mut candidates = match FAULTS[fault].target {
        Target::Caller => rewrite.changed.iter().map(|&(_, caller)| caller).collect(),
        Target::Shared => bodies.to_vec(),
    };
    rng.shuffle(&mut candidates);
    let broken =
        (candidates.into_iter()).find_map(|each| broken(each, &FAULTS[fault], &new_names, rng))?;
    let or_broken = |function| either(&broken, function);
    let bodies: Vec<&Function> = bodies.iter().copied().map(or_broken).collect();
    let changed: Vec<_> = (rewrite.changed.iter())
        .map(|&(index, each)| (index, or_broken(each)))
        .collect();
    let faults = refusals(&Rewrite {
        module: rewrite.module,
        changed: &changed,
        inlined: &|name| bodies.iter().copied().find(|body| body.name == name),
    });
    Some(Mutant {
        fault,
        is_refused: !faults.is_empty(),
        ir: program(rewrite.module, &changed, &bodies),
    })
}

fn either<'a>(broken: &'a Function, other: &'a Function) -> &'a Function {
    if broken.name == other.name {
        broken
    } else {
        other
    }
}

fn broken(
    function: &Function,
    fault: &Fault,
    new_names: &[Text],
    rng: &mut Rng,
) -> Option<Function> {
    let mut ids: Vec<_> = function.inst_ids().collect();
    rng.shuffle(&mut ids);
    let mut function = function.clone();
    ids.into_iter().find_map(|id| {
        (fault.edit)(&mut Spot {
            function: &mut function,
            id,
            new_names,
            rng,
        })
    })?;
    Some(function)
}

/// The module as it would be with these functions in it.
fn program(module: &Module, changed: &[(usize, &Function)], added: &[&Function]) -> String {
    let mut functions: Vec<&Function> = module.functions.iter().collect();
    for &(index, function) in changed {
        functions[index] = function;
    }
    let is_kept = |line: &&str| {
        ["target ", "@", "declare ", "attributes ", "!"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let mut ir: String = module
        .print()
        .split_inclusive('\n')
        .filter(is_kept)
        .collect();
    for &function in functions.iter().chain(added).filter(|each| each.has_body()) {
        let mut function = function.clone();
        if !function.name.starts_with("@program_") {
            function.header.linkage = text("internal");
        }
        ir += &module.print_function(&function);
    }
    ir
}
