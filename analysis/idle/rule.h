/* The rules by which roles.c judges a wait. Each family of programs has a file with a table of them. */
#pragma once

#include "analysis/idle/history.h"
#include "analysis/idle/roles.h"

typedef struct {
    History *history;
    const Thread *thread;
    const Stack *stack;
    const Wait *wait;
} Case;

/* What a rule cannot see in one thread, and context.c looks for in the rest of the process. */
typedef enum {
    DOUBT_NONE,
    DOUBT_QUEUE,        /* it waits for work only while no connection or request is queued */
    DOUBT_MID_REQUEST,  /* the same, and while no request has been read in part */
    DOUBT_STUCK,        /* it may be the place where unanswered requests are stuck */
    DOUBT_TIMEOUTS,     /* the same, and it may wake only for its own timeouts, as a retry does */
    DOUBT_NOTHING_OWED, /* it need not hold up a server that is seen to owe its clients nothing */
    DOUBT_BYSTANDER,    /* the same, or one whose requests come and go while it lasts */
    DOUBT_SIDECAR,      /* as DOUBT_BYSTANDER, for the server whose sidecar it may be in */
    DOUBT_OUTLASTS,     /* it is not why requests are slow, if they come and go while it lasts */
    DOUBT_SPARE,        /* in a server that owes nothing, it waits for work */
    DOUBT_TAKING_TURNS, /* as DOUBT_NOTHING_OWED, if a pool waits there for work, or for its turn to do so */
    DOUBT_ON_PATH,      /* a sleep is background only beside other work, and while nothing waits for it */
    DOUBT_IN_SERVER,    /* in a server it waits for work; elsewhere it may as well wait for results */
    DOUBT_NO_HELPER_WORKS, /* it waits for its threads only if one of them does something */
} Doubt;

/* A rule applies if all that it sets is true. Text is patterns for name_matches. */
typedef struct Rule {
    const char *name; /* scripts see it as `idle_rule` */
    Role role;
    unsigned kinds; /* a bit for each WaitKind */
    unsigned any_flag;
    unsigned no_flag;
    const char *syscalls;
    const char *resources; /* paths or variables */
    const char *events;    /* the program's own names for its waits */
    const char *threads;
    const char *frames; /* functions, modules or languages */
    bool near;          /* `frames` is only about the program's innermost few */
    bool without;       /* the stack must have none of `frames` */
    bool whole_system;  /* only in a recording of that */
    ResourceType resource_type;
    Doubt doubt;
    bool (*test)(const Case *);
} Rule;

#define INTERPRETERS "python*|libpython*|ruby*|libruby*|perl*|libperl*|libjvm.so|libcoreclr.so|libmono*"

enum {
    CHILD = 1 << WAIT_CHILD,
    CONDITION = 1 << WAIT_CONDITION,
    LOCK = 1 << WAIT_LOCK,
    NETWORK = 1 << WAIT_NETWORK,
    OTHER = 1 << WAIT_OTHER,
    PIPE = 1 << WAIT_PIPE,
    POLL = 1 << WAIT_POLL,
    SLEEP = 1 << WAIT_SLEEP,
    STOPPED = 1 << WAIT_STOPPED,
    TERMINAL = 1 << WAIT_TERMINAL,
    ANY = (1 << WAIT_KIND_COUNT) - 1,
    SENDING = WAIT_OUTBOUND | WAIT_WRITING,
};

/* Each ends with a rule that has no name. roles.c lists them in the order in which they are tried. */
extern const Rule kernel_rules[], postgres_rules[], python_rules[], node_rules[], library_rules[],
    jvm_rules[], go_rules[], parent_rules[], server_rules[], pool_rules[], daemon_rules[], timer_rules[];

/* Whether all that the rule says about the wait itself is true. */
bool rule_suits_wait(const Rule *rule, const Wait *wait);

/* Tests that several families use. A helper is any thread but the first of its process. */
bool is_helper(const Case *c);
bool is_parked_helper(const Case *c); /* it did nothing else, and woke only for its own timeouts */
bool is_parked_leader(const Case *c);
bool is_in_pool(const Case *c); /* and is shown to wait there between jobs */
bool waits_in_start_function(const Case *c);
bool has_company(const Case *c); /* other threads of its process wait there too */
bool is_in_demand(const Case *c);
bool competes_with_others(const Case *c); /* a lone consumer keeps its queue in demand just by working */
bool mostly_waits_here(const Case *c);
bool is_dormant(const Case *c); /* and seldom wakes, unlike a client, which wakes for every answer */
bool awaits_child(const Case *c);

/* The frames of the program's own code, apart from inlined ones; with `named`, those that have a name. */
int count_own_frames(const Stack *stack, bool named);
