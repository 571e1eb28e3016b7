#include "base/duration.h"

#include "base/clock.h"

#include <glib.h>
#include <math.h>

#define MAX_NS 1e18

static const struct {
    const char *suffix;
    uint64_t ns;
} units[] = {
    {.suffix = "", .ns = NS_PER_S},         {.suffix = "ms", .ns = NS_PER_MS},
    {.suffix = "s", .ns = NS_PER_S},        {.suffix = "m", .ns = 60 * NS_PER_S},
    {.suffix = "h", .ns = 3600 * NS_PER_S}, {.suffix = "d", .ns = 86400 * NS_PER_S},
};

bool duration_parse(const char *text, uint64_t *ns)
{
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    for (size_t i = 0; suffix != text && i < G_N_ELEMENTS(units); i++) {
        double length_ns = number * (double)units[i].ns;
        if (g_str_equal(suffix, units[i].suffix) && length_ns >= 0 && length_ns <= MAX_NS) {
            *ns = (uint64_t)llround(length_ns);
            return true;
        }
    }
    return false;
}
