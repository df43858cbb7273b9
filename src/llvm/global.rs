//! The symbols of a module.

use std::borrow::Cow;
use std::ffi::CStr;
use std::iter::successors;
use std::marker::PhantomData;

use inkwell::llvm_sys::comdat::{LLVMGetComdat, LLVMGetOrInsertComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMUnnamedAddr, LLVMVisibility};
pub(crate) use inkwell::module::Linkage;

use super::{Module, bytes};

/// A function, variable or alias. It borrows its module, so nothing can erase or rename it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Global<'m> {
    pub(super) raw: LLVMValueRef,
    module: PhantomData<&'m ()>,
}

impl<'m> Global<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self {
            raw,
            module: PhantomData,
        }
    }

    /// The name that the linker sees.
    pub(crate) fn name(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: the name lasts as long as the borrow of the module.
        let name = unsafe { bytes(LLVMGetValueName2(self.raw, &mut length), length) };
        String::from_utf8_lossy(name.strip_prefix(b"\x01").unwrap_or(name))
    }

    /// No name that was read from this global may be kept across this call.
    pub(crate) fn rename(self, name: &str) {
        // SAFETY: the global is live, and LLVM copies the name.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) };
    }

    /// False for a declaration, and for a copy of a body that is really defined elsewhere.
    pub(crate) fn is_definition(self) -> bool {
        // SAFETY: the global is live.
        let declared = unsafe { LLVMIsDeclaration(self.raw) != 0 };
        !declared && self.linkage() != Linkage::AvailableExternally
    }

    pub(crate) fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub(crate) fn linkage(self) -> Linkage {
        // SAFETY: the global is live.
        unsafe { LLVMGetLinkage(self.raw) }.into()
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        // SAFETY: the global is live.
        unsafe { LLVMSetLinkage(self.raw, linkage.into()) };
    }

    /// Keeps a global that is not local out of the dynamic symbol table.
    pub(crate) fn hide(self) {
        // SAFETY: the global is live.
        unsafe { LLVMSetVisibility(self.raw, LLVMVisibility::LLVMHiddenVisibility) };
    }

    /// The section that the source asks for.
    pub(crate) fn section(self) -> Option<Cow<'m, str>> {
        // SAFETY: the global is live, and the context keeps the name, with a zero at its end.
        unsafe {
            let name = LLVMGetSection(self.raw);
            (!name.is_null() && *name != 0).then(|| CStr::from_ptr(name).to_string_lossy())
        }
    }

    pub(crate) fn set_section(self, name: &str) -> crate::error::Result<()> {
        let name = super::c_string(name)?;
        // SAFETY: the global is live, and LLVM copies the name.
        unsafe { LLVMSetSection(self.raw, name.as_ptr()) };
        Ok(())
    }

    pub(crate) fn has_comdat(self) -> bool {
        // SAFETY: the global is live, and only an alias cannot be asked.
        unsafe { LLVMIsAGlobalAlias(self.raw).is_null() && !LLVMGetComdat(self.raw).is_null() }
    }

    /// Has the linker drop this function or variable if an earlier object has one of its name.
    pub(crate) fn keep_one_copy(self) -> crate::error::Result<()> {
        assert!(self.is_function() || self.variable_bytes().is_some());
        let name = super::c_string(&self.name())?;
        // SAFETY: it is no alias, and its module copies the name and owns the comdat.
        unsafe {
            let comdat = LLVMGetOrInsertComdat(LLVMGetGlobalParent(self.raw), name.as_ptr());
            LLVMSetComdat(self.raw, comdat);
        }
        Ok(())
    }

    pub(crate) fn is_function(self) -> bool {
        // SAFETY: the global is live.
        unsafe { !LLVMIsAFunction(self.raw).is_null() }
    }

    /// Whether a function has one of LLVM's own attributes, such as `optnone`.
    pub(crate) fn has_attribute(self, name: &str) -> bool {
        let kind = self.attribute_kind(name);
        // SAFETY: `attribute_kind` has checked that this is a function.
        unsafe {
            !LLVMGetEnumAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, kind).is_null()
        }
    }

    /// Gives a function one of LLVM's own attributes that takes no value.
    pub(crate) fn add_attribute(self, name: &str) {
        let kind = self.attribute_kind(name);
        // SAFETY: `attribute_kind` has checked that this is a function and that the kind exists.
        unsafe {
            let context = LLVMGetModuleContext(LLVMGetGlobalParent(self.raw));
            let attribute = LLVMCreateEnumAttribute(context, kind, 0);
            LLVMAddAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub(crate) fn remove_attribute(self, name: &str) {
        let kind = self.attribute_kind(name);
        // SAFETY: `attribute_kind` has checked that this is a function.
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, kind) };
    }

    /// The bytes of a variable's value; `None` for any other global.
    pub(crate) fn variable_bytes(self) -> Option<u64> {
        // SAFETY: it is a variable, and one that is defined has a type with a size.
        unsafe {
            (self.is_variable() && self.is_definition()).then(|| {
                let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.raw));
                LLVMABISizeOfType(layout, LLVMGlobalGetValueType(self.raw))
            })
        }
    }

    /// Also one that is only declared, or is thread-local.
    pub(crate) fn is_variable(self) -> bool {
        // SAFETY: the global is live.
        unsafe { !LLVMIsAGlobalVariable(self.raw).is_null() }
    }

    /// What a function or a variable asks for, or 0.
    pub(crate) fn alignment(self) -> u64 {
        assert!(self.is_function() || self.is_variable());
        // SAFETY: it is no alias.
        unsafe { LLVMGetAlignment(self.raw).into() }
    }

    /// The value of a function's attribute such as `"target-features"`.
    pub(crate) fn string_attribute(self, key: &str) -> Option<String> {
        assert!(self.is_function());
        let (place, mut length) = (LLVMAttributeFunctionIndex, 0);
        // SAFETY: this is a function, and the value is copied at once.
        unsafe {
            let (key, key_length) = (key.as_ptr().cast(), key.len() as u32);
            let attribute = LLVMGetStringAttributeAtIndex(self.raw, place, key, key_length);
            (!attribute.is_null()).then(|| {
                let start = LLVMGetStringAttributeValue(attribute, &mut length);
                String::from_utf8_lossy(bytes(start, length as usize)).into_owned()
            })
        }
    }

    pub(crate) fn set_string_attribute(self, key: &str, value: &str) {
        assert!(self.is_function());
        // SAFETY: this is a function, and LLVM copies both strings.
        unsafe {
            let attribute = LLVMCreateStringAttribute(
                LLVMGetModuleContext(LLVMGetGlobalParent(self.raw)),
                key.as_ptr().cast(),
                key.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            );
            LLVMAddAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub(crate) fn remove_string_attribute(self, key: &str) {
        assert!(self.is_function());
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        // SAFETY: this is a function, and LLVM only reads the key.
        unsafe {
            LLVMRemoveStringAttributeAtIndex(self.raw, LLVMAttributeFunctionIndex, key, length)
        };
    }

    /// Whether a `link_section` places it.
    pub(crate) fn has_section(self) -> bool {
        self.section().is_some()
    }

    /// Withdraws the promise that the address has no meaning anywhere.
    pub(crate) fn keep_address(self) {
        // SAFETY: the global is live.
        unsafe {
            if LLVMGetUnnamedAddress(self.raw) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr {
                LLVMSetUnnamedAddress(self.raw, LLVMUnnamedAddr::LLVMLocalUnnamedAddr);
            }
        }
    }

    /// Makes all that refers to this global refer to `other`.
    pub(crate) fn replace_uses(self, other: Self) {
        // SAFETY: both are live pointers of one type. LLVM may free constant expressions that
        // hold the old one, which is why no `Value` may be kept across this call.
        unsafe {
            assert!(self != other && LLVMTypeOf(self.raw) == LLVMTypeOf(other.raw));
            LLVMReplaceAllUsesWith(self.raw, other.raw);
        }
    }

    fn attribute_kind(self, name: &str) -> u32 {
        assert!(self.is_function(), "`{}` has no attributes", self.name());
        attribute_kind(name)
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    let kind = inkwell::attributes::Attribute::get_named_enum_kind_id(name);
    assert!(kind != 0, "`{name}` is not an attribute");
    kind
}

pub(super) fn all<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Global<'m>> {
    // SAFETY: the module is borrowed, so its lists stay as they are.
    unsafe {
        list(LLVMGetFirstFunction(module.raw), LLVMGetNextFunction)
            .chain(list(LLVMGetFirstGlobal(module.raw), LLVMGetNextGlobal))
            .chain(list(
                LLVMGetFirstGlobalAlias(module.raw),
                LLVMGetNextGlobalAlias,
            ))
            .map(Global::new)
    }
}

pub(super) fn used<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Global<'m>> {
    let mut members = Vec::new();
    for name in [c"llvm.used", c"llvm.compiler.used"] {
        // SAFETY: each pointer is checked, and an initialiser is a constant, which has operands.
        unsafe {
            let variable = LLVMGetNamedGlobal(module.raw, name.as_ptr());
            if variable.is_null() || LLVMIsDeclaration(variable) != 0 {
                continue;
            }
            let array = LLVMGetInitializer(variable);
            let operands =
                (0..LLVMGetNumOperands(array) as u32).map(|index| LLVMGetOperand(array, index));
            members.extend(operands.filter(|&operand| !LLVMIsAGlobalValue(operand).is_null()));
        }
    }
    members.into_iter().map(Global::new)
}

/// Walks one of LLVM's linked lists.
///
/// # Safety
/// `first` is null or an item that `next` accepts, and the list does not change meanwhile.
pub(super) unsafe fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: the caller's promise.
    successors(present(first), move |&item| present(unsafe { next(item) }))
}
