//! The exact plan for one group of regions: its overall function's interface, and each site's gain.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Survey;
use super::columns::{Column, Columns, Source};
use super::exits::{Exit, Exits};
use super::interface::Interface;
use crate::ir::{Inst, InstId, Kind, Operand, Text, Value};
use crate::records::Reason;
use crate::share::find::legal::{self, Shape};
use crate::share::find::{Occurrence, View};

pub struct Group {
    pub sites: Vec<Occurrence>,
    pub length: u32,
    /// For each item, where its operands come from. An inner value is the `InstId` of its index.
    pub sources: Vec<Vec<Source>>,
    pub columns: Vec<Column>,
    /// For each column that is a stack slot and moves inside, its lifetime markers.
    pub sunk: Vec<Option<Vec<(u32, bool)>>>,
    pub exits: Exits,
    pub results: Results,
    /// Estimated bytes, with time priced in.
    pub site_gains: Vec<f32>,
    pub overall_bytes: f32,
    /// The instructions that each run of a site gains.
    pub delay: f32,
}

/// Where the outputs go in the returned value, after the exit's index.
pub struct Results {
    pub types: Vec<Text>,
    /// For each output block, the output in each place. With several, the last column picks one.
    pub blocks: Vec<Vec<Option<usize>>>,
    pub block_of_site: Vec<usize>,
}

/// Sites and a length, not yet known to match.
pub struct Region<'a> {
    pub survey: &'a Survey<'a>,
    pub sites: &'a [Occurrence],
    pub length: u32,
}

impl Region<'_> {
    pub fn view(&self, site: usize) -> &View {
        self.sites[site].view(&self.survey.views)
    }

    pub fn holds(&self, site: Occurrence, position: u32) -> bool {
        position.wrapping_sub(site.start) < self.length
    }

    pub fn inner_value(&self, site: Occurrence, operand: &Operand) -> Option<Value> {
        let position = site.view(&self.survey.views).position(operand.inst()?);
        self.holds(site, position)
            .then(|| Value::Inst(InstId(position - site.start)))
    }

    fn insts(&self, item: u32) -> Option<Vec<&Inst>> {
        self.sites
            .iter()
            .map(|site| site.view(&self.survey.views).inst(site.start + item))
            .collect()
    }

    /// Whether the site can be cut out, and really matches the first: the search compared hashes.
    fn admits(&self, site: Occurrence) -> bool {
        let (first, model, view) = (self.sites[0], self.view(0), site.view(&self.survey.views));
        let module = self.survey.module;
        let item_matches =
            |item: u32| match (model.inst(first.start + item), view.inst(site.start + item)) {
                (Some(a), Some(b)) => {
                    Shape::of(module, &model.function, a) == Shape::of(module, &view.function, b)
                }
                (None, None) => {
                    let from = &view.cfg.predecessors
                        [view.items[(site.start + item) as usize].block.index()];
                    from.iter()
                        .all(|&from| self.holds(site, view.terminator_position(from)))
                }
                _ => false,
            };
        let after = (site.start + self.length < view.items.len() as u32)
            .then(|| view.inst(site.start + self.length));
        self.spares_frame(site)
            && (0..self.length).all(item_matches)
            && after.flatten().is_none_or(|next| next.kind != Kind::Phi)
    }

    fn spares_frame(&self, site: Occurrence) -> bool {
        let (policy, view) = (&self.survey.policy, site.view(&self.survey.views));
        let growth = || {
            self.survey
                .lifetimes(site.function as usize)
                .growth(view, site.start, self.length)
        };
        policy.everything || growth() <= policy.cost.target.frame_allowance
    }

    /// Why [`Group::plan`] makes no group of it.
    pub fn obstacle(&self) -> Reason {
        let allows_two = |holds: &dyn Fn(Occurrence) -> bool| {
            self.sites.iter().filter(|&&site| holds(site)).count() > 1
        };
        match Exits::find(self) {
            _ if !allows_two(&|site| self.spares_frame(site)) => Reason::Stack,
            _ if !allows_two(&|site| self.admits(site)) => Reason::Shape,
            Some(exits)
                if allows_two(&|site| self.admits(site) && exits.can_unwind(self, site)) =>
            {
                Reason::DataFlow
            }
            _ => Reason::Unwinding,
        }
    }
}

