#include "analysis/html/calls.h"

#include "analysis/export/json_stream.h"
#include "analysis/render/words.h"

typedef struct {
    uintptr_t caller; /* a call's number */
    uintptr_t callee; /* a function's */
} PageCall;

Calls calls_init(StableNames *names)
{
    return (Calls){
        .names = names,
        .path = path_init(),
        .functions = REGISTRY_OF(Function),
        .calls = registry_new(sizeof(PageCall), sizeof(PageCall)),
    };
}

void calls_clear(Calls *calls)
{
    registry_free(calls->calls);
    registry_free(calls->functions);
    path_clear(&calls->path);
}

static guint function_number(Calls *calls, const Frame *frame)
{
    Function function = function_of(frame);
    if (calls->names) {
        function.key.name = stable_name_of(calls->names, frame);
        function.key.module = stable_text(calls->names, frame->flags & FRAME_KERNEL ? "[kernel]" : "");
    }
    return registry_number(calls->functions, &function);
}

static guint program_number(Calls *calls, const Process *process)
{
    static const Frame nowhere = {.file = "", .language = ""};
    return registry_number(calls->functions, &(Function){.key = {.name = process->name}, .frame = &nowhere});
}

static guint call_number(Calls *calls, guint caller, guint function)
{
    return 1 + registry_number(calls->calls, &(PageCall){.caller = caller, .callee = function});
}

guint calls_add(Calls *calls, const Row *row)
{
    path_follow(&calls->path, row);
    guint call =
        calls->names_programs ? call_number(calls, 0, program_number(calls, row->thread->process)) : 0;
    for (guint i = 0; i < calls->path.depth; i++)
        call = call_number(calls, call, function_number(calls, calls->path.frames[i]));
    return call;
}

static void write_function(FILE *out, const Function *function)
{
    const Frame *frame = function->frame;
    bool is_program = !function->key.module;
    const char *name = name_or_placeholder(function->key.name);
    g_autofree char *label = is_program ? g_strdup(name) : short_function_name(name);
    json_stream_text(out, "{\"name\":", name);
    json_stream_text(out, ",\"label\":", label);
    json_stream_text(out, ",\"module\":", function->key.module ?: "");
    json_stream_text(out, ",\"file\":", frame->file);
    json_stream_text(out, ",\"language\":", frame->origin ? frame->language : "");
    json_stream_flag(out, ",\"program\":", is_program);
    json_stream_flag(out, ",\"kernel\":", frame->flags & FRAME_KERNEL);
    fputc('}', out);
}

void calls_write(FILE *out, const Calls *calls)
{
    fputs(",\"functions\":[", out);
    for (guint i = 0; i < registry_size(calls->functions); i++) {
        fputs(json_stream_comma(i), out);
        write_function(out, registry_at(calls->functions, i));
    }
    fputs("],\"callers\":[-1", out);
    for (guint i = 0; i < registry_size(calls->calls); i++)
        fprintf(out, ",%u", (guint)((const PageCall *)registry_at(calls->calls, i))->caller);
    fputs("],\"callees\":[-1", out);
    for (guint i = 0; i < registry_size(calls->calls); i++)
        fprintf(out, ",%u", (guint)((const PageCall *)registry_at(calls->calls, i))->callee);
    fputc(']', out);
}
