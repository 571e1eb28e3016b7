#include "runtime/v8/codes.h"

#include "base/clock.h"
#include "runtime/v8/inlining.h"

enum {
    CAPACITY = 16384,
    HEAP_PAGE_SIZE = 256 * 1024, /* no object crosses its end, unless it is large and begins the page */
    SEARCH_STEP = 4096,
    HEADER_ALIGNMENT = 16,
    KIND_MASK = 15,
    EMPTY_TRUST_MS = 250,
};

/* One address in generated code. */
typedef struct {
    uint64_t header; /* the object that holds the instructions */
    uint64_t data;   /* these two tell optimised code from any that takes its place */
    uint64_t optimisation;
    GArray *calls;
} KnownAddress;

struct V8Codes {
    V8Heap *heap;
    V8Functions *functions;
    uint64_t header_map; /* once one has been found */
    Cache places;
    Cache empty_steps; /* until when, in milliseconds, a search from there is taken to be in vain */
};

static void free_place(void *data)
{
    KnownAddress *place = data;
    g_clear_pointer(&place->calls, g_array_unref);
    g_free(place);
}

V8Codes *v8_codes_new(V8Heap *heap, V8Functions *functions)
{
    V8Codes codes = {.heap = heap,
                     .functions = functions,
                     .places = cache_new(CAPACITY, free_place),
                     .empty_steps = cache_new(CAPACITY, NULL)};
    return g_memdup2(&codes, sizeof codes);
}

void v8_codes_free(V8Codes *codes)
{
    cache_free(codes->places);
    cache_free(codes->empty_steps);
    g_free(codes);
}

static uint16_t header_type(const V8Types *types)
{
    return types->instruction_stream == V8_NO_TYPE ? types->code : types->instruction_stream;
}

/* False unless the header's instructions hold the address. */
static bool read_code(V8Heap *heap, uint64_t header, uint64_t address, V8Object *code, uint64_t *offset)
{
    const V8Layout *layout = heap->layout;
    if (!v8_read(heap, header, header_type(&layout->type), code))
        return false;
    uint64_t start = code->pointer - 1 + layout->at.code_start;
    if (code->type != layout->type.code) {
        if (!v8_read(heap, v8_u64(code, V8_WORD), layout->type.code, code))
            return false;
        start = v8_u64(code, layout->at.code_start);
    }
    *offset = address - start;
    return *offset < v8_u32(code, layout->at.code_size);
}

static bool is_header_map(V8Codes *codes, uint64_t word)
{
    if (!codes->header_map && v8_is_pointer(word) &&
        v8_map_type(codes->heap, word) == header_type(&codes->heap->layout->type))
        codes->header_map = word;
    return word && word == codes->header_map;
}

/* V8's own index of its code is not published, so this looks for the nearest header before the address. */
static uint64_t search_header(V8Codes *codes, uint64_t address)
{
    uint64_t words[SEARCH_STEP / V8_WORD];
    for (uint64_t step = address & -(uint64_t)SEARCH_STEP;; step -= SEARCH_STEP) {
        if (address_space_read(codes->heap->space, step, words, sizeof words) != sizeof words)
            return 0;
        for (size_t i = G_N_ELEMENTS(words); i > 0;) {
            i -= HEADER_ALIGNMENT / V8_WORD;
            if (step + V8_WORD * i < address && is_header_map(codes, words[i]))
                return step + V8_WORD * i + 1;
        }
        if (step % HEAP_PAGE_SIZE == 0)
            return 0;
    }
}

static KnownAddress *find_place(V8Codes *codes, uint64_t address)
{
    uint64_t now_ms = clock_now_ns() / NS_PER_MS;
    if (now_ms < GPOINTER_TO_SIZE(cache_get(codes->empty_steps, address / SEARCH_STEP)))
        return NULL;
    KnownAddress place = {.header = search_header(codes, address)};
    if (place.header)
        return cache_put(codes->places, address, g_memdup2(&place, sizeof place));
    cache_put(codes->empty_steps, address / SEARCH_STEP, GSIZE_TO_POINTER(now_ms + EMPTY_TRUST_MS));
    return NULL;
}

static const GArray *calls_at(V8Codes *codes, KnownAddress *place, const V8Object *code, uint64_t offset)
{
    V8Heap *heap = codes->heap;
    V8Object data;
    if (!v8_read_any(heap, v8_u64(code, heap->layout->at.code_data), &data))
        return NULL;
    uint64_t optimisation = v8_read_element(heap, &data, heap->layout->at.deopt_id_index);
    if (place->calls && place->data == data.pointer && place->optimisation == optimisation)
        return place->calls;
    g_clear_pointer(&place->calls, g_array_unref);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(V8Function));
    g_array_set_clear_func(calls, (GDestroyNotify)v8_function_clear);
    if (!v8_inlining_read(heap, codes->functions, code, &data, offset, calls))
        return NULL;
    place->data = data.pointer;
    place->optimisation = optimisation;
    return place->calls = g_steal_pointer(&calls);
}

V8Code v8_codes_at(V8Codes *codes, uint64_t address)
{
    V8Object code;
    uint64_t offset;
    KnownAddress *place = cache_get(codes->places, address);
    if (!place || !read_code(codes->heap, place->header, address, &code, &offset)) {
        place = find_place(codes, address);
        if (!place || !read_code(codes->heap, place->header, address, &code, &offset))
            return (V8Code){.kind = V8_CODE_OTHER};
    }
    const V8Layout *layout = codes->heap->layout;
    unsigned kind = v8_u32(&code, layout->at.code_flags) & KIND_MASK;
    if (kind > layout->baseline_kind)
        return (V8Code){.kind = V8_CODE_OPTIMISED, .calls = calls_at(codes, place, &code, offset)};
    return (V8Code){.kind = kind == layout->regexp_kind ? V8_CODE_REGEXP : V8_CODE_OTHER};
}
