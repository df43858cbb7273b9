//! The tables that describe each frame of an x86-64 Windows program.

/// One function or funclet in `.pdata`.
pub(crate) struct Entry {
    pub(crate) start: u32,
    /// Where its `UNWIND_INFO` is.
    pub(crate) description: u32,
}

pub(crate) fn entries(table: &[u8]) -> impl Iterator<Item = Entry> {
    let words = table.as_chunks::<4>().0.as_chunks().0.iter();
    words.map(|&[start, _, description]| Entry {
        start: u32::from_le_bytes(start),
        description: u32::from_le_bytes(description),
    })
}

/// What the prologue takes of the stack, by the `UNWIND_INFO` that `description` starts with.
pub(crate) fn frame_bytes(description: &[u8]) -> u64 {
    let [_, _, count, _, slots @ ..] = description else {
        return 0;
    };
    let slots = slots.as_chunks().0.iter().take(usize::from(*count));
    let (mut slots, mut bytes) = (slots.map(|&it| u64::from(u16::from_le_bytes(it))), 0);
    while let Some(slot) = slots.next() {
        let (operation, detail) = (slot >> 8 & 0xf, slot >> 12);
        let mut operand = |length| {
            (slots.by_ref().take(length).zip([0, 16]))
                .map(|(it, by)| it << by)
                .sum::<u64>()
        };
        match operation {
            0 => bytes += 8,
            1 if detail == 0 => bytes += 8 * operand(1),
            1 => bytes += operand(2),
            2 => bytes += 8 * (detail + 1),
            // These save a register within the frame.
            4 | 8 => _ = operand(1),
            5 | 9 => _ = operand(2),
            _ => {}
        }
    }
    bytes
}
