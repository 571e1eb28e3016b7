/* The prologues and epilogues that HotSpot's compilers write for x86-64, where a frame is not whole. */
#pragma once

#include "base/cursor.h"

enum {
    FRAME_EDGE_REACH = 128 /* how much code is looked at */
};

typedef struct {
    uint64_t depth;    /* from sp to the return address */
    bool has_saved_fp; /* so that the caller's rbp is the word below that, and not the register */
} FrameEdge;

/* `code` begins at the next instruction to run. `frame_size` counts the return address, and `prologue_left`
 * is the distance to where the frame is complete. False if nothing shows it to be at an edge. */
bool frame_edge_find(Cursor code, uint64_t frame_size, uint64_t prologue_left, FrameEdge *edge);
