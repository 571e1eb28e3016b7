/* The attributes of an instance of a class that is written in Python. */
#pragma once

#include "runtime/python/objects.h"

/* The address of the value that the instance itself has under that name, or 0. */
uint64_t python_attribute(PythonProcess *process, uint64_t instance, const char *name);
