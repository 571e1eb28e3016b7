/* Everything that an event stream said, kept for queries. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Profile Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

EventSink *profile_sink(Profile *profile);
