#include "cli/watch/push/uploader.h"

#include "base/own_thread.h"
#include "cli/common/message.h"
#include "cli/watch/push/credentials.h"
#include "cli/watch/push/http.h"

enum {
    MOST_QUEUED = 30, /* five minutes */
    MOST_QUEUED_BYTES = 8 << 20,
    FIRST_DELAY_S = 1,
    LONGEST_DELAY_S = 30,
    DRAIN_S = 2,
};

typedef enum {
    UPLOAD_SENT,
    UPLOAD_FAILED,
    UPLOAD_REJECTED, /* sending it again would not help */
} UploadOutcome;

typedef struct {
    char *url;
    GString *body;
} Upload;

struct Uploader {
    HttpClient *client;
    OwnThread thread;
    atomic_bool is_cancelled;
    UploadOutcome last_outcome; /* only the thread uses it */

    GMutex lock; /* of the rest */
    GCond changed;
    GQueue queue; /* of Upload, oldest first; without the one being sent */
    size_t queued_bytes;
    bool is_ending;
    bool has_ended;
    unsigned added;
    unsigned sent;
    unsigned dropped;
};

static void upload_free(gpointer data)
{
    Upload *upload = data;
    g_free(upload->url);
    g_string_free(upload->body, TRUE);
    g_free(upload);
}

static Upload *take_oldest(Uploader *uploader)
{
    Upload *upload = g_queue_pop_head(&uploader->queue);
    uploader->queued_bytes -= upload->body->len;
    return upload;
}

static void keep_bounded(Uploader *uploader)
{
    while (uploader->queue.length > MOST_QUEUED || uploader->queued_bytes > MOST_QUEUED_BYTES) {
        upload_free(take_oldest(uploader));
        uploader->dropped++;
    }
}

static HttpAnswer post(Uploader *uploader, const Upload *upload)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headers, g_strdup("Content-Type: application/octet-stream"));
    if (credentials_add_headers(headers, &error))
        return http_post(uploader->client, upload->url, headers, upload->body);
    HttpAnswer none = {0};
    g_strlcpy(none.text, error->message, sizeof none.text);
    return none;
}

static UploadOutcome outcome_of(long status)
{
    if (status / 100 == 2)
        return UPLOAD_SENT;
    return status == 0 || status == 408 || status == 429 || status >= 500 ? UPLOAD_FAILED : UPLOAD_REJECTED;
}

static void tell_change(UploadOutcome outcome, HttpAnswer *answer, unsigned dropped)
{
    g_autofree char *status = answer->status ? g_strdup_printf("HTTP %ld ", answer->status) : g_strdup("");
    g_autofree char *reason = g_strchomp(g_strconcat(status, answer->text, NULL));
    if (outcome == UPLOAD_SENT)
        message_print("pushing works again; profiles dropped so far: %u", dropped);
    else if (outcome == UPLOAD_FAILED)
        message_print("cannot push (%s); the latest %d profiles are kept to try again", reason, MOST_QUEUED);
    else
        message_print("the server rejects the profiles (%s), so they are dropped; check %s", reason,
                      answer->status == 401 || answer->status == 403
                          ? "WALLPROF_PUSH_TOKEN, or _USER, _PASSWORD and _TENANT"
                          : "--push and --label");
}

/* NULL when there will be no more. At the end, a failed one gets its last try at once. */
static Upload *await_upload(Uploader *uploader, gint64 retry_us)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->lock);
    while (!uploader->is_ending && g_cond_wait_until(&uploader->changed, &uploader->lock, retry_us)) {
    }
    while (!uploader->is_ending && !uploader->queue.length)
        g_cond_wait(&uploader->changed, &uploader->lock);
    return uploader->queue.length && !uploader->is_cancelled ? take_oldest(uploader) : NULL;
}

/* Returns how many have been dropped. */
static unsigned settle(Uploader *uploader, Upload *upload, UploadOutcome outcome)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->lock);
    if (outcome == UPLOAD_FAILED && !uploader->is_ending) {
        g_queue_push_head(&uploader->queue, upload);
        uploader->queued_bytes += upload->body->len;
        keep_bounded(uploader);
    } else {
        upload_free(upload);
        *(outcome == UPLOAD_SENT ? &uploader->sent : &uploader->dropped) += 1;
    }
    return uploader->dropped;
}

static void send_all(void *data)
{
    Uploader *uploader = data;
    gint64 delay_s = 0;
    for (Upload *upload;
         (upload = await_upload(uploader, g_get_monotonic_time() + delay_s * G_USEC_PER_SEC));) {
        HttpAnswer answer = post(uploader, upload);
        UploadOutcome outcome = outcome_of(answer.status);
        unsigned dropped = settle(uploader, upload, outcome);
        if (outcome != uploader->last_outcome && !uploader->is_cancelled)
            tell_change(outcome, &answer, dropped);
        uploader->last_outcome = outcome;
        delay_s = outcome == UPLOAD_FAILED ? CLAMP(2 * delay_s, FIRST_DELAY_S, LONGEST_DELAY_S) : 0;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->lock);
    uploader->has_ended = true;
    g_cond_broadcast(&uploader->changed);
}

Uploader *uploader_new(GError **error)
{
    g_autoptr(Uploader) uploader = g_new0(Uploader, 1);
    g_mutex_init(&uploader->lock);
    g_cond_init(&uploader->changed);
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    if (credentials_add_headers(headers, error))
        uploader->client = http_client_new(g_getenv("WALLPROF_PUSH_CA_FILE"), &uploader->is_cancelled, error);
    return uploader->client ? g_steal_pointer(&uploader) : NULL;
}

void uploader_add(Uploader *uploader, char *url, GString *body)
{
    Upload *upload = g_new(Upload, 1);
    *upload = (Upload){.url = url, .body = body};
    if (!uploader->thread.is_joinable) {
        uploader->thread = (OwnThread){.name = "push", .run = send_all, .data = uploader};
        own_thread_start(&uploader->thread);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->lock);
    g_queue_push_tail(&uploader->queue, upload);
    uploader->queued_bytes += body->len;
    uploader->added++;
    keep_bounded(uploader);
    g_cond_broadcast(&uploader->changed);
}

static void drain(Uploader *uploader)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->lock);
    uploader->is_ending = true;
    g_cond_broadcast(&uploader->changed);
    gint64 end_us = g_get_monotonic_time() + DRAIN_S * G_TIME_SPAN_SECOND;
    while (!uploader->has_ended && g_cond_wait_until(&uploader->changed, &uploader->lock, end_us)) {
    }
    uploader->is_cancelled = true;
}

void uploader_free(Uploader *uploader)
{
    if (uploader->thread.is_joinable) {
        drain(uploader);
        own_thread_join(&uploader->thread);
        message_print("pushed %u of %u profiles; %u dropped", uploader->sent, uploader->added,
                      uploader->added - uploader->sent);
    }
    g_queue_clear_full(&uploader->queue, upload_free);
    g_clear_pointer(&uploader->client, http_client_free);
    g_mutex_clear(&uploader->lock);
    g_cond_clear(&uploader->changed);
    g_free(uploader);
}
