/* Puts the files of page/ and some data together as one HTML file that needs nothing else. */
#pragma once

#include "analysis/html/capture.h"

/* `name` chooses NAME.html for the body and NAME.js to run. `data` holds a line of JSON and then any varints.
 * It is packed as base64, so that no text from a target is ever parsed as markup. */
void document_write(FILE *out, const char *name, CapturedText *data);
