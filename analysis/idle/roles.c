#include "analysis/idle/roles.h"

#include "analysis/idle/role_rules.h"
#include "analysis/model/frames.h"
#include "analysis/model/usual_wait.h"

enum {
    NEAR_NAMES = 3,
    NEAR_FRAMES = 6,
};

/* A bit for each rule. */
typedef uint64_t RuleSet;

/* It remembers which rules suit each thing that it has seen, with KNOWN added. */
struct RoleJudge {
    History *history;
    bool is_whole_system;
    RuleSet *frame_rules;   /* by frame id: those that name the frame */
    RuleSet *stack_rules;   /* by stack id: those that name any of its frames */
    RuleSet *thread_rules;  /* by thread id */
    GHashTable *wait_rules; /* by Wait */
    GPtrArray *path;        /* scratch */
};

#define RULE_BIT(index) ((RuleSet)1 << (index))
#define KNOWN RULE_BIT(MOST_ROLE_RULES)

static RuleSet rules_naming(RoleJudge *judge, const Frame *frame)
{
    RuleSet *bits = &judge->frame_rules[frame->id];
    if (*bits)
        return *bits;
    *bits = KNOWN;
    for (size_t i = 0; i < role_rule_count; i++)
        if (role_rules[i].frames && (name_matches(frame->function, role_rules[i].frames) ||
                                     name_matches(frame->module->name, role_rules[i].frames)))
            *bits |= RULE_BIT(i);
    return *bits;
}

static RuleSet rules_naming_any(RoleJudge *judge, const Stack *stack)
{
    for (; stack && !judge->stack_rules[stack->id]; stack = stack->caller)
        g_ptr_array_add(judge->path, (Stack *)stack);
    RuleSet bits = stack ? judge->stack_rules[stack->id] : 0;
    while (judge->path->len) {
        stack = g_ptr_array_steal_index(judge->path, judge->path->len - 1);
        bits |= rules_naming(judge, stack->frame);
        judge->stack_rules[stack->id] = bits;
    }
    return bits;
}

static RuleSet rules_naming_near(RoleJudge *judge, const Stack *stack)
{
    RuleSet bits = 0;
    for (int frames = 0, names = 0; stack && frames < NEAR_FRAMES && names < NEAR_NAMES;
         stack = stack->caller) {
        if (stack->frame->wrapper)
            continue;
        frames++;
        names += !(stack->frame->flags & FRAME_UNNAMED);
        bits |= rules_naming(judge, stack->frame);
    }
    return bits;
}

/* A poll of one socket or pipe has that one's kind. */
static unsigned kinds_of(const Wait *wait)
{
    return 1U << wait->kind | (name_matches(wait->syscall, "*poll*|*select*") ? 1U << WAIT_POLL : 0);
}

static bool suits_wait(const Rule *rule, const Wait *wait)
{
    return (!rule->any_flag || wait->flags & rule->any_flag) && !(wait->flags & rule->no_flag) &&
           (!rule->syscalls || name_matches(wait->syscall, rule->syscalls)) &&
           (!rule->resources || name_matches(wait->resource, rule->resources));
}

static RuleSet rules_for_wait(RoleJudge *judge, const Wait *wait)
{
    RuleSet bits = GPOINTER_TO_SIZE(g_hash_table_lookup(judge->wait_rules, wait));
    if (bits)
        return bits;
    bits = KNOWN;
    unsigned kinds = kinds_of(wait);
    for (size_t i = 0; i < role_rule_count; i++)
        if (role_rules[i].kinds & kinds && (!role_rules[i].whole_system || judge->is_whole_system) &&
            suits_wait(&role_rules[i], wait))
            bits |= RULE_BIT(i);
    g_hash_table_insert(judge->wait_rules, (Wait *)wait, GSIZE_TO_POINTER(bits));
    return bits;
}

static RuleSet rules_for_thread(RoleJudge *judge, const Thread *thread)
{
    RuleSet *bits = &judge->thread_rules[thread->id];
    if (*bits)
        return *bits;
    *bits = KNOWN;
    for (size_t i = 0; i < role_rule_count; i++)
        if (!role_rules[i].threads || name_matches(thread->name, role_rules[i].threads))
            *bits |= RULE_BIT(i);
    return *bits;
}

/* The cheap look at the whole stack comes first, since it nearly always settles the matter. */
static bool suits_stack(RoleJudge *judge, size_t index, const Stack *stack)
{
    if (!role_rules[index].frames)
        return true;
    bool is_named = rules_naming_any(judge, stack) & RULE_BIT(index) &&
                    (!role_rules[index].near || rules_naming_near(judge, stack) & RULE_BIT(index));
    return is_named != role_rules[index].without;
}

Role role_of(RoleJudge *judge, const Thread *thread, const Sample *sample)
{
    if (!sample->wait)
        return ROLE_ACTIVE;
    /* A wait can end before its resource and flags are found. */
    const Wait *usual = *sample->wait->resource ? NULL : stack_usual_wait(sample->stack);
    const Case c = {judge->history, thread, sample->stack,
                    usual && usual->syscall == sample->wait->syscall && !sample->wait->holder ? usual
                                                                                              : sample->wait};
    RuleSet left = rules_for_wait(judge, c.wait) & rules_for_thread(judge, thread) & ~KNOWN;
    for (; left; left &= left - 1) {
        size_t i = __builtin_ctzll(left);
        if (suits_stack(judge, i, c.stack) && (!role_rules[i].test || role_rules[i].test(&c)))
            return role_rules[i].role;
    }
    return ROLE_ACTIVE;
}

RoleJudge *role_judge_new(const Profile *profile)
{
    RoleJudge *judge = g_new(RoleJudge, 1);
    *judge = (RoleJudge){
        .history = history_new(profile),
        .is_whole_system = profile->start.flags & START_WHOLE_SYSTEM,
        .frame_rules = g_new0(RuleSet, profile->frames->len + 1),
        .stack_rules = g_new0(RuleSet, profile->stacks->len + 1),
        .thread_rules = g_new0(RuleSet, profile->threads->len + 1),
        .wait_rules = g_hash_table_new(NULL, NULL),
        .path = g_ptr_array_new(),
    };
    return judge;
}

void role_judge_free(RoleJudge *judge)
{
    history_free(judge->history);
    g_free(judge->frame_rules);
    g_free(judge->stack_rules);
    g_free(judge->thread_rules);
    g_hash_table_unref(judge->wait_rules);
    g_ptr_array_unref(judge->path);
    g_free(judge);
}
