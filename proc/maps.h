/* Parses /proc/PID/maps. */
#pragma once

#include "proc/process.h"

#include <inttypes.h>

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    uint64_t generation; /* tells files apart that had the inode in turn; 0 if unknown */
    bool executable;
    bool read_only;
    const char *path; /* without " (deleted)"; or a name such as "[vdso]"; or empty */
} Mapping;

/* The mappings in ascending order, with no overlap. Their paths point into `text`, which is changed. */
GArray *maps_parse(char *text);

/* Makes the kernel's name for a mapping a Mapping's `path`, in place. */
char *maps_trim_path(char *name);

/* Adds a mapping in place of whatever it overlaps. */
void maps_overlay(GArray *maps, const Mapping *mapping);

/* NULL if nothing is mapped at `address`. */
const Mapping *maps_find(const GArray *maps, uint64_t address);

/* Whether its pages may be a device's registers, which a read can change. */
bool mapping_is_device(const Mapping *mapping);

/* Whether the file that wallprof has mapped there has been unlinked. This asks nothing of its file system. */
bool maps_own_file_is_deleted(const void *start, size_t size);

static inline bool mapping_same_file(const Mapping *a, const Mapping *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* The link to its file, which only root may follow. */
static inline ShortPath mapping_file_path(pid_t tid, const Mapping *mapping)
{
    return process_path(tid, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
}
