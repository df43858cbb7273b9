/* r1:r0 / r3:r2, with the remainder in r3:r2. The high words give the quotient's high word and the
   start of the remainder in r5:r4. */
apart __outline_divide_long
routine __outline_divide_long, __aeabi_uldivmod, __udivdi3
    save r4, r5, r6, r7, lr
    movs r4, r1
    movs r5, #0
    movs r1, #0
    cbnz r3, 2f
    udiv r1, r4, r2
    mls r4, r1, r2, r4
    cmp r2, #0
    ble 2f
    /* Each step takes as many of the r6 bits that are left as the remainder has room for. */
    movs r6, #32
1:  clz r7, r4
    cmp r7, r6
    it hi
    movhi r7, r6
    lsls r4, r7
    rsb r3, r7, #32
    lsr r3, r0, r3
    orrs r4, r3
    lsls r0, r7
    udiv r3, r4, r2
    mls r4, r3, r2, r4
    orrs r0, r3
    subs r6, r6, r7
    bne 1b
    b 3f
2:  divide_by_bits
3:  movs r2, r4
    movs r3, r5
    pop {r4, r5, r6, r7, pc}
done
