/* The formats of `wallprof export`. A new one is a file here, a declaration below and a row in formats.c. */
#pragma once

#include "analysis/query/query.h"

#include <stdio.h>

#define EXPORTER "wallprof " WALLPROF_VERSION

/* Writes all of the query's time. The caller checks the stream for errors. */
typedef void FormatWriter(FILE *out, const Query *query);

typedef struct {
    const char *name;
    const char *summary;
    FormatWriter *write;
    bool binary;
    bool needs_time; /* it is built on a timeline, so it cannot show an event */
} Format;

/* Ends with a NULL name. */
extern const Format formats[];

const Format *format_find(const char *name);

FormatWriter folded_write;
FormatWriter pprof_write;
FormatWriter speedscope_write;
FormatWriter trace_write;
FormatWriter callgrind_write;
FormatWriter dot_write;
FormatWriter html_write; /* in analysis/html/ */
