//! The stack that a program takes beyond its stock build's is reported, and bounded.

use crate::board;
use crate::support::{Project, Run};

/// A chain of calls whose repeats hold the next call, so that each shared frame adds to the depth.
fn project() -> Project {
    let link = |n: usize| {
        format!(
            "#[inline(never)] fn link{n}(x: u32) -> u32 {{
                 let y = black_box(x {} {n});
                 let z = link{}(y.wrapping_mul(0x9e37_79b9).rotate_left(5));
                 (z ^ y).wrapping_mul(0x85eb_ca6b) + black_box([x; {n}])[0]
             }}\n",
            ["^", "+", "|"][n % 3],
            n + 1
        )
    };
    let library = "#![no_std]
        use core::hint::black_box;
        static mut LOWEST: usize = 0;
        #[inline(never)] fn link7(x: u32) -> u32 {
            unsafe { core::arch::asm!(\"mov {}, sp\", out(reg) LOWEST) };
            x
        }
        fn never_called() { black_box([0u8; 4000]); }
        pub fn digests(bytes: &[u8]) -> [u32; 3] {
            black_box(never_called as fn());
            let sum = link1(black_box([bytes.len() as u32; 200])[7]);
            [0x2001_0000 - unsafe { LOWEST } as u32, sum, 0]
        }
        pub extern \"C\" fn scale(value: f32, factor: f32) -> f32 { value * factor }\n";
    let library = library.replace("pub fn digests", "#[inline(never)] pub fn digests");
    board::firmware("stack").file(
        "src/lib.rs",
        &(library + &(1..7).map(link).collect::<String>()),
    )
}

/// The depth that the program measured at the end of its chain.
fn depth(run: &Run) -> u64 {
    u64::from_str_radix(run.stdout.split(' ').next().unwrap(), 16).unwrap()
}

#[test]
fn the_report_covers_the_depth_that_a_run_adds_and_the_limit_bounds_it() {
    let project = project();
    let run = |flags: &str| {
        project
            .outline("run")
            .words(flags)
            .share_everything()
            .succeeds()
    };
    let stock = depth(&project.stock("run").succeeds());

    let free = run("--set stack.report=true -v");
    let added = depth(&free) - stock;
    let line = free
        .stderr
        .lines()
        .find(|line| line.contains("deepest chain of calls from"));
    let reported: u64 = line
        .expect(&free.stderr)
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(added > 32 && reported >= added, "{added}\n{free}");
    free.says("in the frame of `");

    let bounded = run("--set stack.limit=16");
    bounded.shares().never_says("warning");
    assert!(depth(&bounded) <= stock + 16, "{bounded}");
}

/// The recursion keeps more values than there are registers, so it spills.
#[test]
fn a_recursion_takes_no_more_for_a_turn() {
    let library = "#![no_std]
        use core::hint::black_box;
        #[inline(never)] fn turn(depth: u32, mut state: [u32; 7], lowest: &mut usize) -> u32 {
            if depth == 0 {
                unsafe { core::arch::asm!(\"mov {}, sp\", out(reg) *lowest) };
                return state[0];
            }
            for round in 0..black_box(2) {
                let [a, b, c, d, e, f, g] = state;
                state = [c ^ d, e.wrapping_add(a), g ^ round, b.rotate_left(3), d ^ f, a ^ g, f ^ e];
                if round == 0 {
                    state[2] ^= turn(depth - 1, state, lowest);
                }
            }
            state.into_iter().fold(0, |sum, it| sum.rotate_left(5) ^ it)
        }
        pub fn digests(_: &[u8]) -> [u32; 3] {
            let mut lowest = [0; 2];
            let shallow = turn(black_box(1), black_box([1, 2, 3, 4, 5, 6, 7]), &mut lowest[0]);
            let deep = turn(black_box(41), black_box([7, 6, 5, 4, 3, 2, 1]), &mut lowest[1]);
            [(lowest[0] - lowest[1]) as u32, shallow, deep]
        }
        pub extern \"C\" fn scale(value: f32, factor: f32) -> f32 { value * factor }\n";
    let project = board::firmware_for("turns", "thumbv6m-none-eabi").file("src/lib.rs", library);
    let [stock, ours] = [project.stock("run"), project.outline("run")].map(|it| it.succeeds());
    ours.says("less than stock");
    let results = |run: &Run| run.stdout.split_once(' ').unwrap().1.to_owned();
    assert_eq!(results(&ours), results(&stock));
    assert!(depth(&ours) > 0 && depth(&ours) <= depth(&stock), "{ours}");
}
