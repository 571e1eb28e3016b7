#include "sampler/system_cpus.h"

#include "base/clock.h"
#include "base/fd.h"

#include <string.h>
#include <unistd.h>

struct CpuMeter {
    GArray *totals;
    uint64_t read_ns;
};

/* The second is niced user time. Those that follow, for guests, are part of the first two. */
static const CpuUse columns[] = {CPU_USER,   CPU_USER,     CPU_KERNEL,   CPU_IDLE,
                                 CPU_IOWAIT, CPU_HARD_IRQ, CPU_SOFT_IRQ, CPU_STEAL};

/* "cpu3 4705 356 584 3699 23 0 4 0 0 0" */
static bool parse_line(const char *line, CpuEvent *cpu)
{
    if (!g_str_has_prefix(line, "cpu") || !g_ascii_isdigit(line[strlen("cpu")]))
        return false;
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    char *rest;
    *cpu = (CpuEvent){.number = (uint32_t)g_ascii_strtoull(line + strlen("cpu"), &rest, 10)};
    for (size_t i = 0; i < G_N_ELEMENTS(columns) && *rest == ' '; i++)
        cpu->use_ns[columns[i]] += g_ascii_strtoull(rest, &rest, 10) * tick_ns;
    return true;
}

GArray *cpu_totals_parse(const char *text)
{
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(CpuEvent));
    for (const char *end = strchr(text, '\n'); end; end = strchr(end + 1, '\n')) {
        CpuEvent cpu;
        if (parse_line(end + 1, &cpu))
            g_array_append_val(totals, cpu);
    }
    return totals;
}

static int compare_numbers(const void *left, const void *right)
{
    const CpuEvent *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

GArray *cpu_totals_subtract(const GArray *after, const GArray *before)
{
    GArray *added = g_array_new(FALSE, FALSE, sizeof(CpuEvent));
    for (guint i = 0; i < after->len; i++) {
        CpuEvent cpu = g_array_index(after, CpuEvent, i);
        guint place;
        if (!g_array_binary_search((GArray *)before, &cpu, compare_numbers, &place))
            continue;
        /* The kernel may take back some iowait and call it idle, or the reverse. */
        for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
            cpu.use_ns[use] -= MIN(cpu.use_ns[use], g_array_index(before, CpuEvent, place).use_ns[use]);
        g_array_append_val(added, cpu);
    }
    return added;
}

uint64_t cpu_busy_ns(const CpuEvent *cpu)
{
    const uint64_t *use_ns = cpu->use_ns;
    return use_ns[CPU_USER] + use_ns[CPU_KERNEL] + use_ns[CPU_HARD_IRQ] + use_ns[CPU_SOFT_IRQ] +
           use_ns[CPU_STEAL];
}

static GArray *read_totals(void)
{
    g_autofree char *text = fd_read_file(NULL, "/proc/stat");
    return cpu_totals_parse(text ?: "");
}

CpuMeter *cpu_meter_new(uint64_t now_ns)
{
    return g_memdup2(&(CpuMeter){read_totals(), now_ns}, sizeof(CpuMeter));
}

void cpu_meter_free(CpuMeter *meter)
{
    g_array_unref(meter->totals);
    g_free(meter);
}

GArray *cpu_meter_read(CpuMeter *meter, uint64_t now_ns)
{
    g_autoptr(GArray) before = meter->totals;
    meter->totals = read_totals();
    GArray *added = cpu_totals_subtract(meter->totals, before);
    for (guint i = 0; i < added->len; i++) {
        CpuEvent *cpu = &g_array_index(added, CpuEvent, i);
        cpu->time_ns = now_ns;
        cpu->length_ns = now_ns - meter->read_ns;
    }
    meter->read_ns = now_ns;
    return added;
}
