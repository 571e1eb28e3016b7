/* Cgroup trees made of ordinary folders and files. */
#include "base/clock.h"
#include "base/error.h"
#include "proc/cgroup.h"
#include "proc/process.h"
#include "sampler/service/cgroup_search.h"
#include "sampler/service/limit_gauge.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#define TAIL "0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab"
#define ID "c0de" TAIL
#define POD "7d1c2b3a-11aa-22bb-33cc-0123456789ab"
#define POD_SLICE                                                                                            \
    "kubepods.slice/kubepods-burstable.slice/"                                                               \
    "kubepods-burstable-pod7d1c2b3a_11aa_22bb_33cc_0123456789ab.slice"

typedef struct {
    char *top;
    char *roots[3]; /* two hierarchies */
} MadeTree;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *info, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static MadeTree tree_new(void)
{
    g_autofree char *made = g_dir_make_tmp("wallprof-XXXXXX", NULL);
    char *top = realpath(made, NULL);
    return (MadeTree){.top = top,
                      .roots = {g_strconcat(top, "/systemd", NULL), g_strconcat(top, "/cpu", NULL)}};
}

static void tree_clear(MadeTree *tree)
{
    nftw(tree->top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(tree->roots[0]);
    g_free(tree->roots[1]);
    free(tree->top);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MadeTree, tree_clear)

static void add_cgroup(const char *root, const char *path)
{
    g_autofree char *folder = g_build_filename(root, path, NULL);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
}

static void put(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(FILE) file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
}

static void assert_found(MadeTree *tree, CgroupKey key, const char *name, const char *root, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *found = cgroup_search(tree->roots, (CgroupChoice){.key = key, .name = name}, &error);
    g_autofree char *expected = g_build_filename(root, path, NULL);
    assert_string_equal(error ? error->message : found, expected);
}

static void assert_refused(MadeTree *tree, CgroupKey key, const char *name, ErrorCode code, const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(cgroup_search(tree->roots, (CgroupChoice){.key = key, .name = name}, &error));
    assert_contains(error->message, part);
    assert_int_equal(error->code, code);
}

TEST(a_container_is_found_as_each_manager_names_it)
{
    static const char *const layouts[] = {
        "docker/" ID,
        "system.slice/docker-" ID ".scope",
        "user.slice/user-1000.slice/user@1000.service/user.slice/docker-" ID ".scope",
        "default/" ID,
        "system.slice/nerdctl-" ID ".scope",
        "machine.slice/libpod-" ID ".scope",
        "libpod_parent/libpod-" ID,
        "kubepods/burstable/pod" POD "/" ID,
        "kubepods/pod" POD "/crio-" ID,
        POD_SLICE "/cri-containerd-" ID ".scope",
        POD_SLICE "/crio-" ID ".scope",
        "system.slice/containerd.service/kubepods-besteffort-pod1.slice:cri-containerd:" ID,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_auto(MadeTree) tree = tree_new();
        add_cgroup(tree.roots[0], layouts[i]);
        add_cgroup(tree.roots[1], layouts[i]);
        add_cgroup(tree.roots[0], "machine.slice/libpod-conmon-" ID ".scope");
        add_cgroup(tree.roots[0], POD_SLICE "/crio-conmon-" ID ".scope");
        add_cgroup(tree.roots[0], "system.slice/var-lib-docker-containers-" ID "-mounts-shm.mount");
        add_cgroup(tree.roots[0], "docker/" TAIL "c0de");
        assert_found(&tree, CGROUP_BY_CONTAINER, "c0de", tree.roots[0], layouts[i]);
        assert_found(&tree, CGROUP_BY_CONTAINER, "containerd://" ID, tree.roots[0], layouts[i]);
    }
}

TEST(a_pod_is_found_by_its_whole_uid)
{
    static const char *const layouts[] = {"kubepods/burstable/pod" POD, POD_SLICE};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_auto(MadeTree) tree = tree_new();
        add_cgroup(tree.roots[1], layouts[i]);
        assert_found(&tree, CGROUP_BY_CONTAINER, POD, tree.roots[1], layouts[i]);
        assert_refused(&tree, CGROUP_BY_CONTAINER, "7d1c2b3a", ERROR_NOT_YET, "no running container");
    }
}

TEST(a_container_is_never_guessed)
{
    g_auto(MadeTree) tree = tree_new();
    add_cgroup(tree.roots[0], "docker/db00" TAIL);
    add_cgroup(tree.roots[0], "docker/" TAIL "0000");
    add_cgroup(tree.roots[0], "docker/" TAIL "1111");
    assert_refused(&tree, CGROUP_BY_CONTAINER, "db", ERROR_FAILED, "is not a container's ID");
    assert_refused(&tree, CGROUP_BY_CONTAINER, "website", ERROR_FAILED, "docker ps");
    assert_refused(&tree, CGROUP_BY_CONTAINER, "012345", ERROR_FAILED, "could be");
}

