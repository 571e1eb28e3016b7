/* The headers that say who pushes. They come from WALLPROF_PUSH_TOKEN, _USER, _PASSWORD and _TENANT, or from
 * the file that such a variable with _FILE after its name gives. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Reads the files anew, as a secret may be replaced while we run. No error quotes a secret. */
bool credentials_add_headers(GPtrArray *headers, GError **error);
