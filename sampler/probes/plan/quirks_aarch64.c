#include "sampler/probes/plan/quirks.h"

#include <glib.h>

const char quirks_return_address[] = "%x30";

bool quirks_uprobe_may_corrupt(G_GNUC_UNUSED Cursor instruction)
{
    return false;
}

uint64_t quirks_later_entry(G_GNUC_UNUSED Cursor file, G_GNUC_UNUSED uint64_t entry)
{
    return 0;
}
