/* Starts a routine in the section that is open. It also takes each of `names` that is on offer. */
.macro routine name, names:vararg
  .irp each, \names
    .ifdef .Loffer_\each
      .weak \each
      .hidden \each
      .type \each, %function
\each:
    .endif
  .endr
  .type \name, %function
\name:
  .cfi_startproc
  /* So that the end need not list the names again. */
  .macro done
    .cfi_endproc
    .irp each, \name, \names
      .ifdef \each
        .size \each, . - \each
      .endif
    .endr
    .purgem done
  .endm
.endm

/* The linker drops each section that nothing calls. */
.macro apart name
  .section .text.\name, "ax", %progbits
  .p2align 1
.endm
