#include "runtime/go/go_list.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_GOROUTINES = 1 << 26,
    MAX_SEARCHED_SIZE = 64 << 20,
    MAX_CANDIDATES = 4096,
    CHUNK_WORDS = 2048,
    LOOKS_FOR_START = 8,

    STATUS_WAITING = 4,
    STATUS_LEAKED = 10,      /* waiting, and the collector has found that nothing can wake it */
    STATUS_SCANNED = 0x1000, /* a flag, while the collector looks at its stack */
};

typedef struct {
    uint64_t entries, count, capacity;
} GoSlice;

bool goroutine_read(const GoProcess *process, uint64_t address, Goroutine *goroutine)
{
    const GoLayout *layout = process->layout;
    uint8_t g[GO_MAX_STRUCT_SIZE];
    uint32_t status;
    if (!go_read(process, address, g, layout->g.size))
        return false;
    memcpy(&status, g + layout->g.status, sizeof status);
    *goroutine = (Goroutine){
        .address = address,
        .id = go_word(g, layout->g.id),
        .stack_low = go_word(g, layout->g.stack_low),
        .stack_high = go_word(g, layout->g.stack_high),
        .sp = go_word(g, layout->g.sp),
        .pc = go_word(g, layout->g.pc),
        .created_at = go_word(g, layout->g.created_at),
        .start = go_word(g, layout->g.start),
        .waiting = go_word(g, layout->g.waiting),
        .status = status & ~STATUS_SCANNED,
        .wait_reason = g[layout->g.wait_reason],
        .stops = g[layout->g.stops],
    };
    return true;
}

static bool is_on_its_stack(const Goroutine *goroutine)
{
    return goroutine->stack_low <= goroutine->sp && goroutine->sp < goroutine->stack_high;
}

bool goroutine_is_waiting(const Goroutine *goroutine)
{
    return (goroutine->status == STATUS_WAITING || goroutine->status == STATUS_LEAKED) &&
           is_on_its_stack(goroutine);
}

/* The collector shrinks the stacks of waiting goroutines. It frees the old one only after it has changed the
 * bounds. */
bool goroutine_is_unchanged(const GoProcess *process, const Goroutine *goroutine)
{
    Goroutine now;
    return goroutine_read(process, goroutine->address, &now) && memcmp(&now, goroutine, sizeof now) == 0;
}

static bool is_plausible(GoSlice slice)
{
    return slice.entries != 0 && slice.entries % WORD == 0 && slice.count > 0 &&
           slice.count <= slice.capacity && slice.capacity <= MAX_GOROUTINES;
}

static bool begins_with_main(const GoProcess *process, GoSlice slice)
{
    uint64_t address;
    Goroutine first;
    GoFunction start;
    return go_read(process, slice.entries, &address, sizeof address) &&
           goroutine_read(process, address, &first) && first.id == 1 &&
           go_table_function_at(process->table, first.start - process->bias, &start) &&
           g_str_equal(start.name, "runtime.main");
}

/* `allgptr` points to the same entries, and its neighbours could pass for a length and a capacity. */
static bool ends_with_goroutine(const GoProcess *process, GoSlice slice)
{
    uint64_t address;
    Goroutine last;
    return go_read(process, slice.entries + (slice.count - 1) * WORD, &address, sizeof address) &&
           goroutine_read(process, address, &last) && last.status < 2 * STATUS_LEAKED &&
           last.stack_low <= last.stack_high;
}

/* A stripped program has no symbol for it. */
static uint64_t search(const GoProcess *process)
{
    CodeRange variables = process->layout->variables;
    uint64_t start = process->bias + variables.start;
    size_t word_count = MIN(variables.end - variables.start, MAX_SEARCHED_SIZE) / WORD, candidates = 0;
    uint64_t words[CHUNK_WORDS + 2];
    for (size_t done = 0; done < word_count; done += CHUNK_WORDS) {
        size_t size = MIN(G_N_ELEMENTS(words), word_count - done) * WORD;
        size_t count = address_space_read(process->space, start + done * WORD, words, size) / WORD;
        for (size_t i = 0; i + 2 < count && candidates < MAX_CANDIDATES; i++) {
            GoSlice slice = {.entries = words[i], .count = words[i + 1], .capacity = words[i + 2]};
            if (!is_plausible(slice))
                continue;
            if (begins_with_main(process, slice) && ends_with_goroutine(process, slice))
                return start + (done + i) * WORD;
            candidates++;
        }
    }
    return 0;
}

size_t go_list_refresh(GoList *list, const GoProcess *process)
{
    unsigned failures = list->failed_looks;
    bool is_search_due = failures < LOOKS_FOR_START || (failures & (failures - 1)) == 0;
    if (!list->variable && is_search_due)
        list->variable = search(process);
    list->failed_looks = list->variable ? 0 : failures + 1;

    GoSlice slice;
    if (!go_read(process, list->variable, &slice, sizeof slice) || !is_plausible(slice))
        slice = (GoSlice){0};
    list->entries = slice.entries;
    list->window_count = 0;
    return list->count = slice.count;
}

bool go_list_is_missing(const GoList *list)
{
    return list->failed_looks >= LOOKS_FOR_START;
}

uint64_t go_list_entry(GoList *list, const GoProcess *process, size_t slot)
{
    if (slot >= list->count)
        return 0;
    if (slot - list->window_start >= list->window_count) {
        size_t size = MIN(GO_LIST_WINDOW, list->count - slot) * WORD;
        list->window_start = slot;
        list->window_count =
            address_space_read(process->space, list->entries + slot * WORD, list->window, size) / WORD;
    }
    return list->window_count > 0 ? list->window[slot - list->window_start] : 0;
}
