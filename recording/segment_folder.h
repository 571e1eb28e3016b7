/* Reads the folder of a watch as one recording. Each segment in it is a recording by itself; see
 * docs/format.md. */
#pragma once

#include "recording/event.h"

#include <glib.h>
#include <sys/stat.h>

/* "segment-00000042.data" */
char *segment_name(uint64_t number);

/* The number in such a name, or 0 if it is another name. */
uint64_t segment_number(const char *name);

/* Whether the path is a folder with a segment in it. */
bool segment_folder_exists(const char *path);

/* As reader_read_and_stat, but the stream always has END. The time between segments that do not follow on one
 * another is a pause. `status` has S_IWOTH if the segments are not all one user's. */
bool segment_folder_read(const char *path, EventSink *sink, struct stat *status, GError **error);
