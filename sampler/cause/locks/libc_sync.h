/* Recognises glibc's locks, conditions and semaphores, and musl's mutex, from the memory around a futex word.
 * Each has fields that must agree with one another and with the call, so that other layouts do not pass for
 * them. It touches nothing but the bytes that it is given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SYNC_REACH = 64, /* bytes to each side of the word */
    GENERIC_CALL_SIZE = 12,
};

/* The releases of glibc 2 whose layouts these are. */
#define OLDEST_KNOWN_GLIBC 25
#define NEWEST_KNOWN_GLIBC 43

typedef struct {
    uint64_t address;
    uint32_t expected; /* the value that the waiter went to sleep on */
    int command;       /* FUTEX_WAIT, FUTEX_WAIT_BITSET or FUTEX_LOCK_PI */
    bool is_private;
    uint8_t around[2 * SYNC_REACH]; /* zeros where nothing is mapped */
} FutexWait;

/* Where an object keeps its owner. */
typedef enum {
    OWNER_NOWHERE,
    OWNER_TID,        /* a TID, perhaps with the kernel's futex bits */
    OWNER_DESCRIPTOR, /* a pthread_t */
} OwnerField;

typedef struct {
    const char *noun; /* "mutex" */
    bool is_lock;
    uint64_t start;
    OwnerField owner_field;
    uint64_t owner_address;
    bool is_semaphore;
    bool is_crowded; /* a semaphore with several waiters */
    bool is_certain; /* even if the C library is not known and no owner is found */
} SyncObject;

bool libc_sync_recognize(const FutexWait *wait, SyncObject *object);

/* Whether the code that ends in a system call is that of glibc's `syscall`, through which other libraries
 * wait on their own objects. */
bool libc_sync_is_generic_call(const uint8_t code[static GENERIC_CALL_SIZE]);
