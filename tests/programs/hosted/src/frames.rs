//! Code that depends on its own stack frame or thread.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

unsafe extern "C" {
    fn c_try(body: extern "C" fn(c_int), argument: c_int) -> c_int;
    fn c_throw(value: c_int) -> !;
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

pub fn long_jumps() -> String {
    macro_rules! jump {
        ($factor:literal) => {{
            extern "C" fn body(x: c_int) {
                let y = black_box(x * $factor + 1);
                if y > 10 {
                    unsafe { c_throw(y) }
                }
            }
            unsafe { c_try(body, 4) }
        }};
    }
    format!("{:?}", [jump!(2), jump!(3), jump!(5)])
}

pub fn variadics() -> String {
    macro_rules! print_with_c {
        ($format:literal, $($argument:expr),*) => {{
            #[inline(never)]
            fn print() -> String {
                let mut buffer = [0; 32];
                unsafe {
                    snprintf(buffer.as_mut_ptr(), buffer.len(), black_box($format).as_ptr(), $($argument),*);
                    CStr::from_ptr(buffer.as_ptr()).to_string_lossy().into_owned()
                }
            }
            print()
        }};
    }
    [
        print_with_c!(c"%d/%.1f", 1, 2.5),
        print_with_c!(c"%d/%.1f", 3, 4.5),
        print_with_c!(c"%d/%d/%d", 5, 6, 7),
    ]
    .join(" ")
}

pub fn unwinding() -> String {
    struct Noisy<'a>(&'a RefCell<String>, char);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    macro_rules! fail_at {
        ($log:expr, $step:literal, $a:literal, $b:literal) => {{
            #[inline(never)]
            fn work(log: &RefCell<String>) {
                let _first = Noisy(log, $a);
                assert!(black_box($step) != 1);
                let _second = Noisy(log, $b);
                assert!(black_box($step) != 2);
                log.borrow_mut().push('.');
            }
            _ = panic::catch_unwind(AssertUnwindSafe(|| work($log)));
        }};
    }
    let log = RefCell::default();
    fail_at!(&log, 1, 'a', 'b');
    fail_at!(&log, 2, 'c', 'd');
    fail_at!(&log, 3, 'e', 'f');
    log.into_inner()
}

pub fn uncaught_panic() {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            println!("unwound");
        }
    }
    let _guard = Guard;
    panic!("on purpose")
}

/// A panic in the second of two twins must name that twin and its line.
pub fn backtrace() -> String {
    #[inline(never)]
    fn first_twin(values: &[u32], index: usize) -> u32 {
        black_box(values[index * 3 + 1] * 7)
    }
    const LINE: u32 = line!() + 3;
    #[inline(never)]
    fn second_twin(values: &[u32], index: usize) -> u32 {
        black_box(values[index * 3 + 2] * 7)
    }
    static SEEN: Mutex<(u32, String)> = Mutex::new((0, String::new()));
    let quiet = panic::take_hook();
    panic::set_hook(Box::new(|info| {
        *SEEN.lock().unwrap() = (
            info.location().unwrap().line(),
            Backtrace::force_capture().to_string(),
        );
    }));
    first_twin(black_box(&[1, 2]), black_box(0));
    _ = panic::catch_unwind(|| second_twin(black_box(&[1, 2]), black_box(0)));
    panic::set_hook(quiet);
    let (line, trace) = &*SEEN.lock().unwrap();
    let shown = [
        "second_twin",
        "hosted::main",
        if cfg!(windows) {
            "frames.rs:"
        } else {
            "src/frames.rs:"
        },
        "__rust_begin_short_backtrace",
        "__rust_end_short_backtrace",
    ];
    let missing: Vec<_> = shown
        .into_iter()
        .filter(|text| !trace.contains(text))
        .collect();
    format!(
        "right line {}, wrong twin {}, missing {missing:?}",
        *line == LINE,
        trace.contains("first_twin")
    )
}

pub fn thread_locals() -> String {
    macro_rules! counter {
        ($name:ident, $start:literal) => {
            #[inline(never)]
            fn $name(step: u32) -> u32 {
                thread_local!(static VALUE: Cell<u32> = const { Cell::new($start) });
                VALUE.set(VALUE.get() * 2 + step);
                VALUE.get()
            }
        };
    }
    counter!(zeroed, 0);
    counter!(set, 10);
    let both = || {
        [
            zeroed(black_box(1)),
            set(black_box(1)),
            support::next_on_this_thread(),
        ]
    };
    format!(
        "{:?} {:?} {:?}",
        both(),
        std::thread::spawn(both).join().unwrap(),
        both()
    )
}
