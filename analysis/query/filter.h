/* Which part of a profile a query is about. A zeroed Filter keeps everything. */
#pragma once

#include "analysis/idle/user_rules.h"
#include "analysis/model/time_of_day.h"
#include "analysis/model/timeline.h"

typedef enum {
    STATE_ANY,
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_BLOCKED,
} StateChoice;

typedef enum {
    IDLE_FOLD, /* idle waits count, but a view may fold them into one line */
    IDLE_SHOW,
    IDLE_HIDE, /* their time is left out altogether */
} IdleChoice;

#define FILTER_COMPUTING (1U << WAIT_KIND_COUNT)

/* The filters on frames keep a stack if any of its user or kernel frames matches. */
typedef struct {
    StateChoice state;
    IdleChoice idle;
    UserRules *rules;
    GArray *pids; /* of uint32_t */
    char *thread; /* a TID, or a name in which * and ? match */
    char *module; /* a name, the start of one up to a dot ("libc"), one without its brackets, or a path */
    GRegex *focus;
    GRegex *loose_focus; /* if set, it is tried in place of `focus`, on a function's short name too */
    GRegex *ignore;
    uint32_t kinds; /* a bit for each WaitKind, and FILTER_COMPUTING; 0 for all */
    GRegex *resource;
    char *file; /* a source path, or its last components */
    uint32_t first_line;
    uint32_t last_line;
    uint64_t from_ns;
    uint64_t to_ns;       /* 0 for the end */
    TimeOfDay from_clock; /* in place of `from_ns`, if it is set; the same for the next */
    TimeOfDay to_clock;
    uint64_t longer_than_ns; /* only the time in episodes that are: see episodes.h */
    char *event;             /* a counter's name, to weigh by in place of time */
    bool native;             /* an interpreter's own frames are wanted: see Profile.hides_machinery */
    GString *typed;          /* the options as they were given, printable; NULL for none */
} Filter;

void filter_clear(Filter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

/* Whether `focus` itself matches one of the profile's functions. `loose_focus` is then not wanted. */
bool filter_finds_focus(const Filter *filter, const Profile *profile);

/* Whether it can leave anything out. */
bool filter_is_set(const Filter *filter);

/* Whether it keeps only some places: by their frames, or by what they wait for. */
bool filter_picks_stacks(const Filter *filter);

/* Whether a thread that it keeps has all of its time in the range. */
bool filter_keeps_whole_threads(const Filter *filter);

/* The part of the recording that it keeps, which may be empty. */
Range filter_range(const Filter *filter, const Profile *profile);

bool filter_keeps_thread(const Filter *filter, const Thread *thread);
bool filter_keeps_wait(const Filter *filter, const Wait *wait); /* NULL is computing */
Times filter_times(const Filter *filter, Times times);

/* Whether the filter's lines are in this file. */
bool filter_has_file(const Filter *filter, const char *path);

/* Whether the user asked about this frame: it matches the focus or, if there is none, the module. */
bool filter_is_about(const Filter *filter, const Frame *frame);

/* The filters on frames, worked out once for every stack of a profile. */
typedef struct StackFilter StackFilter;
StackFilter *stack_filter_new(const Filter *filter, const Profile *profile);
void stack_filter_free(StackFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackFilter, stack_filter_free)

bool stack_filter_keeps(const StackFilter *filter, const Stack *stack, const Stack *kernel_stack);
