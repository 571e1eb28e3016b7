/* What the command line tells a view. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *recording_path; /* for the commands that a view suggests; NULL if there is no file */
    double min_share;           /* rows with less of the time may be left out */
    bool kernel;                /* follow stacks into the kernel */
    char **source_directories;  /* NULL, or ended by NULL */
} ViewOptions;

#define DEFAULT_RECORDING "wallprof.data"
#define DEFAULT_MIN_SHARE 0.005
