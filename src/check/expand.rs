//! Builds a function's [`Graph`], putting shared bodies in the place of the calls to them.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::effects::{self, Effect};
use super::graph::{Block, BlockId, Graph, InlinedCall, Node, NodeId, Op, Source, Use};
use super::{Fault, contract, fault};
use crate::ir::{self, Cfg, Function, Inst, InstId, Kind, Operand, Text, Value};

type Inlined<'i, 'a> = &'i dyn Fn(Text) -> Option<&'a Function>;

pub fn expand<'a>(function: &'a Function, inlined: Inlined<'_, 'a>) -> Result<Graph<'a>, Fault> {
    let mut builder = Builder {
        graph: Graph {
            function,
            nodes: Vec::new(),
            blocks: vec![Block::default(), Block::default()],
            sites: Vec::new(),
        },
        inlined,
        is_thunk: contract::is_thunk(function),
        current: Graph::ENTRY,
    };
    let params = (0..function.header.params.len() as u32).map(Source::Param);
    builder.body(&mut Frame::new(function, params.map(Use::of).collect()))?;
    Ok(builder.graph)
}

struct Builder<'i, 'a> {
    graph: Graph<'a>,
    inlined: Inlined<'i, 'a>,
    is_thunk: bool,
    current: BlockId,
}

/// One copy of one function's body.
struct Frame<'a> {
    function: &'a Function,
    arguments: Vec<Use>,
    values: Vec<Option<Use>>,
    site: Option<usize>,
    funclet: Option<Use>,
    /// The slots that have a start marker. `None` if the frame lasts as long as the function.
    started: Option<FxHashSet<Value>>,
    slots: Vec<NodeId>,
    returns: Vec<(BlockId, Option<Use>)>,
    /// The blocks that end in a call which unwinds, if it does, to the caller.
    calls: Vec<BlockId>,
}

