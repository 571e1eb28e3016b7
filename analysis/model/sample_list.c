#include "analysis/model/sample_list.h"

#include "analysis/model/registry.h"
#include "base/spool.h"

#include <string.h>

/* A packed sample is the sizes of its numbers, four bits each, and then the numbers, little-endian and
 * without their high zero bytes. Unlike varints, that unpacks without a branch. */
enum {
    NUMBER_SAMPLE, /* in the store's registry */
    NUMBER_TIME,   /* since the previous sample of the block */
    NUMBER_STILL,
    NUMBER_RUNNING,
    NUMBER_RUNNABLE,
    NUMBER_USER,
    NUMBER_SYSTEM,
    NUMBER_SLEEPS,
    NUMBER_WAIT,
    NUMBER_MISSED,
    NUMBER_READ,
    NUMBER_COUNT,
};

enum {
    SIZES_SIZE = (NUMBER_COUNT + 1) / 2,
    MAX_PACKED_SIZE = SIZES_SIZE + NUMBER_COUNT * sizeof(uint64_t),
    CACHE_SLOTS = 1024,
    SPOOL_MEMORY_SIZE = 4 * 1024 * 1024, /* about a quarter of a million samples */
};

typedef struct {
    uint64_t last_ns;
    uint64_t offset : 48; /* in the spool */
    uint64_t size : 16;
} FullBlock;

struct SampleStore {
    Registry *samples;
    Spool *spool;
    guint lists;
    UnpackedBlock *cache[CACHE_SLOTS]; /* each made when first used */
    UnpackedBlock *evicted; /* the latest to be, as readers look to and fro across the end of a block */
};

SampleStore *sample_store_new(void)
{
    SampleStore *store = g_new0(SampleStore, 1);
    store->samples = registry_new(sizeof(Sample), sizeof(Sample));
    store->spool = spool_new(SPOOL_MEMORY_SIZE);
    store->evicted = g_new0(UnpackedBlock, 1);
    return store;
}

void sample_store_free(SampleStore *store)
{
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        g_free(store->cache[i]);
    g_free(store->evicted);
    spool_free(store->spool);
    registry_free(store->samples);
    g_free(store);
}

SampleList *sample_list_new(SampleStore *store)
{
    UnpackedBlock **cache = &store->cache[store->lists++ % CACHE_SLOTS];
    if (!*cache)
        *cache = g_new0(UnpackedBlock, 1);
    SampleList *list = g_new(SampleList, 1);
    *list = (SampleList){.store = store, .cache = cache, .last_block = g_string_new(NULL)};
    return list;
}

void sample_list_free(SampleList *list)
{
    (*list->cache)->list = list->store->evicted->list = NULL;
    g_clear_pointer(&list->full_blocks, g_array_unref);
    g_string_free(list->last_block, TRUE);
    g_free(list);
}

static void pack(GString *block, const uint64_t *numbers)
{
    uint8_t bytes[MAX_PACKED_SIZE];
    uint64_t sizes = 0;
    size_t length = SIZES_SIZE;
    for (int i = 0; i < NUMBER_COUNT; i++) {
        uint64_t little = GUINT64_TO_LE(numbers[i]);
        uint64_t size = numbers[i] ? sizeof little - __builtin_clzll(numbers[i]) / 8 : 0;
        memcpy(bytes + length, &little, sizeof little);
        length += size;
        sizes |= size << 4 * i;
    }
    sizes = GUINT64_TO_LE(sizes);
    memcpy(bytes, &sizes, SIZES_SIZE);
    g_string_append_len(block, (const char *)bytes, (gssize)length);
}

