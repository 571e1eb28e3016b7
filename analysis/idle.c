#include "analysis/idle.h"

struct IdleJudge {
    const Profile *profile;
};

IdleJudge *idle_judge_new(const Profile *profile)
{
    return g_memdup2(&(IdleJudge){profile}, sizeof(IdleJudge));
}

void idle_judge_free(IdleJudge *judge)
{
    g_free(judge);
}

bool idle_judge_sample(G_GNUC_UNUSED IdleJudge *judge, G_GNUC_UNUSED const Thread *thread,
                       const Sample *sample)
{
    return sample->wait && (sample->wait->flags & WAIT_LISTENING) &&
           !(sample->wait->flags & (WAIT_OUTBOUND | WAIT_WRITING));
}
