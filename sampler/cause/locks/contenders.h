/* The descriptors that were lately seen to hold or want a lock on each file. The present holder is most often
 * one of them, and asking them is far cheaper than reading /proc/locks. Any thread may use it. */
#pragma once

#include "proc/descriptor.h"

enum {
    CONTENDERS_KEPT = 12
};

typedef struct {
    Opening latest_first[CONTENDERS_KEPT]; /* unused ones have no PID */
} ContenderList;

typedef struct Contenders Contenders;
Contenders *contenders_new(void);
void contenders_free(Contenders *contenders);

void contenders_note(Contenders *contenders, uint64_t inode, Opening opening);
ContenderList contenders_for(Contenders *contenders, uint64_t inode);