static void assert_offered(MadeTree *tree, CgroupKey key, const char *expected)
{
    g_auto(GStrv) names = cgroup_search_names(tree->roots, key);
    g_autofree char *list = g_strjoinv(" ", names);
    assert_string_equal(list, expected);
    for (char **name = names; *name; name++) {
        g_autofree char *folder = cgroup_search(tree->roots, (CgroupChoice){.key = key, .name = *name}, NULL);
        assert_non_null(folder);
    }
}

TEST(what_is_offered_for_completion_can_be_found)
{
    g_auto(MadeTree) tree = tree_new();
    add_cgroup(tree.roots[0], "system.slice/_cpu.service");
    add_cgroup(tree.roots[0], "system.slice/system-db.slice/db@1.service");
    add_cgroup(tree.roots[0], "system.slice/docker-" ID ".scope/system.slice/inner.service");
    add_cgroup(tree.roots[0], "machine.slice/libpod-conmon-" ID ".scope");
    add_cgroup(tree.roots[1], "system.slice/docker-" ID ".scope");
    assert_offered(&tree, CGROUP_BY_UNIT, "cpu.service db@1.service");
    assert_offered(&tree, CGROUP_BY_CONTAINER, "c0de01234567");
}

TEST(a_unit_is_the_systems_or_else_our_own)
{
    g_auto(MadeTree) tree = tree_new();
    const char *root = tree.roots[0];
    g_autofree char *own =
        g_strdup_printf("%s/user.slice/user-%u.slice/user@%u.service", root, getuid(), getuid());
    add_cgroup(root, "system.slice/nginx.service");
    add_cgroup(root, "system.slice/_cpu.service");
    add_cgroup(root, "system.slice/php8.2-fpm.service");
    add_cgroup(root, "system.slice/system-postgresql.slice/postgresql@15-main.service");
    add_cgroup(root, "system.slice/docker-" ID ".scope/system.slice/redis.service");
    add_cgroup(root, "user.slice/user-77777.slice/user@77777.service/app.slice/backup.service");
    add_cgroup(own, "app.slice/nginx.service");
    add_cgroup(own, "app.slice/shop.service");

    assert_found(&tree, CGROUP_BY_UNIT, "nginx", root, "system.slice/nginx.service");
    assert_found(&tree, CGROUP_BY_UNIT, "nginx.service", root, "system.slice/nginx.service");
    assert_found(&tree, CGROUP_BY_UNIT, "cpu", root, "system.slice/_cpu.service");
    assert_found(&tree, CGROUP_BY_UNIT, "php8.2-fpm", root, "system.slice/php8.2-fpm.service");
    assert_found(&tree, CGROUP_BY_UNIT, "system.slice", root, "system.slice");
    assert_found(&tree, CGROUP_BY_UNIT, "shop", own, "app.slice/shop.service");
    assert_refused(&tree, CGROUP_BY_UNIT, "postgresql", ERROR_NOT_YET, "/postgresql@15-main.service");
    assert_refused(&tree, CGROUP_BY_UNIT, "redis", ERROR_NOT_YET, "redis.service is not running");
    assert_refused(&tree, CGROUP_BY_UNIT, "backup", ERROR_NOT_YET, "user@77777.service");
    assert_refused(&tree, CGROUP_BY_UNIT, "mariadb", ERROR_NOT_YET, "systemctl");
}

TEST(a_path_has_to_lead_into_a_hierarchy)
{
    g_auto(MadeTree) tree = tree_new();
    add_cgroup(tree.roots[0], "both");
    add_cgroup(tree.roots[1], "both");
    add_cgroup(tree.roots[1], "one");
    add_cgroup(tree.top, "cpuset/other");
    g_autofree char *whole = g_build_filename(tree.roots[1], "both", NULL);
    assert_found(&tree, CGROUP_BY_PATH, "/both/", tree.roots[0], "both");
    assert_found(&tree, CGROUP_BY_PATH, "one", tree.roots[1], "one");
    assert_found(&tree, CGROUP_BY_PATH, whole, tree.roots[1], "both");
    assert_refused(&tree, CGROUP_BY_PATH, "../cpuset/other", ERROR_NOT_YET, "there is no cgroup");
    assert_refused(&tree, CGROUP_BY_PATH, tree.top, ERROR_NOT_YET, "there is no cgroup");
}

TEST(members_are_listed_all_the_way_down)
{
    g_auto(MadeTree) tree = tree_new();
    add_cgroup(tree.top, "a/b");
    put(tree.top, "cgroup.procs", "7\n8\n");
    put(tree.top, "a/cgroup.procs", "");
    put(tree.top, "a/b/cgroup.procs", "9\n");
    g_autoptr(PidList) pids = pid_list_new();
    assert_true(cgroup_list_members(tree.top, pids));
    assert_true(cgroup_list_members(tree.roots[0], pids)); /* it does not exist */
    assert_int_equal(pids->len, 3);
    assert_int_equal(pid_list_at(pids, 2), 9);
}

