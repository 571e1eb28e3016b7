/* Keeps a launched command off the screen. What it would write to the terminal goes to a file, which never
 * holds it up and outlasts wallprof; in place of the keyboard it reads /dev/null. */
#pragma once

#include "sampler/launch.h"

typedef struct CommandLog CommandLog;

CommandLog *command_log_new(GError **error);

/* Call it once the terminal is the shell's again. Copies the output there and removes the file, unless it is
 * long or still being written; then it says where the file is. */
void command_log_free(CommandLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandLog, command_log_free)

/* As launch_prepare. */
Launch *command_log_prepare_launch(CommandLog *log, char **command, GError **error);

const char *command_log_path(const CommandLog *log);
