#include "analysis/render/system_cpus.h"

#include "analysis/render/words.h"
#include "analysis/tables/system.h"

enum {
    LISTED_CPUS = 4,
    LABEL_COLUMNS = 8,
    STRIP_CELLS = 64,
};

static const struct {
    const char *heading;
    unsigned uses;
} columns[] = {
    {"busy", CPU_BUSY},        {"hard irq", 1 << CPU_HARD_IRQ}, {"soft irq", 1 << CPU_SOFT_IRQ},
    {"steal", 1 << CPU_STEAL}, {"iowait", 1 << CPU_IOWAIT},     {"idle", 1 << CPU_IDLE},
};

static const char *const json_keys[CPU_USE_COUNT] = {
    [CPU_USER] = "user_s",         [CPU_KERNEL] = "kernel_s", [CPU_HARD_IRQ] = "hard_irq_s",
    [CPU_SOFT_IRQ] = "soft_irq_s", [CPU_STEAL] = "steal_s",   [CPU_IOWAIT] = "iowait_s",
    [CPU_IDLE] = "idle_s",
};

static double cpu_share(const Cpu *cpu, unsigned uses)
{
    return share_of(cpu_time_ns(cpu, uses), cpu_time_ns(cpu, CPU_ANY_USE));
}

static ShortText cpu_percent_text(const Cpu *cpu, unsigned uses)
{
    return percent_text(cpu_time_ns(cpu, uses), cpu_time_ns(cpu, CPU_ANY_USE));
}

void cpus_append_idleness(GString *text, const Query *query)
{
    g_autoptr(GArray) cpus = system_cpus(query);
    Cpu all = system_cpus_sum(cpus);
    if (cpu_time_ns(&all, CPU_ANY_USE))
        g_string_append_printf(text, ", %s %s idle", count_text(cpus->len, "CPU").text,
                               cpu_percent_text(&all, CPU_UNUSED).text);
}

static void headings_print(Page *page)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_printf(text, " %8s", columns[i].heading);
    page_line(page, BOLD "%-*s" PLAIN DIM "%s", LABEL_COLUMNS, "CPU", text->str);
}

static void row_print(Page *page, const char *label, const Cpu *cpu, const char *remark)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_printf(text, " %8s", cpu_percent_text(cpu, columns[i].uses).text);
    page_line(page, "  %-*s%s%s", LABEL_COLUMNS - 2, label, text->str, remark);
}

static void cpu_print(Page *page, const Cpu *cpu, const char *remark)
{
    g_autofree char *number = g_strdup_printf("%u", cpu->number);
    row_print(page, number, cpu, remark);
}

/* Of those from `first` up to `end`, the one with the largest share of these uses. */
static const Cpu *find_most(const GArray *cpus, guint first, guint end, unsigned uses)
{
    const Cpu *most = &g_array_index(cpus, Cpu, first);
    for (guint i = first; i < MIN(end, cpus->len); i++)
        if (cpu_share(&g_array_index(cpus, Cpu, i), uses) > cpu_share(most, uses))
            most = &g_array_index(cpus, Cpu, i);
    return most;
}

/* A digit for each CPU, or for the most used of a few neighbours: the tenths of its time that were in use. */
static void strip_print(Page *page, const GArray *cpus)
{
    unsigned in_use = CPU_ANY_USE & ~CPU_UNUSED;
    guint cells = (guint)CLAMP(page->width - LABEL_COLUMNS - 1, 1, STRIP_CELLS);
    guint neighbours = (cpus->len + cells - 1) / cells;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < cpus->len; i += neighbours) {
        double share = cpu_share(find_most(cpus, i, i + neighbours, in_use), in_use);
        g_string_append_c(text, ".123456789"[(int)MIN(10 * share, 9)]);
    }
    page_line(page, "  %-*s %s", LABEL_COLUMNS - 2, "in use", text->str);
}

void cpus_print(Page *page, const Query *query)
{
    g_autoptr(GArray) cpus = system_cpus(query);
    Cpu all = system_cpus_sum(cpus);
    if (!cpu_time_ns(&all, CPU_ANY_USE))
        return;
    headings_print(page);
    if (cpus->len <= LISTED_CPUS) {
        for (guint i = 0; i < cpus->len; i++)
            cpu_print(page, &g_array_index(cpus, Cpu, i), "");
        return;
    }
    row_print(page, "all", &all, "");
    const Cpu *busiest = find_most(cpus, 0, cpus->len, CPU_BUSY);
    const Cpu *interrupted = find_most(cpus, 0, cpus->len, CPU_INTERRUPTS);
    cpu_print(page, busiest, DIM "  busiest");
    if (interrupted != busiest && cpu_time_ns(interrupted, CPU_INTERRUPTS))
        cpu_print(page, interrupted, DIM "  most interrupts");
    strip_print(page, cpus);
}

void json_set_cpus(json_object *object, const Query *query)
{
    g_autoptr(GArray) cpus = system_cpus(query);
    json_object *array = cpus->len ? json_set(object, "cpus", json_object_new_array()) : NULL;
    for (guint i = 0; i < cpus->len; i++) {
        const Cpu *cpu = &g_array_index(cpus, Cpu, i);
        json_object *item = json_append(array, json_object_new_object());
        json_set_count(item, "cpu", cpu->number);
        for (CpuUse use = 0; use < CPU_USE_COUNT; use++)
            json_set_seconds(item, json_keys[use], cpu->use_ns[use]);
    }
}
