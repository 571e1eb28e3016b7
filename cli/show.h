/* Prints a profile that was built live, on standard output. Each returns the exit status. */
#pragma once

#include "analysis/profile.h"

int show_summary(const Profile *profile, const char *recording_path, bool json, bool show_idle);

/* Every thread as of its last sample. */
int show_stacks(const Profile *profile, bool json, bool show_idle);
