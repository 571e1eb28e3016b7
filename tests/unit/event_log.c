#include "tests/unit/event_log.h"

#include "recording/fields.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "tests/unit/memory_file.h"
#include "tests/unit/unit.h"

static bool keep_event(EventSink *sink, const Event *event)
{
    event_log_add((EventLog *)sink, *event);
    return true;
}

EventLog *event_log_new(void)
{
    EventLog *log = g_new(EventLog, 1);
    log->sink.accept = keep_event;
    log->events = g_array_new(FALSE, FALSE, sizeof(Event));
    log->texts = g_string_chunk_new(4096);
    return log;
}

void event_log_free(EventLog *log)
{
    g_array_unref(log->events);
    g_string_chunk_free(log->texts);
    g_free(log);
}

void event_log_add(EventLog *log, Event event)
{
    FieldList list = fields_of(event.type);
    for (const Field *field = list.fields; field < list.fields + list.count; field++)
        if (field->encoding == FIELD_TEXT)
            field_set_text(field, &event, g_string_chunk_insert(log->texts, field_text(field, &event) ?: ""));
    g_array_append_val(log->events, event);
}

const Event *event_log_at(const EventLog *log, size_t index)
{
    assert_true(index < log->events->len);
    return &g_array_index(log->events, Event, index);
}

typedef struct {
    GRand *random;
    EventLog *log;
    uint32_t defined[EVENT_TYPE_COUNT];
    uint64_t now_ns;
} Generator;

static uint32_t below(Generator *generator, uint32_t limit)
{
    return g_rand_int(generator->random) % limit;
}

/* Every length of varint is about as likely. */
static uint64_t random_number(Generator *generator, size_t bits)
{
    uint64_t value = (uint64_t)g_rand_int(generator->random) << 32;
    value |= g_rand_int(generator->random);
    return below(generator, 8) ? value >> (63 - below(generator, bits)) : 0;
}

static const char *random_text(Generator *generator)
{
    char text[40] = {0};
    for (size_t length = below(generator, sizeof text); length > 0; length--)
        text[length - 1] = (char)(1 + below(generator, 255));
    return g_string_chunk_insert(generator->log->texts, text);
}

static Event random_fields(Generator *generator, EventType type)
{
    Event event = {.type = type};
    FieldList list = fields_of(type);
    size_t max_bits = type == EVENT_SAMPLE || type == EVENT_COUNT ? 40 : 64;
    for (const Field *field = list.fields; field < list.fields + list.count; field++) {
        if (field->encoding == FIELD_TEXT)
            field_set_text(field, &event, random_text(generator));
        else if (field->refers_to)
            field_set_number(field, &event, below(generator, generator->defined[field->refers_to] + 1));
        else
            field_set_number(field, &event, random_number(generator, MIN(8 * field->size, max_bits)));
    }
    return event;
}

static void add_random_event(Generator *generator, EventType type)
{
    if (type == EVENT_COUNTER && generator->defined[type] == EVENT_MAX_COUNTERS)
        return;
    Event event = random_fields(generator, type);
    generator->now_ns += random_number(generator, 30);
    if ((type >= EVENT_STRING && type <= EVENT_WAIT) || type == EVENT_LOOP || type == EVENT_COUNTER)
        field_set_number(&fields_of(type).fields[0], &event, ++generator->defined[type]);

    if (type == EVENT_START) {
        event.start.stop_mode %= STOP_NEVER + 1;
    } else if (type == EVENT_STACK) {
        event.stack.frame = MAX(event.stack.frame, 1);
    } else if (type == EVENT_PROCESS) {
        event.process.flags &= ~PROCESS_OUTSIDE;
    } else if (type == EVENT_THREAD) {
        event.thread.process = MAX(event.thread.process, 1);
    } else if (type == EVENT_WAIT) {
        event.wait.kind %= WAIT_KIND_COUNT;
    } else if (type == EVENT_SAMPLE) {
        event.sample.thread = MAX(event.sample.thread, 1);
        event.sample.state %= SAMPLE_STATE_COUNT;
        event.sample.time_ns = generator->now_ns;
    } else if (type == EVENT_COUNT) {
        event.count.counter = MAX(event.count.counter, 1);
        event.count.thread = MAX(event.count.thread, 1);
    } else if (type == EVENT_COVERAGE) {
        event.coverage.counter = MAX(event.coverage.counter, 1);
    } else if (type == EVENT_BACKLOG) {
        event.backlog.process = MAX(event.backlog.process, 1);
    } else if (type == EVENT_WAKEUP) {
        event.wakeup.thread = MAX(event.wakeup.thread, 1);
    } else if (type == EVENT_TASKS) {
        event.tasks.process = MAX(event.tasks.process, 1);
    } else if (type == EVENT_PROGRESS || type == EVENT_END) {
        event.progress.time_ns = generator->now_ns;
        event.progress.paused_ns %= generator->now_ns + 1;
    }
    event_log_add(generator->log, event);
}

EventLog *event_log_random(uint32_t seed, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Generator generator = {.random = random, .log = event_log_new()};
    for (EventType type = EVENT_START; type < EVENT_END; type++)
        add_random_event(&generator, type);
    add_random_event(&generator, EVENT_COUNTER);
    for (size_t i = 0; i < count; i++) {
        EventType type = EVENT_STRING + below(&generator, EVENT_TYPE_COUNT - EVENT_STRING - 1);
        add_random_event(&generator, type + (type >= EVENT_END));
    }
    add_random_event(&generator, EVENT_END);
    return generator.log;
}

GByteArray *event_log_write(const EventLog *log)
{
    g_auto(MemoryFile) file = memory_file_new("", 0);
    g_autoptr(Writer) writer = writer_new(file.path, NULL);
    EventSink *sink = writer_sink(writer);
    for (size_t i = 0; i < log->events->len; i++)
        assert_true(sink->accept(sink, event_log_at(log, i)));
    assert_true(writer_finish(writer, NULL));

    size_t size;
    uint8_t *bytes = (uint8_t *)fd_read_file(&size, "%s", file.path);
    assert_int_equal(size, writer_size(writer));
    return g_byte_array_new_take(bytes, size);
}

EventLog *event_log_read(const void *bytes, size_t size, GError **error)
{
    g_auto(MemoryFile) file = memory_file_new(bytes, size);
    g_autoptr(EventLog) log = event_log_new();
    return reader_read_file(file.path, &log->sink, error) ? g_steal_pointer(&log) : NULL;
}

void event_log_assert_same_start(const EventLog *a, const EventLog *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Event *left = event_log_at(a, i), *right = event_log_at(b, i);
        assert_int_equal(left->type, right->type);
        FieldList list = fields_of(left->type);
        for (const Field *field = list.fields; field < list.fields + list.count; field++) {
            if (field->encoding == FIELD_TEXT)
                assert_string_equal(field_text(field, left), field_text(field, right));
            else
                assert_int_equal(field_number(field, left), field_number(field, right));
        }
    }
}

const char *event_log_final_note(const EventLog *log)
{
    const Event *last = event_log_at(log, log->events->len - 1);
    return last->type == EVENT_NOTE ? last->note.text : "";
}
