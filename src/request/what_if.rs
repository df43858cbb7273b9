//! Links a program as it would be after a piece of advice, to measure what that saves.

use super::{LinkRequest, LinkerCommand, Preset, Purpose};
use crate::records::AdviceKind;

/// The linker would write these files over those of the real program.
const OTHER_OUTPUTS: [&str; 5] = [
    "-Map=",
    "--Map=",
    "--out-implib=",
    "--dependency-file=",
    "--why-extract=",
];

impl LinkRequest {
    /// This link as it would be with the advice taken, only to be measured. `None` if a link alone
    /// cannot tell that.
    pub fn what_if(mut self, advice: AdviceKind) -> Option<Self> {
        match advice {
            AdviceKind::SilentPanics => self.silences_panics = true,
            AdviceKind::FramePointers => self.options.trade_offs.omit_frame_pointers = true,
            AdviceKind::Preset => self.options = self.options.with_preset(Preset::Max),
            _ => return None,
        }
        let arguments = self.linker_args;
        self.linker_args = LinkerCommand { arguments }
            .without(&OTHER_OUTPUTS)
            .arguments;
        self.purpose = Purpose::Measure;
        Some(self)
    }
}
