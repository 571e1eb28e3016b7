/* python_lines: for each line of input, "MINOR FIRST_LINE SIZE TABLE_IN_BASE64", prints the line of each
 * instruction. */
#include "runtime/python/line_table.h"

#include <glib.h>
#include <stdio.h>

int main(void)
{
    g_autofree char *text = NULL;
    for (size_t capacity = 0; getline(&text, &capacity, stdin) > 0;) {
        char *rest = text;
        int minor = (int)strtol(rest, &rest, 10);
        uint32_t first_line = strtoul(rest, &rest, 10), code_size = strtoul(rest, &rest, 10);
        gsize size;
        g_autofree guchar *table = g_base64_decode(rest, &size);
        for (uint32_t offset = 0; offset < code_size; offset += 2)
            printf("%u ", python_line_at(minor, cursor_over(table, size), first_line, offset));
        putchar('\n');
    }
    return 0;
}
