/* What stands in under --event for the views that are about states and waits. */
#pragma once

#include "analysis/render/views/views.h"

ViewPrinter event_summary_print;
ViewPrinter event_stacks_print; /* for the waits */
ViewPrinter event_threads_print;
ViewJson event_report_json;
