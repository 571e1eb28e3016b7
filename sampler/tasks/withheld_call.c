#include "sampler/tasks/withheld_call.h"

#include <glib.h>

WithheldCall *withheld_call_new(pid_t tid, bool uses_perf, long *spare_descriptors)
{
    WithheldCall *withheld = g_new0(WithheldCall, 1);
    withheld->spare_descriptors = spare_descriptors;
    if (uses_perf && *spare_descriptors > 0)
        withheld->switches = switch_event_open(tid);
    *spare_descriptors -= withheld->switches != NULL;
    return withheld;
}

void withheld_call_free(WithheldCall *withheld)
{
    *withheld->spare_descriptors += withheld->switches != NULL;
    g_clear_pointer(&withheld->switches, switch_event_free);
    g_free(withheld);
}
