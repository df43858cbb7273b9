//! Instructions and their operands.

use smallvec::SmallVec;

use super::{BlockId, InstId, Node, Text, text};

/// Two instructions do the same to equal operands when `opcode`, `ty`, `head`, `tail` and `call` are equal.
#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub opcode: Text,
    /// The result's type; `void` without one, and empty where [`Kind::Other`] hides it.
    pub ty: Text,
    pub flags: Flags,
    /// The words before the operands: a predicate, `volatile`, fast-math flags, an element type.
    /// For [`Kind::Other`], the whole text with [`Inst::VALUE_HOLE`] and [`Inst::BLOCK_HOLE`].
    pub head: Text,
    /// The words after the operands: an alignment, an ordering, indices.
    pub tail: Text,
    /// A call has its callee first, then its arguments, then its funclet token if it has one.
    /// A switch has its condition, then its cases.
    pub operands: SmallVec<[Operand; 2]>,
    /// Successors, a switch's default first. For a phi, the predecessor of each operand: each
    /// predecessor once, however many edges come from it.
    pub blocks: SmallVec<[BlockId; 2]>,
    pub call: Option<Box<Call>>,
    /// Attachments other than `!dbg`, each with its leading comma.
    pub metadata: Text,
    pub location: Option<Node>,
    /// The debug records that stand before this instruction.
    pub records: Vec<Record>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Binary,
    Compare,
    Cast,
    /// `fneg`, `freeze`, `select`, and operations on aggregates and vectors.
    Value,
    Gep,
    Alloca,
    Load,
    Store,
    /// `atomicrmw`, `cmpxchg` and `fence`.
    Atomic,
    Phi,
    Call,
    /// Its blocks are the normal and the unwind destination.
    Invoke,
    Br,
    Switch,
    Ret,
    Unreachable,
    /// Exception pads, `resume`, inline assembly, and whatever the parser does not know.
    Other,
}

bitflags::bitflags! {
    /// Promises that can be dropped without changing a defined result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const INBOUNDS = 1;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        /// The callee does not touch this frame's stack slots.
        const TAIL = 1 << 8;
    }
}

impl Flags {
    pub(super) const WORDS: [(&str, Self); 8] = [
        ("inbounds", Self::INBOUNDS),
        ("nusw", Self::NUSW),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("nneg", Self::NNEG),
        ("samesign", Self::SAMESIGN),
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub convention: Text,
    pub result_abi: Text,
    /// The parameter list of a variadic callee, otherwise empty.
    pub signature: Text,
    pub attributes: Text,
    pub no_tail: bool,
    pub in_funclet: bool,
}

/// A pointer operand carries its constant byte offset, as an addressing mode does: the
/// `getelementptr` instructions that only add a constant are not in the parsed function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Empty in a [`Kind::Other`], whose text has the type.
    pub ty: Text,
    pub value: Value,
    pub offset: i64,
    /// The promises of the addition of `offset`.
    pub offset_flags: Flags,
    /// For an argument, the attributes that change how it is passed. Mere hints are dropped.
    pub abi: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Inst(InstId),
    Param(u32),
    /// A literal, a global or a constant expression, as printed.
    Const(Text),
}

/// A `#dbg_value`, `#dbg_declare` or the like.
#[derive(Clone, Debug)]
pub struct Record {
    pub kind: Text,
    pub values: SmallVec<[Operand; 1]>,
    pub is_list: bool,
    pub variable: Node,
    pub expression: Text,
    pub location: Node,
}

impl Operand {
    pub fn new(ty: Text, value: Value) -> Self {
        Self {
            ty,
            value,
            offset: 0,
            offset_flags: Flags::empty(),
            abi: Text::default(),
        }
    }

    pub fn constant(ty: Text, literal: &str) -> Self {
        Self::new(ty, Value::Const(text(literal)))
    }

    /// The constant that [`Inst::dispatch`] takes to choose this target.
    pub fn index(ty: Text, index: usize) -> Self {
        match ty.as_str() {
            "i1" => Self::constant(ty, if index == 0 { "false" } else { "true" }),
            _ => Self::constant(ty, &index.to_string()),
        }
    }

