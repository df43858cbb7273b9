//! Windows programs, linked on Linux against the libraries of `scripts/wine-kit`, and run under wine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use object::{Object, ObjectSection};

use crate::support::{Call, Project, REPOSITORY};

const TARGET: &str = "x86_64-pc-windows-msvc";
const COMPILER: &str = "x86_64-w64-mingw32-gcc";

static KIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let project = hazards();
    let made = project
        .call(Path::new(REPOSITORY).join("scripts/wine-kit"))
        .succeeds();
    let kit = PathBuf::from(made.stdout.trim());
    // lld takes the arguments of `link.exe` under that name.
    let libraries = project
        .call("rustc")
        .arg("--print=target-libdir")
        .succeeds()
        .stdout;
    let lld = Path::new(libraries.trim()).with_file_name("bin/rust-lld");
    project
        .call("ln")
        .arg("-sf")
        .arg(lld)
        .arg(kit.join("link.exe"))
        .succeeds();
    kit
});

fn hazards() -> Project {
    Project::built_in("tests/programs/hosted", "hosted-for-windows")
}

fn for_windows(call: Call, linker: &Path) -> Call {
    (call.words(&format!("--locked --target {TARGET}")))
        .env("LIB", KIT.join("lib"))
        .env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", linker)
        .env("CC_x86_64_pc_windows_msvc", COMPILER)
        .env("AR_x86_64_pc_windows_msvc", "llvm-ar")
}

/// Standard output and error, through files: wine's services would hold a pipe open.
fn wine(project: &Project, program: &Path, arguments: &str) -> (Option<i32>, String, String) {
    let [out, errors] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    let mut run = (project
        .call("timeout")
        .words("120 wine")
        .arg(program)
        .words(arguments))
    .env("WINEPREFIX", KIT.join("prefix"))
    .env("WINEDEBUG", "-all")
    .env(
        "WINEDLLOVERRIDES",
        "mscoree,mshtml=;winedbg.exe,explorer.exe=d",
    );
    let status = run
        .command
        .stdout(out.reopen().unwrap())
        .stderr(errors.reopen().unwrap())
        .status();
    let [out, errors] = [out, errors].map(|it| fs::read_to_string(it).unwrap());
    (status.unwrap().code(), out, errors)
}

#[test]
#[ignore = "slow: needs wine, and links `std`"]
fn the_hazard_program_prints_what_stock_prints_and_has_a_pdb() {
    let (project, line) = (hazards(), "build --bin default-linker");
    let stock = for_windows(project.stock(line), "rust-lld".as_ref()).executable();
    let ours = for_windows(project.outline(line), "rust-lld".as_ref()).shared_executable();
    let (status, output, _) = wine(&project, &ours, "");
    assert_eq!((status, &output), (Some(0), &wine(&project, &stock, "").1));
    for line in [
        "unwinding: adc.fe\n",
        "[1, 2, 4], 7)\n",
        "thread-ends: baxy\n",
        "command-line: Some(1) 2\n",
    ] {
        assert!(output.contains(line), "{output}");
    }
    let [stock_panic, panic] = [&stock, &ours].map(|program| {
        let (status, output, errors) = wine(&project, program, "uncaught");
        assert_eq!((status, &*output), (Some(101), "unwound\n"));
        errors.split_once("panicked at ").unwrap().1.to_owned()
    });
    assert_eq!(panic, stock_panic);

    let bytes = fs::read(&ours).unwrap();
    let code = object::File::parse(&*bytes).unwrap();
    let code = code.section_by_name(".text").unwrap();
    let addresses = (code.address()..code.address() + code.size()).step_by(32);
    let addresses = Vec::from_iter(addresses.map(|it| format!("{it:#x}"))).join(" ");
    let symbolizer = project.call("llvm-symbolizer").arg("--obj").arg(&ours);
    let found = symbolizer.words(&addresses).succeeds();
    found
        .prints("near_copies.rs:")
        .prints("hosted::frames::")
        .prints("library\\core\\src")
        .prints(".shared.");
    let frames = Vec::from_iter(found.stdout.split("\n\n"));
    let nameless = frames.iter().filter(|it| it.starts_with("??")).count();
    assert!(
        nameless * 50 < frames.len(),
        "{nameless} of {}",
        frames.len()
    );
}

#[test]
#[ignore = "slow: needs wine, and links `std`"]
fn a_dll_has_its_exports_and_its_import_library_with_the_arguments_of_link_exe() {
    let project = Project::built_in("tests/programs/hosted", "plugin-for-windows");
    let build =
        |call| for_windows(call, &KIT.join("link.exe")).env("CARGO_PROFILE_RELEASE_LTO", "fat");
    build(project.stock("build -p plugin")).succeeds();
    build(project.outline("build -p plugin"))
        .share_everything()
        .succeeds()
        .shares();
    let [stock, ours] = ["", "outline"].map(|folder| {
        let folder = project.target_dir.join(folder).join(TARGET).join("release");
        let host = folder.join("host.exe");
        let compile = project
            .call(COMPILER)
            .arg("plugin/host.c")
            .arg(folder.join("plugin.dll.lib"));
        compile.arg("-o").arg(&host).succeeds();
        assert_eq!(wine(&project, &host, "").1.trim_end(), "21 42 3");
        let bytes = fs::read(folder.join("plugin.dll")).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        Vec::from_iter(
            file.exports()
                .unwrap()
                .map(|it| format!("{:?}", it.unwrap().name())),
        )
    });
    assert_eq!(ours, stock);
}

#[test]
#[ignore = "slow: needs wine, and links `std`"]
fn the_hosted_example_is_at_most_88_percent_of_stock_by_default() {
    let project = Project::built_in("examples/hosted", "example-for-windows");
    let [stock, ours] = [project.stock("build"), project.outline("build")]
        .map(|call| for_windows(call, "rust-lld".as_ref()).executable());
    let [before, after] = [&stock, &ours].map(|it| fs::metadata(it).unwrap().len());
    assert!(after * 100 <= before * 88, "{after} of {before}");
    let expected = wine(&project, &stock, "");
    assert!(
        expected.0 == Some(0) && !expected.1.is_empty(),
        "{expected:?}"
    );
    assert_eq!(wine(&project, &ours, ""), expected);
}

#[test]
#[ignore = "slow: needs wine, and links `std`"]
fn merged_funclets_drop_what_stock_drops_in_a_program_without_lto() {
    let project = Project::new("clean-ups").file("src/main.rs", include_str!("clean_ups.rs"));
    project
        .call(env!("CARGO"))
        .arg("generate-lockfile")
        .succeeds();
    let build = |call| for_windows(call, "rust-lld".as_ref());
    let stock = build(project.stock("build")).executable();
    let line = "build --preset fast --set sharing=true -v --message-format=json-render-diagnostics";
    let run = build(project.outline(line)).succeeds();
    run.says("less than stock's")
        .never_says("image that was rejected");
    let ours = run.executable();
    let frames = |program: &Path| {
        let bytes = fs::read(program).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        file.section_by_name(".pdata").unwrap().size() / 12
    };
    let merged = frames(&ours);
    let expected = wine(&project, &stock, "");
    assert!(expected.1.matches(" false").count() > 30, "{expected:?}");
    assert_eq!(wine(&project, &ours, ""), expected);
    let apart =
        project.outline("build --preset fast --set sharing=true --set skip-passes=['funclets']");
    assert!(merged + 20 < frames(&build(apart).executable()));
}
