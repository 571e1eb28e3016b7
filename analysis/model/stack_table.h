/* Makes a profile's stacks, and for those of an interpreter also their plain forms. */
#pragma once

#include "analysis/model/profile.h"

Registry *plain_stacks_new(void);

/* Gives the next id its stack. `caller` is one of the profile's, or NULL. */
void stack_table_add(Profile *profile, const Stack *caller, const Frame *frame);
