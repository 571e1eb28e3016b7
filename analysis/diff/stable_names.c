#include "analysis/diff/stable_names.h"

#include <stdio.h>
#include <string.h>

/* The parts of a name that a compiler or a runtime chooses anew each time. */
static const char *const unstable_parts[] = {
    " \\[clone [^]]*\\]", /* GCC's and LLVM's copies, in C++ */
    "(\\.(cold|part|isra|constprop|lto_priv|llvm|__uniq)(\\.[0-9]+)*)+$", /* and in C */
    "::h[0-9a-f]{16}$",                                                   /* Rust's hash */
    "(?<=^JS:)[~^*+]",                                                    /* V8's tier */
    ":[0-9]+:[0-9]+$",                                                    /* and its line and column */
    "\\$[0-9]+/0x[0-9a-f]+",                                              /* a Java lambda's address */
    NULL,
};

struct StableNames {
    const Profile *profiles[2];
    GRegex *unstable;
    GHashTable *by_frame;
    GStringChunk *text;
};

StableNames *stable_names_new(const Profile *before, const Profile *after)
{
    g_autofree char *pattern = g_strjoinv("|", (char **)unstable_parts);
    StableNames *names = g_new(StableNames, 1);
    *names = (StableNames){
        .profiles = {before, after},
        .unstable = g_regex_new(pattern, 0, 0, NULL),
        .by_frame = g_hash_table_new(NULL, NULL),
        .text = g_string_chunk_new(BUFSIZ),
    };
    return names;
}

void stable_names_free(StableNames *names)
{
    g_regex_unref(names->unstable);
    g_hash_table_unref(names->by_frame);
    g_string_chunk_free(names->text);
    g_free(names);
}

const char *stable_text(StableNames *names, const char *text)
{
    return g_string_chunk_insert_const(names->text, text);
}

static bool has_same_file(const Profile *profile, const Module *module)
{
    for (guint i = 0; *module->build_id && i < profile->modules->len; i++) {
        const Module *other = profile->modules->pdata[i];
        if (g_str_equal(other->build_id, module->build_id) && g_str_equal(other->name, module->name))
            return true;
    }
    return false;
}

/* An offset means something only in the very same file. A library keeps its name from one version to the
 * next, but two builds of a program are often called "old" and "new". */
static char *name_unnamed(const StableNames *names, const Frame *frame)
{
    const Module *module = frame->module;
    if (has_same_file(names->profiles[0], module) && has_same_file(names->profiles[1], module))
        return g_strdup(frame->function);
    const char *version = strstr(module->name, ".so");
    if (version)
        return g_strdup_printf("[unnamed code in %.*s]", (int)(version - module->name), module->name);
    return g_strdup("[unnamed code]");
}

const char *stable_name_of(StableNames *names, const Frame *frame)
{
    const char *name = g_hash_table_lookup(names->by_frame, frame);
    if (name)
        return name;
    g_autofree char *text =
        frame->flags & FRAME_UNNAMED
            ? name_unnamed(names, frame)
            : g_regex_replace_literal(names->unstable, frame->function, -1, 0, "", 0, NULL);
    name = stable_text(names, text ?: frame->function);
    g_hash_table_insert(names->by_frame, (Frame *)frame, (char *)name);
    return name;
}
