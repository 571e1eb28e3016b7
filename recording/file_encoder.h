/* A sink that turns events into the bytes of a watch's files, and leaves the writing to its owner, who may
 * try again after a failure. Each START begins a file. A PROGRESS or END completes a chunk. */
#pragma once

#include "recording/record.h"

typedef struct {
    EventSink sink;
    GByteArray *bytes; /* whole chunks, for the owner to take away */

    /* Set these before a START. */
    ProgressEvent origin; /* from which the file's times and totals count */
    bool continues;       /* for START_CONTINUES */

    GByteArray *records;
    RecordHistory history;
    uint32_t chunk_number;
    const Field *time_fields[EVENT_TYPE_COUNT];
} FileEncoder;

FileEncoder *file_encoder_new(void);
void file_encoder_free(FileEncoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileEncoder, file_encoder_free)
