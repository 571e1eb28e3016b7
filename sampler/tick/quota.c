#include "sampler/tick/quota.h"

#include "base/clock.h"
#include "base/fd.h"
#include "sampler/proc.h"

#include <string.h>

enum {
    READ_INTERVAL_NS = 5 * NS_PER_MS,
    /* The count goes up once per period, which is 100 ms unless set otherwise. */
    HIT_LASTS_NS = 150 * NS_PER_MS,
};

struct Quota {
    GPtrArray *statistics; /* the paths of cpu.stat, in each cgroup on the way up that has a limit */
    uint64_t throttled_periods;
    uint64_t read_ns;
    uint64_t hit_ns;
};

typedef struct {
    char *root;        /* the cgroup that is mounted */
    char *mount_point; /* NULL if the hierarchy is not mounted */
    bool is_v1;
} Hierarchy;

struct Quotas {
    Hierarchy hierarchy;
    GHashTable *by_cgroup; /* to a Quota, or to NULL */
};

static bool lists_cpu(const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    return g_strv_contains((const char *const *)words, "cpu");
}

/* The CPU controller is in a v1 hierarchy if there is one for it, and else in the v2 one. */
static Hierarchy find_hierarchy(void)
{
    enum {
        ROOT = 3,
        MOUNT_POINT = 4,
        MIN_FIELDS = 10
    };
    Hierarchy found = {0};
    g_autofree char *text = fd_read_file(NULL, "/proc/self/mountinfo");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line && !found.is_v1; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        guint count = g_strv_length(fields);
        bool is_v1 = count >= MIN_FIELDS && strstr(*line, " - cgroup ") && lists_cpu(fields[count - 1]);
        if (is_v1 || (count >= MIN_FIELDS && strstr(*line, " - cgroup2 "))) {
            g_free(found.root);
            g_free(found.mount_point);
            found = (Hierarchy){g_strcompress(fields[ROOT]), g_strcompress(fields[MOUNT_POINT]), is_v1};
        }
    }
    return found;
}

static void quota_free(gpointer data)
{
    Quota *quota = data;
    if (quota)
        g_ptr_array_unref(quota->statistics);
    g_free(quota);
}

Quotas *quotas_new(void)
{
    Quotas *quotas = g_new(Quotas, 1);
    quotas->hierarchy = find_hierarchy();
    quotas->by_cgroup = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, quota_free);
    return quotas;
}

void quotas_free(Quotas *quotas)
{
    g_free(quotas->hierarchy.root);
    g_free(quotas->hierarchy.mount_point);
    g_hash_table_unref(quotas->by_cgroup);
    g_free(quotas);
}

/* The process's cgroup, relative to the mount point. NULL if it lies outside. */
static char *find_cgroup(const Hierarchy *hierarchy, pid_t pid)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/%d/cgroup", pid);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (hierarchy->is_v1 ? lists_cpu(fields[1]) : *fields[1] == '\0') &&
            g_str_has_prefix(fields[2], hierarchy->root) && !strstr(fields[2], "/.."))
            return g_strconcat("/", fields[2] + strlen(hierarchy->root), NULL);
    }
    return NULL;
}

static uint64_t count_throttled_periods(const Quota *quota)
{
    uint64_t total = 0;
    for (guint i = 0; i < quota->statistics->len; i++) {
        g_autofree char *text = fd_read_file(NULL, "%s", (char *)quota->statistics->pdata[i]);
        uint64_t periods;
        if (text && proc_parse_field(text, "nr_throttled", 10, &periods))
            total += periods;
    }
    return total;
}

static Quota *quota_new(const Hierarchy *hierarchy, const char *cgroup)
{
    g_autoptr(GPtrArray) statistics = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *level = g_strconcat(cgroup, "/", NULL);
    for (char *slash; (slash = strrchr(level, '/'));) {
        *slash = '\0';
        /* No limit reads "max" or "-1". */
        g_autofree char *limit = fd_read_file(NULL, "%s%s/%s", hierarchy->mount_point, level,
                                              hierarchy->is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
        if (limit && g_ascii_isdigit(*limit))
            g_ptr_array_add(statistics, g_strconcat(hierarchy->mount_point, level, "/cpu.stat", NULL));
    }
    if (statistics->len == 0)
        return NULL;
    Quota *quota = g_new0(Quota, 1);
    quota->statistics = g_steal_pointer(&statistics);
    quota->throttled_periods = count_throttled_periods(quota);
    return quota;
}

Quota *quotas_find(Quotas *quotas, pid_t pid)
{
    g_autofree char *cgroup = quotas->hierarchy.mount_point ? find_cgroup(&quotas->hierarchy, pid) : NULL;
    gpointer quota = NULL;
    if (cgroup && !g_hash_table_lookup_extended(quotas->by_cgroup, cgroup, NULL, &quota)) {
        quota = quota_new(&quotas->hierarchy, cgroup);
        g_hash_table_insert(quotas->by_cgroup, g_steal_pointer(&cgroup), quota);
    }
    return quota;
}

bool quota_was_hit(Quota *quota, uint64_t now_ns)
{
    if (!quota)
        return false;
    if (now_ns >= quota->read_ns + READ_INTERVAL_NS) {
        uint64_t periods = count_throttled_periods(quota);
        if (periods != quota->throttled_periods)
            quota->hit_ns = now_ns;
        quota->throttled_periods = periods;
        quota->read_ns = now_ns;
    }
    return quota->hit_ns > 0 && now_ns < quota->hit_ns + HIT_LASTS_NS;
}
