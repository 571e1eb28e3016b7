/* The one GError domain. A message is a single line that names the cause and, where there is one, the fix. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WALLPROF_ERROR wallprof_error_quark()
GQuark wallprof_error_quark(void);

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,          /* the command line is wrong */
    ERROR_NO_COMMAND,     /* the command to launch does not exist */
    ERROR_NOT_EXECUTABLE, /* it exists but cannot start */
    ERROR_NOT_YET,        /* what was named does not exist, but may later */
} ErrorCode;

/* Sets an ERROR_FAILED and returns false, for `return error_fail(error, ...)`. */
bool error_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
