//! Where a pointer comes from, and where it goes.

use indexmap::IndexSet;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout};

use super::global::list;
use super::{Operation, Value};

impl<'m> Value<'m> {
    /// Each instruction that uses this, with the operand's place.
    pub(crate) fn uses(self) -> Vec<(Self, usize)> {
        let users: IndexSet<_> = self.users().into_iter().collect();
        let places = users.into_iter().flat_map(|user| {
            let operands = user.operands().enumerate();
            operands.filter_map(move |(place, operand)| (operand == self).then_some((user, place)))
        });
        places.collect()
    }

    /// The pointer to which constants were added to make this one, and their sum.
    pub(crate) fn base_and_offset(mut self) -> (Self, i64) {
        let mut sum = 0i64;
        // Code that cannot run may add to its own result.
        for _ in 0..16 {
            let Some((base, bytes)) = self.as_offset() else {
                break;
            };
            (self, sum) = (base, sum.wrapping_add(bytes));
        }
        (self, sum)
    }

    /// The value and the address of a store.
    pub(crate) fn as_store(self) -> Option<(Self, Self)> {
        let mut operands = self.operands();
        (self.is(LLVMIsAStoreInst)).then(|| operands.next().zip(operands.next()))?
    }

    /// The size of a stack slot for one value.
    pub(crate) fn slot_bytes(self) -> Option<u64> {
        let function = self.function().filter(|_| self.is_stack_slot())?;
        // SAFETY: it is an `alloca`, whose type has a size.
        (self.operands().next()?.as_number()? == 1).then(|| unsafe {
            let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function.raw));
            LLVMABISizeOfType(layout, LLVMGetAllocatedType(self.raw))
        })
    }

    /// The values that a phi or a select chooses from.
    pub(crate) fn choices(self) -> Option<Vec<Self>> {
        match self.operation()? {
            Operation::Phi => Some(self.operands().collect()),
            Operation::Select => Some(self.operands().skip(1).collect()),
            _ => None,
        }
    }

    /// What `other` is when this phi or select takes the operand at `place`, if they choose together.
    pub(crate) fn same_choice(self, place: usize, other: Self) -> Option<Self> {
        match (self.operation()?, other.operation()?) {
            (Operation::Select, Operation::Select) => (self.operands().next()
                == other.operands().next())
            .then(|| other.operands().nth(place))?,
            (Operation::Phi, Operation::Phi) => {
                assert!(place < self.operands().count());
                // SAFETY: both are phis, with a block for each operand.
                unsafe {
                    let from = LLVMGetIncomingBlock(self.raw, place as u32);
                    let mut incoming = other.operands().zip(0..);
                    let found = incoming.find(|it| LLVMGetIncomingBlock(other.raw, it.1) == from);
                    (LLVMGetInstructionParent(self.raw) == LLVMGetInstructionParent(other.raw))
                        .then_some(found?.0)
                }
            }
            _ => None,
        }
    }

    /// The instructions of this one's block.
    pub(crate) fn neighbours(self) -> impl Iterator<Item = Value<'m>> {
        assert!(self.operation().is_some());
        // SAFETY: it is an instruction, and the edits that share a borrow only add to the list.
        unsafe {
            let first = LLVMGetFirstInstruction(LLVMGetInstructionParent(self.raw));
            list(first, LLVMGetNextInstruction).map(Value::new)
        }
    }

    pub(crate) fn is_lifetime_marker(self) -> bool {
        (self.callee()).is_some_and(|it| it.name().starts_with("llvm.lifetime."))
    }

    pub(crate) fn is_cast_to_integer(self) -> bool {
        self.is(LLVMIsAPtrToIntInst)
    }

    pub(crate) fn is_address_arithmetic(self) -> bool {
        self.is(LLVMIsAGetElementPtrInst)
    }

    pub(crate) fn is_constant_aggregate(self) -> bool {
        self.is(LLVMIsAConstantStruct) || self.is(LLVMIsAConstantArray)
    }
}
