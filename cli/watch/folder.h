/* The files of a watch: it makes them, and deletes the old ones. A file counts as its own only if it has such
 * a name, is this user's, and has START_BY_WATCH. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path;
    uint64_t keep_ns;  /* for segments; saved files do not expire */
    uint64_t max_size; /* of all files; saved ones get up to half */
    bool must_be_own;  /* as a command will open its files by name */
} FolderOptions;

typedef struct Folder Folder;

/* Makes it if need be. Fails if it cannot be written, if another watch has it, or if another user's link
 * leads to it. */
Folder *folder_open(const FolderOptions *options, GError **error);
void folder_free(Folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_free)

/* These three first delete what is too old, or in the way. Each writes all of the bytes or none. */
bool folder_start_segment(Folder *folder, const GByteArray *bytes, GError **error);
bool folder_extend_segment(Folder *folder, const GByteArray *bytes, GError **error);

/* As TRIGGER-TIME.data. Returns the path, or NULL. */
char *folder_save(Folder *folder, const char *trigger, uint64_t unix_time_ns, const GByteArray *bytes,
                  GError **error);

/* Whether the latest segment is so large that the next should begin. */
bool folder_wants_cut(const Folder *folder);
