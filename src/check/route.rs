//! One function's control flow without its silent blocks: those that touch no memory, and end in a
//! jump or in a branch that the way there decides.

use rustc_hash::FxHashMap;

use super::graph::{BlockId, Graph, Op, Source};
use super::term::{Path, Term};
use super::{Fault, fault};
use crate::ir::Kind;

/// How often one route may come back to a block, steered by constants in phis.
const LAPS: usize = 64;

pub struct Routes {
    pub entry: Route,
    /// For each block that a route ends at, the routes that leave it, one for each way on.
    pub leaving: Vec<Vec<Route>>,
    /// How many routes end at each block.
    arrivals: Vec<u32>,
    /// Whether the block has only one way on, and no event at its end.
    jumps: Vec<bool>,
}

#[derive(Clone)]
pub struct Route {
    pub from: BlockId,
    pub through: Vec<BlockId>,
    pub to: BlockId,
}

impl Routes {
    pub fn of(graph: &Graph) -> Result<Self, Fault> {
        let busy = busy_blocks(graph);
        let count = graph.blocks.len();
        let mut routes = Self {
            entry: follow(graph, &busy, Graph::SPIN, Graph::ENTRY)?,
            leaving: vec![Vec::new(); count],
            arrivals: vec![0; count],
            jumps: vec![false; count],
        };
        let mut pending = vec![routes.entry.to];
        while let Some(block) = pending.pop() {
            routes.arrivals[block] += 1;
            if routes.arrivals[block] > 1 {
                continue;
            }
            let only = only_way(graph, block, &Trail::new(block));
            routes.jumps[block] = only.is_some();
            let all = &graph.blocks[block].next;
            for &next in only.as_ref().map_or(&all[..], std::slice::from_ref) {
                let route = follow(graph, &busy, block, next)?;
                pending.push(route.to);
                routes.leaving[block].push(route);
            }
        }
        Ok(routes)
    }

    /// The blocks that run straight on from `head`, up to an event, a branch or a join.
    pub fn stretch(&self, graph: &Graph, head: BlockId) -> Vec<BlockId> {
        let (mut blocks, mut last) = (vec![head], head);
        while self.jumps[last] {
            let route = &self.leaving[last][0];
            if self.arrivals[route.to] > 1 && !is_final(graph, route.to) {
                break;
            }
            last = route.to;
            blocks.extend(&route.through);
            blocks.push(last);
        }
        blocks
    }
}

/// A block that only returns, or the like. Whether paths share it or each has its own means nothing.
pub fn is_final(graph: &Graph, block: BlockId) -> bool {
    let last = graph.blocks[block].last;
    block == Graph::SPIN || last.is_some_and(|last| graph[last].op == Op::Leave)
}

struct Trail {
    from: BlockId,
    blocks: Vec<BlockId>,
    latest: FxHashMap<BlockId, usize>,
}

impl Trail {
    fn new(from: BlockId) -> Self {
        Self {
            from,
            blocks: Vec::new(),
            latest: FxHashMap::default(),
        }
    }
}

impl Path for Trail {
    fn find(&self, block: BlockId, seen: usize) -> Option<(usize, BlockId)> {
        let end = seen.min(self.latest.get(&block)? + 1);
        let place = self.blocks[..end].iter().rposition(|&each| each == block)?;
        let from = place.checked_sub(1).map_or(self.from, |at| self.blocks[at]);
        Some((place, from))
    }
}

fn follow(graph: &Graph, busy: &[bool], from: BlockId, mut to: BlockId) -> Result<Route, Fault> {
    let mut trail = Trail::new(from);
    let (mut steered_at, mut laps) = (None, FxHashMap::<BlockId, usize>::default());
    while !busy[to] {
        let place = trail.blocks.len();
        trail.blocks.push(to);
        let earlier = trail.latest.insert(to, place);
        let Some(next) = only_way(graph, to, &trail) else {
            trail.blocks.pop();
            break;
        };
        if only_way(graph, to, &Trail::new(to)).is_none() {
            steered_at = Some(place);
        }
        if earlier.is_some() {
            if steered_at < earlier {
                to = Graph::SPIN;
                break;
            }
            let count = laps.entry(to).or_default();
            *count += 1;
            if *count > LAPS {
                return Err(fault!("cannot tell whether a loop on constants ends"));
            }
        }
        to = next;
    }
    Ok(Route {
        from,
        through: trail.blocks,
        to,
    })
}

/// The successor of a jump, or of a branch whose condition is a constant on this trail.
fn only_way(graph: &Graph, block: BlockId, trail: &Trail) -> Option<BlockId> {
    let block = &graph.blocks[block];
    let Some(last) = block.last else {
        return block.next.first().copied();
    };
    let branch = Some(&graph[last]).filter(|last| last.op == Op::Branch)?;
    let condition = Term::new(branch.operands[0], trail.blocks.len()).resolve(graph, trail);
    let value = condition.source.integer()?;
    let way = if branch.inst.kind == Kind::Br {
        usize::from(value == 0)
    } else {
        let mut cases = branch.operands[1..].iter();
        let case = cases.position(|case| case.source.integer() == Some(value));
        case.map_or(0, |case| case + 1)
    };
    block.next.get(way).copied()
}

/// The blocks with a store, or with a load whose value is used.
fn busy_blocks(graph: &Graph) -> Vec<bool> {
    let mut used = vec![false; graph.nodes.len()];
    let acts = |&id: &usize| matches!(graph[id].op, Op::Store | Op::Branch | Op::Leave | Op::Event);
    let mut pending: Vec<_> = (0..graph.nodes.len()).filter(acts).collect();
    let mut busy = vec![false; graph.blocks.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut used[id], true) {
            let node = &graph[id];
            busy[node.block] |= matches!(node.op, Op::Load | Op::Store);
            let sources = node.operands.iter().map(|operand| operand.source);
            pending.extend(sources.filter_map(Source::node));
        }
    }
    busy
}