impl Group {
    /// Leaves out the sites that cannot take part. `None` if fewer than two remain.
    pub fn plan(survey: &Survey, sites: &[Occurrence], length: u32) -> Option<Self> {
        let all = Region {
            survey,
            sites,
            length,
        };
        let mut exits = Exits::find(&all)?;
        let sites: Vec<Occurrence> = sites
            .iter()
            .copied()
            .filter(|&site| all.admits(site) && exits.can_unwind(&all, site))
            .collect();
        if sites.len() < 2 {
            return None;
        }
        let region = Region {
            survey,
            sites: &sites,
            length,
        };
        let mut columns = Columns::default();
        let sources = (0..length)
            .map(|item| item_sources(&region, item, &mut columns))
            .collect::<Option<Vec<_>>>()?;
        exits.find_outputs(&region, &mut columns);
        let mut columns = columns.finish();
        let results = Results::arrange(survey, &exits);
        if results.blocks.len() > 1 {
            columns.push(Column::selector(
                results.block_of_site.iter().copied(),
                results.blocks.len(),
            ));
        }
        let sunk = sunk_slots(&region, &columns, &exits);
        let mut group = Self {
            sites,
            length,
            sources,
            columns,
            sunk,
            exits,
            results,
            site_gains: Vec::new(),
            overall_bytes: 0.0,
            delay: 0.0,
        };
        group.price(survey);
        Some(group)
    }

    pub fn gain(&self) -> f32 {
        self.site_gains.iter().sum::<f32>() - self.overall_bytes
    }

    /// The gain without the price of time.
    pub fn saved_bytes(&self, survey: &Survey) -> f32 {
        let prices = self.sites.iter().map(|&site| survey.time_price(site));
        self.gain() + self.delay * prices.sum::<f32>()
    }

    /// The columns that are parameters.
    pub fn params(&self) -> impl Iterator<Item = &Column> {
        self.columns
            .iter()
            .zip(&self.sunk)
            .filter(|(_, sunk)| sunk.is_none())
            .map(|(column, _)| column)
    }

    fn price(&mut self, survey: &Survey) {
        let cost = &survey.policy.cost;
        let body = |site: &Occurrence| {
            survey.bytes[site.function as usize][site.start as usize..][..self.length as usize]
                .iter()
                .sum()
        };
        let first = self.sites[0];
        let exits = self.exits.exits.len() as u32;
        let mut region = Interface {
            body: body(&first),
            exits,
            param_words: self.params().map(|column| cost.words(column.ty)).sum(),
            result_words: self
                .results
                .types
                .iter()
                .map(|&ty| cost.words(ty))
                .sum::<u32>()
                + u32::from(exits > 1),
            ..Interface::default()
        };
        let mut kept = IndexSet::new();
        for (sources, item) in self.sources.iter().zip(0..) {
            let Some(inst) = first.view(&survey.views).inst(first.start + item) else {
                continue;
            };
            for source in sources.iter().filter(|_| region.calls > 0) {
                if let Source::Column { column, .. } | Source::Shifted { column, .. } = *source {
                    kept.extend(self.sunk[column].is_none().then_some(column));
                }
            }
            let calls = cost.makes_call(inst);
            region.calls += u32::from(calls);
            region.ends_in_call = calls
                || (region.ends_in_call && matches!(inst.kind, Kind::Ret | Kind::Unreachable));
        }
        region.ends_in_call &= exits <= 1 && self.sunk.iter().all(Option::is_none);
        region.kept_words = kept
            .iter()
            .map(|&column| cost.words(self.columns[column].ty))
            .sum();
        let shifts = self
            .sources
            .iter()
            .flatten()
            .filter(|source| matches!(source, Source::Shifted { .. }))
            .count();
        let selection = (self.results.blocks.len() - 1) * (2 + self.results.types.len());
        self.overall_bytes =
            survey.overall_bytes(&region) + cost.target.copy * (shifts + selection) as f32;
        self.delay = region.delay();
        let gain = |(index, site): (usize, &Occurrence)| {
            let function = &site.view(&survey.views).function;
            let arguments: f32 = self
                .params()
                .map(|column| cost.argument(function, &column.values[index]))
                .sum();
            survey.site_saving(&Interface {
                body: body(site),
                ..region
            }) - arguments
                - survey.site_penalty(*site)
                - region.delay() * survey.time_price(*site)
        };
        self.site_gains = self.sites.iter().enumerate().map(gain).collect();
    }
}

fn item_sources(region: &Region, item: u32, columns: &mut Columns) -> Option<Vec<Source>> {
    let Some(insts) = region
        .insts(item)
        .filter(|insts| insts[0].kind != Kind::Ret)
    else {
        return Some(Vec::new());
    };
    let source = |index: usize| {
        let operands: Vec<Operand> = insts.iter().map(|inst| inst.operands[index]).collect();
        let inner = region.inner_value(region.sites[0], &operands[0]);
        let agree = region
            .sites
            .iter()
            .zip(&operands)
            .all(|(&site, operand)| region.inner_value(site, operand) == inner);
        agree.then(|| match inner {
            Some(base) => columns.inner(base, &operands, region.survey.module.index_type()),
            None => columns.outer(&operands),
        })
    };
    (0..legal::value_operands(insts[0]).len())
        .map(source)
        .collect()
}

