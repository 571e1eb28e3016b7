#include "recording/reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "recording/checker.h"
#include "recording/chunk.h"
#include "recording/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef enum {
    READ_OK,
    READ_EXHAUSTED, /* the file has no further whole chunk */
    READ_DAMAGED,
    READ_REFUSED, /* by the sink */
} ReadOutcome;

typedef struct {
    const char *path;
    FILE *file;
    EventSink *sink;
    Checker *checker;

    uint32_t chunk_number;
    uint64_t chunk_offset;
    const char *fault; /* with READ_DAMAGED */
    bool may_be_cut;   /* and the sink is not told if it is */
    bool started;
    bool ended;
    uint64_t progress_ns;
} Reader;

/* What people are likely to pass by mistake. */
static const struct {
    const char *magic;
    const char *advice;
} other_formats[] = {
    {"PERFILE2", "it was written by perf, so use `perf report`"},
    {"\177ELF", "it is a program; to profile it, put `wallprof --` before it"},
    {"\037\213", "it is compressed with gzip; if it holds a recording, unpack it first"},
    {"\050\265\057\375", "it is compressed with zstd; if it holds a recording, unpack it first"},
};

static bool fail_to_read(const char *path, int error_number, GError **error)
{
    const char *fix = "check the path";
    if (error_number == ENOENT)
        fix = "name a recording, or make one with `wallprof record`";
    else if (error_number == EISDIR)
        fix = "name the recording in it, such as wallprof.data";
    else if (error_number == EACCES)
        fix = "a recording is private to the user who made it, so read it as that user or chown it";
    return error_fail(error, "cannot read %s: %s; %s", path, g_strerror(error_number), fix);
}

static bool fail_as_foreign(const char *path, const char *header, size_t size, GError **error)
{
    const char *advice = size == 0 ? "it is empty; make one with `wallprof record`"
                                   : "name a file that `wallprof record` wrote";
    for (size_t i = 0; i < G_N_ELEMENTS(other_formats); i++)
        if (g_str_has_prefix(header, other_formats[i].magic))
            advice = other_formats[i].advice;
    return error_fail(error, "%s is not a wallprof recording: %s", path, advice);
}

static bool fail_as_cut(const char *path, GError **error)
{
    return error_fail(error, "%s is cut before its first chunk ends; copy or record it again", path);
}

static bool read_file_header(const char *path, FILE *file, GError **error)
{
    char header[FORMAT_HEADER_SIZE + 1] = {0};
    size_t size = fread(header, 1, FORMAT_HEADER_SIZE, file);
    if (ferror(file))
        return fail_to_read(path, errno, error);
    if (!g_str_has_prefix(header, FORMAT_MAGIC))
        return fail_as_foreign(path, header, size, error);
    if (size < FORMAT_HEADER_SIZE)
        return fail_as_cut(path, error);

    Cursor cursor = cursor_over(header + FORMAT_MAGIC_SIZE, sizeof(uint32_t));
    uint32_t version = cursor_u32(&cursor);
    if (version == 0)
        return error_fail(error, "%s is damaged: it has no format version; copy or record it again", path);
    if (version > FORMAT_VERSION)
        return error_fail(
            error, "%s has the newer format version %u, and this wallprof reads version %d; upgrade wallprof",
            path, version, FORMAT_VERSION);
    return true;
}

static ReadOutcome read_bytes(Reader *reader, uint8_t *bytes, size_t size)
{
    if (fread(bytes, 1, size, reader->file) == size)
        return READ_OK;
    if (!ferror(reader->file))
        return READ_EXHAUSTED;
    reader->fault = g_strerror(errno);
    return READ_DAMAGED;
}

static ReadOutcome yield_event(Reader *reader, const Event *event)
{
    reader->fault = checker_check(reader->checker, event);
    if (reader->fault)
        return READ_DAMAGED;
    reader->started = true;
    reader->ended = event->type == EVENT_END;
    if (event->type == EVENT_PROGRESS)
        reader->progress_ns = event->progress.time_ns;
    return reader->sink->accept(reader->sink, event) ? READ_OK : READ_REFUSED;
}

