/* What the summary, the page and `watch` take from the view of stalls. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/findings/stalls.h"
#include "analysis/render/page.h"

/* A sentence, and who held it up. */
void stall_story_print(Page *page, const Query *query, const Stall *stall);

/* What the mention of a stall needs of the findings before it. Those can then be freed first. */
typedef struct {
    const Query *query;
    bool has_room;
    bool follows_lack_of_cpu;
    bool follows_none;
} StallMention;

StallMention stall_mention_after(const Findings *findings);

/* A sentence on the longest stall that is far from the usual, if there is one. */
void stall_mention_print(Page *page, StallMention mention);
void stall_mention_print_from(Page *page, StallMention mention, const Stalls *stalls);

/* Its length, and then all else that the view says of it. */
void stall_print(Page *page, const Query *query, Holders *holders, const Stall *stall, int kind_columns);
