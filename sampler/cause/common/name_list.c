#include "sampler/cause/common/name_list.h"

#include "recording/resource_label.h"

#include <string.h>

enum {
    NAMES_SHOWN = 3
};

typedef struct {
    int rank;
    char *text;
} Name;

static void name_clear(void *name)
{
    g_free(((Name *)name)->text);
}

static int name_compare(const void *left, const void *right)
{
    const Name *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : strcmp(a->text, b->text);
}

NameList *name_list_new(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Name));
    g_array_set_clear_func(list, name_clear);
    return list;
}

void name_list_add(NameList *list, int rank, const char *name)
{
    if (!name)
        return;
    for (unsigned i = 0; i < list->len; i++) {
        Name *known = &g_array_index(list, Name, i);
        if (strcmp(known->text, name) == 0) {
            known->rank = MIN(known->rank, rank);
            return;
        }
    }
    g_array_append_vals(list, (&(Name){rank, g_strdup(name)}), 1);
}

char *name_list_text(NameList *list)
{
    if (list->len == 0)
        return NULL;
    g_array_sort(list, name_compare);
    const Name *names = &g_array_index(list, Name, 0);
    GString *text = g_string_new(names[0].text);
    for (unsigned i = 1; i < MIN(list->len, NAMES_SHOWN + 1); i++)
        g_string_append_printf(text, LABEL_SEPARATOR " %s", i < NAMES_SHOWN ? names[i].text : "...");
    return g_string_free(text, FALSE);
}

bool name_list_is_cut(const NameList *list)
{
    return list->len > NAMES_SHOWN;
}
