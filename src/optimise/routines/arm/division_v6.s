/* Armv6-M has no instruction that divides. */

/* r0 / r1, with the remainder in r1. */
apart __outline_divide
routine __outline_divide, __aeabi_uidiv, __aeabi_uidivmod, __udivsi3
    cmp r1, #0
    beq 4f
    /* The quotient has at most r2 bits, and the bits above those start the remainder in r3. */
    movs r2, #0
1:  adds r2, #4
    movs r3, r0
    lsrs r3, r2
    cmp r3, r1
    bhs 1b
    rors r0, r2
    eors r0, r3
2:  lsls r0, r0, #1
    adcs r3, r3
    cmp r3, r1
    blo 3f
    subs r3, r3, r1
    adds r0, #1
3:  subs r2, #1
    bne 2b
    movs r1, r3
4:  bx lr
done

/* Negates if `sign` is all ones. */
.macro give_sign value, sign
    eors \value, \sign
    subs \value, \value, \sign
.endm

apart __outline_divide_signed
routine __outline_divide_signed, __aeabi_idiv, __aeabi_idivmod, __divsi3
    save r4, r5, r6, lr
    asrs r4, r0, #31
    asrs r5, r1, #31
    give_sign r0, r4
    give_sign r1, r5
    eors r5, r4
    bl __outline_divide
    give_sign r0, r5
    give_sign r1, r4
    pop {r4, r5, r6, pc}
done

/* r1:r0 / r3:r2, with the remainder in r3:r2. The high words give the quotient's high word and the
   start of the remainder in r5:r4. The low word then takes a step for each bit. */
apart __outline_divide_long
routine __outline_divide_long, __aeabi_uldivmod, __udivdi3
    save r3, r4, r5, r6, r7, lr
    movs r4, r1
    movs r5, #0
    movs r1, #0
    cmp r3, #0
    bne 2f
    movs r1, r2
    cmp r4, #0
    bne 1f
    bl __outline_divide
    movs r2, r1
    movs r1, #0
    pop {r3, r4, r5, r6, r7, pc}
1:  movs r6, r0
    movs r7, r2
    movs r0, r4
    bl __outline_divide
    movs r4, r1
    movs r1, r0
    movs r0, r6
    movs r2, r7
    movs r3, #0
2:  divide_by_bits
    str r5, [sp]
    movs r2, r4
    pop {r3, r4, r5, r6, r7, pc}
done
