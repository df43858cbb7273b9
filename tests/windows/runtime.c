/* What Rust's programs need of Microsoft's C runtime, beside the imports of runtime.def. */

typedef void (*Constructor)(void);

/* In C, GCC would make these sections writable, and the linker would then keep them apart. */
#define BOUND(name, section) \
    extern const Constructor name[]; \
    __asm__(".section " section ", \"dr\"\n.balign 8\n" #name ": .quad 0\n.text")
BOUND(constructors_start, ".CRT$XCA");
BOUND(constructors_end, ".CRT$XCZ");
BOUND(callbacks_start, ".CRT$XLA");
BOUND(callbacks_end, ".CRT$XLZ");
__attribute__((section(".tls"))) char locals_start;
__attribute__((section(".tls$ZZZ"))) char locals_end;

int _tls_index, _fltused;
const void *const _tls_used[5] = {&locals_start, &locals_end, &_tls_index, callbacks_start + 1};

void construct(void) {
    for (const Constructor *volatile next = constructors_start; next != constructors_end; next++)
        if (*next) (*next)();
}

int _DllMainCRTStartup(void *module, int reason) {
    if (reason == 1) construct();
    return 1;
}

int __stdio_common_vsprintf(long long, char *, long long, const char *, void *, __builtin_va_list);

int snprintf(char *buffer, unsigned long long size, const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    return __stdio_common_vsprintf(2, buffer, size, format, 0, arguments);
}

__asm__(".data\n"
        ".globl \"??_7type_info@@6B@\"\n"
        "\"??_7type_info@@6B@\": .quad 0\n"
        ".text\n"
        ".globl __chkstk\n"
        "__chkstk: jmp ___chkstk_ms");
