fn main() {
    // The relocations show what the code in RAM refers to.
    for argument in ["-Tlinkall.x", "--emit-relocs"] {
        println!("cargo::rustc-link-arg={argument}");
    }
}
