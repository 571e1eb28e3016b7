#include "sampler/probes/plan/probe.h"

static void tap_free(Tap *tap)
{
    g_free(tap->name);
    g_ptr_array_unref(tap->places);
    g_free(tap->filter);
    g_free(tap);
}

GPtrArray *taps_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)tap_free);
}

Tap *taps_add(GPtrArray *taps, TapKind kind, char *name)
{
    Tap *tap = g_new(Tap, 1);
    *tap = (Tap){.name = name, .kind = kind, .places = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(taps, tap);
    return tap;
}