/// An edge whose target may not be built yet.
struct Edge {
    from: BlockId,
    origin: ir::BlockId,
    target: ir::BlockId,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, arguments: Vec<Use>) -> Self {
        Self {
            function,
            arguments,
            values: vec![None; function.insts.len()],
            site: None,
            funclet: None,
            started: None,
            slots: Vec::new(),
            returns: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// Values in a frame have no offset of their own: one that needs it is an [`Op::Copy`].
    fn read(&self, operand: &Operand) -> Result<Use, Fault> {
        let value = match operand.value {
            Value::Inst(id) => self.values.get(id.index()).copied().flatten(),
            Value::Param(index) => self.arguments.get(index as usize).copied(),
            Value::Const(literal) => Some(Use::of(Source::Const(literal))),
        };
        let name = self.function.name;
        let value = value.ok_or_else(|| fault!("{name} uses an undefined {:?}", operand.value))?;
        Ok(Use {
            source: value.source,
            offset: operand.offset,
            flags: operand.offset_flags,
        })
    }
}

impl<'a> Builder<'_, 'a> {
    fn body(&mut self, frame: &mut Frame<'a>) -> Result<(), Fault> {
        let function = frame.function;
        if function.blocks.is_empty() {
            return Err(fault!("{} has no body", function.name));
        }
        let mut heads = vec![Graph::SPIN; function.blocks.len()];
        let (mut edges, mut phis) = (Vec::new(), Vec::new());
        for block in Cfg::of(function).order {
            heads[block.index()] = match block {
                ir::BlockId::ENTRY => self.continue_in_new_block(),
                _ => self.open_block(),
            };
            if function[block].insts.is_empty() {
                return Err(fault!("{} jumps to a removed block", function.name));
            }
            let mut count = 0;
            for id in function.phis(block) {
                let phi = self.add(frame, id, Op::Phi, SmallVec::new());
                frame.values[id.index()] = Some(Use::of(Source::Node(phi)));
                phis.push((phi, block));
                count += 1;
            }
            if count > 0 {
                self.continue_in_new_block();
            }
            for &id in &function[block].insts[count..] {
                let sources = self.instruction(frame, id, block)?;
                edges.extend(sources.into_iter().map(|(from, target)| Edge {
                    from,
                    origin: block,
                    target,
                }));
            }
        }
        for edge in &edges {
            let head = heads[edge.target.index()];
            self.graph.blocks[edge.from].next.push(head);
        }
        edges.sort_by_key(|edge| (edge.target, edge.origin));
        edges.dedup_by_key(|edge| (edge.target, edge.origin));
        for (phi, block) in phis {
            self.connect_phi(frame, phi, block, &edges)?;
        }
        Ok(())
    }

    fn connect_phi(
        &mut self,
        frame: &Frame,
        phi: NodeId,
        block: ir::BlockId,
        edges: &[Edge],
    ) -> Result<(), Fault> {
        let inst = self.graph[phi].inst;
        let mut incoming = Vec::new();
        for (operand, &origin) in inst.operands.iter().zip(&inst.blocks) {
            let at = edges.binary_search_by_key(&(block, origin), |e| (e.target, e.origin));
            if let Ok(at) = at {
                incoming.push((edges[at].from, frame.read(operand)?));
            }
        }
        incoming.sort_by_key(|&(from, _)| from);
        let count = edges.partition_point(|edge| edge.target <= block)
            - edges.partition_point(|edge| edge.target < block);
        if incoming.len() != count {
            return Err(fault!(
                "{} does not have one value for each edge",
                self.graph[phi]
            ));
        }
        let node = &mut self.graph.nodes[phi];
        (node.from, node.operands) = incoming.into_iter().unzip();
        Ok(())
    }

    /// Adds one instruction. For a terminator, returns each edge's graph block and its target.
    fn instruction(
        &mut self,
        frame: &mut Frame<'a>,
        id: InstId,
        block: ir::BlockId,
    ) -> Result<Vec<(BlockId, ir::BlockId)>, Fault> {
        let inst = &frame.function[id];
        let mut operands = (inst.operands.iter().map(|operand| frame.read(operand)))
            .collect::<Result<SmallVec<[Use; 2]>, _>>()?;
        let funclet = match &inst.call {
            Some(call) if call.in_funclet => operands.pop(),
            _ => frame.funclet,
        };
        let callee = inst.callee().filter(|_| frame.site.is_none());
        if let Some(callee) = callee.and_then(self.inlined) {
            return self.site(frame, id, callee, &operands[1..], funclet);
        }
        if let Some(same) = self.folded(frame, id, &operands) {
            frame.values[id.index()] = Some(self.without_offset(frame, id, same));
            return Ok(Vec::new());
        }
        let op = classify(inst, block);
        match op {
            Op::Branch if operands.is_empty() => return Ok(self.edges(inst)),
            Op::Leave if inst.kind == Kind::Ret && frame.site.is_some() => {
                frame.returns.push((self.current, operands.pop()));
                return Ok(Vec::new());
            }
            Op::Phi => return Err(fault!("a phi is not at the head of its block")),
            Op::Leave => _ = self.continue_in_new_block(),
            Op::Start | Op::End => operands = operands.pop().into_iter().collect(),
            _ => {}
        }
        let node = self.add(frame, id, op, operands);
        self.graph.nodes[node].funclet = funclet;
        frame.values[id.index()] = Some(Use::of(Source::Node(node)));
        if op == Op::Slot
            && let Some(started) = &frame.started
        {
            if !started.contains(&Value::Inst(id)) {
                self.add(frame, id, Op::Start, smallvec![Use::of(Source::Node(node))]);
            }
            frame.slots.push(node);
        }
        if matches!(op, Op::Branch | Op::Leave | Op::Event) {
            self.graph.blocks[self.current].last = Some(node);
            if inst.kind == Kind::Call {
                frame.calls.push(self.current);
            }
            if frame.function[block].insts.last() != Some(&id) {
                self.continue_in_new_block();
            }
        }
        Ok(self.edges(inst))
    }

    /// The operand that an instruction comes down to, now that some arguments are constants.
    fn folded(&mut self, frame: &Frame<'a>, id: InstId, operands: &[Use]) -> Option<Use> {
        let inst = &frame.function[id];
        match (inst.kind, operands) {
            (Kind::Value, &[condition, taken, otherwise])
                if inst.opcode == "select" && inst.head.is_empty() =>
            {
                let is_taken = condition.source.integer()? != 0;
                Some(if is_taken { taken } else { otherwise })
            }
            (Kind::Gep, &[base, index]) if inst.head == "i8" && inst.operands[1].ty != "i1" => {
                Some(Use {
                    offset: i64::try_from(index.source.integer()?).ok()?,
                    flags: inst.flags,
                    source: self.without_offset(frame, id, base).source,
                })
            }
            _ => None,
        }
    }

    fn edges(&self, inst: &Inst) -> Vec<(BlockId, ir::BlockId)> {
        inst.blocks.iter().map(|&to| (self.current, to)).collect()
    }

    fn site(
        &mut self,
        caller: &mut Frame<'a>,
        id: InstId,
        callee: &'a Function,
        arguments: &[Use],
        funclet: Option<Use>,
    ) -> Result<Vec<(BlockId, ir::BlockId)>, Fault> {
        let call = &caller.function[id];
        contract::call_fits(call, callee)?;
        let arguments = (arguments.iter())
            .map(|&argument| self.without_offset(caller, id, argument))
            .collect();
        let mut frame = Frame::new(callee, arguments);
        (frame.site, frame.funclet) = (Some(self.graph.sites.len()), funclet);
        if !self.is_thunk {
            let started = callee
                .live_insts()
                .filter_map(|inst| match effects::of(inst) {
                    Effect::Starts(slot) => Some(slot),
                    _ => None,
                });
            frame.started = Some(started.collect());
        }
        let first = self.graph.nodes.len();
        self.body(&mut frame)?;
        let nodes = first..self.graph.nodes.len();

        let mut unwound = None;
        if let Some(&pad) = call.blocks.get(1) {
            let block = self.open_block();
            self.end_slots(caller, id, &frame.slots);
            for &from in &frame.calls {
                self.graph.blocks[from].next.push(block);
            }
            unwound = Some((block, pad));
        }
        let returned = self.open_block();
        let result = self.add(caller, id, Op::Phi, SmallVec::new());
        for &(from, value) in &frame.returns {
            self.graph.blocks[from].next.push(returned);
            self.graph.nodes[result].from.extend(value.map(|_| from));
            self.graph.nodes[result].operands.extend(value);
        }
        caller.values[id.index()] = Some(Use::of(Source::Node(result)));
        self.end_slots(caller, id, &frame.slots);
        self.graph.sites.push(InlinedCall {
            call,
            id,
            callee,
            nodes,
            returned,
        });
        let rest = self.continue_in_new_block();
        let normal = call.blocks.first().map(|&target| (rest, target));
        Ok(normal.into_iter().chain(unwound).collect())
    }

    /// A shared body's slots die with its frame.
    fn end_slots(&mut self, caller: &Frame<'a>, call: InstId, slots: &[NodeId]) {
        for &slot in slots {
            self.add(
                caller,
                call,
                Op::End,
                smallvec![Use::of(Source::Node(slot))],
            );
        }
    }

    fn without_offset(&mut self, frame: &Frame<'a>, id: InstId, value: Use) -> Use {
        Use::of(match value.offset {
            0 => value.source,
            _ => Source::Node(self.add(frame, id, Op::Copy, smallvec![value])),
        })
    }

    fn add(
        &mut self,
        frame: &Frame<'a>,
        id: InstId,
        op: Op,
        operands: SmallVec<[Use; 2]>,
    ) -> NodeId {
        let graph = &mut self.graph;
        let birth = match op {
            Op::Slot => Graph::ENTRY,
            Op::Copy | Op::Pure | Op::Extract(_) | Op::Insert(_) => (operands.iter())
                .filter_map(|operand| operand.source.node())
                .fold(Graph::ENTRY, |latest, node| latest.max(graph[node].birth)),
            _ => self.current,
        };
        graph.nodes.push(Node {
            op,
            inst: &frame.function[id],
            id,
            operands,
            from: Vec::new(),
            funclet: None,
            block: self.current,
            birth,
            site: frame.site,
        });
        graph.blocks[self.current].nodes.end = graph.nodes.len();
        graph.nodes.len() - 1
    }

    fn open_block(&mut self) -> BlockId {
        let at = self.graph.nodes.len();
        self.current = self.graph.blocks.len();
        self.graph.blocks.push(Block {
            nodes: at..at,
            ..Block::default()
        });
        self.current
    }

    fn continue_in_new_block(&mut self) -> BlockId {
        let (from, block) = (self.current, self.open_block());
        self.graph.blocks[from].next.push(block);
        block
    }
}

fn classify(inst: &Inst, block: ir::BlockId) -> Op {
    let index = || inst.tail.strip_prefix(", ")?.parse().ok();
    match inst.kind {
        Kind::Phi => Op::Phi,
        Kind::Value if inst.opcode == "extractvalue" => index().map_or(Op::Pure, Op::Extract),
        Kind::Value if inst.opcode == "insertvalue" => index().map_or(Op::Pure, Op::Insert),
        Kind::Alloca if block == ir::BlockId::ENTRY && inst.operands.is_empty() => Op::Slot,
        Kind::Br | Kind::Switch => Op::Branch,
        Kind::Ret | Kind::Unreachable => Op::Leave,
        _ => match effects::of(inst) {
            Effect::None => Op::Pure,
            Effect::Reads => Op::Load,
            Effect::Writes => Op::Store,
            Effect::Starts(_) => Op::Start,
            Effect::Ends(_) => Op::End,
            Effect::Any => Op::Event,
        },
    }
}
