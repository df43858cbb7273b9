fn main() {
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        println!("cargo::rustc-cdylib-link-arg=/EXPORT:plugin_third=versioned");
        return;
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={script}");
}
