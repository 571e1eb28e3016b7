/* The rules of `--rules FILE`, which come before all others. docs/time.md has the format. */
#pragma once

#include "analysis/model/profile.h"

typedef struct UserRules UserRules;

/* `name` stands for the text in errors, which give the line and the fix. */
UserRules *user_rules_parse(const char *text, size_t size, const char *name, GError **error);
void user_rules_free(UserRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserRules, user_rules_free)

/* Ends with a rule that has no name. */
const struct Rule *user_rules_table(const UserRules *rules);

/* The names, as text that the rules own, that fit no thread or function of the profile. */
GPtrArray *user_rules_unmatched(const UserRules *rules, const Profile *profile);
