#include "analysis/html/slices.h"

#include "analysis/export/protobuf.h"
#include "analysis/model/registry.h"
#include "base/clock.h"

enum {
    MAX_SLICES = 400,
};

/* A row has an amount of each kind: first a weight for each state of its samples, then certain times. */
enum {
    CERTAIN_RUNNING = SAMPLE_BLOCKED + 1,
    CERTAIN_RUNNABLE,
    CERTAIN_BLOCKED,
    KIND_COUNT,
};

enum {
    HEAD_NUMBERS = 7, /* a slice's index and its books */
};

typedef struct {
    const Stack *stack;
    const Stack *kernel_stack;
    const Wait *wait;
} SlicePlace;

typedef struct {
    Registry *places; /* those of the rows come first, in their order */
    guint row_count;
    uint64_t *amounts_ns; /* by row and kind */
    GArray *cells;        /* the indices of those that are not 0 */
} PageSlice;

uint64_t slices_length_ns(Range range)
{
    static const uint64_t steps[] = {1, 2, 5};
    for (uint64_t decade_ns = NS_PER_MS;; decade_ns *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
            if (range_length(range) / (steps[i] * decade_ns) < MAX_SLICES)
                return steps[i] * decade_ns;
}

static void add_amount(PageSlice *slice, guint cell, uint64_t ns)
{
    if (ns && !slice->amounts_ns[cell])
        g_array_append_val(slice->cells, cell);
    slice->amounts_ns[cell] += ns;
}

static void add_span(const Span *span, void *context)
{
    PageSlice *slice = context;
    const Sample *sample = span->sample;
    guint row =
        registry_number(slice->places, &(SlicePlace){sample->stack, sample->kernel_stack, sample->wait});
    if (row >= slice->row_count)
        return;
    add_amount(slice, row * KIND_COUNT + sample->state, span->weight_ns);
    add_amount(slice, row * KIND_COUNT + CERTAIN_RUNNING, span->certain.running_ns);
    add_amount(slice, row * KIND_COUNT + CERTAIN_RUNNABLE, span->certain.runnable_ns);
    add_amount(slice, row * KIND_COUNT + CERTAIN_BLOCKED, span->certain.blocked_ns);
}

/* In microseconds. A weight that was rounded to nothing would send all that it claims to "[no stack]". */
static void append_amount(GString *numbers, uint64_t ns)
{
    protobuf_varint(numbers, ns ? MAX((ns + NS_PER_US / 2) / NS_PER_US, 1) : 0);
}

static int compare_cells(const void *left, const void *right)
{
    guint a = *(const guint *)left, b = *(const guint *)right;
    return (a > b) - (a < b);
}

/* Leaves the slice empty. */
static void append_slice(GString *numbers, uint64_t index, PageSlice *slice, Books books)
{
    protobuf_varint(numbers, HEAD_NUMBERS + 2 * slice->cells->len);
    protobuf_varint(numbers, index);
    append_amount(numbers, books.running_ns);
    append_amount(numbers, books.runnable_ns);
    append_amount(numbers, books.awake_ns);
    for (SampleState state = SAMPLE_RUNNING; state <= SAMPLE_BLOCKED; state++)
        append_amount(numbers, books.weights[state]);

    g_array_sort(slice->cells, compare_cells);
    for (guint i = 0, previous = 0; i < slice->cells->len; i++) {
        guint cell = g_array_index(slice->cells, guint, i);
        protobuf_varint(numbers, cell - previous);
        append_amount(numbers, slice->amounts_ns[cell]);
        slice->amounts_ns[cell] = 0;
        previous = cell;
    }
    g_array_set_size(slice->cells, 0);
}

static bool has_time(const PageSlice *slice, Books books)
{
    return slice->cells->len || books.running_ns || books.runnable_ns || books.weights[SAMPLE_RUNNING] ||
           books.weights[SAMPLE_WOKEN] || books.weights[SAMPLE_BLOCKED];
}

void slices_append(GString *numbers, const Query *query, const Thread *thread, const GPtrArray *rows)
{
    g_autoptr(Registry) places = registry_new(sizeof(SlicePlace), sizeof(SlicePlace));
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        registry_number(places, &(SlicePlace){row->stack, row->kernel_stack, row->wait});
    }
    g_autofree uint64_t *amounts_ns = g_new0(uint64_t, rows->len * KIND_COUNT);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(guint));
    PageSlice slice = {places, rows->len, amounts_ns, cells};

    uint64_t length_ns = slices_length_ns(query->range), first = query->range.begin_ns / length_ns;
    for (uint64_t index = first; index * length_ns < query->range.end_ns; index++) {
        Range range = range_intersect((Range){index * length_ns, (index + 1) * length_ns}, query->range);
        timeline_walk(query->profile, thread, range, add_span, &slice);
        Books books = timeline_books(query->profile, thread, range);
        if (has_time(&slice, books))
            append_slice(numbers, index, &slice, books);
    }
    protobuf_varint(numbers, 0);
}
