/* A code object's table of lines, in its three formats. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction at `offset`, in bytes, for Python 3.`minor`. 0 if it has none. */
uint32_t python_line_at(int minor, Cursor table, uint32_t first_line, uint32_t offset);
