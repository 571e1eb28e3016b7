#include "runtime/python/codes.h"

#include "base/cache.h"
#include "base/clock.h"

#include <string.h>

enum {
    CAPACITY = 16384,
    MAX_CACHED_BYTES = 32 << 20,
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR */
    /* Code that has lasted for a second is checked once for all the threads of a tick. */
    SETTLED_AGE_NS = NS_PER_S,
    SETTLED_TRUST_NS = 2 * NS_PER_MS,
    /* Before 3.12, a successor can have the same header, down to the addresses of its texts. So all is read
     * again whenever the code has grown older by this fraction. The first few readings may agree by chance,
     * however far apart they are. */
    REREAD_FRACTION = 16,
    CONVINCING_REREADS = 15,
};

/* What never changes in a code object. */
typedef struct {
    uint64_t name;
    uint64_t file;
    uint64_t lines;
    uint64_t bytecode; /* its object; from 3.11, when it follows the header, its number of instructions */
    uint32_t first_line;
    uint32_t first_traceable;
    uint32_t flags;
    uint32_t serial;
} CodeHeader;

typedef struct {
    PythonCode code;
    CodeHeader header;
    uint64_t first_seen_ns;
    uint64_t read_ns;
    uint64_t checked_ns;
    uint64_t rereads; /* that found the same code */
} KnownCode;

struct PythonCodes {
    PythonProcess *process;
    Cache known;
    size_t cached_bytes;
    uint64_t now_ns;
};

static size_t size_of(const KnownCode *known)
{
    return known ? g_bytes_get_size(known->code.bytecode) + g_bytes_get_size(known->code.lines) : 0;
}

static void free_known(void *data)
{
    KnownCode *known = data;
    g_ref_string_release(known->code.function);
    g_ref_string_release(known->code.file);
    g_bytes_unref(known->code.bytecode);
    g_bytes_unref(known->code.lines);
    g_free(known);
}

PythonCodes *python_codes_new(PythonProcess *process)
{
    PythonCodes codes = {.process = process, .known = cache_new(CAPACITY, free_known)};
    return g_memdup2(&codes, sizeof codes);
}

void python_codes_free(PythonCodes *codes)
{
    cache_free(codes->known);
    g_free(codes);
}

void python_codes_begin(PythonCodes *codes, uint64_t now_ns)
{
    codes->now_ns = now_ns;
    if (codes->cached_bytes > MAX_CACHED_BYTES / 2 || cache_trim(codes->known)) {
        g_hash_table_remove_all(codes->known.entries);
        codes->cached_bytes = 0;
    }
}

static bool read_header(PythonProcess *process, uint64_t address, CodeHeader *header)
{
    const PythonOffsets *at = &process->layout.at;
    PythonRecord object;
    if (!python_read_object(process, address, PYTHON_CODE, &object))
        return false;
    *header = (CodeHeader){
        .name = python_u64(&object, at->code_name),
        .file = python_u64(&object, at->code_file),
        .lines = python_u64(&object, at->code_lines),
        .bytecode = python_u64(&object, process->layout.minor >= 11 ? at->object_body : at->code_bytecode),
        .first_line = python_u32(&object, at->code_first_line),
        .first_traceable = at->code_first_traceable ? python_u32(&object, at->code_first_traceable) : 0,
        .flags = python_u32(&object, at->code_flags),
        .serial = at->code_serial ? python_u32(&object, at->code_serial) : 0,
    };
    return true;
}

static GBytes *read_bytecode(PythonProcess *process, uint64_t address, const CodeHeader *header)
{
    if (process->layout.minor < 11)
        return python_read_bytes(process, header->bytecode);
    return python_read_block(process, address + process->layout.at.code_bytecode, 2 * header->bytecode);
}

static KnownCode *read_code(PythonProcess *process, uint64_t address, const CodeHeader *header)
{
    g_autofree char *function = python_read_str(process, header->name);
    g_autofree char *file = python_read_str(process, header->file);
    g_autoptr(GBytes) lines = python_read_bytes(process, header->lines);
    g_autoptr(GBytes) bytecode = read_bytecode(process, address, header);
    CodeHeader after;
    if (!function || !file || !lines || !bytecode || !read_header(process, address, &after) ||
        memcmp(header, &after, sizeof after) != 0)
        return NULL;
    KnownCode known = {
        .header = *header,
        .code.function = g_ref_string_new_intern(function),
        .code.file = g_ref_string_new_intern(file),
        .code.bytecode = g_steal_pointer(&bytecode),
        .code.lines = g_steal_pointer(&lines),
        .code.first_line = header->first_line,
        .code.first_traceable = 2 * header->first_traceable,
        .code.is_generator = header->flags & GENERATOR_FLAGS,
    };
    return g_memdup2(&known, sizeof known);
}

static bool is_trusted(const KnownCode *known, uint64_t now_ns)
{
    bool is_settled = known->checked_ns - known->first_seen_ns >= SETTLED_AGE_NS;
    return now_ns - known->checked_ns <= (is_settled ? SETTLED_TRUST_NS : 0);
}

static bool is_due_for_rereading(const KnownCode *known, uint64_t now_ns)
{
    return !known->header.serial &&
           (known->rereads < CONVINCING_REREADS ||
            now_ns - known->read_ns > (known->read_ns - known->first_seen_ns) / REREAD_FRACTION);
}

static bool is_same_code(const PythonCode *a, const PythonCode *b)
{
    return a->function == b->function && a->file == b->file && g_bytes_equal(a->lines, b->lines);
}

const PythonCode *python_codes_get(PythonCodes *codes, uint64_t address)
{
    KnownCode *known = cache_get(codes->known, address);
    if (known && is_trusted(known, codes->now_ns))
        return &known->code;
    CodeHeader header;
    if (!read_header(codes->process, address, &header))
        return NULL;
    bool looks_same = known && memcmp(&header, &known->header, sizeof header) == 0;
    if (looks_same && !is_due_for_rereading(known, codes->now_ns)) {
        known->checked_ns = codes->now_ns;
        return &known->code;
    }
    bool has_room = codes->cached_bytes <= MAX_CACHED_BYTES;
    KnownCode *fresh = has_room ? read_code(codes->process, address, &header) : NULL;
    if (!fresh)
        return NULL;
    fresh->first_seen_ns = codes->now_ns;
    /* A branch, since GCC 14.2 reads through the pointer in `flag ? pointer->count + 1 : 1` in any case. */
    if (looks_same && is_same_code(&known->code, &fresh->code)) {
        fresh->first_seen_ns = known->first_seen_ns;
        fresh->rereads = known->rereads + 1;
    }
    fresh->read_ns = fresh->checked_ns = codes->now_ns;
    codes->cached_bytes += size_of(fresh) - size_of(known);
    g_hash_table_insert(codes->known.entries, GSIZE_TO_POINTER(address), fresh);
    return &fresh->code;
}
