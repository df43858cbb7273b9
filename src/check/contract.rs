//! What expansion would hide: whether a call fits its callee, and whether what the callee's header
//! and the call say is true.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{self, Effect};
use super::graph::{InlinedCall, Op};
use super::lockstep::Walk;
use super::{Fault, Side, fault, operation};
use crate::ir::{Cfg, Flags, Function, Inst, InstId, Kind, Operand, Text, Value, words};

/// Attributes that choose how to compile, and say nothing of what the code does.
const ADVICE: [&str; 11] = [
    "noinline",
    "inlinehint",
    "minsize",
    "optsize",
    "cold",
    "hot",
    "nooutline",
    "nomerge",
    "nonlazybind",
    "uwtable",
    "\"frame-pointer\"",
];

/// These make a function something that an ordinary call cannot stand for. Recursion can come
/// through a shared body where there was none.
const NEVER_SHARED: [&str; 6] = [
    "naked",
    "returns_twice",
    "norecurse",
    "\"interrupt\"",
    "\"cmse_nonsecure_entry\"",
    "presplitcoroutine",
];

/// True of a whole function, but not of each part.
const WHOLE_ONLY: [&str; 6] = [
    "memory",
    "speculatable",
    "allockind",
    "allocsize",
    "\"alloc-family\"",
    "noreturn",
];

/// These decide which instructions may be used, and how arguments are passed.
const MUST_AGREE: [&str; 5] = [
    "\"target-cpu\"",
    "\"target-features\"",
    "strictfp",
    "null_pointer_is_valid",
    "noredzone",
];

/// Intrinsics whose meaning depends on the frame that calls them, and if a whole body may move with them.
const FRAME_BOUND: [(&str, bool); 8] = [
    ("returnaddress", false),
    ("addressofreturnaddress", false),
    ("sponentry", false),
    ("va_start", false),
    ("localescape", false),
    ("frameaddress", true),
    ("stacksave", true),
    ("stackrestore", true),
];

pub fn check(walk: &Walk) -> Result<(), Fault> {
    let (before, after) = (&walk.graphs.before, &walk.graphs.after);
    same_header(before.function, after.function)?;
    let caller = Caller {
        walk,
        old: before.function,
        is_thunk: is_thunk(after.function),
        has_slots: has_slots(after.function),
        funclets: funclets(after.function),
    };
    // Calls to a thunk that the original also calls are not this rewrite's work.
    let familiar: FxHashSet<Text> = before.sites.iter().map(|site| site.callee.name).collect();
    for site in (after.sites.iter()).filter(|site| !familiar.contains(&site.callee.name)) {
        let name = site.callee.name;
        (caller.site(site)).map_err(|why| fault!("the call to {name} (%v{}) {why}", site.id.0))?;
    }
    Ok(())
}

pub fn call_fits(call: &Inst, callee: &Function) -> Result<(), Fault> {
    let (header, name) = (&callee.header, callee.name);
    let how = call.call.as_deref().copied().unwrap_or_default();
    let passed = call.arguments().iter().map(|each| (each.ty, each.abi));
    if !passed.eq(header.params.iter().map(|param| (param.ty, param.abi)))
        || (call.ty, how.result_abi) != (header.result.ty, header.result.abi)
        || how.convention != header.convention
        || header.variadic
        || !how.signature.is_empty()
    {
        return Err(fault!("a call does not fit the header of {name}"));
    }
    if call.kind == Kind::Invoke && callee.live_insts().any(|inst| inst.kind == Kind::Other) {
        return Err(fault!("cannot tell how the invoked {name} unwinds"));
    }
    Ok(())
}

fn same_header(old: &Function, new: &Function) -> Result<(), Fault> {
    let (was, is) = (&old.header, &new.header);
    let params = || was.params.iter().zip(&is.params);
    let same = was.params.len() == is.params.len()
        && (was.convention, was.variadic) == (is.convention, is.variadic)
        && (params().chain([(&was.result, &is.result)])).all(|(was, is)| {
            (was.ty, was.abi) == (is.ty, is.abi)
                && hints(is.hints).all(|hint| is_implied(hint, was.hints))
        })
        && words(&is.attributes).all(|word| is_advice(word) || old.has_attribute(word))
        && must_agree(old).eq(must_agree(new))
        && (was.personality == is.personality || !new.live_insts().any(is_pad));
    same.then_some(())
        .ok_or_else(|| fault!("its header has changed"))
}

