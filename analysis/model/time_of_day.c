#include "analysis/model/time_of_day.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

#define PATTERN "^(?:(\\d{4})-(\\d\\d)-(\\d\\d)[ T])?(\\d\\d?):(\\d\\d)(?::(\\d\\d(?:\\.\\d+)?))?$"

static double number_in(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text ? g_ascii_strtod(text, NULL) : 0;
}

bool time_of_day_parse(const char *text, TimeOfDay *time)
{
    g_autoptr(GRegex) regex = g_regex_new(PATTERN, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return false;
    *time = (TimeOfDay){
        .is_set = true,
        .year = (int)number_in(match, 1),
        .month = (int)number_in(match, 2),
        .day = (int)number_in(match, 3),
        .hour = (int)number_in(match, 4),
        .minute = (int)number_in(match, 5),
        .seconds = number_in(match, 6),
    };
    bool has_date = strchr(text, '-');
    return time->hour < 24 && time->minute < 60 && time->seconds < 60 &&
           (!has_date || g_date_valid_dmy(time->day, time->month, time->year));
}

/* Whole seconds and the rest are added apart, since a damaged file may hold any times. */
static GDateTime *utc_at(const Profile *profile, uint64_t time_ns)
{
    uint64_t start_ns = profile->start.unix_time_ns;
    g_autoptr(GDateTime) second =
        g_date_time_new_from_unix_utc((gint64)(start_ns / NS_PER_S + time_ns / NS_PER_S));
    return g_date_time_add(second, (GTimeSpan)((start_ns % NS_PER_S + time_ns % NS_PER_S) / NS_PER_US));
}

static GDateTime *local_at(const Profile *profile, uint64_t time_ns)
{
    g_autoptr(GDateTime) utc = utc_at(profile, time_ns);
    return g_date_time_to_local(utc);
}

/* Microseconds from the recording's start to that time on its date. */
static GTimeSpan since_start(TimeOfDay time, const Profile *profile)
{
    g_autoptr(GDateTime) start = utc_at(profile, 0);
    g_autoptr(GDateTime) then =
        g_date_time_new_local(time.year, time.month, time.day, time.hour, time.minute, time.seconds);
    return then ? g_date_time_difference(then, start) : 0;
}

static GTimeSpan nearest_since_start(TimeOfDay time, const Profile *profile, uint64_t after_ns)
{
    uint64_t end_ns = profile_end_ns(profile);
    after_ns = MIN(after_ns, end_ns);
    g_autoptr(GDateTime) first = local_at(profile, after_ns);
    GTimeSpan nearest = 0, least_distance = G_MAXINT64;
    for (int days = -1; days <= 1; days++) {
        g_autoptr(GDateTime) day = g_date_time_add_days(first, days);
        g_date_time_get_ymd(day, &time.year, &time.month, &time.day);
        GTimeSpan us = since_start(time, profile);
        GTimeSpan inside = CLAMP(us, (GTimeSpan)(after_ns / NS_PER_US), (GTimeSpan)(end_ns / NS_PER_US));
        if (llabs(us - inside) < least_distance) {
            least_distance = llabs(us - inside);
            nearest = us;
        }
    }
    return nearest;
}

uint64_t time_of_day_find(const TimeOfDay *time, const Profile *profile, uint64_t after_ns)
{
    GTimeSpan us = time->year ? since_start(*time, profile) : nearest_since_start(*time, profile, after_ns);
    return us > 0 ? MIN((uint64_t)us, UINT64_MAX / NS_PER_US) * NS_PER_US : 0;
}

static char *text_of(GDateTime *time, const char *format, int decimals, const char *zone)
{
    g_autofree char *whole = g_date_time_format(time, format);
    g_autofree char *fraction = g_strdup_printf(".%06d", g_date_time_get_microsecond(time));
    return g_strdup_printf("%s%.*s%s", whole, decimals ? decimals + 1 : 0, fraction, zone);
}

char *time_of_day_text(const Profile *profile, uint64_t time_ns, int decimals)
{
    g_autoptr(GDateTime) time = local_at(profile, time_ns);
    return profile->start.unix_time_ns ? text_of(time, "%H:%M:%S", decimals, "") : g_strdup("");
}

char *time_of_day_utc_text(const Profile *profile, uint64_t time_ns)
{
    g_autoptr(GDateTime) time = utc_at(profile, time_ns);
    return profile->start.unix_time_ns ? text_of(time, "%Y-%m-%dT%H:%M:%S", 3, "Z") : g_strdup("");
}
