/* A source file, for showing beside its times. Its path comes from a recording, so it may name anything. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    char *path; /* where it was found; printable */
    int64_t modified_unix_s;
    char *bytes;
    GArray *line_starts; /* of size_t, and then the end of the last line */
} SourceFile;

/* Looks in each of `directories` (NULL, or ended by NULL) for ever shorter ends of the path, and then at the
 * path itself, if `users` may read it (see source_access.h). Fails with a few words on why not. */
SourceFile *source_file_find(const char *recorded_path, char *const *directories, GHashTable *users,
                             GError **error);
void source_file_free(SourceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFile, source_file_free)

uint32_t source_file_line_count(const SourceFile *file);

/* Lines count from 1. The text is printable, has spaces for tabs, and is cut if it is very long. */
char *source_file_line(const SourceFile *file, uint32_t number);
