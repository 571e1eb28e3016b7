#include "tests/unit/script.h"

#include "analysis/export/formats.h"
#include "analysis/model/frames.h"

#include <stdlib.h>
#include <string.h>

enum {
    RATE_HZ = 100,
    COLUMNS = 80,
};

struct Script {
    Profile *profile;
    GHashTable *ids; /* of modules, frames and stacks, by a text that describes them */
    GPtrArray *queries;
    GPtrArray *outputs;
    ViewOptions options;
};

Profile *script_profile(Script *script)
{
    return script->profile;
}

void script_send(Script *script, Event event)
{
    EventSink *sink = profile_sink(script->profile);
    sink->accept(sink, &event);
}

static void query_and_filter_free(void *query)
{
    Filter *filter = (Filter *)((Query *)query)->filter;
    query_free(query);
    filter_clear(filter);
    g_free(filter);
}

static Script *begin(uint32_t rate_hz)
{
    Script *script = g_new(Script, 1);
    *script = (Script){
        .profile = profile_new(),
        .ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .queries = g_ptr_array_new_with_free_func(query_and_filter_free),
        .outputs = g_ptr_array_new_with_free_func(free),
        .options = {.recording_path = DEFAULT_RECORDING, .min_share = DEFAULT_MIN_SHARE},
    };
    StartEvent start = {
        .rate_hz = rate_hz, .architecture = "x86_64", .kernel_release = "6.1", .target = "app"};
    script_send(script, (Event){EVENT_START, .start = start});
    return script;
}

Script *script_new(void)
{
    return begin(RATE_HZ);
}

Script *script_new_snapshot(void)
{
    return begin(0);
}

void script_free(Script *script)
{
    g_ptr_array_unref(script->outputs);
    g_ptr_array_unref(script->queries);
    g_hash_table_unref(script->ids);
    profile_free(script->profile);
    g_free(script);
}

static ThreadId add_thread(Script *script, ProcessId process, uint32_t tid, const char *name)
{
    ThreadEvent thread = {script->profile->threads->len + 1, process, tid, name};
    script_send(script, (Event){EVENT_THREAD, .thread = thread});
    return thread.id;
}

static ProcessId add_process(Script *script, ProcessEvent process)
{
    process.id = script->profile->processes->len + 1;
    process.title = process.title ?: "";
    process.user = process.user ?: "0 0";
    script_send(script, (Event){EVENT_PROCESS, .process = process});
    return process.id;
}

ThreadId script_process(Script *script, ProcessEvent process)
{
    return add_thread(script, add_process(script, process), process.pid, process.name);
}

ThreadId script_thread(Script *script, uint32_t pid, uint32_t tid, const char *name)
{
    const GPtrArray *processes = script->profile->processes;
    ProcessId id = processes->len;
    while (id && ((const Process *)processes->pdata[id - 1])->pid != pid)
        id--;
    return add_thread(script, id ?: add_process(script, (ProcessEvent){.pid = pid, .name = name}), tid, name);
}

StringId script_string(Script *script, const char *text)
{
    if (!text)
        return 0;
    StringEvent string = {script->profile->strings->len + 1, text};
    script_send(script, (Event){EVENT_STRING, .string = string});
    return string.id;
}

/* Takes `key`. True if the id is new, and so the next one in `table`. */
static bool find_id(Script *script, char *key, const GPtrArray *table, uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(script->ids, key)) ?: table->len + 1;
    g_hash_table_insert(script->ids, key, GUINT_TO_POINTER(*id));
    return *id > table->len;
}

static ModuleId module_named(Script *script, const char *name)
{
    ModuleEvent module = {.name = name, .path = name, .build_id = ""};
    if (find_id(script, g_strconcat("module ", name, NULL), script->profile->modules, &module.id))
        script_send(script, (Event){EVENT_MODULE, .module = module});
    return module.id;
}

/* Ends `text` at the separator, and returns what follows or NULL. */
static char *split_at(char *separator)
{
    if (!separator)
        return NULL;
    *separator = '\0';
    return separator + 1;
}

