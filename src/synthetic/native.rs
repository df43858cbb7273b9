//! Links many programs into one executable for this machine, and runs it.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::llvm::{Context, Module, OptLevel, TargetSettings};

pub fn triple() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

pub struct Host {
    pub target: TargetSettings,
    /// Holds the compiled runtime.
    folder: TempDir,
}

/// Programs that are run together.
pub struct Batch<'a> {
    context: &'a Context,
    /// A link takes time in step with the size of its destination, so there are several.
    parts: Vec<Module<'a>>,
    seeds: Vec<u64>,
}

impl Host {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("runtime.c"), include_str!("runtime.c")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-O1", "-fexceptions", "-c", "runtime.c"]);
        assert!(cc.current_dir(&folder).status().unwrap().success());
        Self {
            target: TargetSettings::for_tests(&triple()),
            folder,
        }
    }
}

impl<'a> Batch<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            parts: Vec::new(),
            seeds: Vec::new(),
        }
    }

    /// The module defines `@program_SEED`.
    pub fn add(&mut self, seed: u64, module: Module<'a>) {
        match self.parts.last_mut() {
            Some(part) if !self.seeds.len().is_multiple_of(10) => part.link(module).unwrap(),
            _ => self.parts.push(module),
        }
        self.seeds.push(seed);
    }

    /// A hash of what each program does, once `passes` have run. A crash cuts the list short.
    pub fn run(self, host: &Host, passes: &str, opt_level: OptLevel) -> Vec<String> {
        let entries = |pattern: &str| -> String {
            let entry = |seed: &u64| pattern.replace("SEED", &seed.to_string());
            self.seeds.iter().map(entry).collect()
        };
        let table = format!(
            "@programs = constant [{} x ptr] [{}ptr null]\n{}",
            self.seeds.len() + 1,
            entries("ptr @program_SEED, "),
            entries("declare void @program_SEED(i32, i32, i32, ptr)\n"),
        );
        let mut module = self.context.parse(&table).unwrap();
        for part in self.parts {
            module.link(part).unwrap();
        }
        let settings = TargetSettings {
            opt_level,
            separate_sections: false,
            ..host.target.clone()
        };
        let machine = settings.machine().unwrap();
        module.run_passes(passes, &machine).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let (object, program) = (folder.path().join("batch.o"), folder.path().join("batch"));
        fs::write(&object, module.emit_object(&machine).unwrap()).unwrap();
        let mut cc = Command::new("cc");
        cc.arg(object).arg(host.folder.path().join("runtime.o"));
        assert!(cc.arg("-o").arg(&program).status().unwrap().success());
        let output = Command::new(program).output().unwrap().stdout;
        String::from_utf8(output)
            .unwrap()
            .lines()
            .map(String::from)
            .collect()
    }
}

/// Overwrites a stack slot at each of its lifetime markers, so that a misplaced one always shows.
pub fn with_wiped_slots(ir: &str) -> String {
    let mut wiped = String::with_capacity(ir.len() * 2);
    for line in ir.split_inclusive('\n') {
        let slot = (line.split_once("@llvm.lifetime."))
            .filter(|_| !line.starts_with("declare"))
            .and_then(|(_, rest)| rest[rest.find('%')?..].split_once(')'));
        let wipe = slot.map_or(String::new(), |(slot, _)| {
            format!("  call void @llvm.memset.p0.i64(ptr {slot}, i8 -86, i64 16, i1 false)\n")
        });
        match line.contains("@llvm.lifetime.start") {
            true => wiped.extend([line, &wipe]),
            false => wiped.extend([&wipe, line]),
        }
    }
    wiped
}
