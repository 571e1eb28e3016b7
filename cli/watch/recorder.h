/* What a watch does each time the ring moves: it writes the segments, saves and announces incidents, and
 * pushes. No failure ends it; each is told, and the next second is tried again. */
#pragma once

#include "cli/watch/folder.h"
#include "cli/watch/push/push.h"

typedef struct {
    FolderOptions folder;
    uint64_t stall_ns;
    const char *command; /* of --exec, or NULL */
    PushOptions push;    /* its URL is NULL for none */
    Filter filter;       /* only --rules and --native */
} RecorderOptions;

typedef struct Recorder Recorder;

/* It may fork, so call it before any thread is started. The options must outlive it. */
Recorder *recorder_new(const RecorderOptions *options, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* How much of the past the ring has to keep. */
uint64_t recorder_window_ns(const Recorder *recorder);

/* The next update saves the latest seconds. */
void recorder_request_save(Recorder *recorder);

/* Takes the snapshot. */
void recorder_update(Recorder *recorder, SegmentRing *ring);

/* Whether the sampler should cut a segment now. */
bool recorder_wants_cut(const Recorder *recorder);

/* After the last update. Fails if some of the run is not written. */
bool recorder_finish(Recorder *recorder, GError **error);
