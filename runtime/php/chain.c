#include "runtime/php/chain.h"

#include <string.h>

enum {
    MAX_DEPTH = 2048,
    BLOCK_SIZE = 4096, /* never more than a page, so it is mapped or not as a whole */
    FRAME_SIZE = 56,   /* as far as its last field that we read */

    CALL_TOP = 1 << 17,
    TYPE_MASK = 0xff,
    TYPE_OBJECT = 8,
};

/* Frames lie side by side. So reading a block of them takes few reads, and gets a caller and its callee at
 * nearly the same moment. */
typedef struct {
    const PhpProcess *process;
    uint64_t start; /* 0 if nothing is read */
    uint8_t bytes[BLOCK_SIZE];
} FrameBlock;

static bool read_frame(FrameBlock *block, uint64_t address, PhpRecord *record)
{
    size_t offset = address % BLOCK_SIZE;
    uint64_t start = address - offset;
    if (offset > BLOCK_SIZE - FRAME_SIZE)
        return php_read_record(block->process, address, record) >= FRAME_SIZE;
    if (!start || address % sizeof(uint64_t) != 0)
        return false;
    if (block->start != start &&
        address_space_read(block->process->space, start, block->bytes, BLOCK_SIZE) != BLOCK_SIZE)
        return false;
    block->start = start;
    memcpy(record->bytes, block->bytes + offset, FRAME_SIZE);
    return true;
}

static PhpFrame parse_frame(const PhpLayout *layout, uint64_t address, const PhpRecord *record)
{
    return (PhpFrame){
        .address = address,
        .function = php_field(record, layout->frame_function, 8),
        .instruction = php_field(record, layout->frame_instruction, 8),
        .is_called_from_c = php_field(record, layout->frame_flags, 4) & CALL_TOP,
    };
}

/* One frame without a function stands for all the generators in `yield from`. It has the outermost, and each
 * leads to the next, as far as the one that runs, which is already in `frames`. */
static bool add_delegating(FrameBlock *block, uint64_t generator, GArray *frames)
{
    const PhpLayout *layout = block->process->layout;
    for (size_t place = frames->len; place > 0 && frames->len < MAX_DEPTH;) {
        PhpRecord record;
        if (!php_read_record(block->process, generator, &record))
            return false;
        uint64_t address = php_field(&record, layout->generator_frame, 8);
        if (address == g_array_index(frames, PhpFrame, place - 1).address) {
            for (size_t i = place - 1; i < frames->len - 1; i++) {
                g_array_index(frames, PhpFrame, i).is_called_from_c = false;
                g_array_index(frames, PhpFrame, i).is_delegate = true;
            }
            return true;
        }
        generator = php_field(&record, layout->generator_delegate, 8);
        if (!read_frame(block, address, &record))
            return false;
        PhpFrame frame = parse_frame(layout, address, &record);
        g_array_insert_val(frames, place, frame);
    }
    return false;
}

PhpChainEnd php_chain_read(const PhpProcess *process, GArray *frames)
{
    const PhpLayout *layout = process->layout;
    FrameBlock block; /* too large to clear each time */
    block.process = process;
    block.start = 0;
    g_array_set_size(frames, 0);

    PhpRecord record = {0};
    uint64_t address = peek_word(process->space, process->globals + layout->globals_frame);
    /* A circle comes back to the landmark, which moves on at each power of two. */
    for (uint64_t steps = 1, landmark = 0; address; steps++) {
        if (steps > MAX_DEPTH || frames->len >= MAX_DEPTH)
            return PHP_CHAIN_TOO_DEEP;
        if (address == landmark || !read_frame(&block, address, &record))
            return PHP_CHAIN_BROKEN;
        landmark = steps & (steps - 1) ? landmark : address;
        PhpFrame frame = parse_frame(layout, address, &record);
        if (frame.function)
            g_array_append_val(frames, frame);
        else if ((php_field(&record, layout->frame_flags, 4) & TYPE_MASK) == TYPE_OBJECT &&
                 !add_delegating(&block, php_field(&record, layout->frame_object, 8), frames))
            return PHP_CHAIN_BROKEN;
        address = php_field(&record, layout->frame_caller, 8);
    }
    /* A call that is still being prepared has no caller either. */
    bool has_root = !frames->len || g_array_index(frames, PhpFrame, frames->len - 1).is_called_from_c;
    return has_root ? PHP_CHAIN_WHOLE : PHP_CHAIN_BROKEN;
}