struct Caller<'a> {
    walk: &'a Walk<'a>,
    old: &'a Function,
    is_thunk: bool,
    has_slots: bool,
    funclets: FxHashMap<InstId, Value>,
}

impl Caller<'_> {
    fn site(&self, site: &InlinedCall) -> Result<(), String> {
        let (call, callee) = (site.call, site.callee);
        let how = call.call.as_deref().copied().unwrap_or_default();
        let mut attributes = words(&callee.header.attributes).chain(words(&how.attributes));
        if let Some(word) = attributes.find(|word| !self.is_true(site, word)) {
            return Err(format!("promises `{word}`, which may be false"));
        }
        if !must_agree(self.old).eq(must_agree(callee)) {
            return Err("reaches code for another CPU or environment".into());
        }
        if call.flags.contains(Flags::TAIL) && self.has_slots {
            return Err("is a `tail` call in a frame with stack slots".into());
        }
        if operation::promising_attachments(call).next().is_some() {
            return Err("has metadata that may be false".into());
        }
        let token = call.operands.last().filter(|_| how.in_funclet);
        if token.map(|token| token.value) != self.funclets.get(&site.id).copied() {
            return Err("does not name the funclet that it is in".into());
        }
        self.hints(site)?;
        self.body_can_move(site)
    }

    fn is_true(&self, site: &InlinedCall, word: &str) -> bool {
        let (walk, name) = (self.walk, name_of(word));
        let is_inherited = self.old.has_attribute(word);
        match name {
            _ if is_advice(word) => true,
            "nounwind" if is_inherited && site.call.kind == Kind::Call => true,
            "nounwind" => !site.nodes.clone().any(|id| {
                let node = &walk.graphs.after[id];
                let step = walk.step_of(Side::After, id);
                let event = step.and_then(|step| walk.steps[step].event);
                node.inst.kind != Kind::Invoke
                    && event.is_some_and(|e| e.after == id && operation::unwinds(walk, e.before))
            }),
            "noreturn" if walk.visits(Side::After, site.returned).is_empty() => true,
            // What was a global's memory is now an argument's.
            "memory" if word != "memory(none)" && word.contains(':') && passes_global(site) => {
                false
            }
            _ if WHOLE_ONLY.contains(&name) => is_inherited && self.is_thunk,
            _ => is_inherited && !NEVER_SHARED.contains(&name),
        }
    }

    fn hints(&self, site: &InlinedCall) -> Result<(), String> {
        let (header, old) = (&site.callee.header, &self.old.header);
        for (param, argument) in header.params.iter().zip(site.call.arguments()) {
            if let Some((hint, _)) = hints(param.hints).find(|&hint| !self.holds(hint, argument)) {
                return Err(format!("has an argument that may not be `{hint}`"));
            }
            if param.abi.contains("byval") && !self.is_thunk {
                return Err("copies an argument's memory".into());
            }
        }
        let holds = |hint| self.is_thunk && is_implied(hint, old.result.hints);
        match hints(header.result.hints).find(|&hint| !holds(hint)) {
            Some((hint, _)) => Err(format!("has a result that may not be `{hint}`")),
            None => Ok(()),
        }
    }

    fn holds(&self, hint: Hint, argument: &Operand) -> bool {
        let name = name_of(hint.0);
        match argument.value {
            Value::Param(index) => {
                let lasts = matches!(name, "noundef" | "nonnull" | "align" | "range");
                (self.is_thunk || lasts)
                    && argument.offset == 0
                    && is_implied(hint, self.old.header.params[index as usize].hints)
            }
            Value::Const(literal) if literal == "poison" => {
                name != "noundef" && !name.starts_with("dereferenceable")
            }
            Value::Const(literal) => name == "noundef" && literal != "undef",
            Value::Inst(_) => false,
        }
    }

    fn body_can_move(&self, site: &InlinedCall) -> Result<(), String> {
        let graph = &self.walk.graphs.after;
        let nodes = graph.nodes[site.nodes.clone()].iter();
        for node in nodes.filter(|node| node.op == Op::Event) {
            let inst = node.inst;
            let bound = inst.intrinsic().and_then(|name| {
                let mut known = FRAME_BOUND.iter();
                known.find(|(prefix, _)| name.starts_with(prefix))
            });
            let returns_twice = (inst
                .callee()
                .and_then(|name| self.walk.module.function(name)))
            .is_some_and(|callee| callee.has_attribute("returns_twice"));
            let can_move = match bound {
                Some(&(_, with_whole_body)) => with_whole_body && self.is_thunk,
                None if inst.opcode == "musttail" => false,
                None if inst.kind == Kind::Alloca || returns_twice => self.is_thunk,
                None if is_pad(inst) => {
                    site.callee.header.personality == self.old.header.personality
                }
                None => true,
            };
            if !can_move {
                return Err(format!("takes {node} out of the frame that it needs"));
            }
        }
        Ok(())
    }
}

