/* Hashes for keys that are made of a profile's pointers, interned text included. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline guint hash_mix(guint hash, uintptr_t value)
{
    return (guint)(((uint64_t)hash + value) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static inline guint hash_pointers(const void *const *pointers, size_t count)
{
    guint hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash, (uintptr_t)pointers[i]);
    return hash;
}

#define HASH_POINTERS(...)                                                                                   \
    hash_pointers((const void *[]){__VA_ARGS__}, G_N_ELEMENTS(((const void *[]){__VA_ARGS__})))
