/* Building blocks of the JSON forms, on json-c. docs/json.md lists every field. */
#pragma once

#include "analysis/query/query.h"

#include <json.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* `key` must be a literal. The object takes `value`, which may be NULL for null, and returns it. */
json_object *json_set(json_object *object, const char *key, json_object *value);
json_object *json_append(json_object *array, json_object *value);

void json_set_text(json_object *object, const char *key, const char *text); /* NULL is written as "" */
void json_set_count(json_object *object, const char *key, uint64_t count);
void json_set_number(json_object *object, const char *key, double number);
void json_set_seconds(json_object *object, const char *key, uint64_t ns);

/* "running_s", "runnable_s" and "blocked_s". */
void json_set_times(json_object *object, Times times);

/* Their sum under `key`, and json_set_times. For a query of an event, only "count". */
void json_set_amount(json_object *object, const Query *query, const char *key, Times times);

/* "pid", "tid", "name" and "process". */
void json_set_thread(json_object *object, const Thread *thread);

/* "kind", "syscall", "wchan" and "resource": all empty if `wait` is NULL. */
void json_set_wait(json_object *object, const Wait *wait);

/* "count", "count_is_estimate", "read_bytes", "mean_s" and "longest_s": each null if it cannot be told. */
void json_set_wait_count(json_object *object, WaitCount waits);

/* "started_at": when the recording began. */
void json_set_started_at(json_object *object, const Profile *profile);

void json_set_notes(json_object *object, const Profile *profile);

/* "incomplete", only if the recording is cut or damaged. */
void json_set_early_end(json_object *object, const Profile *profile);

/* Makes each frame's object once, however many stacks hold it. */
typedef GHashTable JsonFrames;
JsonFrames *json_frames_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonFrames, g_hash_table_unref)

json_object *frame_json(const Frame *frame, JsonFrames *frames);
void json_set_stack(json_object *object, const char *key, const Stack *stack, JsonFrames *frames);

void json_print(FILE *out, json_object *document);
