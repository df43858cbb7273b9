//! The two kinds of graph, whatever form the program has: who uses whom, and which block follows which.

mod calls;
mod flow;

pub use calls::{CallGraph, Edge, Place, Use};
pub use flow::{ControlFlow, Node};
