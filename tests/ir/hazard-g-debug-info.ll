; case: a variable may name a function that is merged away
; only: functions
; removed: @f
; removed: @g
define internal i32 @f(i32 %x, i32 %y, ptr %p) {
  %s = mul i32 %x, 3
  %r = call i32 @note_a(i32 %s, i32 %y)
  ret i32 %r
}
define internal i32 @g(i32 %x, i32 %y, ptr %p) {
  %s = mul i32 %x, 5
  %r = call i32 @note_a(i32 %s, i32 %y)
  ret i32 %r
}
define i32 @a(i32 %x, i32 %y, ptr %p) !dbg !4 {
  %s = call i32 @g(i32 %x, i32 %y, ptr %p), !dbg !7
  %t = call i32 @f(i32 %s, i32 %y, ptr %p), !dbg !7
  ret i32 %t
}
define i32 @b(i32 %x, i32 %y, ptr %p) !dbg !8 {
  #dbg_value(ptr @f, !9, !DIExpression(), !10)
  ret i32 0
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "a.rs", directory: "")
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "a", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocalVariable(name: "v", scope: !4, file: !2, line: 2, type: !6)
!6 = !DIBasicType(name: "usize", size: 64, encoding: DW_ATE_unsigned)
!7 = !DILocation(line: 2, scope: !4)
!8 = distinct !DISubprogram(name: "b", file: !2, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!9 = !DILocalVariable(name: "h", scope: !8, file: !2, line: 6, type: !6)
!10 = !DILocation(line: 6, scope: !8)

; case: a field's address stays a variable's value, and code with and without debug info shares
; only: regions
; share: @a @b
; has @a: DW_OP_plus_uconst, 8, DW_OP_stack_value
; has shared: !dbg
define i32 @a(i32 %x, i32 %y, ptr %p) !dbg !4 {
  %q = getelementptr i8, ptr %p, i64 8
  #dbg_value(ptr %q, !5, !DIExpression(), !7)
  store volatile i32 1, ptr %q
  %s = mul i32 %x, 3
  %r = call i32 @note_a(i32 %s, i32 %y), !dbg !7
  ret i32 %r
}
define i32 @b(i32 %x, i32 %y, ptr %p) {
  %s = mul i32 %x, 5
  %r = call i32 @note_a(i32 %s, i32 %y)
  ret i32 %r
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "a.rs", directory: "")
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "a", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocalVariable(name: "v", scope: !4, file: !2, line: 2, type: !6)
!6 = !DIBasicType(name: "usize", size: 64, encoding: DW_ATE_unsigned)
!7 = !DILocation(line: 2, scope: !4)

; case: the call to shared regions is in the inline frame that all the moved calls are in
; only: regions
; share: @a @b
; line @a: 11
define void @a(i32 %x, ptr %p) !dbg !4 {
  store volatile i32 %x, ptr %p
  call void @touch_a(ptr %p), !dbg !41
  call void @touch_a(ptr %p), !dbg !42
  store volatile i32 7, ptr %p
  ret void
}
!4 = distinct !DISubprogram(name: "a", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!41 = !DILocation(line: 20, scope: !6, inlinedAt: !43)
!42 = !DILocation(line: 11, scope: !7, inlinedAt: !44)
!43 = distinct !DILocation(line: 10, scope: !7, inlinedAt: !44)
!44 = distinct !DILocation(line: 2, scope: !4)
define void @b(i32 %x, ptr %p) !dbg !5 {
  store volatile i32 %x, ptr %p
  call void @touch_a(ptr %p), !dbg !51
  call void @touch_b(ptr %p), !dbg !52
  store volatile i32 7, ptr %p
  ret void
}
!5 = distinct !DISubprogram(name: "b", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!51 = !DILocation(line: 20, scope: !6, inlinedAt: !53)
!52 = !DILocation(line: 11, scope: !7, inlinedAt: !54)
!53 = distinct !DILocation(line: 10, scope: !7, inlinedAt: !54)
!54 = distinct !DILocation(line: 2, scope: !5)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "a.rs", directory: "")
!3 = !DISubroutineType(types: !{null})
!6 = distinct !DISubprogram(name: "inner", file: !2, line: 20, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = distinct !DISubprogram(name: "outer", file: !2, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)

; case: the call to shared functions is in the inline frame that all the moved calls are in
; only: functions
; share: @a @b
; line @a: 10
define void @a(i32 %x, ptr %p) !dbg !4 {
  store volatile i32 %x, ptr %p
  call void @touch_a(ptr %p), !dbg !41
  call void @touch_a(ptr %p), !dbg !42
  store volatile i32 7, ptr %p
  ret void
}
!4 = distinct !DISubprogram(name: "a", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!41 = !DILocation(line: 20, scope: !6, inlinedAt: !43)
!42 = !DILocation(line: 11, scope: !7, inlinedAt: !44)
!43 = distinct !DILocation(line: 10, scope: !7, inlinedAt: !44)
!44 = distinct !DILocation(line: 2, scope: !4)
define void @b(i32 %x, ptr %p) !dbg !5 {
  store volatile i32 %x, ptr %p
  call void @touch_a(ptr %p), !dbg !51
  call void @touch_b(ptr %p), !dbg !52
  store volatile i32 7, ptr %p
  ret void
}
!5 = distinct !DISubprogram(name: "b", file: !2, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!51 = !DILocation(line: 20, scope: !6, inlinedAt: !53)
!52 = !DILocation(line: 11, scope: !7, inlinedAt: !54)
!53 = distinct !DILocation(line: 10, scope: !7, inlinedAt: !54)
!54 = distinct !DILocation(line: 2, scope: !5)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "a.rs", directory: "")
!3 = !DISubroutineType(types: !{null})
!6 = distinct !DISubprogram(name: "inner", file: !2, line: 20, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = distinct !DISubprogram(name: "outer", file: !2, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)
