/* Holds many small items that are freed together. They lie side by side, so a pass over them is fast. */
#pragma once

#include <glib.h>

/* A zeroed Arena is empty. */
typedef struct {
    GSList *blocks;
    char *next;
    size_t left;
    size_t size; /* of all its blocks */
} Arena;

void arena_clear(Arena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)

/* The copy is aligned as a pointer, and never moves. */
void *arena_copy(Arena *arena, const void *item, size_t size);
