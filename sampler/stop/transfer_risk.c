#include "sampler/stop/transfer_risk.h"

#include "base/clock.h"
#include "proc/descriptor.h"
#include "proc/parsers.h"
#include "proc/process.h"

#include <limits.h>
#include <unistd.h>

enum {
    /* A write is cut only when it has to wait, so smaller ones are left to be seen waiting. */
    BULK_WRITE_SIZE = 32 * 1024,
    /* /dev/zero and /dev/urandom look for a signal after each page. */
    BULK_READ_SIZE = PIPE_BUF + 1,
    MAX_SEARCHED_DESCRIPTORS = 256,

    /* The kernel time that each of these may take without suspicion. */
    CALL_NS = 25 * NS_PER_US,
    RUN_NS = 50 * NS_PER_US,
    FAULT_NS = 3 * NS_PER_US,
    USUAL_READ_NS = 10 * NS_PER_US, /* of a stat file, on a machine for which those hold */
    USER_PER_KERNEL = 5,
    /* stat counts in ticks, and one that falls in an interrupt counts as the kernel's. */
    STRAY_NS = 10 * NS_PER_MS,
    MAX_UNEXPLAINED_NS = 400 * NS_PER_MS,
};

/* A call is counted when it returns, so `calls` may be 0. */
static void judge_mean(bool *is_bulk, uint64_t bytes, uint64_t calls, int64_t bulk_size)
{
    if (calls > 0)
        *is_bulk = (int64_t)bytes / (int64_t)calls >= bulk_size;
}

void transfer_risk_update(TransferRisk *risk, const ThreadUsage *now)
{
    const ThreadUsage *last = &risk->last;
    uint64_t reads = now->reads - last->reads, writes = now->writes - last->writes;
    judge_mean(&risk->reads_in_bulk, now->read_bytes - last->read_bytes, reads, BULK_READ_SIZE);
    judge_mean(&risk->writes_in_bulk, now->stream_bytes - last->stream_bytes, writes, BULK_WRITE_SIZE);

    uint64_t small_jobs_ns = (reads + writes) * CALL_NS + (now->runs - last->runs) * RUN_NS +
                             (now->faults - last->faults) * FAULT_NS;
    uint64_t explained_ns =
        small_jobs_ns * MAX(risk->slowdown, 1) + (now->user_ns - last->user_ns) / USER_PER_KERNEL;
    int64_t unexplained_ns =
        risk->unexplained_ns + (int64_t)(now->system_ns - last->system_ns - explained_ns);
    risk->unexplained_ns = CLAMP(unexplained_ns, 0, MAX_UNEXPLAINED_NS);
    risk->last = *now;
}

TransferSize transfer_risk_size(const TransferRisk *risk)
{
    if (risk->writes_in_bulk || (risk->reads_in_bulk && risk->has_device))
        return TRANSFERS_LARGE;
    bool is_young = risk->last.user_ns + risk->last.system_ns == 0;
    uint64_t tolerated_ns = MIN(STRAY_NS, risk->last.user_ns / USER_PER_KERNEL);
    return is_young || (uint64_t)risk->unexplained_ns > tolerated_ns ? TRANSFERS_UNKNOWN : TRANSFERS_SMALL;
}

/* Without CONFIG_TASK_IO_ACCOUNTING no call is counted, and so all kernel time is unexplained. */
static void read_io(pid_t tid, ThreadUsage *usage)
{
    char text[512];
    uint64_t written, cached;
    if (process_read(tid, "io", text, sizeof text) > 0 &&
        proc_parse_field(text, "syscr:", 10, &usage->reads) &&
        proc_parse_field(text, "rchar:", 10, &usage->read_bytes) &&
        proc_parse_field(text, "syscw:", 10, &usage->writes) &&
        proc_parse_field(text, "wchar:", 10, &written) && proc_parse_field(text, "write_bytes:", 10, &cached))
        usage->stream_bytes = written - cached;
}

/* A read of a file is never cut short, and one of a pipe or socket may be short anyway. */
static bool has_device_to_read(pid_t tid)
{
    g_autoptr(DIR) folder = process_open_folder(tid, "fd");
    for (int number, seen = 0; seen < MAX_SEARCHED_DESCRIPTORS && (number = process_next_number(folder)) >= 0;
         seen++) {
        g_auto(Descriptor) descriptor = descriptor_identify(tid, number);
        if (descriptor.type == DESCRIPTOR_DEVICE && !g_str_equal(descriptor.link, "/dev/null") &&
            descriptor_is_open_for(tid, number, false))
            return true;
    }
    return false;
}

static gpointer measure_slowdown(G_GNUC_UNUSED gpointer unused)
{
    uint64_t least_ns = UINT64_MAX;
    ProcStat stat;
    for (int trial = 0; trial < 16; trial++) {
        uint64_t began_ns = clock_thread_cpu_ns();
        proc_read_stat(getpid(), getpid(), &stat);
        uint64_t spent_ns = clock_thread_cpu_ns() - began_ns;
        least_ns = MIN(least_ns, spent_ns);
    }
    return GUINT_TO_POINTER(least_ns / USUAL_READ_NS);
}

TransferSize transfer_risk_review(TransferRisk *risk, pid_t pid, pid_t tid, uint64_t runs, uint64_t now_ns)
{
    ProcStat stat;
    if (!proc_read_stat(pid, tid, &stat))
        return TRANSFERS_UNKNOWN;
    static GOnce slowdown = G_ONCE_INIT;
    risk->slowdown = GPOINTER_TO_UINT(g_once(&slowdown, measure_slowdown, NULL));
    ThreadUsage usage = risk->last;
    usage.user_ns = proc_ticks_ns(stat.user_ticks);
    usage.system_ns = proc_ticks_ns(stat.system_ticks);
    usage.faults = stat.minor_faults;
    usage.runs = runs;
    read_io(tid, &usage);

    bool read_in_bulk = risk->reads_in_bulk;
    transfer_risk_update(risk, &usage);
    if (risk->reads_in_bulk && (!read_in_bulk || now_ns >= risk->searched_ns + NS_PER_S / 10)) {
        risk->has_device = has_device_to_read(tid);
        risk->searched_ns = now_ns;
    }
    return transfer_risk_size(risk);
}
