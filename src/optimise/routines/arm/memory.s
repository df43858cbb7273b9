/* Armv6-M's instructions, which every Cortex-M has. Each access is aligned, and within its range. */

/* r0 = to, r1 = from, r2 = bytes. It copies upwards, and reads each word before it writes over it. */
apart __outline_copy
routine __outline_copy, __aeabi_memcpy, __aeabi_memcpy4, __aeabi_memcpy8
    cmp r2, #16
    blo 6f
    save r4, r5, r6
    movs r3, r0
    orrs r3, r1
    lsls r3, r3, #30
    beq 4f
    /* Five to eight bytes align `to`, and bring the whole word that holds `from` into the range. */
    movs r4, #3
    ands r4, r0
    subs r4, #8
    adds r2, r2, r4
    subs r0, r0, r4
    subs r1, r1, r4
1:  ldrb r3, [r1, r4]
    strb r3, [r0, r4]
    adds r4, #1
    bne 1b
    lsls r5, r1, #30
    beq 4f
    /* Each word is joined from two: r5 bits of the first are behind us. */
    lsrs r4, r5, #30
    subs r1, r1, r4
    lsrs r5, r5, #27
    movs r6, #32
    subs r6, r6, r5
    ldm r1!, {r3}
    subs r2, #8
2:  lsrs r3, r5
    ldr r4, [r1]
    lsls r4, r6
    orrs r3, r4
    stm r0!, {r3}
    ldm r1!, {r3}
    subs r2, #4
    bhs 2b
    lsrs r6, r6, #3
    subs r1, r1, r6
    subs r2, #8
    b 5f
3:  ldm r1!, {r3, r4, r5, r6}
    stm r0!, {r3, r4, r5, r6}
4:  subs r2, #16
    bhs 3b
5:  adds r2, #16
    restore r4, r5, r6
6:  movs r3, r0
    orrs r3, r1
    lsls r3, r3, #30
    bne 9f
    subs r2, #4
    blo 8f
7:  ldm r1!, {r3}
    stm r0!, {r3}
    subs r2, #4
    bhs 7b
8:  adds r2, #4
9:  adds r0, r0, r2
    adds r1, r1, r2
    rsbs r2, r2, #0
    beq 11f
10: ldrb r3, [r1, r2]
    strb r3, [r0, r2]
    adds r2, #1
    bne 10b
11: bx lr
done

apart __outline_memcpy
routine __outline_memcpy, memcpy
    save r0, lr
    bl __outline_copy
    pop {r0, pc}
done

apart __outline_move
routine __outline_move, __aeabi_memmove, __aeabi_memmove4, __aeabi_memmove8, memmove
    save r0, r4, r5, r6, r7, lr
    subs r3, r0, r1
    cmp r3, r2
    blo 1f
    bl __outline_copy
    pop {r0, r4, r5, r6, r7, pc}
    /* Downwards, in the same steps. */
1:  adds r4, r0, r2
    orrs r3, r4
    lsls r3, r3, #30
    beq 5f
    cmp r2, #16
    blo 7f
    movs r3, #3
    ands r4, r3
    adds r4, #4
2:  subs r2, #1
    ldrb r3, [r1, r2]
    strb r3, [r0, r2]
    subs r4, #1
    bne 2b
    adds r5, r1, r2
    lsls r5, r5, #30
    beq 5f
    lsrs r7, r5, #30
    subs r1, r1, r7
    lsrs r5, r5, #27
    movs r6, #32
    subs r6, r6, r5
3:  ldr r3, [r1, r2]
    lsls r3, r6
    subs r2, #4
    ldr r4, [r1, r2]
    lsrs r4, r5
    orrs r3, r4
    str r3, [r0, r2]
    cmp r2, #8
    bhs 3b
    adds r1, r1, r7
    b 7f
4:  ldr r3, [r1, r2]
    str r3, [r0, r2]
5:  subs r2, #4
    bhs 4b
    adds r2, #4
    b 7f
6:  ldrb r3, [r1, r2]
    strb r3, [r0, r2]
7:  subs r2, #1
    bhs 6b
    pop {r0, r4, r5, r6, r7, pc}
done

/* r0 = to, r1 = bytes, r2 = value. The first runs into the second. */
apart __outline_fill
routine __outline_clear, __aeabi_memclr, __aeabi_memclr4, __aeabi_memclr8
    movs r2, #0
done
routine __outline_fill, __aeabi_memset, __aeabi_memset4, __aeabi_memset8
    cmp r1, #12
    blo 7f
    uxtb r2, r2
    lsls r3, r2, #8
    orrs r2, r3
    lsls r3, r2, #16
    orrs r2, r3
    b 2f
1:  strb r2, [r0]
    adds r0, #1
    subs r1, #1
2:  lsls r3, r0, #30
    bne 1b
    movs r3, r2
    b 4f
3:  stm r0!, {r2, r3}
4:  subs r1, #8
    bhs 3b
    adds r1, #4
    bcc 5f
    stm r0!, {r2}
    subs r1, #4
5:  adds r1, #4
    b 7f
6:  strb r2, [r0, r1]
7:  subs r1, #1
    bhs 6b
    bx lr
done

apart __outline_memset
routine __outline_memset, memset
    save r0, lr
    movs r3, r1
    movs r1, r2
    movs r2, r3
    bl __outline_fill
    pop {r0, pc}
done

apart __outline_compare
routine __outline_compare, memcmp, bcmp
    save r4, lr
    adds r3, r0, r2
    adds r1, r1, r2
    movs r0, #0
    subs r2, r0, r2
    beq 2f
1:  ldrb r0, [r3, r2]
    ldrb r4, [r1, r2]
    subs r0, r0, r4
    bne 2f
    adds r2, #1
    bne 1b
2:  pop {r4, pc}
done
