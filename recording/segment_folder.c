#include "recording/segment_folder.h"

#include "base/clock.h"
#include "base/error.h"
#include "recording/checker.h"
#include "recording/fields.h"
#include "recording/joiner.h"
#include "recording/progress.h"
#include "recording/reader.h"

#include <inttypes.h>

#define SEGMENT_PREFIX "segment-"

/* Gets what the joiner makes of the segments. Each was checked alone, and has to be checked again as a part.
 */
typedef struct {
    EventSink sink;
    EventSink *output;
    Checker *checker;
    const char *fault; /* that ended the stream */
    bool is_refused;   /* by the output */
    bool has_started;
    GArray *last_samples; /* SampleEvent, by thread id */
    uint64_t latest_ns;
} JoinedStream;

/* Gets the segments, and moves each to its place in time. */
typedef struct {
    EventSink sink;
    Joiner *joiner;
    JoinedStream joined;
    const Field *time_fields[EVENT_TYPE_COUNT];
    uint64_t unix_time_ns; /* of the first START */
    ProgressEvent before;  /* the totals at which the segment begins */
    ProgressEvent totals;  /* the latest */
    uint64_t missing_ns;
    uint64_t number;       /* of the segment being read */
    uint64_t whole_number; /* of the last one that had END */
} FolderReader;

char *segment_name(uint64_t number)
{
    return g_strdup_printf(SEGMENT_PREFIX "%08" PRIu64 ".data", number);
}

uint64_t segment_number(const char *name)
{
    if (!g_str_has_prefix(name, SEGMENT_PREFIX))
        return 0;
    uint64_t number = g_ascii_strtoull(name + strlen(SEGMENT_PREFIX), NULL, 10);
    g_autofree char *exact = segment_name(number);
    return g_str_equal(name, exact) && number < INT64_MAX ? number : 0;
}

static int lower_first(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static GArray *list_numbers(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        uint64_t number = segment_number(name);
        if (number)
            g_array_append_val(numbers, number);
    }
    g_array_sort(numbers, lower_first);
    return numbers;
}

bool segment_folder_exists(const char *path)
{
    g_autoptr(GArray) numbers = list_numbers(path);
    return numbers->len > 0;
}

static bool accept_joined(EventSink *sink, const Event *event)
{
    JoinedStream *joined = (JoinedStream *)sink;
    if (event->type == EVENT_START && joined->has_started)
        return true;
    if (joined->fault || joined->is_refused || (joined->fault = checker_check(joined->checker, event)))
        return false;
    joined->has_started = true;
    if (event->type == EVENT_SAMPLE) {
        g_array_set_size(joined->last_samples, MAX(joined->last_samples->len, event->sample.thread + 1));
        g_array_index(joined->last_samples, SampleEvent, event->sample.thread) = event->sample;
        joined->latest_ns = MAX(joined->latest_ns, event->sample.time_ns);
    }
    joined->is_refused = !joined->output->accept(joined->output, event);
    return !joined->is_refused;
}

/* Else they would seem to wait throughout the gap. */
static void end_threads(JoinedStream *joined, uint64_t time_ns)
{
    for (ThreadId id = 1; id < joined->last_samples->len; id++) {
        SampleEvent last = g_array_index(joined->last_samples, SampleEvent, id);
        SampleEvent gone = {
            .thread = id,
            .time_ns = time_ns,
            .state = SAMPLE_GONE,
            .still_ns = last.state == SAMPLE_BLOCKED ? time_ns - last.time_ns : 0,
        };
        if (last.thread && last.state != SAMPLE_GONE)
            accept_joined(&joined->sink, &(Event){.type = EVENT_SAMPLE, .sample = gone});
    }
}

/* A segment that was cut has samples after its last PROGRESS. */
static void include_last_samples(FolderReader *reader)
{
    reader->totals.time_ns = MAX(reader->totals.time_ns, reader->joined.latest_ns);
}

static void skip_gap(FolderReader *reader, uint64_t unix_time_ns)
{
    include_last_samples(reader);
    end_threads(&reader->joined, reader->totals.time_ns);
    joiner_note_gap(reader->joiner);
    uint64_t reached_ns = reader->unix_time_ns + reader->totals.time_ns;
    uint64_t gap_ns = MIN(unix_time_ns - MIN(unix_time_ns, reached_ns), CHECKER_MAX_TIME_NS);
    reader->totals.time_ns += gap_ns;
    reader->totals.paused_ns += gap_ns;
    reader->missing_ns += gap_ns;
}

