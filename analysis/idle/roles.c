#include "analysis/idle/roles.h"

#include "analysis/idle/context.h"
#include "analysis/model/frames.h"
#include "analysis/model/usual_wait.h"

/* The first rule that applies decides, so known programs come before the rules for any program. */
static const Rule *const families[] = {kernel_rules,  postgres_rules, python_rules, node_rules,
                                       library_rules, jvm_rules,      go_rules,     parent_rules,
                                       server_rules,  pool_rules,     daemon_rules, timer_rules};

enum {
    NEAR_NAMES = 3,
    NEAR_FRAMES = 6,
};

typedef enum __attribute__((packed)) {
    MATCH_UNTRIED,
    MATCH_NO,
    MATCH_YES,
} NameMatch;

/* A rule, and what its patterns are known to match. The arrays are by id. */
typedef struct {
    const Rule *rule;
    NameMatch *threads;
    NameMatch *frames;
    NameMatch *stacks; /* whether any of its frames does */
} RuleCache;

struct RoleJudge {
    History *history;
    Contexts *contexts;
    GArray *rules;          /* of RuleCache */
    GHashTable *candidates; /* from a Wait to an array of the RuleCaches that suit it */
};

static bool matches_thread(const RuleCache *cache, const Thread *thread)
{
    NameMatch *match = &cache->threads[thread->id];
    if (*match == MATCH_UNTRIED)
        *match = name_matches(thread->name, cache->rule->threads) ? MATCH_YES : MATCH_NO;
    return *match == MATCH_YES;
}

static bool matches_frame(const RuleCache *cache, const Frame *frame)
{
    const char *patterns = cache->rule->frames;
    NameMatch *match = &cache->frames[frame->id];
    if (*match == MATCH_UNTRIED)
        *match = name_matches(frame->function, patterns) || name_matches(frame->module->name, patterns) ||
                         name_matches(frame->language, patterns)
                     ? MATCH_YES
                     : MATCH_NO;
    return *match == MATCH_YES;
}

/* Walks outwards to a frame that matches or a stack that was tried, whose answer holds for all on the way. */
static bool matches_any_frame(const RuleCache *cache, const Stack *stack)
{
    const Stack *end = stack;
    while (end && cache->stacks[end->id] == MATCH_UNTRIED && !matches_frame(cache, end->frame))
        end = end->caller;
    bool matches = end && cache->stacks[end->id] != MATCH_NO;
    for (; stack != end; stack = stack->caller)
        cache->stacks[stack->id] = matches ? MATCH_YES : MATCH_NO;
    return matches;
}

static bool matches_near_frame(const RuleCache *cache, const Stack *stack)
{
    for (int frames = 0, names = 0; stack && frames < NEAR_FRAMES && names < NEAR_NAMES;
         stack = stack->caller) {
        if (stack->frame->wrapper)
            continue;
        if (matches_frame(cache, stack->frame))
            return true;
        frames++;
        names += !(stack->frame->flags & FRAME_UNNAMED);
    }
    return false;
}

static bool suits_stack(const RuleCache *cache, const Stack *stack)
{
    bool matches =
        matches_any_frame(cache, stack) && (!cache->rule->near || matches_near_frame(cache, stack));
    return matches != cache->rule->without;
}

static const GPtrArray *candidates_for(RoleJudge *judge, const Wait *wait)
{
    GPtrArray *candidates = g_hash_table_lookup(judge->candidates, wait);
    if (candidates)
        return candidates;
    candidates = g_ptr_array_new();
    for (guint i = 0; i < judge->rules->len; i++)
        if (rule_suits_wait(g_array_index(judge->rules, RuleCache, i).rule, wait))
            g_ptr_array_add(candidates, &g_array_index(judge->rules, RuleCache, i));
    g_hash_table_insert(judge->candidates, (Wait *)wait, candidates);
    return candidates;
}

static const Rule *rule_for(void *data, const Thread *thread, const Stack *stack, const Wait *wait)
{
    RoleJudge *judge = data;
    /* A wait can end before its resource and flags are found. */
    const Wait *usual = *wait->resource || wait->holder ? NULL : stack_usual_wait(stack);
    const Case c = {judge->history, thread, stack, usual && usual->syscall == wait->syscall ? usual : wait};
    const GPtrArray *candidates = candidates_for(judge, c.wait);
    for (guint i = 0; i < candidates->len; i++) {
        const RuleCache *cache = candidates->pdata[i];
        const Rule *rule = cache->rule;
        if ((!rule->threads || matches_thread(cache, thread)) &&
            (!rule->frames || suits_stack(cache, stack)) && (!rule->test || rule->test(&c)))
            return rule;
    }
    return NULL;
}

Role role_of(RoleJudge *judge, const Thread *thread, const Sample *sample)
{
    const Stack *stack = stack_plain(sample->stack);
    const Rule *rule = sample->wait ? rule_for(judge, thread, stack, sample->wait) : NULL;
    return rule ? contexts_settle(judge->contexts, rule, thread, stack) : ROLE_ACTIVE;
}

const char *role_idle_rule(RoleJudge *judge, const Thread *thread, const Stack *stack, const Wait *wait)
{
    stack = stack_plain(stack);
    const Rule *rule = rule_for(judge, thread, stack, wait);
    Role role = rule ? contexts_settle(judge->contexts, rule, thread, stack) : ROLE_ACTIVE;
    return role == ROLE_IDLE || role == ROLE_BACKGROUND ? rule->name : NULL;
}

const char *role_name(Role role)
{
    static const char *const names[ROLE_COUNT] = {"active", "parked", "delegating", "background", "idle"};
    return names[role];
}

bool role_judge_is_server(RoleJudge *judge, const Process *process)
{
    return contexts_serves(judge->contexts, process);
}

const GPtrArray *role_judge_children(const RoleJudge *judge, const Process *process)
{
    return history_children(judge->history, process);
}

static void add_rule(RoleJudge *judge, const Profile *profile, const Rule *rule)
{
    RuleCache cache = {
        .rule = rule,
        .threads = rule->threads ? g_new0(NameMatch, profile->threads->len + 1) : NULL,
        .frames = rule->frames ? g_new0(NameMatch, profile->frames->len + 1) : NULL,
        .stacks = rule->frames ? g_new0(NameMatch, profile->stacks->len + 1) : NULL,
    };
    g_array_append_val(judge->rules, cache);
}

static void rule_cache_clear(void *data)
{
    RuleCache *cache = data;
    g_free(cache->threads);
    g_free(cache->frames);
    g_free(cache->stacks);
}

RoleJudge *role_judge_new(const Profile *profile, const UserRules *user_rules)
{
    RoleJudge *judge = g_new(RoleJudge, 1);
    *judge = (RoleJudge){
        .history = history_new(profile),
        .rules = g_array_new(FALSE, FALSE, sizeof(RuleCache)),
        .candidates = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    g_array_set_clear_func(judge->rules, rule_cache_clear);
    judge->contexts = contexts_new(profile, judge->history, rule_for, judge);
    for (const Rule *rule = user_rules ? user_rules_table(user_rules) : NULL; rule && rule->name; rule++)
        add_rule(judge, profile, rule);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const Rule *rule = families[i]; rule->name; rule++)
            if (!rule->whole_system || profile->start.flags & START_WHOLE_SYSTEM)
                add_rule(judge, profile, rule);
    return judge;
}

void role_judge_free(RoleJudge *judge)
{
    contexts_free(judge->contexts);
    history_free(judge->history);
    g_array_unref(judge->rules);
    g_hash_table_unref(judge->candidates);
    g_free(judge);
}
