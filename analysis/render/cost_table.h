/* The columns of times that the drill-down views share, as text and as JSON. */
#pragma once

#include "analysis/render/json.h"
#include "analysis/render/page.h"
#include "analysis/render/view_options.h"
#include "analysis/tables/stack_costs.h"

typedef enum {
    SELF_NONE,
    SELF_TIME,
    SELF_TIME_AND_SHARE,
} SelfColumn;

typedef struct {
    Page *page;
    const Query *query;
    Scope scope;
    SelfColumn self;
    uint64_t whole_ns; /* what shares are of */
    uint64_t least_ns; /* --min-percent of that */
    double min_share;
    bool compact;    /* the states are shares of the row, to leave room for its label */
    int label_width; /* the columns that are left */
    bool left_out;   /* the view sets it if it drops a row */
} CostTable;

/* Prints the heading. The table is compact unless that leaves `label_width` columns anyway. */
CostTable cost_table_begin(Page *page, const Query *query, const ViewOptions *options, SelfColumn self,
                           int label_width);

/* A blank line and the names of the columns. */
void cost_table_header(const CostTable *table, const char *label);

/* The columns stay blank if `cost` is NULL. */
void cost_table_row(const CostTable *table, const Cost *cost, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether that much time deserves a row; if not, the end of the table says that some were left out. */
bool cost_table_admits(CostTable *table, Times times);

/* Explains the columns with `legend`, in which "time" becomes "count" for an event, and says what is not
 * shown. */
void cost_table_end(const CostTable *table, const char *legend);

/* In place of a header, rows and an end. */
void cost_table_end_empty(const CostTable *table, const char *reason);

/* The whole name if it fits, else as short_function_name, cut to fit. */
char *cost_table_fit_name(const CostTable *table, const char *function, int columns);

/* All of the query's time, which is what JSON counts. It reaches into the kernel if asked to, or if the focus
 * or the module is found only there. */
Scope view_scope(const Query *query, const ViewOptions *options);

/* --min-percent as a time. */
uint64_t view_least_ns(const Query *query, const ViewOptions *options);

/* A document with "duration_s", "wall_s" and its split; or, for an event, its "event" and "count". */
json_object *cost_json_new(const Query *query);

/* "seconds" and its split, or "count". */
void json_set_total(json_object *object, const Query *query, Times total);

/* "outside_s" or "outside_count". */
void json_set_outside(json_object *object, const Query *query, uint64_t amount);

/* Also "self_s", and its split in "self"; or "self_count". */
void json_set_cost(json_object *object, const Query *query, Cost cost);

/* "function" and "module". */
void json_set_function(json_object *object, const Frame *frame);
