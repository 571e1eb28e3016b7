/* The names of the programs in a command. Arguments may be secret, so none is kept, except for the name of an
 * interpreter's script. It touches nothing but the text. */
#pragma once

#include <stdbool.h>

/* `name` is a program's file name, without its folder. */
bool shell_is_shell(const char *name);

/* "gzip", or "python3 job.py". `argument` is the first one, or NULL. */
char *shell_program_name(const char *path, const char *argument);

/* The script of a command like `sh -c SCRIPT`, else NULL. `words` ends with NULL. */
const char *shell_script_of(char *const *words);

/* "c++filt" or "zcat | sort", for a script that is one command or pipeline. NULL for any other. */
char *shell_script_programs(const char *script);
