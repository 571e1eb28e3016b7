/* What the made-up runtimes share: they lie in our own memory, and are read as another process's would be. */
#pragma once

#include "runtime/runtime.h"
#include "unwind/target/address_space.h"

#include <string.h>
#include <unistd.h>

static inline void fake_put(uint64_t address, uint64_t value, size_t size)
{
    memcpy((void *)address, &value, size);
}

/* It is kept, as reading the maps anew would take most of a fuzzer's time. */
static inline AddressSpace *fake_own_space(void)
{
    static AddressSpace *space;
    space = space ?: address_space_open_newborn(module_cache_new(runtime_table), getpid(), getpid());
    g_assert(space);
    return space;
}
