/* What differs from one major version of PostgreSQL to the next. */
#pragma once

#include "unwind/elf/elf_file.h"

/* The top byte of wait_event_info. */
typedef enum {
    PG_CLASS_LWLOCK = 1,
    PG_CLASS_LOCK = 3,
    PG_CLASS_BUFFERPIN,
    PG_CLASS_ACTIVITY,
    PG_CLASS_CLIENT,
    PG_CLASS_EXTENSION,
    PG_CLASS_IPC,
    PG_CLASS_TIMEOUT,
    PG_CLASS_IO,
    PG_CLASS_COUNT,
} PgClass;

typedef struct {
    const char *const *names; /* "Lock:tuple", by the low bits of wait_event_info; some are NULL */
    size_t count;
} PgEvents;

typedef struct {
    unsigned major;
    /* Offsets in PGPROC. */
    uint16_t pid;
    uint16_t wait_lock;
    uint16_t wait_lock_mode;
    uint16_t wait_event;
    uint16_t group_leader;
    PgEvents events[PG_CLASS_COUNT];
} PgVersion;

/* Goes by what `postgres --version` would print. NULL for a version that is unknown or not yet released. */
const PgVersion *pg_version_of(const ElfFile *server);
