#include "runtime/python/chain.h"

#include <string.h>

enum {
    MAX_DEPTH = 2048,
    BLOCK_SIZE = 4096, /* never more than a page, so it is mapped or not as a whole */
    BLOCK_COUNT = 4,
    FRAME_SIZE = 80,  /* from 3.11, as far as its last field that we read */
    CFRAME_SIZE = 24, /* likewise */

    MAX_OWNER = 4,
};

/* From 3.11 frames lie side by side, and what marks their runs is on the C stack. So reading whole blocks
 * takes few reads, and gets a caller and its callee at nearly the same moment. */
typedef struct {
    const PythonProcess *process;
    size_t reads;
    uint64_t starts[BLOCK_COUNT];
    uint8_t bytes[BLOCK_COUNT][BLOCK_SIZE];
} Blocks;

static const uint8_t *block_at(Blocks *blocks, uint64_t start)
{
    for (size_t i = 0; i < MIN(blocks->reads, BLOCK_COUNT); i++)
        if (blocks->starts[i] == start)
            return blocks->bytes[i];
    size_t i = blocks->reads++ % BLOCK_COUNT;
    bool is_read =
        address_space_read(blocks->process->space, start, blocks->bytes[i], BLOCK_SIZE) == BLOCK_SIZE;
    blocks->starts[i] = is_read ? start : 0;
    return is_read ? blocks->bytes[i] : NULL;
}

static bool read_in_blocks(Blocks *blocks, uint64_t address, size_t size, PythonRecord *record)
{
    if (!peek_is_pointer(address))
        return false;
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % BLOCK_SIZE;
        const uint8_t *block = block_at(blocks, address + done - offset);
        if (!block)
            return false;
        part = MIN(size - done, BLOCK_SIZE - offset);
        memcpy(record->bytes + done, block + offset, part);
    }
    return true;
}

static bool read_frame(Blocks *blocks, uint64_t address, PythonRecord *record)
{
    const PythonLayout *layout = &blocks->process->layout;
    if (layout->minor < 11)
        return python_read_record(blocks->process, address, record);
    return read_in_blocks(blocks, address, FRAME_SIZE, record) &&
           python_u8(record, layout->at.frame_owner) <= MAX_OWNER;
}

PythonFrame python_parse_frame(const PythonLayout *layout, uint64_t address, const PythonRecord *record)
{
    const PythonOffsets *at = &layout->at;
    return (PythonFrame){
        .address = address,
        .code = python_untag(python_u64(record, at->frame_code)),
        .instruction = layout->minor >= 11 ? python_u64(record, at->frame_instruction)
                                           : python_u32(record, at->frame_instruction),
        .copy = at->frame_copy ? python_u32(record, at->frame_copy) : 0,
        .begins_run = layout->minor < 11,
    };
}

static bool is_marker(const PythonLayout *layout, const PythonRecord *record)
{
    return layout->first_marker_owner &&
           python_u8(record, layout->at.frame_owner) >= layout->first_marker_owner;
}

static void end_run(GArray *frames, uint64_t stack_address)
{
    PythonFrame *last = frames->len ? &g_array_index(frames, PythonFrame, frames->len - 1) : NULL;
    if (last && !last->begins_run) {
        last->begins_run = true;
        last->stack_address = stack_address;
    }
}

/* In 3.11 each run has a cframe, which leads to its innermost frame and to the cframe of the run before. */
static bool leave_cframe(Blocks *blocks, uint64_t *cframe, uint64_t caller)
{
    const PythonOffsets *at = &blocks->process->layout.at;
    PythonRecord record = {0};
    if (!read_in_blocks(blocks, *cframe, CFRAME_SIZE, &record))
        return false;
    *cframe = python_u64(&record, at->cframe_previous);
    return !caller || (read_in_blocks(blocks, *cframe, CFRAME_SIZE, &record) &&
                       python_u64(&record, at->cframe_frame) == caller);
}

ChainEnd python_chain_read(const PythonProcess *process, uint64_t state, GArray *frames)
{
    const PythonLayout *layout = &process->layout;
    const PythonOffsets *at = &layout->at;
    Blocks blocks; /* too large to clear each time */
    blocks.process = process;
    blocks.reads = 0;
    g_array_set_size(frames, 0);

    PythonRecord record = {0};
    uint64_t address = python_read_word(process, state + at->thread_frame), cframe = address;
    if (at->cframe_previous) {
        if (!read_in_blocks(&blocks, cframe, CFRAME_SIZE, &record))
            return CHAIN_BROKEN;
        address = python_u64(&record, at->cframe_frame);
    }
    /* A circle comes back to the landmark, which moves on at each power of two. */
    for (uint64_t steps = 1, landmark = 0; address; steps++) {
        if (steps > MAX_DEPTH)
            return CHAIN_TOO_DEEP;
        if (address == landmark || !read_frame(&blocks, address, &record))
            return CHAIN_BROKEN;
        landmark = steps & (steps - 1) ? landmark : address;
        if (is_marker(layout, &record)) {
            end_run(frames, address);
        } else {
            PythonFrame frame = python_parse_frame(layout, address, &record);
            g_array_append_val(frames, frame);
        }
        address = python_u64(&record, at->frame_caller);
        if (at->frame_is_entry && python_u8(&record, at->frame_is_entry)) {
            end_run(frames, cframe);
            if (!leave_cframe(&blocks, &cframe, address))
                return CHAIN_BROKEN;
        }
    }
    bool has_root = !frames->len || g_array_index(frames, PythonFrame, frames->len - 1).begins_run;
    return has_root ? CHAIN_WHOLE : CHAIN_BROKEN;
}

bool python_chain_is_unmoved(const PythonProcess *process, const PythonFrame *frame)
{
    PythonRecord record;
    if (!python_read_record(process, frame->address, &record))
        return false;
    PythonFrame now = python_parse_frame(&process->layout, frame->address, &record);
    return now.code == frame->code && now.instruction == frame->instruction;
}
