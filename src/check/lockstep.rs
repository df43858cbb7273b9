//! Walks both functions side by side, and cuts the walk into steps that both take together.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{BlockId, Graph, NodeId, Op};
use super::route::{Route, Routes, is_final};
use super::term::Path;
use super::{Both, Fault, Side, fault, operation};
use crate::ir::Module;

/// A step's number is greater than that of every step that dominates it. The first is the entry.
pub type StepId = usize;
type Visits = SmallVec<[(StepId, usize); 1]>;

pub struct Walk<'a> {
    pub module: &'a Module,
    pub graphs: &'a Both<Graph<'a>>,
    pub steps: Vec<Step>,
    /// For each block, the steps that run it and its place in each, in rising order.
    visits: Both<Vec<Visits>>,
    homes: Both<Vec<Option<StepId>>>,
}

/// Either a stretch, which holds loads and stores and ends in at most one event, or the silent
/// route from one stretch to the next.
#[derive(Default)]
pub struct Step {
    pub is_route: bool,
    from: Both<BlockId>,
    pub blocks: Both<Vec<BlockId>>,
    pub event: Option<Both<NodeId>>,
    pub previous: Vec<StepId>,
    pub next: Vec<StepId>,
}

impl<'a> Walk<'a> {
    pub fn of(module: &'a Module, graphs: &'a Both<Graph<'a>>) -> Result<Self, Fault> {
        let routes = Both {
            before: Routes::of(&graphs.before)?,
            after: Routes::of(&graphs.after)?,
        };
        let mut walk = Self {
            module,
            graphs,
            steps: Vec::new(),
            visits: Both::from_fn(|side| vec![SmallVec::new(); graphs[side].blocks.len()]),
            homes: Both::default(),
        };
        let mut begun = Both::<FxHashMap<BlockId, StepId>>::default();
        let mut pending = vec![(None, Both::from_fn(|side| &routes[side].entry))];
        while let Some((previous, taken)) = pending.pop() {
            let route = walk.add_route(previous, taken);
            let heads = Both::from_fn(|side| taken[side].to);
            let known = Both::from_fn(|side| begun[side].get(&heads[side]).copied());
            if known.before != known.after {
                return Err(fault!(
                    "a path that led to {} now leads to other code, ending in {}",
                    walk.describe_stretch(Side::Before, &routes, heads),
                    walk.describe_stretch(Side::After, &routes, heads),
                ));
            }
            if let Some(stretch) = known.before {
                walk.link(route, stretch);
                continue;
            }
            let blocks = Both::from_fn(|side| routes[side].stretch(&graphs[side], heads[side]));
            let ends = Both::from_fn(|side| blocks[side][blocks[side].len() - 1]);
            let leaving = Both::from_fn(|side| &routes[side].leaving[ends[side]]);
            let event = walk.paired_event(ends, leaving)?;
            let stretch = walk.add(Step {
                blocks,
                event,
                ..Step::default()
            });
            walk.link(route, stretch);
            for side in [Side::Before, Side::After] {
                if !is_final(&graphs[side], heads[side]) {
                    begun[side].insert(heads[side], stretch);
                }
            }
            let ways = leaving.before.iter().zip(leaving.after).rev();
            pending.extend(ways.map(|(before, after)| (Some(stretch), Both { before, after })));
        }
        walk.homes = Both::from_fn(|side| walk.find_homes(side));
        Ok(walk)
    }

    /// The events that end two stretches, if they are the same and have the same ways on.
    fn paired_event(
        &self,
        ends: Both<BlockId>,
        leaving: Both<&Vec<Route>>,
    ) -> Result<Option<Both<NodeId>>, Fault> {
        let ways = Both::from_fn(|side| leaving[side].len());
        let last = Both::from_fn(|side| {
            let graph = &self.graphs[side];
            let is_decided = |&last: &NodeId| graph[last].op == Op::Branch && ways[side] == 1;
            graph.blocks[ends[side]]
                .last
                .filter(|last| !is_decided(last))
        });
        match (last.before, last.after) {
            (None, None) if ways.before == ways.after => Ok(None),
            (Some(before), Some(after)) => {
                let pair = Both { before, after };
                let (old, new) = (&self.graphs.before[before], &self.graphs.after[after]);
                operation::same(self, pair, false)
                    .map_err(|why| fault!("{old} became {new}: {why}"))?;
                let needs_no_pad = old.inst.call.is_some() && !operation::unwinds(self, before);
                if ways.before != ways.after && !needs_no_pad {
                    return Err(fault!("{old} became {new}, which unwinds elsewhere"));
                }
                Ok(Some(pair))
            }
            _ => Err(fault!(
                "{} became {}",
                self.describe_end(Side::Before, ends.before),
                self.describe_end(Side::After, ends.after),
            )),
        }
    }

