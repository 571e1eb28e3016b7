/* Which source files may be shown. A program names them itself, as with #line, and whoever reads the report
 * may be able to read more than that program's user. */
#pragma once

#include "analysis/model/profile.h"
#include "base/fd.h"

/* Adds to `users`, a set of text that it owns, those who have to be able to read a file that the process
 * names. Each is as ProcessEvent's `user`, but may lack its groups, or be empty for any user at all. */
void source_access_add_users(GHashTable *users, const Profile *profile, const Process *process);

/* Both return an O_PATH descriptor, or -1 and a few words on why not. */

/* Fails with G_FILE_ERROR_ACCES unless each of `users` may read the file. */
Fd source_access_open(const char *path, GHashTable *users, GError **error);

/* Fails with G_FILE_ERROR_ACCES if the file, with `..` and links followed, lies in none of `directories`. */
Fd source_access_open_within(const char *path, char *const *directories, GError **error);
