fn main() {
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        println!("cargo::rustc-link-arg-bins=/EXPORT:found_by_name");
        println!("cargo::rustc-link-arg-bins=/ALTERNATENAME:other_name=named_on_the_command_line");
        return;
    }
    println!("cargo::rustc-link-arg-bin=gnu-ld=-fuse-ld=bfd");
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=found_by_name");
    println!("cargo::rustc-link-arg-bins=-Wl,--defsym=other_name=named_on_the_command_line");
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap=c_wrapped");
}
