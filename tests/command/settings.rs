//! The user's rustflags, wrappers, linker and profile keep their effect.

use std::fs;

use object::{Object, ObjectSymbol};

use crate::board::{self, GREETING, RUSTFLAGS, TARGET};
use crate::support::{Call, Project};

#[test]
fn rustflags_from_each_source_reach_the_compiler_and_the_linker() {
    let flags = ["-Clink-arg=-Tlink.x", "--cfg=flagged"];
    let setting = format!("rustflags = {flags:?}");
    let project = board::firmware("rustflags");
    let run = |build: &str, of_target: &str| {
        project.write(
            ".cargo/config.toml",
            &board::config(TARGET, build, of_target),
        );
        project.outline("run")
    };
    let check = |call: Call| _ = call.succeeds().prints("flagged=true");

    check(run(&setting, ""));
    check(run("", &setting));
    check(run(
        "",
        &format!("[target.'cfg(target_arch = \"arm\")']\n{setting}"),
    ));
    check(run("", "").arg("--config").arg(format!("build.{setting}")));
    check(run("", "").env("RUSTFLAGS", flags.join(" ")));
    check(run("", "").env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")));
    check(run("", "").env("CARGO_BUILD_RUSTFLAGS", flags.join(" ")));
    let file = project.write("flags file", &flags.join("\n"));
    check(run("", "").env("CARGO_ENCODED_RUSTFLAGS", format!("@{}", file.display())));
    run("", RUSTFLAGS).succeeds().prints("flagged=false");
}

#[test]
fn wrappers_from_the_environment_and_the_configuration_see_every_crate() {
    let project = board::firmware("wrappers");
    for name in ["configured", "workspace", "variable"] {
        let log = format!("echo \"{name} $CARGO_CRATE_NAME\" >>\"$LOG\"; exec \"$@\"");
        project.script(&format!("my tools/{name}"), &log);
    }
    let wrappers = "rustc-wrapper = 'my tools/configured'\n\
                    rustc-workspace-wrapper = 'my tools/workspace'";
    project.write(
        ".cargo/config.toml",
        &board::config(TARGET, wrappers, RUSTFLAGS),
    );
    let calls = |mut build: Call| {
        // A path in the configuration does not depend on where cargo starts.
        build.command.current_dir(project.root.join("src"));
        let log = project.write("log", "");
        build
            .env("LOG", log)
            .without_env("CARGO_CRATE_NAME")
            .succeeds()
            .says("Outlined");
        fs::remove_dir_all(&project.target_dir).unwrap();
        let log = project.read("log");
        let crates = log.lines().filter_map(|line| line.strip_suffix(" app"));
        // The program's two compilations run side by side.
        let mut crates = Vec::from_iter(crates);
        crates.sort_unstable();
        crates.join(" ")
    };

    let build = || project.outline("build");
    assert_eq!(
        calls(build()),
        "configured configured configured workspace workspace workspace"
    );
    let variable = build().env("RUSTC_WRAPPER", project.root.join("my tools/variable"));
    assert_eq!(
        calls(variable),
        "variable variable variable workspace workspace workspace"
    );
    assert_eq!(
        calls(build().env("RUSTC_WRAPPER", "")),
        "workspace workspace workspace"
    );
}

#[test]
fn the_linker_gets_the_options_that_it_gets_in_a_stock_build() {
    let project = Project::new("flavours").file("src/main.rs", "fn main() {}");
    // rustc drives its own lld through a linker called `cc`, and leaves the choice to a `gcc`.
    for (name, uses_lld) in [("cc", true), ("gcc", false)] {
        let log = "for a; do case $a in @*) cat \"${a#@}\";; *) echo \"$a\";; esac; done >log";
        let linker = project.script(&format!("tools/{name}"), &format!("{log}\nexec cc \"$@\""));
        let options = |build: Call| {
            let flag = format!("-Clinker={}", linker.display());
            build.env("CARGO_ENCODED_RUSTFLAGS", flag).succeeds();
            let log = project.read("log");
            let options = log.lines().filter(|arg| arg.starts_with('-'));
            options.map(str::to_owned).collect::<Vec<_>>()
        };
        let stock = options(project.stock("build"));
        let outlined = options(project.outline("build --preset fast --no-sharing"));
        assert_eq!(outlined, stock);
        if cfg!(target_arch = "x86_64") {
            assert_eq!(stock.contains(&"-fuse-ld=lld".to_owned()), uses_lld);
        }
    }
}

#[test]
fn flip_link_works_as_the_linker_and_from_rustflags() {
    let project = board::firmware("flip-link");
    let statics = "#[unsafe(no_mangle)] static mut STATICS: [u8; 1024] = [0; 1024];";
    project.write(
        "src/main.rs",
        &format!("{}{statics}", include_str!("board/firmware.rs")),
    );
    let flags = "'-Clink-arg=-Tlink.x', '-Clink-arg=--undefined=STATICS'";
    for setting in [
        format!("linker = 'flip-link'\nrustflags = [{flags}]"),
        format!("rustflags = [{flags}, '-C', 'linker=flip-link']"),
    ] {
        project.write(".cargo/config.toml", &board::config(TARGET, "", &setting));
        project.outline("run").succeeds().prints(GREETING);
        let image = fs::read(project.outline("build").executable()).unwrap();
        let image = object::File::parse(&*image).unwrap();
        let address = |name| image.symbol_by_name(name).unwrap().address();
        assert!(address("_stack_start") <= address("STATICS"));
    }
}

#[test]
fn any_lto_setting_works() {
    for lto in ["'fat'", "'thin'", "'off'", "false"] {
        let project = board::firmware("lto").manifest(&format!("lto = {lto}"));
        project
            .outline("run")
            .succeeds()
            .prints(GREETING)
            .says("Outlined");
    }
    let flags = "-Clink-arg=-Tlink.x -C lto -C embed-bitcode=yes";
    let run = board::firmware("lto")
        .outline("run")
        .env("RUSTFLAGS", flags);
    run.succeeds().prints(GREETING).says("Outlined");
}

#[test]
fn target_features_and_llvm_arguments_reach_code_generation() {
    let project = board::firmware_for("codegen", "thumbv7em-none-eabihf");
    let symbols = |flags: &str| {
        let flags = format!("-Clink-arg=-Tlink.x {flags}");
        let build = project
            .outline("build --no-sharing")
            .env("RUSTFLAGS", flags);
        let image = fs::read(build.executable()).unwrap();
        let image = object::File::parse(&*image).unwrap();
        let symbols = image
            .symbols()
            .map(|s| (s.name().unwrap().to_owned(), s.address()));
        symbols.collect::<Vec<_>>()
    };
    let divides_in_software =
        |symbols: &[(String, u64)]| symbols.iter().any(|(name, _)| name == "__aeabi_uidiv");
    let is_aligned = |symbols: &[(String, u64)]| {
        let digests: Vec<_> = symbols
            .iter()
            .filter(|(name, _)| name.contains("digest"))
            .collect();
        assert!(digests.len() > 1);
        digests.iter().all(|(_, address)| address % 256 <= 1)
    };

    let plain = symbols("");
    assert!(!divides_in_software(&plain) && !is_aligned(&plain));
    let flagged = symbols("-Ctarget-feature=-hwdiv -Cllvm-args=-align-all-functions=8");
    assert!(divides_in_software(&flagged) && is_aligned(&flagged));
}

#[test]
fn build_scripts_macros_and_their_probes_are_left_alone() {
    let build_script = r#"
        use std::{env::var, process::Command};
        fn main() {
            let out = var("OUT_DIR").unwrap();
            let mut probe = Command::new(var("RUSTC_WRAPPER").unwrap());
            probe.arg(var("RUSTC").unwrap()).args(["probe.rs", "--crate-type=staticlib"]);
            probe.args(["--out-dir", &out, "--target", &var("TARGET").unwrap()]);
            assert!(probe.status().unwrap().success());
        }"#;
    let macros = r#"
        #[proc_macro]
        pub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "42".parse().unwrap() }"#;
    let project = Project::new("host")
        .manifest("[dependencies]\nmacros = { path = 'macros' }")
        .file("build.rs", build_script)
        .file("probe.rs", "")
        .file(
            "macros/Cargo.toml",
            "[package]\nname = 'macros'\nedition = '2024'\n[lib]\nproc-macro = true",
        )
        .file("macros/src/lib.rs", macros)
        .file(
            "src/main.rs",
            "fn main() { println!(\"{}\", macros::answer!()) }",
        );
    let log = "case \"$*\" in *-Clinker-plugin-lto*) echo \"$CARGO_CRATE_NAME\" >>\"$LOG\";; esac";
    let wrapper = project.script("wrapper", &format!("{log}\nexec \"$@\""));

    let run = project
        .outline("run --preset fast --no-sharing")
        .env("RUSTC_WRAPPER", wrapper);
    run.env("LOG", project.root.join("log"))
        .succeeds()
        .prints("42");
    assert_eq!(project.read("log"), "app\n");
}

#[test]
fn a_build_script_may_hand_cargos_variables_on_to_its_package() {
    let script = r#"fn main() { println!("cargo:rustc-env=CARGO_CFG_TARGET_ARCH=arm") }"#;
    let project = board::firmware("handed-on").file("build.rs", script);
    project.outline("build").succeeds().shares();
}
