/* Ends the process if it should end by now, and all of its threads have stood still in the kernel for over a
 * second, as on a FIFO that nobody reads or a dead mount. Work that goes on is never cut short. */
#pragma once

#include "recording/writer.h"

typedef struct Watchdog Watchdog;

/* `output` is the recording's path, or NULL. A SIGINT or SIGTERM that nobody takes counts as a deadline. It
 * does nothing if no thread can be spared. Fork a command before this. */
Watchdog *watchdog_start(const char *output);
void watchdog_stop(Watchdog *watchdog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchdog, watchdog_stop)

/* From now. UINT64_MAX is never, as at first. */
void watchdog_expect_end(Watchdog *watchdog, uint64_t within_ns);

/* The same span again, since -d counts from the first tick. */
void watchdog_restart(Watchdog *watchdog);

/* So that it can say what is lost, and fatal.h can end the file. The writer must outlive the watchdog. */
void watchdog_set_writer(Watchdog *watchdog, Writer *writer);
