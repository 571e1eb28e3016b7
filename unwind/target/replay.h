/* Address spaces for samples that are walked late. One is told of each mapping of code in turn, and never
 * looks at the process's memory as it is now, so a walk ends where the copy of the stack does. */
#pragma once

#include "proc/maps.h"
#include "unwind/target/address_space.h"

/* Each is freed with address_space_free. The first has what the process has mapped now, if it lives; the
 * second has nothing yet; the third has what the parent has. */
AddressSpace *address_space_replay_from_now(ModuleCache *cache, pid_t pid, pid_t tid);
AddressSpace *address_space_replay_exec(ModuleCache *cache, pid_t pid);
AddressSpace *address_space_replay_fork(const AddressSpace *parent, pid_t pid);

/* It replaces whatever it overlaps. The path must be interned. */
void address_space_replay_mapping(AddressSpace *space, const Mapping *code);

/* Starts over with what the process has mapped now. */
void address_space_replay_catch_up(AddressSpace *space, pid_t tid);