TEST(a_memory_limit_counts_only_while_it_makes_pages_come_back)
{
    g_auto(MadeTree) tree = tree_new();
    g_autoptr(LimitGauge) gauge = limit_gauge_new(tree.top, false);
    put(tree.top, "memory.current", "67000000\n");
    put(tree.top, "memory.high", "max\n");
    put(tree.top, "memory.max", "67108864\n");
    put(tree.top, "memory.events", "low 0\nhigh 0\nmax 500\n");
    put(tree.top, "memory.stat", "workingset_refault_file 9000\npgsteal 9000\n");
    assert_null(limit_gauge_read(gauge, LIMIT_MEMORY, NS_PER_S));

    put(tree.top, "memory.events", "low 0\nhigh 0\nmax 600\n");
    put(tree.top, "memory.stat", "workingset_refault_file 9100\npgsteal 19000\n");
    assert_null(limit_gauge_read(gauge, LIMIT_MEMORY, 2 * NS_PER_S)); /* it only streams a file */

    put(tree.top, "memory.stat", "workingset_refault_file 19000\npgsteal 29000\n");
    assert_null(
        limit_gauge_read(gauge, LIMIT_MEMORY, 3 * NS_PER_S)); /* the machine is short, not the cgroup */

    put(tree.top, "memory.events", "low 0\nhigh 0\nmax 700\n");
    put(tree.top, "memory.stat", "workingset_refault_file 29000\npgsteal 39000\n");
    assert_contains(limit_gauge_read(gauge, LIMIT_MEMORY, 4 * NS_PER_S) ?: "", "memory.max is 64.0");
    assert_null(limit_gauge_read(gauge, LIMIT_MEMORY, 5 * NS_PER_S));
}

TEST(an_io_limit_counts_while_it_is_used_up_in_that_direction)
{
    g_auto(MadeTree) tree = tree_new();
    g_autoptr(LimitGauge) gauge = limit_gauge_new(tree.top, false);
    put(tree.top, "io.max", "8:1 rbps=max wbps=1000 riops=100 wiops=max\n");
    put(tree.top, "io.stat",
        "8:16 rbytes=0 wbytes=0 rios=0 wios=0\n8:1 rbytes=0 wbytes=7000 rios=7000 wios=0\n");
    assert_null(limit_gauge_read(gauge, LIMIT_READS, NS_PER_S));
    assert_null(limit_gauge_read(gauge, LIMIT_WRITES, NS_PER_S));

    put(tree.top, "io.stat",
        "8:16 rbytes=0 wbytes=9999 rios=0 wios=0\n8:1 rbytes=0 wbytes=7500 rios=7095 wios=0\n");
    assert_string_equal(limit_gauge_read(gauge, LIMIT_READS, 2 * NS_PER_S) ?: "",
                        "io.max lets it read 100 requests a second on device 8:1");
    assert_null(limit_gauge_read(gauge, LIMIT_WRITES, 2 * NS_PER_S));
    assert_null(limit_gauge_read(gauge, LIMIT_READS, 5 * NS_PER_S));
}

TEST(so_do_both_under_v1)
{
    g_auto(MadeTree) tree = tree_new();
    g_autoptr(LimitGauge) gauge = limit_gauge_new(tree.top, true);
    put(tree.top, "blkio.throttle.write_bps_device", "8:0 1048576\n");
    put(tree.top, "blkio.throttle.io_service_bytes", "8:0 Read 5\n8:0 Write 0\nTotal 5\n");
    put(tree.top, "memory.usage_in_bytes", "1048576\n");
    put(tree.top, "memory.limit_in_bytes", "1048576\n");
    assert_null(limit_gauge_read(gauge, LIMIT_WRITES, NS_PER_S));
    assert_null(limit_gauge_read(gauge, LIMIT_MEMORY, NS_PER_S));

    put(tree.top, "blkio.throttle.io_service_bytes", "8:0 Read 5\n8:0 Write 1048576\nTotal 1048581\n");
    put(tree.top, "memory.failcnt", "40\n");
    put(tree.top, "memory.stat", "total_pgpgout 300\ntotal_workingset_refault_anon 280\n");
    assert_contains(limit_gauge_read(gauge, LIMIT_WRITES, 2 * NS_PER_S) ?: "",
                    "blkio.throttle.write_bps_device lets it write 1.0");
    assert_contains(limit_gauge_read(gauge, LIMIT_MEMORY, 2 * NS_PER_S) ?: "",
                    "memory.limit_in_bytes is 1.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_is_found_as_each_manager_names_it),
        cmocka_unit_test(a_pod_is_found_by_its_whole_uid),
        cmocka_unit_test(a_container_is_never_guessed),
        cmocka_unit_test(what_is_offered_for_completion_can_be_found),
        cmocka_unit_test(a_unit_is_the_systems_or_else_our_own),
        cmocka_unit_test(a_path_has_to_lead_into_a_hierarchy),
        cmocka_unit_test(members_are_listed_all_the_way_down),
        cmocka_unit_test(a_memory_limit_counts_only_while_it_makes_pages_come_back),
        cmocka_unit_test(an_io_limit_counts_while_it_is_used_up_in_that_direction),
        cmocka_unit_test(so_do_both_under_v1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
