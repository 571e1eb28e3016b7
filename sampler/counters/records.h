/* What the kernel tells about the counted threads, copied out of its rings and counters. */
#pragma once

#include "proc/maps.h"
#include "proc/parsers.h"
#include "sampler/counters/shares.h"
#include "sampler/perf/ring_set.h"

typedef enum {
    KERNEL_RECORD_SAMPLE,
    KERNEL_RECORD_MAPPING, /* of code */
    KERNEL_RECORD_BIRTH,   /* of a thread or a process */
    KERNEL_RECORD_NAME,
    KERNEL_RECORD_EXEC,
    KERNEL_RECORD_EXIT,
    KERNEL_RECORD_GAP,      /* records were lost */
    KERNEL_RECORD_READINGS, /* of every meter */
} KernelRecordKind;

typedef struct {
    guint meter;
    Claim claim;
    bool is_lost;             /* all but its weight */
    GBytes *kernel_addresses; /* uint64_t, innermost first; NULL in user code */
    GBytes *stack;            /* from sp up; NULL if there are no registers */
    Registers registers;
} SampleRecord;

typedef struct {
    KernelRecordKind kind;
    uint64_t time_ns; /* of CLOCK_MONOTONIC */
    pid_t pid;
    pid_t tid;
    union {
        SampleRecord sample;
        Mapping mapping; /* its path is interned */
        struct {
            pid_t pid;
            pid_t tid;
        } parent;
        char name[PROC_NAME_SIZE];
        struct {
            guint meter; /* whose event was the first to get through again */
            uint64_t lost;
        } gap;
        struct {
            GArray *meters; /* of MeterReading */
            bool is_last;
        } readings;
    };
} KernelRecord;

void kernel_record_free(KernelRecord *record);

/* `body` must be at the call chain, or empty for a sample that is lost. */
KernelRecord kernel_record_of_sample(RecordOrigin origin, guint meter, Claim claim, Cursor *body);

/* For any other record. False if it is of no interest. The result owns nothing. */
bool kernel_record_parse(RingRecord raw, KernelRecord *record);
