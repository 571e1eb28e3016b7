/* The findings with which a screen or a JSON document opens. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/render/json.h"
#include "analysis/render/page.h"

/* A paragraph for each; then the command that would also profile a process that holds the program up. */
void findings_print(Page *page, const Findings *findings);

/* The first, and as many more as fit in that many lines. */
void findings_head_print(Page *page, const Findings *findings, int lines);

/* "findings" */
void json_set_findings(json_object *object, const Query *query);
