#include "sampler/probes/install.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/probes/definitions.h"
#include "sampler/probes/event_list.h"
#include "sampler/probes/plan/quirks.h"

#include <errno.h>
#include <sched.h>

enum {
    /* A trace event is slow to close, but every hit tests the filter of each tap that shares it. */
    TAPS_PER_EVENT = 32,
};

struct Planting {
    Definitions *definitions; /* NULL unless a function is counted */
    unsigned event_count;
    GArray *trials;  /* Fd */
    GArray *anchors; /* Fd */
};

static struct perf_event_attr idle_event(uint64_t id)
{
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = true};
}

static bool define(Planting *planting, const char *event, Tap *tap, guint number)
{
    g_free(tap->filter);
    tap->filter = g_strdup_printf("tap == %u", number);
    g_autofree char *caller =
        tap->kind == TAP_KERNEL ? g_strconcat(" caller=", quirks_return_address, NULL) : g_strdup("");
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
static bool try_event(Planting *planting, uint64_t id)
{
    return events_open(planting->trials, idle_event(id), (Seat){THIS_THREAD, ANY_CPU}, NULL);
}

static bool hinders_every_probe(int error_number)
{
    return error_number == EACCES || error_number == EPERM || error_number == EMFILE;
}

static bool explain_refusal(const Tap *tap, int error_number, GError **error)
{
    if (hinders_every_probe(error_number)) {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        return error_fail(error, "%s", reason);
    }
    return error_fail(error, "%s: the kernel will not probe %s; count one of its callers instead", tap->name,
                      tap->kind == TAP_KERNEL
                          ? "this function, which tracing depends on or which ran only at boot"
                          : "the instruction that this function begins with");
}

static bool can_do_without(const Tap *tap, int error_number, GError **error)
{
    return (!tap->is_named && !hinders_every_probe(error_number)) ||
           explain_refusal(tap, error_number, error);
}

/* Halves a batch that fails its trial until the culprits stand alone. What is refused keeps an event_id of 0.
 */
static bool plant(Planting *planting, Tap **batch, guint count, GError **error)
{
    g_autofree char *event = g_strdup_printf("e%u", planting->event_count++);
    Tap *defined[TAPS_PER_EVENT];
    guint defined_count = 0;
    for (guint i = 0; i < count; i++) {
        if (define(planting, event, batch[i], i))
            defined[defined_count++] = batch[i];
        else if (!can_do_without(batch[i], errno, error))
            return false;
    }
    uint64_t id = definitions_event_id(planting->definitions, event);
    if (defined_count == 0 || try_event(planting, id)) {
        for (guint i = 0; i < defined_count; i++)
            defined[i]->event_id = id;
        return true;
    }
    guint half = defined_count / 2;
    return half == 0 ? can_do_without(defined[0], errno, error)
                     : plant(planting, defined, half, error) &&
                           plant(planting, defined + half, defined_count - half, error);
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
    planting->anchors = events_new();
    if (plant_kind(planting, plan, TAP_KERNEL, error) && plant_kind(planting, plan, TAP_USER, error) &&
        drop_refused(plan, error))
        return planting;
    planting_free(planting);
    return NULL;
}

void planting_free(Planting *planting)
{
    g_array_unref(planting->trials);
    g_array_unref(planting->anchors);
    definitions_free(planting->definitions);
    g_free(planting);
}

/* An event on a CPU does it, even one that is switched off. */
bool planting_spread(Planting *planting, Plan *plan)
{
    uint64_t last_id = 0;
    for (guint i = 0; i < plan->taps->len; i++) {
        const Tap *tap = plan->taps->pdata[i];
        if (tap->kind != TAP_USER || tap->event_id == last_id)
            continue;
        last_id = tap->event_id;
        if (!events_open(planting->anchors, idle_event(last_id), (Seat){ANY_THREAD, sched_getcpu()}, NULL))
            return false;
    }
    if (last_id != 0)
        g_ptr_array_add(plan->notes,
                        g_strdup("on this kernel, other processes that call a counted user function are "
                                 "slowed too; --no-children spares them"));
    return true;
}

void planting_end_trials(Planting *planting)
{
    g_array_set_size(planting->trials, 0);
}
