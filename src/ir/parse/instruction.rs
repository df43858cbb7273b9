//! One instruction. Anything unexpected makes it [`Kind::Other`], which keeps its text.

use super::Tables;
use super::body::Names;
use super::cursor::{Cursor, is_type, is_value, words};
use super::header::{attribute_group, convention, split_attributes};
use crate::ir::{BlockId, Call, Flags, Inst, Kind, Node, Operand, Text, Value, text};

const FAST_MATH: [&str; 8] = [
    "fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc",
];

pub struct Reader<'a, 't> {
    pub cursor: Cursor<'t>,
    pub names: &'a Names<'t>,
    pub tables: &'a Tables<'a>,
}

impl<'t> Reader<'_, 't> {
    pub fn instruction(mut self, has_result: bool) -> Option<Inst> {
        let (line, location, metadata) = split_metadata(self.cursor.0);
        self.cursor = Cursor(line);
        let known = self
            .known()
            .filter(|inst| self.cursor.0.is_empty() && inst.has_result() == has_result);
        let mut inst = known.or_else(|| self.other(line, has_result))?;
        (inst.location, inst.metadata) = (location, metadata);
        Some(inst)
    }

    fn known(&mut self) -> Option<Inst> {
        let tail = self.cursor.eat_word("tail");
        let no_tail = self.cursor.eat_word("notail");
        let opcode = self.cursor.token()?;
        let mut inst = Inst::new(kind_of(opcode)?, opcode, text("void"), []);
        inst.flags.set(Flags::TAIL, tail);
        while let Some((word, flag)) = Flags::WORDS
            .iter()
            .find(|(word, _)| self.cursor.peek() == Some(word))
        {
            self.cursor.eat_word(word);
            inst.flags |= *flag;
        }
        inst.head = text(match inst.kind {
            Kind::Compare | Kind::Atomic => self.cursor.until(is_type),
            Kind::Load | Kind::Store => self
                .cursor
                .until(|word| !matches!(word, "atomic" | "volatile")),
            _ => self.cursor.until(|word| !FAST_MATH.contains(&word)),
        });
        match inst.kind {
            Kind::Binary | Kind::Compare => self.two_operands(&mut inst)?,
            Kind::Phi => self.phi(&mut inst)?,
            Kind::Call | Kind::Invoke => self.call(&mut inst, no_tail)?,
            Kind::Br | Kind::Switch => self.branch(&mut inst)?,
            Kind::Ret if self.cursor.eat_word("void") => {}
            _ => self.operand_list(&mut inst)?,
        }
        Some(inst)
    }

    fn two_operands(&mut self, inst: &mut Inst) -> Option<()> {
        let left = self.typed()?;
        self.cursor.expect(",")?;
        inst.operands.extend([left, self.value(left.ty)?]);
        inst.ty = match (inst.kind, left.ty.rsplit_once(" x ")) {
            (Kind::Binary, _) => left.ty,
            (_, Some((lanes, _))) => text(&format!("{lanes} x i1>")),
            (_, None) => text("i1"),
        };
        Some(())
    }

    fn operand_list(&mut self, inst: &mut Inst) -> Option<()> {
        let mut element = Text::default();
        if matches!(inst.kind, Kind::Load | Kind::Gep | Kind::Alloca) {
            element = text(self.cursor.ty()?);
        }
        loop {
            let before = self.cursor;
            self.cursor.eat(",");
            let Some(operand) = self.typed() else {
                self.cursor = before;
                break;
            };
            inst.operands.push(operand);
        }
        inst.tail = text(std::mem::take(&mut self.cursor.0));
        let operand_ty = |index: usize| inst.operands.get(index).map(|operand| operand.ty);
        inst.ty = match inst.opcode.as_str() {
            "load" => element,
            "alloca" => text("ptr"),
            "getelementptr"
                if inst
                    .operands
                    .iter()
                    .any(|operand| operand.ty.starts_with('<')) =>
            {
                return None;
            }
            "getelementptr" | "fneg" | "freeze" | "insertvalue" | "insertelement" => operand_ty(0)?,
            "select" | "atomicrmw" => operand_ty(1)?,
            "cmpxchg" => text(&format!("{{ {}, i1 }}", operand_ty(1)?)),
            "extractelement" => text(lane_type(operand_ty(0)?)?),
            "shufflevector" => text(&format!(
                "{} x {}>",
                operand_ty(2)?.rsplit_once(" x ")?.0,
                lane_type(operand_ty(0)?)?
            )),
            "extractvalue" => self.member_type(operand_ty(0)?, inst.tail)?,
            _ if inst.kind == Kind::Cast => text(inst.tail.strip_prefix(" to ")?),
            _ => inst.ty,
        };
        if matches!(inst.kind, Kind::Gep | Kind::Alloca) {
            inst.head = element;
        }
        // An operand that was not understood would be hidden in the tail.
        (inst.kind == Kind::Cast || !words(&inst.tail).any(is_type)).then_some(())
    }

    fn member_type(&self, aggregate: Text, indices: Text) -> Option<Text> {
        let mut ty = aggregate.as_str();
        for index in words(&indices) {
            ty = self.tables.named_types.get(ty).copied().unwrap_or(ty);
            let mut members = Cursor(ty.trim_start_matches('<'));
            ty = if members.eat("[") {
                members.until(is_type);
                members.ty()?
            } else {
                members.expect("{")?;
                std::iter::from_fn(|| {
                    members.eat(",");
                    members.ty()
                })
                .nth(index.parse().ok()?)?
            };
        }
        Some(text(ty))
    }

    fn phi(&mut self, inst: &mut Inst) -> Option<()> {
        inst.ty = text(self.cursor.ty()?);
        while self.cursor.eat("[") {
            let operand = self.value(inst.ty)?;
            self.cursor.expect(",")?;
            let from = self.block()?;
            if !inst.blocks.contains(&from) {
                inst.operands.push(operand);
                inst.blocks.push(from);
            }
            self.cursor.expect("]")?;
            self.cursor.eat(",");
        }
        Some(())
    }

    fn branch(&mut self, inst: &mut Inst) -> Option<()> {
        loop {
            while [",", "[", "]"].iter().any(|symbol| self.cursor.eat(symbol)) {}
            if self.cursor.0.is_empty() {
                return Some(());
            } else if self.cursor.eat_word("label") {
                inst.blocks.push(self.block()?);
            } else {
                inst.operands.push(self.typed()?);
            }
        }
    }

    fn call(&mut self, inst: &mut Inst, no_tail: bool) -> Option<()> {
        let mut call = Call {
            no_tail,
            convention: convention(&mut self.cursor),
            ..Call::default()
        };
        call.result_abi = split_attributes(self.cursor.until(is_type), false).0;
        inst.ty = text(self.cursor.ty()?);
        call.signature = text(
            self.cursor
                .token_if(|token| token.starts_with('('))
                .unwrap_or(""),
        );
        let callee = self.cursor.name()?;
        inst.operands.push(self.operand(text("ptr"), callee)?);
        self.cursor.expect("(")?;
        while !self.cursor.eat(")") {
            self.cursor.eat(",");
            let ty = text(self.cursor.ty().filter(|&ty| ty != "metadata")?);
            let (abi, _) =
                split_attributes(self.cursor.until(is_value), callee.starts_with("@llvm."));
            inst.operands.push(Operand {
                abi,
                ..self.value(ty)?
            });
        }
        call.attributes = attribute_group(&mut self.cursor, self.tables);
        call.in_funclet = self.cursor.eat("[ \"funclet\"(");
        if call.in_funclet {
            inst.operands.push(self.typed()?);
            self.cursor.expect(") ]")?;
        }
        if inst.kind == Kind::Invoke {
            for lead in ["to label", "unwind label"] {
                self.cursor.expect(lead)?;
                inst.blocks.push(self.block()?);
            }
        }
        inst.call = Some(Box::new(call));
        Some(())
    }

    /// Keeps the text, with a hole for each local value and block.
    fn other(&self, line: &'t str, has_result: bool) -> Option<Inst> {
        let mut start = Cursor(line);
        let opcode = start.token()?;
        if matches!(opcode, "phi" | "callbr" | "indirectbr") {
            return None;
        }
        let ty = match opcode {
            "landingpad" => start.ty()?,
            _ if has_result => "",
            _ => "void",
        };
        let mut inst = Inst::new(Kind::Other, opcode, text(ty), []);
        let mut template = String::new();
        let mut rest = line;
        while let Some(at) = rest.find(['%', '"', '#']) {
            template += &rest[..at];
            rest = &rest[at..];
            if let Some(quoted) = rest.strip_prefix('"') {
                let (string, after) = rest.split_at(quoted.find('"')? + 2);
                template += string;
                rest = after;
                continue;
            }
            let mut cursor = Cursor(rest);
            if rest.starts_with('#') {
                template += self.tables.attribute_groups.get(cursor.token()?)?;
                rest = cursor.0;
                continue;
            }
            let name = cursor.name()?;
            rest = cursor.0;
            if template.ends_with("label ") {
                inst.blocks.push(*self.names.blocks.get(&name[1..])?);
                template.push(Inst::BLOCK_HOLE);
                continue;
            }
            match (
                self.names.values.get(&name[1..]),
                self.tables.named_types.contains_key(name),
            ) {
                (Some(&value), false) => {
                    inst.operands.push(Operand::new(Text::default(), value));
                    template.push(Inst::VALUE_HOLE);
                }
                (None, true) => template += name,
                _ => return None,
            }
        }
        inst.head = text(&(template + rest));
        Some(inst)
    }

    pub fn typed(&mut self) -> Option<Operand> {
        let ty = text(self.cursor.ty()?);
        self.value(ty)
    }

    fn value(&mut self, ty: Text) -> Option<Operand> {
        let written = self.cursor.value()?;
        self.operand(ty, written)
    }

    fn operand(&self, ty: Text, written: &str) -> Option<Operand> {
        Some(match written.strip_prefix('%') {
            Some(local) => Operand::new(ty, *self.names.values.get(local)?),
            None => (global_with_offset(written).filter(|_| ty == "ptr"))
                .unwrap_or_else(|| Operand::new(ty, Value::Const(text(written)))),
        })
    }

    fn block(&mut self) -> Option<BlockId> {
        self.names.blocks.get(&self.cursor.name()?[1..]).copied()
    }
}

