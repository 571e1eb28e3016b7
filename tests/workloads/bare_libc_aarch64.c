/* Stands in for libc under frame_shapes.c. An emulator single-steps slowly, and libc's start has loops of
 * exclusive loads and stores, which never succeed one step at a time. */
__asm__(".globl _start, snprintf, qsort, clock_gettime\n"
        "_start: .cfi_startproc; .cfi_undefined x30\n"
        "    bl main; mov x8, #93; svc #0; .cfi_endproc\n"
        "snprintf: qsort: clock_gettime: .cfi_startproc\n"
        "    mov x0, #0; ret; .cfi_endproc");
