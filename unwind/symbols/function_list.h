/* Every function that a file has a name for, and where it is entered: the way from a name to an address. */
#pragma once

#include "base/cursor.h"
#include "base/fd.h"
#include "unwind/target/module.h"

#include <stdbool.h>

typedef struct FunctionList FunctionList;

typedef struct {
    char *name;           /* demangled, and shared by overloads and the compiler's clones */
    const char *symbol;   /* as in the file */
    uint64_t file_offset; /* of an instruction that each call runs once */
    bool is_exported;
    bool is_indirect; /* an IFUNC: the offset is that of the code which chooses an implementation */
} FunctionEntry;

/* NULL unless `fd` is an ELF file of this machine's kind. `root` and `path` lead to its debug file; see
 * target_file.h. The file stays mapped as long as the list lives. */
FunctionList *function_list_open(const RuntimeType *const *runtimes, Fd fd, const char *root,
                                 const char *path);
void function_list_free(FunctionList *list);

/* Of FunctionEntry. A function can be listed more than once. */
const GArray *function_list_entries(FunctionList *list);

/* The bytes of the file from an offset on. */
Cursor function_list_bytes_at(const FunctionList *list, uint64_t file_offset);

/* Whether it names only what it exports. */
bool function_list_is_stripped(FunctionList *list);

/* A function into which the named one was inlined, or NULL if the debug info shows none in a brief search. */
const char *function_list_inliner(FunctionList *list, const char *name);

/* The file offset of the implementation that an IFUNC chooses on this machine. 0 unless wallprof has that
 * same file loaded, since it runs nobody else's code. */
uint64_t function_list_choice(const FunctionList *list, Fd fd, const FunctionEntry *indirect);
