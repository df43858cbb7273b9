use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Batch, Host, generate, options, seeds, with_wiped_slots};
use crate::llvm::{Context, OptLevel};
use crate::share;

const BATCH: usize = 100;
/// One batch in this many gets the optimising code generator, which is several times slower.
const OPTIMISED: u64 = 16;

#[derive(Debug, Default)]
struct Tally {
    programs: u64,
    programs_with_sharing: u64,
    shared_functions: u64,
    sites: u64,
    merged_functions: u64,
    faults: u64,
}

/// With a single seed, also prints the program before and after.
#[test]
fn generated_programs_do_the_same_after_sharing() {
    let (host, seeds) = (Host::new(), Vec::from_iter(seeds(300)));
    let mut tally = Tally::default();
    // The programs are so small that more threads would only wait for each other.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    for batch in seeds.chunks(BATCH) {
        pool.install(|| compare(&host, batch, &mut tally));
    }
    println!("{tally:?}");
    assert_eq!(tally.faults, 0);
    if seeds.len() >= BATCH {
        assert!(tally.programs_with_sharing * 10 > tally.programs * 9);
        assert!(tally.sites > tally.programs * 4 && tally.merged_functions * 4 > tally.programs);
    }
}

fn compare(host: &Host, seeds: &[u64], tally: &mut Tally) {
    let context = Context::new();
    let (mut before, mut after) = (Batch::new(&context), Batch::new(&context));
    let mut compared = Vec::new();
    for &seed in seeds {
        let module = generate(&context, seed);
        let show = |ir: &str| (seeds.len() == 1).then(|| println!("{ir}"));
        let rewrite = || {
            let ir = module.print();
            show(&ir);
            let outcome = share::run(ir, share::Job::new(&options(seed), &host.target))?;
            show(&outcome.ir);
            let rewritten = context.parse(&with_wiped_slots(&outcome.ir))?;
            rewritten.verify().map(|()| (rewritten, outcome.shared))
        };
        tally.programs += 1;
        match catch_unwind(AssertUnwindSafe(rewrite)) {
            Ok(Ok((rewritten, shared))) => {
                tally.programs_with_sharing += u64::from(shared.functions > 0);
                tally.shared_functions += shared.functions;
                tally.sites += shared.sites;
                tally.merged_functions += shared.merged_functions;
                before.add(seed, module);
                after.add(seed, rewritten);
                compared.push(seed);
            }
            Ok(Err(error)) => tally.fault(seed, &error.to_string()),
            Err(_) => tally.fault(seed, "sharing panicked"),
        }
    }
    let level = match seeds[0] / BATCH as u64 % OPTIMISED {
        0 => OptLevel::Oz,
        _ => OptLevel::O0,
    };
    let expected = before.run(host, "no-op-module", OptLevel::O0);
    assert_eq!(expected.len(), compared.len(), "an original crashed");
    let actual = after.run(host, &share::clean_up(), level);
    for (index, &seed) in compared.iter().enumerate() {
        match actual.get(index) {
            Some(hash) if *hash == expected[index] => {}
            Some(_) => tally.fault(seed, "it does something else"),
            None => return tally.fault(seed, "it crashed, and the rest of its batch did not run"),
        }
    }
}

impl Tally {
    fn fault(&mut self, seed: u64, what: &str) {
        println!("seed {seed}: {what}");
        self.faults += 1;
    }
}

/// The comparison can fail: one changed operation usually changes the hash.
#[test]
fn the_hash_shows_a_changed_program() {
    let (host, context) = (Host::new(), Context::new());
    let (mut before, mut after) = (Batch::new(&context), Batch::new(&context));
    for seed in 0..60 {
        let module = generate(&context, seed);
        let ir = module.print();
        let changed = ir.replacen("= xor i32", "= add i32", 1);
        if changed != ir {
            before.add(seed, module);
            after.add(seed, context.parse(&changed).unwrap());
        }
    }
    let [before, after] = [before, after].map(|each| each.run(&host, "no-op-module", OptLevel::O0));
    let differing = before.iter().zip(&after).filter(|(a, b)| a != b).count();
    assert!(
        before.len() > 5 && differing * 2 > before.len(),
        "{differing} of {}",
        before.len()
    );
}
