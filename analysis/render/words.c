#include "analysis/render/words.h"

#include "analysis/model/ranking.h"
#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

enum {
    INNER_FRAMES = 24,
    OUTER_FRAMES = 6,
    UNNAMED_CALLERS = 2,
    MEGABYTE = 1000 * 1000,
};

#define WHOLE_RANGE_SHARE 0.97

static G_GNUC_PRINTF(1, 2) ShortText short_text(const char *format, ...)
{
    ShortText result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

ShortText duration_text(uint64_t ns)
{
    double ms = (double)ns / NS_PER_MS;
    if (ms >= 999.5)
        return short_text("%.*f s", ms < 99950, ms / 1000);
    if (ms >= 0.9995)
        return short_text("%.*f ms", ms < 9.95, ms);
    return ns ? short_text("%.0f us", ms * 1000) : short_text("0");
}

ShortText percent_text(uint64_t part, uint64_t whole)
{
    double percent = 100 * share_of(part, whole);
    if (percent >= 99.5 && percent < 99.95)
        return short_text("99%%");
    return short_text("%.*f%%", percent >= 0.05 && percent < 0.95, percent);
}

ShortText count_text(uint64_t count, const char *thing)
{
    const char *ending = g_str_has_suffix(thing, "s") ? "es" : "s";
    return short_text("%" PRIu64 " %s%s", count, thing, count == 1 ? "" : ending);
}

ShortText number_text(uint64_t number)
{
    if (number < 10000000)
        return short_text("%" PRIu64, number);
    const char *prefix = "MGTPE";
    double scaled = (double)number / 1e6;
    for (; scaled >= 999.95; prefix++)
        scaled /= 1000;
    return short_text("%.1f%c", scaled, *prefix);
}

ShortText exact_number_text(uint64_t number)
{
    ShortText digits = short_text("%" PRIu64, number), result = {0};
    char *out = result.text;
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit > digits.text && strlen(digit) % 3 == 0)
            *out++ = ',';
        *out++ = *digit;
    }
    return result;
}

ShortText amount_text(const Query *query, uint64_t amount)
{
    return query->counter ? number_text(amount) : duration_text(amount);
}

uint64_t round_to_two_digits(uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return (number + unit / 2) / unit * unit;
}

char *wait_count_text(const Query *query, WaitCount waits, bool in_full)
{
    uint64_t number = wait_count_number(waits), mean_ns = wait_count_mean_ns(waits);
    /* Waits that outlast the range would only repeat its length. */
    if (share_of(mean_ns, range_length(query->range)) >= WHOLE_RANGE_SHARE)
        return NULL;
    GString *text = g_string_new(NULL);
    if (number == 1)
        return g_string_free(g_string_append(text, "1 wait"), FALSE);
    if (number)
        g_string_printf(text, "%s%s waits of %s", waits.is_estimate ? "about " : "",
                        exact_number_text(waits.is_estimate ? round_to_two_digits(number) : number).text,
                        duration_text(mean_ns).text);
    /* A length is right only to about a tick at each end. */
    if (in_full && waits.longest_ns > mean_ns + mean_ns / 2 + 2 * profile_period_ns(query->profile))
        g_string_append_printf(text, "%slongest %s", number ? ", " : "",
                               duration_text(waits.longest_ns).text);
    uint64_t bytes = wait_count_read_bytes(waits);
    if (in_full && bytes >= MEGABYTE) {
        g_string_append_printf(
            text, "%s%s MB read", text->len ? ", " : "about ",
            exact_number_text(round_to_two_digits((bytes + MEGABYTE / 2) / MEGABYTE)).text);
    }
    return g_string_free(text, text->len == 0);
}

char *frame_place_text(const Frame *frame)
{
    if (!*frame->file || !frame->line)
        return g_strdup("");
    const char *slash = strrchr(frame->file, '/');
    return g_strdup_printf(" %s:%u", slash ? slash + 1 : frame->file, frame->line);
}

