/* Events to records and back. A record is a type, a length and the fields of fields.h. */
#pragma once

#include "base/cursor.h"
#include "recording/fields.h"

#include <glib.h>

/* What the deltas of a chunk count from. Zero it at the start of each chunk. */
typedef struct {
    Event previous[EVENT_TYPE_COUNT];
} RecordHistory;

/* Cuts text at EVENT_MAX_TEXT. */
void record_append(GByteArray *records, RecordHistory *history, const Event *event);

/* Reads one record, and returns what is wrong with it or NULL. `*event` is NULL for an unknown type; else it
 * lives until the next call, and its text points into the cursor's bytes. */
const char *record_read(Cursor *records, RecordHistory *history, const Event **event);
