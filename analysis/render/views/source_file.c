#include "analysis/render/views/source_file.h"

#include "analysis/render/views/source_access.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_MIB = 32,
    MAX_LINE_BYTES = 400,
    TAB_WIDTH = 4,
};

/* An O_PATH descriptor and the path that led to it, or -1. */
static Fd locate(const char *recorded_path, char *const *directories, GHashTable *users, char **found,
                 GError **error)
{
    g_autoptr(GError) refusal = NULL;
    for (const char *tail = recorded_path; tail && directories; tail = strchr(tail + 1, '/'))
        for (char *const *directory = directories; *directory; directory++) {
            g_autofree char *path = g_build_filename(*directory, tail, NULL);
            if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
                continue;
            Fd file = source_access_open_within(path, directories, refusal ? NULL : &refusal);
            if (file >= 0) {
                *found = g_steal_pointer(&path);
                return file;
            }
        }
    *found = g_strdup(recorded_path);
    Fd file = source_access_open(recorded_path, users, refusal ? NULL : &refusal);
    if (file < 0)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return file;
}

/* A line ends with LF, CR LF or CR, as it does for a compiler. */
static GArray *find_line_starts(const char *bytes, size_t size)
{
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    size_t at = text_byte_order_mark(bytes);
    g_array_append_val(starts, at);
    while (at++ < size)
        if (at == size || bytes[at - 1] == '\n' || (bytes[at - 1] == '\r' && bytes[at] != '\n'))
            g_array_append_val(starts, at);
    return starts;
}

/* Opening a FIFO or a device can block or have effects, and a file in /proc may have no end. */
static char *read_regular_file(Fd place, struct stat *status, GError **error)
{
    const char *obstacle = fstat(place, status) != 0                ? g_strerror(errno)
                           : !S_ISREG(status->st_mode)              ? "Not a regular file"
                           : status->st_size > (MAX_FILE_MIB << 20) ? "Larger than 32 MiB"
                                                                    : NULL;
    if (!obstacle) {
        g_auto(Fd) fd = open(fd_path(place).text, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        g_autofree char *bytes = g_malloc0(status->st_size + 1);
        if (fd >= 0 && (status->st_size = read(fd, bytes, status->st_size)) >= 0)
            return g_steal_pointer(&bytes);
        obstacle = g_strerror(errno);
    }
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, obstacle);
    return NULL;
}

SourceFile *source_file_find(const char *recorded_path, char *const *directories, GHashTable *users,
                             GError **error)
{
    g_autofree char *path = NULL;
    g_auto(Fd) place = locate(recorded_path, directories, users, &path, error);
    struct stat status;
    char *bytes = place >= 0 ? read_regular_file(place, &status, error) : NULL;
    if (!bytes)
        return NULL;
    SourceFile file = {text_printable(path), status.st_mtime, bytes, find_line_starts(bytes, status.st_size)};
    return g_memdup2(&file, sizeof file);
}

void source_file_free(SourceFile *file)
{
    g_array_unref(file->line_starts);
    g_free(file->bytes);
    g_free(file->path);
    g_free(file);
}

uint32_t source_file_line_count(const SourceFile *file)
{
    return file->line_starts->len - 1;
}

char *source_file_line(const SourceFile *file, uint32_t number)
{
    const size_t *bounds = &g_array_index(file->line_starts, size_t, number - 1);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t at = bounds[0];
    for (; at < bounds[1] && text->len < MAX_LINE_BYTES; at++) {
        char byte = file->bytes[at];
        if (byte == '\t')
            g_string_append_printf(text, "%*s", (int)(TAB_WIDTH - text->len % TAB_WIDTH), "");
        else if (byte == '\0')
            g_string_append(text, "\\x00");
        else
            g_string_append_c(text, byte);
    }
    if (at < bounds[1])
        g_string_append(text, "...");
    return text_printable(g_strchomp(text->str));
}
