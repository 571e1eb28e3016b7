/* Early recordings have only a resource's label. This works out their type and peer from it. */
#pragma once

#include "recording/event.h"

/* If the label names the writer of a pipe, `*peer` is set to that part of it. */
ResourceType old_resource_type(WaitKind kind, const char *label, const char **peer);
