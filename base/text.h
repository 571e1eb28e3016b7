/* Text that comes from a target is arbitrary bytes. */
#pragma once

/* A copy that is valid UTF-8 and safe on a terminal: control characters, direction overrides and stray bytes
 * become `\xNN`. */
char *text_printable(const char *bytes);

/* The text as one word of a shell command, quoted only if it has to be. */
char *text_shell_word(const char *text);

/* The length of the UTF-8 byte order mark with which some editors begin a file, or 0. */
unsigned text_byte_order_mark(const char *text);
