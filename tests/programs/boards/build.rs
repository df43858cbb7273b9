use std::env;

fn main() {
    println!(
        "cargo::rustc-link-search={}",
        env::var("CARGO_MANIFEST_DIR").unwrap()
    );
    let more = match &*env::var("CARGO_PKG_NAME").unwrap() {
        "board-rp" => "-Tlink-rp.x",
        "board-net" | "board-rtic" => "-Tdefmt.x",
        _ => "--nmagic",
    };
    // The relocations show what the code in RAM refers to.
    for argument in ["-Tlink.x", more, "--emit-relocs"] {
        println!("cargo::rustc-link-arg={argument}");
    }
}
