/* The DWARF numbers of AArch64's registers. ptrace, perf and signal frames keep them in the same order. */
#pragma once

enum {
    X0 = 0,
    X8 = 8, /* the number of a system call */
    X16 = 16,
    X17 = 17,
    X19 = 19,
    X29 = 29,
    X30 = 30,
    SP = 31,
    PC = 32,
    REGISTER_COUNT
};
