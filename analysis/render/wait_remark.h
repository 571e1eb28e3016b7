/* What is known of a wait beyond its kind, resource and holder. */
#pragma once

#include "analysis/model/profile.h"

/* A constant clause with no capital or full stop, as in "it was locked when the process forked"; or NULL. */
const char *wait_remark(const Wait *wait);
