/* Names for functions that stay the same from one build or run to the next. */
#pragma once

#include "analysis/model/profile.h"

typedef struct StableNames StableNames;

StableNames *stable_names_new(const Profile *before, const Profile *after);
void stable_names_free(StableNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StableNames, stable_names_free)

/* For a frame of either profile. The text is interned, and lives as long as `names`. */
const char *stable_name_of(StableNames *names, const Frame *frame);

/* Interns any text, so that one profile's can be compared with the other's. */
const char *stable_text(StableNames *names, const char *text);