/// A slot moves inside when nothing else uses it and it is dead wherever the region is left.
fn sunk_slots(region: &Region, columns: &[Column], exits: &Exits) -> Vec<Option<Vec<(u32, bool)>>> {
    let mut appearances: FxHashMap<(usize, Value), u32> = FxHashMap::default();
    for (site, value) in columns
        .iter()
        .flat_map(|column| column.values.iter().enumerate())
    {
        *appearances.entry((site, value.value)).or_default() += 1;
    }
    let markers_of = |column: &Column, index: usize| {
        let (site, view, slot) = (
            region.sites[index],
            region.view(index),
            column.values[index],
        );
        let lifetimes = region.survey.lifetimes(site.function as usize);
        let (id, model) = (slot.inst()?, column.values[0].inst()?);
        let item = &view.items[view.position(id) as usize];
        let alive_behind = |item: u32, edge: usize| {
            let target = view.inst(site.start + item).expect("sites match").blocks[edge];
            lifetimes.may_be_alive_in(view, slot.value, target)
        };
        let outlives = |exit: &Exit| match *exit {
            Exit::Continue => lifetimes.may_be_alive(view, slot.value, site.start + region.length),
            Exit::Edge { item, edge } => alive_behind(item, edge),
            Exit::Return => false,
        };
        let movable = view.function[id].byte_slot().is_some()
            && view.function[id].byte_slot() == region.view(0).function[model].byte_slot()
            && slot.offset == column.values[0].offset
            && appearances[&(index, slot.value)] == 1
            && region.holds(site, item.first_use)
            && region.holds(site, item.last_use)
            // An address that is taken while the slot is dead may serve a later lifetime.
            && !lifetimes.is_doubtful(view, slot.value, site.start)
            && !exits.exits.iter().any(outlives)
            && !exits.invoke.is_some_and(|invoke| alive_behind(invoke, 1));
        movable.then(|| lifetimes.markers_within(view, slot.value, site.start, region.length))
    };
    // The caller's frame may not shrink, because the slot may have shared its place there.
    let mut allowance = region.survey.policy.cost.target.frame_allowance;
    let sink = |column: &Column| {
        let markers: Vec<_> = (0..region.sites.len())
            .map(|site| markers_of(column, site))
            .collect::<Option<_>>()?;
        let (bytes, _) = region.view(0).function[column.values[0].inst()?].byte_slot()?;
        allowance = allowance.checked_sub(bytes)?;
        Some(if markers.iter().all(|each| *each == markers[0]) {
            markers[0].clone()
        } else {
            Vec::new()
        })
    };
    columns.iter().map(sink).collect()
}

impl Results {
    /// All outputs for all sites while they fit in registers. Otherwise each distinct set of
    /// outputs gets its own block, if that makes the returned value smaller.
    fn arrange(survey: &Survey, exits: &Exits) -> Self {
        let cost = &survey.policy.cost;
        let words = |types: &[Text]| {
            types.iter().map(|&ty| cost.words(ty)).sum::<u32>() + u32::from(exits.exits.len() > 1)
        };
        let union = Self {
            types: exits.outputs.iter().map(|output| output.ty).collect(),
            blocks: vec![(0..exits.outputs.len()).map(Some).collect()],
            block_of_site: vec![0; exits.uses.len()],
        };
        if words(&union.types) <= cost.target.result_registers {
            return union;
        }
        let mut sets = IndexSet::new();
        let set_of = |uses: &Vec<(usize, _)>| {
            sets.insert_full(
                uses.iter()
                    .map(|&(output, _)| output)
                    .collect::<std::collections::BTreeSet<_>>(),
            )
            .0
        };
        let block_of_site = exits.uses.iter().map(set_of).collect();
        let mut packed = Self {
            types: Vec::new(),
            blocks: Vec::new(),
            block_of_site,
        };
        for set in sets {
            let mut places = vec![None; exits.outputs.len()];
            for output in set {
                let ty = exits.outputs[output].ty;
                let free = (0..packed.types.len())
                    .find(|&place| packed.types[place] == ty && places[place].is_none());
                packed.types.extend(free.is_none().then_some(ty));
                places[free.unwrap_or(packed.types.len() - 1)] = Some(output);
            }
            packed.blocks.push(places);
        }
        packed
            .blocks
            .iter_mut()
            .for_each(|places| places.truncate(packed.types.len()));
        if words(&packed.types) <= cost.target.result_registers {
            packed
        } else {
            union
        }
    }
}
