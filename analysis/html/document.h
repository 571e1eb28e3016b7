/* Puts the files of page/ and some data together as one HTML file that needs nothing else. */
#pragma once

#include "analysis/html/capture.h"
#include "analysis/query/filter.h"

/* `name` chooses NAME.html for the body and NAME.js to run. `data` holds a line of JSON and then any varints.
 * It is packed as base64, so that no text from a target is ever parsed as markup. */
void document_write(FILE *out, const char *name, CapturedText *data);

/* The member "filters" of the data, which has some already. */
void document_write_filters(FILE *json, const Filter *filter);
