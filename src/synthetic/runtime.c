// Runs each generated program on many inputs, and prints a hash of all that it did.

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum { RUNS = 32, FUEL = 3, SECONDS = 60 };

typedef void program(uint32_t, uint32_t, uint32_t, uint32_t *);
extern program *const programs[];

_Alignas(16) uint32_t table_a[16], table_b[16];
static uint32_t argument[4], *lent;
static uint64_t trace;
static int fuel;
static jmp_buf unwound;

static uint32_t mix(uint32_t event, uint32_t value) {
    trace = (trace ^ ((uint64_t)event << 32 | value)) * 0x9e3779b97f4a7c15u;
    trace ^= trace >> 29;
    return trace >> 32;
}

static void stir(uint32_t event, uint32_t *words, int count) {
    for (int i = 0; i < count; i++) words[i] = mix(event, words[i]);
}

// Forced unwinding runs every clean-up, and needs no handler: a pad that does not resume is one.
static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                struct _Unwind_Exception *exception,
                                struct _Unwind_Context *context, void *data) {
    if (actions & _UA_END_OF_STACK) longjmp(unwound, 1);
    return _URC_NO_REASON;
}

static void unwind(void) {
    static struct _Unwind_Exception exception;
    _Unwind_ForcedUnwind(&exception, stop, NULL);
}

uint32_t note_a(uint32_t a, uint32_t b) { mix(1, a); return mix(1, b); }
uint32_t note_b(uint32_t a, uint32_t b) { mix(2, a); return mix(2, b); }
void touch_a(uint32_t *words) { stir(3, words, 4); }
void touch_b(uint32_t *words) { stir(4, words, 4); }
void lend(uint32_t *words) { lent = words; }
void take_back(void) { stir(5, lent, 4); }
bool has_fuel(void) { return fuel-- > 0; }
uint32_t risk_a(uint32_t a) { if (mix(6, a) % 8 == 0) unwind(); return mix(6, 0); }
uint32_t risk_b(uint32_t a) { if (mix(7, a) % 8 == 0) unwind(); return mix(7, 0); }
void fail_a(uint32_t a) { mix(8, a); unwind(); }
void fail_b(uint32_t a) { mix(9, a); unwind(); }

struct description { uint32_t *words; uint32_t value; };
void follow(struct description *it) { stir(it->value, it->words, 4); }

static void stir_memory(void) {
    stir(10, table_a, 16);
    stir(10, table_b, 16);
    stir(10, argument, 4);
}

static void run(program *entry, uint32_t mask) {
    fuel = FUEL;
    uint32_t x = mix(11, 0) & mask, y = mix(11, 1) & mask, z = mix(11, 2);
    if (setjmp(unwound)) mix(12, 0);
    else entry(x, y, z, argument);
    stir_memory();
}

int main(void) {
    alarm(SECONDS);
    // Line by line, so that the output shows which program crashed.
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (program *const *entry = programs; *entry; entry++) {
        trace = 1;
        memset(table_a, 0, sizeof table_a);
        memset(table_b, 0, sizeof table_b);
        memset(argument, 0, sizeof argument);
        stir_memory();
        for (int i = 0; i < RUNS; i++) run(*entry, i % 4 ? UINT32_MAX : 7);
        printf("%016llx\n", (unsigned long long)trace);
    }
}
