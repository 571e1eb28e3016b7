/* The options of a parser and of all its children. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

/* Of const struct argp_option, without the headings. */
GPtrArray *option_list(const struct argp *parser);

bool option_has_letter(const struct argp_option *option);

/* The option that `word` spells, as -x or --name, if it takes a value. Otherwise NULL. */
const struct argp_option *option_find_with_value(const GPtrArray *options, const char *word);
