//! Windows exception handling, on what rustc really emits.

use std::fs;
use std::process::Command;

use object::{BinaryFormat, Object};

use crate::ir::{Inst, Module};
use crate::llvm::{Context, TargetSettings};
use crate::request::Options;

const TARGET: &str = "x86_64-pc-windows-msvc";
const SOURCE: &str = r#"
    use std::{collections::BTreeMap, fmt::Debug, panic, rc::Rc};

    #[inline(never)]
    fn describe<T: Clone + Debug + Ord>(items: &[T], hook: fn(&str) -> String) -> Vec<String> {
        let (mut sorted, title) = (items.to_vec(), hook("title"));
        let shared = Rc::new(hook(&title));
        sorted.sort_unstable();
        let names: BTreeMap<_, _> = sorted.iter().map(|item| (item, hook(&format!("{item:?}")))).collect();
        let last = panic::catch_unwind(|| hook("last")).unwrap_or_else(|_| hook(&shared));
        names.into_values().chain([title, last]).collect()
    }

    #[inline(always)]
    fn stamp(port: *mut u64) {
        let put = |word: u64| unsafe { port.write_volatile(word) };
        put(3 << 40); put(5 << 41); put(7 << 42); put(9 << 43); put(11 << 44); put(13 << 45);
    }

    pub fn stamped(port: *mut u64, hook: fn(&str) -> String) -> [String; 3] {
        [{ stamp(port); hook("a") }, { stamp(port); hook("b") }, { stamp(port); hook("c") }]
    }

    pub fn work(a: &[String], b: &[(u8, Vec<u32>)], hook: fn(&str) -> String) -> [Vec<String>; 2] {
        [describe(a, hook), describe(b, hook)]
    }"#;

#[test]
fn real_funclets_are_shared_verified_and_compiled() {
    let target = TargetSettings::for_tests(TARGET);
    let machine = target.machine().unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("funclets.rs"), SOURCE).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args([
        "funclets.rs",
        "--edition=2021",
        "--crate-type=lib",
        "--emit=llvm-bc",
        "-g",
        "-Copt-level=s",
        "--target",
        TARGET,
    ]);
    assert!(rustc.current_dir(&folder).status().unwrap().success());
    let bitcode = fs::read(folder.path().join("funclets.bc")).unwrap();

    for (functions, share_everything) in [(true, true), (false, true), (true, false)] {
        let context = Context::new();
        let mut original = context.parse("").unwrap();
        original
            .link(context.read("funclets.bc", &bitcode).unwrap())
            .unwrap();
        let mut options = Options {
            share_everything,
            rounds: 2,
            ..Options::default()
        };
        (options.techniques.functions, options.techniques.trials) = (functions, false);
        let outcome = super::run(original.print(), super::Job::new(&options, &target)).unwrap();
        assert_eq!(outcome.warnings, [""; 0]);
        let mut rewritten = context.parse(&outcome.ir).unwrap();
        rewritten.verify().unwrap();
        rewritten.run_passes(&super::clean_up(), &machine).unwrap();
        rewritten.verify().unwrap();

        let module = Module::parse(outcome.ir).unwrap();
        let insts = || {
            module
                .functions
                .iter()
                .flat_map(|function| function.live_insts())
        };
        let is_shared_in_funclet = |inst: &Inst| {
            inst.callee().is_some_and(|name| name.contains(".shared."))
                && inst.call.as_ref().unwrap().in_funclet
        };
        assert!(insts().any(|inst| inst.opcode == "catchpad"));
        assert!(outcome.shared.sites > 0, "{:?}", outcome.shared);
        assert!(!share_everything || insts().any(is_shared_in_funclet));

        let object = rewritten.emit_object(&machine).unwrap();
        let object = object::File::parse(object.as_slice()).unwrap();
        assert_eq!(object.format(), BinaryFormat::Coff);
        assert!(object.section_by_name(".xdata").is_some());
    }
}
