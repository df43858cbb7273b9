; case: a long repeat pays
; only: regions
; set: share-everything=false
; share: @a @b
define i32 @a(i32 %x, i32 %y, ptr %p) minsize optsize {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @b(i32 %x, i32 %y, ptr %p) minsize optsize {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}

; case: a short one does not
; only: regions
; set: share-everything=false
; new: 0
define i32 @a(i32 %x, i32 %y, ptr %p) minsize optsize {
  %s = add i32 %x, %y
  %t = mul i32 %s, 3
  ret i32 %t
}
define i32 @b(i32 %x, i32 %y, ptr %p) minsize optsize {
  %s = add i32 %x, %y
  %t = mul i32 %s, 5
  ret i32 %t
}

; case: a site that does not pay leaves its group
; only: regions
; set: share-everything=false
; share: @a @b
; apart: @c
define i32 @a(i32 %x, i32 %y, ptr %p) minsize optsize {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @b(i32 %x, i32 %y, ptr %p) minsize optsize {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  ret i32 %v6
}
define i32 @c(i32 %x, i32 %y, ptr %p) minsize optsize {
  %v0 = add i32 %y, 2
  store volatile i32 0, ptr @table_b
  store volatile i32 1, ptr @table_a
  store volatile i32 2, ptr @table_b
  store volatile i32 3, ptr @table_a
  store volatile i32 4, ptr @table_b
  store volatile i32 5, ptr @table_a
  store volatile i32 6, ptr @table_b
  store volatile i32 7, ptr @table_a
  %v1 = call i32 @note_b(i32 %v0, i32 0)
  %v2 = call i32 @note_a(i32 %v1, i32 1)
  %v3 = call i32 @note_a(i32 %v2, i32 2)
  %v4 = call i32 @note_b(i32 %v3, i32 3)
  %v5 = call i32 @note_a(i32 %v4, i32 4)
  %v6 = call i32 @note_a(i32 %v5, i32 5)
  ret i32 %v6
}

; case: the body of a tight loop stays in it
; only: regions
; set: share-everything=false
; new: 0
define i32 @a(i32 %x, i32 %y, ptr %p) minsize optsize {
entry:
  br label %l
l:
  %i = phi i32 [0, %entry], [%j, %l]
  %s = mul i32 %i, 123457
  %t = xor i32 %s, 7654321
  %u = add i32 %t, 1234567
  %w = or i32 %u, 1122334
  %k = and i32 %w, 998877665
  store volatile i32 %k, ptr %p
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, 9
  br i1 %c, label %l, label %d
d:
  ret i32 0
}
define i32 @b(i32 %x, i32 %y, ptr %p) minsize optsize {
entry:
  br label %l
l:
  %i = phi i32 [0, %entry], [%j, %l]
  %s = mul i32 %i, 123457
  %t = xor i32 %s, 7654321
  %u = add i32 %t, 1234567
  %w = or i32 %u, 1122334
  %k = and i32 %w, 998877665
  store volatile i32 %k, ptr %p
  %j = add i32 %i, 1
  %c = icmp ne i32 %j, 9
  br i1 %c, label %l, label %d
d:
  ret i32 0
}
define i32 @c(i32 %x, i32 %y, ptr %p) minsize optsize {
entry:
  br label %l
l:
  %i = phi i32 [0, %entry], [%j, %l]
  %s = mul i32 %i, 123457
  %t = xor i32 %s, 7654321
  %u = add i32 %t, 1234567
  %w = or i32 %u, 1122334
  %k = and i32 %w, 998877665
  store volatile i32 %k, ptr %p
  %j = add i32 %i, 1
  %c = icmp slt i32 %j, 9
  br i1 %c, label %l, label %d
d:
  ret i32 0
}
define i32 @d(i32 %x, i32 %y, ptr %p) minsize optsize {
entry:
  br label %l
l:
  %i = phi i32 [0, %entry], [%j, %l]
  %s = mul i32 %i, 123457
  %t = xor i32 %s, 7654321
  %u = add i32 %t, 1234567
  %w = or i32 %u, 1122334
  %k = and i32 %w, 998877665
  store volatile i32 %k, ptr %p
  %j = add i32 %i, 1
  %c = icmp ule i32 %j, 9
  br i1 %c, label %l, label %d
d:
  ret i32 0
}

; case: a speed profile leaves warm code alone
; set: share-everything=false
; profile: speed
; new: 0
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  %z = xor i32 %v6, 1
  ret i32 %z
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %v0 = add i32 %x, 1
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  %z = xor i32 %v6, 2
  ret i32 %z
}

; case: a speed profile shares panic paths, which stay known as panics
; only: regions
; set: share-everything=false
; profile: speed
; share: @a @b
; has @a: icmp
; has shared: cold
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 1
  br i1 %c, label %bad, label %ok
ok:
  ret i32 0
bad:
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  call void @fail_a(i32 %v6)
  unreachable
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 2
  br i1 %c, label %bad, label %ok
ok:
  ret i32 0
bad:
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  call void @fail_a(i32 %v6)
  unreachable
}

