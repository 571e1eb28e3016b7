/* The programs and libraries in which user functions are looked for. Each is opened once, when first needed.
 */
#pragma once

#include "sampler/perf/scope.h"
#include "unwind/symbols/function_list.h"

typedef struct {
    char *path; /* as its process sees it */
    Fd fd;
    bool is_program;
    FunctionList *functions;
} CodeFile;

typedef struct CodeFiles CodeFiles;

/* `scope` must outlive it. */
CodeFiles *code_files_new(const PerfScope *scope);
void code_files_free(CodeFiles *files);

const PerfScope *code_files_scope(const CodeFiles *files);

/* What the processes have mapped, or what the command will start with. The caller frees the array only. */
GPtrArray *code_files_of_target(CodeFiles *files);

/* Those of the target that have this path or name ("libc"); else the file at that path, or the program of
 * that name. The caller frees the array only. */
GPtrArray *code_files_named(CodeFiles *files, const char *name);
