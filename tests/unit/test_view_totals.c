/* On random profiles under random filters, the views agree with the query and with a plain count of its rows.
 */
#include "analysis/tables/flat.h"
#include "tests/unit/event_log.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 100,
    LOOPS = 4,
};

/* How each view's JSON adds up: one field of a list, over the items with no parent if `roots_only`. */
static const struct {
    const char *view;
    const char *list;
    const char *field;
    bool roots_only;
} sums[] = {
    {"summary", "threads", "wall_s", false}, {"waits", "threads", "wall_s", false},
    {"threads", "threads", "wall_s", false}, {"tree", "nodes", "self_s", false},
    {"tree", "nodes", "seconds", true},      {"callers", "nodes", "seconds", true},
    {"flat", "functions", "self_s", false},  {"processes", "processes", "seconds", false},
    {"modules", "modules", "self_s", false}, {"kernel", "functions", "seconds", false},
    {"lines", "lines", "self_s", false},     {"loops", "loops", "self_s", false},
};

/* From the digits, since a double cannot hold every time. 0 if there is no such field. */
static uint64_t ns_of(json_object *object, const char *field)
{
    char *point;
    uint64_t seconds =
        strtoull(json_object_get_string(json_object_object_get(object, field)) ?: "0.0", &point, 10);
    return seconds * NS_PER_S + strtoull(point + 1, NULL, 10);
}

static void assert_adds_up(const Query *query, const ViewOptions *options, size_t index)
{
    g_autoptr(json_object) document = view_find(sums[index].view)->json(query, options);
    json_object *list = json_object_object_get(document, sums[index].list);
    uint64_t sum_ns = ns_of(document, "outside_s");
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        if (!sums[index].roots_only || !json_object_object_get(item, "parent"))
            sum_ns += ns_of(item, sums[index].field);
        assert_int_equal(ns_of(item, "running_s") + ns_of(item, "runnable_s") + ns_of(item, "blocked_s"),
                         ns_of(item, "seconds") + ns_of(item, "wall_s"));
        /* A random stream, unlike a real one, can have one function in a row's user and kernel stacks. */
        assert_in_range(ns_of(item, "seconds"), ns_of(item, "self_s"),
                        times_wall(query->times) * (1 + options->kernel));
    }
    assert_int_equal(sum_ns, times_wall(query->times));
}

static void assert_causes_add_up(const Query *query, const ViewOptions *options)
{
    g_autoptr(json_object) document = causes_json(query, options);
    json_object *list = json_object_object_get(document, "causes");
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < json_object_array_length(list); i++)
        sum_ns += ns_of(json_object_array_get_idx(list, i), "seconds");
    bool of_elapsed = json_object_get_boolean(json_object_object_get(document, "of_elapsed"));
    assert_int_equal(sum_ns, of_elapsed ? range_length(query->range) : query->active_ns);
}

/* Stalls are only some of the time, so they have no total to agree on. */
static void assert_stalls_are_in_order(const Query *query, const ViewOptions *options)
{
    g_autoptr(json_object) document = stalls_json(query, options);
    json_object *list = json_object_object_get(document, "stalls");
    uint64_t most_ns = profile_end_ns(query->profile);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        uint64_t ns = ns_of(json_object_array_get_idx(list, i), "seconds");
        assert_in_range(ns, 1, most_ns);
        most_ns = ns;
    }
}

/* Tasks' time is apart from that of threads, and filters can only take from it. */
static void assert_tasks_were_seen(const Query *query, const ViewOptions *options)
{
    double seen_s = 0, shown_s = 0;
    for (guint i = 0; i < query->profile->tasks->len; i++) {
        const TasksSample *sample = &g_array_index(query->profile->tasks, TasksSample, i);
        seen_s += (double)sample->count * (double)sample->length_ns / 1e9;
    }
    g_autoptr(json_object) document = tasks_json(query, options);
    json_object *list = json_object_object_get(document, "tasks");
    for (size_t i = 0; i < json_object_array_length(list); i++)
        shown_s +=
            json_object_get_double(json_object_object_get(json_object_array_get_idx(list, i), "seconds"));
    assert_true(shown_s <= seen_s * (1 + 1e-6));
}

static void assert_fits(const Query *query, const ViewOptions *options, const View *view, int width)
{
    g_autofree char *text = NULL;
    size_t size;
    Page page = {.out = open_memstream(&text, &size), .width = width, .cuts = true};
    view->print(&page, query, options);
    fclose(page.out);
    assert_true(g_utf8_validate(text, -1, NULL));
    assert_null(strchr(text, '\033'));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        bool is_one_word = !strchr(*line + strspn(*line, " "), ' '); /* which a paragraph never breaks */
        assert_true(text_columns(*line) <= width || is_one_word);
    }
}

static void assert_views_agree(const Query *query, uint32_t seed)
{
    const ViewOptions options = {.kernel = seed % 2};
    for (const View *view = views; view->name; view++) {
        int checks = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(sums); i++)
            if (g_str_equal(sums[i].view, view->name)) {
                assert_adds_up(query, &options, i);
                checks++;
            }
        if (g_str_equal(view->name, "causes"))
            assert_causes_add_up(query, &options);
        else if (g_str_equal(view->name, "stalls"))
            assert_stalls_are_in_order(query, &options);
        else if (g_str_equal(view->name, "tasks"))
            assert_tasks_were_seen(query, &options);
        else
            assert_true(checks > 0);
        if (query->rows->len > 0)
            assert_fits(query, &options, view, 60 + (int)seed % 60);
    }
}

