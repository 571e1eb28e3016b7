/* A process of our own that serves a socket. It is not our child, so neither wait() nor the search for a
 * command's descendants meets it. */
#pragma once

#include "base/fd.h"

/* It has only the socket and the standard streams. It is to return once the other end is closed. */
typedef void HelperFunction(Fd socket, const void *data);

/* Our end of a SOCK_SEQPACKET pair, or -1 and errno. Call it before any thread is started. `session`, which
 * may be NULL, gets the id of the helper's new session. */
Fd helper_process_start(HelperFunction *serve, const void *data, pid_t *session);