/* Reads MAX_PACKED_SIZE bytes at most, and returns where the next sample begins. */
static const uint8_t *unpack(const uint8_t *bytes, uint64_t *numbers)
{
    static const uint64_t masks[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    uint64_t sizes;
    memcpy(&sizes, bytes, sizeof sizes);
    sizes = GUINT64_FROM_LE(sizes);
    bytes += SIZES_SIZE;
#pragma GCC unroll 16
    for (int i = 0; i < NUMBER_COUNT; i++, sizes >>= 4) {
        uint64_t little;
        memcpy(&little, bytes, sizeof little);
        numbers[i] = GUINT64_FROM_LE(little) & masks[sizes & 0xf];
        bytes += sizes & 0xf;
    }
    return bytes;
}

static void end_block(SampleList *list)
{
    GString *bytes = list->last_block;
    FullBlock block = {list->last_ns, spool_append(list->store->spool, bytes->str, bytes->len), bytes->len};
    if (!list->full_blocks)
        list->full_blocks = g_array_new(FALSE, FALSE, sizeof block);
    g_array_append_val(list->full_blocks, block);
    g_string_truncate(bytes, 0);
}

void sample_list_append(SampleList *list, const TimedSample *timed)
{
    const uint64_t numbers[NUMBER_COUNT] = {
        [NUMBER_SAMPLE] = registry_number(list->store->samples, timed->sample),
        [NUMBER_TIME] = timed->time_ns - (list->last_block->len ? list->last_ns : 0),
        [NUMBER_STILL] = timed->still_ns,
        [NUMBER_RUNNING] = timed->running_ns,
        [NUMBER_RUNNABLE] = timed->runnable_ns,
        [NUMBER_USER] = timed->user_ns,
        [NUMBER_SYSTEM] = timed->system_ns,
        [NUMBER_SLEEPS] = timed->sleeps,
        [NUMBER_WAIT] = timed->wait_ns,
        [NUMBER_MISSED] = timed->missed_waits,
        [NUMBER_READ] = timed->read_bytes,
    };
    pack(list->last_block, numbers);
    list->last = registry_at(list->store->samples, numbers[NUMBER_SAMPLE]);
    list->last_ns = timed->time_ns;
    if (++list->len % SAMPLE_BLOCK_LENGTH == 0)
        end_block(list);
}

static const FullBlock *full_block(const SampleList *list, size_t number)
{
    return &g_array_index(list->full_blocks, FullBlock, number);
}

static void unpack_block(const SampleList *list, size_t number, UnpackedBlock *block)
{
    block->list = list;
    block->first = number * SAMPLE_BLOCK_LENGTH;
    block->count = MIN(list->len - block->first, SAMPLE_BLOCK_LENGTH);
    uint8_t bytes[SAMPLE_BLOCK_LENGTH * MAX_PACKED_SIZE];
    if (block->count == SAMPLE_BLOCK_LENGTH)
        spool_read(list->store->spool, full_block(list, number)->offset, bytes,
                   full_block(list, number)->size);
    else
        memcpy(bytes, list->last_block->str, list->last_block->len);

    const uint8_t *next = bytes;
    uint64_t time_ns = 0;
    for (size_t i = 0; i < block->count; i++) {
        uint64_t numbers[NUMBER_COUNT];
        next = unpack(next, numbers);
        time_ns += numbers[NUMBER_TIME];
        block->samples[i] = (TimedSample){
            .sample = registry_at(list->store->samples, numbers[NUMBER_SAMPLE]),
            .time_ns = time_ns,
            .still_ns = numbers[NUMBER_STILL],
            .running_ns = numbers[NUMBER_RUNNING],
            .runnable_ns = numbers[NUMBER_RUNNABLE],
            .user_ns = numbers[NUMBER_USER],
            .system_ns = numbers[NUMBER_SYSTEM],
            .sleeps = numbers[NUMBER_SLEEPS],
            .wait_ns = numbers[NUMBER_WAIT],
            .missed_waits = numbers[NUMBER_MISSED],
            .read_bytes = numbers[NUMBER_READ],
        };
    }
}

const UnpackedBlock *sample_list_unpack(const SampleList *list, size_t index)
{
    UnpackedBlock *block = list->store->evicted;
    list->store->evicted = *list->cache;
    *list->cache = block;
    if (!unpacked_block_has(block, list, index))
        unpack_block(list, index / SAMPLE_BLOCK_LENGTH, block);
    return block;
}

size_t sample_list_find(const SampleList *list, uint64_t time_ns)
{
    if (time_ns >= list->last_ns)
        return MAX(list->len, 1) - 1;
    /* Finds the first later sample: its block, and then its place in that. */
    size_t low = 0;
    for (size_t high = list->len / SAMPLE_BLOCK_LENGTH; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (full_block(list, middle)->last_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    size_t later = low * SAMPLE_BLOCK_LENGTH;
    while (sample_list_at(list, later)->time_ns <= time_ns)
        later++;
    return MAX(later, 1) - 1;
}
