/* Reads CPython's objects out of a process. Any address may be wrong. */
#pragma once

#include "runtime/peek.h"
#include "runtime/python/layout.h"

typedef enum {
    PYTHON_CODE,
    PYTHON_STR,
    PYTHON_BYTES,
    PYTHON_INT,
    PYTHON_RLOCK,
    PYTHON_TYPE_COUNT,
} PythonType;

typedef struct {
    AddressSpace *space;
    uint32_t version; /* as PY_VERSION_HEX */
    PythonLayout layout;
    uint16_t descriptor_tid;           /* as in PythonBinary */
    uint64_t runtime;                  /* _PyRuntime, in the process */
    uint64_t types[PYTHON_TYPE_COUNT]; /* those that have been met */
    /* For the reader of tasks, which empties them before each look. */
    GHashTable *type_names;    /* by a type's address */
    GHashTable *member_places; /* see python_member */
} PythonProcess;

/* The start of a structure. What could not be read, or lies beyond it, counts as zeros. */
typedef struct {
    uint8_t bytes[PYTHON_RECORD_SIZE];
} PythonRecord;

uint64_t python_u64(const PythonRecord *record, size_t offset);
uint32_t python_u32(const PythonRecord *record, size_t offset);
uint8_t python_u8(const PythonRecord *record, size_t offset);

/* From 3.14, a frame's references have tags in their low bits. */
static inline uint64_t python_untag(uint64_t reference)
{
    return reference & ~UINT64_C(7);
}

/* False if there is nothing at the address. */
bool python_read_record(const PythonProcess *process, uint64_t address, PythonRecord *record);

/* 0 if it cannot be read. */
uint64_t python_read_word(const PythonProcess *process, uint64_t address);

/* False unless an object of just that type is there. */
bool python_read_object(PythonProcess *process, uint64_t address, PythonType type, PythonRecord *object);

/* The name of the type of the object there, or empty. Valid until `type_names` is emptied. */
const char *python_type_name(PythonProcess *process, uint64_t address);

/* A str as UTF-8, cut to a path's length, or NULL. The caller frees. */
char *python_read_str(PythonProcess *process, uint64_t address);

/* The contents of a bytes object, or NULL. */
GBytes *python_read_bytes(PythonProcess *process, uint64_t address);

/* NULL unless all can be read, and the size is one that a function's code might have. */
GBytes *python_read_block(const PythonProcess *process, uint64_t address, uint64_t size);
