//! Which calls the stock build has left as calls.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::without_suffixes;

/// The stock image's functions, by their names without suffixes.
#[derive(Default)]
pub(crate) struct StockCalls(FxHashMap<String, Arc<StockFunction>>);

pub(crate) struct StockFunction {
    /// The bytes of its stack frame.
    pub(crate) frame: u64,
    pub(crate) is_recursive: bool,
    pub(crate) callees: FxHashSet<String>,
}

impl StockCalls {
    /// Folded functions have several symbols.
    pub(crate) fn add(&mut self, symbols: &[String], function: StockFunction) {
        let function = Arc::new(function);
        (self.0).extend(symbols.iter().map(|name| (name.clone(), function.clone())));
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&StockFunction> {
        self.0.get(without_suffixes(name)).map(Arc::as_ref)
    }
}

impl StockFunction {
    pub(crate) fn calls(&self, name: &str) -> bool {
        self.callees.contains(without_suffixes(name))
    }
}
