/* POST requests through libcurl, which is loaded only for this. It sees to TLS and proxies. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct HttpClient HttpClient;

/* A request gives up within about a second of `*is_cancelled`. `ca_file` is NULL for the system's
 * authorities. */
HttpClient *http_client_new(const char *ca_file, const atomic_bool *is_cancelled, GError **error);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

typedef struct {
    long status;    /* 0 if there was no answer */
    char text[256]; /* how the answer's body begins, or why there was none */
} HttpAnswer;

/* `headers` are whole lines. It follows no redirect, and gives up after some seconds. */
HttpAnswer http_post(HttpClient *client, const char *url, const GPtrArray *headers, const GString *body);
