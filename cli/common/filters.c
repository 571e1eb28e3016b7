#include "cli/common/filters.h"

#include "analysis/model/ranking.h"
#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/common/fatal.h"
#include "cli/common/message.h"
#include "sampler/counters/kinds.h"

#include <string.h>

#define MAX_RULES_BYTES (64UL * 1024)
#define MATCHES_NOTHING "(?!)"

enum {
    OPTION_STATE = 0x200,
    OPTION_PID,
    OPTION_THREAD,
    OPTION_MODULE,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_LINES,
    OPTION_FROM,
    OPTION_TO,
    OPTION_LONGER_THAN,
    OPTION_IDLE,
    OPTION_EVENT,
    OPTION_RULES,
    OPTION_NATIVE,
    OPTION_KIND,
    OPTION_RESOURCE,
};

static const struct argp_option options[] = {
    {.doc = "Filters:", .group = 2},
    {"state", OPTION_STATE, "running|runnable|blocked", .doc = "Only time in this state"},
    {"kind", OPTION_KIND, "KIND[,KIND...]",
     .doc = "Only these kinds of wait, such as lock or disk; or computing"},
    {"resource", OPTION_RESOURCE, "REGEX", .doc = "Only waits for a lock, file or address that matches"},
    {"thread", OPTION_THREAD, "TID|NAME", .doc = "Only these threads; * matches in a name"},
    {"module", OPTION_MODULE, "MODULE", .doc = "Only stacks that pass through this program or library"},
    {"focus", OPTION_FOCUS, "REGEX", .doc = "Only stacks with a function that matches"},
    {"ignore", OPTION_IGNORE, "REGEX", .doc = "No stacks with a function that matches"},
    {"lines", OPTION_LINES, "FILE:FROM-TO", .doc = "Only stacks that pass through these source lines"},
    {"from", OPTION_FROM, "TIME", .doc = "Only from this far into the recording, or this time of day"},
    {"to", OPTION_TO, "TIME", .doc = "Only up to then, as in 90, 5m or 14:02:11"},
    {"longer-than", OPTION_LONGER_THAN, "DURATION",
     .doc = "Only single waits and event-loop turns longer than this"},
    {"idle", OPTION_IDLE, "show|hide", .doc = "Rank waits for work with the rest, or leave them out"},
    {"rules", OPTION_RULES, "FILE", .doc = RULES_DOC},
    {"native", OPTION_NATIVE, .doc = NATIVE_DOC},
    {0},
};

static const struct argp_option recording_options[] = {
    {"pid", OPTION_PID, "PID[,PID...]", .doc = "Only these processes", .group = 2},
    {"event", OPTION_EVENT, "EVENT", .doc = "Weigh by an event that -e recorded, in place of time"},
    {0},
};

static StateChoice parse_state(const struct argp_state *state, const char *text)
{
    static const char *const names[] = {
        [STATE_RUNNING] = "running", [STATE_RUNNABLE] = "runnable", [STATE_BLOCKED] = "blocked"};
    for (StateChoice choice = STATE_RUNNING; choice <= STATE_BLOCKED; choice++)
        if (g_ascii_strcasecmp(text, names[choice]) == 0)
            return choice;
    message_usage(state, "--state is running, runnable or blocked, not '%s'", text);
}

IdleChoice filters_parse_idle(const struct argp_state *state, const char *text)
{
    if (!g_str_equal(text, "show") && !g_str_equal(text, "hide"))
        message_usage(state, "--idle is show or hide, not '%s'", text);
    return g_str_equal(text, "show") ? IDLE_SHOW : IDLE_HIDE;
}

void filters_parse_rules(const struct argp_state *state, const char *path, UserRules **rules)
{
    g_autofree char *name = text_printable(path);
    g_autofree char *text = g_malloc0(MAX_RULES_BYTES + 1);
    g_autoptr(FILE) file = fd_open_input(path);
    size_t size = file ? fread(text, 1, MAX_RULES_BYTES, file) : 0;
    if (!file || ferror(file))
        message_usage(state, "cannot read the rules in %s: %s", name, g_strerror(errno));
    if (size == MAX_RULES_BYTES)
        message_usage(state, "%s is 64 KiB or more; --rules takes a short text file", name);
    g_autoptr(GError) error = NULL;
    g_clear_pointer(rules, user_rules_free);
    *rules = user_rules_parse(text, size, name, &error);
    if (!*rules)
        message_usage(state, "%s", error->message);
}

