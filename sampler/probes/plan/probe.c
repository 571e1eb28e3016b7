#include "sampler/probes/plan/probe.h"

static void probe_free(Probe *probe)
{
    g_free(probe->name);
    g_ptr_array_unref(probe->places);
    g_free(probe->filter);
    g_free(probe);
}

GPtrArray *probes_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)probe_free);
}

Probe *probes_add(GPtrArray *probes, ProbeKind kind, char *name)
{
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){.name = name, .kind = kind, .places = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(probes, probe);
    return probe;
}
