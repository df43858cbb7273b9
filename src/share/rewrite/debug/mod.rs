//! Debug info for new code: only what is true for every site, and marks that lead to the rest.

mod agree;
mod marks;
mod variables;

use rustc_hash::FxHashMap;

use self::agree::Agreement;
pub use self::marks::Marker;
use super::Draft;
use crate::ir::{Function, Inst, InstId, Module, Node, Operand, Record};
use crate::records::source_map::{Mark, Meaning};
use crate::share::find::View;

/// What an instruction of shared code was at one site.
#[derive(Clone)]
pub struct Original {
    /// The site's place among [`Draft::owners`].
    site: usize,
    location: Option<Node>,
    /// The records before it, with the shared function's values. One that it lacks is poison.
    records: Vec<Record>,
}

impl Original {
    /// `in_shared` gives what one of the site's values is in the shared function.
    pub(super) fn of(
        site: usize,
        view: &View,
        id: InstId,
        in_shared: impl Fn(Operand) -> Option<Operand>,
    ) -> Self {
        let before = view.markers_before(view.position(id)).iter().chain([&id]);
        let mut records: Vec<Record> =
            (before.flat_map(|&id| view.function[id].records.clone())).collect();
        for value in records.iter_mut().flat_map(|record| &mut record.values) {
            if value.literal().is_none() {
                *value = in_shared(*value).unwrap_or(Operand::poison(value.ty));
            }
        }
        Self {
            site,
            location: view.function[id].location,
            records,
        }
    }
}

impl Draft {
    /// Adds the function to the module, in which its owners already call it.
    pub fn install(mut self, module: &mut Module, marker: &mut Marker) {
        if let Some(subprogram) = self.subprogram(module) {
            let no_line = module.debug.no_line(subprogram);
            self.function.header.subprogram = Some(subprogram);
            for inst in &mut self.function.insts {
                inst.location = None;
            }
            let (calls, sites) = self.mark_sites(module, marker);
            let is_windows = module.target.is_windows();
            let mut agreement = Agreement::new(module, subprogram, calls);
            let mut known = FxHashMap::default();
            for (id, originals) in &self.originals {
                let located: Vec<_> = originals.iter().map(|it| (it.site, it.location)).collect();
                self.function[*id].location = *known.entry(located).or_insert_with_key(|located| {
                    let places = located.iter().filter_map(|&(site, location)| {
                        Some((sites[site]?, marker.place(agreement.module, location)))
                    });
                    let meaning = Meaning::Shared(places.collect());
                    let has_any = located.iter().any(|(_, location)| location.is_some());
                    has_any.then(|| agreement.location(located, marker.source_map.mark(meaning)))
                });
            }
            // The verifier wants one on a call. Other instructions count to the line before, as ever.
            for call in (self.function.insts.iter_mut()).filter(|inst| inst.call.is_some()) {
                call.location.get_or_insert(no_line);
            }
            // LLVM crashes on the CodeView of a function whose located instructions make no code.
            if is_windows {
                for last in self.function.blocks.iter().filter_map(|it| it.insts.last()) {
                    self.function.insts[last.index()]
                        .location
                        .get_or_insert(no_line);
                }
            }
            variables::keep_agreed(&mut self.function, &self.originals, &mut agreement);
        }
        module.add(self.function);
    }

    /// Each site's location, and the mark that it gains.
    fn mark_sites(
        &self,
        module: &mut Module,
        marker: &mut Marker,
    ) -> (Vec<Option<Node>>, Vec<Option<Mark>>) {
        let mut unmarked = FxHashMap::default();
        let mark = |&owner: &usize| {
            // A function's calls were made in the order of its sites.
            let calls = unmarked.entry(owner).or_insert_with(|| {
                let insts = module.functions[owner].insts.iter().zip(0..);
                let calls = insts.filter(|(inst, _)| inst.callee() == Some(self.function.name));
                calls
                    .map(|(_, id)| InstId(id))
                    .collect::<Vec<_>>()
                    .into_iter()
            });
            let id = calls.next()?;
            let location = module.functions[owner][id].location?;
            let mark = marker
                .source_map
                .mark(Meaning::Site(marks::mark_of(module, location)));
            // A breakpoint on a line of a merged body is not to stop in its thunks as well.
            let is_thunk = module.functions[owner].insts.len() == 2;
            let shown = if is_thunk {
                marks::at_head(module, location)
            } else {
                location
            };
            module.functions[owner][id].location = Some(marks::marked(module, shown, mark, None));
            Some((location, mark))
        };
        self.owners.iter().map(mark).map(Option::unzip).unzip()
    }

    fn subprogram(&self, module: &mut Module) -> Option<Node> {
        let owner = self
            .owners
            .iter()
            .find_map(|&owner| module.functions[owner].header.subprogram)?;
        let unit = module.node_field(owner, "unit")?;
        // The prologue gets this line, which is true if the owners are instances of one function.
        let head = |&owner: &usize| {
            let function = module.functions[owner].header.subprogram?;
            Some((
                module.node_field(function, "file")?,
                module.position(function)[0],
            ))
        };
        let common = self
            .owners
            .iter()
            .map(head)
            .reduce(|a, b| a.filter(|_| a == b));
        let (file, line) = common
            .flatten()
            .unwrap_or_else(|| (agree::no_common_file(module), 1));
        let signature = module.debug.add("!DISubroutineType(types: !{null})".into());
        Some(module.debug.add(format!(
            "distinct !DISubprogram(name: \"{}\", scope: {file}, file: {file}, line: {line}, scopeLine: {line}, type: {signature}, \
             flags: DIFlagArtificial, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: {unit})",
            self.function.symbol()
        )))
    }
}

/// The location for a call that stands for `moved`, in the innermost inline frame that all its calls
/// share. A backtrace through any of them then names the right functions.
///
/// It has the line of the last call, since that one may become a jump and leave no frame of its own.
pub(super) fn location_of_moved<'i>(
    module: &Module,
    moved: impl DoubleEndedIterator<Item = &'i Inst> + Clone,
) -> Option<Node> {
    let is_call = |inst: &Inst| inst.call.is_some() && inst.intrinsic().is_none();
    let has_line = |inst: &&Inst| {
        inst.location
            .is_some_and(|at| module.source_line(at).is_some())
    };
    let has_calls = moved.clone().any(is_call);
    let telling = (moved.clone().rev()).filter(|inst| {
        if has_calls {
            is_call(inst)
        } else {
            has_line(inst)
        }
    });
    let mut chains = telling.filter_map(|inst| Some(module.inline_chain(inst.location?)));
    let Some(mut chosen) = chains.next() else {
        return moved.filter_map(|inst| inst.location).next();
    };
    for other in chains {
        let common = chosen
            .iter()
            .zip(&other)
            .take_while(|(a, b)| a == b)
            .count();
        chosen.truncate(other.len().min(common + 1));
    }
    chosen.pop()
}

impl Function {
    /// The verifier wants a location on each call in a function that has debug info. One that has
    /// none yet gets the function's own line.
    pub fn locate_calls(&mut self, module: &mut Module) {
        let Some(scope) = self.header.subprogram else {
            return;
        };
        for id in self.inst_ids().collect::<Vec<_>>() {
            if self[id].call.is_some() && self[id].location.is_none() {
                let line = if self.insts.len() == 2 {
                    module.field(scope, "line").unwrap_or("0")
                } else {
                    "0"
                };
                self[id].location = Some(
                    module
                        .debug
                        .add(format!("!DILocation(line: {line}, scope: {scope})")),
                );
            }
        }
    }
}
