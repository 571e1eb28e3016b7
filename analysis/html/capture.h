/* A stream into memory. */
#pragma once

#include "analysis/render/page.h"

typedef struct {
    FILE *stream;
    char *bytes; /* these two are valid after capture_text */
    size_t size;
} Capture;

/* The capture must not move while it is open. */
FILE *capture_open(Capture *capture);

/* A page without colour that writes to the capture. */
Page capture_page(Capture *capture);

/* All that was written so far. */
const char *capture_text(Capture *capture);

void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)