static ReadOutcome yield_records(Reader *reader, Cursor records)
{
    RecordHistory history = {0};
    ReadOutcome outcome = READ_OK;
    while (outcome == READ_OK && records.left > 0 && !reader->ended) {
        const Event *event;
        reader->fault = record_read(&records, &history, &event);
        if (reader->fault)
            return READ_DAMAGED;
        if (event)
            outcome = yield_event(reader, event);
    }
    return outcome;
}

static ReadOutcome read_chunk(Reader *reader)
{
    uint8_t bytes[CHUNK_HEADER_SIZE];
    ReadOutcome outcome = read_bytes(reader, bytes, sizeof bytes);
    if (outcome != READ_OK)
        return outcome;
    ChunkHeader header;
    reader->fault = chunk_parse_header(bytes, reader->chunk_number++, &header);
    if (reader->fault)
        return READ_DAMAGED;

    g_autofree uint8_t *packed = g_malloc(MAX(header.packed_size, 1));
    g_autofree uint8_t *records = g_malloc(MAX(header.size, 1));
    outcome = read_bytes(reader, packed, header.packed_size);
    if (outcome != READ_OK)
        return outcome;
    reader->fault = chunk_unpack(&header, packed, records);
    if (reader->fault)
        return READ_DAMAGED;

    outcome = yield_records(reader, cursor_over(records, header.size));
    if (outcome == READ_OK)
        reader->chunk_offset += CHUNK_HEADER_SIZE + header.packed_size;
    return outcome;
}

/* Tells the sink, or if it has nothing yet the caller, why the file ends early. */
static bool report_early_end(const Reader *reader, bool damaged, GError **error)
{
    if (!reader->started && !damaged)
        return fail_as_cut(reader->path, error);
    if (!reader->started)
        return error_fail(error, "%s is damaged: %s; copy or record it again", reader->path, reader->fault);

    if (!damaged && reader->may_be_cut)
        return true;

    double seconds = (double)reader->progress_ns / NS_PER_S;
    g_autofree char *text =
        damaged
            ? g_strdup_printf("The recording is damaged at byte %" PRIu64 " (%s), so only its first %.1f s "
                              "are shown; copy or record it again for the rest.",
                              reader->chunk_offset, reader->fault, seconds)
            : g_strdup_printf("The recording is cut after %.1f s: wallprof was killed or is still recording, "
                              "the disk filled up, or the copy is incomplete.",
                              seconds);
    reader->sink->accept(reader->sink, &(Event){.type = EVENT_NOTE, .note.text = text});
    return true;
}

static bool read_path(const char *path, bool may_be_cut, EventSink *sink, struct stat *status, GError **error)
{
    g_autoptr(FILE) file = fd_open_input(path);
    path = g_str_equal(path, "-") ? "standard input" : path;
    if (file && isatty(fileno(file)))
        return error_fail(error, "cannot read %s: it is a terminal; name a recording, or pipe one in", path);
    if (!file || fstat(fileno(file), status) != 0)
        return fail_to_read(path, errno, error);
    if (!read_file_header(path, file, error))
        return false;

    g_autoptr(Checker) checker = checker_new();
    Reader reader = {
        .path = path,
        .file = file,
        .sink = sink,
        .checker = checker,
        .may_be_cut = may_be_cut,
        .chunk_offset = FORMAT_HEADER_SIZE,
    };
    ReadOutcome outcome = READ_OK;
    while (outcome == READ_OK && !reader.ended)
        outcome = read_chunk(&reader);
    if (outcome == READ_OK || outcome == READ_REFUSED)
        return true;
    return report_early_end(&reader, outcome == READ_DAMAGED, error);
}

bool reader_read_file(const char *path, EventSink *sink, GError **error)
{
    return read_path(path, false, sink, &(struct stat){0}, error);
}

bool reader_read_and_stat(const char *path, EventSink *sink, struct stat *status, GError **error)
{
    return read_path(path, false, sink, status, error);
}

bool reader_read_segment(const char *path, EventSink *sink, struct stat *status, GError **error)
{
    return read_path(path, true, sink, status, error);
}
