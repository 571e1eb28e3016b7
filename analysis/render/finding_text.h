/* A finding as a sentence. */
#pragma once

#include "analysis/findings/finding.h"

/* It has no styles, and long names in it are shortened whatever the page. */
char *finding_text(const Finding *finding, const Query *query);

/* A wait's kind, "computing", "cpu", "deadlock" or "none". */
const char *finding_kind_name(const Finding *finding);
