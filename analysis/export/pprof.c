/* pprof's profile.proto, gzipped: one sample for each state of each row. */
#include "analysis/export/pprof.h"

#include "analysis/export/formats.h"
#include "analysis/export/gzip.h"
#include "analysis/export/path.h"
#include "analysis/export/protobuf.h"
#include "analysis/model/ranking.h"
#include "analysis/render/words.h"
#include "base/clock.h"

#include <string.h>

// clang-format off
enum {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
    PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES,
    MAPPING_HAS_LINES, MAPPING_HAS_INLINES,
};
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
enum { ANY_ID = 1 }; /* of a mapping, a location or a function */
// clang-format on

/* The tables give the number that goes with an encoded item. */
typedef struct {
    GString *profile;
    GHashTable *strings;
    GHashTable *mappings;
    GHashTable *functions;
    GHashTable *locations;
    GHashTable *frame_locations;     /* for frames that are a location by themselves */
    const ResourceLabels *resources; /* NULL unless it is for a server */
} Encoder;

static void free_key(void *key)
{
    g_string_free(key, TRUE);
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_key, NULL);
}

/* Numbers count from 1. Returns whether the item is new. */
static bool table_number(GHashTable *table, const GString *item, guint *number)
{
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(table, item));
    if (*number)
        return false;
    *number = g_hash_table_size(table) + 1;
    return g_hash_table_insert(table, g_string_new_len(item->str, (gssize)item->len),
                               GUINT_TO_POINTER(*number));
}

static void put_text(Encoder *encoder, GString *message, uint32_t field, const char *text)
{
    guint index = 0;
    const GString item = {.str = (char *)text, .len = strlen(text)};
    if (*text && table_number(encoder->strings, &item, &index))
        protobuf_nest(encoder->profile, PROFILE_STRING, &item);
    protobuf_number(message, field, index);
}

/* The id of the item, which is added to the profile unless an equal one is there. */
static guint define(Encoder *encoder, GHashTable *table, uint32_t field, GString *item)
{
    guint id;
    if (table_number(table, item, &id)) {
        protobuf_number(item, ANY_ID, id);
        protobuf_nest(encoder->profile, field, item);
    }
    return id;
}

/* Addresses are those of the ELF file, so every mapping begins at 0. */
static guint mapping_id(Encoder *encoder, const Module *module)
{
    g_autoptr(GString) mapping = g_string_new(NULL);
    protobuf_number(mapping, MAPPING_LIMIT, INT64_MAX);
    put_text(encoder, mapping, MAPPING_FILE, *module->path ? module->path : module->name);
    put_text(encoder, mapping, MAPPING_BUILD_ID, module->build_id);
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        protobuf_number(mapping, field, true);
    return define(encoder, encoder->mappings, PROFILE_MAPPING, mapping);
}

/* With no system name, pprof shows the name as it is. */
static guint function_id(Encoder *encoder, const Frame *frame)
{
    g_autoptr(GString) function = g_string_new(NULL);
    put_text(encoder, function, FUNCTION_NAME, name_or_placeholder(frame->function));
    put_text(encoder, function, FUNCTION_FILE, frame->file);
    return define(encoder, encoder->functions, PROFILE_FUNCTION, function);
}

/* `frames` are a function and those inlined into it, outermost first. */
static guint define_location(Encoder *encoder, const Frame **frames, guint count)
{
    g_autoptr(GString) location = g_string_new(NULL);
    protobuf_number(location, LOCATION_MAPPING, mapping_id(encoder, frames[0]->module));
    protobuf_number(location, LOCATION_ADDRESS, frames[0]->address);
    while (count--) {
        g_autoptr(GString) line = g_string_new(NULL);
        protobuf_number(line, LINE_FUNCTION, function_id(encoder, frames[count]));
        protobuf_number(line, LINE_NUMBER, frames[count]->line);
        protobuf_nest(location, LOCATION_LINE, line);
    }
    return define(encoder, encoder->locations, PROFILE_LOCATION, location);
}

