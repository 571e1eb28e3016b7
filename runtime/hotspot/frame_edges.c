#include "runtime/hotspot/frame_edges.h"

#include <glib.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t)
};

/* In these patterns a question mark is any byte. */
static const struct {
    const char *pattern;
    FrameEdge edge;
} edges[] = {
    {.pattern = "\x55"},                                                /* push rbp */
    {.pattern = "\x48\x8b\xec", .edge = {.depth = WORD}},               /* mov rbp, rsp */
    {.pattern = "\x48\x89\xe5", .edge = {.depth = WORD}},               /* likewise */
    {.pattern = "\x5d", .edge = {.depth = WORD, .has_saved_fp = true}}, /* pop rbp */
    {.pattern = "\xc3"},                                                /* ret */
    /* The poll for a safepoint before a return, from release 16 and then in earlier ones. */
    {.pattern = "\x49\x3b\xa7????\x0f\x87"},
    {.pattern = "\x49\x3b\x67?\x0f\x87"},
    {.pattern = "\x0f\x87????\xc3"},
    {.pattern = "\x4d\x8b\x97????\x41\x85\x02\xc3"},
    {.pattern = "\x49\xba????????\x41\x85\x02\xc3"},
    {.pattern = "\x41\x85\x02\xc3"},
    {.pattern = "\x85\x05????\xc3"},
};

static bool begins_with(Cursor code, const char *pattern)
{
    for (; *pattern; pattern++)
        if (cursor_u8(&code) != (uint8_t)*pattern && *pattern != '?')
            return false;
    return !code.failed;
}

/* What a `sub rsp` takes off; 0 for any other instruction. */
static uint64_t subtrahend(Cursor code)
{
    bool is_short = begins_with(code, "\x48\x83\xec"), is_long = begins_with(code, "\x48\x81\xec");
    cursor_take(&code, 3);
    return is_short ? cursor_u8(&code) : is_long ? cursor_u32(&code) : 0;
}

/* After checks that need no frame, a prologue is `push rbp; sub rsp`, or `sub rsp; mov [rsp+N], rbp`. */
static FrameEdge find_in_prologue(Cursor code, uint64_t frame_size, uint64_t prologue_left)
{
    if (subtrahend(code))
        return (FrameEdge){.depth = subtrahend(code) == frame_size - WORD ? 0 : WORD};
    if (begins_with(code, "\x48\x89\x6c\x24") || begins_with(code, "\x48\x89\xac\x24"))
        return (FrameEdge){.depth = frame_size - WORD};
    for (uint64_t left = prologue_left; left > 0 && cursor_take(&code, 1); left--)
        if (subtrahend(code))
            return (FrameEdge){0};
    return (FrameEdge){.depth = frame_size - WORD, .has_saved_fp = true};
}

bool frame_edge_find(Cursor code, uint64_t frame_size, uint64_t prologue_left, FrameEdge *edge)
{
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
        if (begins_with(code, edges[i].pattern)) {
            *edge = edges[i].edge;
            return true;
        }
    }
    *edge = find_in_prologue(code, frame_size, prologue_left);
    return prologue_left > 0;
}
