/* The recording's reader. Random bytes never pass a checksum, so the input is also packed as a chunk's
 * records. Whatever the reader yields must survive being written and read again. */
#include "recording/chunk.h"
#include "recording/reader.h"
#include "recording/record.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/memory_file.h"

#include <string.h>

typedef struct {
    EventSink sink;
    GByteArray *records;
    RecordHistory history;
} Copy;

static bool copy_event(EventSink *sink, const Event *event)
{
    Copy *copy = (Copy *)sink;
    /* Each reading of an unfinished file would add one. */
    if (event->type != EVENT_NOTE)
        record_append(copy->records, &copy->history, event);
    return true;
}

/* The file's events, as the records of one chunk. */
static GByteArray *read_file(const uint8_t *bytes, size_t size)
{
    g_auto(MemoryFile) file = memory_file_new(bytes, size);
    Copy copy = {.sink.accept = copy_event, .records = g_byte_array_new()};
    g_autoptr(GError) error = NULL;
    bool succeeded = reader_read_file(file.path, &copy.sink, &error);
    g_assert(succeeded == !error && succeeded == (copy.records->len > 0));
    return copy.records;
}

static GByteArray *read_chunks(const GByteArray *first, const uint8_t *second, size_t second_size)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    chunk_append_file_header(file);
    chunk_append(file, 0, first->data, first->len);
    chunk_append(file, 1, second, second_size);
    return read_file(file->data, file->len);
}

/* One id of each kind, so that short inputs have something to refer to. */
static GByteArray *opening_records(void)
{
    static const Event events[] = {
        {.type = EVENT_START, .start = {.architecture = "", .kernel_release = "", .target = ""}},
        {.type = EVENT_STRING, .string = {1, "main"}},
        {.type = EVENT_MODULE, .module = {1, "a.out", "/a.out", ""}},
        {.type = EVENT_FRAME, .frame = {.id = 1, .function = 1, .module = 1}},
        {.type = EVENT_STACK, .stack = {.id = 1, .frame = 1}},
        {.type = EVENT_PROCESS, .process = {.id = 1, .name = "a.out", .title = ""}},
        {.type = EVENT_THREAD, .thread = {.id = 1, .process = 1, .name = "a.out"}},
        {.type = EVENT_WAIT, .wait = {.id = 1}},
    };
    GByteArray *records = g_byte_array_new();
    RecordHistory history = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        record_append(records, &history, &events[i]);
    return records;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_byte_array_unref(read_file(data, size));

    g_autoptr(GByteArray) opening = opening_records();
    g_autoptr(GByteArray) once = read_chunks(opening, data, size);
    g_autoptr(GByteArray) twice = read_chunks(once, NULL, 0);
    g_assert(once->len == twice->len && memcmp(once->data, twice->data, once->len) == 0);
    return 0;
}
