/* What is worked out once for all that is exported, in the words of the views: an Answers of page/answers.js.
 */
#pragma once

#include "analysis/findings/stalls.h"

#include <stdio.h>

/* Its members, for an object that has some already. */
void answers_write(FILE *json, const Query *query, const Stalls *stalls);
