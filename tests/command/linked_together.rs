//! Two static libraries that have a crate in common link into one C program, as the stock ones do.

use crate::support::Project;

const COMMON: &str = r#"#![no_std]
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
static TICKETS: AtomicU32 = AtomicU32::new(0);
#[inline(never)] pub fn ticket() -> u32 { TICKETS.fetch_add(1, Relaxed) }
#[unsafe(no_mangle)] extern "C" fn version() -> u32 { 7 }
#[unsafe(no_mangle)] static LIMIT: u32 = 9;
#[used] #[unsafe(link_section = ".init_array")] static START: extern "C" fn() = start;
extern "C" fn start() { TICKETS.fetch_add(10, Relaxed); }
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"#;

const MAIN: &str = r#"#include <stdio.h>
unsigned north(void), south(void), north_seven(void), south_seven(void);
extern const unsigned LIMIT;
__attribute__((weak)) unsigned version(void) { return 0; }
int main(void) {
    unsigned first = north(), second = south();
    printf("%u %u %u %u %u\n", first, second, version(), LIMIT, north_seven() + south_seven());
}"#;

#[test]
fn they_share_its_statics_and_constructors_and_its_exports_do_not_clash() {
    let mut project = Project::new("linked-together")
        .file(
            "Cargo.toml",
            "[workspace]\nmembers = ['north', 'south']\nresolver = '3'
             [profile.release]\nopt-level = 'z'\npanic = 'abort'",
        )
        .file(
            "common/Cargo.toml",
            "[package]\nname = 'common'\nedition = '2024'",
        )
        .file("common/src/lib.rs", COMMON)
        .file("main.c", MAIN);
    for name in ["north", "south"] {
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[lib]\ncrate-type = ['staticlib']
             [dependencies]\ncommon = {{ path = '../common' }}"
        );
        let source = format!(
            "#![no_std] #[unsafe(no_mangle)] extern \"C\" fn {name}() -> u32 {{ common::ticket() }}
             #[unsafe(no_mangle)] extern \"C\" fn {name}_seven() -> u32 {{ 7 }}"
        );
        project = project
            .file(&format!("{name}/Cargo.toml"), &manifest)
            .file(&format!("{name}/src/lib.rs"), &source);
    }
    project.stock("build").succeeds();
    project.outline("build").succeeds().never_says("warning");
    for folder in ["target/release", "target/outline/*/release"] {
        let line = format!(
            "cc main.c {folder}/libnorth.a {folder}/libsouth.a -Wl,--gc-sections && ./a.out"
        );
        let run = project.call("sh").arg("-c").arg(line).succeeds();
        assert_eq!(run.stdout, "10 11 7 9 14\n", "{folder}");
    }
}