static FrameId frame_described(Script *script, char *text)
{
    FrameEvent frame = {0};
    if (!find_id(script, g_strconcat("frame ", text, NULL), script->profile->frames, &frame.id))
        return frame.id;
    frame.loop = strtoul(split_at(strrchr(text, '#')) ?: "", NULL, 10);
    char *after_module = split_at(strchr(text, '!'));
    const char *module = after_module ? text : "app";
    char *function = after_module ?: text;
    char *file = split_at(strchr(function, '@'));
    frame.line = file ? strtoul(split_at(strrchr(file, ':')), NULL, 10) : 0;
    frame.function = script_string(script, function);
    frame.file = script_string(script, file);
    bool is_interpreted = file && name_matches(file, "*.py|/venv/*|*.java");
    frame.module = module_named(script, is_interpreted ? strrchr(file, '/') + 1 : module);
    frame.flags = (g_str_equal(module, "[kernel]") || g_str_equal(module, "[ext4]") ? FRAME_KERNEL : 0) |
                  (g_str_equal(function, "[truncated]") ? FRAME_TRUNCATED : 0) |
                  (strstr(function, "+0x") ? FRAME_UNNAMED : 0) |
                  (g_str_equal(module, "python") ? FRAME_MACHINERY : 0);
    frame.language = script_string(script, !is_interpreted                ? NULL
                                           : name_matches(file, "*.java") ? "java"
                                                                          : "python");
    script_send(script, (Event){EVENT_FRAME, .frame = frame});
    return frame.id;
}

StackId script_stack(Script *script, const char *frames)
{
    g_auto(GStrv) texts = g_strsplit(frames ?: "", ";", -1);
    StackEvent stack = {0};
    for (char **text = texts; *text; text++) {
        stack = (StackEvent){.caller = stack.id, .frame = frame_described(script, *text)};
        if (find_id(script, g_strdup_printf("stack %u %u", stack.caller, stack.frame),
                    script->profile->stacks, &stack.id))
            script_send(script, (Event){EVENT_STACK, .stack = stack});
    }
    return stack.id;
}

LoopId script_loop(Script *script, const char *function, const char *file, LoopEvent loop)
{
    loop.id = script->profile->loops->len + 1;
    loop.function = script_string(script, function);
    loop.file = script_string(script, file);
    loop.module = module_named(script, "app");
    script_send(script, (Event){EVENT_LOOP, .loop = loop});
    return loop.id;
}

WaitId script_wait(Script *script, WaitSpec wait)
{
    WaitEvent event = {
        .id = script->profile->waits->len + 1,
        .kind = wait.kind,
        .flags = wait.flags,
        .syscall = script_string(script, wait.syscall),
        .wchan = script_string(script, wait.wchan),
        .resource = script_string(script, wait.resource),
        .holder = wait.holder,
        .holder_state = script_string(script, wait.holder_state),
        .resource_type = wait.resource_type,
        .event = script_string(script, wait.event),
        .holder_wait = wait.holder_wait,
    };
    script_send(script, (Event){EVENT_WAIT, .wait = event});
    return event.id;
}

void script_sample(Script *script, SampleEvent sample)
{
    script_send(script, (Event){EVENT_SAMPLE, .sample = sample});
}

static uint64_t end_of(const Script *script, ThreadId id)
{
    const Thread *thread = script->profile->threads->pdata[id - 1];
    return thread->samples->last_ns;
}

/* A sample, and then a GONE that gives it all of the time. */
static void append_phase(Script *script, SampleEvent sample, uint64_t ms)
{
    sample.time_ns = end_of(script, sample.thread);
    script_sample(script, sample);
    script_sample(script, (SampleEvent){sample.thread, sample.time_ns + ms * MS, SAMPLE_GONE,
                                        .still_ns = sample.wait ? ms * MS : 0});
}

void script_run(Script *script, ThreadId thread, uint64_t ms, const char *frames)
{
    append_phase(script,
                 (SampleEvent){thread, .state = SAMPLE_RUNNING, .stack = script_stack(script, frames)}, ms);
}

void script_block(Script *script, ThreadId thread, uint64_t ms, const char *frames, WaitSpec wait)
{
    SampleEvent sample = {thread, .state = SAMPLE_BLOCKED, .stack = script_stack(script, frames)};
    sample.wait = script_wait(script, wait);
    append_phase(script, sample, ms);
}

