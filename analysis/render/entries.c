#include "analysis/render/entries.h"

#include "analysis/model/frames.h"
#include "analysis/render/causes.h"
#include "analysis/render/waker_text.h"
#include "analysis/render/words.h"
#include "analysis/tables/digest.h"
#include "analysis/tables/system.h"

#include <string.h>

enum {
    INDENT = 14, /* the width of the time and its share */
    LEAST_NAME = 3,
    LEAST_KIND_COLUMNS = 5,
    KERNEL_WAITS = 3,
};

/* The shares of a wait from which each of these is mentioned. */
#define KERNEL_WAIT_SHARE 0.1
#define WAKE_DELAY_SHARE 0.33
#define KERNEL_WORK_SHARE 0.1

/* Means of threads have one decimal. */
#define SHOWN_THREADS 0.05

static GString *figures_text(const Group *group, EntryStyle style)
{
    uint64_t ns = times_wall(group->times);
    GString *text = g_string_new(NULL);
    g_string_printf(text, BOLD "%7s" PLAIN " %4s  ", style.bare ? "" : amount_text(style.query, ns).text,
                    style.whole_ns ? percent_text(ns, style.whole_ns).text : "");
    return text;
}

char *threads_common_name(Ranking *threads)
{
    const char *name = thread_title(ranking_at(threads, 0).key);
    size_t shared = strlen(name);
    bool same = true;
    for (guint i = 1; i < ranking_size(threads); i++) {
        const char *other = thread_title(ranking_at(threads, i).key);
        same &= other == name;
        size_t length = 0;
        while (length < shared && name[length] == other[length])
            length++;
        shared = length;
    }
    const char *end;
    g_utf8_validate(name, (gssize)shared, &end);
    return same || end - name >= LEAST_NAME
               ? g_strdup_printf("%.*s%s", (int)(end - name), name, same ? "" : "*")
               : NULL;
}

char *group_threads_text(const Group *group)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    g_autofree char *name = threads_common_name(&threads);
    if (ranking_size(&threads) == 1)
        return g_steal_pointer(&name);
    return name ? g_strdup_printf("%u x %s", ranking_size(&threads), name)
                : g_strdup(count_text(ranking_size(&threads), "thread").text);
}

/* On a whole machine, the code means little without its program: "nginx (pid 7): ", "4 x nginx: ". */
static void append_program(GString *text, const Page *page, const Group *group)
{
    g_auto(Ranking) programs = rows_rank(group->rows, row_program);
    g_auto(Ranking) pids = rows_rank(group->rows, row_pid);
    const Process *process = group->typical->thread->process;
    g_autofree char *name =
        page_fit(page, ranking_size(&pids) == 1 ? process_label(process) : process->name, page->width / 3);
    if (ranking_size(&programs) > 1)
        g_string_append_printf(text, BOLD "%s" PLAIN " and %u more: ", name, ranking_size(&programs) - 1);
    else if (ranking_size(&pids) > 1)
        g_string_append_printf(text, BOLD "%u x %s" PLAIN ": ", ranking_size(&pids), name);
    else
        g_string_append_printf(text, BOLD "%s" PLAIN " (pid %u): ", name, process->pid);
}

/* Such as getaddrinfo, system or malloc, as opposed to another name for the system call. */
static bool tells_more_than(const Frame *call, const Wait *wait)
{
    if (call->flags & FRAME_UNNAMED || strstr(call->function, wait->syscall) ||
        strstr(wait->syscall, call->function))
        return false;
    return wait->kind != WAIT_SLEEP &&
           !name_matches(call->function, "_*|pthread_*|sem_*|uv_*|wait*|Wait*|syscall*|*::*|*.*");
}

