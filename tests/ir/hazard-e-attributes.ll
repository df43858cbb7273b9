; case: an interrupt handler
; target: riscv32imac-unknown-none-elf
; new: 0
define void @a() "interrupt"="machine" {
  %x = load volatile i32, ptr @table_a
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret void
}
define void @b() "interrupt"="machine" {
  %x = load volatile i32, ptr @table_a
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret void
}

; case: a secure entry
; target: thumbv8m.main-none-eabi
; new: 0
define i32 @a(i32 %x, i32 %y, ptr %p) "cmse_nonsecure_entry" {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @b(i32 %x, i32 %y, ptr %p) "cmse_nonsecure_entry" {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}

; case: a convention that forbids calls
; target: x86_64-unknown-linux-gnu
; new: 0
define x86_intrcc void @a(ptr byval(i64) %frame) {
  %x = load volatile i32, ptr @table_a
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret void
}
define x86_intrcc void @b(ptr byval(i64) %frame) {
  %x = load volatile i32, ptr @table_a
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret void
}

; case: target features must be equal, and are handed on
; target: x86_64-unknown-linux-gnu
; share: @a @b
; apart: @a @c
; apart: @b @c
; has shared: +avx2
define i32 @a(i32 %x, i32 %y, ptr %p) "target-features"="+avx2" {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @b(i32 %x, i32 %y, ptr %p) "target-features"="+avx2" {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @c(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}

; case: what is true of a caller is not inherited
; only: regions
; share: @a @b
; lacks shared: noreturn
; lacks shared: memory(
; lacks shared: willreturn
define void @a(i32 %x, i32 %y, ptr %p) noreturn uwtable {
  %m = mul i32 %x, 3
  %n = xor i32 %m, %y
  %o = call i32 @note_a(i32 %n, i32 %m)
  store volatile i32 %o, ptr %p
  call void @fail_a(i32 %o)
  unreachable
}
define i32 @b(i32 %x, i32 %y, ptr %p) willreturn memory(readwrite) {
  %m = mul i32 %x, 3
  %n = xor i32 %m, %y
  %o = call i32 @note_a(i32 %n, i32 %m)
  ret i32 %o
}

; case: code in a section is left alone, but not the ordinary code that it calls (hazard J)
; target: x86_64-unknown-linux-gnu
; share: @a @b @callee
; apart: @ram
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @callee(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @ram(i32 %x, i32 %y, ptr %p) section ".data.ram" {
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  %r = call i32 @callee(i32 %v6, i32 %y, ptr %p)
  ret i32 %r
}

; case: so is code whose section only looks ordinary (hazard J)
; share: @a @b @callee @other
; apart: @picked
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %m = mul i32 %x, 3
  %r = call i32 @note_a(i32 %m, i32 %y)
  ret i32 %r
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %m = mul i32 %x, 3
  %r = call i32 @note_a(i32 %m, i32 %y)
  ret i32 %r
}
define i32 @callee(i32 %x, i32 %y, ptr %p) {
  %m = mul i32 %x, 3
  %r = call i32 @note_a(i32 %m, i32 %y)
  ret i32 %r
}
define i32 @other(i32 %x, i32 %y, ptr %p) {
  %m = mul i32 %x, 3
  %r = call i32 @note_a(i32 %m, i32 %y)
  ret i32 %r
}
define i32 @picked(i32 %x, i32 %y, ptr %p) section ".text.picked" {
  %m = mul i32 %x, 3
  %r = call i32 @note_a(i32 %m, i32 %y)
  %s = call i32 @callee(i32 %r, i32 %y, ptr %p)
  ret i32 %s
}
define i32 @ram(i32 %x, i32 %y, ptr %p) section ".text.ramfunc" {
  %s = call i32 @other(i32 %x, i32 %y, ptr %p)
  ret i32 %s
}
