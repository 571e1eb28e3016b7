"""Writes versions.inc. Usage: generate_versions.py BIN_FOLDER... > runtime/postgres/versions.inc

Give the folder of `postgres` and `pg_config` for each major version, with its server headers installed. The
offsets come from those headers. The names come from the server's own functions, which a preloaded library
calls before the server has begun, so no database is needed.
"""

import os
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

PROBE = r"""
#include "postgres.h"

#include "libpq/libpq-be.h"
#include "pgstat.h"
#include "storage/proc.h"

#include <unistd.h>

#undef printf
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #type "." #field " has moved")
#define SHOW(name, field) printf("offset %s %zu\n", name, offsetof(PGPROC, field))

/* What blocker.c and postgres_runtime.c take to be the same in all versions. */
AT(LOCK, tag.locktag_type, 14); AT(LOCK, grantMask, 16); AT(LOCK, procLocks, 24); AT(LOCK, waitProcs, 40);
AT(PROCLOCK, tag.myLock, 0); AT(PROCLOCK, groupLeader, 16); AT(PROCLOCK, holdMask, 24);
AT(PROCLOCK, lockLink, 32); AT(PGPROC, links, 0); AT(Port, sock, 0);

__attribute__((constructor)) static void probe(void)
{
    printf("offset major %d\n", PG_VERSION_NUM / 10000);
    SHOW("pid", pid);
    SHOW("wait_lock", waitLock);
    SHOW("wait_lock_mode", waitLockMode);
    SHOW("wait_event", wait_event_info);
    SHOW("group_leader", lockGroupLeader);
    for (uint32 class = PG_WAIT_LWLOCK; class <= PG_WAIT_IO; class += 1 << 24) {
        const char *type = pgstat_get_wait_event_type(class);
        /* These two have one event, apart from those that extensions add in shared memory. */
        uint32 count = !strcmp(type, "Extension") || !strcmp(type, "BufferPin") ? 1 : 256;
        for (uint32 id = 0; id < count && *type != '?'; id++)
            printf("%s %u %s\n", type, id, pgstat_get_wait_event(class | id) ?: "???");
    }
    fflush(stdout);
    _exit(0);
}
"""
NO_NAMES = ("???", "unknown wait event", "extension", "<unassigned")


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def probe(folder):
    with tempfile.TemporaryDirectory() as scratch:
        # Headers that were configured for another C library may ask for it.
        Path(scratch, "xlocale.h").touch()
        headers = output_of(folder / "pg_config", "--includedir-server", "--includedir").split("\n")[:2]
        library = f"{scratch}/probe.so"
        includes = [f"-I{path}" for path in [*headers, scratch]]
        output_of(
            "cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *includes, "-o", library, "-xc", "-", input=PROBE
        )
        return output_of(folder / "postgres", "--version", env={**os.environ, "LD_PRELOAD": library})


def wrap(words, indent):
    return textwrap.fill(", ".join(words) + ",", 110, initial_indent=indent, subsequent_indent=indent)


def print_version(folder):
    offsets, classes = [], defaultdict(list)
    for line in probe(folder).splitlines():
        kind, key, value = line.split(" ", 2)
        if kind == "offset":
            offsets.append(f".{key} = {value}")
        else:
            classes[kind].append("NULL" if value.startswith(NO_NAMES) else f'"{kind}:{value}"')
    print(f"/* {output_of(folder / 'pg_config', '--version').strip()} */\n{{\n{wrap(offsets, ' ' * 4)}")
    for kind, names in classes.items():
        while names[-1] == "NULL":
            names.pop()
        print(f"    .events[PG_CLASS_{kind.upper()}] = EVENTS(\n{wrap(names, ' ' * 8)}\n    ),")
    print("},")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("/* Written by generate_versions.py. Do not edit. */")
    for argument in sys.argv[1:]:
        print_version(Path(argument))
