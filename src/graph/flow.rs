//! Predecessors, order, dominators and loops of a graph with one entry, such as a function's blocks.

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use smallvec::SmallVec;

/// A node's number. The entry's is zero.
pub trait Node: Copy + Eq {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

impl Node for usize {
    fn at(index: usize) -> Self {
        index
    }

    fn index(self) -> usize {
        self
    }
}

pub struct ControlFlow<N = usize> {
    /// Each predecessor once, unreachable ones included.
    pub predecessors: Vec<SmallVec<[N; 2]>>,
    /// The reachable nodes in reverse postorder.
    pub order: Vec<N>,
    /// Each node's place in `order`; `u32::MAX` if it is unreachable.
    pub rank: Vec<u32>,
    pub dominator: Vec<N>,
    /// How many nodes each one dominates, itself included.
    pub dominated: Vec<u32>,
    /// Preorder number in the dominator tree.
    entered: Vec<u32>,
}

impl<N: Node> ControlFlow<N> {
    pub fn new<S: IntoIterator<Item = N>>(count: usize, successors: impl Fn(N) -> S) -> Self {
        let mut graph = DiGraph::<(), ()>::with_capacity(count, 2 * count);
        (0..count).for_each(|_| _ = graph.add_node(()));
        let mut predecessors = vec![SmallVec::<[N; 2]>::new(); count];
        for node in (0..count).map(N::at) {
            for next in successors(node) {
                if predecessors[next.index()].last() != Some(&node) {
                    predecessors[next.index()].push(node);
                    graph.add_edge(
                        NodeIndex::new(node.index()),
                        NodeIndex::new(next.index()),
                        (),
                    );
                }
            }
        }
        let entry = NodeIndex::new(0);
        let postorder = DfsPostOrder::new(&graph, entry).iter(&graph);
        let mut order: Vec<N> = postorder.map(|node| N::at(node.index())).collect();
        order.reverse();
        let mut rank = vec![u32::MAX; count];
        for (place, node) in order.iter().enumerate() {
            rank[node.index()] = place as u32;
        }
        let tree = dominators::simple_fast(&graph, entry);
        let above = |node| N::at(tree.immediate_dominator(node).unwrap_or(entry).index());
        let mut flow = Self {
            predecessors,
            order,
            rank,
            dominator: graph.node_indices().map(above).collect(),
            dominated: vec![1; count],
            entered: vec![u32::MAX; count],
        };
        flow.number_tree();
        flow
    }

    pub fn is_reachable(&self, node: N) -> bool {
        self.rank[node.index()] != u32::MAX
    }

    pub fn dominates(&self, above: N, below: N) -> bool {
        self.is_reachable(above)
            && self.entered[below.index()].wrapping_sub(self.entered[above.index()])
                < self.dominated[above.index()]
    }

    /// The header and the nodes of each loop. One with several entries has the first as its header.
    pub fn loops(&self) -> impl Iterator<Item = (N, Vec<N>)> {
        let mut seen_by = vec![None; self.rank.len()];
        self.order.iter().filter_map(move |&header| {
            let latches = self.predecessors[header.index()].iter().copied();
            let is_behind = |node: N| self.rank[node.index()] >= self.rank[header.index()];
            let mut pending: Vec<_> = latches.filter(|&latch| is_behind(latch)).collect();
            let mut nodes = Vec::new();
            while let Some(node) = pending.pop() {
                if self.is_reachable(node) && seen_by[node.index()].replace(header) != Some(header)
                {
                    nodes.push(node);
                    if node != header {
                        let before = self.predecessors[node.index()].iter();
                        pending.extend(before.filter(|&&it| is_behind(it)));
                    }
                }
            }
            (!nodes.is_empty()).then_some((header, nodes))
        })
    }

    /// How many loops hold each node.
    pub fn loop_depths(&self) -> Vec<u8> {
        let mut depth = vec![0u8; self.rank.len()];
        for node in self.loops().flat_map(|(_, nodes)| nodes) {
            depth[node.index()] = depth[node.index()].saturating_add(1);
        }
        depth
    }

    fn number_tree(&mut self) {
        for node in self.order[1..].iter().rev() {
            self.dominated[self.dominator[node.index()].index()] += self.dominated[node.index()];
        }
        let mut next_child = vec![1; self.rank.len()];
        self.entered[0] = 0;
        for node in &self.order[1..] {
            let slot = &mut next_child[self.dominator[node.index()].index()];
            let entered = *slot;
            *slot += self.dominated[node.index()];
            self.entered[node.index()] = entered;
            next_child[node.index()] = entered + 1;
        }
    }
}
