/* single_step COMMAND...: runs the command one instruction at a time, keeps its true call stack, and compares
 * walks with that: one with all registers, as from perf, and one with only sp and pc, as from /proc. Prints
 * each wrong or unfinished walk, then the counts as JSON. */
#include "runtime/runtime.h"
#include "unwind/cpu/cpu.h"
#include "unwind/infer/call_graph.h"
#include "unwind/symbols/symbolizer.h"
#include "unwind/walk/backtrace.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_INSTRUCTION = 15,
    LINKING_CALL_SIZE = 4,
    CHECKS_PER_INSTRUCTION = 4,
};

typedef struct {
    uint64_t sp; /* just after the call */
    uint64_t return_address;
} TrueCall;

typedef struct {
    const char *name;
    unsigned right;
    unsigned unfinished;
    unsigned wrong;
} Score;

typedef struct {
    AddressSpace *space;
    Symbolizer *symbolizer;
    GArray *calls; /* outermost first */
    GHashTable *visits;
    Score all_registers;
    Score sp_and_pc;
    Backtrace trace;
    uint8_t stack[32 * 1024];
} Checker;

/* What a call would have left as its return address, if the last instruction was one. */
static uint64_t fresh_return_address(const Checker *checker, const Registers *before, const Registers *now)
{
    uint64_t word = 0;
    if (cpu_has_link())
        return now->value[cpu.link];
    if (registers_sp(now) == registers_sp(before) - sizeof word)
        address_space_read(checker->space, registers_sp(now), &word, sizeof word);
    return word;
}

static bool has_returned(const TrueCall *call, const Registers *now)
{
    return call->sp < registers_sp(now) ||
           (cpu_has_link() && call->sp == registers_sp(now) && call->return_address == registers_pc(now));
}

static void track_calls(Checker *checker, const Registers *before, const Registers *now)
{
    GArray *calls = checker->calls;
    while (calls->len > 0 && has_returned(&g_array_index(calls, TrueCall, calls->len - 1), now))
        g_array_set_size(calls, calls->len - 1);
    TrueCall call = {registers_sp(now), fresh_return_address(checker, before, now)};
    uint64_t size = call.return_address - registers_pc(before);
    if ((cpu_has_link() ? size == LINKING_CALL_SIZE : size - 1 < LONGEST_INSTRUCTION) &&
        call.return_address != registers_pc(now))
        g_array_append_val(calls, call);
}

static uint64_t function_start(const Checker *checker, uint64_t address)
{
    CodeFunction function = call_graph_function_at(checker->space, address);
    return function.bias + function.range.start;
}

static bool is_true_caller(const Checker *checker, const BacktraceFrame *frame, const TrueCall *call)
{
    if (frame->pc == call->return_address)
        return cpu_has_link() || frame->pc_slot == call->sp;
    /* An inferred link register may give only the function. */
    return frame->pc_slot == 0 && frame->pc == function_start(checker, call->return_address - 1);
}

static bool has_only_true_callers(const Checker *checker)
{
    const Backtrace *trace = &checker->trace;
    if (trace->count - 1 > checker->calls->len)
        return false;
    for (size_t i = 1; i < trace->count; i++) {
        const TrueCall *call = &g_array_index(checker->calls, TrueCall, checker->calls->len - i);
        if (!is_true_caller(checker, &trace->frames[i], call))
            return false;
    }
    return trace->end != BACKTRACE_COMPLETE || trace->count - 1 == checker->calls->len;
}

static void print_walk(const Checker *checker, const char *verdict, const Score *score)
{
    printf("%s with %s:", verdict, score->name);
    for (size_t i = 0; i < checker->trace.count; i++) {
        size_t count;
        ModuleAddress code = checker->trace.frames[i].code;
        const SourceFrame *frames = symbolizer_frames(checker->symbolizer, code, &count);
        printf(" %s@%" PRIx64, frames[count - 1].function, code.address);
    }
    putchar('\n');
}

static void check_walk(Checker *checker, const Registers *registers, const StackCopy *copy, Score *score)
{
    backtrace_walk(&checker->trace, checker->space, registers, copy);
    if (!has_only_true_callers(checker)) {
        score->wrong++;
        print_walk(checker, "wrong", score);
    } else if (checker->trace.end != BACKTRACE_COMPLETE) {
        score->unfinished++;
        print_walk(checker, "unfinished", score);
    } else {
        score->right++;
    }
}

static void check_instruction(Checker *checker, const Registers *registers)
{
    uint64_t sp = registers_sp(registers), pc = registers_pc(registers);
    size_t visits = GPOINTER_TO_SIZE(g_hash_table_lookup(checker->visits, GSIZE_TO_POINTER(pc)));
    if (visits == CHECKS_PER_INSTRUCTION)
        return;
    g_hash_table_insert(checker->visits, GSIZE_TO_POINTER(pc), GSIZE_TO_POINTER(visits + 1));
    StackCopy copy = {sp, checker->stack,
                      address_space_read(checker->space, sp, checker->stack, sizeof checker->stack)};
    Registers few = registers_from_proc(sp, pc, NULL);
    check_walk(checker, &few, &copy, &checker->sp_and_pc);
    check_walk(checker, registers, &copy, &checker->all_registers);
}

static bool await_stop(pid_t pid, Registers *registers)
{
    int status;
    struct user_regs_struct regset;
    struct iovec vector = {&regset, sizeof regset};
    return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) &&
           ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &vector) == 0 &&
           registers_from_ptrace(registers, &regset, vector.iov_len);
}

static void print_score(const char *before, const Score *score, const char *after)
{
    printf("%s\"%s\": {\"right\": %u, \"unfinished\": %u, \"wrong\": %u}%s", before, score->name,
           score->right, score->unfinished, score->wrong, after);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    Registers before, now;
    if (!await_stop(pid, &before))
        return 1;
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);

    g_autoptr(ModuleCache) cache = module_cache_new(runtime_table);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(false, NULL);
    g_autoptr(AddressSpace) space = address_space_open(cache, pid, pid);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(TrueCall));
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    Checker checker = {space,
                       symbolizer,
                       calls,
                       visits,
                       .all_registers.name = "all_registers",
                       .sp_and_pc.name = "sp_and_pc"};
    for (; ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL) == 0 && await_stop(pid, &now); before = now) {
        track_calls(&checker, &before, &now);
        check_instruction(&checker, &now);
    }
    print_score("{", &checker.all_registers, ", ");
    print_score("", &checker.sp_and_pc, "}\n");
    return 0;
}
