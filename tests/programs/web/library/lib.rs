//! Exports, imports, a class and closures, whose descriptions are much alike.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn log(text: &str);
    fn twice(step: &Closure<dyn FnMut(u32) -> u32>) -> u32;
    fn shout(step: &Closure<dyn Fn(String) -> String>) -> String;
    fn each(step: &mut dyn FnMut(f64));
}

#[wasm_bindgen]
pub fn greet(name: &str, times: u32) -> String {
    format!("hello {name} x{times}")
}

#[wasm_bindgen]
pub fn part(name: &str, times: u32) -> Option<String> {
    (times > 0).then(|| format!("bye {name} x{times}"))
}

#[wasm_bindgen]
pub fn closures(mut total: u32) -> f64 {
    let step = Closure::new(move |more| {
        total += more;
        total
    });
    log(&twice(&step).to_string());
    log(&shout(&Closure::new(|text: String| text + "!")));
    let mut sum = 0.0;
    each(&mut |number| sum += number);
    sum
}

#[wasm_bindgen]
pub struct Tally(Vec<u8>);

#[wasm_bindgen]
impl Tally {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    pub fn reversed(&self) -> Vec<u8> {
        self.0.iter().rev().copied().collect()
    }
}
