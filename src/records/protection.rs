//! What may be done to a function or a datum, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a function or a datum is not treated as others are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Protection {
    pub limit: Limit,
    pub cause: Cause,
    /// The callers through which the cause reaches it, from the one that has the cause itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub through: Vec<String>,
}

/// What may be done to it. Nothing that is protected is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// It may still be inlined.
    Unshared,
    /// It is not inlined either, and a datum keeps its name and form.
    Whole,
    /// It is inlined wherever it is called, as in the stock build.
    Inlined,
    /// It is the stock build's machine code.
    Native,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// Its `link_section`.
    Section(String),
    /// The output section in which the stock link has it, apart from ordinary code and data.
    Placed(String),
    /// Its `asm!` reads a register that no operand gives it.
    EntryRegisters,
    /// `exclude` picks it.
    Excluded,
    /// It handles an interrupt or an exception, and `exclude.handlers` is set.
    Handler,
    /// It calls a function that returns twice, as `setjmp` does, or it changes stacks.
    Frame,
    /// It is a recursive function of `std`, which would take more stack for each turn if compiled for size.
    Recursion,
    /// How an earlier attempt differed from the stock build.
    Differed(String),
    /// Why its crate stays native.
    NativeCrate(String),
}

impl fmt::Display for Protection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.limit {
            Limit::Unshared => "It is not shared",
            Limit::Whole => "It is kept whole, and neither shared nor inlined",
            Limit::Inlined => "It is inlined as in the stock build, and not shared",
            Limit::Native => "It keeps rustc's own machine code, as in the stock build",
        })?;
        let subject = self
            .through
            .first()
            .map_or("it".to_owned(), |it| format!("`{it}`"));
        match &self.cause {
            Cause::Section(name) => {
                write!(out, ", because {subject} has the `link_section` `{name}`.")
            }
            Cause::Placed(name) => {
                write!(out, ", because the linker places {subject} in `{name}`.")
            }
            Cause::EntryRegisters => write!(
                out,
                ", because {subject} has assembly that reads a register as its caller left it."
            ),
            Cause::Excluded => write!(out, ", because `exclude` picks {subject}."),
            Cause::Handler => write!(
                out,
                ", because {subject} is a handler and `exclude.handlers` is set."
            ),
            Cause::Frame => write!(
                out,
                ", because {subject} saves its stack as `setjmp` does, or switches stacks."
            ),
            Cause::Recursion => write!(
                out,
                ", because {subject} is recursive, and its stack frame must not grow."
            ),
            Cause::Differed(how) => write!(out, ", because otherwise {how}."),
            Cause::NativeCrate(why) => write!(out, ", because {why}."),
        }?;
        match self.through.is_empty() {
            true => Ok(()),
            false => write!(out, " It is called through {}.", self.through.join(" -> ")),
        }
    }
}
