/* Whether a running thread may be in a transfer that a stop would cut short, as far as the kernel's counters
 * can foretell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Totals over a thread's life. */
typedef struct {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t faults;
    uint64_t runs;
    uint64_t reads;
    uint64_t read_bytes;
    uint64_t writes;
    uint64_t stream_bytes; /* written, but not to the page cache */
} ThreadUsage;

/* It starts zeroed. */
typedef struct {
    unsigned slowdown; /* of this machine's kernel, as under an emulator; 0 and 1 are none */
    ThreadUsage last;
    int64_t
        unexplained_ns; /* recent time in the kernel, less what small calls, faults and sleeps account for */
    bool writes_in_bulk;
    bool reads_in_bulk;
    bool has_device; /* its process had one open for reading, at `searched_ns` */
    uint64_t searched_ns;
} TransferRisk;

typedef enum {
    TRANSFERS_SMALL,
    TRANSFERS_UNKNOWN, /* it is too young to tell, or is long in the kernel for no reason that shows */
    TRANSFERS_LARGE,
} TransferSize;

/* Reads the thread's counters. `runs` is from its schedstat. */
TransferSize transfer_risk_review(TransferRisk *risk, pid_t pid, pid_t tid, uint64_t runs, uint64_t now_ns);

/* The arithmetic behind that. */
void transfer_risk_update(TransferRisk *risk, const ThreadUsage *now);
TransferSize transfer_risk_size(const TransferRisk *risk);
