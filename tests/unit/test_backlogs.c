/* Whose turn it is on a connection, the table of backlogs, and what readers make of waits on sockets. */
#include "analysis/blame/holders.h"
#include "analysis/tables/backlogs.h"
#include "sampler/cause/net/traffic.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

/* A client's reading in which both sides last spoke within the same jiffy, 2 s ago. */
static Traffic tied(SegmentCounts sent, SegmentCounts received)
{
    return (Traffic){.is_client = true,
                     .sent = sent,
                     .received = received,
                     .sent_ago_ms = 2000,
                     .received_ago_ms = 2000,
                     .acked_ago_ms = 2000};
}

static Turn first_turn(Traffic traffic)
{
    traffic_judge(&traffic, &(TrafficHistory){0});
    return traffic.turn;
}

TEST(the_side_that_spoke_last_waits_for_the_other)
{
    Traffic traffic = tied((SegmentCounts){5, 5}, (SegmentCounts){5, 5});
    traffic.sent_ago_ms = 100;
    assert_int_equal(first_turn(traffic), TURN_SERVER);
    traffic.is_client = false;
    assert_int_equal(first_turn(traffic), TURN_CLIENT);
    traffic.received_ago_ms = 50;
    assert_int_equal(first_turn(traffic), TURN_SERVER);
    traffic.is_client = true;
    assert_int_equal(first_turn(traffic), TURN_CLIENT);
    assert_int_equal(first_turn((Traffic){.is_client = true, .is_connecting = true}), TURN_SERVER);
    assert_int_equal(first_turn((Traffic){.is_client = true}), TURN_CLIENT);
}

TEST(within_one_jiffy_the_acknowledgements_decide)
{
    Traffic quick_server = tied((SegmentCounts){100, 100}, (SegmentCounts){100, 1});
    assert_int_equal(first_turn(quick_server), TURN_CLIENT);
    assert_int_equal(first_turn(tied((SegmentCounts){1, 1}, (SegmentCounts){1, 1})), TURN_CLIENT);
    assert_int_equal(first_turn(tied((SegmentCounts){100, 1}, (SegmentCounts){99, 100})), TURN_SERVER);
    assert_int_equal(first_turn(tied((SegmentCounts){2, 1}, (SegmentCounts){1, 2})), TURN_UNKNOWN);

    Traffic unacknowledged = quick_server, acknowledged_late = quick_server;
    unacknowledged.undelivered = 10;
    acknowledged_late.acked_ago_ms -= 40;
    assert_int_equal(first_turn(unacknowledged), TURN_SERVER);
    assert_int_equal(first_turn(acknowledged_late), TURN_SERVER);
}

TEST(the_answer_to_a_keepalive_probe_proves_nothing_and_erases_nothing)
{
    Traffic resting = tied((SegmentCounts){100, 100}, (SegmentCounts){100, 9});
    Traffic hung = tied((SegmentCounts){101, 100}, (SegmentCounts){100, 9}), earlier = hung;
    resting.acked_ago_ms = hung.acked_ago_ms = 10;
    assert_int_equal(first_turn(resting), TURN_CLIENT);
    assert_int_equal(first_turn(hung), TURN_UNKNOWN);

    TrafficHistory history = {0};
    earlier.acked_ago_ms -= 40;
    traffic_judge(&earlier, &history);
    traffic_judge(&hung, &history);
    assert_int_equal(hung.turn, TURN_SERVER);
}

TEST(a_server_that_has_become_slow_is_judged_by_what_it_did_lately)
{
    TrafficHistory history = {0};
    Traffic before = tied((SegmentCounts){9001, 9000}, (SegmentCounts){9000, 1});
    Traffic after = tied((SegmentCounts){9003, 9000}, (SegmentCounts){9002, 3});
    traffic_judge(&before, &history);
    traffic_judge(&after, &history);
    assert_int_equal(after.turn, TURN_SERVER);
}

TEST(a_stream_of_small_messages_awaits_nothing_but_an_upload_does)
{
    Traffic traffic = tied((SegmentCounts){50, 0}, (SegmentCounts){0, 50});
    traffic.bytes_acked = 5000;
    assert_int_equal(first_turn(traffic), TURN_CLIENT);
    traffic.bytes_acked = 70000;
    assert_int_equal(first_turn(traffic), TURN_SERVER);
}

/* Stands for the second that ends at `second`. */
static void look(Script *script, uint64_t second, BacklogEvent backlog)
{
    backlog.time_ns = second * NS_PER_S;
    backlog.length_ns = NS_PER_S;
    script_send(script, (Event){EVENT_BACKLOG, .backlog = backlog});
}

/* The first process is looked at in three of four seconds, and the second in one. */
static Script *two_servers(void)
{
    Script *script = script_new();
    ThreadId proxy = script_thread(script, 1, 1, "proxy"), shop = script_thread(script, 2, 2, "shop");
    script_run(script, proxy, 4000, "main");
    script_run(script, shop, 4000, "main");
    look(script, 1, (BacklogEvent){1, BACKLOG_REPLIES, .holder = shop, .count = 50, .oldest_ns = 200 * MS});
    look(script, 1, (BacklogEvent){1, BACKLOG_ACCEPTS, .count = 3, .limit = 2});
    look(script, 2, (BacklogEvent){1, BACKLOG_REPLIES, .count = 10, .oldest_ns = 90 * MS});
    look(script, 2, (BacklogEvent){1, BACKLOG_ACCEPTS, .count = 2, .limit = 2});
    look(script, 2, (BacklogEvent){2, .type = BACKLOG_NONE});
    look(script, 4, (BacklogEvent){1, .type = BACKLOG_NONE});
    look(script, 4, (BacklogEvent){1, BACKLOG_TYPE_COUNT, .count = 1});
    script_end(script, 4000);
    return script;
}

