/* What each CPU spends its time on, from /proc/stat. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct CpuMeter CpuMeter;

CpuMeter *cpu_meter_new(uint64_t now_ns);
void cpu_meter_free(CpuMeter *meter);

/* A CpuEvent for each CPU, with what it has done since the last reading. */
GArray *cpu_meter_read(CpuMeter *meter, uint64_t now_ns);

/* The time in which it had work, whether or not a hypervisor let it run. */
uint64_t cpu_busy_ns(const CpuEvent *cpu);

/* The totals since boot of the CPUs in the text of /proc/stat, as CpuEvents without times. */
GArray *cpu_totals_parse(const char *text);

/* What each CPU that is in both has added. One that went offline or came online in between is left out. */
GArray *cpu_totals_subtract(const GArray *after, const GArray *before);
