#include "sampler/probes/caller_names.h"

#include "kernel-syms/kallsyms.h"
#include "unwind/symbols/symbolizer.h"

#define KERNEL_NAME "[kernel]"

struct CallerNames {
    Symbolizer *symbolizer;
    Kallsyms *kallsyms; /* NULL if not yet needed, or hidden */
    bool sought_kallsyms;
};

CallerNames *caller_names_new(void)
{
    CallerNames *names = g_new0(CallerNames, 1);
    names->symbolizer = symbolizer_new(false, NULL);
    return names;
}

void caller_names_free(CallerNames *names)
{
    symbolizer_free(names->symbolizer);
    g_clear_pointer(&names->kallsyms, kallsyms_free);
    g_free(names);
}

/* Its texts are interned and its padding is zero, so equal frames have equal bytes. */
static void add_frame(GArray *frames, const char *function, const char *module, const char *file,
                      uint32_t line)
{
    g_array_set_size(frames, frames->len + 1);
    CallerFrame *frame = &g_array_index(frames, CallerFrame, frames->len - 1);
    frame->function = g_intern_string(function);
    frame->module = g_intern_string(module);
    frame->file = g_intern_string(file);
    frame->line = line;
}

static void add_kernel_frame(CallerNames *names, GArray *frames, uint64_t return_address)
{
    if (!names->sought_kallsyms)
        names->kallsyms = kallsyms_load("/proc/kallsyms", NULL);
    names->sought_kallsyms = true;
    KernelSymbol symbol;
    if (!names->kallsyms || !kallsyms_find(names->kallsyms, return_address - 1, &symbol))
        symbol = (KernelSymbol){.function = KERNEL_NAME};
    bool is_tracing =
        g_str_has_prefix(symbol.function, "perf_trace_") || g_str_has_prefix(symbol.function, "__traceiter_");
    if (!is_tracing || frames->len > 0)
        add_frame(frames, symbol.function, symbol.module ?: KERNEL_NAME, NULL, 0);
}

static void add_user_frames(CallerNames *names, GArray *frames, ModuleAddress code)
{
    size_t count;
    const SourceFrame *sources = symbolizer_frames(names->symbolizer, code, &count);
    for (size_t i = 0; i < count; i++)
        add_frame(frames, sources[i].function, module_name(code.module), sources[i].file, sources[i].line);
}

static GArray *frames_of(CallerNames *names, const Chain *chain)
{
    GArray *frames = g_array_new(FALSE, TRUE, sizeof(CallerFrame));
    for (size_t i = 0; i < chain->kernel_depth; i++)
        add_kernel_frame(names, frames, chain->kernel[i]);
    for (size_t i = chain->probe->kind == PROBE_USER ? 1 : 0; i < chain->user_depth; i++)
        add_user_frames(names, frames, chain->user[i]);
    return frames;
}

static void stack_free(CallerStack *stack)
{
    g_array_unref(stack->frames);
    g_free(stack);
}

static int compare_counts(const void *left, const void *right)
{
    const CallerStack *a = *(CallerStack *const *)left, *b = *(CallerStack *const *)right;
    return (a->count < b->count) - (a->count > b->count);
}

GPtrArray *caller_names_stacks(CallerNames *names, GHashTable *counts, const Probe *probe)
{
    GPtrArray *stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_free);
    g_autoptr(GHashTable) by_frames =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GHashTableIter all;
    g_hash_table_iter_init(&all, counts);
    for (void *chain, *count; g_hash_table_iter_next(&all, &chain, &count);) {
        g_autoptr(GArray) frames = ((Chain *)chain)->probe == probe ? frames_of(names, chain) : NULL;
        if (!frames || frames->len == 0)
            continue;
        g_autoptr(GBytes) key = g_bytes_new_static(frames->data, frames->len * sizeof(CallerFrame));
        CallerStack *stack = g_hash_table_lookup(by_frames, key);
        if (!stack) {
            stack = g_new(CallerStack, 1);
            *stack = (CallerStack){.frames = g_steal_pointer(&frames)};
            g_ptr_array_add(stacks, stack);
            g_hash_table_insert(by_frames, g_steal_pointer(&key), stack);
        }
        stack->count += *(uint64_t *)count;
    }
    g_ptr_array_sort(stacks, compare_counts);
    return stacks;
}
