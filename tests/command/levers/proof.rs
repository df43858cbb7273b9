//! Instances that link only once they are inlined, since their caller has made their check.

use core::fmt::Write;
use core::hint::black_box;

unsafe extern "C" {
    safe fn out_of_range() -> !;
}

#[inline]
fn mix<const N: u32>(mut value: u32, limit: u32, source: &u32) -> u32 {
    if value >= limit {
        out_of_range()
    }
    macro_rules! steps {
        ($($step:literal)*) => { $(
            let word = unsafe { (source as *const u32).read_volatile() };
            value = (value >> 3 ^ word).wrapping_mul(N + $step) ^ value;
        )* };
    }
    steps!(1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31 33 35 37 39 41 43 45 47 49 51 53 55 57 59);
    value
}

pub fn run() {
    let (value, limit, source) = black_box((5, 9, &7));
    if value >= limit {
        return;
    }
    macro_rules! mixed {
        ($($number:literal)*) => { [$(mix::<$number>(value, limit, source)),*] };
    }
    writeln!(crate::Console, "{:?}", mixed!(100 200 300 400 500 600 700 800)).unwrap();
}
