/* For --longer-than: stands before a SpanVisitor, and passes on only the spans of long episodes. */
#pragma once

#include "analysis/query/query.h"

typedef struct {
    const Query *query;
    GArray *ranges; /* of the episodes, oldest first */
    SpanVisitor *visit;
    void *context;
} LongSpans;

LongSpans long_spans_of(const Query *query, const Thread *thread, SpanVisitor *visit, void *context);
void long_spans_clear(LongSpans *spans);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LongSpans, long_spans_clear)

/* Its context is the LongSpans. */
SpanVisitor long_spans_visit;
