; case: calls that may unwind are shared, and unwind through the new frame
; only: regions
; share: @a @b
; lacks shared: nounwind
; has shared: uwtable
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable {
  %s = mul i32 %x, 3
  %t = call i32 @risk_a(i32 %s)
  %r = call i32 @risk_b(i32 %t)
  ret i32 %r
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable {
  %s = mul i32 %x, 5
  %t = call i32 @risk_a(i32 %s)
  %r = call i32 @risk_b(i32 %t)
  ret i32 %r
}

; case: invokes with one landing pad become one invoke
; only: regions
; share: @a @b
; once @a: invoke
; lacks @a: @risk_b
; lacks shared: landingpad
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %t = invoke i32 @risk_a(i32 %s) to label %n unwind label %pad
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @touch_a(ptr %p)
  resume { ptr, i32 } %e
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %t = invoke i32 @risk_a(i32 %s) to label %n unwind label %pad
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  store i32 1, ptr %p
  resume { ptr, i32 } %e
}

; case: in a function that must not unwind, a plain call gains no landing pad
; only: regions
; target: x86_64-unknown-linux-gnu
; has @a: invoke
define i32 @a(i32 %x, i32 %y, ptr %p) nounwind uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %t = call i32 @risk_a(i32 %s)
  %u = xor i32 %t, %y
  %r = invoke i32 @risk_b(i32 %u) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @fail_a(i32 1)
  unreachable
}
define i32 @b(i32 %x, i32 %y, ptr %p) nounwind uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %t = call i32 @risk_a(i32 %s)
  %u = xor i32 %t, %y
  %r = invoke i32 @risk_b(i32 %u) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  store volatile i32 1, ptr %p
  unreachable
}

; case: clean-up code is shared, and runs in the same order
; only: regions
; share: @a @b
; has @a: landingpad
; has @a: resume
; lacks @a: @touch_b
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %r = invoke i32 @risk_a(i32 %x) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @touch_a(ptr %p)
  call void @touch_b(ptr @table_a)
  call void @touch_a(ptr @table_a)
  resume { ptr, i32 } %e
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %r = invoke i32 @risk_b(i32 %x) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @touch_a(ptr %p)
  call void @touch_b(ptr @table_b)
  call void @touch_a(ptr @table_a)
  resume { ptr, i32 } %e
}

; case: a value that the landing pad needs is made before the shared invoke
; only: regions
; has @a: mul
; has @b: mul
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %r = invoke i32 @risk_a(i32 %s) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  store  i32 %s, ptr %p
  resume { ptr, i32 } %e
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %s = mul i32 %x, 3
  %r = invoke i32 @risk_a(i32 %s) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  store volatile i32 %s, ptr %p
  resume { ptr, i32 } %e
}

; case: invokes with two landing pads stay two
; only: regions
; share: @a @b
; has @a: unwind label %b1
; has @a: unwind label %b2
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %m = mul i32 %x, 3
  %s = xor i32 %m, 1
  %t = invoke i32 @risk_a(i32 %s) to label %n unwind label %first
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  store  i32 %r, ptr %p
  ret i32 0
first:
  %f = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %f
pad:
  %e = landingpad { ptr, i32 } cleanup
  store i32 1, ptr %p
  resume { ptr, i32 } %e
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__gcc_personality_v0 {
  %m = mul i32 %x, 3
  %s = xor i32 %m, 1
  %t = invoke i32 @risk_a(i32 %s) to label %n unwind label %first
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  store volatile i32 %r, ptr %p
  ret i32 0
first:
  %f = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %f
pad:
  %e = landingpad { ptr, i32 } cleanup
  store i32 1, ptr %p
  resume { ptr, i32 } %e
}

; case: a call names its funclet even if the region made none (hazard C)
; only: regions
; target: x86_64-pc-windows-msvc
; share: @a @b
; has @a: [ "funclet"(token
; lacks @b: funclet
declare i32 @__CxxFrameHandler3(...)
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__CxxFrameHandler3 {
  %r = invoke i32 @risk_a(i32 %x) to label %done unwind label %pad
done:
  ret i32 %r
pad:
  %f = cleanuppad within none []
  br label %inner
inner:
  %m = mul i32 %x, %y
  store i32 %m, ptr %p
  cleanupret from %f unwind to caller
}
define void @b(i32 %x, i32 %y, ptr %p) {
  %m = mul i32 %x, %y
  store i32 %m, ptr %p
  ret void
}

; case: a region stays in its funclet, and its call carries the bundle (hazard C)
; only: regions
; target: x86_64-pc-windows-msvc
; share: @a @b
; has @a: [ "funclet"(token
; lacks shared: token
; lacks @a: @touch_b
declare i32 @__CxxFrameHandler3(...)
define i32 @a(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__CxxFrameHandler3 {
entry:
  %t = invoke i32 @risk_a(i32 %x) to label %n unwind label %pad
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %v = phi i32 [1, %entry], [2, %n]
  %f = cleanuppad within none []
  store i32 %v, ptr %p
  call void @touch_a(ptr %p) [ "funclet"(token %f) ]
  call void @touch_b(ptr @table_a) [ "funclet"(token %f) ]
  cleanupret from %f unwind to caller
}
define i32 @b(i32 %x, i32 %y, ptr %p) uwtable personality ptr @__CxxFrameHandler3 {
entry:
  %t = invoke i32 @risk_a(i32 %x) to label %n unwind label %pad
n:
  %r = invoke i32 @risk_b(i32 %t) to label %d unwind label %pad
d:
  ret i32 %r
pad:
  %v = phi i32 [1, %entry], [2, %n]
  %f = cleanuppad within none []
  store i32 %v, ptr %p
  call void @touch_a(ptr %p) [ "funclet"(token %f) ]
  call void @touch_b(ptr @table_b) [ "funclet"(token %f) ]
  cleanupret from %f unwind to caller
}
