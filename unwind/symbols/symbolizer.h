/* Names addresses: functions, inlined frames, files, lines and variables. Loading debug info is slow, so it
 * belongs on a thread other than the tick's. It needs no live process. */
#pragma once

#include "unwind/cpu/code.h"
#include "unwind/symbols/name_server.h"
#include "unwind/target/module.h"

#include <stdbool.h>

typedef struct Symbolizer Symbolizer;

typedef struct {
    const char *function; /* demangled; "module+0xOFFSET" if `unnamed` */
    const char *file;     /* NULL if unknown */
    uint32_t line;
    bool unnamed;
    bool inlined;
    bool signal; /* the trampoline that a signal handler returns to */
    bool jit;    /* code can be replaced at this address, so the answer holds only for now */
} SourceFrame;

/* Without a `server`, it parses the files itself. Free it before the modules' cache. */
Symbolizer *symbolizer_new(bool use_debuginfod, NameServer *server);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* Drops all that it has loaded for a module which is about to be freed. */
void symbolizer_forget_module(Symbolizer *symbolizer, const CodeModule *module);

/* At least one frame, innermost first. Valid until the next call. */
const SourceFrame *symbolizer_frames(Symbolizer *symbolizer, ModuleAddress code, size_t *count);

/* The bounds of the function that holds the code, in its module's addresses. False if unknown. */
bool symbolizer_function_at(Symbolizer *symbolizer, ModuleAddress code, CodeRange *function);

/* The static variable that holds the address, as "ledger_lock" or "server.lock", or NULL. The caller frees.
 */
char *symbolizer_variable(Symbolizer *symbolizer, ModuleAddress data);

/* The next piece of advice for the user, such as the flag that makes a runtime write its perf map, or NULL.
 * The caller frees. */
char *symbolizer_take_note(Symbolizer *symbolizer);
