/* What is known of a wait beyond its kind, resource and holder. */
#pragma once

#include "analysis/model/profile.h"

/* What a wait with WAIT_IN_TRANSACTION is called, after PostgreSQL. */
#define IN_TRANSACTION "idle in transaction"

/* A constant clause with no capital or full stop, as in "it was locked when the process forked"; or NULL. */
const char *wait_remark(const Wait *wait);
