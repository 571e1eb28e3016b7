/* Who ends a group's waits, as text and as JSON. Each gives nothing if that was not seen. */
#pragma once

#include "analysis/render/json.h"
#include "analysis/render/page.h"
#include "analysis/tables/groups.h"

/* The line "woken by". If `brief`, not for a wait that it would tell nothing new about. */
void waker_print(Page *page, const Query *query, const Group *group, int indent, bool brief);

/* Appends " It is woken by ...", for a finding. */
void waker_sentence(GString *text, const Query *query, const Group *group);

json_object *waker_json(const Query *query, const Group *group, JsonFrames *frames);
