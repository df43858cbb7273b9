//! What only Windows' loader and linkers do.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetProcAddress(module: *mut c_void, name: *const c_char)
    -> Option<extern "C" fn() -> c_int>;
    safe fn other_name() -> c_int;
}

/// See build.rs.
pub fn command_line() -> String {
    let found = unsafe {
        GetProcAddress(
            GetModuleHandleA(std::ptr::null()),
            c"found_by_name".as_ptr(),
        )
    };
    format!("{:?} {}", found.map(|function| function()), other_name())
}

static LOG: Mutex<String> = Mutex::new(String::new());

macro_rules! callback {
    ($section:literal, $letter:literal) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = $section)]
            static CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = note;

            extern "system" fn note(_: *mut c_void, reason: u32, _: *mut c_void) {
                const THREAD_DETACH: u32 = 3;
                if reason == THREAD_DETACH {
                    LOG.lock().unwrap().push($letter);
                }
            }
        };
    };
}
callback!(".CRT$XLY", 'y');
callback!(".CRT$XLX", 'x');

/// A thread's destructors run from `std`'s own TLS callback, before these two.
pub fn thread_ends() -> String {
    struct Noisy(char);
    impl Drop for Noisy {
        fn drop(&mut self) {
            LOG.lock().unwrap().push(self.0);
        }
    }
    thread_local! {
        static FIRST: Noisy = const { Noisy('a') };
        static SECOND: Noisy = const { Noisy('b') };
    }
    LOG.lock().unwrap().clear();
    let thread = std::thread::spawn(|| FIRST.with(|_| SECOND.with(|_| ())));
    thread.join().unwrap();
    LOG.lock().unwrap().clone()
}
