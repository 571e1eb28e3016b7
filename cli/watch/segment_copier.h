/* Copies a ring's segments to the folder, each as a recording of its own. What cannot be written is tried
 * again on the next call, so nothing is lost for as long as the ring still has it. */
#pragma once

#include "cli/watch/folder.h"
#include "recording/segment_ring.h"

typedef struct SegmentCopier SegmentCopier;

SegmentCopier *segment_copier_new(Folder *folder);
void segment_copier_free(SegmentCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmentCopier, segment_copier_free)

/* Writes what is new. Each ring is a later snapshot of the same one. */
bool segment_copier_update(SegmentCopier *copier, const SegmentRing *ring, GError **error);

/* Ends the last segment, after an update that has succeeded. */
bool segment_copier_finish(SegmentCopier *copier, GError **error);
