/* What the commands that read a recording share. */
#pragma once

#include "analysis/query/query.h"

#include <argp.h>

/* The FILTERS, as a child parser whose input is a Filter. */
extern const struct argp filters_parser;

/* The same without --pid and --event, which beside a target say what to record. */
extern const struct argp filters_parser_for_target;

/* What --kind takes for a bit of Filter.kinds, up to WAIT_KIND_COUNT: "page-fault". */
char *filters_kind_word(guint bit);

IdleChoice filters_parse_idle(const struct argp_state *state, const char *text);

/* Reads a recording into an empty profile. Also fails if it lacks the filter's event. */
bool filters_read_profile(const Filter *filter, const char *path, Profile *profile, GError **error);

/* If the query holds no time, says why on standard error and returns true. */
bool filters_explain_empty(const Query *query);

#define NATIVE_DOC "Also show an interpreter's own C functions"
#define RULES_DOC "Lines such as `idle function NAME`, `background thread NAME` or `active function NAME`"

/* Reads the argument of --rules, in place of any earlier one. */
void filters_parse_rules(const struct argp_state *state, const char *path, UserRules **rules);
