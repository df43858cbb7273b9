//! The variables on which the sites of a shared function agree.

use rustc_hash::FxHashMap;

use super::Original;
use super::agree::Agreement;
use crate::ir::{Function, InstId, Kind, Module, Node, Operand, Record, text};

/// A site, one of its variables, and the inlined call that has it.
type Variable = (usize, Node, Option<Node>);

/// Gives each instruction the records that all its sites had. Where a site sets a variable and the
/// others do not follow, the variable becomes unknown: its last value would be stale.
pub(super) fn keep_agreed(
    function: &mut Function,
    originals: &[(InstId, Vec<Original>)],
    agreement: &mut Agreement,
) {
    let variable = |module: &Module, site: usize, record: &Record| -> Variable {
        (
            site,
            record.variable,
            module.node_field(record.location, "inlinedAt"),
        )
    };
    // For each variable of a site, the variables that stand for it, each with a location.
    let mut stand_ins: FxHashMap<Variable, Vec<(Node, Node)>> = FxHashMap::default();
    let mut settings = Vec::new();
    let mut is_alive = vec![false; function.insts.len()];
    function
        .inst_ids()
        .for_each(|id| is_alive[id.index()] = true);
    for (index, (id, sites)) in originals.iter().enumerate() {
        let mut agreed: Vec<Vec<_>> = sites
            .iter()
            .map(|it| vec![None; it.records.len()])
            .collect();
        for places in matches(agreement.module, sites)
            .into_iter()
            .filter(|_| is_alive[id.index()])
        {
            let each = || (sites.iter().zip(&places)).map(|(it, &at)| (it.site, &it.records[at]));
            let Some(record) = common_record(agreement, &each().collect::<Vec<_>>()) else {
                continue;
            };
            let identity =
                |(variable, at)| (variable, agreement.module.node_field(at, "inlinedAt"));
            let own = (record.variable, record.location);
            for (site, original) in each().filter(|_| record.kind == "dbg_value") {
                let known = stand_ins
                    .entry(variable(agreement.module, site, original))
                    .or_default();
                if !known.iter().any(|&other| identity(other) == identity(own)) {
                    known.push(own);
                }
            }
            for (agreed, &at) in agreed.iter_mut().zip(&places) {
                agreed[at] = Some(identity(own));
            }
            function[*id].records.push(record);
        }
        // Building the function removed some instructions. What they set is unknown from the next.
        let takes_records = |id: &InstId| {
            let inst = &function[*id];
            is_alive[id.index()] && inst.kind != Kind::Phi && !inst.opcode.ends_with("pad")
        };
        let Some(id) = originals[index..].iter().map(|it| it.0).find(takes_records) else {
            continue;
        };
        for (original, agreed) in sites.iter().zip(agreed) {
            let records = original.records.iter().zip(agreed);
            settings.extend(records.map(|(record, agreed)| (id, original.site, record, agreed)));
        }
    }
    let module = &*agreement.module;
    for (id, site, record, agreed) in settings {
        let known = stand_ins.get(&variable(module, site, record));
        for &(variable, location) in known.into_iter().flatten() {
            if agreed != Some((variable, module.node_field(location, "inlinedAt"))) {
                function[id].records.push(Record {
                    kind: text("dbg_value"),
                    values: [Operand::poison(text("i8"))].into(),
                    is_list: false,
                    expression: text("!DIExpression()"),
                    variable,
                    location,
                });
            }
        }
    }
    forget_removed_values(function, &is_alive);
}

/// Records that say the same at every site, in their order: the place of each at each site.
fn matches(module: &Module, sites: &[Original]) -> Vec<Vec<usize>> {
    let mut next = vec![0; sites.len()];
    let matched = sites[0].records.iter().filter_map(|first| {
        let place = |(site, &from): (&Original, &usize)| {
            (from..site.records.len()).find(|&at| say_the_same(module, first, &site.records[at]))
        };
        let places: Vec<usize> = sites.iter().zip(&next).map(place).collect::<Option<_>>()?;
        next = places.iter().map(|at| at + 1).collect();
        Some(places)
    });
    matched.collect()
}

fn say_the_same(module: &Module, a: &Record, b: &Record) -> bool {
    let value = |operand: &Operand| (operand.ty, operand.value, operand.offset);
    let declaration = |variable| {
        let ty = module.node_field(variable, "type");
        // Each crate has its own node for a type.
        let ty = ty.map(|ty| module.field(ty, "identifier").ok_or(ty));
        (
            ["name", "file", "line"].map(|name| module.field(variable, name)),
            ty,
        )
    };
    (a.kind, a.expression, a.is_list) == (b.kind, b.expression, b.is_list)
        && ["dbg_value", "dbg_declare"].contains(&a.kind.as_str())
        && a.values.iter().map(value).eq(b.values.iter().map(value))
        && (a.variable == b.variable || declaration(a.variable) == declaration(b.variable))
}

fn common_record(agreement: &mut Agreement, records: &[(usize, &Record)]) -> Option<Record> {
    let located: Vec<_> = records
        .iter()
        .map(|&(site, it)| (site, it.location))
        .collect();
    let frame = agreement.innermost(&located)?;
    let (module, first) = (&*agreement.module, records[0].1);
    let scopes: Vec<Node> = records
        .iter()
        .map(|(_, it)| module.scope(it.variable))
        .collect();
    let first_scope = module.block_of(scopes[0]);
    let kept = ["name", "file", "line", "type", "align"].into_iter();
    let kept =
        kept.filter_map(|name| Some(format!(", {name}: {}", module.field(first.variable, name)?)));
    let kept: String = kept.collect();
    let variable = match agreement.scope(scopes, &frame) {
        scope if scope == first_scope => first.variable,
        scope => (agreement.module.debug).add(format!("!DILocalVariable(scope: {scope}{kept})")),
    };
    let fields = agreement.fields(Some(&frame), None);
    Some(Record {
        variable,
        location: agreement.module.debug.add(format!("!DILocation({fields})")),
        ..first.clone()
    })
}

fn forget_removed_values(function: &mut Function, is_alive: &[bool]) {
    let records = function.insts.iter_mut().flat_map(|inst| &mut inst.records);
    for value in records.flat_map(|record| &mut record.values) {
        if value.inst().is_some_and(|id| !is_alive[id.index()]) {
            *value = Operand::poison(value.ty);
        }
    }
}
