/* The whole system: its CPUs, what counts as idle there, and its first screen. */
#include "analysis/tables/system.h"
#include "recording/segment_ring.h"
#include "sampler/system_cpus.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define FROZEN_WRITE                                                                                         \
    "[kernel]!vfs_write;[kernel]!__percpu_down_read;[kernel]!percpu_rwsem_wait;[kernel]!schedule"

static const StartEvent start = {0, 100, STOP_NEVER, "x86_64", "6.1", "-a", START_WHOLE_SYSTEM};

static Script *machine_new(void)
{
    Script *script = script_new();
    script_send(script, (Event){EVENT_START, .start = start});
    return script;
}

static ThreadId kernel_thread(Script *script, uint32_t pid, const char *name)
{
    return script_process(script,
                          (ProcessEvent){.pid = pid, .name = name, .title = "", .flags = PROCESS_KERNEL});
}

/* For the whole recording. */
static void block(Script *script, ThreadId thread, const char *frames, const char *kernel_frames,
                  WaitSpec wait)
{
    script_sample(script, (SampleEvent){thread, .state = SAMPLE_BLOCKED, .wait = script_wait(script, wait),
                                        .stack = frames ? script_stack(script, frames) : 0,
                                        .kernel_stack = script_stack(script, kernel_frames)});
}

/* The second that ends at `second`, idle but for `ms` of one use. */
static Event cpu_second(uint32_t number, uint64_t second, CpuUse use, uint64_t ms)
{
    Event event = {EVENT_CPU, .cpu = {number, second * NS_PER_S, .length_ns = NS_PER_S}};
    event.cpu.use_ns[CPU_IDLE] = (1000 - ms) * MS;
    event.cpu.use_ns[use] += ms * MS;
    return event;
}

TEST(cpu_times_are_differences_that_survive_hotplug_and_a_shrinking_iowait)
{
    g_autoptr(GArray) before = cpu_totals_parse("cpu  9 9 9 9 9 9 9 9 9 9\ncpu0 1 1 1 1 9 1 1 1 1 1\n"
                                                "cpu2 0 0 0 0 0 0 0 0 0 0\nintr 5 5\n");
    g_autoptr(GArray) after = cpu_totals_parse("cpu  9 9 9 9 9 9 9 9 9 9\ncpu0 2 3 5 6 8 7 8 9 50 50\n"
                                               "cpu1 4 4 4 4 4 4 4 4 4 4\nintr 5 5\n");
    g_autoptr(GArray) added = cpu_totals_subtract(after, before);
    assert_int_equal(added->len, 1);
    static const uint64_t ticks[CPU_USE_COUNT] = {[CPU_USER] = 3,     [CPU_KERNEL] = 4,   [CPU_IDLE] = 5,
                                                  [CPU_HARD_IRQ] = 6, [CPU_SOFT_IRQ] = 7, [CPU_STEAL] = 8};
    for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
        assert_int_equal(g_array_index(added, CpuEvent, 0).use_ns[use], ticks[use] * 10 * MS);
}

TEST(a_range_takes_its_part_of_each_second)
{
    g_autoptr(Script) script = machine_new();
    script_run(script, script_thread(script, 1, 1, "app"), 2000, "main");
    script_send(script, cpu_second(0, 1, CPU_USER, 800));
    script_send(script, cpu_second(0, 2, CPU_SOFT_IRQ, 400));
    script_end(script, 2000);
    const char *fields = "cpus:cpu user_s soft_irq_s idle_s";
    assert_string_equal(script_digest(script, "summary", (Filter){0}, fields), "0 800 400 800");
    assert_string_equal(
        script_digest(script, "summary", (Filter){.from_ns = 750 * MS, .to_ns = 1500 * MS}, fields),
        "0 200 200 350");
}

TEST(a_window_keeps_only_its_own_seconds)
{
    g_autoptr(SegmentRing) ring = segment_ring_new(2 * NS_PER_S);
    EventSink *sink = segment_ring_sink(ring);
    sink->accept(sink, &(Event){EVENT_START, .start = start});
    for (uint64_t second = 1; second <= 5; second++) {
        Event cpu = cpu_second(0, second, CPU_USER, 100 * second);
        sink->accept(sink, &cpu);
        sink->accept(sink, &(Event){EVENT_PROGRESS, .progress.time_ns = second * NS_PER_S});
    }
    g_autoptr(Profile) profile = profile_new();
    segment_ring_play(ring, profile_sink(profile));
    const Filter all = {0};
    g_autoptr(Query) query = query_new(profile, &all);
    g_autoptr(GArray) cpus = system_cpus(query);
    assert_int_equal(system_cpus_sum(cpus).use_ns[CPU_USER], 900 * MS);
}

