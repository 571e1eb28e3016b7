/* Where `-o OUT` goes. A regular file is written beside its place and renamed into it, so that a failure
 * leaves an earlier one whole. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name; /* as the user gave it */
    char *path;       /* the draft's place, with links followed */
    char *draft;      /* NULL if it is written in place, as a pipe or a device is */
} OutFile;

/* `name` is NULL for standard output. */
bool out_file_open(OutFile *file, const char *name, GError **error);
bool out_file_commit(OutFile *file, GError **error);

/* Discards what was not committed. */
void out_file_clear(OutFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OutFile, out_file_clear)

/* Whether writing to `name` would overwrite the file at `path`. */
bool out_file_is(const char *name, const char *path);