void script_block_often(Script *script, ThreadId thread, uint64_t ms, uint32_t count, const char *frames,
                        WaitSpec wait)
{
    SampleEvent sample = {.thread = thread,
                          .time_ns = end_of(script, thread),
                          .state = SAMPLE_BLOCKED,
                          .flags = SAMPLE_SLEEPS_COUNTED,
                          .stack = script_stack(script, frames),
                          .wait = script_wait(script, wait),
                          .sleeps = 1};
    uint32_t seen = (uint32_t)MIN(count, ms / 10);
    uint64_t step_ns = ms * MS / seen;
    for (uint32_t i = 0; i < seen; i++) {
        script_sample(script, sample);
        sample.time_ns += step_ns;
        sample.still_ns = step_ns - 10 * MS;
        sample.sleeps = count / seen;
    }
    script_sample(script, (SampleEvent){.thread = thread,
                                        .time_ns = sample.time_ns,
                                        .state = SAMPLE_GONE,
                                        .still_ns = sample.still_ns});
}

void script_skip(Script *script, ThreadId thread, uint64_t ms)
{
    script_sample(script, (SampleEvent){thread, end_of(script, thread) + ms * MS, .state = SAMPLE_GONE});
}

void script_end(Script *script, uint64_t ms)
{
    uint32_t rate_hz = script->profile->start.rate_hz;
    ProgressEvent progress = {.time_ns = ms * MS, .ticks = rate_hz ? ms * rate_hz / 1000 : 2};
    script_send(script, (Event){EVENT_END, .progress = progress});
}

const Query *script_query(Script *script, Filter filter)
{
    Query *query = query_new(script->profile, g_memdup2(&filter, sizeof filter));
    g_ptr_array_add(script->queries, query);
    return query;
}

typedef struct {
    FILE *out;
    char *text;
    size_t size;
} Capture;

static FILE *capture_open(Capture *capture)
{
    return capture->out = open_memstream(&capture->text, &capture->size);
}

static const char *capture_close(Capture *capture, Script *script)
{
    fclose(capture->out);
    g_ptr_array_add(script->outputs, capture->text);
    return capture->text;
}

ViewOptions *script_options(Script *script)
{
    return &script->options;
}

const char *script_view(Script *script, const char *view, Filter filter)
{
    Capture capture;
    Page page = {.out = capture_open(&capture), .width = COLUMNS, .cuts = true};
    ViewPrinter *print = g_str_equal(view, "stacks") ? snapshot_print : view_find(view)->print;
    print(&page, script_query(script, filter), &script->options);
    return capture_close(&capture, script);
}

const char *script_json(Script *script, const char *view, Filter filter)
{
    Capture capture;
    ViewJson *build = g_str_equal(view, "stacks") ? snapshot_json : view_find(view)->json;
    g_autoptr(json_object) document = build(script_query(script, filter), &script->options);
    json_print(capture_open(&capture), document);
    return capture_close(&capture, script);
}

static void print_field(FILE *out, json_object *item, const char *field)
{
    json_object *value;
    g_assert(json_object_object_get_ex(item, field, &value));
    if (json_object_is_type(value, json_type_double))
        fprintf(out, "%g", json_object_get_double(value) * 1000);
    else
        fputs(json_object_get_string(value) ?: "null", out);
}

const char *script_digest(Script *script, const char *view, Filter filter, const char *fields)
{
    g_autoptr(json_object) document = json_tokener_parse(script_json(script, view, filter));
    g_auto(GStrv) names = g_strsplit_set(fields, ": ", -1);
    json_object *list = json_object_object_get(document, names[0]);
    Capture capture;
    FILE *out = capture_open(&capture);
    for (size_t i = 0; i < json_object_array_length(list); i++)
        for (char **name = names + 1; *name; name++) {
            fputs(name > names + 1 ? " " : i > 0 ? ", " : "", out);
            print_field(out, json_object_array_get_idx(list, i), *name);
        }
    return capture_close(&capture, script);
}

const char *script_export(Script *script, const char *format, Filter filter)
{
    Capture capture;
    format_find(format)->write(capture_open(&capture), script_query(script, filter));
    return capture_close(&capture, script);
}
