/* All that the walking thread has found out about one module's code. Every process shares it. */
#pragma once

#include "unwind/walk/cfi.h"
#include "unwind/walk/return_path.h"

/* One address in the code. */
typedef struct {
    CfiRule cfi;

    bool sought_return_path;
    ReturnPath *return_path;
    bool sought_correction;
    ReturnPath *correction;
    bool sought_frame_size;
    int64_t frame_size;
    GArray *jumps_out; /* their targets, for the function that starts here; NULL until sought */

    /* How far above sp the frame's base register pointed, in walks that knew it. */
    enum {
        SIZE_UNSEEN,
        SIZE_STEADY,
        SIZE_VARIES,
    } seen;
    uint64_t seen_size;
} Site;

typedef struct {
    GArray *return_addresses;
    size_t unbound_slots; /* that the module had when they were sought; at first SIZE_MAX */
} KnownCalls;

/* Made on first use, and freed with the module. It reads the module only when asked. */
Rules *rules_of(const CodeModule *module);

/* Forgets what has grown too large. Call it while no Site is in use. */
void rules_trim(Rules *rules);

Site *rules_site(Rules *rules, uint64_t address);
Cfi *rules_cfi(Rules *rules);
Decoder *rules_decoder(Rules *rules);

/* By its runtime, its rules or its symbol. Empty if none of them has it. */
CodeRange rules_function_at(Rules *rules, uint64_t address);

/* NULL if the code does not show for sure where its return address is. */
const ReturnPath *rules_return_path(Rules *rules, const StepFrame *frame);

/* For ARM, Clang before 15 and the Rust built on it write rules that hold only at calls. This is what the
 * code shows instead, in a prologue or an epilogue, or where no frame has been made. NULL elsewhere. */
const ReturnPath *rules_correction(Rules *rules, uint64_t address);

/* As frame_size_at. */
int64_t rules_frame_size(Rules *rules, uint64_t address);

/* A place to keep which calls in the code that ends at `end` lead to `callee`. It starts empty. */
KnownCalls *rules_known_calls(Rules *rules, uint64_t end, ModuleAddress callee);

/* Remembers which calls have been seen to lead to the function that holds `address`. */
void rules_add_caller(Rules *rules, uint64_t address, ModuleAddress call);
bool rules_has_caller(Rules *rules, uint64_t address, ModuleAddress call);
