#include "base/error.h"

GQuark wallprof_error_quark(void)
{
    return g_quark_from_static_string("wallprof");
}

bool error_fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(WALLPROF_ERROR, ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}
