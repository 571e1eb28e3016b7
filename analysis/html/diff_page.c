/* The data of `diff --format html`: a DiffData of page/data.js. */
#include "analysis/diff/render.h"
#include "analysis/export/json_stream.h"
#include "analysis/html/calls.h"
#include "analysis/html/document.h"
#include "base/clock.h"

static void write_side(FILE *out, const Diff *diff, Side side, Calls *calls)
{
    double scale = diff->measure == MEASURE_RATE ? (double)NS_PER_S / (double)diff->duration_ns[side] : 1;
    double unit = diff_event(diff) ? 1 : NS_PER_US;
    const GPtrArray *rows = diff->queries[side]->rows;
    for (guint i = 0, count = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if (diff_counts_row(diff, row))
            fprintf(out, "%s[%u,%.*f]", json_stream_comma(count++), calls_add(calls, row),
                    diff_event(diff) ? 2 : 0, (double)times_wall(row->times) * scale / unit);
    }
}

void diff_html(FILE *out, const Diff *diff, const DiffOptions *options)
{
    g_auto(CapturedText) text = {0};
    Page page = capture_page(&text);
    Page prose = {.out = page.out, .width = CAPTURE_UNBROKEN};
    g_auto(CapturedText) data = {0};
    FILE *json = capture_open(&data);
    json_stream_text(json, "{\"measure\":", measure_names[diff->measure]);
    json_stream_text(json, ",\"event\":", diff_event(diff) ?: "");
    json_stream_text(json, ",\"before\":", options->paths[BEFORE]);
    json_stream_text(json, ",\"after\":", options->paths[AFTER]);
    document_write_filters(json, diff->queries[BEFORE]->filter);
    diff_heading_print(&prose, diff, options);
    capture_move(&text, json, ",\"heading\":");
    diff_table_print(&page, diff, options);
    capture_move(&text, json, ",\"table\":");
    diff_advice_print(&prose, diff);
    capture_move(&text, json, ",\"advice\":");
    fprintf(json, ",\"numberColumns\":%d", DIFF_NUMBER_COLUMNS);
    g_auto(Calls) calls = calls_init(diff->names);
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        fputs(side == BEFORE ? ",\"sides\":[[" : "],[", json);
        write_side(json, diff, side, &calls);
    }
    fputs("]]", json);
    calls_write(json, &calls);
    fputs("}\n", json);
    document_write(out, "diff", &data);
}