static void start_segment(FolderReader *reader, StartEvent *start)
{
    if (!reader->joined.has_started)
        reader->unix_time_ns = start->unix_time_ns;
    else if (!(start->flags & START_CONTINUES) || reader->number != reader->whole_number + 1)
        skip_gap(reader, start->unix_time_ns);
    reader->before = reader->totals;
    start->flags &= ~(START_BY_WATCH | START_CONTINUES);
}

static bool accept_event(EventSink *sink, const Event *original)
{
    FolderReader *reader = (FolderReader *)sink;
    Event event = *original;
    const Field *time = reader->time_fields[event.type];
    if (time)
        field_set_number(time, &event, field_number(time, &event) + reader->before.time_ns);
    if (event.type == EVENT_START)
        start_segment(reader, &event.start);
    if (event.type == EVENT_PROGRESS || event.type == EVENT_END)
        reader->totals = event.progress = progress_after(&reader->before, &original->progress);
    if (event.type == EVENT_END)
        reader->whole_number = reader->number;
    return event.type == EVENT_END ||
           joiner_sink(reader->joiner)->accept(joiner_sink(reader->joiner), &event);
}

G_GNUC_PRINTF(2, 3) static void send_note(EventSink *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    output->accept(output, &(Event){.type = EVENT_NOTE, .note.text = text});
}

static void finish(FolderReader *reader, const GError *unread)
{
    JoinedStream *joined = &reader->joined;
    if (reader->missing_ns)
        send_note(joined->output, "%.1f s are left out, in which no watch wrote to the folder.",
                  (double)reader->missing_ns / NS_PER_S);
    if (unread)
        send_note(joined->output, "A segment is left out: %s.", unread->message);
    include_last_samples(reader);
    accept_joined(&joined->sink, &(Event){.type = EVENT_END, .progress = reader->totals});
    if (joined->fault)
        send_note(joined->output, "The later segments do not fit these (%s); report each of them by itself.",
                  joined->fault);
}

/* Keeps the first error. A segment that the watch has deleted meanwhile is none. */
static void read_segment(FolderReader *reader, const char *folder, struct stat *status, GError **error)
{
    g_autofree char *name = segment_name(reader->number);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) failure = NULL;
    struct stat file;
    bool is_first = !reader->joined.has_started;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    if (!reader_read_segment(path, &reader->sink, &file, &failure)) {
        if (!*error && g_file_test(path, G_FILE_TEST_EXISTS))
            *error = g_steal_pointer(&failure);
    } else if (is_first) {
        *status = file;
    } else {
        status->st_mode |= file.st_mode | (file.st_uid == status->st_uid ? 0 : S_IWOTH);
    }
}

bool segment_folder_read(const char *path, EventSink *sink, struct stat *status, GError **error)
{
    g_autoptr(GArray) numbers = list_numbers(path);
    g_autoptr(Checker) checker = checker_new();
    g_autoptr(GArray) last_samples = g_array_new(FALSE, TRUE, sizeof(SampleEvent));
    FolderReader reader = {
        .sink.accept = accept_event,
        .joined = {.sink.accept = accept_joined,
                   .output = sink,
                   .checker = checker,
                   .last_samples = last_samples},
    };
    g_autoptr(Joiner) joiner = reader.joiner = joiner_new(&reader.joined.sink);
    for (EventType type = EVENT_START; (int)type < EVENT_TYPE_COUNT; type++)
        reader.time_fields[type] = fields_time(type);

    g_autoptr(GError) unread = NULL;
    for (guint i = 0; i < numbers->len && !reader.joined.fault && !reader.joined.is_refused; i++) {
        reader.number = g_array_index(numbers, uint64_t, i);
        read_segment(&reader, path, status, &unread);
    }
    if (!reader.joined.has_started)
        return unread ? error_fail(error, "%s", unread->message)
                      : error_fail(error,
                                   "%s has no segment that can be read; name the --dir of a `wallprof watch`",
                                   path);
    finish(&reader, unread);
    return true;
}
