#include "base/arena.h"

#include <string.h>

enum {
    FIRST_BLOCK = 1024,
    LARGEST_BLOCK = 1024 * 1024,
};

void arena_clear(Arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    *arena = (Arena){0};
}

static void add_block(Arena *arena, size_t least)
{
    size_t doubling = CLAMP(arena->size, FIRST_BLOCK, LARGEST_BLOCK);
    arena->left = MAX(least, doubling);
    arena->size += arena->left;
    arena->next = g_malloc(arena->left);
    arena->blocks = g_slist_prepend(arena->blocks, arena->next);
}

void *arena_copy(Arena *arena, const void *item, size_t size)
{
    size_t room = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    if (room > arena->left)
        add_block(arena, room);
    void *copy = memcpy(arena->next, item, size);
    arena->next += room;
    arena->left -= room;
    return copy;
}
