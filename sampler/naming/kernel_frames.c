#include "sampler/naming/kernel_frames.h"

#include "base/cache.h"
#include "base/clock.h"
#include "kernel-syms/kernel_stack.h"
#include "kernel-syms/module_layout.h"
#include "kernel-syms/scheduler_frames.h"

#include <string.h>

enum {
    MAX_DEPTH = 128,
    MAX_SLEEPING_STACKS = 4096,
};

typedef struct {
    KernelSymbol symbols[MAX_DEPTH]; /* innermost first */
    size_t count;
} KernelChain;

struct KernelFrames {
    Interner *interner;
    char *kallsyms_path; /* NULL once it has failed */
    Kallsyms *kallsyms;
    char *module_layout; /* just before `kallsyms` was loaded */
    uint64_t next_check_ns;
    GHashTable *sleeping_stacks; /* the text of /proc/PID/stack, to its StackId */
};

KernelFrames *kernel_frames_new(Interner *interner, const char *kallsyms_path)
{
    KernelFrames *frames = g_new(KernelFrames, 1);
    *frames = (KernelFrames){
        .interner = interner,
        .kallsyms_path = g_strdup(kallsyms_path),
        .sleeping_stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return frames;
}

void kernel_frames_free(KernelFrames *frames)
{
    g_free(frames->kallsyms_path);
    g_free(frames->module_layout);
    g_clear_pointer(&frames->kallsyms, kallsyms_free);
    g_hash_table_unref(frames->sleeping_stacks);
    g_free(frames);
}

/* True the first time. Looks once a second. */
static bool modules_have_changed(KernelFrames *frames)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns < frames->next_check_ns)
        return false;
    frames->next_check_ns = now_ns + NS_PER_S;
    g_autofree char *before = frames->module_layout;
    frames->module_layout = module_layout_read("/proc/modules");
    return g_strcmp0(before, frames->module_layout) != 0;
}

static const Kallsyms *load_kallsyms(KernelFrames *frames)
{
    if (!frames->kallsyms_path || !modules_have_changed(frames))
        return frames->kallsyms;
    g_clear_pointer(&frames->kallsyms, kallsyms_free);
    g_autoptr(GError) error = NULL;
    if (!(frames->kallsyms = kallsyms_load(frames->kallsyms_path, &error))) {
        intern_send(frames->interner, &(Event){.type = EVENT_NOTE, .note.text = error->message});
        g_clear_pointer(&frames->kallsyms_path, g_free);
    }
    return frames->kallsyms;
}

static StackId name_chain(Interner *interner, const KernelChain *chain)
{
    StackId id = 0;
    for (size_t i = chain->count; i-- > 0;) {
        const KernelSymbol *symbol = &chain->symbols[i];
        g_autofree char *module = g_strdup_printf("[%s]", symbol->module ? symbol->module : "kernel");
        FrameEvent frame = {.function = intern_string(interner, symbol->function), .flags = FRAME_KERNEL};
        frame.module = intern_module(interner, (ModuleEvent){.name = module, .path = "", .build_id = ""});
        id = intern_stack(interner, id, intern_frame(interner, frame));
    }
    return id;
}

static StackId name_unseen_kernel(Interner *interner)
{
    return name_chain(interner, &(KernelChain){.symbols = {{.function = KERNEL_UNNAMED}}, .count = 1});
}

static StackId name_sleeping_stack(KernelFrames *frames, const char *text)
{
    gpointer known;
    if (g_hash_table_lookup_extended(frames->sleeping_stacks, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_autofree char *parsed = g_strdup(text);
    KernelChain chain;
    chain.count = kernel_stack_parse(parsed, chain.symbols, MAX_DEPTH);
    StackId id = name_chain(frames->interner, &chain);
    cache_trim((Cache){frames->sleeping_stacks, MAX_SLEEPING_STACKS});
    g_hash_table_insert(frames->sleeping_stacks, g_strdup(text), GUINT_TO_POINTER(id));
    return id;
}

static void find_symbols(const Kallsyms *kallsyms, GBytes *addresses, KernelChain *chain)
{
    size_t size;
    const uint64_t *address = g_bytes_get_data(addresses, &size);
    chain->count = MIN(size / sizeof *address, MAX_DEPTH);
    kallsyms_name_chain(kallsyms, address, chain->count, chain->symbols);
}

static char *join_names(const KernelChain *chain)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < chain->count; i++)
        g_string_append_c(g_string_append(names, chain->symbols[i].function), ' ');
    return g_string_free(names, FALSE);
}

char *kernel_frames_list(KernelFrames *frames, GBytes *addresses)
{
    const Kallsyms *kallsyms = load_kallsyms(frames);
    KernelChain chain = {.count = 0};
    if (kallsyms)
        find_symbols(kallsyms, addresses, &chain);
    return join_names(&chain);
}

/* A thread that was off its CPU may be sampled as it comes back, inside the scheduler. */
static OffCpuReason explain_return(const char *names)
{
    if (!scheduler_frames_switching(names))
        return OFF_CPU_NONE;
    if (!scheduler_frames_preempted(names))
        return OFF_CPU_WOKEN;
    return scheduler_frames_entered_itself(names) ? OFF_CPU_PREEMPTED : OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL;
}

static void find_transition(const char *names, Observation *observation)
{
    bool has_stack = observation->stack && observation->stack->end == BACKTRACE_COMPLETE;
    if (!has_stack && strstr(names, "execve"))
        observation->transition = TRANSITION_EXEC;
    if (!has_stack && strstr(names, "do_exit"))
        observation->transition = TRANSITION_EXIT;
}

static StackId name_running_stack(KernelFrames *frames, Observation *observation)
{
    const Kallsyms *kallsyms = load_kallsyms(frames);
    if (!kallsyms)
        return name_unseen_kernel(frames->interner);
    KernelChain chain;
    find_symbols(kallsyms, observation->kernel_addresses, &chain);
    g_autofree char *names = join_names(&chain);

    find_transition(names, observation);
    Evidence *evidence = &observation->evidence;
    evidence->by_perf_frames = evidence->perf_saw_it_return ? explain_return(names) : OFF_CPU_NONE;
    return evidence->by_perf_frames == OFF_CPU_PREEMPTED_OUTSIDE_SYSCALL
               ? 0
               : name_chain(frames->interner, &chain);
}

StackId kernel_frames_name(KernelFrames *frames, Observation *observation)
{
    if (observation->kernel_text) {
        find_transition(observation->kernel_text, observation);
        return name_sleeping_stack(frames, observation->kernel_text);
    }
    if (observation->kernel_addresses)
        return name_running_stack(frames, observation);
    return observation->hidden_kernel ? name_unseen_kernel(frames->interner) : 0;
}

void kernel_frames_forget(KernelFrames *frames)
{
    g_hash_table_remove_all(frames->sleeping_stacks);
}
