/* The attributes of an instance of a class that is written in Python. */
#pragma once

#include "runtime/python/objects.h"

/* The address of the value that the instance itself has under that name, or 0. */
uint64_t python_attribute(PythonProcess *process, uint64_t instance, const char *name);

/* The same from 3.11, for many instances of few classes, and for __slots__ too. `name` is a literal. */
uint64_t python_member(PythonProcess *process, uint64_t instance, const char *name);

/* The value of a dict for a key that is a str, or 0. */
uint64_t python_dict_item(PythonProcess *process, uint64_t dict, const char *name);
