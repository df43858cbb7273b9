//! The names, crates and source places that a report shows.

use rustc_hash::FxHashMap;

use super::causes::is_builtin;
use super::debug_info::{DebugInfo, Function, Location};
use super::image::Piece;
use super::paths::{Paths, store_of};
use super::rows::SourceSite;
use crate::names::{demangled, is_mangled, is_shared, plain_path, without_suffixes};
use crate::records::Decisions;

/// Stands between a name and the number that tells it from an equal one.
const NUMBERED: &str = " #";

pub(super) struct Naming<'a> {
    pub info: &'a DebugInfo,
    pub paths: Paths,
    decisions: Option<&'a Decisions>,
    by_symbol: FxHashMap<&'a str, &'a Function>,
    /// For each symbol of the image whose name an earlier one has, which of them it is.
    numbers: FxHashMap<&'a str, usize>,
}

impl<'a> Naming<'a> {
    pub fn new(
        info: &'a DebugInfo,
        pieces: &[Piece<'a>],
        decisions: Option<&'a Decisions>,
    ) -> Self {
        let recorded = decisions.and_then(|it| it.settings.as_ref()?.root.to_str());
        let mut folders = info.folders.iter().map(String::as_str);
        let is_own =
            |folder: &&str| store_of(&format!("{}/a/b/c", folder.replace('\\', "/"))).is_none();
        let symbol = |function: &'a Function| {
            (
                function.symbol.as_deref().unwrap_or(&function.name),
                function,
            )
        };
        let mut naming = Self {
            info,
            paths: Paths::new(recorded.or_else(|| folders.find(is_own))),
            decisions,
            by_symbol: info.functions.iter().map(symbol).collect(),
            numbers: FxHashMap::default(),
        };
        let mut counts: FxHashMap<String, usize> = FxHashMap::default();
        for symbol in pieces.iter().filter_map(|it| it.symbol) {
            let count = counts.entry(naming.unnumbered(symbol)).or_default();
            *count += 1;
            naming
                .numbers
                .extend((*count > 1).then_some((symbol, *count)));
        }
        naming
    }

    pub fn function(&self, symbol: &str) -> Option<&'a Function> {
        let known = |symbol| self.by_symbol.get(symbol).copied();
        known(symbol).or_else(|| known(without_suffixes(symbol)).filter(|_| !is_shared(symbol)))
    }

    /// With its type arguments, and unlike that of any other symbol of the image.
    pub fn instance(&self, symbol: &str) -> String {
        let number = self.numbers.get(symbol).map(|it| format!("{NUMBERED}{it}"));
        self.unnumbered(symbol) + &number.unwrap_or_default()
    }

    fn unnumbered(&self, symbol: &str) -> String {
        let name = demangled(if is_mangled(symbol) {
            without_suffixes(symbol)
        } else {
            symbol
        });
        // Only the older mangling leaves them out.
        let function = self.function(symbol).filter(|_| symbol.starts_with("_ZN"));
        match function.and_then(|it| it.name.get(it.name.find('<')?..)) {
            Some(arguments) if !name.ends_with('>') => format!("{name}::{arguments}"),
            _ => name,
        }
    }

    /// The crate that defines it, if its name or the debug info tells.
    pub fn crate_of(&self, symbol: &str) -> Option<String> {
        if is_shared(symbol) {
            return None;
        }
        let described = self.function(symbol).and_then(|it| it.crate_name.clone());
        let recorded = || {
            self.decisions?
                .crates
                .get(without_suffixes(symbol))
                .cloned()
        };
        let by_name = || match plain_path(symbol).as_slice() {
            [first, _, ..] if is_primitive(first) => Some("core".to_owned()),
            [first, _, ..] => Some(first.clone()),
            _ => is_builtin(symbol).then(|| "compiler_builtins".to_owned()),
        };
        described.or_else(recorded).or_else(by_name)
    }

    pub fn place(&self, location: Option<Location>) -> (Option<String>, Option<u32>) {
        location
            .map(|it| (self.paths.short(self.info.file(it)), it.line))
            .unzip()
    }

    /// A line of `function`, which lies in `holder` or is inlined there.
    pub fn site(
        &self,
        holder: &str,
        function: &Function,
        location: Option<Location>,
    ) -> SourceSite {
        let (file, line) = self.place(location);
        let is_holder = self
            .function(holder)
            .is_some_and(|it| (&it.symbol, &it.name) == (&function.symbol, &function.name));
        SourceSite {
            function: self.instance(holder),
            inlined: (!is_holder && !is_shared(&function.name)).then(|| path_of_function(function)),
            file,
            line,
        }
    }
}

/// Without type arguments.
pub(super) fn path_of(name: &str) -> String {
    let unnumbered = name
        .rsplit_once(NUMBERED)
        .filter(|it| it.1.parse::<u32>().is_ok());
    let name = unnumbered.map_or(name, |it| it.0);
    match plain_path(if is_mangled(name) {
        without_suffixes(name)
    } else {
        name
    }) {
        path if path.len() > 1 => path.join("::"),
        _ => name.to_owned(),
    }
}

pub(super) fn path_of_function(function: &Function) -> String {
    match &function.symbol {
        Some(symbol) => path_of(symbol),
        None => function
            .name
            .split('<')
            .next()
            .unwrap_or_default()
            .to_owned(),
    }
}

/// The methods of such a type have no crate in their path.
fn is_primitive(name: &str) -> bool {
    let width = name.strip_prefix(['i', 'u', 'f']);
    width.is_some_and(|width| width == "size" || width.parse::<u8>().is_ok())
        || ["bool", "char", "str"].contains(&name)
        || !name.starts_with(|first: char| first.is_alphabetic() || first == '_')
}
