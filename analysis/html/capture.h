/* A stream into memory. */
#pragma once

#include "analysis/render/page.h"

enum {
    CAPTURE_UNBROKEN = 100000, /* a width that leaves it to the browser to break a paragraph */
};

typedef struct {
    FILE *stream;
    char *bytes; /* these two are valid after capture_text */
    size_t size;
    size_t moved;
} CapturedText;

/* The capture must not move while it is open. */
FILE *capture_open(CapturedText *capture);

/* A page without colour that writes to the capture. */
Page capture_page(CapturedText *capture);

/* All that was written so far. */
const char *capture_text(CapturedText *capture);

/* Writes `before`, and as a JSON string what the capture has got since the last move. */
void capture_move(CapturedText *capture, FILE *json, const char *before);

void capture_clear(CapturedText *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CapturedText, capture_clear)
