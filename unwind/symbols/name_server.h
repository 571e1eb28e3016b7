/* Parses symbols and DWARF outside wallprof: each module's in a sandboxed process of its own. A file that
 * crashes or takes over its parser gains no privileges, and costs only its own names. */
#pragma once

#include "base/fd.h"

#include <stdint.h>

typedef struct NameServer NameServer;

/* Starts the process that forks the parsers. Call it before any thread is started. */
NameServer *name_server_start(GError **error);
void name_server_free(NameServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameServer, name_server_free)

/* It holds these processes and no others. */
pid_t name_server_session(const NameServer *server);

/* A socket to a new parser, which lives until that is closed; or -1. The descriptors are those of NameFiles,
 * with -1 for a file that is missing. */
Fd name_server_connect(NameServer *server, Fd own, Fd debug, Fd shared);

/* One packet asks, and the next answers. */
typedef enum {
    ASK_LINES,
    ASK_FUNCTION,
    ASK_VARIABLE,
} NameTopic;

typedef struct {
    uint64_t topic;
    uint64_t address;
} NameQuestion;

/* A GVariant: the function's start and end; the variable; and each line's function, file and number. What is
 * unknown, or was not asked for, is empty. */
#define NAME_ANSWER_TYPE "(ttaya(ayayu))"

enum {
    MAX_NAME_ANSWER_SIZE = 128 * 1024,
    MAX_NAME_ANSWER_S = 60, /* the first answer can take a pass over gigabytes of DWARF */
};
