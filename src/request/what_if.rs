//! Links a program as it would be after a piece of advice, to measure what that saves.

use super::{LinkRequest, Preset, Purpose};
use crate::records::AdviceKind;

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
        self.purpose = Purpose::Trial;
        Some(self)
    }
}
