#include "sampler/count/planting.h"

#include "base/error.h"
#include "sampler/count/definitions.h"
#include "sampler/count/events.h"
#include "sampler/diagnosis.h"

#include <errno.h>

enum {
    /* A trace event is slow to close, but every hit tests the filter of each tap that shares it. */
    TAPS_PER_EVENT = 32,
    THIS_THREAD = 0,
};

struct Planting {
    Definitions *definitions; /* NULL unless a function is counted */
    unsigned event_count;
    GArray *trials; /* Fd */
};

static bool define(Planting *planting, const char *event, Tap *tap, guint number)
{
    g_free(tap->filter);
    tap->filter = g_strdup_printf("tap == %u", number);
    g_autofree char *caller =
        tap->kind == TAP_KERNEL ? g_strconcat(" caller=", planting_return_address, NULL) : g_strdup("");
    for (guint i = 0; i < tap->places->len; i++) {
        g_autofree char *probe =
            g_strdup_printf("%s%s tap=\\%u:u32", (char *)tap->places->pdata[i], caller, number);
        if (!definitions_add(planting->definitions, event, probe))
            return false;
    }
    return true;
}

/* The kernel examines an instruction only when a process maps it, and says nothing if that happens later. We
 * have each file mapped, so an event on ourselves brings any refusal to light. False and errno. */
static bool plant_together(Planting *planting, Tap **taps, guint count)
{
    g_autofree char *event = g_strdup_printf("e%u", planting->event_count++);
    for (guint i = 0; i < count; i++)
        if (!define(planting, event, taps[i], i))
            return false;
    uint64_t id = definitions_event_id(planting->definitions, event);
    struct perf_event_attr trial = {.type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = true};
    if (!events_open(planting->trials, trial, (Seat){THIS_THREAD, ANY_CPU}, NULL))
        return false;
    for (guint i = 0; i < count; i++)
        taps[i]->event_id = id;
    return true;
}

static bool explain_refusal(const Tap *tap, int error_number, GError **error)
{
    if (error_number == EACCES || error_number == EPERM || error_number == EMFILE) {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        return error_fail(error, "%s", reason);
    }
    return error_fail(error, "%s: the kernel will not probe %s; count one of its callers instead", tap->name,
                      tap->kind == TAP_KERNEL
                          ? "this function, which tracing depends on or which ran only at boot"
                          : "the instruction that this function begins with");
}

/* Halves a refused batch until the culprits stand alone. They keep an event_id of 0. */
static bool plant(Planting *planting, Tap **taps, guint count, GError **error)
{
    if (plant_together(planting, taps, count))
        return true;
    if (count > 1)
        return plant(planting, taps, count / 2, error) &&
               plant(planting, taps + count / 2, count - count / 2, error);
    bool can_do_without = !taps[0]->is_named && errno != EACCES && errno != EPERM && errno != EMFILE;
    return can_do_without || explain_refusal(taps[0], errno, error);
}

static bool plant_kind(Planting *planting, const Plan *plan, TapKind kind, GError **error)
{
    g_autoptr(GPtrArray) taps = g_ptr_array_new();
    for (guint i = 0; i < plan->taps->len; i++)
        if (((Tap *)plan->taps->pdata[i])->kind == kind)
            g_ptr_array_add(taps, plan->taps->pdata[i]);
    if (taps->len > 0 && !planting->definitions &&
        !(planting->definitions = definitions_new(plan->tracefs))) {
        g_autofree char *reason = diagnose_breakpoint(errno == EROFS ? EACCES : errno);
        return error_fail(error, "%s", reason);
    }
    for (guint i = 0; i < taps->len; i += TAPS_PER_EVENT)
        if (!plant(planting, (Tap **)taps->pdata + i, MIN(taps->len - i, TAPS_PER_EVENT), error))
            return false;
    return true;
}

static bool drop_refused(Plan *plan, GError **error)
{
    guint refused = 0;
    g_autofree char *example = NULL;
    for (guint i = plan->taps->len; i-- > 0;) {
        const Tap *tap = plan->taps->pdata[i];
        if (tap->event_id != 0)
            continue;
        if (plan->taps->len == 1)
            return explain_refusal(tap, EINVAL, error);
        if (refused++ == 0)
            example = g_strdup(tap->name);
        g_ptr_array_remove_index(plan->taps, i);
    }
    if (refused > 0)
        g_ptr_array_add(
            plan->notes,
            g_strdup_printf("the kernel will not probe %u of the matches, such as %s", refused, example));
    return true;
}

Planting *planting_new(Plan *plan, GError **error)
{
    Planting *planting = g_new0(Planting, 1);
    planting->trials = events_new();
    if (plant_kind(planting, plan, TAP_KERNEL, error) && plant_kind(planting, plan, TAP_USER, error) &&
        drop_refused(plan, error))
        return planting;
    planting_free(planting);
    return NULL;
}

void planting_free(Planting *planting)
{
    g_array_unref(planting->trials);
    definitions_free(planting->definitions);
    g_free(planting);
}

void planting_end_trials(Planting *planting)
{
    g_array_set_size(planting->trials, 0);
}
