/* A watch's folder as one recording, its triggers, and the labels that it pushes. */
#include "analysis/export/resource_labels.h"
#include "analysis/findings/stalls.h"
#include "analysis/incidents/triggers.h"
#include "recording/checker.h"
#include "recording/file_encoder.h"
#include "recording/segment_folder.h"
#include "tests/unit/event_log.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <glib/gstdio.h>

#define S NS_PER_S

enum {
    QUERY = 1, /* stacks, and their frames and strings */
    UPLOAD,
    FSYNC = 1, /* a wait */
};

/* One thread, which does nothing but wait for the disk, and is sampled every 10 ms. */
typedef struct {
    SegmentRing *ring;
    uint64_t start_s; /* Unix time */
    const char *name;
    uint64_t now_ns;
    uint64_t sampled_ns;
    uint64_t segment_s; /* 0 for one segment */
    Triggers *triggers; /* if it is not NULL, it looks every second */
    GPtrArray *incidents;
} Service;

static const Filter everything;

static void tell(Service *service, Event event)
{
    segment_ring_sink(service->ring)->accept(segment_ring_sink(service->ring), &event);
}

static void tell_progress(Service *service)
{
    tell(service, (Event){.type = EVENT_PROGRESS,
                          .progress = {.time_ns = service->now_ns, .ticks = service->now_ns / (10 * MS)}});
}

static void start_segment(Service *service)
{
    tell(service,
         (Event){.type = EVENT_START, .start = {.unix_time_ns = service->start_s * S, .rate_hz = 100}});
    tell(service, (Event){.type = EVENT_PROCESS, .process = {.id = 1, .pid = 7, .name = service->name}});
    tell(service,
         (Event){.type = EVENT_THREAD, .thread = {.id = 1, .process = 1, .tid = 7, .name = service->name}});
    if (service->now_ns)
        tell_progress(service);
    for (uint32_t id = QUERY; id <= UPLOAD; id++) {
        tell(service,
             (Event){.type = EVENT_STRING, .string = {.id = id, .text = id == QUERY ? "query" : "upload"}});
        tell(service, (Event){.type = EVENT_FRAME, .frame = {.id = id, .function = id}});
        tell(service, (Event){.type = EVENT_STACK, .stack = {.id = id, .frame = id}});
    }
    tell(service, (Event){.type = EVENT_WAIT, .wait = {.id = FSYNC, .kind = WAIT_DISK}});
}

static Service service_start(const char *name, uint64_t start_s, uint64_t segment_s)
{
    Service service = {
        .ring = segment_ring_new(1000 * S),
        .start_s = start_s,
        .name = name,
        .segment_s = segment_s,
        .incidents = g_ptr_array_new_with_free_func((GDestroyNotify)incident_free),
    };
    start_segment(&service);
    return service;
}

static Service service_with_triggers(void)
{
    Service service = service_start("app", 1000, 30);
    service.triggers = triggers_new(200 * MS, &everything, (Page){.width = 200});
    return service;
}

