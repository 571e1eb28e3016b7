/* What probes need to know about this kind of CPU. */
#pragma once

#include "base/cursor.h"

/* How a kprobe fetches the return address on entry to a function. */
extern const char quirks_return_address[];

/* Whether some kernels accept a uprobe on this instruction and then carry it out wrongly. */
bool quirks_uprobe_may_corrupt(Cursor instruction);
