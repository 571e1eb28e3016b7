#include "kernel-syms/module_layout.h"

#include "base/fd.h"

#include <stdio.h>

char *module_layout_read(const char *path)
{
    GString *layout = g_string_new(NULL);
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t capacity = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        /* "fuse 176128 3 virtiofs, Live 0xffffffffc0a41000", where the users come and go all the time */
        char name[64], size[24], address[24];
        if (sscanf(line, "%63s %23s %*s %*s %*s %23s", name, size, address) == 3)
            g_string_append_printf(layout, "%s %s %s\n", name, size, address);
    }
    return g_string_free(layout, FALSE);
}
