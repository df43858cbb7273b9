//! `addr2line` gives, in shared code, the frames that the build without sharing has.

use std::path::Path;

use outline::{SourceFrame, StackEntry};

use super::{LIBRARY, line_of, on_board, traced};
use crate::board;
use crate::support::Project;

/// Prints the stack's addresses after each instruction that changes `WATCHED`.
const STORES: &str = "set language c
watch -location *(unsigned *) &WATCHED
break app::scale
python
while True:
    gdb.execute('continue', to_string=True)
    frame, addresses = gdb.newest_frame(), []
    if frame.name() == 'app::scale':
        break
    while frame.name() != 'app::digests' or frame.type() == gdb.INLINE_FRAME:
        if frame.type() != gdb.INLINE_FRAME:
            addresses.append(hex(frame.pc()))
        frame = frame.older()
    told = gdb.execute('info symbol $pc - 2', to_string=True)
    symbol = told.split(' in section')[0].split(' + ')[0].split()[-1]
    print('store', symbol, *addresses, hex(frame.pc()))
end";

struct Store {
    symbol: String,
    addresses: Vec<String>,
    entries: Vec<StackEntry>,
}

impl Store {
    fn frames(&self) -> Vec<(&str, Option<u32>)> {
        let all = self.entries.iter().flat_map(|entry| &entry.frames);
        all.map(|frame: &SourceFrame| (&*frame.function, frame.line))
            .collect()
    }
}

fn stores(project: &Project, target: &str, program: &Path) -> Vec<Store> {
    let session = on_board(project, target, program, STORES);
    let store = |line: &str| {
        let mut words = line.strip_prefix("store ")?.split(' ').map(str::to_owned);
        let (symbol, addresses) = (words.next()?, Vec::from_iter(words));
        let before = |word: &String| u64::from_str_radix(&word[2..], 16).unwrap() - 1;
        let inside: Vec<_> = addresses.iter().map(before).collect();
        Some(Store {
            entries: outline::locate(program, &inside).unwrap(),
            symbol,
            addresses,
        })
    };
    session.stdout.lines().filter_map(store).collect()
}

fn assert_exact(target: &str) {
    let project = traced(&format!("exact-{target}"), target);
    let build = || {
        // LLVM's outliner would take lines from the build without sharing.
        let flags = "-Clink-arg=-Tlink.x -Cllvm-args=-enable-machine-outliner=never";
        project
            .outline("build --set exact-backtraces=true")
            .env("RUSTFLAGS", flags)
    };
    let expected = stores(&project, target, &build().arg("--no-sharing").executable());
    for (flags, name) in [
        ("--set techniques.machine=false", ".shared"),
        ("--set rounds=0", "__outlined"),
        ("", "app"),
    ] {
        let actual = stores(&project, target, &build().words(flags).shared_executable());
        assert!(actual.iter().any(|store| store.symbol.contains(name)));
        assert_same_frames(&actual, &expected);
    }
}

fn assert_same_frames(actual: &[Store], expected: &[Store]) {
    assert!(
        expected.len() > 40 && actual.len() == expected.len(),
        "{} {}",
        expected.len(),
        actual.len()
    );
    for (actual, expected) in actual.iter().zip(expected) {
        assert_eq!(actual.frames(), expected.frames(), "in {}", actual.symbol);
    }
}

#[test]
fn every_store_has_the_frames_of_the_unshared_build_on_thumb() {
    assert_exact(board::TARGET);
}

#[test]
fn every_store_has_the_frames_of_the_unshared_build_on_risc_v() {
    assert_exact("riscv32imac-unknown-none-elf");
}

