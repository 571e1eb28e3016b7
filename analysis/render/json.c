#include "analysis/render/json.h"

#include "analysis/render/wait_remark.h"
#include "base/clock.h"

#include <errno.h>
#include <inttypes.h>

/* json-c tells of a lack of memory only by its results, and would go on to write null for what is missing. */
static void check_memory(bool sufficed)
{
    if (!sufficed)
        g_error("out of memory");
}

/* NULL is both JSON's null and a failed allocation. After the latter, GLib's allocation fails too. */
static json_object *check_value(json_object *value)
{
    if (!value)
        g_free(g_malloc(BUFSIZ));
    return value;
}

json_object *json_set(json_object *object, const char *key, json_object *value)
{
    check_memory(object && json_object_object_add_ex(object, key, check_value(value),
                                                     JSON_C_OBJECT_KEY_IS_CONSTANT) == 0);
    return value;
}

json_object *json_append(json_object *array, json_object *value)
{
    check_memory(array && json_object_array_add(array, check_value(value)) == 0);
    return value;
}

void json_set_text(json_object *object, const char *key, const char *text)
{
    check_memory(json_set(object, key, json_object_new_string(text ?: "")));
}

void json_set_count(json_object *object, const char *key, uint64_t count)
{
    json_set(object, key, json_object_new_uint64(count));
}

void json_set_number(json_object *object, const char *key, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_set(object, key,
             json_object_new_double_s(number, g_ascii_formatd(text, sizeof text, "%.4f", number)));
}

void json_set_seconds(json_object *object, const char *key, uint64_t ns)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(text, sizeof text, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
    json_set(object, key, json_object_new_double_s((double)ns / NS_PER_S, text));
}

void json_set_times(json_object *object, Times times)
{
    json_set_seconds(object, "running_s", times.running_ns);
    json_set_seconds(object, "runnable_s", times.runnable_ns);
    json_set_seconds(object, "blocked_s", times.blocked_ns);
}

void json_set_amount(json_object *object, const Query *query, const char *key, Times times)
{
    if (query->counter) {
        json_set_count(object, "count", times_wall(times));
        return;
    }
    json_set_seconds(object, key, times_wall(times));
    json_set_times(object, times);
}

void json_set_thread(json_object *object, const Thread *thread)
{
    json_set_count(object, "pid", thread->process->pid);
    json_set_count(object, "tid", thread->tid);
    json_set_text(object, "name", thread->name);
    json_set_text(object, "process", process_label(thread->process));
    if (*thread->process->arguments)
        json_set_text(object, "arguments", thread->process->arguments);
}

void json_set_wait(json_object *object, const Wait *wait)
{
    json_set_text(object, "kind", wait ? wait_kind_name(wait->kind) : NULL);
    json_set_text(object, "syscall", wait ? wait->syscall : NULL);
    json_set_text(object, "wchan", wait ? wait->wchan : NULL);
    json_set_text(object, "resource", wait ? wait->resource : NULL);
    json_set_text(object, "wait_event", wait ? wait->event : NULL);
    json_set_text(object, "remark", wait ? wait_remark(wait) : NULL);
}

static void json_set_known_seconds(json_object *object, const char *key, uint64_t ns)
{
    if (ns)
        json_set_seconds(object, key, ns);
    else
        json_set(object, key, NULL);
}

void json_set_wait_count(json_object *object, WaitCount waits)
{
    uint64_t number = wait_count_number(waits);
    json_set(object, "count", number ? json_object_new_int64((int64_t)number) : NULL);
    json_set(object, "count_is_estimate", number ? json_object_new_boolean(waits.is_estimate) : NULL);
    uint64_t bytes = wait_count_read_bytes(waits);
    json_set(object, "read_bytes", bytes ? json_object_new_int64((int64_t)bytes) : NULL);
    json_set_known_seconds(object, "mean_s", wait_count_mean_ns(waits));
    json_set_known_seconds(object, "longest_s", MAX(waits.longest_ns, wait_count_mean_ns(waits)));
}

void json_set_started_at(json_object *object, const Profile *profile)
{
    g_autofree char *text = time_of_day_utc_text(profile, 0);
    json_set_text(object, "started_at", text);
}

void json_set_notes(json_object *object, const Profile *profile)
{
    json_object *notes = json_set(object, "notes", json_object_new_array());
    for (guint i = 0; i < profile->notes->len; i++)
        json_append(notes, json_object_new_string(profile->notes->pdata[i]));
}

void json_set_early_end(json_object *object, const Profile *profile)
{
    if (profile->early_end)
        json_set_text(object, "incomplete", profile->early_end);
}

static void release(void *object)
{
    json_object_put(object);
}

JsonFrames *json_frames_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, release);
}

json_object *frame_json(const Frame *frame, JsonFrames *frames)
{
    json_object *object = g_hash_table_lookup(frames, frame);
    if (!object) {
        object = json_object_new_object();
        json_set_text(object, "function", frame->function);
        json_set_text(object, "module", frame->module->name);
        json_set_text(object, "file", frame->file);
        json_set_count(object, "line", frame->line);
        json_set_text(object, "language", frame->language);
        g_hash_table_insert(frames, (Frame *)frame, object);
    }
    return json_object_get(object);
}

void json_set_stack(json_object *object, const char *key, const Stack *stack, JsonFrames *frames)
{
    json_object *array = json_set(object, key, json_object_new_array());
    for (; stack; stack = stack->caller)
        json_append(array, frame_json(stack->frame, frames));
}

void json_print(FILE *out, json_object *document)
{
    errno = 0; /* json-c may return the part of the text that fitted */
    const char *text = json_object_to_json_string_ext(document, JSON_C_TO_STRING_NOSLASHESCAPE);
    check_memory(text && errno != ENOMEM);
    fputs(text, out);
    fputc('\n', out);
}