static void service_end(Service *service)
{
    segment_ring_free(service->ring);
    g_clear_pointer(&service->triggers, triggers_free);
    g_ptr_array_unref(service->incidents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Service, service_end)

static void wait_once(Service *service, StackId stack, uint64_t ms)
{
    SampleEvent sample = {
        .thread = 1,
        .time_ns = service->now_ns,
        .state = SAMPLE_BLOCKED,
        .flags = SAMPLE_SLEEPS_COUNTED,
        .stack = stack,
        .wait = FSYNC,
        .still_ns = service->now_ns ? service->now_ns - service->sampled_ns - 10 * MS : 0,
        .running_ns = service->now_ns ? MS : 0,
        .sleeps = 1,
    };
    tell(service, (Event){.type = EVENT_SAMPLE, .sample = sample});
    service->sampled_ns = service->now_ns;
    while (service->now_ns < service->sampled_ns + ms * MS) {
        service->now_ns += 10 * MS;
        if (service->now_ns % S)
            continue;
        tell_progress(service);
        if (service->segment_s && service->now_ns % (service->segment_s * S) == 0)
            start_segment(service);
        if (service->triggers)
            triggers_look(service->triggers, service->ring, false, service->incidents);
    }
}

static void work(Service *service, uint64_t ms)
{
    for (uint64_t done = 0; done < ms; done += 20)
        wait_once(service, QUERY, 20);
}

static int make_folder(void **state)
{
    *state = g_dir_make_tmp("wallprof-XXXXXX", NULL);
    return !*state;
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    return g_rmdir(folder);
}

static char *segment_path(const char *folder, uint64_t number)
{
    g_autofree char *name = segment_name(number);
    return g_build_filename(folder, name, NULL);
}

static void write_segment(const char *folder, uint64_t number, const GByteArray *bytes)
{
    g_autofree char *path = segment_path(folder, number);
    assert_true(g_file_set_contents_full(path, (const char *)bytes->data, bytes->len,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* The last has no END, as after a kill. */
static void write_segments(const char *folder, uint64_t number, const SegmentRing *ring)
{
    g_autoptr(FileEncoder) encoder = file_encoder_new();
    const RingChunk *chunk;
    for (uint64_t i = 0; (chunk = segment_ring_chunk(ring, i)); i++) {
        if (chunk->starts_segment && i) {
            encoder->sink.accept(&encoder->sink, &(Event){.type = EVENT_END, .progress = chunk->progress});
            write_segment(folder, number++, encoder->bytes);
            g_byte_array_set_size(encoder->bytes, 0);
            encoder->origin = chunk->progress;
            encoder->continues = true;
        }
        ring_chunk_play(chunk, &encoder->sink);
    }
    write_segment(folder, number, encoder->bytes);
}

static Profile *read_profile(const char *path)
{
    Profile *profile = profile_new();
    assert_true(profile_read_file(profile, path, NULL));
    assert_true(profile->ended);
    return profile;
}

static Times times_of(const Profile *profile)
{
    g_autoptr(Query) query = query_new(profile, &everything);
    return query->times;
}

static void a_folder_has_exactly_the_samples_of_an_uncut_run(void **state)
{
    g_auto(Service) cut = service_start("app", 1000, 2);
    g_auto(Service) uncut = service_start("app", 1000, 0);
    for (int i = 0; i < 2; i++) {
        work(i ? &cut : &uncut, 1500);
        wait_once(i ? &cut : &uncut, UPLOAD, 4500);
        work(i ? &cut : &uncut, 1000);
    }
    write_segments(*state, 1, cut.ring);
    g_autoptr(Profile) joined = read_profile(*state);
    g_autoptr(Profile) whole = profile_new();
    segment_ring_play(uncut.ring, profile_sink(whole));

    assert_int_equal(joined->notes->len, 0);
    assert_int_equal(joined->progress.ticks, 700);
    assert_int_equal(joined->threads->len, 1);
    const Thread *a = joined->threads->pdata[0], *b = whole->threads->pdata[0];
    assert_int_equal(a->samples->len, b->samples->len);
    for (size_t i = 0; i < a->samples->len; i++) {
        assert_int_equal(thread_sample(a, i).time_ns, thread_sample(b, i).time_ns);
        assert_int_equal(thread_sample(a, i).still_ns, thread_sample(b, i).still_ns);
        assert_int_equal(thread_sample(a, i).running_ns, thread_sample(b, i).running_ns);
    }
}

static void a_segment_stands_alone_and_a_missing_one_is_a_pause(void **state)
{
    g_auto(Service) service = service_start("app", 1000, 2);
    wait_once(&service, UPLOAD, 7000);
    write_segments(*state, 1, service.ring);
    g_autofree char *second = segment_path(*state, 2);
    g_autoptr(Profile) alone = read_profile(second);
    assert_int_equal(alone->start.unix_time_ns, 1002 * S);
    assert_int_equal(times_wall(times_of(alone)), 2 * S);

    assert_true(g_file_set_contents(second, "rubbish", -1, NULL));
    g_autoptr(Profile) rest = read_profile(*state);
    assert_int_equal(rest->progress.time_ns, 7 * S);
    assert_int_equal(rest->progress.paused_ns, 2 * S);
    assert_int_equal(times_of(rest).blocked_ns, 5 * S);
    g_autoptr(Query) all = query_new(rest, &everything);
    const Filter from_within_the_gap = {.from_ns = 3 * S};
    g_autoptr(Query) late = query_new(rest, &from_within_the_gap);
    assert_int_equal(query_sampled_ns(all), 5 * S);
    assert_int_equal(query_sampled_ns(late), 3 * S);
    assert_int_equal(rest->threads->len, 1);
    assert_contains(rest->notes->pdata[1], "segment-00000002.data");
}

static void a_reused_pid_is_another_process_even_if_the_clock_went_back(void **state)
{
    g_auto(Service) first = service_start("app", 1000, 0);
    g_auto(Service) second = service_start("stranger", 900, 0);
    wait_once(&first, UPLOAD, 2000);
    wait_once(&second, UPLOAD, 3000);
    write_segments(*state, 1, first.ring);
    write_segments(*state, 2, second.ring);
    g_autoptr(Profile) profile = read_profile(*state);
    assert_int_equal(profile->processes->len, 2);
    assert_int_equal(profile->progress.time_ns, 5 * S);
    assert_int_equal(times_of(profile).blocked_ns, 5 * S);
}

static void any_files_make_a_valid_stream(void **state)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        for (uint32_t number = 1; number <= 3; number++) {
            g_autoptr(EventLog) log = event_log_random(3 * seed + number, 300);
            g_array_index(log->events, Event, 0).start.flags = seed % 2 ? START_CONTINUES : 0;
            g_autoptr(GByteArray) bytes = event_log_write(log);
            write_segment(*state, number, bytes);
        }
        g_autoptr(EventLog) joined = event_log_new();
        assert_true(segment_folder_read(*state, &joined->sink, &(struct stat){0}, NULL));
        g_autoptr(Checker) checker = checker_new();
        for (guint i = 0; i < joined->events->len; i++)
            assert_string_equal(checker_check(checker, event_log_at(joined, i)) ?: "", "");
    }
}

static const Incident *incident_at(const Service *service, guint index)
{
    return service->incidents->pdata[index];
}

TEST(each_stall_is_one_incident_also_across_a_cut)
{
    g_auto(Service) service = service_with_triggers();
    work(&service, 20000);
    wait_once(&service, QUERY, 180);
    work(&service, 9720);
    wait_once(&service, QUERY, 300);
    work(&service, 400);
    wait_once(&service, UPLOAD, 300);
    work(&service, 20000);
    assert_int_equal(service.incidents->len, 2);
    assert_contains(incident_at(&service, 0)->finding, "at query");
    assert_contains(incident_at(&service, 1)->finding, "at upload");
    assert_int_equal(incident_at(&service, 0)->from_ns / (100 * MS), 198);
    assert_true(incident_at(&service, 0)->to_ns > 30200 * MS);
}

TEST(a_stall_that_never_ends_is_one_incident_while_it_lasts)
{
    g_auto(Service) service = service_with_triggers();
    work(&service, 2000);
    wait_once(&service, UPLOAD, 100000);
    assert_int_equal(service.incidents->len, 1);
    assert_int_equal(incident_at(&service, 0)->to_ns, 6 * S);
    assert_contains(incident_at(&service, 0)->finding, "at least 4.0 s");
}

TEST(a_length_that_is_usual_in_its_place_is_no_stall_once_that_is_known)
{
    g_auto(Service) service = service_with_triggers();
    for (int i = 0; i < 10; i++)
        wait_once(&service, UPLOAD, 300);
    g_ptr_array_set_size(service.incidents, 0);
    for (int i = 0; i < 100; i++)
        wait_once(&service, UPLOAD, 300);
    assert_int_equal(service.incidents->len + triggers_left_out(service.triggers), 0);
}

TEST(a_place_whose_usual_length_is_near_the_limit_has_a_stall_only_well_past_it)
{
    g_auto(Service) service = service_with_triggers();
    for (int i = 0; i < 60; i++)
        wait_once(&service, UPLOAD, i % 10 == 9 ? 220 : 190);
    assert_int_equal(service.incidents->len, 0);
    wait_once(&service, UPLOAD, 400);
    work(&service, 2000);
    assert_int_equal(service.incidents->len, 1);
}

TEST(repeats_are_limited_and_counted_and_leave_room_for_another_cause)
{
    g_auto(Service) service = service_with_triggers();
    for (int i = 0; i < 8; i++) {
        work(&service, 2000);
        wait_once(&service, QUERY, 300);
    }
    work(&service, 2000);
    wait_once(&service, UPLOAD, 300);
    work(&service, 2000);
    assert_int_equal(service.incidents->len, 6);
    assert_contains(incident_at(&service, 5)->finding, "at upload");
    assert_int_equal(incident_at(&service, 5)->left_out, 3);
}

TEST(a_master_that_has_just_started_is_not_stalled_by_its_own_timer)
{
    for (uint64_t age_ms = 2000; age_ms <= 12000; age_ms += 10000) {
        g_autoptr(Script) script = script_new();
        ThreadId master = script_thread(script, 1, 1, "master");
        script_process(script, (ProcessEvent){.pid = 2, .parent_pid = 1, .name = "worker", .title = ""});
        script_run(script, master, age_ms, "main;load");
        script_block(script, master, 1000, "main;nap",
                     (WaitSpec){.kind = WAIT_SLEEP, .syscall = "nanosleep"});
        script_end(script, age_ms + 1000);
        g_auto(Stalls) stalls = stalls_past(script_query(script, everything), 200 * MS);
        assert_int_equal(stalls.list->len, age_ms > 10000);
    }
}

TEST(the_labels_of_resources_are_bounded_and_go_to_the_heaviest)
{
    g_autoptr(ResourceLabels) labels = resource_labels_new();
    guint labelled = 0;
    for (int round = 0; round < 15; round++) {
        g_autoptr(Script) script = script_new();
        ThreadId thread = script_thread(script, 1, 1, "app");
        for (int i = 0; i < 30; i++) {
            g_autofree char *file = g_strdup_printf("/tmp/%d-%d", round, i);
            script_block(script, thread, 100, "main;save", (WaitSpec){.kind = WAIT_DISK, .resource = file});
        }
        script_block(script, thread, 1000, "main;save", (WaitSpec){.kind = WAIT_DISK, .resource = "/db"});
        script_end(script, 4000);
        const Query *query = script_query(script, everything);
        resource_labels_admit(labels, query);
        assert_string_equal(resource_labels_find(labels, &(Wait){.resource = "/db"}), "/db");
        for (guint i = 0; i < query->rows->len; i++) {
            const Wait *wait = ((const Row *)query->rows->pdata[i])->wait;
            labelled += wait && g_str_has_prefix(resource_labels_find(labels, wait), "/tmp");
        }
    }
    assert_int_equal(labelled, RESOURCE_LABELS_MOST - 1);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_folder_has_exactly_the_samples_of_an_uncut_run),
        FOLDER_TEST(a_segment_stands_alone_and_a_missing_one_is_a_pause),
        FOLDER_TEST(a_reused_pid_is_another_process_even_if_the_clock_went_back),
        FOLDER_TEST(any_files_make_a_valid_stream),
        cmocka_unit_test(each_stall_is_one_incident_also_across_a_cut),
        cmocka_unit_test(a_stall_that_never_ends_is_one_incident_while_it_lasts),
        cmocka_unit_test(a_length_that_is_usual_in_its_place_is_no_stall_once_that_is_known),
        cmocka_unit_test(a_place_whose_usual_length_is_near_the_limit_has_a_stall_only_well_past_it),
        cmocka_unit_test(repeats_are_limited_and_counted_and_leave_room_for_another_cause),
        cmocka_unit_test(a_master_that_has_just_started_is_not_stalled_by_its_own_timer),
        cmocka_unit_test(the_labels_of_resources_are_bounded_and_go_to_the_heaviest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
