/* Each access is aligned, and within its range. Each routine returns a0 as it came. */

/* a0 = to, a1 = from, a2 = bytes. It copies upwards, and reads each word before it writes over it. */
apart __outline_copy
routine __outline_copy, memcpy
    mv a3, a0
    sltiu a5, a2, 16
    add a2, a2, a0
    or a4, a0, a1
    andi a4, a4, 3
    beqz a4, 3f
    bnez a5, 5f
    /* Four to seven bytes align `to`, and bring the whole word that holds `from` into the range. */
    addi a5, a3, 7
    andi a5, a5, -4
1:  lbu a4, 0(a1)
    sb a4, 0(a3)
    addi a1, a1, 1
    addi a3, a3, 1
    bne a3, a5, 1b
    andi t0, a1, 3
    beqz t0, 3f
    /* Each word is joined from two. A shift counts only its low five bits. */
    slli t1, a1, 3
    neg t2, t1
    addi t3, a2, -8
    andi a1, a1, -4
    lw a4, 0(a1)
2:  srl a5, a4, t1
    lw a4, 4(a1)
    sll t4, a4, t2
    or a5, a5, t4
    sw a5, 0(a3)
    addi a1, a1, 4
    addi a3, a3, 4
    bleu a3, t3, 2b
    add a1, a1, t0
    j 5f
3:  andi a5, a2, -4
    beq a3, a5, 5f
4:  lw a4, 0(a1)
    sw a4, 0(a3)
    addi a1, a1, 4
    addi a3, a3, 4
    bne a3, a5, 4b
5:  beq a3, a2, 7f
6:  lbu a4, 0(a1)
    sb a4, 0(a3)
    addi a1, a1, 1
    addi a3, a3, 1
    bne a3, a2, 6b
7:  ret
done

apart __outline_move
routine __outline_move, memmove
    sub a3, a0, a1
    bltu a3, a2, 1f
    tail __outline_copy
    /* Downwards, in the same steps. */
1:  sltiu a5, a2, 16
    add a1, a1, a2
    add a2, a2, a0
    or a4, a1, a2
    andi a4, a4, 3
    beqz a4, 4f
    bnez a5, 6f
    addi a5, a2, -4
    andi a5, a5, -4
2:  addi a1, a1, -1
    addi a2, a2, -1
    lbu a4, 0(a1)
    sb a4, 0(a2)
    bne a2, a5, 2b
    andi t0, a1, 3
    beqz t0, 4f
    slli t1, a1, 3
    neg t2, t1
    addi t3, a0, 8
    andi a1, a1, -4
    lw a4, 0(a1)
3:  addi a1, a1, -4
    addi a2, a2, -4
    sll a5, a4, t2
    lw a4, 0(a1)
    srl t4, a4, t1
    or a5, a5, t4
    sw a5, 0(a2)
    bgeu a2, t3, 3b
    add a1, a1, t0
    j 6f
4:  addi a5, a0, 3
    andi a5, a5, -4
    beq a2, a5, 6f
5:  addi a1, a1, -4
    addi a2, a2, -4
    lw a4, 0(a1)
    sw a4, 0(a2)
    bne a2, a5, 5b
6:  beq a2, a0, 8f
7:  addi a1, a1, -1
    addi a2, a2, -1
    lbu a4, 0(a1)
    sb a4, 0(a2)
    bne a2, a0, 7b
8:  ret
done

/* a0 = to, a1 = value, a2 = bytes. */
apart __outline_fill
routine __outline_fill, memset
    mv a3, a0
    sltiu a4, a2, 12
    add a2, a2, a0
    bnez a4, 4f
    andi a5, a2, -4
    andi a1, a1, 255
    slli a4, a1, 8
    or a1, a1, a4
    slli a4, a1, 16
    or a1, a1, a4
    j 2f
1:  sb a1, 0(a3)
    addi a3, a3, 1
2:  andi a4, a3, 3
    bnez a4, 1b
3:  sw a1, 0(a3)
    addi a3, a3, 4
    bne a3, a5, 3b
4:  beq a3, a2, 6f
5:  sb a1, 0(a3)
    addi a3, a3, 1
    bne a3, a2, 5b
6:  ret
done