static guint location_id(Encoder *encoder, const Frame **frames, guint count)
{
    if (count > 1)
        return define_location(encoder, frames, count);
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->frame_locations, frames[0]));
    if (!id) {
        id = define_location(encoder, frames, 1);
        g_hash_table_insert(encoder->frame_locations, (Frame *)frames[0], GUINT_TO_POINTER(id));
    }
    return id;
}

static void put_locations(Encoder *encoder, GString *sample, const Path *path)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint end = path->depth, first; end > 0; end = first) {
        for (first = end - 1; first > 0 && (path->frames[first]->flags & FRAME_INLINED);)
            first--;
        protobuf_varint(ids, location_id(encoder, path->frames + first, end - first));
    }
    protobuf_nest(sample, SAMPLE_LOCATIONS, ids);
}

static void put_label(Encoder *encoder, GString *sample, const char *key, const char *text)
{
    if (!*text)
        return;
    g_autoptr(GString) label = g_string_new(NULL);
    put_text(encoder, label, LABEL_KEY, key);
    put_text(encoder, label, LABEL_TEXT, text);
    protobuf_nest(sample, SAMPLE_LABEL, label);
}

/* Ids are text, since pprof gives a number a unit and scales it. */
static void put_labels(Encoder *encoder, GString *sample, const Row *row)
{
    g_autofree char *pid = g_strdup_printf("%u", row->thread->process->pid);
    g_autofree char *tid = g_strdup_printf("%u", row->thread->tid);
    put_label(encoder, sample, "process", row->thread->process->name);
    put_label(encoder, sample, "pid", pid);
    put_label(encoder, sample, "thread", thread_label(row->thread));
    put_label(encoder, sample, "tid", tid);
    if (!row->wait)
        return;
    g_autofree char *holder = row->wait->holder ? thread_text(row->wait->holder) : NULL;
    put_label(encoder, sample, "wait", wait_kind_name(row->wait->kind));
    put_label(encoder, sample, "syscall", row->wait->syscall);
    put_label(encoder, sample, "resource", row->wait->resource);
    put_label(encoder, sample, "holder", holder ?: "");
    put_label(encoder, sample, "idle", row->role == ROLE_IDLE ? "true" : "");
}

static void put_server_labels(Encoder *encoder, GString *sample, const Row *row)
{
    if (!row->wait)
        return;
    put_label(encoder, sample, "kind", wait_kind_name(row->wait->kind));
    put_label(encoder, sample, "resource", resource_labels_find(encoder->resources, row->wait));
    put_label(encoder, sample, "idle", row->role == ROLE_IDLE ? "true" : "");
}

static void add_events(Encoder *encoder, GString *sample, const Row *row)
{
    g_autoptr(GString) values = g_string_new(NULL);
    protobuf_varint(values, row->samples);
    protobuf_varint(values, times_wall(row->times));
    protobuf_nest(sample, SAMPLE_VALUES, values);
    protobuf_nest(encoder->profile, PROFILE_SAMPLE, sample);
}

static void add_states(Encoder *encoder, const GString *shared, const Row *row)
{
    const struct {
        const char *name;
        uint64_t wall_ns;
        uint64_t cpu_ns;
    } states[] = {
        {"running", row->times.running_ns, row->times.running_ns},
        {"blocked", row->times.blocked_ns, 0},
        {"runnable", row->times.runnable_ns, 0},
    };
    uint64_t uncounted = row->samples;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (!states[i].wall_ns)
            continue;
        g_autoptr(GString) values = g_string_new(NULL);
        protobuf_varint(values, uncounted);
        protobuf_varint(values, states[i].wall_ns);
        protobuf_varint(values, states[i].cpu_ns);
        uncounted = 0;
        g_autoptr(GString) sample = g_string_new_len(shared->str, (gssize)shared->len);
        protobuf_nest(sample, SAMPLE_VALUES, values);
        put_label(encoder, sample, "state", states[i].name);
        protobuf_nest(encoder->profile, PROFILE_SAMPLE, sample);
    }
}

