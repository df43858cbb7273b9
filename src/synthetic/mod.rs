//! For tests: seeded programs that are full of near-repeats, and a way to run them.
//!
//! Each is valid, ends, and has no undefined behaviour. All that it does goes into a hash, through
//! the functions and tables of `runtime.c`.

mod lower;
mod native;
mod program;
mod simple;
mod tests;
mod writer;

pub use native::{Batch, Host, with_wiped_slots};

use crate::llvm::{Context, Module};
use crate::request::Options;

/// The program of this seed. Its entry is `@program_SEED`.
pub fn generate(context: &Context, seed: u64) -> Module<'_> {
    let functions = program::random(&mut fastrand::Rng::with_seed(seed));
    parse(context, seed, &functions)
}

/// A program whose two functions each have about 27 instructions for each of `copies`.
pub fn generate_long(context: &Context, copies: usize) -> Module<'_> {
    let functions = program::long(&mut fastrand::Rng::with_seed(0), copies);
    parse(context, 0, &functions)
}

fn parse<'a>(context: &'a Context, seed: u64, functions: &[program::Function]) -> Module<'a> {
    let text = lower::module(seed, functions);
    let module = (context.parse(&text)).and_then(|module| module.verify().map(|()| module));
    module.unwrap_or_else(|error| panic!("seed {seed} is invalid: {error}\n{text}"))
}

/// Shares everything. Each technique is sometimes off, so that the others meet the code that it
/// would have taken.
pub fn options(seed: u64) -> Options {
    let mut options = Options {
        share_everything: true,
        ..Options::default()
    };
    match seed % 8 {
        0 | 1 => options.techniques.alignment = false,
        2 | 3 => (options.techniques.functions, options.techniques.alignment) = (false, false),
        4 => options.techniques.branches = false,
        _ => {}
    }
    // Two rounds try both orders of instructions. Later ones mostly share the glue of earlier ones.
    options.rounds = if seed.is_multiple_of(17) { 4 } else { 2 };
    options
}

/// The seeds that `SEEDS=first..end` names, or else the first `count`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else {
        return 0..count;
    };
    let (first, end) = range.split_once("..").expect("SEEDS is first..end");
    first.parse().unwrap()..end.parse().unwrap()
}
