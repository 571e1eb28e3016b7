#include "analysis/render/remarks.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"
#include "analysis/query/quality.h"
#include "analysis/render/words.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* The shares of the time from which waiting for a CPU is worth a line. */
#define STARVED_SHARE 0.25
#define THROTTLED_SHARE 0.02

/* Of the time, from which computing in one module's unnamed functions is worth a line. */
#define UNNAMED_SHARE 0.25

#define USELESS_ERROR 0.25
#define NOTABLE_STEAL_ERROR 0.02
#define NOTABLE_BRIEF_SHARE 0.1

void run_queue_print(Page *page, const Query *query)
{
    Times active = query_active_times(query);
    uint64_t throttled_ns = 0, whole_ns = times_wall(active);
    for (guint i = 0; i < query->threads->len; i++)
        throttled_ns += ((const ThreadTotal *)query->threads->pdata[i])->throttled_ns;
    if (share_of(throttled_ns, whole_ns) >= THROTTLED_SHARE)
        page_line(page,
                  "  " RED "throttled" PLAIN " by its cgroup's CPU quota: runnable for %s (%s) while over it",
                  duration_text(throttled_ns).text, percent_text(throttled_ns, whole_ns).text);
    else if (share_of(active.runnable_ns, whole_ns) >= STARVED_SHARE)
        page_line(page, "  " RED "short of CPU:" PLAIN
                        " runnable threads had to wait while others used their CPUs");
}

static char *describe_trust(Quality quality)
{
    if (quality.sampling_error > USELESS_ERROR)
        return g_strdup("Too few samples to trust the shares: record for longer, or with a higher -F.");
    bool is_stolen = quality.steal_error >= NOTABLE_STEAL_ERROR;
    double error = quality.sampling_error + (is_stolen ? quality.steal_error : 0);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Shares are good to %s", count_text((uint64_t)ceil(100 * error), "point").text);
    if (is_stolen)
        g_string_append_printf(text, ", as a hypervisor took %.0f%% of the CPU time",
                               100 * quality.steal_share);
    if (quality.brief_share >= NOTABLE_BRIEF_SHARE)
        g_string_append_printf(text, ", but not among waits under %s", duration_text(BRIEF_WAIT_NS).text);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static const struct {
    const char *name;
    const char *sentence;
} endings[ENDED_BY_COUNT] = {
    [ENDED_BY_DURATION] = {"duration", "Ended by -d."},
    [ENDED_BY_COMMAND_EXIT] = {"command_exit", "Ended when the command exited."},
    [ENDED_BY_TARGET_EXIT] = {"target_exit", "Ended when the target exited (see --follow)."},
    [ENDED_BY_USER] = {"user", "Ended from the keyboard."},
    [ENDED_BY_SIGNAL] = {"signal", "Ended by a signal to wallprof."},
};

static EndedBy ending_of(const Profile *profile)
{
    return profile->ended && profile->progress.ended_by < ENDED_BY_COUNT ? profile->progress.ended_by
                                                                         : ENDED_UNKNOWN;
}

const char *ending_name(const Profile *profile)
{
    return profile->early_end ? "cut" : endings[ending_of(profile)].name;
}

static bool may_be_packaged(const Module *module)
{
    return name_matches(module->path, "/usr/*|/lib/*|/lib64/*|/bin/*|/sbin/*") &&
           !g_str_has_prefix(module->path, "/usr/local/");
}

/* Debug files are found by it, on a server or on disk. A recording may hold any text in its place. */
static bool has_build_id(const Module *module)
{
    size_t digits = strspn(module->build_id, "0123456789abcdef");
    return digits > 2 && !module->build_id[digits];
}

/* The recording does not tell the target's distribution. Only a library's folder can rule one out. */
static void debug_package_print(Page *page, const Module *module)
{
    page_paragraph(page, "For names in %s, use %sits debug package, if any:", module->name,
                   has_build_id(module) ? "--debuginfod or " : "");
    /* A backslash may stand for an unprintable byte, and in fish it escapes even inside single quotes. */
    g_autofree char *path = text_shell_word(strchr(module->path, '\\') ? "FILE" : module->path);
    if (!g_str_has_prefix(module->path, "/usr/lib64/"))
        page_command(page, "  Debian: find-dbgsym-packages %s", path);
    if (!strstr(module->path, "-linux-gnu/"))
        page_command(page, "  Fedora: dnf debuginfo-install $(rpm -qf %s)", path);
}

static void debug_file_print(Page *page, const Module *module)
{
    page_paragraph(page, "For names in %s, run an unstripped build%s", module->name,
                   has_build_id(module) ? ", or put its debug file at" : ".");
    if (has_build_id(module))
        page_command(page, "  /usr/lib/debug/.build-id/%.2s/%s.debug", module->build_id,
                     module->build_id + 2);
}

void unnamed_code_print(Page *page, const Query *query)
{
    g_auto(Ranking) modules = {0};
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = query->rows->pdata[i];
        const Stack *own = row->wait ? NULL : stack_own_code(row->stack);
        if (own && own->frame->flags & FRAME_UNNAMED && !(own->frame->flags & FRAME_JIT) &&
            *own->frame->module->path == '/')
            ranking_add(&modules, own->frame->module, times_wall(row->times));
    }
    Ranked heaviest = ranking_at(&modules, 0);
    if (share_of(heaviest.weight, times_wall(query_active_times(query))) < UNNAMED_SHARE ||
        quality_sampling_error(query) > USELESS_ERROR)
        return;
    const Module *module = heaviest.key;
    if (may_be_packaged(module))
        debug_package_print(page, module);
    else
        debug_file_print(page, module);
}

void quality_print(Page *page, const Query *query)
{
    const ProgressEvent *progress = &query->profile->progress;
    Quality quality = quality_of(query);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%.0f Hz reached, %.0f%% of stacks complete, %s", quality.rate_hz,
                    floor(100 * quality.complete_stacks + 0.05),
                    progress->stops ? count_text(progress->stops, "stop").text : "no thread stopped");
    if (progress->stops || progress->disturbed_calls)
        g_string_append_printf(text, ", %s disturbed",
                               progress->disturbed_calls ? count_text(progress->disturbed_calls, "call").text
                                                         : "no call");
    g_autofree char *shares = describe_trust(quality);
    g_autofree char *trust = g_strjoin(" ", shares, endings[ending_of(query->profile)].sentence, NULL);
    if (text_columns(text->str) + text_columns(". ") + text_columns(trust) <= page->width) {
        page_line(page, "%s. %s", text->str, trust);
        return;
    }
    page_paragraph(page, "%s.", text->str);
    page_paragraph(page, "%s", trust);
}
