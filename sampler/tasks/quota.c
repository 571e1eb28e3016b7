#include "sampler/tasks/quota.h"

#include "base/clock.h"
#include "base/fd.h"
#include "proc/cgroup.h"
#include "proc/parsers.h"

enum {
    /* Reading cpu.stat flushes the statistics of every CPU, under a lock that the whole machine shares. */
    READ_INTERVAL_NS = 25 * NS_PER_MS,
    /* The count goes up once per period, which is 100 ms unless set otherwise. */
    HIT_LASTS_NS = 150 * NS_PER_MS,
};

struct Quota {
    GPtrArray *directories;
    uint64_t throttled_periods;
    uint64_t read_ns;
    uint64_t hit_ns;
};

struct Quotas {
    GHashTable *by_directories;
};

static void quota_free(gpointer data)
{
    Quota *quota = data;
    g_ptr_array_unref(quota->directories);
    g_free(quota);
}

Quotas *quotas_new(void)
{
    Quotas *quotas = g_new(Quotas, 1);
    quotas->by_directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, quota_free);
    return quotas;
}

void quotas_free(Quotas *quotas)
{
    g_hash_table_unref(quotas->by_directories);
    g_free(quotas);
}

static uint64_t count_throttled_periods(const Quota *quota)
{
    uint64_t total = 0;
    for (guint i = 0; i < quota->directories->len; i++) {
        g_autofree char *text = fd_read_file(NULL, "%s/cpu.stat", (char *)quota->directories->pdata[i]);
        uint64_t periods;
        if (text && proc_parse_field(text, "nr_throttled", 10, &periods))
            total += periods;
    }
    return total;
}

Quota *quotas_find(Quotas *quotas, pid_t tid)
{
    g_auto(CpuLimits) limits = cgroup_cpu_limits(tid);
    if (limits.directories->len == 0)
        return NULL;
    g_autoptr(GString) key = g_string_new(NULL);
    for (guint i = 0; i < limits.directories->len; i++)
        g_string_append_printf(key, "%s\n", (char *)limits.directories->pdata[i]);
    Quota *quota = g_hash_table_lookup(quotas->by_directories, key->str);
    if (!quota) {
        quota = g_new0(Quota, 1);
        quota->directories = g_ptr_array_ref(limits.directories);
        quota->throttled_periods = count_throttled_periods(quota);
        g_hash_table_insert(quotas->by_directories, g_strdup(key->str), quota);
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