static void frame_print(Page *page, const Frame *frame, int indent, uint32_t repeats, bool names_module)
{
    g_autofree char *place = frame_place_text(frame);
    g_autofree char *name = short_function_name(frame->function);
    g_autofree char *fitted = page_fit(page, name, page->width - indent - text_columns(place));
    g_autoptr(GString) remarks = g_string_new(NULL);
    if (frame->flags & FRAME_SIGNAL)
        g_string_append(remarks, " " SIGNAL_MARK);
    if (repeats > 1)
        g_string_append_printf(remarks, " (%u times)", repeats);
    if (names_module && !*place && !(frame->flags & FRAME_UNNAMED) && *frame->module->name)
        g_string_append_printf(remarks, " in %s", frame->module->name);
    page_line(page, "%*s%s%s%s" DIM "%s", indent, "", frame->wrapper ? DIM : "", fitted, place, remarks->str);
}

/* Those outside the program's own outermost frame. */
static uint32_t count_startup_frames(const Stack *stack)
{
    uint32_t count = 0;
    for (; stack; stack = stack->caller)
        if (!stack->frame->wrapper || stack->frame->origin)
            count = stack->depth - 1;
    return count;
}

void stack_print(Page *page, const Stack *stack, int indent)
{
    if (!stack)
        page_line(page, "%*s" NO_STACK_NAME, indent, "");
    uint32_t startup_frames = count_startup_frames(stack);
    const Module *module = NULL;
    for (int lines = 0; stack && stack->depth > startup_frames; stack = stack->caller, lines++) {
        if (lines == INNER_FRAMES && stack->depth > 2 * OUTER_FRAMES) {
            page_line(page, "%*s" DIM "... %u more", indent, "", stack->depth - OUTER_FRAMES);
            while (stack->depth > OUTER_FRAMES)
                stack = stack->caller;
        }
        uint32_t repeats = 1;
        for (; stack->caller && stack->caller->frame == stack->frame; stack = stack->caller)
            repeats++;
        frame_print(page, stack->frame, indent, repeats, stack->frame->module != module);
        module = stack->frame->module;
    }
}

/* False if they did not all fit. */
static bool append_callers(GString *text, const Stack *stack, uint32_t depth, int columns,
                           int unnamed_callers)
{
    const char *previous = stack->frame->function;
    Origin origin = stack->frame->origin;
    for (stack = stack_plain(stack)->caller; stack && depth > 1; stack = stack->caller, depth--) {
        const Frame *frame = stack->frame;
        bool is_signal = frame->flags & FRAME_SIGNAL;
        bool is_foreign = origin ? frame->origin < origin : frame->wrapper;
        if (!is_signal && (frame->function == previous || is_foreign ||
                           (frame->flags & FRAME_UNNAMED && unnamed_callers-- <= 0)))
            continue;
        previous = is_signal ? SIGNAL_MARK : frame->function;
        g_autofree char *name = short_function_name(previous);
        if (text_columns(text->str) + text_columns(" < ") + text_columns(name) > columns)
            return false;
        g_string_append_printf(text, " < %s", name);
    }
    return true;
}

char *call_chain_text(const Page *page, const Stack *stack, uint32_t depth, int columns)
{
    if (!stack)
        return g_strdup(NO_STACK_NAME);
    g_autofree char *place = frame_place_text(stack->frame);
    g_autofree char *innermost = short_function_name(stack->frame->function);
    g_autofree char *fitted = page_fit(page, innermost, columns - text_columns(place));
    GString *text = g_string_new(fitted);
    g_string_append(text, place);

    /* Callers with no name give way to named ones. */
    g_autoptr(GString) named = g_string_new(text->str);
    size_t innermost_length = text->len;
    append_callers(named, stack, depth, columns, 0);
    if (!append_callers(text, stack, depth, columns, UNNAMED_CALLERS) && named->len > innermost_length)
        g_string_assign(text, named->str);
    return g_string_free(text, FALSE);
}

char *thread_text(const Thread *thread)
{
    return g_strdup_printf("%s (%s %u)", thread_title(thread),
                           thread->tid == thread->process->pid ? "pid" : "tid", thread->tid);
}
