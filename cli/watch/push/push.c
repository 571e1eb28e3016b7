#include "cli/watch/push/push.h"

#include "analysis/export/pprof.h"
#include "base/clock.h"
#include "cli/watch/push/uploader.h"

#include <inttypes.h>

#define INTERVAL_NS (10 * NS_PER_S)
#define KEY_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define SERVICE_KEY "service_name="
#define HOST_KEY "host="

enum {
    LONGEST_LABEL = 1024,
};

struct Push {
    const PushOptions *options;
    const Filter *filter;
    Uploader *uploader;
    char *series; /* "service{key=value,...}"; NULL until the first profile */
    ResourceLabels *resources;
    uint64_t pushed_ns;
};

const char *push_url_fault(const char *url)
{
    if (!g_str_has_prefix(url, "http://") && !g_str_has_prefix(url, "https://"))
        return "takes a URL that begins with http:// or https://";
    const char *host = strstr(url, "//") + 2;
    size_t length = strcspn(host, "/?#");
    if (memchr(host, '@', length))
        return "takes no password in its URL, where `ps` shows it; set WALLPROF_PUSH_USER and "
               "WALLPROF_PUSH_PASSWORD";
    return !length || strpbrk(host, "?# ") ? "takes just the server's address, such as http://pyroscope:4040"
                                           : NULL;
}

const char *push_label_fault(const char *label)
{
    const char *rest = label + strspn(label, KEY_CHARACTERS);
    if (rest == label || g_ascii_isdigit(*label) || g_str_has_prefix(label, "__") || *rest != '=' || !rest[1])
        return "takes KEY=VALUE, with a key of letters, digits and _ that begins with a letter";
    if (strpbrk(rest + 1, "{},=") || !g_utf8_validate(rest, -1, NULL) || strlen(rest) > LONGEST_LABEL)
        return "takes a short value in UTF-8, with none of { } , =";
    return NULL;
}

/* The value that --label gives last, or NULL. `key` ends with its "=". */
static const char *find_label(const Push *push, const char *key)
{
    const GPtrArray *labels = push->options->labels;
    for (guint i = labels->len; i-- > 0;)
        if (g_str_has_prefix(labels->pdata[i], key))
            return (const char *)labels->pdata[i] + strlen(key);
    return NULL;
}

static const char *default_service(const Query *query)
{
    const ThreadTotal *first = query->threads->pdata[0];
    return query->profile->start.flags & START_WHOLE_SYSTEM ? "system" : first->thread->process->name;
}

/* The server takes no other characters in a service's name. */
static void append_plain(GString *series, const char *name)
{
    g_autofree char *plain = g_strcanon(g_strdup(*name ? name : "unknown"), KEY_CHARACTERS "-.", '_');
    g_string_append(series, plain);
}

static char *series_name(const Push *push, const Query *query)
{
    GString *series = g_string_new(NULL);
    append_plain(series, find_label(push, SERVICE_KEY) ?: default_service(query));
    g_string_append(series, "{" HOST_KEY);
    append_plain(series, find_label(push, HOST_KEY) ?: g_get_host_name());
    for (guint i = 0; i < push->options->labels->len; i++) {
        const char *label = push->options->labels->pdata[i];
        g_autofree char *key = g_strndup(label, strcspn(label, "=") + 1);
        bool is_last = find_label(push, key) == label + strlen(key);
        if (is_last && !g_str_equal(key, SERVICE_KEY) && !g_str_equal(key, HOST_KEY))
            g_string_append_printf(series, ",%s", label);
    }
    return g_string_free(g_string_append_c(series, '}'), FALSE);
}

static char *request_url(const Push *push, const Profile *profile)
{
    g_autoptr(GString) url = g_string_new(push->options->url);
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    g_autofree char *name = g_uri_escape_string(push->series, NULL, FALSE);
    uint64_t from_s = profile->start.unix_time_ns / NS_PER_S;
    uint64_t until_s = (profile->start.unix_time_ns + profile_end_ns(profile)) / NS_PER_S;
    return g_strdup_printf("%s%s?name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=wallprof",
                           url->str, g_str_has_suffix(url->str, "/ingest") ? "" : "/ingest", name, from_s,
                           MAX(until_s, from_s + 1));
}

void push_update(Push *push, const SegmentRing *ring, bool is_last)
{
    /* The ring moves in steps of a little over a second. */
    uint64_t end_ns = segment_ring_end_ns(ring);
    bool is_due = is_last ? end_ns > push->pushed_ns : end_ns + NS_PER_S / 2 >= push->pushed_ns + INTERVAL_NS;
    if (!is_due)
        return;
    g_autoptr(Profile) profile = profile_new();
    segment_ring_play_span(ring, push->pushed_ns, end_ns, profile_sink(profile));
    push->pushed_ns = end_ns;
    g_autoptr(Query) query = query_new(profile, push->filter);
    if (!query->threads->len)
        return;
    if (!push->series)
        push->series = series_name(push, query);
    uploader_add(push->uploader, request_url(push, profile), pprof_for_server(query, push->resources));
}

Push *push_new(const PushOptions *options, const Filter *filter, GError **error)
{
    Uploader *uploader = uploader_new(error);
    if (!uploader)
        return NULL;
    Push *push = g_new(Push, 1);
    *push = (Push){
        .options = options,
        .filter = filter,
        .uploader = uploader,
        .resources = resource_labels_new(),
    };
    return push;
}

void push_free(Push *push)
{
    uploader_free(push->uploader);
    resource_labels_free(push->resources);
    g_free(push->series);
    g_free(push);
}
