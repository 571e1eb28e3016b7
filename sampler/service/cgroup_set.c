#include "sampler/service/cgroup_set.h"

#include "base/error.h"
#include "proc/cgroup.h"

#include <errno.h>

typedef struct {
    CgroupChoice choice;
    char *folder; /* NULL until it has been found */
} ChosenCgroup;

struct CgroupSet {
    GStrv roots;
    GArray *cgroups; /* ChosenCgroup */
};

static void chosen_clear(gpointer chosen)
{
    g_free(((ChosenCgroup *)chosen)->folder);
}

CgroupSet *cgroup_set_new(void)
{
    CgroupSet *set = g_new(CgroupSet, 1);
    *set = (CgroupSet){.roots = cgroup_roots(), .cgroups = g_array_new(FALSE, FALSE, sizeof(ChosenCgroup))};
    g_array_set_clear_func(set->cgroups, chosen_clear);
    return set;
}

void cgroup_set_free(CgroupSet *set)
{
    g_strfreev(set->roots);
    g_array_unref(set->cgroups);
    g_free(set);
}

static bool check_members(const char *folder, GError **error)
{
    if (cgroup_is_root(folder))
        return error_fail(error, "the cgroup %s holds the whole system; use -a for that", folder);
    g_autoptr(PidList) members = pid_list_new();
    if (!cgroup_list_members(folder, members))
        return error_fail(error,
                          "cannot list the processes of %s: %s; run as root, or choose the cgroup above",
                          folder, g_strerror(errno));
    for (guint i = 0; i < members->len; i++)
        if (pid_list_at(members, i) == 0)
            return error_fail(
                error,
                "%s has processes outside this PID namespace; run wallprof on the host, or with "
                "--pid=host or hostPID",
                folder);
    return true;
}

bool cgroup_set_add(CgroupSet *set, CgroupChoice choice, bool may_wait, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = cgroup_search(set->roots, choice, &failure);
    if (failure && !(may_wait && failure->code == ERROR_NOT_YET)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (folder && !check_members(folder, error))
        return false;
    ChosenCgroup chosen = {.choice = choice, .folder = g_steal_pointer(&folder)};
    g_array_append_val(set->cgroups, chosen);
    return true;
}

PidList *cgroup_set_members(CgroupSet *set)
{
    g_autoptr(PidList) members = pid_list_new();
    for (guint i = 0; i < set->cgroups->len; i++) {
        ChosenCgroup *chosen = &g_array_index(set->cgroups, ChosenCgroup, i);
        if (!chosen->folder)
            chosen->folder = cgroup_search(set->roots, chosen->choice, NULL);
        if (chosen->folder && !cgroup_list_members(chosen->folder, members))
            return NULL;
    }
    return g_steal_pointer(&members);
}
