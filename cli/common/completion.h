/* `wallprof --complete WORD...` is how the shells learn what the last word can become. The answers come from
 * the tables that parse the arguments, so the scripts in packaging/ hold no list.
 *
 * The first line is the kind of answer, a tab, and the start of the word that is to stay, such as "--view=".
 * The kinds are "files", "folders", "command" (what follows `--`), "words", and "prefixes", which get no
 * space after them. For the last two, each further line is a candidate, a tab and its description. The shell
 * picks those that match, and quotes them. */
#pragma once

#include <argp.h>

#define COMPLETION_FLAG "--complete"

/* `usage` is the command's args_doc. `words` are its arguments up to the one at the cursor, then NULL. */
void completion_print(const struct argp *parser, const char *usage, char **words);

/* For an answer of the kind "words". */
void completion_begin_words(const char *stem);
void completion_offer(const char *word, const char *description);
