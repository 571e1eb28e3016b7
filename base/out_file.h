/* Where `-o` goes. A regular file is written as a draft beside its place and renamed into it, so that a
 * failure leaves an earlier one whole. A pipe or a device is written in place. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char *name;      /* as the user gave it; NULL for standard output */
    char *path;      /* where the draft will go */
    char *draft;     /* NULL if there is none */
    char *old_path;  /* where an earlier file will go; NULL unless it is private */
    const char *fix; /* ends the message if a result cannot be written */
} OutFile;

/* For a result, which is written to `stream` and appears on commit. It follows links, and takes the mode of
 * the file that it replaces. `name` may be NULL. */
bool out_file_open(OutFile *file, const char *name, GError **error);

/* The same for an option other than -o. */
bool out_file_open_for(OutFile *file, const char *name, const char *fix, GError **error);

/* For a recording, which appears with the first out_file_write, as a new file of mode 0600; an earlier one is
 * then NAME.old. Nothing is written through a link. This fails now if writing would, and changes no file. */
bool out_file_open_private(OutFile *file, const char *name, GError **error);

/* For a private file. It does not buffer, and raises neither SIGPIPE nor SIGXFSZ. */
bool out_file_write(OutFile *file, const void *bytes, size_t size, GError **error);

bool out_file_commit(OutFile *file, GError **error);

/* Discards any draft. Call it after a failed open too. */
void out_file_clear(OutFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OutFile, out_file_clear)

/* Whether it is "-" or /dev/stdout. */
bool out_file_is_standard(const char *name);

/* Whether writing to `name` would overwrite the file at `path`. */
bool out_file_is(const char *name, const char *path);
