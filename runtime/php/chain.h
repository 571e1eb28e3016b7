/* One reading of the chain of PHP's frames, as bare addresses. */
#pragma once

#include "runtime/php/memory.h"

typedef struct {
    uint64_t address;
    uint64_t function;
    uint64_t instruction; /* as it was last saved, which may have been by an earlier frame at that address */
    bool is_called_from_c;
    bool is_delegate; /* its caller is a generator in `yield from` */
} PhpFrame;

typedef enum {
    PHP_CHAIN_WHOLE, /* empty, if no script is running */
    PHP_CHAIN_TOO_DEEP,
    PHP_CHAIN_BROKEN,
} PhpChainEnd;

/* Replaces what is in `frames` with PhpFrames, innermost first. */
PhpChainEnd php_chain_read(const PhpProcess *process, GArray *frames);