; case: work that a cold call follows is still warm
; only: regions
; target: x86_64-unknown-linux-gnu
; set: share-everything=false
; profile: speed
; new: 0
declare void @flush(i32) cold
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 1
  br i1 %c, label %work, label %ok
ok:
  ret i32 0
work:
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  call void @flush(i32 %v6)
  ret i32 1
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 2
  br i1 %c, label %work, label %ok
ok:
  ret i32 0
work:
  %v0 = add i32 %x, 1
  %v1 = call i32 @note_a(i32 %v0, i32 9000)
  %v2 = call i32 @note_b(i32 %v1, i32 16000)
  %v3 = call i32 @note_b(i32 %v2, i32 25000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 49000)
  %v6 = call i32 @note_b(i32 %v5, i32 64000)
  call void @flush(i32 %v6)
  ret i32 1
}

; case: the limit on rewrites holds
; only: regions
; set: rewrite-limit=1
; new: 1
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
define i32 @c(i32 %x, i32 %y, ptr %p) {
  %s = mul i32 %x, %y
  %t = udiv i32 %s, 3
  store volatile i32 %t, ptr %p
  ret i32 0
}
define i32 @d(i32 %x, i32 %y, ptr %p) {
  %s = mul i32 %x, %y
  %t = udiv i32 %s, 3
  store volatile i32 %t, ptr %p
  ret i32 0
}

; case: a trial does not need the macros or labels of inline assembly
; only: regions
; set: share-everything=false
; share: @a @b
module asm ".macro rest\0Anop\0A.endm"
define i32 @a(i32 %x, i32 %y, ptr %p) minsize optsize {
  call void asm sideeffect "spot_a: rest", ""()
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  ret i32 0
}
define i32 @b(i32 %x, i32 %y, ptr %p) minsize optsize {
  call void asm sideeffect "spot_b: rest", ""()
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  ret i32 0
}

; case: a function that ends in a panic still has warm loops
; set: share-everything=false
; profile: speed
; new: 0
define i32 @a(i32 %x, i32 %y, ptr %p) cold uwtable {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  call void @fail_a(i32 %x)
  unreachable
}
define i32 @b(i32 %x, i32 %y, ptr %p) cold uwtable {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  call void @fail_b(i32 %x)
  unreachable
}

; case: a loop behind a cold call stays warm
; only: regions
; target: x86_64-unknown-linux-gnu
; set: share-everything=false
; profile: speed
; new: 0
define internal void @work_a(i32 %x) noinline {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  %r = call i32 @note_a(i32 %x, i32 1)
  ret void
}
define internal void @work_b(i32 %x) noinline {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  %r = call i32 @note_b(i32 %x, i32 1)
  ret void
}
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 1
  br i1 %c, label %miss, label %ok
miss:
  call void @work_a(i32 %x) cold
  call void @work_b(i32 %y) cold
  br label %ok
ok:
  ret i32 0
}

; case: a loop behind a cold call is shared if it asks for size
; only: regions
; target: x86_64-unknown-linux-gnu
; set: share-everything=false
; profile: speed
; share: @work_a @work_b
define internal void @work_a(i32 %x) noinline optsize minsize {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  %r = call i32 @note_a(i32 %x, i32 1)
  ret void
}
define internal void @work_b(i32 %x) noinline optsize minsize {
entry:
  br label %l
l:
  store volatile i32 100001, ptr @table_a
  store volatile i32 200002, ptr @table_b
  store volatile i32 300003, ptr @table_a
  store volatile i32 400004, ptr @table_b
  store volatile i32 500005, ptr @table_a
  store volatile i32 600006, ptr @table_b
  store volatile i32 700007, ptr @table_a
  store volatile i32 800008, ptr @table_b
  store volatile i32 900009, ptr @table_a
  store volatile i32 1000010, ptr @table_b
  store volatile i32 1100011, ptr @table_a
  store volatile i32 1200012, ptr @table_b
  store volatile i32 1300013, ptr @table_a
  store volatile i32 1400014, ptr @table_b
  %c = call zeroext i1 @has_fuel()
  br i1 %c, label %l, label %d
d:
  %r = call i32 @note_b(i32 %x, i32 1)
  ret void
}
define i32 @a(i32 %x, i32 %y, ptr %p) {
  %c = icmp eq i32 %y, 1
  br i1 %c, label %miss, label %ok
miss:
  call void @work_a(i32 %x) cold
  call void @work_b(i32 %y) cold
  br label %ok
ok:
  ret i32 0
}

