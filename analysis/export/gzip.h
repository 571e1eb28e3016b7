#pragma once

#include <glib.h>

/* The bytes as a gzip file. */
GString *gzip_pack(const char *bytes, size_t size);
