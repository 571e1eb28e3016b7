/* A Go program, and one process that runs it. */
#pragma once

#include "runtime/go/go_layout.h"
#include "runtime/go/go_table.h"
#include "runtime/peek.h"

/* The state of its module. */
typedef struct {
    GoTable *table;
    bool has_layout;
    GoLayout layout;
} GoProgram;

typedef struct {
    const GoTable *table;
    const GoLayout *layout;
    AddressSpace *space;
    uint64_t bias;
} GoProcess;

static inline bool go_read(const GoProcess *process, uint64_t address, void *bytes, size_t size)
{
    return peek_exactly(process->space, address, bytes, size);
}
