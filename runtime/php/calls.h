/* What one of PHP's frames is running: its function, file and line. */
#pragma once

#include "runtime/php/chain.h"

typedef struct {
    /* GRefStrings. A function written in C has an empty file. */
    char *function;
    char *file;
    uint32_t line; /* 0 if the frame's instruction is not one of its function's */
    bool is_in_c;
    bool is_fiber; /* the frame under a fiber's function */
    bool stands_at_call;
    bool stands_at_include; /* or at an eval */
    bool stands_at_echo;
} PhpCall;

typedef struct PhpCalls PhpCalls;
PhpCalls *php_calls_new(const PhpProcess *process);
void php_calls_free(PhpCalls *calls);

/* Begins a stack, and frees the texts of the last. */
void php_calls_begin(PhpCalls *calls, uint64_t now_ns);

/* False if the frame makes no sense. */
bool php_calls_read(PhpCalls *calls, const PhpFrame *frame, PhpCall *call);
