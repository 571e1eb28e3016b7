#include "analysis/idle/task_roles.h"

#include "analysis/model/frames.h"

static const struct {
    const char *language;
    const Rule *rules;
} languages[] = {
    {.language = "python", .rules = asyncio_rules},
    {.language = "go", .rules = goroutine_rules},
};

static const Rule internal = {.name = "task-runtime", .role = ROLE_IDLE};
static const Rule delegating = {.name = "task-parent", .role = ROLE_DELEGATING};
static const Rule parked = {.name = "task-parked", .role = ROLE_PARKED};

static const Rule general_rules[] = {
    {.name = "task-lock", .role = ROLE_ACTIVE, .kinds = LOCK},
    {.name = "task-upstream",
     .role = ROLE_ACTIVE,
     .kinds = NETWORK | PIPE,
     .any_flag = WAIT_AWAITS_REPLY | WAIT_WRITING},
    {.name = "task-accept", .role = ROLE_IDLE, .kinds = NETWORK, .any_flag = WAIT_LISTENING},
    {.name = "task-connection",
     .role = ROLE_IDLE,
     .kinds = NETWORK,
     .any_flag = WAIT_INBOUND | WAIT_KEPT_ALIVE},
    {.name = "task-timer", .role = ROLE_BACKGROUND, .kinds = SLEEP},
    {0},
};

static bool has_frame(const Stack *stack, const char *patterns)
{
    for (; stack; stack = stack->caller)
        if (name_matches(stack->frame->function, patterns) ||
            name_matches(stack->frame->module->name, patterns))
            return true;
    return false;
}

static const Rule *first_in(const Rule *rule, const Case *c, bool is_crowd)
{
    for (; rule && rule->name; rule++)
        if (!rule->threads && !(is_crowd && rule->doubt == DOUBT_STUCK) && rule_suits_wait(rule, c->wait) &&
            (!rule->frames || has_frame(c->stack, rule->frames) != rule->without) &&
            (!rule->test || rule->test(c)))
            return rule;
    return NULL;
}

static const Rule *rules_of(const char *language)
{
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (g_str_equal(languages[i].language, language))
            return languages[i].rules;
    return NULL;
}

const Rule *task_rule_for(const TasksSample *sample, bool is_crowd, const UserRules *user_rules)
{
    const Case c = {.stack = stack_plain(sample->stack), .wait = sample->wait};
    const Rule *rule = first_in(user_rules ? user_rules_table(user_rules) : NULL, &c, is_crowd);
    if (rule)
        return rule;
    if (sample->flags & TASKS_INTERNAL)
        return &internal;
    if (sample->flags & TASKS_AWAIT_OTHERS)
        return &delegating;
    return first_in(rules_of(sample->language), &c, is_crowd) ?: first_in(general_rules, &c, is_crowd) ?: &parked;
}
