/* What probes need to know about this kind of CPU. */
#pragma once

#include "base/cursor.h"

/* How a kprobe fetches the return address on entry to a function. */
extern const char quirks_return_address[];

/* Whether kernels get a uprobe on this instruction wrong: they refuse it, or accept it and then carry it out
 * as another. No such instruction jumps. */
bool quirks_uprobe_may_corrupt(Cursor instruction);

/* For a function of `file` that begins with such instructions: the offset of the first one after them, if
 * nothing but the function's entry is seen to lead there, so that each call runs it once. Else 0. */
uint64_t quirks_later_entry(Cursor file, uint64_t entry);
