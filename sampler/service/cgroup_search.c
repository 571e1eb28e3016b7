#include "sampler/service/cgroup_search.h"

#include "base/error.h"
#include "proc/cgroup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ID_LENGTH = 64,
    LEAST_ID_LENGTH = 4,  /* so that a name such as "db" is not taken for the start of another's ID */
    POD_UID_LENGTH = 32,  /* of a static pod; others have four dashes too */
    SHORT_ID_LENGTH = 12, /* as `docker ps` shows it */
    MOST_LISTED = 3,
};

#define HEX_DIGITS "0123456789abcdef"

typedef struct {
    bool (*matches)(const char *folder, const char *name);
    bool (*leads_on)(const char *folder); /* NULL for all */
} SearchRule;

static void collect(const char *parent, SearchRule rule, const char *name, GPtrArray *found)
{
    g_autoptr(GPtrArray) children = cgroup_children(parent);
    for (guint i = 0; children && i < children->len; i++) {
        const char *folder = children->pdata[i];
        if (rule.matches(folder, name))
            g_ptr_array_add(found, g_strdup(folder));
        else if (!rule.leads_on || rule.leads_on(folder))
            collect(folder, rule, name, found);
    }
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Under v1 every hierarchy has its own copy of a cgroup, so only one of them counts. */
static GPtrArray *search(char **roots, SearchRule rule, const char *name)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    for (char **root = roots; *root && found->len == 0; root++)
        collect(*root, rule, name, found);
    g_ptr_array_sort(found, compare_paths);
    return found;
}

static char *list_some(const GPtrArray *folders)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(folders->len, MOST_LISTED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)folders->pdata[i]);
    if (folders->len > MOST_LISTED)
        g_string_append_printf(text, " and %u more", folders->len - MOST_LISTED);
    return g_string_free(text, FALSE);
}

static char *the_only(const GPtrArray *found, const char *name, GError **error)
{
    if (found->len == 1)
        return g_strdup(found->pdata[0]);
    g_autofree char *list = list_some(found);
    error_fail(error, "'%s' could be %s; give more of it, or one of those to --cgroup", name, list);
    return NULL;
}

/* Its real path, if that is a folder in `root`. */
static char *folder_within(const char *root, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    bool is_within = real && g_str_has_prefix(real, root) && strchr("/", real[strlen(root)]);
    return is_within && g_file_test(real, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&real) : NULL;
}

static char *search_path(char **roots, const char *path, GError **error)
{
    char *folder = NULL;
    for (char **root = roots; *root && !folder; root++)
        folder = folder_within(*root, path);
    for (char **root = roots; *root && !folder; root++) {
        g_autofree char *joined = g_build_filename(*root, path, NULL);
        folder = folder_within(*root, joined);
    }
    if (!folder)
        g_set_error(error, WALLPROF_ERROR, ERROR_NOT_YET,
                    "there is no cgroup '%s'; `cat /proc/PID/cgroup` shows that of a process", path);
    return folder;
}

/* systemd puts an underscore before a name that could be one of the kernel's files, as in _cpu.service. */
static const char *unit_name(const char *folder)
{
    const char *name = basename(folder);
    return name + (*name == '_');
}

static bool is_unit(const char *folder, const char *unit)
{
    return g_str_equal(unit_name(folder), unit);
}

static bool has_unit_suffix(const char *name)
{
    static const char *const suffixes[] = {".service", ".scope", ".slice", ".socket",
                                           ".mount",   ".swap",  NULL};
    return g_strv_contains(suffixes, strrchr(name, '.') ?: "");
}

static bool resembles_unit(const char *folder, const char *name)
{
    return g_str_has_suffix(folder, ".service") && strstr(basename(folder), name);
}

/* Below any other unit, the tree is that unit's own: a container there may run a systemd too. */
static bool is_slice(const char *folder)
{
    return g_str_has_suffix(folder, ".slice");
}

static bool is_slice_or_own_manager(const char *folder)
{
    g_autofree char *manager = g_strdup_printf("user@%u.service", getuid());
    return is_slice(folder) || is_unit(folder, manager);
}

