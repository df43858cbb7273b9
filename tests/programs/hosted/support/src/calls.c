#include <setjmp.h>

extern const int RUST_VALUE;
int rust_callback(int x);

int c_calls_back(int x) { return rust_callback(x) + RUST_VALUE; }

#ifndef _WIN32
__attribute__((weak)) int weak_and_replaced(void) { return 10; }
__attribute__((weak)) int weak_and_kept(void) { return 1; }
__attribute__((weak)) int weak_and_absent(void);

int c_asks_weak_functions(void) {
    return weak_and_replaced() + weak_and_kept() + (weak_and_absent ? 500 : 0);
}
#endif

static jmp_buf handler;
static int thrown;

int c_try(void (*body)(int), int argument) {
    if (setjmp(handler)) return thrown;
    body(argument);
    return 0;
}

void c_throw(int value) {
    thrown = value;
    longjmp(handler, 1);
}
