#include "proc/job_control.h"

#include "proc/process.h"

#include <stdlib.h>
#include <string.h>

/* Numbered as in proc(5). */
enum {
    NAME = 2,
    GROUP = 5,
    FOREGROUND_GROUP = 8,
    EXIT_CODE = 52,
};

/* 0 if it is missing. */
static int stat_field(const char *text, int number)
{
    const char *before = text ? strrchr(text, ')') : NULL;
    for (int i = NAME; before && i < number; i++)
        before = strchr(before + 1, ' ');
    return before ? (int)strtol(before, NULL, 10) : 0;
}

int job_control_stop_signal(pid_t pid)
{
    g_autofree char *text = process_read_all(pid, "stat");
    return stat_field(text, EXIT_CODE);
}

bool job_control_is_in_background(pid_t tid)
{
    char text[1024];
    process_read(tid, "stat", text, sizeof text);
    pid_t foreground = stat_field(text, FOREGROUND_GROUP);
    return foreground > 0 && foreground != stat_field(text, GROUP);
}
