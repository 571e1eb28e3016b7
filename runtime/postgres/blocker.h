/* Who blocks a backend that waits for a heavyweight lock. */
#pragma once

#include "runtime/peek.h"
#include "runtime/postgres/versions.h"

#define PG_READ(space, address, into) peek_exactly(space, address, into, sizeof *(into))

/* One of the PIDs that pg_blocking_pids would give for the PGPROC at `waiter`: a holder, or else the first
 * that is queued ahead for a conflicting mode. 0 for a prepared transaction, or if the lock is not of
 * `lock_type`.
 */
pid_t pg_find_blocker(AddressSpace *space, const PgVersion *version, uint64_t waiter, unsigned lock_type);
