/* Lengths of time as a user writes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a message about a bad one. */
#define DURATION_FORMS "seconds, or a number with ms, s, m, h or d"

/* "1.5", "300ms", "2h". False if it is anything else, negative, or over 30 years. */
bool duration_parse(const char *text, uint64_t *ns);
