#include "cli/watch/push/http.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdint.h>

/* Of libcurl's ABI, which has not changed under this soname since 2006. So building needs no headers. */
enum {
    CURLOPT_TIMEOUT = 13,
    CURLOPT_NOPROGRESS = 43,
    CURLOPT_POSTFIELDSIZE = 60,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_POSTFIELDS = 10015,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_XFERINFODATA = 10057,
    CURLOPT_CAINFO = 10065,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_XFERINFOFUNCTION = 20219,
    CURLINFO_RESPONSE_CODE = 0x200002,
};

enum {
    TIMEOUT_S = 10
};

typedef struct {
    void *(*easy_init)(void);
    void (*easy_cleanup)(void *handle);
    int (*easy_setopt)(void *handle, int option, ...);
    int (*easy_perform)(void *handle);
    int (*easy_getinfo)(void *handle, int what, ...);
    const char *(*easy_strerror)(int code);
    void *(*slist_append)(void *list, const char *line);
    void (*slist_free_all)(void *list);
} CurlFunctions;

struct HttpClient {
    CurlFunctions curl;
    void *handle; /* it keeps the connection open between requests */
};

/* The library is never unloaded, as its TLS library leaves handlers for exit. */
static bool load_curl(CurlFunctions *curl)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
#define LOAD(name) (curl->name = dlsym(library, "curl_" #name))
    return library && LOAD(easy_init) && LOAD(easy_cleanup) && LOAD(easy_setopt) && LOAD(easy_perform) &&
           LOAD(easy_getinfo) && LOAD(easy_strerror) && LOAD(slist_append) && LOAD(slist_free_all);
#undef LOAD
}

static size_t keep_beginning(const char *bytes, size_t size, size_t count, void *data)
{
    HttpAnswer *answer = data;
    size_t length = strlen(answer->text);
    memcpy(answer->text + length, bytes, MIN(size * count, sizeof answer->text - 1 - length));
    return size * count;
}

static int should_give_up(void *is_cancelled, G_GNUC_UNUSED int64_t to_receive,
                          G_GNUC_UNUSED int64_t received, G_GNUC_UNUSED int64_t to_send,
                          G_GNUC_UNUSED int64_t sent)
{
    return *(const atomic_bool *)is_cancelled;
}

HttpClient *http_client_new(const char *ca_file, const atomic_bool *is_cancelled, GError **error)
{
    g_autoptr(HttpClient) client = g_new0(HttpClient, 1);
    const CurlFunctions *curl = &client->curl;
    if (!load_curl(&client->curl) || !(client->handle = curl->easy_init())) {
        error_fail(error,
                   "--push needs libcurl.so.4, which cannot be loaded; install libcurl4, and do not use the "
                   "fully static wallprof");
        return NULL;
    }
    curl->easy_setopt(client->handle, CURLOPT_NOSIGNAL, 1L);
    curl->easy_setopt(client->handle, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl->easy_setopt(client->handle, CURLOPT_USERAGENT, "wallprof/" WALLPROF_VERSION);
    curl->easy_setopt(client->handle, CURLOPT_WRITEFUNCTION, keep_beginning);
    curl->easy_setopt(client->handle, CURLOPT_NOPROGRESS, 0L);
    curl->easy_setopt(client->handle, CURLOPT_XFERINFOFUNCTION, should_give_up);
    curl->easy_setopt(client->handle, CURLOPT_XFERINFODATA, is_cancelled);
    if (ca_file)
        curl->easy_setopt(client->handle, CURLOPT_CAINFO, ca_file);
    return g_steal_pointer(&client);
}

void http_client_free(HttpClient *client)
{
    if (client->handle)
        client->curl.easy_cleanup(client->handle);
    g_free(client);
}

HttpAnswer http_post(HttpClient *client, const char *url, const GPtrArray *headers, const GString *body)
{
    const CurlFunctions *curl = &client->curl;
    HttpAnswer answer = {0};
    void *lines = curl->slist_append(NULL, "Expect:"); /* else a large body waits for a go-ahead */
    for (guint i = 0; i < headers->len; i++)
        lines = curl->slist_append(lines, headers->pdata[i]);
    curl->easy_setopt(client->handle, CURLOPT_URL, url);
    curl->easy_setopt(client->handle, CURLOPT_HTTPHEADER, lines);
    curl->easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE, (long)body->len);
    curl->easy_setopt(client->handle, CURLOPT_POSTFIELDS, body->str);
    curl->easy_setopt(client->handle, CURLOPT_WRITEDATA, &answer);
    int code = curl->easy_perform(client->handle);
    if (code)
        g_strlcpy(answer.text, curl->easy_strerror(code), sizeof answer.text);
    else
        curl->easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &answer.status);
    curl->easy_setopt(client->handle, CURLOPT_HTTPHEADER, NULL);
    curl->slist_free_all(lines);
    return answer;
}
