/* The background threads of native libraries, and of Redis. */
#include "analysis/idle/rule.h"

const Rule library_rules[] = {
    {"jemalloc-background", ROLE_IDLE, CONDITION | SLEEP | POLL | NETWORK, .threads = "jemalloc_bg_thd"},
    {"jemalloc-background", ROLE_IDLE, CONDITION | SLEEP, .frames = "background_thread_entry"},
    {"glib-worker", ROLE_IDLE, CONDITION | SLEEP | POLL | NETWORK, .threads = "gmain|gdbus"},
    {"glib-queue", ROLE_IDLE, CONDITION | SLEEP, .frames = "g_async_queue_pop*|g_async_queue_timeout_pop*"},
    {"io-uring-worker", ROLE_IDLE, POLL, .threads = "iou-wrk-*"},
    {"rust-pool", ROLE_IDLE, CONDITION | SLEEP, .frames = "rayon_core::sleep::*|*::multi_thread::park::*"},
    {"redis-background", ROLE_IDLE, CONDITION | SLEEP, .frames = "bioProcessBackgroundJobs"},
    {"redis-io-thread", ROLE_IDLE, LOCK, .frames = "IOThreadMain", .near = true},
    {0},
};