    pub fn poison(ty: Text) -> Self {
        Self::constant(ty, "poison")
    }

    pub fn inst(&self) -> Option<InstId> {
        match self.value {
            Value::Inst(id) => Some(id),
            _ => None,
        }
    }

    pub fn literal(&self) -> Option<Text> {
        match self.value {
            Value::Const(literal) => Some(literal),
            _ => None,
        }
    }

    pub fn integer(&self) -> Option<i128> {
        match self.literal()?.as_str() {
            "true" => Some(1),
            "false" => Some(0),
            digits => digits.parse().ok(),
        }
    }

    pub fn global(&self) -> Option<Text> {
        self.literal().filter(|literal| literal.starts_with('@'))
    }

    /// The global whose address this is, as a pointer or as an integer.
    pub fn address(&self) -> Option<&'static str> {
        let literal = self.literal()?.as_str();
        let pointer = match literal.strip_prefix("ptrtoint (ptr ") {
            Some(cast) => cast.rsplit_once(" to ")?.0,
            None => literal,
        };
        pointer.starts_with('@').then_some(pointer)
    }

    /// Puts `base` in the place of this operand's value, adding the two offsets.
    pub fn rebase(&mut self, base: Operand) {
        self.offset_flags = match (self.offset, base.offset) {
            (_, 0) => self.offset_flags,
            (0, _) => base.offset_flags,
            // Two signed additions that do not wrap can wrap as one, unless they stay in bounds.
            _ => self.offset_flags & base.offset_flags & !Flags::NUSW,
        };
        self.offset = self.offset.wrapping_add(base.offset);
        self.value = base.value;
    }
}

impl Inst {
    pub const VALUE_HOLE: char = '\u{1}';
    pub const BLOCK_HOLE: char = '\u{2}';

    pub fn new(
        kind: Kind,
        opcode: &str,
        ty: Text,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Self {
        Self {
            kind,
            opcode: text(opcode),
            ty,
            flags: Flags::empty(),
            head: Text::default(),
            tail: Text::default(),
            operands: operands.into_iter().collect(),
            blocks: SmallVec::new(),
            call: None,
            metadata: Text::default(),
            location: None,
            records: Vec::new(),
        }
    }

    pub fn jump(target: BlockId) -> Self {
        Self::new(Kind::Br, "br", text("void"), []).with_blocks([target])
    }

    pub fn branch(condition: Operand, taken: BlockId, otherwise: BlockId) -> Self {
        Self::new(Kind::Br, "br", text("void"), [condition]).with_blocks([taken, otherwise])
    }

    /// Goes to the target that `index` counts to: a jump, a branch on an `i1`, or a switch.
    pub fn dispatch(index: Operand, targets: &[BlockId]) -> Self {
        match *targets {
            [only] => Self::jump(only),
            [zero, one] => Self::branch(index, one, zero),
            _ => {
                let cases =
                    (1..targets.len()).map(|case| Operand::constant(index.ty, &case.to_string()));
                Self::new(
                    Kind::Switch,
                    "switch",
                    text("void"),
                    [index].into_iter().chain(cases),
                )
                .with_blocks(targets.iter().copied())
            }
        }
    }

    pub fn ret(value: Option<Operand>) -> Self {
        Self::new(Kind::Ret, "ret", text("void"), value)
    }

    pub fn unreachable() -> Self {
        Self::new(Kind::Unreachable, "unreachable", text("void"), [])
    }

    pub fn phi(ty: Text, incoming: impl IntoIterator<Item = (Operand, BlockId)>) -> Self {
        let mut phi = Self::new(Kind::Phi, "phi", ty, []);
        (phi.operands, phi.blocks) = incoming.into_iter().unzip();
        phi
    }

    pub fn select(condition: Operand, taken: Operand, otherwise: Operand) -> Self {
        Self::new(
            Kind::Value,
            "select",
            taken.ty,
            [condition, taken, otherwise],
        )
    }

    /// A plain call, with the convention and ABI attributes that the callee's header asks for.
    pub fn call_to(callee: &super::Function, arguments: impl IntoIterator<Item = Operand>) -> Self {
        let header = &callee.header;
        let target = Operand::new(text("ptr"), Value::Const(callee.name));
        let arguments =
            (arguments.into_iter().zip(&header.params)).map(|(argument, param)| Operand {
                ty: param.ty,
                abi: param.abi,
                ..argument
            });
        let mut inst = Self::new(
            Kind::Call,
            "call",
            header.result.ty,
            [target].into_iter().chain(arguments),
        );
        inst.call = Some(Box::new(Call {
            convention: header.convention,
            result_abi: header.result.abi,
            ..Call::default()
        }));
        inst
    }

    pub fn with_blocks(mut self, blocks: impl IntoIterator<Item = BlockId>) -> Self {
        self.blocks = blocks.into_iter().collect();
        self
    }

    pub fn at(mut self, location: Option<Node>) -> Self {
        self.location = location;
        self
    }

    pub fn has_result(&self) -> bool {
        self.ty.as_str() != "void"
    }

    /// The function that a direct call names.
    pub fn callee(&self) -> Option<Text> {
        self.call.as_ref()?;
        self.operands[0]
            .global()
            .filter(|_| self.operands[0].offset == 0)
    }

    /// The name of the intrinsic that is called, after `llvm.`.
    pub fn intrinsic(&self) -> Option<&'static str> {
        self.callee()?.as_str().strip_prefix("@llvm.")
    }

