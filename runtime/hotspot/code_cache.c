#include "runtime/hotspot/code_cache.h"

#include "base/cache.h"
#include "base/clock.h"
#include "runtime/hotspot/scopes.h"

#include <string.h>

enum {
    CAPACITY = 32768,
    MAX_HEAPS = 8,
    MAX_CODELETS = 1024,
    MAX_SEGMENT_SHIFT = 16,
    MAX_SEGMENT_HOPS = 4096,
    FREE_SEGMENT = 255,
    /* Code that was on a stack has to be left, discarded and swept before other code can take its place. */
    TRUST_NS = 50 * NS_PER_MS,
};

typedef struct {
    CodeRange range;
    uint64_t segment_map;
    unsigned segment_shift;
} CodeHeap;

/* A part of the interpreter. */
typedef struct {
    uint64_t end;
    JavaCode code;
} Codelet;

typedef struct {
    JavaCode code;
    uint64_t compile_id_address; /* 0 for a stub, which is read again instead */
    uint32_t compile_id;
    uint64_t checked_ns;
} KnownPlace;

struct CodeCache {
    const Vm *vm;
    JavaMethods *methods;
    CodeHeap heaps[MAX_HEAPS];
    size_t heap_count;
    CodeRange interpreter;
    GArray *codelets; /* in order of address */
    uint64_t call_stub_return;
    Cache known; /* by twice the address, plus 1 if it is interrupted */
};

static void java_code_clear(JavaCode *code)
{
    g_ref_string_release(code->name);
    g_clear_pointer(&code->calls, g_array_unref);
}

static void known_place_free(void *data)
{
    java_code_clear(&((KnownPlace *)data)->code);
    g_free(data);
}

static void codelet_clear(void *data)
{
    java_code_clear(&((Codelet *)data)->code);
}

static void call_clear(void *data)
{
    g_ref_string_release(((ScriptFrame *)data)->function);
    g_ref_string_release(((ScriptFrame *)data)->file);
}

static void add_heap(CodeCache *cache, uint64_t heap)
{
    const Vm *vm = cache->vm;
    uint64_t memory = vm_address(vm, heap, CODE_HEAP_MEMORY);
    cache->heaps[cache->heap_count++] = (CodeHeap){
        .range = {.start = vm_get(vm, memory, SPACE_LOW), .end = vm_get(vm, memory, SPACE_LIMIT)},
        .segment_map = vm_get(vm, vm_address(vm, heap, CODE_HEAP_SEGMENT_MAP), SPACE_LOW),
        .segment_shift = vm_get(vm, heap, CODE_HEAP_SEGMENT_SHIFT) % MAX_SEGMENT_SHIFT,
    };
}

static void read_heaps(CodeCache *cache)
{
    const Vm *vm = cache->vm;
    if (vm_has(vm, VM_CODE_HEAP)) {
        add_heap(cache, vm_get(vm, 0, VM_CODE_HEAP));
        return;
    }
    uint64_t list = vm_get(vm, 0, VM_CODE_HEAPS);
    uint64_t count = vm_get(vm, list, ARRAY_LENGTH), heaps = vm_get(vm, list, ARRAY_DATA);
    for (size_t i = 0; i < MIN(count, MAX_HEAPS); i++)
        add_heap(cache, vm_word(vm, heaps + i * sizeof heaps));
}

static JavaCodeKind kind_of_codelet(const char *description)
{
    if (g_str_has_prefix(description, "method entry point"))
        return JAVA_CODE_METHOD_ENTRY;
    return g_str_has_suffix(description, "return") || g_str_has_prefix(description, "return_")
               ? JAVA_CODE_METHOD_EXIT
               : JAVA_CODE_INTERPRETER;
}

