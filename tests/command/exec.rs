//! `cargo outline exec` outlines what another tool builds.

use crate::board;
use crate::support::loaded_bytes;

#[test]
fn cargo_binutils_gets_the_outlined_program() {
    let project = board::firmware("exec");
    let bytes = loaded_bytes(&project.outline("build --preset fast").executable());
    assert!(bytes < loaded_bytes(&project.stock("build").executable()));
    let exec = || project.outline("exec --preset fast --").arg(env!("CARGO"));

    let table = exec().words("size --release --bin app").succeeds().stdout;
    let text = table
        .lines()
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    assert_eq!(text, bytes.to_string(), "{table}");

    project.write("outline.toml", "techniques.machine = false");
    exec()
        .words("objcopy --release --bin app -- -O binary app.bin")
        .succeeds()
        .shares();
    let qemu = format!(
        "60 {} {} app.bin",
        board::qemu(board::TARGET),
        board::QEMU_FLAGS
    );
    project
        .call("timeout")
        .words(&qemu)
        .succeeds()
        .prints(board::GREETING);
}

#[test]
fn the_commands_status_is_passed_on_and_mistakes_are_told() {
    let project = board::firmware("exec-mistakes");
    let run = project.outline("exec -- sh -c").arg("exit 7").run();
    assert_eq!(run.status.code(), Some(7));
    project.outline("exec").fails_with("needs a command");
    project
        .outline("exec --release -- true")
        .fails_with("does not take `--release`");
    project
        .outline("exec -- no-such-program")
        .fails_with("cannot start `no-such-program`");
    let exec = || project.outline("exec --").arg(env!("CARGO"));
    exec().arg("check").succeeds().never_says("Outlined");
    exec()
        .words("build --release --target-dir elsewhere")
        .succeeds()
        .says("`app` is not outlined");
}