static char *search_unit(char **roots, const char *name, GError **error)
{
    g_autofree char *unit = g_strconcat(name, has_unit_suffix(name) ? "" : ".service", NULL);
    g_autoptr(GPtrArray) of_system = search(roots, (SearchRule){is_unit, is_slice}, unit);
    if (of_system->len)
        return the_only(of_system, name, error);
    g_autoptr(GPtrArray) of_user = search(roots, (SearchRule){is_unit, is_slice_or_own_manager}, unit);
    if (of_user->len)
        return the_only(of_user, name, error);

    g_autofree char *stem = g_strndup(unit, strrchr(unit, '.') - unit);
    g_autoptr(GPtrArray) similar = search(roots, (SearchRule){.matches = resembles_unit}, stem);
    g_autofree char *list = list_some(similar);
    g_set_error(error, WALLPROF_ERROR, ERROR_NOT_YET, "the unit %s is not running; %s%s", unit,
                similar->len ? "--cgroup takes one that is, such as " : "see `systemctl list-units`", list);
    return NULL;
}

/* ID, docker-ID.scope, libpod-ID, cri-containerd-ID.scope, SLICE:cri-containerd:ID and so on. Podman and
 * CRI-O keep a container's monitor in a cgroup of its own, with the same ID. NULL for any other folder. */
static const char *find_container_id(const char *folder)
{
    const char *name = basename(folder);
    size_t length = strlen(name) - (g_str_has_suffix(name, ".scope") ? strlen(".scope") : 0);
    if (length < ID_LENGTH || strstr(name, "-conmon-"))
        return NULL;
    const char *id = name + length - ID_LENGTH;
    return strchr("/-:", id[-1]) && strspn(id, HEX_DIGITS) == ID_LENGTH ? id : NULL;
}

static bool is_container(const char *folder, const char *id)
{
    const char *own_id = find_container_id(folder);
    return own_id && g_str_has_prefix(own_id, id);
}

/* podUID, or with systemd kubepods-burstable-podUID.slice, where the UID has underscores for dashes. */
static bool is_pod(const char *folder, const char *uid)
{
    g_autofree char *plain = g_strconcat("/pod", uid, NULL);
    g_autofree char *slice = g_strconcat("-pod", uid, ".slice", NULL);
    g_strdelimit(slice + 1, "-", '_');
    return g_str_has_suffix(folder, plain) || g_str_has_suffix(folder, slice);
}

static bool is_container_or_pod(const char *folder, const char *id)
{
    return is_container(folder, id) || (strlen(id) >= POD_UID_LENGTH && is_pod(folder, id));
}

static char *search_container(char **roots, const char *name, GError **error)
{
    /* Kubernetes shows containerd://ID. */
    const char *scheme_end = strstr(name, "://");
    const char *id = scheme_end ? scheme_end + strlen("://") : name;
    if (strlen(id) < LEAST_ID_LENGTH || id[strspn(id, HEX_DIGITS "-")]) {
        error_fail(
            error,
            "'%s' is not a container's ID or its first %d digits, and only the container's manager knows "
            "names; see `docker ps`, `podman ps` or `crictl ps`",
            name, LEAST_ID_LENGTH);
        return NULL;
    }
    g_autoptr(GPtrArray) found = search(roots, (SearchRule){.matches = is_container_or_pod}, id);
    if (found->len)
        return the_only(found, name, error);
    g_set_error(
        error, WALLPROF_ERROR, ERROR_NOT_YET,
        "no running container has the ID %s; see `docker ps`, `podman ps` or `crictl ps`, on the host", id);
    return NULL;
}

char *cgroup_search(char **roots, CgroupChoice choice, GError **error)
{
    if (!*roots) {
        error_fail(error, "no cgroup tree is mounted here; mount the host's /sys/fs/cgroup, or use -p or -n");
        return NULL;
    }
    return choice.key == CGROUP_BY_PATH   ? search_path(roots, choice.name, error)
           : choice.key == CGROUP_BY_UNIT ? search_unit(roots, choice.name, error)
                                          : search_container(roots, choice.name, error);
}

GStrv cgroup_search_names(char **roots, CgroupKey key)
{
    bool is_for_units = key == CGROUP_BY_UNIT;
    SearchRule rule =
        is_for_units ? (SearchRule){resembles_unit, is_slice} : (SearchRule){.matches = is_container};
    g_autoptr(GPtrArray) found = search(roots, rule, "");
    GStrv names = g_new0(char *, found->len + 1);
    for (guint i = 0; i < found->len; i++)
        names[i] = is_for_units ? g_strdup(unit_name(found->pdata[i]))
                                : g_strndup(find_container_id(found->pdata[i]), SHORT_ID_LENGTH);
    return names;
}