static void read_codelets(CodeCache *cache)
{
    const Vm *vm = cache->vm;
    uint64_t queue = vm_get(vm, 0, VM_INTERPRETER), start = vm_get(vm, queue, QUEUE_BUFFER);
    uint64_t limit = start + vm_get(vm, queue, QUEUE_END), at = start;
    while (at < limit && cache->codelets->len < MAX_CODELETS) {
        g_autofree char *description = vm_string(vm, vm_get(vm, at, CODELET_DESCRIPTION));
        at += vm_get(vm, at, CODELET_SIZE);
        Codelet codelet = {.end = at,
                           .code = {.kind = kind_of_codelet(description ?: ""),
                                    .name = g_ref_string_new_intern("Interpreter"),
                                    .follows_call = true}};
        g_array_append_val(cache->codelets, codelet);
    }
    cache->interpreter = (CodeRange){.start = start, .end = at == limit ? limit : start};
}

CodeCache *code_cache_new(const Vm *vm, JavaMethods *methods)
{
    CodeCache *cache = g_new(CodeCache, 1);
    *cache = (CodeCache){
        .vm = vm,
        .methods = methods,
        .codelets = g_array_new(false, false, sizeof(Codelet)),
        .call_stub_return = vm_get(vm, 0, VM_CALL_STUB_RETURN),
        .known = cache_new(CAPACITY, known_place_free),
    };
    g_array_set_clear_func(cache->codelets, codelet_clear);
    read_heaps(cache);
    read_codelets(cache);
    if (cache->interpreter.end > cache->interpreter.start &&
        code_cache_contains(cache, cache->call_stub_return))
        return cache;
    code_cache_free(cache);
    return NULL;
}

void code_cache_free(CodeCache *cache)
{
    g_array_unref(cache->codelets);
    cache_free(cache->known);
    g_free(cache);
}

static bool is_within(CodeRange range, uint64_t pc)
{
    return pc >= range.start && pc < range.end;
}

static const CodeHeap *heap_of(const CodeCache *cache, uint64_t pc)
{
    for (size_t i = 0; i < cache->heap_count; i++)
        if (is_within(cache->heaps[i].range, pc))
            return &cache->heaps[i];
    return NULL;
}

bool code_cache_contains(const CodeCache *cache, uint64_t pc)
{
    return heap_of(cache, pc) != NULL;
}

static const JavaCode *codelet_at(const CodeCache *cache, uint64_t pc)
{
    const Codelet *codelet = &g_array_index(cache->codelets, Codelet, 0);
    while (codelet->end <= pc)
        codelet++;
    return &codelet->code;
}

/* Each byte of the segment map says how far to step back towards the start of its block. 0 if it is free. */
static uint64_t find_blob(const CodeCache *cache, const CodeHeap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->range.start) >> heap->segment_shift;
    for (unsigned hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t step;
        if (!vm_read(cache->vm, heap->segment_map + segment, &step, 1) || step == FREE_SEGMENT ||
            step > segment)
            return 0;
        if (step == 0)
            return heap->range.start + (segment << heap->segment_shift) +
                   cache->vm->sizes[SIZE_OF_HEAP_BLOCK];
        segment -= step;
    }
    return 0;
}

static bool follows_call(const Vm *vm, uint64_t pc)
{
    uint8_t bytes[16];
    Code code = {.start = pc - sizeof bytes, .bytes = bytes, .size = sizeof bytes};
    return vm_read(vm, code.start, bytes, sizeof bytes) && code_call_before(&code, pc).kind != CALL_NONE;
}

static bool is_dispatch(const char *name)
{
    static const char *const names[] = {"vtable chunks", "I2C/C2I adapters", "MethodHandles adapters",
                                        "InlineCacheBuffer", NULL};
    return g_strv_contains(names, name);
}

