/* One thread's samples, oldest first. An hour can have many millions, so they are packed into blocks, which a
 * spool keeps out of memory. Reading fills a cache, so even that is for one thread at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What a thread was seen to do. Equal ones are one pointer, which lives as long as the store. */
typedef struct {
    const struct Stack *stack;
    const struct Stack *kernel_stack;
    const struct Wait *wait; /* set if and only if it is blocked or woken, but its fields may be empty */
    uint32_t state;
    uint32_t flags;
} Sample;

/* As SampleEvent. */
typedef struct {
    const Sample *sample;
    uint64_t time_ns;
    uint64_t still_ns;
    uint64_t running_ns;
    uint64_t runnable_ns;
    uint64_t user_ns;
    uint64_t system_ns;
    uint32_t sleeps;
    uint64_t wait_ns;
    uint64_t missed_waits;
    uint64_t read_bytes;
} TimedSample;

/* What the lists of one profile share. It must outlive them. */
typedef struct SampleStore SampleStore;

SampleStore *sample_store_new(void);
void sample_store_free(SampleStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleStore, sample_store_free)

enum {
    SAMPLE_BLOCK_LENGTH = 64
};

/* Private, but in view so that reading is inlined. */
typedef struct {
    const struct SampleList *list;
    size_t first; /* the index of samples[0] */
    size_t count;
    TimedSample samples[SAMPLE_BLOCK_LENGTH];
} UnpackedBlock;

typedef struct SampleList {
    size_t len;
    const Sample *last; /* NULL if it is empty */
    uint64_t last_ns;   /* the time of the last */

    /* Private. */
    SampleStore *store;
    UnpackedBlock **cache; /* shared, once there are many lists */
    GArray *full_blocks;   /* NULL until there is one */
    GString *last_block;
} SampleList;

SampleList *sample_list_new(SampleStore *store);
void sample_list_free(SampleList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleList, sample_list_free)

/* Copies `timed->sample` too. */
void sample_list_append(SampleList *list, const TimedSample *timed);

const UnpackedBlock *sample_list_unpack(const SampleList *list, size_t index);

static inline bool unpacked_block_has(const UnpackedBlock *block, const SampleList *list, size_t index)
{
    return block->list == list && index >= block->first && index < block->first + block->count;
}

/* Valid until any list of the store is read again. */
static inline const TimedSample *sample_list_at(const SampleList *list, size_t index)
{
    const UnpackedBlock *block = *list->cache;
    if (!unpacked_block_has(block, list, index))
        block = sample_list_unpack(list, index);
    return &block->samples[index - block->first];
}

/* The index of the last sample at or before the instant, or 0. */
size_t sample_list_find(const SampleList *list, uint64_t time_ns);
