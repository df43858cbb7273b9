//! Empties the panic handler, to measure what its text costs. No such program is shipped.

use crate::error::Result;
use crate::llvm::{Global, Linkage, Module};
use crate::names::is_panic_handler;
use crate::request::Link;

const SILENT: &str = "__outline_silent_handler";

/// It has the attributes that rustc infers for `loop {}`. The passes then drop all that only the handler read, as they would with `panic-halt`.
pub fn silence_panics(module: &mut Module<'_>, link: &Link<'_>) -> Result<()> {
    let ir = format!(
        "{}define void @{SILENT}(ptr readnone captures(none) %info)
            nofree norecurse noreturn nosync nounwind memory(none) {{
        entry:
          br label %halt
        halt:
          br label %halt
        }}",
        link.profile.empty_module
    );
    module.link(module.context().parse(&ir)?)?;
    let silent = module.function(SILENT).expect("it was just linked");
    let is_handler = |it: &Global<'_>| it.is_definition() && is_panic_handler(&it.name());
    if let Some(handler) = module.functions().find(is_handler) {
        let (name, linkage) = (handler.name().into_owned(), handler.linkage());
        // LLVM changes a function's arguments only if these are its callers' too.
        for key in ["target-cpu", "target-features", "frame-pointer"] {
            let value = handler.string_attribute(key);
            value.inspect(|it| silent.set_string_attribute(key, it));
        }
        handler.replace_uses(silent);
        handler.rename("");
        handler.set_linkage(Linkage::Internal);
        silent.rename(&name);
        silent.set_linkage(linkage);
    }
    Ok(())
}
