/* The table of the kernel's modules, which the kernel view shows too. */
#pragma once

#include "analysis/render/cost_table.h"

/* Prints nothing if there are fewer than `least_count`. */
void kernel_modules_print(CostTable *table, const char *label, guint least_count);

/* "kernel_modules". */
void json_set_kernel_modules(json_object *document, const Query *query);
