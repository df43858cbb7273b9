//! Which functions and data use which.

use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{
    Dfs, DfsPostOrder, EdgeFiltered, EdgeRef, GraphRef, IntoNeighbors, Reversed, Visitable,
};

/// Nodes are numbered by whoever reads the program.
pub struct CallGraph {
    uses: Vec<Vec<Edge>>,
    /// Each edge holds its index among its user's `uses`.
    graph: DiGraph<(), u32>,
}

/// One use of a function or datum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: usize,
    pub how: Use,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Use {
    Call,
    /// A call that is known to leave the caller's frame.
    Jump,
    Address,
}

/// Where in its user a use stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `step` numbers an instruction or a line within its function.
    Code {
        block: usize,
        step: usize,
    },
    /// So many bytes into an initialiser.
    Data(u64),
    Anywhere,
}

impl Edge {
    pub fn is_call(&self) -> bool {
        self.how != Use::Address
    }
}

impl CallGraph {
    /// From what each node uses.
    pub fn new(uses: Vec<Vec<Edge>>) -> Self {
        let mut graph = DiGraph::with_capacity(uses.len(), uses.iter().map(Vec::len).sum());
        uses.iter().for_each(|_| _ = graph.add_node(()));
        for (user, edges) in uses.iter().enumerate() {
            for (edge, index) in edges.iter().zip(0..) {
                graph.add_edge(NodeIndex::new(user), NodeIndex::new(edge.to), index);
            }
        }
        Self { uses, graph }
    }

    pub fn nodes(&self) -> std::ops::Range<usize> {
        0..self.uses.len()
    }

    /// In the order in which they stand in `user`.
    pub fn uses(&self, user: usize) -> &[Edge] {
        &self.uses[user]
    }

    /// Each use of `node`, with its user, in the order of the users.
    pub fn users(&self, node: usize) -> impl Iterator<Item = (usize, &Edge)> {
        let edges = (self.graph).edges_directed(NodeIndex::new(node), petgraph::Incoming);
        let newest_first: Vec<_> = edges.map(|edge| self.resolve(edge)).collect();
        newest_first.into_iter().rev()
    }

    /// By node: it is one of `roots`, or they lead to it along uses that `follows` accepts.
    pub fn reached_from(
        &self,
        roots: impl IntoIterator<Item = usize>,
        follows: impl Fn(usize, &Edge) -> bool,
    ) -> Vec<bool> {
        self.search(&self.along(follows), roots)
    }

    /// By node: it is one of `goals`, or leads to one along uses that `follows` accepts.
    pub fn leading_to(
        &self,
        goals: impl IntoIterator<Item = usize>,
        follows: impl Fn(usize, &Edge) -> bool,
    ) -> Vec<bool> {
        self.search(Reversed(&self.along(follows)), goals)
    }

    /// The nodes that `roots` lead to, the nearest first. Each but a root has the use that reaches it
    /// on a shortest way, with its user.
    pub fn nearest_first(
        &self,
        roots: impl IntoIterator<Item = usize>,
    ) -> Vec<(usize, Option<(usize, Edge)>)> {
        let mut is_seen = vec![false; self.uses.len()];
        let mut is_new = |node: usize| !std::mem::replace(&mut is_seen[node], true);
        let roots = roots.into_iter().filter(|&it| is_new(it));
        let (mut found, mut done): (Vec<_>, _) = (roots.map(|it| (it, None)).collect(), 0);
        while let Some(&(user, _)) = found.get(done) {
            let new = self.uses(user).iter().filter(|edge| is_new(edge.to));
            found.extend(new.map(|&edge| (edge.to, Some((user, edge)))));
            done += 1;
        }
        found
    }

    /// The same nodes, with the uses that `keeps` accepts.
    pub fn only(&self, keeps: impl Fn(usize, &Edge) -> bool) -> Self {
        let kept = |user| {
            self.uses(user)
                .iter()
                .filter(|edge| keeps(user, edge))
                .copied()
                .collect()
        };
        Self::new(self.nodes().map(kept).collect())
    }

    /// All nodes, each before what it uses, except along a cycle.
    pub fn users_first(&self) -> Vec<usize> {
        let (mut search, mut order) = (DfsPostOrder::empty(&self.graph), Vec::new());
        for root in self.graph.node_indices() {
            search.move_to(root);
            order.extend(std::iter::from_fn(|| search.next(&self.graph)).map(NodeIndex::index));
        }
        order.reverse();
        order
    }

    /// The sets of nodes that lead to each other, each sorted, and before those that it leads to.
    pub fn components(&self) -> Vec<Vec<usize>> {
        // Tarjan's algorithm recurses, and a chain of calls may be long.
        let components = petgraph::algo::kosaraju_scc(&self.graph).into_iter().rev();
        let sorted = |nodes: Vec<NodeIndex>| {
            let mut nodes: Vec<usize> = nodes.into_iter().map(NodeIndex::index).collect();
            nodes.sort_unstable();
            nodes
        };
        components.map(sorted).collect()
    }

    fn resolve(&self, edge: EdgeReference<'_, u32>) -> (usize, &Edge) {
        let user = edge.source().index();
        (user, &self.uses[user][*edge.weight() as usize])
    }

    fn along(
        &self,
        follows: impl Fn(usize, &Edge) -> bool,
    ) -> EdgeFiltered<&DiGraph<(), u32>, impl Fn(EdgeReference<'_, u32>) -> bool> {
        EdgeFiltered(&self.graph, move |edge: EdgeReference<'_, u32>| {
            let (user, edge) = self.resolve(edge);
            follows(user, edge)
        })
    }

    fn search<G>(&self, graph: G, starts: impl IntoIterator<Item = usize>) -> Vec<bool>
    where
        G: GraphRef + IntoNeighbors<NodeId = NodeIndex> + Visitable,
    {
        let (mut search, mut found) = (Dfs::empty(graph), vec![false; self.uses.len()]);
        search.stack.extend(starts.into_iter().map(NodeIndex::new));
        while let Some(node) = search.next(graph) {
            found[node.index()] = true;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 0 calls 1, which calls 2 and back. 2 names 3. Nothing uses 4, which calls 3.
    fn sample() -> CallGraph {
        let edge = |to, how| Edge {
            to,
            how,
            place: Place::Anywhere,
        };
        CallGraph::new(vec![
            vec![edge(1, Use::Call)],
            vec![edge(2, Use::Call)],
            vec![edge(1, Use::Jump), edge(3, Use::Address)],
            vec![],
            vec![edge(3, Use::Call)],
        ])
    }

    #[test]
    fn a_search_follows_only_the_chosen_uses() {
        let (graph, calls) = (sample(), |_, edge: &Edge| edge.is_call());
        assert_eq!(
            graph.reached_from([0], calls),
            [true, true, true, false, false]
        );
        assert_eq!(
            graph.reached_from([2], |_, _| true),
            [false, true, true, true, false]
        );
        assert_eq!(
            graph.leading_to([3], calls),
            [false, false, false, true, true]
        );
        assert!(graph.users(3).map(|(user, _)| user).eq([2, 4]));
    }

    #[test]
    fn users_come_first_and_a_cycle_is_one_component() {
        assert_eq!(sample().users_first(), [4, 0, 1, 2, 3]);
        let mut components = sample().components();
        assert_eq!(components.pop().unwrap(), [3]);
        components.retain(|nodes| nodes != &[4]);
        assert_eq!(components, [vec![0], vec![1, 2]]);
    }
}
