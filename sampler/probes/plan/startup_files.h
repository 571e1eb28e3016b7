/* The files that a command will have loaded when it starts, found without running it. */
#pragma once

#include <glib.h>

/* Their paths: the program, or a script's interpreter, and then its libraries. Empty if it is not found. */
GPtrArray *startup_files_of(const char *command);