static bool parse_positive(const char *text, uint32_t *number)
{
    guint64 value = 0;
    bool valid = g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &value, NULL);
    *number = value;
    return valid;
}

static void parse_pids(const struct argp_state *state, const char *text, Filter *filter)
{
    if (!filter->pids)
        filter->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(GStrv) words = g_strsplit(*text ? text : ",", ",", -1);
    for (char **word = words; *word; word++) {
        uint32_t pid;
        if (!parse_positive(*word, &pid))
            message_usage(state, "--pid takes process ids, not '%s'", text);
        g_array_append_val(filter->pids, pid);
    }
}

static bool has_paired_brackets(const char *text)
{
    int depth = 0;
    for (; *text && depth >= 0; text++)
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return depth == 0;
}

static void set_regex(const struct argp_state *state, const char *text, GRegex **regex, GRegex *value)
{
    g_clear_pointer(regex, g_regex_unref);
    if (!(*regex = value))
        message_usage(state,
                      "'%s' is not a regular expression; put \\ before a ( [ * or + that is part of a name",
                      text);
}

/* People paste what they were shown, such as "gzip+0x4290" or "operator[]", so the text also matches itself,
 * and in any letter case. NULL if it is neither a regular expression nor like a name. */
static GRegex *loose_regex(const char *text)
{
    g_autofree char *literal = g_regex_escape_string(text, -1);
    g_autofree char *either = g_strjoin("|", literal, text, NULL);
    GRegex *regex = g_regex_new(either, G_REGEX_CASELESS, 0, NULL);
    if (!regex && has_paired_brackets(text) && !strchr("*+?", *text))
        return g_regex_new(literal, G_REGEX_CASELESS, 0, NULL);
    return regex;
}

static void parse_focus(const struct argp_state *state, const char *text, Filter *filter)
{
    GRegex *exact = g_regex_new(text, 0, 0, NULL), *loose = loose_regex(text);
    g_clear_pointer(&filter->loose_focus, g_regex_unref);
    filter->loose_focus = loose;
    set_regex(state, text, &filter->focus,
              exact || !loose ? exact : g_regex_new(MATCHES_NOTHING, 0, 0, NULL));
}

char *filters_kind_word(guint bit)
{
    return g_strdelimit(g_strdup(bit < WAIT_KIND_COUNT ? wait_kind_name(bit) : "computing"), " ", '-');
}

static uint32_t parse_kind(const struct argp_state *state, char *word)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint bit = 0; bit <= WAIT_KIND_COUNT; bit++) {
        g_autofree char *name = filters_kind_word(bit);
        if (g_ascii_strcasecmp(g_strdelimit(word, " _", '-'), name) == 0)
            return 1U << bit;
        g_string_append_printf(names, "%s%s", bit ? ", " : "", name);
    }
    message_usage(state, "unknown kind '%s'; the kinds are %s", word, names->str);
}

static uint32_t parse_kinds(const struct argp_state *state, const char *text)
{
    uint32_t kinds = 0;
    g_auto(GStrv) words = g_strsplit(*text ? text : ",", ",", -1);
    for (char **word = words; *word; word++)
        kinds |= parse_kind(state, *word);
    return kinds;
}

/* A profile's names are printable, so what is compared with them must be too. */
static void set_name(char **name, const char *text)
{
    g_free(*name);
    *name = text_printable(text);
}

static void parse_lines(const struct argp_state *state, const char *text, Filter *filter)
{
    const char *colon = strrchr(text, ':');
    g_auto(GStrv) bounds = g_strsplit(colon ? colon + 1 : "", "-", 2);
    if (colon == text || !bounds[0] || !parse_positive(bounds[0], &filter->first_line) ||
        !parse_positive(bounds[1] ?: bounds[0], &filter->last_line) || filter->first_line > filter->last_line)
        message_usage(state, "--lines takes a file and a range such as server.c:120-140, not '%s'", text);
    g_autofree char *file = g_strndup(text, colon - text);
    const char *tail = file; /* it is compared with the ends of paths */
    while (g_str_has_prefix(tail, "./") || g_str_has_prefix(tail, "../"))
        tail = strchr(tail, '/') + 1;
    set_name(&filter->file, tail);
}

