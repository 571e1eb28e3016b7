#include "recording/record.h"

#include <string.h>

enum {
    VARINT_MAX_SIZE = 10
};

static size_t put_varint(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)value | 0x80;
    bytes[size++] = (uint8_t)value;
    return size;
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that a small step either way is a short varint. */
static uint64_t zigzag(uint64_t difference)
{
    return (difference << 1) ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t stored)
{
    return (stored >> 1) ^ -(stored & 1);
}

/* Returns false if what it stored is zero or empty, which is also how an absent field reads. */
static bool append_field(GByteArray *records, const Field *field, const Event *event, const Event *previous)
{
    if (field->encoding == FIELD_TEXT) {
        const char *text = field_text(field, event);
        g_byte_array_append(records, (const uint8_t *)text, strnlen(text, EVENT_MAX_TEXT));
        g_byte_array_append(records, (const uint8_t *)"", 1);
        return *text != '\0';
    }
    uint64_t stored = field_number(field, event);
    if (field->encoding == FIELD_DELTA)
        stored = zigzag(stored - field_number(field, previous));
    uint8_t bytes[VARINT_MAX_SIZE];
    g_byte_array_append(records, bytes, put_varint(bytes, stored));
    return stored != 0;
}

void record_append(GByteArray *records, RecordHistory *history, const Event *event)
{
    FieldList list = fields_of(event->type);
    size_t start = records->len;
    size_t length = 0;
    for (size_t i = 0; i < list.count; i++)
        if (append_field(records, &list.fields[i], event, &history->previous[event->type]))
            length = records->len - start;
    history->previous[event->type] = *event;

    /* The length is known only now, so the payload moves up to make room for it. */
    uint8_t header[2 * VARINT_MAX_SIZE];
    size_t header_size = put_varint(header, event->type);
    header_size += put_varint(header + header_size, length);
    g_byte_array_set_size(records, start + header_size + length);
    memmove(records->data + start + header_size, records->data + start, length);
    memcpy(records->data + start, header, header_size);
}

static const char *read_text(Cursor *payload, const Field *field, Event *event)
{
    const char *text = "";
    if (payload->left > 0) {
        size_t length = strnlen((const char *)payload->next, payload->left);
        if (length > EVENT_MAX_TEXT)
            return "a text is past the limit of 64 KiB";
        text = (const char *)cursor_take(payload, length + 1);
    }
    field_set_text(field, event, text);
    return text ? NULL : "a text has no end";
}

/* `event` still holds the previous record of its type. */
static const char *read_number(Cursor *payload, const Field *field, Event *event)
{
    uint64_t value = payload->left > 0 ? cursor_varint(payload) : 0;
    if (field->encoding == FIELD_DELTA)
        value = field_number(field, event) + unzigzag(value);
    return !payload->failed && field_set_number(field, event, value) ? NULL
                                                                     : "a number does not fit its field";
}

const char *record_read(Cursor *records, RecordHistory *history, const Event **event)
{
    *event = NULL;
    uint64_t type = cursor_varint(records);
    uint64_t length = cursor_varint(records);
    Cursor payload = cursor_over(cursor_take(records, length), length);
    if (records->failed)
        return "a record runs past the end of its chunk";

    FieldList list = fields_of(type);
    if (list.count == 0)
        return NULL;
    Event *decoded = &history->previous[type];
    decoded->type = (EventType)type;
    for (const Field *field = list.fields; field < list.fields + list.count; field++) {
        const char *fault = field->encoding == FIELD_TEXT ? read_text(&payload, field, decoded)
                                                          : read_number(&payload, field, decoded);
        if (fault)
            return fault;
    }
    *event = decoded;
    return NULL;
}