/* The library function, the program's own line and its callers, as far as the group has them in common. */
static void append_callers(GString *text, const Page *page, const Group *group, const Query *query)
{
    if (system_is_subject(query))
        append_program(text, page, group);
    if (group_is_all_over(group))
        g_string_append(text, "such as ");
    const Row *typical = group->typical;
    const Frame *call = stack_library_call(typical->stack);
    if (call && !(call->flags & FRAME_SIGNAL) && (!typical->wait || tells_more_than(call, typical->wait))) {
        g_autofree char *name = short_function_name(call->function);
        g_autofree char *fitted = page_fit(page, name, page->width / 3);
        g_string_append_printf(text, "%s < ", fitted);
    }

    const Stack *code = stack_plain(row_code(typical)), *own = stack_own_code(code);
    for (const Stack *inner = code; inner != own; inner = inner->caller)
        if (inner->frame->flags & FRAME_SIGNAL)
            g_string_append(text, SIGNAL_MARK " < ");
    Frame frame;
    Stack common;
    if (own) {
        frame = *own->frame;
        frame.function = frame_function_key(&frame);
        frame.line = group_has_common_line(group) ? frame.line : 0;
        common = (Stack){.frame = &frame, .caller = own->caller};
        own = &common;
    }
    g_autofree char *chain =
        call_chain_text(page, own, group_common_depth(group), page->width - text_columns(text->str));
    g_string_append(text, chain);
}

static const char *kind_label(const Row *row)
{
    return !row->wait ? "computing" : row->role == ROLE_IDLE ? "idle" : wait_kind_name(row->wait->kind);
}

void entry_style_make_room(EntryStyle *style, const Group *group)
{
    style->kind_columns = MAX(style->kind_columns, text_columns(kind_label(group->typical)));
}

static void append_wait(GString *text, const Page *page, const Group *group, int kind_columns)
{
    Wait wait = *group->typical->wait;
    /* A thread that was only seen after it woke no longer shows its system call. */
    const Frame *library_call = stack_library_call(group->typical->stack);
    if (!*wait.syscall && wait.kind == WAIT_OTHER && library_call)
        wait.syscall = library_call->function;
    if (thread_is_kernel(group->typical->thread))
        wait.syscall = row_kernel_wait(group->typical) ?: "a kernel thread's wait";
    if (wait.kind == WAIT_STOPPED && group_is_all_over(group))
        wait.syscall = "in several places";
    g_string_append_printf(text, CYAN "%-*s" PLAIN "  ", MAX(kind_columns, LEAST_KIND_COLUMNS),
                           kind_label(group->typical));
    g_auto(Ranking) resources = rows_rank(group->rows, row_resource);
    g_autofree char *call =
        wait_text_of_several(page, &wait, ranking_at(&resources, 0).key, ranking_size(&resources),
                             page->width - text_columns(text->str));
    g_string_append(text, call);
}

void wait_line_print(Page *page, const Group *group, const char *indent)
{
    g_autoptr(GString) text = g_string_new(indent);
    append_wait(text, page, group, 0);
    page_line(page, "%s", text->str);
}

/* Not for the main thread of the only process. */
static bool needs_thread_names(const Query *query, const Group *group)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    const Thread *thread = group->typical->thread;
    if (ranking_size(&threads) > 1 || thread->tid != thread->process->pid)
        return query->threads->len > 1;
    for (guint i = 0; i < query->threads->len; i++)
        if (((const ThreadTotal *)query->threads->pdata[i])->thread->process->pid != thread->process->pid)
            return true;
    return false;
}

/* "3 x worker", with how many wait at a time unless that is all of them. */
static char *threads_at_once_text(const Query *query, const Group *group)
{
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    g_autofree char *who = group_threads_text(group);
    double mean = share_of(times_wall(group->times), query_sampled_ns(query));
    if (ranking_size(&threads) == 1 || mean >= ranking_size(&threads) - SHOWN_THREADS || mean < SHOWN_THREADS)
        return g_steal_pointer(&who);
    return g_strdup_printf("%.1f of %s", mean, who);
}

/* Takes `*count`, the text on the number of waits, if the line has room for it. */
static void headline_print(Page *page, const Group *group, EntryStyle style, char **count)
{
    g_autoptr(GString) text = figures_text(group, style);
    append_wait(text, page, group, style.kind_columns);
    bool names_program = style.brief && system_is_subject(style.query);
    if (!names_program && needs_thread_names(style.query, group)) {
        g_autofree char *who = style.is_charged || style.bare ? group_threads_text(group)
                                                              : threads_at_once_text(style.query, group);
        int room = page->width - text_columns(text->str) - text_columns("  []");
        g_autofree char *fitted = page_fit(page, who, room);
        if (!page->cuts || text_columns(fitted) <= room)
            g_string_append_printf(text, "  " DIM "[%s]" PLAIN, fitted);
    }
    if (*count && text_columns(text->str) + text_columns("  ") + text_columns(*count) <= page->width) {
        g_string_append_printf(text, "  %s", *count);
        g_clear_pointer(count, g_free);
    }
    page_line(page, "%s", text->str);
}

