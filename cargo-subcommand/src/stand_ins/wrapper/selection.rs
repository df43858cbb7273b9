//! Tells the program's own crates from build scripts and macros, and from what a build script or a
//! test compiles on its own account.

use std::env;
use std::path::Path;

use outline::RustcArguments;

use crate::host;
use crate::stand_ins::session::Session;

/// Cargo sets this for build scripts, which may run the wrapper, or another cargo.
pub const BUILD_SCRIPT_VARIABLE: &str = "CARGO_CFG_TARGET_ARCH";

/// Whether the crate, whose files or libraries lie in `folder`, is part of a program.
pub(super) fn is_of_program(session: &Session, arguments: &RustcArguments, folder: &Path) -> bool {
    let is_for_target = match arguments.value("--target") {
        Some(_) => true,
        None => session.builds_for_implicit_host && !is_build_tool(arguments),
    };
    is_for_target
        && (session.mode.builds_in_place() || is_in_build(session, folder))
        && !is_below_build_script()
}

/// A build script can hand its variables on to its package's compiler, but not to cargo. Where the
/// system does not tell of cargo's, a second variable must do, which scripts have no use for there.
pub(super) fn is_below_build_script() -> bool {
    env::var_os(BUILD_SCRIPT_VARIABLE).is_some()
        && host::parent_has_variable(BUILD_SCRIPT_VARIABLE)
            .unwrap_or_else(|| env::var_os("NUM_JOBS").is_some())
}

/// A build script, a macro, or a macro's test.
pub(super) fn is_build_tool(arguments: &RustcArguments) -> bool {
    let is_script = arguments.crate_name().starts_with("build_script_")
        && env::var_os("CARGO_BIN_NAME").is_none();
    is_script
        || arguments
            .values("--extern")
            .any(|name| name == "proc_macro")
}

/// `tmp` and `TARGET/tmp` are where tests keep their own files.
fn is_in_build(session: &Session, folder: &Path) -> bool {
    let (Ok(root), Ok(folder)) = (session.build_dir.canonicalize(), folder.canonicalize()) else {
        return false;
    };
    (folder.strip_prefix(root)).is_ok_and(|below| below.iter().take(2).all(|part| part != "tmp"))
}
