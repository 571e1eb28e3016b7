/* The place that a recording goes to. A regular file is always a new one, of mode 0600, that is renamed into
 * place: nothing is written through a link, and nothing that exists is overwritten. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Output Output;

/* Fails now if writing would, and leaves the file system as it was. */
Output *output_new(const char *path, GError **error);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Once the first write has succeeded, the file appears at its path and an earlier one is PATH.old. Raises
 * neither SIGPIPE nor SIGXFSZ. */
bool output_write(Output *output, const void *bytes, size_t size, GError **error);

bool output_close(Output *output, GError **error);
