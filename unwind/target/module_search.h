/* Finds the file behind a mapping, which may be deleted, replaced, in a container or closed to us. The last
 * resort is an image made from the process's memory. */
#pragma once

#include "unwind/target/module_private.h"

typedef struct {
    ProcessMemory *memory;
    const Mapping *code;
    const Mapping *header; /* the mapping of the file's start, or NULL */
    const char *root;      /* the process's; see target_file.h */
    bool keeps_descriptor; /* in the module's `name_file` */
} FileSearch;

/* A new module, or none. */
LoadedModule module_search(const FileSearch *search);

/* The same for a file on a mount that may not answer. */
LoadedModule module_search_remote(RemoteFiles *remote_files, const FileSearch *search);
