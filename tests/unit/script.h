/* Builds a Profile from a hand-made event stream, and asks it things. The script owns all that it returns. */
#pragma once

#include "analysis/render/views/views.h"
#include "base/clock.h"

#define MS NS_PER_MS

typedef struct Script Script;

/* 100 Hz, or a snapshot's two looks. */
Script *script_new(void);
Script *script_new_snapshot(void);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

Profile *script_profile(Script *script);
void script_send(Script *script, Event event);
StringId script_string(Script *script, const char *text);

/* Begins a process, or a new program in one, and returns its first thread. */
ThreadId script_process(Script *script, ProcessEvent process);

/* A thread of the PID's latest process, which is begun under the same name if there is none. */
ThreadId script_thread(Script *script, uint32_t pid, uint32_t tid, const char *name);

/* Frames are `[MODULE!]FUNCTION[@FILE:LINE][#LOOP]`, outermost first, between semicolons. The module is "app"
 * by default, and "[kernel]" or "[ext4]" makes a kernel frame. The module "python" is an interpreter's
 * machinery, and a frame in a .py or .java file or under /venv is interpreted. */
StackId script_stack(Script *script, const char *frames);

LoopId script_loop(Script *script, const char *function, const char *file, LoopEvent loop);

typedef struct {
    WaitKind kind;
    const char *syscall;
    const char *resource;
    uint32_t flags;
    ThreadId holder;
    const char *holder_state;
    const char *wchan;
    ResourceType resource_type;
    const char *event;
    WaitId holder_wait;
} WaitSpec;

WaitId script_wait(Script *script, WaitSpec wait);
void script_sample(Script *script, SampleEvent sample);

/* Each appends exactly that much time to a thread, from where its last one ended or from 0. */
void script_run(Script *script, ThreadId thread, uint64_t ms, const char *frames);
void script_block(Script *script, ThreadId thread, uint64_t ms, const char *frames, WaitSpec wait);

/* As script_block, but in so many waits of equal length, of which a tick sees one every 10 ms at most. */
void script_block_often(Script *script, ThreadId thread, uint64_t ms, uint32_t count, const char *frames,
                        WaitSpec wait);
void script_skip(Script *script, ThreadId thread, uint64_t ms);

void script_end(Script *script, uint64_t ms);

/* Takes what the filter points to. */
const Query *script_query(Script *script, Filter filter);

/* For the views below. */
ViewOptions *script_options(Script *script);

/* As on a terminal of 80 columns without colour. The view "stacks" is the snapshot. */
const char *script_view(Script *script, const char *view, Filter filter);
const char *script_json(Script *script, const char *view, Filter filter);
const char *script_export(Script *script, const char *format, Filter filter);

/* Some fields of each item in a list of the view's JSON, with times in milliseconds: "functions:function
 * self_s" gives "parse 30, main 0". */
const char *script_digest(Script *script, const char *view, Filter filter, const char *fields);
