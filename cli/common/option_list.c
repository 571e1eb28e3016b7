#include "cli/common/option_list.h"

static void add_options(GPtrArray *options, const struct argp *parser)
{
    for (const struct argp_option *option = parser->options; option && (option->name || option->doc);
         option++)
        if (option->name)
            g_ptr_array_add(options, (void *)option);
    for (const struct argp_child *child = parser->children; child && child->argp; child++)
        add_options(options, child->argp);
}

GPtrArray *option_list(const struct argp *parser)
{
    GPtrArray *options = g_ptr_array_new();
    add_options(options, parser);
    return options;
}

bool option_has_letter(const struct argp_option *option)
{
    return option->key >= 'A' && option->key <= 'z';
}

static bool spells(const char *word, const struct argp_option *option)
{
    if (g_str_has_prefix(word, "--"))
        return g_str_equal(word + 2, option->name);
    return option_has_letter(option) && word[0] == '-' && word[1] == option->key && !word[2];
}

const struct argp_option *option_find_with_value(const GPtrArray *options, const char *word)
{
    for (guint i = 0; i < options->len; i++) {
        const struct argp_option *option = options->pdata[i];
        if (option->arg && spells(word, option))
            return option;
    }
    return NULL;
}
