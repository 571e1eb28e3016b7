/* The fields of each event, in the order that a file stores them. Writing, reading and checking all walk
 * these tables, so a new field needs only a row at the end of its table, and one in docs/format.md. */
#pragma once

#include "recording/event.h"

#include <stddef.h>

enum {
    EVENT_TYPE_COUNT = EVENT_TASKS + 1
};

typedef enum {
    FIELD_NUMBER,
    FIELD_DELTA, /* a number, stored as its difference from the previous record of the same type */
    FIELD_TEXT,
} FieldEncoding;

typedef struct {
    const char *name;
    size_t offset; /* in an Event */
    size_t size;
    FieldEncoding encoding;
    EventType refers_to; /* if it is an id that an event of this type must have defined */
} Field;

typedef struct {
    const Field *fields;
    size_t count;
} FieldList;

/* Empty for a type that this version does not know. */
FieldList fields_of(uint64_t type);

/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is the name that it declares. */
#define FOR_EACH_FIELD(field, type)                                                                          \
    for (const Field *field = fields_of(type).fields, *end = field + fields_of(type).count; field < end;     \
         field++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The field that holds the id which an event of this type defines, or NULL if it defines none. */
const Field *fields_own_id(EventType type);

/* The field `time_ns`, which says when an event of this type happened, or NULL. It is slow to find. */
const Field *fields_time(EventType type);

static inline uint64_t field_number(const Field *field, const Event *event)
{
    const void *place = (const char *)event + field->offset;
    return field->size == sizeof(uint32_t) ? *(const uint32_t *)place : *(const uint64_t *)place;
}

/* False if the field is too narrow for the value. */
static inline bool field_set_number(const Field *field, Event *event, uint64_t value)
{
    void *place = (char *)event + field->offset;
    if (field->size == sizeof(uint32_t))
        *(uint32_t *)place = (uint32_t)value;
    else
        *(uint64_t *)place = value;
    return field->size != sizeof(uint32_t) || value <= UINT32_MAX;
}

static inline const char *field_text(const Field *field, const Event *event)
{
    return *(const char *const *)((const char *)event + field->offset) ?: "";
}

static inline void field_set_text(const Field *field, Event *event, const char *text)
{
    *(const char **)((char *)event + field->offset) = text;
}
