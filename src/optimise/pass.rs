//! Runs a list of passes. Each is switched, timed, counted by `rewrite-limit` and credited here.

use indexmap::IndexSet;

use super::held::Names;
use super::llvm_pipelines::MERGE_FUNCTIONS;
use super::{BEFORE_GENERATING, BEFORE_SHARING, instances, link_time, order_statics};
use crate::error::{Error, Result};
use crate::ir;
use crate::llvm::{Global, Machine, Module, Tuning};
use crate::records::PassCredit;
use crate::request::{Budget, Link, Options, Reporter};
use crate::stack::Plan;

pub struct Pass {
    /// In the timings, the report and `skip-passes`.
    pub name: &'static str,
    /// Whether it has anything to do for this target and profile.
    pub applies: fn(&Link<'_>) -> bool,
    pub switch: Switch,
    pub run: fn(&mut Program<'_, '_>) -> Result<()>,
}

/// How a user turns a pass off.
pub enum Switch {
    /// A right build needs it, so it is not counted or credited either.
    None,
    /// By its name in `skip-passes`.
    Name,
    /// Likewise, or by a key of its own.
    Key(fn(&Options) -> bool),
}

/// What a pass works on.
pub struct Program<'a, 'c> {
    pub module: &'a mut Module<'c>,
    pub machine: &'a Machine,
    pub link: &'a Link<'a>,
    pub tuning: Tuning,
    /// Objects that the module has come to need.
    pub native: Vec<Vec<u8>>,
    /// It is firmware, and the module has all its Rust code.
    pub is_whole: bool,
    /// The symbols whose addresses the code takes to be those of the stock image.
    pub fixed_symbols: Vec<String>,
    /// The names of panics' files are to be packed with their locations.
    pub lists_files: bool,
    /// No hook can be set, so only `std` sees a panic's location.
    pub only_std_handles_panics: bool,
    /// What [`rehearse`] gave.
    pub rehearsed: Option<&'a Names>,
}

impl<'a, 'c> Program<'a, 'c> {
    fn new(module: &'a mut Module<'c>, machine: &'a Machine, link: &'a Link<'a>) -> Self {
        Self {
            module,
            machine,
            link,
            tuning: Tuning::hold(),
            native: Vec::new(),
            is_whole: false,
            fixed_symbols: Vec::new(),
            lists_files: false,
            only_std_handles_panics: false,
            rehearsed: None,
        }
    }
}

/// The program as it stands before any sharing.
pub struct Optimised {
    pub ir: String,
    /// The same, if planning has parsed it and sharing is yet to take it.
    pub parsed: Option<ir::Module>,
    /// Objects to link beside its own.
    pub native: Vec<Vec<u8>>,
    pub fixed_symbols: Vec<String>,
    pub credits: Vec<PassCredit>,
    pub budget: Budget,
    pub stack: Plan,
    /// The code generator is to keep its settings.
    _tuning: Tuning,
}

pub fn before_sharing(
    mut module: Module<'_>,
    has_native_rust: bool,
    rehearsed: Option<&Names>,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Optimised> {
    check_names(&link.options().skip_passes)?;
    let (machine, mut budget) = (link.settings().machine()?, Budget::of(link.options()));
    let mut program = Program {
        is_whole: is_whole(link, has_native_rust),
        rehearsed,
        ..Program::new(&mut module, &machine, link)
    };
    let credits = run(BEFORE_SHARING, &mut program, &mut budget, reporter)?;
    let (native, fixed_symbols, tuning) = (program.native, program.fixed_symbols, program.tuning);
    let ir = order_statics::print_in_order(&module, |name| link.reference.placed_at(name));
    let warnings = module.context().take_warnings();
    warnings
        .into_iter()
        .for_each(|warning| reporter.warn(warning));
    link.scratch.dump("optimised.ll", || ir.clone())?;
    let mut parsed = None;
    let stack = reporter.phase("stack", || Plan::new(&ir, &mut parsed, link))?;
    Ok(Optimised {
        stack,
        ir,
        parsed,
        native,
        fixed_symbols,
        credits,
        budget,
        _tuning: tuning,
    })
}

/// Takes a copy of the program up to LLVM's link-time passes, and runs those both ways. Returns the
/// functions that are worth holding back from them. That is only advice, so the copy needs neither
/// debug info nor the stock build's facts.
pub fn rehearse(mut module: Module<'_>, has_native_rust: bool, link: &Link<'_>) -> Result<Names> {
    let reporter = &Reporter::new(&|_| {});
    let (machine, mut budget) = (link.settings().machine()?, Budget::of(link.options()));
    let mut program = Program {
        is_whole: is_whole(link, has_native_rust),
        ..Program::new(&mut module, &machine, link)
    };
    let earlier = BEFORE_SHARING.split(|it| it.name == link_time::PASS.name);
    run(
        { earlier }.next().unwrap_or_default(),
        &mut program,
        &mut budget,
        reporter,
    )?;
    link_time::large_worth_holding(program.module, link)
}

fn is_whole(link: &Link<'_>, has_native_rust: bool) -> bool {
    link.target().is_firmware() && !link.request.static_library && !has_native_rust
}

pub fn before_generating(
    module: &mut Module<'_>,
    machine: &Machine,
    link: &Link<'_>,
    budget: &mut Budget,
    reporter: &Reporter<'_>,
) -> Result<Vec<PassCredit>> {
    let mut program = Program::new(module, machine, link);
    let credits = run(BEFORE_GENERATING, &mut program, budget, reporter)?;
    assert!(
        program.native.is_empty(),
        "only a pass before sharing may add objects"
    );
    Ok(credits)
}

/// Whether the pass runs that needs [`hold_instances`](super::hold_instances) before gathering.
pub fn holds_instances(link: &Link<'_>) -> bool {
    (instances::PASS.applies)(link) && instances::PASS.is_on(link)
}

fn run(
    passes: &[Pass],
    program: &mut Program<'_, '_>,
    budget: &mut Budget,
    reporter: &Reporter<'_>,
) -> Result<Vec<PassCredit>> {
    let (link, mut credits) = (program.link, Vec::new());
    for pass in passes
        .iter()
        .filter(|pass| (pass.applies)(link) && pass.is_on(link))
    {
        if !pass.has_switch() {
            reporter.phase(pass.name, || (pass.run)(program))?;
        } else if budget.take() {
            credits.push(reporter.phase(pass.name, || pass.run_for_credit(program))?);
        } else {
            reporter.skip(format!(
                "the pass `{}`, because `rewrite-limit` was reached",
                pass.name
            ));
        }
    }
    Ok(credits)
}

impl Pass {
    fn has_switch(&self) -> bool {
        !matches!(self.switch, Switch::None)
    }

    fn is_on(&self, link: &Link<'_>) -> bool {
        let options = link.options();
        let is_skipped = options.skip_passes.iter().any(|name| name == self.name)
            || link.restraints.optimises_as_stock && self.name != MERGE_FUNCTIONS.name;
        match self.switch {
            Switch::None => true,
            Switch::Name => !is_skipped,
            Switch::Key(is_on) => !is_skipped && is_on(options),
        }
    }

    fn run_for_credit(&self, program: &mut Program<'_, '_>) -> Result<PassCredit> {
        let (instructions, data_bytes) = amounts(program.module);
        (self.run)(program)?;
        let after = amounts(program.module);
        Ok(PassCredit {
            name: self.name.to_owned(),
            removed_instructions: instructions - after.0,
            removed_data_bytes: data_bytes - after.1,
        })
    }
}

/// The module's instructions, and its bytes of data.
fn amounts(module: &Module<'_>) -> (i64, i64) {
    let blocks = module.functions().flat_map(Global::blocks);
    let instructions: usize = blocks.map(|block| block.len()).sum();
    let data_bytes: u64 = module.globals().filter_map(Global::variable_bytes).sum();
    (instructions as i64, data_bytes as i64)
}

fn check_names(skipped: &[String]) -> Result<()> {
    let passes = BEFORE_SHARING.iter().chain(BEFORE_GENERATING);
    let names: IndexSet<_> = passes
        .filter(|pass| pass.has_switch())
        .map(|pass| pass.name)
        .collect();
    match skipped.iter().find(|name| !names.contains(name.as_str())) {
        Some(name) => Err(Error::Unsupported(format!(
            "`{name}` in `skip-passes` is not a pass that can be skipped. Those are: {}",
            Vec::from_iter(names).join(", ")
        ))),
        None => Ok(()),
    }
}