/// The pad of the funclet that each call is in, for the calls that are in one.
fn funclets(function: &Function) -> FxHashMap<InstId, Value> {
    let mut of_call = FxHashMap::default();
    if function.header.personality.is_none() {
        return of_call;
    }
    let parent = |pad: Option<Value>| match pad? {
        Value::Inst(id) => function[id].operands.first().map(|parent| parent.value),
        _ => None,
    };
    let mut of_block = vec![None; function.blocks.len()];
    for block in Cfg::of(function).order {
        let mut pad = of_block[block.index()];
        for &id in &function[block].insts {
            match function[id].opcode.as_str() {
                "cleanuppad" | "catchpad" => pad = Some(Value::Inst(id)),
                "catchret" => pad = parent(parent(pad)),
                "call" | "invoke" => of_call.extend(pad.map(|pad| (id, pad))),
                _ => {}
            }
        }
        for next in function.successors(block) {
            of_block[next.index()] = pad;
        }
    }
    of_call
}

/// Whether the function does nothing but make one call.
pub fn is_thunk(function: &Function) -> bool {
    let mut work = function
        .live_insts()
        .filter(|inst| effects::of(inst) != Effect::None);
    work.next().is_some_and(|first| first.kind == Kind::Call)
        && (work.next()).is_some_and(|last| matches!(last.kind, Kind::Ret | Kind::Unreachable))
}

pub fn has_slots(function: &Function) -> bool {
    function.live_insts().any(|inst| inst.kind == Kind::Alloca)
}

pub fn is_advice(attribute: &str) -> bool {
    ADVICE.contains(&name_of(attribute))
}

fn is_pad(inst: &Inst) -> bool {
    inst.opcode.ends_with("pad")
}

fn passes_global(site: &InlinedCall) -> bool {
    (site.call.arguments().iter()).any(|argument| argument.global().is_some())
}

fn must_agree(function: &Function) -> impl Iterator<Item = &'static str> {
    words(function.header.attributes.as_str()).filter(|word| MUST_AGREE.contains(&name_of(word)))
}

fn name_of(attribute: &str) -> &str {
    attribute.split(['(', '=']).next().unwrap_or(attribute)
}

/// A parameter attribute, and its amount if more of it promises more.
type Hint = (&'static str, u64);

fn hints(list: Text) -> impl Iterator<Item = Hint> {
    let mut tokens = words(list.as_str());
    std::iter::from_fn(move || {
        let token = tokens.next()?;
        let (name, amount) = match token.split_once('(') {
            _ if token == "align" => (token, tokens.next()?),
            Some((name, bytes)) if name.starts_with("dereferenceable") => (name, bytes),
            _ => (token, "0"),
        };
        let amount = amount.trim_end_matches(')').parse();
        Some((name, amount.unwrap_or(u64::MAX)))
    })
}

fn is_implied((name, amount): Hint, by: Text) -> bool {
    hints(by).any(|(known, most)| known == name && amount <= most)
}
