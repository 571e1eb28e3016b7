#include "cli/watch/push/credentials.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>

/* Leaves `*value` NULL if it is not set. */
static bool read_setting(const char *name, char **value, GError **error)
{
    g_autofree char *file_variable = g_strconcat(name, "_FILE", NULL);
    const char *path = g_getenv(file_variable) ?: "";
    g_autofree char *text = *path ? fd_read_file(NULL, "%s", path) : g_strdup(g_getenv(name) ?: "");
    if (!text)
        return error_fail(error, "cannot read %s: %s; check %s", path, g_strerror(errno), file_variable);
    g_strchomp(text);
    if (strpbrk(text, "\r\n"))
        return error_fail(error, "%s has more than one line; give just the value", *path ? path : name);
    *value = *text ? g_steal_pointer(&text) : NULL;
    return true;
}

bool credentials_add_headers(GPtrArray *headers, GError **error)
{
    g_autofree char *token = NULL;
    g_autofree char *user = NULL;
    g_autofree char *password = NULL;
    g_autofree char *tenant = NULL;
    if (!read_setting("WALLPROF_PUSH_TOKEN", &token, error) ||
        !read_setting("WALLPROF_PUSH_USER", &user, error) ||
        !read_setting("WALLPROF_PUSH_PASSWORD", &password, error) ||
        !read_setting("WALLPROF_PUSH_TENANT", &tenant, error))
        return false;
    if (token) {
        g_ptr_array_add(headers, g_strconcat("Authorization: Bearer ", token, NULL));
    } else if (user || password) {
        g_autofree char *pair = g_strconcat(user ?: "", ":", password, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
        g_ptr_array_add(headers, g_strconcat("Authorization: Basic ", encoded, NULL));
    }
    if (tenant)
        g_ptr_array_add(headers, g_strconcat("X-Scope-OrgID: ", tenant, NULL));
    return true;
}