static void parse_time(const struct argp_state *state, const char *option, const char *text, uint64_t *ns,
                       TimeOfDay *clock)
{
    *ns = 0;
    *clock = (TimeOfDay){0};
    if (!duration_parse(text, ns) && !time_of_day_parse(text, clock))
        message_usage(state,
                      "%s takes seconds since the recording began, a duration such as 5m, or a time of day "
                      "such as 14:02:11, not '%s'",
                      option, text);
}

static void note_option(Filter *filter, const struct argp_option *option, int key, const char *argument)
{
    while ((option->name || option->doc) && option->key != key)
        option++;
    if (!option->name)
        return;
    g_autofree char *word = text_shell_word(argument ?: "");
    g_autofree char *printable = text_printable(word);
    filter->typed = filter->typed ? g_string_append_c(filter->typed, ' ') : g_string_new(NULL);
    g_string_append_printf(filter->typed, "--%s%s%s", option->name, argument ? " " : "",
                           argument ? printable : "");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    Filter *filter = state->input;
    note_option(filter, options, key, argument);
    switch (key) {
    case OPTION_STATE:
        filter->state = parse_state(state, argument);
        return 0;
    case OPTION_KIND:
        filter->kinds |= parse_kinds(state, argument);
        return 0;
    case OPTION_RESOURCE:
        set_regex(state, argument, &filter->resource, loose_regex(argument));
        return 0;
    case OPTION_THREAD:
        set_name(&filter->thread, argument);
        return 0;
    case OPTION_MODULE:
        set_name(&filter->module, argument);
        return 0;
    case OPTION_FOCUS:
        parse_focus(state, argument, filter);
        return 0;
    case OPTION_IGNORE:
        set_regex(state, argument, &filter->ignore, g_regex_new(argument, 0, 0, NULL));
        return 0;
    case OPTION_LINES:
        parse_lines(state, argument, filter);
        return 0;
    case OPTION_FROM:
        parse_time(state, "--from", argument, &filter->from_ns, &filter->from_clock);
        return 0;
    case OPTION_TO:
        parse_time(state, "--to", argument, &filter->to_ns, &filter->to_clock);
        if (!filter->to_ns && !filter->to_clock.is_set)
            message_usage(state, "--to must be later than the start");
        return 0;
    case OPTION_LONGER_THAN:
        if (!duration_parse(argument, &filter->longer_than_ns) || !filter->longer_than_ns)
            message_usage(state, "--longer-than takes " DURATION_FORMS ", above 0, not '%s'", argument);
        return 0;
    case OPTION_IDLE:
        filter->idle = filters_parse_idle(state, argument);
        return 0;
    case OPTION_RULES:
        filters_parse_rules(state, argument, &filter->rules);
        return 0;
    case OPTION_NATIVE:
        filter->native = true;
        return 0;
    case ARGP_KEY_END:
        if (filter->to_ns && filter->to_ns <= filter->from_ns)
            message_usage(state, "--to must be later than --from");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filters_parser_for_target = {.options = options, .parser = parse_option};

static error_t parse_recording_option(int key, char *argument, struct argp_state *state)
{
    Filter *filter = state->input;
    note_option(filter, recording_options, key, argument);
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = filter;
        return 0;
    case OPTION_PID:
        parse_pids(state, argument, filter);
        return 0;
    case OPTION_EVENT: {
        const CounterKind *kind = counter_kind_find(argument);
        set_name(&filter->event, kind ? kind->name : argument);
        return 0;
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filters_parser = {
    .options = recording_options,
    .parser = parse_recording_option,
    .children = (const struct argp_child[]){{.argp = &filters_parser_for_target}, {0}},
};

bool filters_read_profile(const Filter *filter, const char *path, Profile *profile, GError **error)
{
    if (!profile_read_file(profile, path, error))
        return false;
    fatal_advise_shorter_range(); /* reading takes the same memory for any range */
    if (!filter->event || counter_find(profile, filter->event))
        return true;
    if (!profile->counters->len)
        return error_fail(error, "%s has no events; record with -e %s", path,
                          counter_kind_find(filter->event) ? filter->event : "EVENT");
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < profile->counters->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((const Counter *)profile->counters->pdata[i])->name);
    return error_fail(error, "%s has no event '%s'; it has %s", path, filter->event, names->str);
}

/* If no sampled line is in the filter's file: of the program's modules that have no lines at all, the one
 * with most frames. Else NULL. */
static const char *find_stripped_module(const Query *query)
{
    g_auto(Ranking) modules = {0};
    g_autoptr(GHashTable) with_lines = g_hash_table_new(NULL, NULL);
    for (guint i = 0; query->filter->file && i < query->profile->frames->len; i++) {
        const Frame *frame = query->profile->frames->pdata[i];
        if (filter_has_file(query->filter, frame->file))
            return NULL;
        if (frame->wrapper || frame->flags & (FRAME_KERNEL | FRAME_JIT) || !*frame->module->name)
            continue;
        ranking_add(&modules, frame->module->name, 1);
        if (frame->line)
            g_hash_table_add(with_lines, (char *)frame->module->name);
    }
    for (guint i = 0; i < ranking_size(&modules); i++)
        if (!g_hash_table_contains(with_lines, ranking_at(&modules, i).key))
            return ranking_at(&modules, i).key;
    return NULL;
}

static void explain_clock(const Profile *profile)
{
    g_autofree char *begin = time_of_day_text(profile, 0, 2);
    g_autofree char *end = time_of_day_text(profile, profile_end_ns(profile), 2);
    message_print("nothing matches the filters: the recording runs from %s to %s in this time zone, and "
                  "--from must come before --to",
                  begin, end);
}

static bool waited_in_vain(const Profile *profile)
{
    uint32_t end = profile->progress.ended_by;
    return !profile->processes->len &&
           (end == ENDED_BY_DURATION || end == ENDED_BY_USER || end == ENDED_BY_SIGNAL);
}

bool filters_explain_empty(const Query *query)
{
    if (query->rows->len)
        return false;
    const Filter *filter = query->filter;
    uint64_t end_ns = profile_end_ns(query->profile);
    const char *stripped = find_stripped_module(query);
    if (query->profile->early_end)
        message_print("%s", query->profile->early_end);
    if (query->profile->early_end && !filter_is_set(filter))
        return true;
    if ((filter->from_clock.is_set || filter->to_clock.is_set) && !range_length(query->range))
        explain_clock(query->profile);
    else if (filter->from_ns && filter->from_ns >= end_ns)
        message_print("nothing matches the filters: the recording ends at %.3f s", (double)end_ns / NS_PER_S);
    else if (filter->event && filter->state > STATE_RUNNING)
        message_print("nothing matches the filters: events happen only while a thread runs; drop --state");
    else if (filter->event && !filter_is_set(filter))
        message_print("no %s were counted", filter->event);
    else if (filter->longer_than_ns)
        message_print(
            "nothing matches the filters; `wallprof report --view stalls` shows the longest episodes");
    else if (stripped)
        message_print("nothing matches the filters: no sampled line is in %s, and %s has no line numbers; "
                      "build it with -g or install its debug symbols, and record again",
                      filter->file, stripped);
    else if (filter_picks_stacks(filter))
        message_print(
            "nothing matches the filters; `wallprof report --view waits` shows some stacks that exist");
    else if (filter_is_set(filter))
        message_print(
            "nothing matches the filters; `wallprof report --view threads` lists what was recorded");
    else if (query->profile->start.flags & START_WHOLE_SYSTEM)
        message_print("no process was seen: wallprof was alone in its PID namespace, or /proc hid the rest; "
                      "run it as root on the host");
    else if (waited_in_vain(query->profile))
        message_print("no time was recorded: %s had no process before the recording ended",
                      query->profile->start.target);
    else
        message_print("no time was recorded: the target ended before it was sampled; profile a longer run");
    return true;
}
