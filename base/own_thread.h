/* Starts wallprof's own threads. Each gets an alternate signal stack, so that a handler can run when its own
 * stack has overflowed. That is how running out of memory can end: GLib 2.74 reports a failed printf with
 * another printf, and so on for ever. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

/* The caller sets the first four. It must stay in place until `run` has been called. */
typedef struct {
    const char *name; /* up to 15 bytes */
    void (*run)(void *data);
    void *data;
    size_t stack_size; /* 0 for the default */
    pthread_t id;
    bool is_joinable;
} OwnThread;

bool own_thread_try_start(OwnThread *thread, GError **error);

/* For a thread that the run cannot do without: failure is fatal, as a failed allocation is. */
void own_thread_start(OwnThread *thread);

/* Does nothing unless it is joinable. */
void own_thread_join(OwnThread *thread);

/* For a thread that may never end. */
void own_thread_detach(OwnThread *thread);

void own_thread_signal(const OwnThread *thread, int number);

typedef struct {
    bool is_in_use;
    char bytes[48 * 1024]; /* the signal frame, 11 KiB with AMX, and an fprintf to stderr */
} SignalStack;

/* For the first lines of main, with `stack` a g_auto variable there. A sanitizer keeps its own. */
void signal_stack_use(SignalStack *stack);
void signal_stack_clear(SignalStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SignalStack, signal_stack_clear)
