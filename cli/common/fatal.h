/* GLib aborts when it cannot get memory or a thread. This makes that a message with the fix, and status 1. */
#pragma once

#include "base/out_file.h"
#include "recording/writer.h"

/* Once, at the start. `restore_terminal` runs before the message, and on any other abort. */
void fatal_explain_errors(void (*restore_terminal)(void));

/* From here on, a shorter range of the recording would need less memory. */
void fatal_advise_shorter_range(void);

/* The recording to end properly if memory runs out, or NULL. */
void fatal_set_writer(Writer *writer);

/* Until its scope ends, a fatal error discards the file's draft. */
typedef OutFile *FatalDraft;
FatalDraft fatal_discard_draft(OutFile *file);
void fatal_draft_clear(FatalDraft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FatalDraft, fatal_draft_clear)
