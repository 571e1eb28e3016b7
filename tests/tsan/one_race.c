/* Shows that the stage can fail: ThreadSanitizer must report `unguarded`, and nothing else. */
#include <glib.h>
#include <stdatomic.h>

static GMutex mutex;
static int guarded, unguarded;
static atomic_bool is_done;

static gpointer count(G_GNUC_UNUSED gpointer unused)
{
    g_mutex_lock(&mutex);
    guarded++;
    g_mutex_unlock(&mutex);
    unguarded++;
    atomic_store_explicit(&is_done, TRUE, memory_order_relaxed);
    return NULL;
}

int main(void)
{
    GThread *thread = g_thread_new("other", count, NULL);
    while (!atomic_load_explicit(&is_done, memory_order_relaxed))
        g_thread_yield();
    count(NULL);
    g_thread_join(thread);
    return guarded == unguarded;
}