    fn add_route(&mut self, previous: Option<StepId>, taken: Both<&Route>) -> StepId {
        let route = self.add(Step {
            is_route: true,
            from: Both::from_fn(|side| taken[side].from),
            blocks: Both::from_fn(|side| taken[side].through.clone()),
            ..Step::default()
        });
        if let Some(previous) = previous {
            self.link(previous, route);
        }
        route
    }

    fn add(&mut self, step: Step) -> StepId {
        let id = self.steps.len();
        for side in [Side::Before, Side::After] {
            for (place, &block) in step.blocks[side].iter().enumerate() {
                self.visits[side][block].push((id, place));
            }
        }
        self.steps.push(step);
        id
    }

    fn link(&mut self, from: StepId, to: StepId) {
        self.steps[from].next.push(to);
        self.steps[to].previous.push(from);
    }

    fn find_homes(&self, side: Side) -> Vec<Option<StepId>> {
        let stretch = |&(id, _): &(StepId, usize)| match &self.steps[id] {
            step if step.is_route => step.next[0],
            _ => id,
        };
        let home = |visits: &SmallVec<_>| {
            let first = stretch(visits.first()?);
            (visits.iter().all(|visit| stretch(visit) == first)).then_some(first)
        };
        self.visits[side].iter().map(home).collect()
    }

    /// The stretch that the block runs in or just before, if there is only one.
    pub fn home(&self, side: Side, block: BlockId) -> Option<StepId> {
        self.homes[side][block]
    }

    /// The steps that run the block, and its place in each.
    pub fn visits(&self, side: Side, block: BlockId) -> &[(StepId, usize)] {
        &self.visits[side][block]
    }

    /// The first step that runs the node. A store, an event or a load that is used has no other.
    pub fn step_of(&self, side: Side, node: NodeId) -> Option<StepId> {
        let visits = self.visits(side, self.graphs[side][node].block);
        visits.first().map(|&(step, _)| step)
    }

    /// The nodes of a step in the order in which they run.
    pub fn nodes(&self, side: Side, step: StepId) -> impl Iterator<Item = NodeId> + '_ {
        let blocks = self.steps[step].blocks[side].iter();
        blocks.flat_map(move |&block| self.graphs[side].blocks[block].nodes.clone())
    }

    pub fn path(&self, side: Side, step: StepId) -> impl Path + '_ {
        StepPath {
            walk: self,
            side,
            step,
        }
    }

    fn describe_stretch(&self, side: Side, routes: &Both<Routes>, heads: Both<BlockId>) -> String {
        let blocks = routes[side].stretch(&self.graphs[side], heads[side]);
        self.describe_end(side, blocks[blocks.len() - 1])
    }

    fn describe_end(&self, side: Side, block: BlockId) -> String {
        match self.graphs[side].blocks[block].last {
            Some(last) => self.graphs[side][last].to_string(),
            None if block == Graph::SPIN => "an endless loop".into(),
            None => "a jump".into(),
        }
    }
}

struct StepPath<'a> {
    walk: &'a Walk<'a>,
    side: Side,
    step: StepId,
}

impl Path for StepPath<'_> {
    fn find(&self, block: BlockId, seen: usize) -> Option<(usize, BlockId)> {
        let visits = self.walk.visits(self.side, block);
        let earlier = &visits[..visits.partition_point(|&visit| visit < (self.step, seen))];
        let &(_, place) = earlier.last().filter(|&&(step, _)| step == self.step)?;
        let step = &self.walk.steps[self.step];
        let before = place.checked_sub(1).map(|at| step.blocks[self.side][at]);
        Some((place, before.unwrap_or(step.from[self.side])))
    }
}
