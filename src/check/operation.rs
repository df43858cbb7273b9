//! Whether two instructions do the same to equal operands, the new one promising no more.

use super::graph::{Graph, Node, NodeId, Op, Source};
use super::lockstep::Walk;
use super::term::implied;
use super::{Both, contract};
use crate::ir::{Flags, Inst, Kind, Text, has_word, words};

/// Call attributes that forbid something, so that dropping one is not safe.
const BINDING: [&str; 6] = [
    "nobuiltin",
    "strictfp",
    "convergent",
    "noduplicate",
    "returns_twice",
    "\"cmse_nonsecure_call\"",
];

/// Attachments that steer the optimiser or label code, and cannot make a program wrong.
const ADVICE: [&str; 6] = [
    "!prof",
    "!unpredictable",
    "!llvm.loop",
    "!annotation",
    "!srcloc",
    "!inline_history",
];

/// With `swapped`, the new instruction takes its two operands in the other order.
pub fn same(walk: &Walk, pair: Both<NodeId>, swapped: bool) -> Result<(), &'static str> {
    let nodes = Both::from_fn(|side| &walk.graphs[side][pair[side]]);
    let (old, new) = (nodes.before.inst, nodes.after.inst);
    let head = match swapped {
        true => head_when_swapped(old).ok_or("its operands cannot change places")?,
        false => old.head.as_str(),
    };
    let is_call = old.call.is_some() && new.call.is_some();
    require(
        (is_call || (old.kind, old.opcode) == (new.kind, new.opcode))
            && (old.ty, head) == (new.ty, new.head.as_str()),
        "it is another operation",
    )?;
    let is_less_aligned = matches!(nodes.before.op, Op::Load | Op::Store)
        && (alignment(new).zip(alignment(old))).is_some_and(|(new, old)| new <= old);
    require(
        old.tail == new.tail || is_less_aligned,
        "its alignment, ordering or indices differ",
    )?;
    let count = nodes.before.operands.len();
    let mut operands = old.operands.iter().zip(&new.operands).take(count);
    require(
        count == nodes.after.operands.len()
            && operands.all(|(old, new)| (old.ty, old.abi) == (new.ty, new.abi)),
        "its operands have other types, or are passed in another way",
    )?;
    require(
        (implied(old.flags) | Flags::TAIL).contains(new.flags),
        "it has a flag that the original lacks",
    )?;
    let outer = outer_call(&walk.graphs.before, nodes.before);
    let is_old = |attachment| {
        let mut known = [old].into_iter().chain(outer);
        known.any(|inst| promising_attachments(inst).any(|each| each == attachment))
    };
    require(
        old.metadata == new.metadata || promising_attachments(new).all(is_old),
        "it has metadata that the original lacks",
    )?;
    if is_call {
        same_call(walk, nodes)
    } else {
        Ok(())
    }
}

fn same_call(walk: &Walk, nodes: Both<&Node>) -> Result<(), &'static str> {
    let calls = Both::from_fn(|side| {
        nodes[side]
            .inst
            .call
            .as_deref()
            .copied()
            .unwrap_or_default()
    });
    let abi = Both::from_fn(|side| {
        let call = calls[side];
        (call.convention, call.result_abi, call.signature)
    });
    require(abi.before == abi.after, "it is called in another way")?;
    require(
        calls.after.no_tail || !calls.before.no_tail,
        "it has lost `notail`",
    )?;
    if calls.before.attributes != calls.after.attributes {
        let is_true = |word| contract::is_advice(word) || is_known(walk, nodes.before, word);
        require(
            words(&calls.after.attributes).all(is_true),
            "it has an attribute that the original lacks",
        )?;
        let has = |call: &crate::ir::Call, word| has_word(call.attributes, word);
        require(
            (BINDING.iter()).all(|word| has(&calls.after, word) || !has(&calls.before, word)),
            "it has lost an attribute that binds",
        )?;
    }
    if nodes.before.op != Op::Event {
        return Ok(());
    }
    // A call that needed no token may stand in a body whose own call has one.
    require(
        match nodes.before.funclet {
            Some(_) => nodes.after.funclet.is_some(),
            None => !calls.after.in_funclet,
        },
        "it is in another funclet",
    )?;
    let old = outer_call(&walk.graphs.before, nodes.before).unwrap_or(nodes.before.inst);
    let after = &walk.graphs.after;
    let frame = (nodes.after.site).map_or(after.function, |site| after.sites[site].callee);
    require(
        !nodes.after.inst.flags.contains(Flags::TAIL)
            || old.flags.contains(Flags::TAIL)
            || !contract::has_slots(frame),
        "it has become a `tail` call in a frame with stack slots",
    )
}

