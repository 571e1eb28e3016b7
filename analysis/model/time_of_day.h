/* Between a recording's own times and the clock on the wall, in the reader's time zone. */
#pragma once

#include "analysis/model/profile.h"

/* A zeroed one is none. */
typedef struct {
    bool is_set;
    int year; /* 0 if no date was given */
    int month;
    int day;
    int hour;
    int minute;
    double seconds;
} TimeOfDay;

/* "14:02", "14:02:11" or "14:02:11.25", after "2026-03-01 " or "2026-03-01T" if it has a date. */
bool time_of_day_parse(const char *text, TimeOfDay *time);

/* As a time in the recording, or 0 if it is before that began. With no date it is on the day that brings it
 * nearest to the part of the recording from `after_ns` on; the first, if several do. */
uint64_t time_of_day_find(const TimeOfDay *time, const Profile *profile, uint64_t after_ns);

/* "14:02:11", with up to 3 `decimals`. Both are empty if the recording does not say when it began. */
char *time_of_day_text(const Profile *profile, uint64_t time_ns, int decimals);

/* "2026-03-01T13:02:11.250Z" */
char *time_of_day_utc_text(const Profile *profile, uint64_t time_ns);
