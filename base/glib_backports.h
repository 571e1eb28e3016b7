/* Two functions of GLib 2.68 that are worth having with 2.66. The Makefile includes this in every file, and
 * has the compiler refuse anything else that is newer than 2.66. */
#pragma once

#include <glib.h>

#define g_memdup2 backport_memdup2
#define g_string_replace backport_string_replace

void *g_memdup2(const void *bytes, size_t size);

/* A `limit` of 0 replaces all. `find` must not be empty. */
void g_string_replace(GString *text, const char *find, const char *replacement, unsigned limit);
