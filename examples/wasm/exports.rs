//! The host writes a text to `input(length)`, and reads `run()` bytes from `output()`.

use std::sync::Mutex;

static TEXT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn input(length: usize) -> *mut u8 {
    let mut text = TEXT.lock().unwrap();
    text.resize(length, 0);
    text.as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn run() -> usize {
    let mut text = TEXT.lock().unwrap();
    *text = crate::convert(&String::from_utf8_lossy(&text)).into_bytes();
    text.len()
}

#[unsafe(no_mangle)]
extern "C" fn output() -> *const u8 {
    TEXT.lock().unwrap().as_ptr()
}