static const Backlog *find_backlog(const GArray *backlogs, const Process *process, BacklogType type)
{
    for (guint i = 0; i < backlogs->len; i++) {
        const Backlog *backlog = &g_array_index(backlogs, Backlog, i);
        if (backlog->process == process && backlog->type == type)
            return backlog;
    }
    return NULL;
}

TEST(means_and_shares_are_of_the_time_that_was_looked_at)
{
    g_autoptr(Script) script = two_servers();
    g_autoptr(GArray) backlogs = backlogs_of(script_query(script, (Filter){0}));
    assert_int_equal(backlogs->len, 4);
    const Backlog *replies = &g_array_index(backlogs, Backlog, 0);
    assert_int_equal(replies->type, BACKLOG_REPLIES);
    assert_int_equal(replies->watched_ns, 3 * NS_PER_S);
    assert_float_equal(replies->mean_count, 20, 1e-6);
    assert_float_equal(replies->share, 2.0 / 3, 1e-6);
    assert_int_equal(replies->most_count, 50);
    assert_int_equal(replies->longest_ns, 200 * MS);
    assert_string_equal(replies->holder->name, "shop");
    assert_float_equal(find_backlog(backlogs, replies->process, BACKLOG_ACCEPTS)->full_share, 1.0 / 3, 1e-6);
    assert_float_equal(find_backlog(backlogs, replies->process, BACKLOG_NONE)->share, 1.0 / 3, 1e-6);
    assert_null(find_backlog(backlogs, replies->holder->process, BACKLOG_REPLIES));
}

TEST(a_range_and_a_choice_of_threads_narrow_the_backlogs)
{
    g_autoptr(Script) script = two_servers();
    Filter filter = {.from_ns = 500 * MS, .to_ns = 1500 * MS, .thread = g_strdup("proxy")};
    g_autoptr(GArray) backlogs = backlogs_of(script_query(script, filter));
    assert_int_equal(backlogs->len, 2);
    assert_float_equal(g_array_index(backlogs, Backlog, 0).mean_count, 30, 1e-6);
    assert_contains(script_json(script, "summary", (Filter){0}), "\"type\":\"accepts\"");
}

/* The name of the holder of a client, while the server's loop rests and its other thread is in this wait. */
static char *holder_beside(WaitSpec other_wait)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client"), other = script_thread(script, 2, 2, "other");
    ThreadId loop = script_thread(script, 2, 3, "loop");
    script_block(
        script, client, 1000, "main;ask",
        (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_HOLDER_IS_PROCESS | WAIT_HOLDER_SERVES, loop});
    script_block(script, other, 1000, "main;chore", other_wait);
    script_block(script, loop, 1000, "main;serve",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .flags = WAIT_LISTENING});
    script_end(script, 1000);
    const Query *query = script_query(script, (Filter){.thread = g_strdup("client")});
    g_autoptr(GPtrArray) groups = groups_of_waits(query->rows, MERGE_EQUAL);
    g_autoptr(Holders) holders = holders_new(query, groups);
    g_autoptr(Holding) holding = holders_explain(holders, groups->pdata[0]);
    return g_strdup(holding->thread->name);
}

TEST(the_thread_that_serves_a_connection_holds_it_unless_another_does_the_work)
{
    g_autofree char *beside_parked = holder_beside((WaitSpec){WAIT_CONDITION, .syscall = "futex"});
    g_autofree char *beside_syncing = holder_beside((WaitSpec){WAIT_DISK, .syscall = "fsync"});
    assert_string_equal(beside_parked, "loop");
    assert_string_equal(beside_syncing, "other");
}

TEST(the_missed_wait_of_an_event_loop_is_taken_for_its_latest)
{
    g_autoptr(Script) script = script_new();
    ThreadId loop = script_thread(script, 1, 1, "loop");
    script_block(script, loop, 100, "main;serve",
                 (WaitSpec){WAIT_POLL, "epoll_wait", "listener", .flags = WAIT_LISTENING});
    script_block(script, loop, 300, "main;serve",
                 (WaitSpec){WAIT_POLL, "epoll_wait", "upstream", .flags = WAIT_OUTBOUND | WAIT_AWAITS_REPLY});
    script_sample(script, (SampleEvent){loop, 400 * MS, SAMPLE_BLOCKED, SAMPLE_WAIT_MISSED,
                                        .stack = script_stack(script, "main;serve")});
    script_end(script, 1000);
    assert_string_equal(script_digest(script, "summary", (Filter){0}, "waits:resource seconds"),
                        "upstream 900, listener 100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_side_that_spoke_last_waits_for_the_other),
        cmocka_unit_test(within_one_jiffy_the_acknowledgements_decide),
        cmocka_unit_test(the_answer_to_a_keepalive_probe_proves_nothing_and_erases_nothing),
        cmocka_unit_test(a_server_that_has_become_slow_is_judged_by_what_it_did_lately),
        cmocka_unit_test(a_stream_of_small_messages_awaits_nothing_but_an_upload_does),
        cmocka_unit_test(means_and_shares_are_of_the_time_that_was_looked_at),
        cmocka_unit_test(a_range_and_a_choice_of_threads_narrow_the_backlogs),
        cmocka_unit_test(the_thread_that_serves_a_connection_holds_it_unless_another_does_the_work),
        cmocka_unit_test(the_missed_wait_of_an_event_loop_is_taken_for_its_latest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
