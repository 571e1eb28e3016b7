/* Finds the files that hold what was stripped from a module. A file of another build is never returned. */
#pragma once

#include "unwind/target/module_private.h"

/* By build id or .gnu_debuglink, under the target's root and ours. `file` is the calling thread's handle. */
ElfFile *debug_file_find(const CodeModule *module, const ElfFile *file);

bool debug_file_has_dwarf(const ElfFile *file);

/* The files that hold a module's names. */
typedef struct {
    ElfFile *own;    /* the module keeps it */
    ElfFile *debug;  /* or NULL */
    ElfFile *shared; /* what dwz moved out, to share it with other modules; or NULL */
} NameFiles;

/* For the naming thread. A download from the servers in DEBUGINFOD_URLS can take long. */
NameFiles name_files_find(const CodeModule *module, bool use_debuginfod);
void name_files_clear(NameFiles *files);

/* Why no download can work, as a note for the user, or NULL. */
const char *debug_file_download_obstacle(void);

/* The compressed symbol table that Fedora and its relatives leave in .gnu_debugdata. */
ElfFile *debug_file_unpack_symbols(const ElfFile *file);
