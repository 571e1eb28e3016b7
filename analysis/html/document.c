#include "analysis/html/document.h"

#include "analysis/export/gzip.h"
#include "analysis/export/json_stream.h"

#include <string.h>

static const struct {
    const char *name;
    const char *text;
} files[] = {
#include "page_files.inc"
};

static const char *file_text(const char *name, const char *extension)
{
    g_autofree char *wanted = g_strconcat(name, extension, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (g_str_equal(files[i].name, wanted))
            return files[i].text;
    g_assert_not_reached();
}

/* Lets the scripts import each other by name. */
static char *import_map(void)
{
    GString *map = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!g_str_has_suffix(files[i].name, ".js"))
            continue;
        g_autofree char *code = g_base64_encode((const guchar *)files[i].text, strlen(files[i].text));
        g_string_append_printf(map, "%s\n\"%s\": \"data:text/javascript;base64,%s\"",
                               json_stream_comma(map->len), files[i].name, code);
    }
    g_string_prepend(map, "{\"imports\": {");
    return g_string_free(g_string_append(map, "}}"), FALSE);
}

void document_write(FILE *out, const char *name, CapturedText *data)
{
    const char *bytes = capture_text(data);
    g_autoptr(GString) packed = gzip_pack(bytes, data->size);
    g_autofree char *encoded = g_base64_encode((const guchar *)packed->str, packed->len);
    g_autofree char *imports = import_map();
    const char *const parts[][2] = {
        {"/* STYLE */", file_text("style", ".css")},
        {"<!-- BODY -->", file_text(name, ".html")},
        {"@IMPORTS@", imports},
        {"@NAME@", name},
        {"@DATA@", encoded},
    };
    g_autoptr(GString) document = g_string_new(file_text("frame", ".html"));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_replace(document, parts[i][0], parts[i][1], 1);
    fwrite(document->str, 1, document->len, out);
}

void document_write_filters(FILE *json, const Filter *filter)
{
    json_stream_text(json, ",\"filters\":", filter->typed ? filter->typed->str : "");
}