/// Whether an exception can leave this event of the original.
pub fn unwinds(walk: &Walk, event: NodeId) -> bool {
    let node = &walk.graphs.before[event];
    let inst = node.inst;
    match inst.kind {
        Kind::Call | Kind::Invoke => !is_known(walk, node, "nounwind"),
        Kind::Other if inst.head.contains(" asm ") => inst.head.contains(" unwind \""),
        Kind::Other if inst.head.contains("call ") => !inst.head.contains("nounwind"),
        Kind::Other => inst.opcode == "resume" || inst.head.contains("unwind to caller"),
        _ => false,
    }
}

/// Whether the original says this of a call: on it, on its callee, or on the thunk that holds it.
fn is_known(walk: &Walk, call: &Node, word: &str) -> bool {
    let graph = &walk.graphs.before;
    let on_call = |inst: &Inst| (inst.call.as_ref()).is_some_and(|c| has_word(c.attributes, word));
    let callee = match graph.origin(call.operands[0]).source {
        Source::Const(name) => walk.module.function(name),
        _ => None,
    };
    let site = call.site.map(|site| &graph.sites[site]);
    on_call(call.inst)
        || callee.is_some_and(|callee| callee.has_attribute(word))
        || site.is_some_and(|site| on_call(site.call) || site.callee.has_attribute(word))
}

/// For a call in an expanded thunk, the call to that thunk.
fn outer_call<'a>(graph: &Graph<'a>, node: &Node) -> Option<&'a Inst> {
    let site = &graph.sites[node.site?];
    contract::is_thunk(site.callee).then_some(site.call)
}

pub fn head_when_swapped(inst: &Inst) -> Option<&'static str> {
    let head = inst.head.as_str();
    Some(match (inst.kind, inst.opcode.as_str(), head) {
        (Kind::Binary, "add" | "mul" | "and" | "or" | "xor", _) => head,
        (Kind::Compare, "icmp", "eq" | "ne") => head,
        (Kind::Compare, "icmp", "ult") => "ugt",
        (Kind::Compare, "icmp", "ugt") => "ult",
        (Kind::Compare, "icmp", "ule") => "uge",
        (Kind::Compare, "icmp", "uge") => "ule",
        (Kind::Compare, "icmp", "slt") => "sgt",
        (Kind::Compare, "icmp", "sgt") => "slt",
        (Kind::Compare, "icmp", "sle") => "sge",
        (Kind::Compare, "icmp", "sge") => "sle",
        (Kind::Compare, "fcmp", "oeq" | "one" | "ueq" | "une" | "ord" | "uno") => head,
        (Kind::Compare, "fcmp", "olt") => "ogt",
        (Kind::Compare, "fcmp", "ogt") => "olt",
        (Kind::Compare, "fcmp", "ole") => "oge",
        (Kind::Compare, "fcmp", "oge") => "ole",
        _ => return None,
    })
}

pub fn alignment(inst: &Inst) -> Option<u64> {
    inst.tail.strip_prefix(", align ")?.parse().ok()
}

pub fn promising_attachments(inst: &Inst) -> impl Iterator<Item = &'static str> {
    let metadata: Text = inst.metadata;
    let attachments = metadata.as_str().split(", ").skip(1);
    attachments.filter(|each| !ADVICE.contains(&each.split(' ').next().unwrap_or(each)))
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}