; case: a speed profile merges warm equal functions only where no thunk stays
; only: functions
; set: share-everything=false
; profile: speed
; apart: @a
; removed: @b
; removed: @c
define i32 @a(i32 %v0, i32 %y, ptr %p) {
  %v1 = call i32 @note_b(i32 %v0, i32 9000)
  %v2 = call i32 @note_a(i32 %v1, i32 18000)
  %v3 = call i32 @note_b(i32 %v2, i32 27000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 45000)
  %v6 = call i32 @note_a(i32 %v5, i32 54000)
  %v7 = call i32 @note_b(i32 %v6, i32 63000)
  %v8 = call i32 @note_a(i32 %v7, i32 72000)
  %z = xor i32 %v8, %y
  ret i32 %z
}
define internal i32 @b(i32 %v0, i32 %y, ptr %p) {
  %v1 = call i32 @note_b(i32 %v0, i32 9000)
  %v2 = call i32 @note_a(i32 %v1, i32 18000)
  %v3 = call i32 @note_b(i32 %v2, i32 27000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 45000)
  %v6 = call i32 @note_a(i32 %v5, i32 54000)
  %v7 = call i32 @note_b(i32 %v6, i32 63000)
  %v8 = call i32 @note_a(i32 %v7, i32 72000)
  %z = xor i32 %v8, %y
  ret i32 %z
}
define internal i32 @c(i32 %v0, i32 %y, ptr %p) {
  %v1 = call i32 @note_b(i32 %v0, i32 9000)
  %v2 = call i32 @note_a(i32 %v1, i32 18000)
  %v3 = call i32 @note_b(i32 %v2, i32 27000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 45000)
  %v6 = call i32 @note_a(i32 %v5, i32 54000)
  %v7 = call i32 @note_b(i32 %v6, i32 63000)
  %v8 = call i32 @note_a(i32 %v7, i32 72000)
  %z = xor i32 %v8, %y
  ret i32 %z
}
define i32 @d(i32 %x, i32 %y, ptr %p) {
  %b = call i32 @b(i32 %x, i32 %y, ptr %p)
  %c = call i32 @c(i32 %b, i32 %y, ptr %p)
  ret i32 %c
}

; case: a speed profile leaves warm equal functions whose thunks would copy an argument
; only: functions
; set: share-everything=false
; profile: speed
; apart: @b
; apart: @c
define internal i32 @b(i32 %v0, i32 %y, ptr byval([8 x i8]) %p) {
  %v1 = call i32 @note_b(i32 %v0, i32 9000)
  %v2 = call i32 @note_a(i32 %v1, i32 18000)
  %v3 = call i32 @note_b(i32 %v2, i32 27000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 45000)
  %v6 = call i32 @note_a(i32 %v5, i32 54000)
  %v7 = call i32 @note_b(i32 %v6, i32 63000)
  %v8 = call i32 @note_a(i32 %v7, i32 72000)
  %z = xor i32 %v8, %y
  ret i32 %z
}
define internal i32 @c(i32 %v0, i32 %y, ptr byval([8 x i8]) %p) {
  %v1 = call i32 @note_b(i32 %v0, i32 9000)
  %v2 = call i32 @note_a(i32 %v1, i32 18000)
  %v3 = call i32 @note_b(i32 %v2, i32 27000)
  %v4 = call i32 @note_a(i32 %v3, i32 36000)
  %v5 = call i32 @note_b(i32 %v4, i32 45000)
  %v6 = call i32 @note_a(i32 %v5, i32 54000)
  %v7 = call i32 @note_b(i32 %v6, i32 63000)
  %v8 = call i32 @note_a(i32 %v7, i32 72000)
  %z = xor i32 %v8, %y
  ret i32 %z
}
define i32 @d(i32 %x, i32 %y, ptr byval([8 x i8]) %p) {
  %b = call i32 @b(i32 %x, i32 %y, ptr byval([8 x i8]) %p)
  %c = call i32 @c(i32 %b, i32 %y, ptr byval([8 x i8]) %p)
  ret i32 %c
}