fn kind_of(opcode: &str) -> Option<Kind> {
    Some(match opcode {
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
        | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => Kind::Binary,
        "icmp" | "fcmp" => Kind::Compare,
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp"
        | "sitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" => Kind::Cast,
        "fneg" | "freeze" | "select" | "extractvalue" | "insertvalue" | "extractelement"
        | "insertelement" | "shufflevector" => Kind::Value,
        "getelementptr" => Kind::Gep,
        "alloca" => Kind::Alloca,
        "load" => Kind::Load,
        "store" => Kind::Store,
        "atomicrmw" | "cmpxchg" | "fence" => Kind::Atomic,
        "phi" => Kind::Phi,
        "call" => Kind::Call,
        "invoke" => Kind::Invoke,
        "br" => Kind::Br,
        "switch" => Kind::Switch,
        "ret" => Kind::Ret,
        "unreachable" => Kind::Unreachable,
        _ => return None,
    })
}

fn lane_type(vector: Text) -> Option<&'static str> {
    vector.as_str().rsplit_once(" x ")?.1.strip_suffix('>')
}

fn global_with_offset(expression: &str) -> Option<Operand> {
    let (flags, address) = expression
        .strip_prefix("getelementptr ")?
        .split_once("(i8, ptr ")?;
    let mut cursor = Cursor(address);
    let mut operand = Operand::constant(text("ptr"), cursor.name()?);
    for word in words(flags) {
        operand.offset_flags |= Flags::WORDS.iter().find(|(known, _)| *known == word)?.1;
    }
    cursor.expect(",")?;
    cursor.ty()?;
    operand.offset = i64::from(cursor.token()?.parse::<i32>().ok()?);
    (cursor.0 == ")").then_some(operand)
}

/// Takes the attachments off the end of a line.
fn split_metadata(mut line: &str) -> (&str, Option<Node>, Text) {
    let (mut location, mut others) = (None, String::new());
    while let Some((before, attachment)) = line.rsplit_once(", !") {
        let Some((kind, node)) = attachment.split_once(' ') else {
            break;
        };
        let Some(node) = Node::parse(node) else { break };
        match kind {
            "dbg" => location = Some(node),
            _ => others.insert_str(0, &line[before.len()..]),
        }
        line = before;
    }
    (line, location, text(&others))
}
