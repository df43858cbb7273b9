//! `wasm-bindgen --target nodejs MODULE --out-dir FOLDER`, without the rest of that command.

fn main() {
    let [_, module, folder] = Vec::from_iter(std::env::args()).try_into().unwrap();
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).nodejs(true).unwrap();
    bindgen.generate(folder).unwrap();
}
