/* `wallprof diff`: what grew and shrank from one recording to another. */
#include "analysis/diff/render.h"
#include "base/error.h"
#include "base/out_file.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/fatal.h"
#include "cli/common/filters.h"
#include "cli/common/input_options.h"
#include "cli/common/message.h"
#include "cli/common/show.h"

#include <stdlib.h>

enum {
    OPTION_JSON = 0x100,
    OPTION_FORMAT,
    OPTION_FAIL_ABOVE,
    OPTION_MEASURE,
};

typedef void DiffWriter(FILE *out, const Diff *diff, const DiffOptions *options);

typedef struct {
    InputOptions *input;
    Measure measure; /* MEASURE_COUNT to let the recordings decide */
    double limit_percent;
    DiffWriter *write;
} DiffRequest;

static void write_text(FILE *out, const Diff *diff, const DiffOptions *options)
{
    Page page = show_page_on(out);
    diff_print(&page, diff, options);
}

static void write_json(FILE *out, const Diff *diff, const DiffOptions *options)
{
    g_autoptr(json_object) document = diff_json(diff, options);
    json_print(out, document);
}

static DiffWriter *parse_format(const struct argp_state *state, const char *name)
{
    static const struct {
        const char *name;
        DiffWriter *write;
    } writers[] = {{"text", write_text}, {"json", write_json}, {"html", diff_html}};
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
        if (g_ascii_strcasecmp(name, writers[i].name) == 0)
            return writers[i].write;
    message_usage(state, "--format is text, json or html, not '%s'", name);
}

static double parse_limit(const struct argp_state *state, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "%")) || !isfinite(percent) || percent < 0)
        message_usage(state, "--fail-above takes a percentage such as 5, not '%s'", text);
    return percent;
}

static Measure parse_measure(const struct argp_state *state, const char *text)
{
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (g_str_equal(text, measure_names[measure]))
            return measure;
    message_usage(state, "--measure is total or rate, not '%s'", text);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    DiffRequest *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = request->input;
        return 0;
    case OPTION_JSON:
        request->write = write_json;
        return 0;
    case OPTION_FORMAT:
        request->write = parse_format(state, argument);
        return 0;
    case OPTION_FAIL_ABOVE:
        request->limit_percent = parse_limit(state, argument);
        return 0;
    case OPTION_MEASURE:
        request->measure = parse_measure(state, argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse_arguments(int argc, char **argv, DiffRequest *request)
{
    static const struct argp_option options[] = {
        {"json", OPTION_JSON, .doc = "Write JSON"},
        {"format", OPTION_FORMAT, "text|json|html",
         .doc = "What to write; html has a differential flame graph"},
        {"fail-above", OPTION_FAIL_ABOVE, "PERCENT",
         .doc = "Exit with 1 if a function, a wait or the total grew by more than this share of its threads' "
                "time, and noise cannot explain it"},
        {"measure", OPTION_MEASURE, "total|rate",
         .doc =
             "Compare seconds, or seconds per second recorded (default: total if both are commands that ran "
             "to their end, else rate)"},
        {0},
    };
    const struct argp_child children[] = {{.argp = &input_output_parser}, {0}};
    const struct argp parser = {options, parse_option, "BEFORE AFTER",
                                "Show which functions and waits grew or shrank between two recordings.\v"
                                "Examples:\n"
                                "  wallprof diff wallprof.data.old wallprof.data\n"
                                "  wallprof diff before.data after.data --fail-above 5\n"
                                "  wallprof diff before.data after.data --format html -o diff.html",
                                .children = children};
    message_parse_arguments(&parser, argc, argv, request);
}

/* Fails if there is nothing to compare: a check must not pass on that. */
static bool read_side(const char *path, Profile *profile, const Filter *filter, GError **error)
{
    if (!filters_read_profile(filter, path, profile, error))
        return false;
    if (profile->early_end)
        message_print("%s: %s", path, profile->early_end);
    if (!profile->last_sample_ns && !filter->event)
        return error_fail(error, "%s holds no time; record a longer run", path);
    if (filter->from_ns >= profile_end_ns(profile))
        return error_fail(error, "%s ends before --from; give an earlier time", path);
    if (!range_length(filter_range(filter, profile)))
        return error_fail(error, "%s has no time between --from and --to; give seconds since each began",
                          path);
    return true;
}

static int check_limit(const Diff *diff, double limit_percent)
{
    const Change *culprit = diff_first_above(diff, limit_percent);
    if (!culprit)
        return EXIT_SUCCESS;
    g_autofree char *text = change_failure_text(diff, culprit, limit_percent);
    message_print("%s", text);
    return EXIT_FAILURE;
}

static int show_diff(const DiffRequest *request, const Diff *diff)
{
    g_autofree char *before = text_printable(request->input->paths[BEFORE]);
    g_autofree char *after = text_printable(request->input->paths[AFTER]);
    g_autoptr(GError) error = NULL;
    g_auto(OutFile) out = {0};
    g_auto(FatalDraft) draft = fatal_discard_draft(&out);
    if (!out_file_open(&out, request->input->output_path, &error))
        return message_error(error);
    request->write(out.stream, diff, &(DiffOptions){{before, after}, request->limit_percent});
    return out_file_commit(&out, &error) ? EXIT_SUCCESS : message_error(error);
}

int command_diff(int argc, char **argv)
{
    g_auto(InputOptions) input = {.takes_two = true};
    DiffRequest request = {
        .input = &input, .measure = MEASURE_COUNT, .limit_percent = INFINITY, .write = write_text};
    parse_arguments(argc, argv, &request);

    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) old_profile = show_profile_new(&input.filter, request.write != write_json);
    g_autoptr(Profile) new_profile = show_profile_new(&input.filter, request.write != write_json);
    if (!read_side(input.paths[BEFORE], old_profile, &input.filter, &error) ||
        !read_side(input.paths[AFTER], new_profile, &input.filter, &error))
        return message_error(error);
    /* The focus must mean the same on both sides. */
    if (filter_finds_focus(&input.filter, old_profile) || filter_finds_focus(&input.filter, new_profile))
        g_clear_pointer(&input.filter.loose_focus, g_regex_unref);
    g_autoptr(Query) before = query_new(old_profile, &input.filter);
    g_autoptr(Query) after = query_new(new_profile, &input.filter);
    if (!before->rows->len)
        filters_explain_empty(after);
    if (!before->rows->len && !after->rows->len && isfinite(request.limit_percent)) {
        message_print("--fail-above has nothing to check in either recording; correct the filters");
        return EXIT_FAILURE;
    }

    Measure measure =
        request.measure == MEASURE_COUNT ? diff_natural_measure(before, after) : request.measure;
    g_autoptr(Diff) diff = diff_new(before, after, measure);
    return show_diff(&request, diff) ?: check_limit(diff, request.limit_percent);
}
