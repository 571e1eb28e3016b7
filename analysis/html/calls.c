#include "analysis/html/calls.h"

#include "analysis/export/json_stream.h"
#include "analysis/render/words.h"

typedef struct {
    uintptr_t caller; /* a call's number */
    uintptr_t callee; /* a function's */
} PageCall;

Calls calls_init(StableNames *names)
{
    return (Calls){names, path_init(), REGISTRY_OF(Function),
                   registry_new(sizeof(PageCall), sizeof(PageCall))};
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

guint calls_add(Calls *calls, const Row *row)
{
    path_follow(&calls->path, row);
    guint call = 0;
    for (guint i = 0; i < calls->path.depth; i++)
        call = 1 + registry_number(calls->calls,
                                   &(PageCall){call, function_number(calls, calls->path.frames[i])});
    return call;
}

static void write_function(FILE *out, const Function *function)
{
    const char *name = name_or_placeholder(function->key.name);
    g_autofree char *label = short_function_name(name);
    json_stream_text(out, "{\"name\":", name);
    json_stream_text(out, ",\"label\":", label);
    json_stream_text(out, ",\"module\":", function->key.module);
    json_stream_text(out, ",\"file\":", function->frame->file);
    fprintf(out, ",\"kernel\":%s}", function->frame->flags & FRAME_KERNEL ? "true" : "false");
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
