/* Tells a thread that is held up from one that waits for work or for its helpers. docs/time.md has the rules
 * in words. */
#pragma once

#include "analysis/idle/user_rules.h"
#include "analysis/model/profile.h"

typedef enum {
    ROLE_ACTIVE,     /* computing, or held up */
    ROLE_PARKED,     /* it stays in one wait, and nothing tells idle from stuck */
    ROLE_DELEGATING, /* waiting for threads or children that are in the profile themselves */
    ROLE_BACKGROUND, /* a timer or supervisor, whose wait holds up nothing */
    ROLE_IDLE,       /* waiting for work */
} Role;

enum {
    ROLE_COUNT = ROLE_IDLE + 1
};

/* "active", "parked". */
const char *role_name(Role role);

/* A shell, make or the like: it runs other programs, and where in its own code it does so says nothing. */
bool process_is_launcher(const Process *process);

/* The profile must get no events while a judge lives. */
typedef struct RoleJudge RoleJudge;

/* `user_rules` may be NULL. */
RoleJudge *role_judge_new(const Profile *profile, const UserRules *user_rules);
void role_judge_free(RoleJudge *judge);

Role role_of(RoleJudge *judge, const Thread *thread, const Sample *sample);

/* The name of the rule that makes a wait idle or background, or NULL if it is neither. */
const char *role_idle_rule(RoleJudge *judge, const Thread *thread, const Stack *stack, const Wait *wait);

/* Its profiled children, as Processes; NULL if there are none. */
const GPtrArray *role_judge_children(const RoleJudge *judge, const Process *process);

/* Whether the process was seen to listen for clients, or to have some. */
bool role_judge_is_server(RoleJudge *judge, const Process *process);
