//! Every entry of `core`'s two tables, and a table of the program's own with as few runs.

use core::fmt::Write;
use core::hint::black_box;

static SECRET: [u8; 256] = {
    let mut all = [7; 256];
    all[200] = 9;
    all
};

pub fn run() {
    for space in ('\0'..'\u{3100}').filter(|&it| black_box(it).is_whitespace()) {
        write!(crate::Console, "{:x} ", u32::from(space)).unwrap();
    }
    for first in 0..=255 {
        for second in [0x80, 0xa0] {
            let bytes = black_box([first, second, 0x80, 0x80, 0xff]);
            let valid = core::str::from_utf8(black_box(&bytes)).map_err(|it| it.valid_up_to());
            let own = SECRET[usize::from(black_box(first))];
            write!(crate::Console, "{} {own} ", valid.err().unwrap_or(9)).unwrap();
        }
    }
    writeln!(crate::Console, "done").unwrap();
}
