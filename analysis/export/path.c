#include "analysis/export/path.h"

#include "analysis/tables/stack_costs.h"

static const Module kernel = {.name = "[kernel]", .path = "", .build_id = ""};

typedef struct {
    const char *key;
    Frame frame;
} WaitChannel;

Path path_init(void)
{
    return (Path){.wait_channels = REGISTRY_OF(WaitChannel)};
}

void path_clear(Path *path)
{
    g_free(path->frames);
    registry_free(path->wait_channels);
}

static void append_stack(Path *path, const Stack *stack)
{
    path->depth += stack->depth;
    path->frames = g_renew(const Frame *, path->frames, path->depth);
    for (guint i = path->depth; stack; stack = stack->caller)
        path->frames[--i] = stack->frame;
}

static void append_wait_channel(Path *path, const char *name)
{
    const WaitChannel wanted = {name,
                                {.flags = FRAME_KERNEL, .function = name, .module = &kernel, .file = ""}};
    const WaitChannel *channel = registry_item(path->wait_channels, &wanted);
    append_stack(path, &(Stack){.depth = 1, .frame = &channel->frame});
}

void path_follow(Path *path, const Row *row)
{
    path->depth = 0;
    if (!thread_is_kernel(row->thread) || !row->kernel_stack)
        append_stack(path, scope_stack((Scope){0}, &(Row){.stack = row->stack}).outer);
    path->user_depth = path->depth;
    if (row->kernel_stack)
        append_stack(path, row->kernel_stack);
    else if (row->wait && *row->wait->wchan)
        append_wait_channel(path, row->wait->wchan);
}
