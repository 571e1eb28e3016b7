#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_printable(gunichar character)
{
    if (!g_unichar_validate(character))
        return false;
    bool reorders_or_breaks_line =
        (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return !g_unichar_iscntrl(character) && !reorders_or_breaks_line;
}

char *text_printable(const char *bytes)
{
    GString *text = g_string_new(NULL);
    while (*bytes) {
        if (is_printable(g_utf8_get_char_validated(bytes, -1))) {
            const char *next = g_utf8_next_char(bytes);
            g_string_append_len(text, bytes, next - bytes);
            bytes = next;
        } else {
            g_string_append_printf(text, "\\x%02x", (unsigned char)*bytes++);
        }
    }
    return g_string_free(text, FALSE);
}

char *text_shell_word(const char *text)
{
    bool is_plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/=+,:@")];
    return is_plain ? g_strdup(text) : g_shell_quote(text);
}

unsigned text_byte_order_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return g_str_has_prefix(text, mark) ? sizeof mark - 1 : 0;
}