    pub fn arguments(&self) -> &[Operand] {
        let token = self.call.as_ref().is_some_and(|call| call.in_funclet);
        &self.operands[1..self.operands.len() - usize::from(token)]
    }

    /// For `llvm.lifetime.start` and `.end`: the stack slot, and whether this is its start.
    pub fn lifetime_marker(&self) -> Option<(Value, bool)> {
        let edge = self.intrinsic()?.strip_prefix("lifetime.")?;
        Some((self.arguments().last()?.value, edge.starts_with("start")))
    }

    /// A phi's operand for this predecessor.
    pub fn incoming(&self, from: BlockId) -> Option<Operand> {
        self.blocks
            .iter()
            .position(|&block| block == from)
            .map(|index| self.operands[index])
    }

    /// Touches no memory and cannot stop the program, short of undefined behaviour.
    pub fn is_pure(&self) -> bool {
        const PURE: [&str; 24] = [
            "fshl.",
            "fshr.",
            "bswap.",
            "bitreverse.",
            "ctlz.",
            "cttz.",
            "ctpop.",
            "abs.",
            "umin.",
            "umax.",
            "smin.",
            "smax.",
            "ucmp.",
            "scmp.",
            "uadd.",
            "sadd.",
            "usub.",
            "ssub.",
            "umul.with.",
            "smul.with.",
            "fabs.",
            "copysign.",
            "fptosi.sat.",
            "fptoui.sat.",
        ];
        matches!(
            self.kind,
            Kind::Binary | Kind::Compare | Kind::Cast | Kind::Value | Kind::Gep
        ) || (self.kind == Kind::Call
            && self
                .intrinsic()
                .is_some_and(|name| PURE.iter().any(|prefix| name.starts_with(prefix))))
    }

    /// An assumption or a `black_box`, which become no instruction.
    pub fn is_mere_hint(&self) -> bool {
        let call = self.head.trim_start_matches("tail ");
        self.kind == Kind::Other
            && (call.starts_with("call void @llvm.assume(")
                || call.starts_with("call void asm sideeffect \"\","))
    }

    /// A load or store that is neither volatile nor atomic.
    pub fn is_plain_access(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Store) && self.head.is_empty()
    }

    /// The size and alignment of an `alloca` of bytes, which is how rustc makes every stack slot.
    pub fn byte_slot(&self) -> Option<(u64, u64)> {
        let bytes = self
            .head
            .strip_prefix('[')?
            .strip_suffix(" x i8]")?
            .parse()
            .ok()?;
        let align = self.tail.strip_prefix(", align ")?.parse().ok()?;
        (self.kind == Kind::Alloca && self.operands.is_empty()).then_some((bytes, align))
    }
}
