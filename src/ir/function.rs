//! A function: its header, and blocks of instructions whose ids stay valid through every rewrite.

use std::ops::{Index, IndexMut, Range};

use super::{Inst, Kind, Node, Operand, Text, has_word, text, words};

#[derive(Clone, Debug)]
pub struct Function {
    /// As printed, `@` and quotes included.
    pub name: Text,
    pub header: Header,
    /// Empty for a declaration, and for a body that is beyond the parser. The first is the entry.
    /// A block without instructions has been removed.
    pub blocks: Vec<Block>,
    /// Every instruction that the function ever had: only those listed in a block are alive.
    pub insts: Vec<Inst>,
    /// Where the text is, while the function is unchanged.
    pub source: Option<Range<usize>>,
    /// No code refers to it any more.
    pub removed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub is_definition: bool,
    /// Linkage, preemption and visibility.
    pub linkage: Text,
    pub convention: Text,
    pub result: Param,
    pub params: Vec<Param>,
    pub variadic: bool,
    /// `unnamed_addr`, `local_unnamed_addr` or nothing.
    pub address: Text,
    pub attributes: Text,
    /// Section, comdat, alignment, prefix data and the like.
    pub placement: Text,
    pub personality: Option<Text>,
    pub subprogram: Option<Node>,
    /// Attachments other than `!dbg`.
    pub metadata: Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Param {
    pub ty: Text,
    /// Attributes that change how the value is passed, and any that are unknown.
    pub abi: Text,
    /// Attributes that only promise something, and may be dropped.
    pub hints: Text,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<InstId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

impl InstId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Param {
    pub fn plain(ty: Text) -> Self {
        Self {
            ty,
            ..Self::default()
        }
    }
}

impl Function {
    pub fn new(name: Text, header: Header) -> Self {
        Self {
            name,
            header,
            blocks: Vec::new(),
            insts: Vec::new(),
            source: None,
            removed: false,
        }
    }

    pub fn has_body(&self) -> bool {
        !self.blocks.is_empty() && !self.removed
    }

    /// The symbol without `@` and quotes.
    pub fn symbol(&self) -> &'static str {
        self.name.as_str()[1..].trim_matches('"')
    }

    pub fn has_attribute(&self, word: &str) -> bool {
        has_word(self.header.attributes, word)
    }

    /// The value of an attribute such as `"target-cpu"="generic"`, or the empty one of `"name"`.
    pub fn string_attribute(&self, name: &str) -> Option<&'static str> {
        words(self.header.attributes.as_str()).find_map(|word| {
            let value = word
                .strip_prefix('"')?
                .strip_prefix(name)?
                .strip_prefix('"')?;
            Some(value.trim_start_matches('=').trim_matches('"'))
        })
    }

    /// The section that it asks for.
    pub fn section(&self) -> Option<&'static str> {
        let mut placement = words(self.header.placement.as_str());
        placement.find(|&word| word == "section")?;
        Some(placement.next()?.trim_matches('"'))
    }

    pub fn is_local(&self) -> bool {
        matches!(
            words(&self.header.linkage).next(),
            Some("internal" | "private")
        )
    }

    /// A call copies a `byval` argument into the callee's frame.
    pub fn copies_an_argument(&self) -> bool {
        (self.header.params.iter()).any(|param| param.abi.contains("byval"))
    }

    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + '_ {
        (0..self.blocks.len() as u32)
            .map(BlockId)
            .filter(|&id| !self[id].insts.is_empty())
    }

    /// The live instructions, block by block.
    pub fn inst_ids(&self) -> impl Iterator<Item = InstId> + '_ {
        self.blocks
            .iter()
            .flat_map(|block| block.insts.iter().copied())
    }

    pub fn live_insts(&self) -> impl Iterator<Item = &Inst> {
        self.inst_ids().map(|id| &self[id])
    }

    /// Each call that is no intrinsic, and whether it may become a jump.
    pub fn real_calls(&self) -> impl Iterator<Item = (&Inst, bool)> {
        self.block_ids().flat_map(move |block| {
            let insts = &self[block].insts;
            let calls = insts.iter().enumerate();
            let calls =
                calls.filter(|&(_, &id)| self[id].call.is_some() && self[id].intrinsic().is_none());
            calls.map(|(place, &id)| {
                let is_last = self[id].kind == Kind::Call && self.only_returns(&insts[place + 1..]);
                (&self[id], is_last)
            })
        })
    }

    /// Whether nothing is left to do but to return, here or one block on.
    fn only_returns(&self, rest: &[InstId]) -> bool {
        let first_deed = |ids: &[InstId]| {
            ids.iter().map(|&id| &self[id]).find(|inst| {
                !matches!(inst.kind, Kind::Phi | Kind::Value | Kind::Cast)
                    && inst.lifetime_marker().is_none()
            })
        };
        let next = first_deed(rest).and_then(|next| match next.blocks[..] {
            [only] => first_deed(&self[only].insts),
            _ => Some(next),
        });
        next.is_some_and(|next| next.kind == Kind::Ret)
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self[block]
            .insts
            .last()
            .map_or(&[], |&last| &self[last].blocks)
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        self[block]
            .insts
            .iter()
            .copied()
            .take_while(|&id| self[id].kind == Kind::Phi)
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Gives the instruction an id without placing it in a block.
    pub fn add_inst(&mut self, inst: Inst) -> InstId {
        self.insts.push(inst);
        InstId(self.insts.len() as u32 - 1)
    }

    /// Appends the instruction to a block, and returns its result.
    pub fn push(&mut self, block: BlockId, inst: Inst) -> Operand {
        let ty = inst.ty;
        let id = self.add_inst(inst);
        self[block].insts.push(id);
        Operand::new(ty, super::Value::Inst(id))
    }

    /// The same function with nothing in it.
    pub fn emptied(&self) -> Self {
        Self::new(self.name, self.header.clone())
    }

    pub fn returns_void(&self) -> bool {
        self.header.result.ty == text("void")
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    fn index(&self, id: InstId) -> &Inst {
        crate::work::step();
        &self.insts[id.index()]
    }
}

impl IndexMut<InstId> for Function {
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.insts[id.index()]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl IndexMut<BlockId> for Function {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}