TEST(daemons_are_idle_on_a_machine_but_clients_and_writers_are_not)
{
    static const struct {
        WaitSpec wait;
        Role role;
    } cases[] = {
        {{WAIT_SLEEP, .syscall = "nanosleep"}, ROLE_IDLE},
        {{WAIT_TERMINAL, .syscall = "read"}, ROLE_IDLE},
        {{WAIT_PIPE, .syscall = "read"}, ROLE_IDLE},
        {{WAIT_DISK, "read", .resource = "/proc/kmsg"}, ROLE_IDLE},
        {{WAIT_POLL, "ppoll", "unix /run/dbus/socket", .flags = WAIT_OUTBOUND}, ROLE_IDLE},
        {{WAIT_CHILD, "vfork", .flags = WAIT_UNINTERRUPTIBLE}, ROLE_IDLE},
        {{WAIT_POLL, "poll", "tcp 10.0.0.2 -> 10.0.0.3:80, eventfd", .flags = WAIT_OUTBOUND}, ROLE_ACTIVE},
        {{WAIT_POLL, "poll", "db", .flags = WAIT_OUTBOUND, .resource_type = RESOURCE_TCP}, ROLE_ACTIVE},
        {{WAIT_POLL, "poll", "/tcp x", .flags = WAIT_OUTBOUND, .resource_type = RESOURCE_OTHER}, ROLE_IDLE},
        {{WAIT_NETWORK, "poll", "unix /run/db.sock", .flags = WAIT_OUTBOUND}, ROLE_ACTIVE},
        {{WAIT_STOPPED, .syscall = "epoll_wait"}, ROLE_ACTIVE},
        {{WAIT_PIPE, "write", .flags = WAIT_WRITING}, ROLE_ACTIVE},
        {{WAIT_LOCK, .syscall = "flock"}, ROLE_ACTIVE},
        {{WAIT_DISK, "read", .resource = "/mnt/fuse/file"}, ROLE_ACTIVE},
        {{WAIT_OTHER, "mmap", .flags = WAIT_UNINTERRUPTIBLE}, ROLE_ACTIVE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = machine_new();
        script_block(script, script_thread(script, 1, 1, "app"), 1000, "main", cases[i].wait);
        script_end(script, 1000);
        assert_int_equal(((const Row *)script_query(script, (Filter){0})->rows->pdata[0])->role,
                         cases[i].role);
    }
}

static Script *stalled_machine(uint32_t cpu_count)
{
    Script *script = machine_new();
    for (uint32_t i = 0; i < 300; i++)
        block(script, kernel_thread(script, 1000 + i, "kworker/0:1"), NULL, "[kernel]!worker_thread",
              (WaitSpec){0});
    for (uint32_t i = 0; i < 200; i++)
        script_block(script, script_thread(script, 2000 + i, 2000 + i, "cron"), 1000, "main",
                     (WaitSpec){WAIT_SLEEP, .syscall = "nanosleep"});
    for (uint32_t i = 0; i < 6; i++)
        script_block(script, script_thread(script, 30 + i, 30 + i, "job"), 1000, "main;enter@job.c:4",
                     (WaitSpec){WAIT_LOCK, "flock", .resource = "/run/job"});
    block(script, script_thread(script, 7, 7, "app"), "main;save@app.c:9", FROZEN_WRITE,
          (WaitSpec){WAIT_DISK, "write", "/data/log", .flags = WAIT_UNINTERRUPTIBLE});
    block(script, kernel_thread(script, 8, "jbd2/sda1-8"), NULL,
          "[kernel]!kjournald2;[kernel]!__wait_on_buffer;[kernel]!io_schedule",
          (WaitSpec){WAIT_DISK, .flags = WAIT_UNINTERRUPTIBLE});
    script_run(script, script_thread(script, 9, 9, "gzip"), 1000, "main;deflate@zip.c:2");
    for (uint32_t i = 0; i < cpu_count; i++)
        script_send(script, cpu_second(i, 1, i == 1 ? CPU_SOFT_IRQ : CPU_USER,
                                       i == 1   ? 500
                                       : i == 9 ? 1000
                                                : 0));
    script_end(script, 1000);
    return script;
}

TEST(uninterruptible_waits_lead_a_screen_that_holds_any_number_of_cpus)
{
    g_autoptr(Script) script = stalled_machine(128);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "whole system, 1.0 s, 128 CPUs 99% idle, 509 processes\n"
                    "  app (pid 7) waits for the disk in write /data/log at save app.c:9 < main, 100%\n"
                    "  of the time.\n"
                    "\n"
                    "Uninterruptible waits\n"
                    "  1.0 s  11%  disk   write /data/log\n"
                    "              app (pid 7): save app.c:9 < main\n"
                    "              in the kernel: the file system is frozen: percpu_rwsem_wait\n"
                    "  1.0 s  11%  and 1 more place (--view waits)\n"
                    "CPU          busy hard irq soft irq    steal   iowait     idle\n"
                    "  all        0.8%       0%     0.4%       0%       0%      99%\n"
                    "  9          100%       0%       0%       0%       0%       0%  busiest\n"
                    "  1            0%       0%      50%       0%       0%      50%  most interrupts\n"
                    "  in use 5...9...........................................................\n"
                    "Other waits\n"
                    "  6.0 s  67%  lock   flock /run/job\n"
                    "              6 x job: enter job.c:4 < main\n"
                    "Where it computes: 1.0 s in 1 place (--view tree)\n"
                    "Idle: 300 threads in the kernel, 200 in cron (--idle show)\n"
                    "\n"
                    "100 Hz reached, 100% of stacks complete, no thread stopped.\n");
}

