//! Fits the cost model's weights to the sizes that LLVM really generates.

use std::{env, fs};

use crate::analysis::CostModel;
use crate::ir::{Function, Module};
use crate::llvm::TargetSettings;
use crate::target::{CHARGES, Charge};

/// Regions are small, and in larger functions spills hide what an instruction costs.
const MOST_INSTRUCTIONS: usize = 300;

struct Sample {
    counts: [f64; CHARGES],
    /// The part of the estimate that no weight changes.
    fixed: f64,
    estimate: f64,
    bytes: f64,
}

#[test]
#[ignore = "needs OUTLINE_TARGET, and OUTLINE_IR with the paths of optimised.ll files"]
fn fit() {
    let target = TargetSettings::for_tests(&env::var("OUTLINE_TARGET").unwrap());
    let mut samples = Vec::new();
    for path in env::split_paths(&env::var_os("OUTLINE_IR").unwrap()) {
        let module = Module::parse(fs::read_to_string(path).unwrap()).unwrap();
        let wanted = |function: &&Function| {
            function.has_body() && function.inst_ids().count() <= MOST_INSTRUCTIONS
        };
        let functions: Vec<&Function> = module.functions.iter().filter(wanted).collect();
        let sizes = crate::measure::Drafts::default().measure(
            &module,
            &target,
            &functions,
            |_| None,
            |_| false,
        );
        let sizes: Vec<f32> = sizes
            .unwrap()
            .iter()
            .map(|it| it.cost.bytes as f32)
            .collect();
        let cost = CostModel::new(&module);
        samples.extend(
            functions
                .iter()
                .zip(sizes)
                .filter(|(_, bytes)| *bytes > 0.0)
                .map(|(function, bytes)| sample(&cost, function, bytes)),
        );
    }
    let weights = least_squares(&samples);
    println!("{} functions; weights {weights:.1?}", samples.len());
    for (name, estimate) in [
        (
            "present",
            &(|sample: &Sample| sample.estimate) as &dyn Fn(&Sample) -> f64,
        ),
        ("fitted", &|sample| sample.predict(&weights)),
    ] {
        let mut errors: Vec<f64> = samples
            .iter()
            .map(|sample| (estimate(sample) / sample.bytes - 1.0).abs() * 100.0)
            .collect();
        errors.sort_by(f64::total_cmp);
        println!(
            "{name} weights: median error {:.1}%, 90th percentile {:.1}%",
            errors[errors.len() / 2],
            errors[errors.len() * 9 / 10]
        );
    }
}

fn sample(cost: &CostModel, function: &Function, bytes: f32) -> Sample {
    let mut counts = [0.0; CHARGES];
    let mut weighted = 0.0;
    let mut charge = |charge: Charge, count: u32| {
        counts[charge as usize] += f64::from(count);
        weighted += cost.weight(charge) * count as f32;
    };
    charge(Charge::Function, 1);
    charge(Charge::Frame, cost.has_frame(function).into());
    function
        .live_insts()
        .for_each(|inst| cost.charges(function, inst, &mut charge));
    let estimate = cost.function(function);
    Sample {
        counts,
        fixed: (estimate - weighted).into(),
        estimate: estimate.into(),
        bytes: bytes.into(),
    }
}

impl Sample {
    fn predict(&self, weights: &[f64; CHARGES]) -> f64 {
        self.fixed
            + self
                .counts
                .iter()
                .zip(weights)
                .map(|(count, weight)| count * weight)
                .sum::<f64>()
    }
}

/// Coordinate descent, with no weight below zero. A function's error may grow as the root of its size.
fn least_squares(samples: &[Sample]) -> [f64; CHARGES] {
    let mut weights = [0.0; CHARGES];
    let mut residuals: Vec<f64> = samples
        .iter()
        .map(|sample| sample.bytes - sample.fixed)
        .collect();
    for charge in (0..CHARGES).cycle().take(CHARGES * 500) {
        let slope: f64 = samples
            .iter()
            .zip(&residuals)
            .map(|(sample, residual)| sample.counts[charge] * residual / sample.bytes)
            .sum();
        let curvature: f64 = samples
            .iter()
            .map(|sample| sample.counts[charge].powi(2) / sample.bytes)
            .sum();
        let step = (slope / curvature.max(1e-9)).max(-weights[charge]);
        weights[charge] += step;
        samples
            .iter()
            .zip(&mut residuals)
            .for_each(|(sample, residual)| *residual -= step * sample.counts[charge]);
    }
    weights
}