static Filter filter_for(uint32_t seed, uint64_t end_ns)
{
    return (Filter){
        .state = seed % 8 < 4 ? seed % 8 : STATE_ANY,
        .idle = seed % (IDLE_HIDE + 1),
        .from_ns = seed % 5 ? 0 : end_ns / 3,
        .to_ns = seed % 9 ? 0 : end_ns / 2,
        .focus = seed % 7 ? NULL : g_regex_new("[a-c]", 0, 0, NULL),
        .ignore = seed % 11 ? NULL : g_regex_new("^d", 0, 0, NULL),
        .module = seed % 13 ? NULL : g_strdup("lib"),
        .file = seed % 17 ? NULL : g_strdup("x.c"),
        .first_line = 2,
        .last_line = 3,
    };
}

TEST(all_views_have_the_total_of_any_valid_stream)
{
    int with_time = 0;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(EventLog) log = event_log_random(seed, 500);
        g_autoptr(Script) script = script_new();
        script_profile(script)->hides_machinery = seed % 2;
        for (guint i = 0; i < log->events->len; i++)
            script_send(script, *event_log_at(log, i));
        uint64_t end_ns = event_log_at(log, log->events->len - 1)->progress.time_ns;
        const Query *query = script_query(script, filter_for(seed, end_ns));
        assert_views_agree(query, seed);
        with_time += times_wall(query->times) > 0;
    }
    assert_in_range(with_time, SEEDS / 2, SEEDS);
}

/* Few names, so that nearly every stack is recursive. */
static char *random_stack(GRand *random)
{
    GString *stack = g_string_new(NULL);
    for (int depth = g_rand_int_range(random, 0, 12); depth > 0; depth--) {
        uint32_t bits = g_rand_int(random);
        g_string_append_printf(stack, "%s%s!%c@x.c:%u#%u", stack->len ? ";" : "", bits & 7 ? "app" : "lib.so",
                               'a' + (bits >> 3 & 3), bits >> 5 & 7, (bits >> 8) % (LOOPS + 1));
    }
    return g_string_free(stack, FALSE);
}

static Script *recursive_program(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Script *script = script_new();
    for (uint32_t i = 0; i < LOOPS; i++)
        script_loop(script, "a", "x.c", (LoopEvent){.parent = i / 2, .first_line = i + 1, .last_line = 9});
    for (uint32_t tid = 1; tid <= 3; tid++) {
        ThreadId thread = script_thread(script, 1 + tid / 3, tid, "app");
        for (int phase = 0; phase < 20; phase++) {
            g_autofree char *stack = random_stack(random);
            uint64_t ms = g_rand_int_range(random, 1, 50);
            if (g_rand_boolean(random))
                script_run(script, thread, ms, stack);
            else
                script_block(script, thread, ms, stack,
                             (WaitSpec){WAIT_NETWORK, "accept", .flags = phase % 2 ? WAIT_LISTENING : 0});
        }
    }
    script_end(script, 1000);
    return script;
}

typedef bool FrameTest(const Frame *frame, json_object *item);

static bool has_text(json_object *item, const char *field, const char *text)
{
    return g_str_equal(json_object_get_string(json_object_object_get(item, field)), text);
}

static bool is_in_module(const Frame *frame, json_object *item)
{
    return has_text(item, "module", frame->module->name);
}

static bool is_in_function(const Frame *frame, json_object *item)
{
    return is_in_module(frame, item) && has_text(item, "function", frame->function);
}

static bool is_on_line(const Frame *frame, json_object *item)
{
    return frame->line == json_object_get_uint64(json_object_object_get(item, "line"));
}

static bool is_in_loop(const Frame *frame, json_object *item)
{
    const Loop *loop = frame->loop;
    while (loop && loop->first_line != json_object_get_uint64(json_object_object_get(item, "first_line")))
        loop = loop->parent;
    return loop;
}

static void assert_totals(const Query *query, const char *view, const char *list_name, FrameTest *test)
{
    g_autoptr(json_object) document = view_find(view)->json(query, &(ViewOptions){0});
    json_object *list = json_object_object_get(document, list_name);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        uint64_t total_ns = 0;
        for (guint j = 0; j < query->rows->len; j++) {
            const Row *row = query->rows->pdata[j];
            const Stack *stack = scope_stack((Scope){0}, row).outer;
            while (stack && !test(stack->frame, item))
                stack = stack->caller;
            total_ns += stack ? times_wall(row->times) : 0;
        }
        assert_int_equal(ns_of(item, "seconds"), total_ns);
    }
}

TEST(a_total_is_the_time_of_the_stacks_that_pass_through)
{
    int with_time = 0;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Script) script = recursive_program(seed);
        const Query *query = script_query(script, filter_for(seed, 600 * MS));
        with_time += query->rows->len > 0;
        assert_views_agree(query, seed);
        assert_totals(query, "flat", "functions", is_in_function);
        assert_totals(query, "modules", "modules", is_in_module);
        assert_totals(query, "lines", "lines", is_on_line);
        assert_totals(query, "loops", "loops", is_in_loop);
    }
    assert_in_range(with_time, SEEDS / 2, SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_views_have_the_total_of_any_valid_stream),
        cmocka_unit_test(a_total_is_the_time_of_the_stacks_that_pass_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
