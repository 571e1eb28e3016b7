/* Each of these adds the probes that its kind of probe names, or fails with the reason why there are none. */
#pragma once

#include "sampler/probes/plan/code_files.h"
#include "sampler/probes/plan/search.h"

bool find_kernel_functions(Search *search, Fd tracefs, GError **error);
bool find_user_functions(Search *search, Fd tracefs, CodeFiles *files, GError **error);
bool find_syscalls(Search *search, Fd tracefs, GError **error);
bool find_tracepoints(Search *search, Fd tracefs, GError **error);