TEST(the_lesser_sections_shrink_to_a_line_when_the_screen_is_full)
{
    g_autoptr(Script) script = stalled_machine(128);
    script_send(script, (Event){EVENT_NOTE, .note.text = "One."});
    script_send(script, (Event){EVENT_NOTE, .note.text = "Two."});
    const char *summary = script_view(script, "summary", (Filter){0});
    g_auto(GStrv) lines = g_strsplit(summary, "\n", -1);
    assert_in_range(g_strv_length(lines), 20, 24);
    assert_contains(summary, "app (pid 7): save app.c:9");
    assert_contains(summary, " place (--view ");
}

TEST(a_big_wait_is_left_out_before_entries_lose_the_line_that_names_their_program)
{
    g_autoptr(Script) script = machine_new();
    script_block(script, script_thread(script, 1, 1, "backup"), 1000, "main;copy",
                 (WaitSpec){WAIT_LOCK, "flock", .resource = "/run/backup"});
    script_block(script, script_thread(script, 2, 2, "mail"), 600, "main;deliver",
                 (WaitSpec){WAIT_LOCK, "flock", .resource = "/run/mail"});
    script_block(script, script_thread(script, 3, 3, "print"), 400, "main;spool",
                 (WaitSpec){WAIT_LOCK, "flock", .resource = "/run/print"});
    /* These leave the body its least room. */
    for (char note[] = "Note a."; note[5] <= 'p'; note[5]++)
        script_send(script, (Event){EVENT_NOTE, .note.text = note});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "Other waits\n"
                    "  1.0 s  50%  lock   flock /run/backup\n"
                    "              backup (pid 1): copy < main\n"
                    "  1.0 s  50%  and 2 more places (--view waits)\n");
}

TEST(a_few_cpus_get_a_row_each)
{
    g_autoptr(Script) script = stalled_machine(2);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  0            0%       0%       0%       0%       0%     100%\n"
                    "  1            0%       0%      50%       0%       0%      50%\nOther waits\n");
    assert_contains(script_view(script, "waits", (Filter){0}),
                    "  1.0 s  11%  disk   __wait_on_buffer  [jbd2/sda1-8]\n");
}

TEST(a_kernel_thread_has_only_kernel_frames)
{
    g_autoptr(Script) script = stalled_machine(2);
    assert_contains(script_export(script, "folded", (Filter){0}), "jbd2/sda1-8;jbd2/sda1-8;kjournald2_[k];");
    assert_null(strstr(script_view(script, "waits", (Filter){0}), NO_STACK_NAME));
}

TEST(a_filter_on_threads_gives_the_usual_summary)
{
    g_autoptr(Script) script = stalled_machine(2);
    const char *summary = script_view(script, "summary", (Filter){.thread = g_strdup("app")});
    assert_contains(summary, "app (pid 7), 1.0 s");
    assert_contains(summary, "Where it waits\n");
}

TEST(other_semaphores_are_not_taken_for_a_freeze)
{
    g_autoptr(Script) script = machine_new();
    block(script, script_thread(script, 7, 7, "app"), "main",
          "[kernel]!vfs_write;[kernel]!ext4_writepages;[kernel]!percpu_rwsem_wait",
          (WaitSpec){WAIT_DISK, "write", .flags = WAIT_UNINTERRUPTIBLE});
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "in the kernel: percpu_rwsem_wait < ext4_writepages");
}

TEST(a_server_that_awaits_the_next_request_is_idle_on_a_machine)
{
    g_autoptr(Script) script = machine_new();
    ThreadId server = script_thread(script, 1, 1, "server");
    script_block(script, server, 500, "main;read_request",
                 (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_INBOUND});
    script_run(script, server, 500, "main;answer");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}), "Idle: at times in server");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_times_are_differences_that_survive_hotplug_and_a_shrinking_iowait),
        cmocka_unit_test(a_range_takes_its_part_of_each_second),
        cmocka_unit_test(a_window_keeps_only_its_own_seconds),
        cmocka_unit_test(daemons_are_idle_on_a_machine_but_clients_and_writers_are_not),
        cmocka_unit_test(uninterruptible_waits_lead_a_screen_that_holds_any_number_of_cpus),
        cmocka_unit_test(the_lesser_sections_shrink_to_a_line_when_the_screen_is_full),
        cmocka_unit_test(a_big_wait_is_left_out_before_entries_lose_the_line_that_names_their_program),
        cmocka_unit_test(a_few_cpus_get_a_row_each),
        cmocka_unit_test(a_kernel_thread_has_only_kernel_frames),
        cmocka_unit_test(a_filter_on_threads_gives_the_usual_summary),
        cmocka_unit_test(other_semaphores_are_not_taken_for_a_freeze),
        cmocka_unit_test(a_server_that_awaits_the_next_request_is_idle_on_a_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
