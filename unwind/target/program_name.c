#include "unwind/target/program_name.h"

#include "proc/parsers.h"

#include <glib.h>
#include <string.h>

/* A module is shared by all who map it, and each of these runs under many names at once. */
static const char *const toolboxes[] = {"busybox", "toybox", "coreutils", NULL};

static bool links_to(const char *root, const char *name, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *link = g_strconcat(root, folder, "/", name, NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    return target && (g_str_equal(target, path) || g_str_equal(target, basename(path)));
}

char *program_name_as_run(pid_t pid, const char *root, const char *path)
{
    const char *own = basename(path);
    ProcStat stat;
    /* python3.11 says more than python3, and dash more than sh. */
    bool is_renamed = !strstr(own, ".so") && !g_strv_contains(toolboxes, own) &&
                      proc_read_stat(pid, pid, &stat) && !strstr(own, stat.name) && !strchr(stat.name, '/') &&
                      links_to(root, stat.name, path);
    return g_strdup(is_renamed ? stat.name : own);
}