#[test]
fn code_without_lines_or_near_address_zero_keeps_its_own_name() {
    use object::{Object, ObjectSymbol, SymbolKind};
    let project = traced("own-names", board::TARGET)
        .manifest("debug = 1\n[dependencies]\nbare = { path = 'bare' }\n[profile.release.package.bare]\ndebug = 0")
        .file("bare/Cargo.toml", "[package]\nname = 'bare'\nedition = '2024'")
        .file("bare/src/lib.rs", "#![no_std] #[inline(never)] pub fn note(x: u32) -> u32 { core::hint::black_box(x) + 1 }")
        .file("src/lib.rs", &LIBRARY.replace("fn note(", "fn _note(").replace(" note(", " bare::note("));
    let program = project.outline("build --set rounds=0").shared_executable();
    let (names, starts): (Vec<String>, Vec<u64>) =
        crate::support::image::inspect(&program, |file| {
            let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
            let named = functions.map(|it| {
                (
                    format!("{:#}", rustc_demangle::demangle(it.name().unwrap())),
                    it.address() & !1,
                )
            });
            named
                .filter(|it| it.0.starts_with("app::") || it.0.starts_with("bare::"))
                .unzip()
        });
    assert!(names.contains(&"bare::note".to_owned()));
    for (name, start) in names.iter().zip(starts) {
        let entry = &outline::locate(&program, &[start]).unwrap()[0];
        assert_eq!(&entry.frames.last().unwrap().function, name);
        assert_eq!(entry.candidates, [], "{name}");
    }
}

#[test]
fn the_command_names_a_twin_that_is_gone_and_lists_the_sites_that_it_cannot_tell_apart() {
    let project = traced("addr2line", board::TARGET);
    let program = project
        .outline("build --set techniques.machine=false")
        .shared_executable();
    let symbols = project
        .call("readelf")
        .arg("-sW")
        .arg(&program)
        .succeeds()
        .stdout;
    assert!(
        !symbols.contains("3app5right"),
        "its callers call the merged body"
    );

    let stores = stores(&project, board::TARGET, &program);
    let at_line = |store: &&Store| {
        store
            .frames()
            .contains(&("app::right", Some(line_of("total + $seed") as u32)))
    };
    let store = stores.iter().find(at_line).unwrap();
    let command = || project.outline("addr2line --returns -e").arg(&program);
    let told = command().words(&store.addresses.join(" ")).succeeds();
    told.prints("app::right at ").prints("app::digests at ");
    assert!(!told.stdout.contains("app::left"), "{told}");

    let log = project.write(
        "crash.log",
        &format!("HardFault: pc={}\n", store.addresses[0]),
    );
    let mut alone = command();
    alone.command.stdin(std::fs::File::open(log).unwrap());
    alone
        .succeeds()
        .prints("perhaps for app::left at ")
        .prints("perhaps for app::right at ");

    // With flash at zero, any small number looks like code.
    let [pc, lr] = [0, 1].map(|at| &store.addresses[at]);
    let from_log = |text: &str| {
        let mut call = project.outline("addr2line -e").arg(&program);
        call.command
            .stdin(std::fs::File::open(project.write("crash.log", text)).unwrap());
        call
    };
    let log =
        format!("boot 0x20\npc={pc} len=0x40 lr={lr}\nlr={lr} sp=0x20000100 pc={pc}\n0xfffffff9");
    let told = from_log(&log).succeeds();
    let labels = told
        .stdout
        .lines()
        .filter_map(|it| u64::from_str_radix(it.strip_prefix("0x")?.get(..8)?, 16).ok());
    assert_eq!(
        Vec::from_iter(labels.map(|it| format!("{it:#x}"))),
        [pc, lr, pc, lr].map(|it| &**it)
    );
    assert_eq!(told.stderr, "");
    from_log("0x7000000").fails_with("no address on standard input is in the code");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = from_log(&log);
    assert!(unread.command.stdout(writer).status().unwrap().success());

    command()
        .arg("0x7000000")
        .succeeds()
        .prints("(not in this program's code)");
    command()
        .arg("pc")
        .fails_with("expected a hexadecimal address");
    project
        .outline("addr2line -e Cargo.toml 0x10")
        .fails_with("cannot use `Cargo.toml`");
}
