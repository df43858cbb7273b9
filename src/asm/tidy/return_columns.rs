//! Describes RISC-V's shared code that returns through `t0` to a debugger.
//!
//! LLVM writes one common entry for all of an object's `.debug_frame`, so one function's return
//! column would become that of all. These frames, which have no other rule, are written as data.

use std::fmt::Write;

const OPENING: &str = "\t.cfi_startproc\n\t.cfi_return_column t0\n";
const CLOSING: &str = "\t.cfi_endproc\n";

/// Version 1, no augmentation, alignments 1 and -4, return column 5, and the frame's address in `sp`.
const COMMON_ENTRY: &str = "\t.section\t.debug_frame,\"\",@progbits
\t.p2align\t2
.Loutlined_frames:
\t.word\t12, 0xffffffff
\t.byte\t1, 0, 1, 0x7c, 5, 0x0c, 2, 0
";

pub(crate) fn separate_return_columns(text: &str) -> String {
    if !text.contains("\t.cfi_sections .debug_frame\n") {
        return text.to_owned();
    }
    let mut parts = text.split(OPENING);
    let mut out = parts.next().unwrap_or_default().to_owned();
    let mut entries = String::new();
    for (number, part) in parts.enumerate() {
        let (start, end) = (
            format!(".Loutlined_start{number}"),
            format!(".Loutlined_end{number}"),
        );
        _ = match part
            .split_once(CLOSING)
            .filter(|(code, _)| !code.contains("\t.cfi_"))
        {
            Some((code, rest)) => {
                _ = writeln!(
                    entries,
                    "\t.word\t12, .Loutlined_frames, {start}, {end}-{start}"
                );
                write!(out, "{start}:\n{code}{end}:\n{rest}")
            }
            // The program's own assembly, which fares as in a stock build.
            None => write!(out, "{OPENING}{part}"),
        };
    }
    if !entries.is_empty() {
        out.extend([COMMON_ENTRY, &entries]);
    }
    out
}
