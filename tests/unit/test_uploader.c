/* The queue of `watch --push`, with a server that answers when the test says so. */
#include "cli/common/message.h"
#include "cli/watch/push/credentials.h"
#include "cli/watch/push/http.h"
#include "cli/watch/push/uploader.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

struct HttpClient {
    GAsyncQueue *urls;     /* of the requests */
    GAsyncQueue *statuses; /* to answer them with */
};

static HttpClient server;
static GString *messages;

HttpClient *http_client_new(G_GNUC_UNUSED const char *ca_file, G_GNUC_UNUSED const atomic_bool *is_cancelled,
                            G_GNUC_UNUSED GError **error)
{
    server = (HttpClient){.urls = g_async_queue_new(), .statuses = g_async_queue_new()};
    return &server;
}

void http_client_free(HttpClient *client)
{
    g_async_queue_unref(client->urls);
    g_async_queue_unref(client->statuses);
}

HttpAnswer http_post(HttpClient *client, const char *url, G_GNUC_UNUSED const GPtrArray *headers,
                     G_GNUC_UNUSED const GString *body)
{
    g_async_queue_push(client->urls, g_strdup(url));
    return (HttpAnswer){.status = GPOINTER_TO_INT(g_async_queue_pop(client->statuses))};
}

bool credentials_add_headers(G_GNUC_UNUSED GPtrArray *headers, G_GNUC_UNUSED GError **error)
{
    return true;
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(messages, format, arguments);
    va_end(arguments);
}

static void add(Uploader *uploader, int number, size_t size)
{
    uploader_add(uploader, g_strdup_printf("%d", number), g_string_set_size(g_string_new(NULL), size));
}

static void await_request(int number)
{
    g_autofree char *url = g_async_queue_pop(server.urls);
    assert_int_equal(strtol(url, NULL, 10), number);
}

static void answer(int status)
{
    g_async_queue_push(server.statuses, GINT_TO_POINTER(status));
}

/* Profile 1 gets `status` only when all up to `last` wait behind it. Those from `first_kept` on must follow.
 */
static char *overflow(int status, int first_kept, int last, size_t size)
{
    messages = g_string_new(NULL);
    Uploader *uploader = uploader_new(NULL);
    add(uploader, 1, size);
    await_request(1);
    for (int number = 2; number <= last; number++)
        add(uploader, number, size);
    answer(status);
    for (int number = first_kept; number <= last; number++) {
        await_request(number);
        answer(200);
    }
    uploader_free(uploader);
    return g_string_free(messages, FALSE);
}

TEST(a_full_queue_drops_its_oldest_and_counts_them)
{
    g_autofree char *said = overflow(200, 12, 41, 1);
    assert_string_equal(said, "pushed 31 of 41 profiles; 10 dropped");
}

TEST(large_profiles_fill_it_sooner)
{
    g_autofree char *said = overflow(200, 5, 6, 3 << 20);
    assert_string_equal(said, "pushed 3 of 6 profiles; 3 dropped");
}

TEST(one_that_fails_is_the_oldest_and_the_recovery_tells_the_count)
{
    g_autofree char *said = overflow(503, 12, 41, 1);
    assert_contains(said, "cannot push (HTTP 503)");
    assert_contains(said, "profiles dropped so far: 11");
    assert_contains(said, "pushed 30 of 41 profiles; 11 dropped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_its_oldest_and_counts_them),
        cmocka_unit_test(large_profiles_fill_it_sooner),
        cmocka_unit_test(one_that_fails_is_the_oldest_and_the_recovery_tells_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
