/* a1:a0 / a3:a2, with the remainder in a5:a4. It leaves t3 alone, for its callers here. */
apart __outline_divide_long
routine __outline_divide_long, __udivdi3
    /* The high words give the quotient's high word and the start of the remainder. */
    mv a4, a1
    li a5, 0
    li a1, 0
    li t1, 32
    bnez a3, 4f
    divu a1, a4, a2
    remu a4, a4, a2
    bnez a4, 1f
    remu a4, a0, a2
    divu a0, a0, a2
    ret
1:  bltz a2, 4f
    /* Each step takes t2 of the t1 bits that are left: 16, or as many as the remainder has room for. */
    li t2, 32
2:  srli t2, t2, 1
    neg a3, t2
    srl t0, a2, a3
    bnez t0, 2b
3:  sll a4, a4, t2
    srl t0, a0, a3
    or a4, a4, t0
    sll a0, a0, t2
    divu t0, a4, a2
    remu a4, a4, a2
    or a0, a0, t0
    sub t1, t1, t2
    bnez t1, 3b
    ret
    /* One bit in each step. */
4:  srli t0, a4, 31
    slli a5, a5, 1
    add a5, a5, t0
    srli t0, a0, 31
    slli a4, a4, 1
    add a4, a4, t0
    slli a0, a0, 1
    bltu a5, a3, 5f
    sub t2, a5, a3
    sltu t0, a4, a2
    bltu t2, t0, 5f
    sub a5, t2, t0
    sub a4, a4, a2
    addi a0, a0, 1
5:  addi t1, t1, -1
    bnez t1, 4b
    ret
done

.macro call_divide
    addi sp, sp, -16
    .cfi_def_cfa_offset 16
    sw ra, 12(sp)
    .cfi_offset ra, -4
    call __outline_divide_long
    lw ra, 12(sp)
    .cfi_restore ra
    addi sp, sp, 16
    .cfi_def_cfa_offset 0
.endm

.macro negate_if_below_zero test, low, high
    bgez \test, 20f
    snez a4, \low
    add \high, \high, a4
    neg \high, \high
    neg \low, \low
20:
.endm

apart __outline_remainder_long
routine __outline_remainder_long, __umoddi3
    call_divide
    mv a0, a4
    mv a1, a5
    ret
done

apart __outline_divide_long_signed
routine __outline_divide_long_signed, __divdi3
    xor t3, a1, a3
    negate_if_below_zero a1, a0, a1
    negate_if_below_zero a3, a2, a3
    call_divide
    negate_if_below_zero t3, a0, a1
    ret
done

apart __outline_remainder_long_signed
routine __outline_remainder_long_signed, __moddi3
    mv t3, a1
    negate_if_below_zero a1, a0, a1
    negate_if_below_zero a3, a2, a3
    call_divide
    mv a0, a4
    mv a1, a5
    negate_if_below_zero t3, a0, a1
    ret
done
