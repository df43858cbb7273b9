//! Why a link failed.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use crate::records::Summary;

/// Why LLVM could not be used or a link failed. The message is complete: it includes the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The LLVM library, or the toolchain's version of it, cannot be used.
    #[error("{0}")]
    LlvmLibrary(String),
    /// The toolchain has no shared LLVM library, and none was found elsewhere.
    #[error("{0}")]
    NoLlvm(String),
    /// The target, or a compiler flag, cannot be handled.
    #[error("{0}")]
    Unsupported(String),
    /// The build asks for something that only rustc's own code generation can do.
    /// [`link`](crate::link) then ships the stock image, with a note.
    #[error("{0}")]
    NeedsStock(String),
    /// The program does not fit its memory.
    #[error("{}", overflow_message(*bytes, *stock_bytes))]
    #[non_exhaustive]
    Overflow {
        /// By how much.
        bytes: u64,
        /// By how much the stock build does not fit.
        stock_bytes: u64,
        /// The program, linked for longer regions. It must not be flashed.
        oversized: Box<Summary>,
    },
    /// An input of the link is damaged or is not what it should be.
    #[error("cannot use `{name}`: {reason}")]
    #[non_exhaustive]
    Input { name: String, reason: String },
    /// A file could not be read or written, or a program could not be started.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    /// LLVM refused the program.
    #[error("LLVM failed to {action}: {message}")]
    #[non_exhaustive]
    Llvm {
        action: &'static str,
        message: String,
    },
    /// The project's linker failed. What it printed has gone to this process's own output.
    #[error("the linker `{}` failed ({status})", program.display())]
    #[non_exhaustive]
    Linker {
        program: PathBuf,
        status: ExitStatus,
    },
    /// The link would have fallen back, which the options `strict` and `share-everything` forbid.
    #[error("with `strict` or `share-everything`, this is an error: {0}")]
    Strict(String),
    /// A stage of this library met a state that it should never reach.
    #[error("internal error: {0}")]
    Internal(String),
}

fn overflow_message(bytes: u64, stock_bytes: u64) -> String {
    format!(
        "the program overflows its memory by {bytes} bytes; without this tool it overflows by \
         {stock_bytes}"
    )
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn input(name: impl ToString, reason: impl ToString) -> Self {
        Self::Input {
            name: name.to_string(),
            reason: reason.to_string(),
        }
    }

    pub(crate) fn llvm(action: &'static str, message: impl ToString) -> Self {
        Self::Llvm {
            action,
            message: message.to_string().trim_end().to_owned(),
        }
    }
}
