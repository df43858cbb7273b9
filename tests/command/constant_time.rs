//! Code that has no branch on its data gains none.

use crate::board;

/// Twins, near twins and repeats, all of masks and arithmetic. The secret lies in RAM at reset.
const LIBRARY: &str = "#![no_std]
use core::hint::black_box;
#[inline(always)]
fn choose(bit: u32, a: u32, b: u32) -> u32 {
    b ^ (black_box((bit & 1).wrapping_neg()) & (a ^ b))
}
#[inline(never)]
fn ladder<const STEP: u32>(secret: u32) -> u32 {
    (0..8).fold(STEP, |sum, bit| choose(secret >> bit, sum.wrapping_mul(STEP), sum.rotate_left(3)))
}
#[inline(never)]
fn near(secret: u32) -> u32 {
    (0..8).fold(5, |sum: u32, bit| choose(secret >> bit, sum.wrapping_mul(77) ^ secret, sum.rotate_left(3)) + 1)
}
pub fn digests(_: &[u8]) -> [u32; 3] {
    let secret = unsafe { (0x2000_8000 as *const u32).read_volatile() };
    let sum = ladder::<0x1235>(secret) ^ ladder::<0x4443>(!secret) ^ near(secret);
    black_box(choose(sum, secret, 7) + choose(secret, sum, 9));
    unsafe { core::arch::asm!(\"bkpt 0xab\", in(\"r0\") 0x18, in(\"r1\") 0x20026, options(noreturn)) }
}
pub extern \"C\" fn scale(value: f32, factor: f32) -> f32 { value * factor }
";

#[test]
fn the_instructions_that_run_are_the_same_for_any_secret() {
    let target = "thumbv6m-none-eabi";
    let project = board::firmware_for("constant-time", target).file("src/lib.rs", LIBRARY);
    let program = project.outline("build").shared_executable();
    let trace = |secret: u32| {
        let line = format!(
            "60 {} -nographic -monitor none -serial none -semihosting -d exec,nochain -D trace \
             -device loader,addr=0x20008000,data={secret},data-len=4 -kernel",
            board::qemu(target)
        );
        project
            .call("timeout")
            .words(&line)
            .arg(&program)
            .succeeds();
        // The words in brackets hold the guest's address.
        let log = project.read("trace");
        Vec::from_iter(
            log.lines()
                .filter_map(|line| Some(line.split_once('[')?.1.to_owned())),
        )
    };
    let first = trace(0);
    assert!(
        first
            .iter()
            .filter(|line| line.contains(".shared."))
            .count()
            > 20
    );
    for secret in [0xffff_ffff, 0x5a17_c3e9] {
        assert!(trace(secret) == first, "{secret:#x} took another path");
    }
}
