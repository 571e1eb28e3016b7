/* Every view and export, on whatever stream the checker lets through. The input is not a file but a list of
 * choices, so that most of it becomes valid events. */
#include "analysis/diff/render.h"
#include "analysis/export/formats.h"
#include "analysis/render/views/views.h"
#include "base/cursor.h"
#include "base/fd.h"
#include "recording/checker.h"
#include "recording/fields.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Cursor choices;
    GStringChunk *texts;
    uint32_t defined[EVENT_TYPE_COUNT];
    uint64_t now_ns;
} Source;

/* Small, or scaled up to the largest times that a file may hold. */
static uint64_t choose_number(Source *source)
{
    uint8_t first = cursor_u8(&source->choices);
    return first < 128 ? first : (uint64_t)cursor_u8(&source->choices) << (first % 52);
}

static const char *choose_text(Source *source)
{
    size_t length = cursor_u8(&source->choices) % 32;
    const char *text = (const char *)cursor_take(&source->choices, length);
    return text ? g_string_chunk_insert_len(source->texts, text, (gssize)length) : "";
}

static Event choose_fields(Source *source, EventType type)
{
    Event event = {.type = type};
    FieldList list = fields_of(type);
    for (const Field *field = list.fields; field < list.fields + list.count; field++) {
        if (field->encoding == FIELD_TEXT)
            field_set_text(field, &event, choose_text(source));
        else if (field->refers_to)
            field_set_number(field, &event,
                             cursor_u8(&source->choices) % (source->defined[field->refers_to] + 1));
        else
            field_set_number(field, &event, choose_number(source));
    }
    return event;
}

/* Mends what chance would hardly ever get right. */
static Event choose_event(Source *source, EventType type)
{
    Event event = choose_fields(source, type);
    if ((type >= EVENT_STRING && type <= EVENT_WAIT) || type == EVENT_LOOP || type == EVENT_COUNTER)
        field_set_number(&fields_of(type).fields[0], &event, ++source->defined[type]);
    if (type == EVENT_START) {
        event.start.stop_mode %= STOP_NEVER + 1;
    } else if (type == EVENT_STACK) {
        event.stack.frame = event.stack.frame ?: source->defined[EVENT_FRAME];
    } else if (type == EVENT_THREAD) {
        event.thread.process = event.thread.process ?: source->defined[EVENT_PROCESS];
    } else if (type == EVENT_WAIT) {
        event.wait.kind %= WAIT_KIND_COUNT;
    } else if (type == EVENT_SAMPLE) {
        event.sample.thread = event.sample.thread ?: source->defined[EVENT_THREAD];
        event.sample.state %= SAMPLE_STATE_COUNT;
        event.sample.time_ns = source->now_ns += event.sample.time_ns;
    } else if (type == EVENT_COUNT) {
        event.count.counter = event.count.counter ?: source->defined[EVENT_COUNTER];
        event.count.thread = event.count.thread ?: source->defined[EVENT_THREAD];
    } else if (type == EVENT_COVERAGE) {
        event.coverage.counter = event.coverage.counter ?: source->defined[EVENT_COUNTER];
    } else if (type == EVENT_BACKLOG) {
        event.backlog.process = event.backlog.process ?: source->defined[EVENT_PROCESS];
    } else if (type == EVENT_WAKEUP) {
        event.wakeup.thread = event.wakeup.thread ?: source->defined[EVENT_THREAD];
    } else if (type == EVENT_TASKS) {
        event.tasks.process = event.tasks.process ?: source->defined[EVENT_PROCESS];
    } else if (type == EVENT_PROGRESS || type == EVENT_END) {
        event.progress.time_ns += source->now_ns;
        event.progress.paused_ns %= event.progress.time_ns + 1;
    }
    return event;
}

static Profile *choose_profile(Source *source)
{
    Profile *profile = profile_new();
    EventSink *sink = profile_sink(profile);
    g_autoptr(Checker) checker = checker_new();
    for (EventType type = EVENT_START;;
         type = EVENT_STRING + cursor_u8(&source->choices) % (EVENT_TYPE_COUNT - 2)) {
        Event event = choose_event(source, type);
        if (checker_check(checker, &event) || !sink->accept(sink, &event) || type == EVENT_END ||
            source->choices.left == 0)
            return profile;
    }
}

static void assert_adds_up(const Query *query)
{
    uint64_t threads_ns = 0, rows_ns = 0;
    for (size_t i = 0; i < query->threads->len; i++)
        threads_ns += times_wall(((const ThreadTotal *)query->threads->pdata[i])->times);
    for (size_t i = 0; i < query->rows->len; i++)
        rows_ns += times_wall(((const Row *)query->rows->pdata[i])->times);
    g_assert(threads_ns == times_wall(query->times) && rows_ns == threads_ns);
    g_assert(query->counter || threads_ns <= (__int128)query->threads->len * profile_end_ns(query->profile));
}

static void render_everything(const Query *query)
{
    g_autoptr(FILE) out = fopen("/dev/null", "we");
    const ViewOptions options = {.recording_path = "wallprof.data", .min_share = DEFAULT_MIN_SHARE};
    for (const View *view = views; view->name; view++) {
        View chosen = view_for_query(view, query);
        chosen.print(&(Page){.out = out, .width = 60, .cuts = true}, query, &options);
        g_autoptr(json_object) document = chosen.json(query, &options);
        json_print(out, document);
    }
    for (const Format *format = formats; format->name; format++)
        if (!query->counter || !format->needs_time)
            format->write(out, query);

    g_autoptr(Diff) diff = diff_new(query, query, diff_natural_measure(query, query));
    g_assert(!diff_first_above(diff, 0));
    diff_html(out, diff, &(DiffOptions){{"before", "after"}, 0});
}

static void try_query(const Profile *profile, const Filter *filter)
{
    g_autoptr(Query) query = query_new(profile, filter);
    assert_adds_up(query);
    if (query->rows->len > 0)
        render_everything(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    Source source = {.choices = cursor_over(data, size), .texts = texts};
    Filter filter = {0};
    filter.idle = cursor_u8(&source.choices) % (IDLE_HIDE + 1);
    filter.state = cursor_u8(&source.choices) % (STATE_BLOCKED + 1);
    filter.from_ns = choose_number(&source);
    filter.to_ns = choose_number(&source);

    g_autoptr(Profile) profile = choose_profile(&source);
    try_query(profile, &filter);
    try_query(profile, &(Filter){.idle = filter.idle, .longer_than_ns = 1});
    if (profile->counters->len > 0) {
        filter.event = (char *)((const Counter *)profile->counters->pdata[0])->name;
        try_query(profile, &filter);
    }
    return 0;
}
