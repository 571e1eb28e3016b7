@ A 32-bit ARM program that waits in pause.
.globl _start
_start:
    mov r7, #29
    svc #0