static void describe_nmethod(CodeCache *cache, CodeBlob nmethod, uint64_t pc, bool is_interrupted,
                             KnownPlace *place)
{
    const Vm *vm = cache->vm;
    JavaCode *code = &place->code;
    place->compile_id_address = vm_address(vm, nmethod.address, NMETHOD_COMPILE_ID);
    place->compile_id = vm_get_from_copy(vm, nmethod.header, NMETHOD_COMPILE_ID);
    code->kind = JAVA_CODE_COMPILED;
    code->is_native_method = g_str_has_prefix(code->name, "native");
    code->is_deopt_handler =
        !is_interrupted && (pc == code_blob_pointer(vm, nmethod, NMETHOD_DEOPT_HANDLER) ||
                            pc == code_blob_pointer(vm, nmethod, NMETHOD_DEOPT_MH_HANDLER));
    code->original_pc_offset = vm_get_from_copy(vm, nmethod.header, NMETHOD_ORIGINAL_PC);
    /* It is -1, in 16 bits or 32, where the frame is never complete. */
    int16_t complete = (int16_t)vm_get_from_copy(vm, nmethod.header, BLOB_FRAME_COMPLETE);
    uint64_t body = code_blob_pointer(vm, nmethod, BLOB_CODE) + (uint64_t)MAX(complete, 0);
    code->prologue_left = body - MIN(pc, body);
    code->calls = g_array_new(false, false, sizeof(ScriptFrame));
    g_array_set_clear_func(code->calls, call_clear);
    if (code->is_native_method || (is_interrupted && code->prologue_left))
        scopes_read_outermost(vm, cache->methods, nmethod, code->calls);
    else
        code->is_recorded = scopes_read(vm, cache->methods, nmethod, pc, is_interrupted, code->calls);
    code->is_recorded |= code->is_deopt_handler;
    code->follows_call |= code->is_recorded;
}

static KnownPlace *read_place(CodeCache *cache, const CodeHeap *heap, uint64_t pc, bool is_interrupted)
{
    const Vm *vm = cache->vm;
    uint8_t bytes[VM_MAX_STRUCT_SIZE];
    CodeBlob blob = {.address = find_blob(cache, heap, pc - !is_interrupted)};
    if (!blob.address)
        return NULL;
    blob.header = vm_copy(vm, blob.address, bytes, vm->sizes[SIZE_OF_NMETHOD]);
    g_autofree char *name = vm_string(vm, vm_get_from_copy(vm, blob.header, BLOB_NAME));
    if (!name || pc - blob.address > vm_get_from_copy(vm, blob.header, BLOB_SIZE))
        return NULL;
    int32_t frame_words = (int32_t)vm_get_from_copy(vm, blob.header, BLOB_FRAME_WORDS);
    bool is_call_stub = pc == cache->call_stub_return;
    KnownPlace *place = g_new(KnownPlace, 1);
    *place = (KnownPlace){
        .code = {.kind = is_call_stub        ? JAVA_CODE_CALL_STUB
                         : is_dispatch(name) ? JAVA_CODE_DISPATCH
                                             : JAVA_CODE_STUB,
                 .name = g_ref_string_new(is_call_stub ? "call_stub" : name),
                 .frame_size = (uint64_t)MAX(frame_words, 0) * sizeof pc,
                 .follows_call = !is_interrupted && follows_call(vm, pc)},
        .checked_ns = clock_now_ns(),
    };
    if (g_str_has_suffix(name, "nmethod"))
        describe_nmethod(cache, blob, pc, is_interrupted, place);
    return place;
}

static bool is_current(const CodeCache *cache, KnownPlace *place)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns - place->checked_ns < TRUST_NS)
        return true;
    if (!place->compile_id_address || place->code.calls->len == 0 ||
        vm_number(cache->vm, place->compile_id_address, sizeof place->compile_id) != place->compile_id)
        return false;
    place->checked_ns = now_ns;
    return true;
}

const JavaCode *code_cache_at(CodeCache *cache, uint64_t pc, bool is_interrupted)
{
    if (is_within(cache->interpreter, pc))
        return codelet_at(cache, pc);
    const CodeHeap *heap = heap_of(cache, pc);
    if (!heap)
        return NULL;
    uint64_t key = 2 * pc + is_interrupted;
    KnownPlace *place = cache_get(cache->known, key);
    if (place && is_current(cache, place))
        return &place->code;
    place = read_place(cache, heap, pc, is_interrupted);
    return place ? &((KnownPlace *)cache_put(cache->known, key, place))->code : NULL;
}