static void add_row(Encoder *encoder, const Query *query, const Path *path, const Row *row)
{
    g_autoptr(GString) sample = g_string_new(NULL);
    put_locations(encoder, sample, path);
    (encoder->resources ? put_server_labels : put_labels)(encoder, sample, row);
    if (query->counter)
        add_events(encoder, sample, row);
    else
        add_states(encoder, sample, row);
}

static void put_type(Encoder *encoder, uint32_t field, const char *name, const char *unit)
{
    g_autoptr(GString) type = g_string_new(NULL);
    put_text(encoder, type, TYPE_NAME, name);
    put_text(encoder, type, TYPE_UNIT, unit);
    protobuf_nest(encoder->profile, field, type);
}

/* pprof takes the first mapping for the program's. A program's own code is the outermost on its stack. */
static void define_main_mapping(Encoder *encoder, const Query *query)
{
    g_auto(Ranking) programs = {0};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        const Stack *outermost = row->stack;
        while (outermost && outermost->caller)
            outermost = outermost->caller;
        if (outermost && outermost->frame->module->id && row->thread->tid == row->thread->process->pid)
            ranking_add(&programs, outermost->frame->module, times_wall(row->times));
    }
    if (ranking_size(&programs))
        mapping_id(encoder, ranking_at(&programs, 0).key);
}

static void add_header(Encoder *encoder, const Query *query)
{
    const StartEvent *start = &query->profile->start;
    GString *profile = encoder->profile;
    protobuf_bytes(profile, PROFILE_STRING, "", 0);
    put_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    if (query->counter) {
        put_type(encoder, PROFILE_SAMPLE_TYPE, query->counter->name, "count");
    } else {
        put_type(encoder, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
        put_type(encoder, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
        put_type(encoder, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
        protobuf_number(profile, PROFILE_PERIOD, start->rate_hz ? NS_PER_S / start->rate_hz : 0);
    }
    put_text(encoder, profile, PROFILE_DEFAULT_TYPE, query->counter ? query->counter->name : "wall");
    protobuf_number(profile, PROFILE_TIME, start->unix_time_ns + query->range.begin_ns);
    protobuf_number(profile, PROFILE_DURATION, range_length(query->range));
    put_text(encoder, profile, PROFILE_COMMENT, start->target);
    if (query->profile->early_end)
        put_text(encoder, profile, PROFILE_COMMENT, query->profile->early_end);
    define_main_mapping(encoder, query);
}

static GString *encode(const Query *query, const ResourceLabels *resources)
{
    g_autoptr(GString) profile = g_string_new(NULL);
    g_autoptr(GHashTable) strings = table_new();
    g_autoptr(GHashTable) mappings = table_new();
    g_autoptr(GHashTable) functions = table_new();
    g_autoptr(GHashTable) locations = table_new();
    g_autoptr(GHashTable) frame_locations = g_hash_table_new(NULL, NULL);
    Encoder encoder = {
        .profile = profile,
        .strings = strings,
        .mappings = mappings,
        .functions = functions,
        .locations = locations,
        .frame_locations = frame_locations,
        .resources = resources,
    };
    add_header(&encoder, query);

    g_auto(Path) path = path_init();
    for (guint i = 0; i < query->rows->len; i++) {
        path_follow(&path, query->rows->pdata[i]);
        add_row(&encoder, query, &path, query->rows->pdata[i]);
    }
    return gzip_pack(profile->str, profile->len);
}

GString *pprof_for_server(const Query *query, ResourceLabels *resources)
{
    resource_labels_admit(resources, query);
    return encode(query, resources);
}

void pprof_write(FILE *out, const Query *query)
{
    g_autoptr(GString) packed = encode(query, NULL);
    fwrite(packed->str, 1, packed->len, out);
}
