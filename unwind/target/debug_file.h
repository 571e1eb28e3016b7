/* Finds the files that hold what was stripped from a module. A file of another build is never returned. */
#pragma once

#include "unwind/target/module_private.h"

/* By build id or .gnu_debuglink, under the target's root and ours. `file` is the calling thread's handle. */
ElfFile *debug_file_find(const CodeModule *module, const ElfFile *file);

/* The debug info that dwz moved out of `debug_file`, to share it with other modules. */
ElfFile *debug_file_find_shared(const CodeModule *module, const ElfFile *debug_file, bool use_debuginfod);

/* From the servers in DEBUGINFOD_URLS. It can take long. */
ElfFile *debug_file_download(Cursor build_id);

/* Why no download can work, as a note for the user, or NULL. */
const char *debug_file_download_obstacle(void);

/* The compressed symbol table that Fedora and its relatives leave in .gnu_debugdata. */
ElfFile *debug_file_unpack_symbols(const ElfFile *file);