static void kernel_waits_print(Page *page, const Group *group)
{
    g_auto(Ranking) waits = rows_rank(group->rows, row_kernel_wait);
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t whole_ns = times_wall(group->times);
    for (guint i = 0; i < MIN(ranking_size(&waits), KERNEL_WAITS); i++) {
        Ranked wait = ranking_at(&waits, i);
        g_autofree char *part =
            share_of(wait.weight, whole_ns) > 1 - KERNEL_WAIT_SHARE
                ? g_strdup(wait.key)
                : g_strdup_printf("%s %s", (const char *)wait.key, percent_text(wait.weight, whole_ns).text);
        int columns =
            INDENT + text_columns("in the kernel: , ") + text_columns(text->str) + text_columns(part);
        if (i && (share_of(wait.weight, whole_ns) < KERNEL_WAIT_SHARE || columns > page->width))
            break;
        g_string_append_printf(text, "%s%s", i ? ", " : "", part);
    }
    if (text->len)
        page_line(page, "%*s" DIM "in the kernel:" PLAIN " %s", INDENT, "", text->str);
}

/* Which lock or queue it is often shows only in the callers of the function that sleeps. */
static void kernel_chain_print(Page *page, const Row *row)
{
    const char *gloss = kernel_stack_awaits_thaw(row->kernel_stack) ? "the file system is frozen: " : "";
    g_autofree char *chain =
        call_chain_text(page, kernel_stack_reason(row->kernel_stack), UINT32_MAX,
                        page->width - INDENT - text_columns("in the kernel: ") - text_columns(gloss));
    page_line(page, "%*s" DIM "in the kernel:" PLAIN " " RED "%s" PLAIN "%s", INDENT, "", gloss, chain);
}

static void kernel_side_print(Page *page, const Group *group, EntryStyle style)
{
    const Row *typical = group->typical;
    if (thread_is_kernel(typical->thread))
        return;
    bool is_singled_out = system_is_subject(style.query) && row_is_uninterruptible(typical);
    if (is_singled_out && style.brief && kernel_stack_reason(typical->kernel_stack))
        kernel_chain_print(page, typical);
    else if (is_singled_out || !style.brief || kernel_wait_is_telling(typical->wait))
        kernel_waits_print(page, group);
}

void wait_entry_print(Page *page, const Group *group, const Holding *holding, EntryStyle style)
{
    const Row *typical = group->typical;
    g_autofree char *count =
        style.is_charged ? NULL : wait_count_text(style.query, group_wait_count(group), true);
    headline_print(page, group, style, &count);
    if (style.brief) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "%*s", INDENT, "");
        append_callers(text, page, group, style.query);
        page_line(page, "%s", text->str);
    }
    if (count)
        page_line(page, "%*s%s", INDENT, "", count);
    kernel_side_print(page, group, style);
    if (!style.is_charged && share_of(group->times.runnable_ns, times_wall(group->times)) >= WAKE_DELAY_SHARE)
        page_line(page, "%*s%s of that went on waiting for a CPU after it was woken", INDENT, "",
                  percent_text(group->times.runnable_ns, times_wall(group->times)).text);
    if (share_of(group->times.running_ns, times_wall(group->times)) >= KERNEL_WORK_SHARE && style.brief &&
        !style.is_charged)
        page_line(page, "%*s%s of that went on running in the call", INDENT, "",
                  percent_text(group->times.running_ns, times_wall(group->times)).text);
    if (!style.brief)
        stack_print(page, row_code(typical), INDENT);
    waker_print(page, style.query, group, INDENT, style.brief);
    holding_print(page, typical->wait, holding,
                  (HoldingStyle){INDENT, times_wall(group->times), style.brief});
}

void hot_spot_print(Page *page, const Group *group, EntryStyle style)
{
    g_autoptr(GString) text = figures_text(group, style);
    if (group_is_rolled_up(group))
        g_string_append(text, DIM "under " PLAIN);
    append_callers(text, page, group, style.query);
    if (!row_code(group->typical) && !system_is_subject(style.query))
        g_string_append_printf(text, " in %s", group->typical->thread->process->name);
    page_line(page, "%s", text->str);
}
