/* What both versions of Thumb have. */

/* Shifts each bit of r0 into the remainder r5:r4, and a bit of the quotient by r3:r2 into r0. */
.macro divide_by_bits
    movs r6, #32
20: lsls r0, r0, #1
    adcs r4, r4
    adcs r5, r5
    mov r7, r5
    cmp r4, r2
    sbcs r7, r3
    blo 21f
    subs r4, r4, r2
    movs r5, r7
    adds r0, #1
21: subs r6, #1
    bne 20b
.endm

/* Negates if `sign` is all ones. */
.macro give_long_sign low, high, sign
    eors \low, \sign
    eors \high, \sign
    subs \low, \low, \sign
    sbcs \high, \sign
.endm

apart __outline_divide_long_signed
routine __outline_divide_long_signed, __aeabi_ldivmod, __divdi3
    save r4, r5, r6, lr
    asrs r4, r1, #31
    asrs r5, r3, #31
    give_long_sign r0, r1, r4
    give_long_sign r2, r3, r5
    eors r5, r4
    bl __outline_divide_long
    give_long_sign r0, r1, r5
    give_long_sign r2, r3, r4
    pop {r4, r5, r6, pc}
done
