/* Tells a thread that waits for work from one that is held up. When unsure, it is not idle. */
#pragma once

#include "analysis/profile.h"

/* Remembers its verdicts. The profile must get no events while it lives. */
typedef struct IdleJudge IdleJudge;

IdleJudge *idle_judge_new(const Profile *profile);
void idle_judge_free(IdleJudge *judge);

bool idle_judge_sample(IdleJudge *judge, const Thread *thread, const Sample *sample);
