//! The blocks of a function: names first, so that uses may come before definitions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Tables;
use super::cursor::Cursor;
use super::instruction::Reader;
use crate::ir::{Block, BlockId, Inst, InstId, Node, Record, Value, text};

/// Local names without their `%`.
#[derive(Default)]
pub struct Names<'t> {
    pub values: FxHashMap<&'t str, Value>,
    pub blocks: FxHashMap<&'t str, BlockId>,
}

enum Line<'t> {
    Record(&'t str),
    Inst { text: &'t str, has_result: bool },
}

/// `None` if the body holds something that could not be printed back faithfully.
pub fn parse(body: &str, params: &[&str], tables: &Tables) -> Option<(Vec<Block>, Vec<Inst>)> {
    // An entry block without a label takes the number after the unnamed parameters.
    let entry = params
        .iter()
        .filter(|name| name[1..].parse::<u32>().is_ok())
        .count()
        .to_string();
    let mut names = Names::default();
    names.values.extend(
        params
            .iter()
            .zip(0..)
            .map(|(name, index)| (&name[1..], Value::Param(index))),
    );
    let mut blocks: Vec<Block> = Vec::new();
    let mut lines = Vec::new();
    let mut count = 0;
    for line in logical_lines(body) {
        let Some(indented) = line.strip_prefix("  ") else {
            let label = Cursor(line).token()?.strip_suffix(':')?;
            names.blocks.insert(label, BlockId(blocks.len() as u32));
            blocks.push(Block::default());
            continue;
        };
        if blocks.is_empty() {
            names.blocks.insert(&entry, BlockId::ENTRY);
            blocks.push(Block::default());
        }
        let mut cursor = Cursor(indented);
        if cursor.eat("#") {
            lines.push(Line::Record(cursor.0));
            continue;
        }
        let result = cursor.name();
        if let Some(name) = result {
            names.values.insert(&name[1..], Value::Inst(InstId(count)));
            cursor.expect("= ")?;
        }
        lines.push(Line::Inst {
            text: cursor.0,
            has_result: result.is_some(),
        });
        blocks.last_mut()?.insts.push(InstId(count));
        count += 1;
    }

    let mut insts = Vec::with_capacity(count as usize);
    let mut records = Vec::new();
    for line in lines {
        match line {
            Line::Record(line) => records.push(record(Reader {
                cursor: Cursor(line),
                names: &names,
                tables,
            })?),
            Line::Inst { text, has_result } => {
                let mut inst = Reader {
                    cursor: Cursor(text),
                    names: &names,
                    tables,
                }
                .instruction(has_result)?;
                inst.records = std::mem::take(&mut records);
                insts.push(inst);
            }
        }
    }
    Some((blocks, insts))
}

/// Joins the lines of a `switch`, `invoke` or `landingpad`, and leaves out comments.
fn logical_lines(body: &str) -> impl Iterator<Item = &str> {
    let mut rest = body;
    let continues = |next: &str| {
        next.starts_with("  ]") || (next.starts_with("    ") && !next.starts_with("    #dbg_"))
    };
    std::iter::from_fn(move || {
        let mut end = rest.find('\n')?;
        while continues(&rest[end + 1..]) {
            end += 1 + rest[end + 1..].find('\n')?;
        }
        let line = &rest[..end];
        rest = &rest[end + 1..];
        Some(line)
    })
    .filter(|line| !line.is_empty() && !line.starts_with([';', '}']))
}

fn record(mut reader: Reader) -> Option<Record> {
    let (kind, fields) = reader.cursor.0.split_once('(')?;
    reader.cursor = Cursor(fields);
    let mut values = SmallVec::new();
    let is_list = reader.cursor.eat("!DIArgList(");
    if is_list {
        while !reader.cursor.eat(")") {
            reader.cursor.eat(",");
            values.push(reader.typed()?);
        }
    } else if kind != "dbg_label" && !reader.cursor.eat("!{}") {
        values.push(reader.typed()?);
    }
    let mut cursor = reader.cursor;
    let mut field = || {
        cursor.eat(",");
        cursor.token()
    };
    let variable = Node::parse(field()?)?;
    let expression = text(if kind == "dbg_label" { "" } else { field()? });
    let location = Node::parse(field()?)?;
    field().is_none().then(|| Record {
        kind: text(kind),
        values,
        is_list,
        variable,
        expression,
        location,
    })
}
