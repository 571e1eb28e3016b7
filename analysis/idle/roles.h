/* Tells a thread that is held up from one that waits for work or for its helpers. docs/time.md has the rules
 * in words. */
#pragma once

#include "analysis/model/profile.h"

typedef enum {
    ROLE_ACTIVE,     /* computing, or held up; also when unsure */
    ROLE_DELEGATING, /* waiting for threads or children that are in the profile themselves */
    ROLE_IDLE,       /* waiting for work */
} Role;

/* A shell, make or the like: it runs other programs, and where in its own code it does so says nothing. */
bool process_is_launcher(const Process *process);

/* The profile must get no events while a judge lives. */
typedef struct RoleJudge RoleJudge;

RoleJudge *role_judge_new(const Profile *profile);
void role_judge_free(RoleJudge *judge);

Role role_of(RoleJudge *judge, const Thread *thread, const Sample *sample);

/* The name of the rule that makes a wait idle, or NULL if it is not. */
const char *role_idle_rule(RoleJudge *judge, const Thread *thread, const Stack *stack, const Wait *wait);
