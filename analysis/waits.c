#include "analysis/waits.h"

#include "analysis/frames.h"
#include "analysis/hash.h"

/* A resource keeps a row of its own if it has this share of its call site's time. */
#define OWN_ROW_SHARE 0.25

typedef struct {
    WaitGroup group;
    const char *resource; /* NULL for several */
    const char *program;  /* stands in for a missing stack */
} Bucket;

static guint bucket_hash(const void *key)
{
    const Bucket *bucket = key;
    return stack_hash_lines(bucket->group.stack) ^
           HASH_POINTERS(bucket->group.syscall, bucket->resource, bucket->program);
}

static gboolean bucket_equal(const void *left, const void *right)
{
    const Bucket *a = left, *b = right;
    return a->group.kind == b->group.kind && a->group.syscall == b->group.syscall &&
           a->group.idle == b->group.idle && a->resource == b->resource && a->program == b->program &&
           stack_same_lines(a->group.stack, b->group.stack);
}

static void bucket_free(void *bucket)
{
    g_ptr_array_unref(((Bucket *)bucket)->group.rows);
    g_free(bucket);
}

static Bucket bucket_key(const Row *row, const char *resource)
{
    return (Bucket){
        .group = {.stack = row->stack,
                  .kind = row->wait->kind,
                  .syscall = row->wait->syscall,
                  .idle = row->idle},
        .resource = resource,
        .program = row->stack ? NULL : row->thread->process->name,
    };
}

typedef struct {
    GPtrArray *list;
    GHashTable *set;
} Buckets;

static Buckets buckets_new(void)
{
    return (Buckets){g_ptr_array_new_with_free_func(bucket_free),
                     g_hash_table_new(bucket_hash, bucket_equal)};
}

static void buckets_clear(Buckets *buckets)
{
    g_hash_table_unref(buckets->set);
    g_ptr_array_unref(buckets->list);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buckets, buckets_clear)

static void buckets_add(Buckets *buckets, const Row *row, const char *resource)
{
    Bucket key = bucket_key(row, resource);
    Bucket *bucket = g_hash_table_lookup(buckets->set, &key);
    if (!bucket) {
        key.group.rows = g_ptr_array_new();
        bucket = g_memdup2(&key, sizeof key);
        g_hash_table_add(buckets->set, bucket);
        g_ptr_array_add(buckets->list, bucket);
    }
    times_add(&bucket->group.times, row->times);
    g_ptr_array_add(bucket->group.rows, (Row *)row);
}

static void split_site(Buckets *result, const WaitGroup *site)
{
    g_auto(Ranking) resources = wait_group_resources(site);
    g_autoptr(GPtrArray) heavy = g_ptr_array_new();
    for (Ranked next; (next = ranking_at(&resources, heavy->len)).key;) {
        if (share_of(next.weight, times_wall(site->times)) < OWN_ROW_SHARE)
            break;
        g_ptr_array_add(heavy, (void *)next.key);
    }
    for (guint i = 0; i < site->rows->len; i++) {
        const Row *row = site->rows->pdata[i];
        const char *resource = row->wait->resource;
        buckets_add(result, row, g_ptr_array_find(heavy, resource, NULL) ? resource : NULL);
    }
}

static int compare_groups(const void *a, const void *b)
{
    return heavier_first(times_wall((*(WaitGroup **)a)->times), times_wall((*(WaitGroup **)b)->times));
}

GPtrArray *waits_group(const Query *query, WaitGrouping grouping)
{
    g_auto(Buckets) result = buckets_new();
    g_auto(Buckets) sites = buckets_new();
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        if (row->wait && grouping == WAITS_BY_SITE)
            buckets_add(&sites, row, NULL);
        else if (row->wait)
            buckets_add(&result, row, row->wait->resource);
    }
    for (guint i = 0; i < sites.list->len; i++)
        split_site(&result, sites.list->pdata[i]);
    g_ptr_array_sort(result.list, compare_groups);
    return g_ptr_array_ref(result.list);
}

static Ranking rank_rows(const WaitGroup *group, const void *(*key_of)(const Row *))
{
    Ranking ranking = {0};
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = group->rows->pdata[i];
        const void *key = key_of(row);
        if (key)
            ranking_add(&ranking, key, times_wall(row->times));
    }
    return ranking;
}

static const void *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static const void *resource_of(const Row *row)
{
    return unless_empty(row->wait->resource);
}

static const void *wchan_of(const Row *row)
{
    return unless_empty(row->wait->wchan);
}

static const void *kernel_wait_of(const Row *row)
{
    return unless_empty(kernel_wait_name(row->kernel_stack, row->wait));
}

static const void *thread_of(const Row *row)
{
    return row->thread;
}

Ranking wait_group_resources(const WaitGroup *group)
{
    return rank_rows(group, resource_of);
}

Ranking wait_group_wchans(const WaitGroup *group)
{
    return rank_rows(group, wchan_of);
}

Ranking wait_group_kernel_waits(const WaitGroup *group)
{
    return rank_rows(group, kernel_wait_of);
}

Ranking wait_group_threads(const WaitGroup *group)
{
    return rank_rows(group, thread_of);
}
