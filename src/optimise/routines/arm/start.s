.syntax unified
.thumb

/* The registers go in ascending order. */
.macro save registers:vararg
  push {\registers}
  .set .Lslot, 0
  .irp each, \registers
    .cfi_adjust_cfa_offset 4
  .endr
  .irp each, \registers
    .cfi_rel_offset \each, .Lslot
    .set .Lslot, .Lslot + 4
  .endr
.endm

.macro restore registers:vararg
  pop {\registers}
  .irp each, \registers
    .cfi_adjust_cfa_offset -4
    .cfi_restore \each
  .endr
.endm
