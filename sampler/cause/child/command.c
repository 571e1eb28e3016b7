#include "sampler/cause/child/command.h"

#include "proc/mm_guard.h"
#include "sampler/cause/child/shell.h"
#include "sampler/cause/common/name_list.h"

#include <string.h>
#include <unistd.h>

/* A child that has not called exec by this age is taken to be a worker that never will. */
#define EXEC_EXPECTED_NS (50 * NS_PER_MS)
#define EXEC_AWAITED_NS (3 * NS_PER_MS)

enum {
    CUT_NAME_LENGTH = 15,
    MOST_WORDS = 8,
    MOST_SHELLS = 4,
    MOST_LISTED = 16,
    EXEC_POLL_US = 100,
};

typedef struct {
    char text[4096];
    char *words[MOST_WORDS + 1]; /* whole ones only */
} Arguments;

static void read_arguments(pid_t pid, Arguments *arguments)
{
    ssize_t length = mm_guard_read_arguments(NULL, pid, arguments->text, sizeof arguments->text);
    memset(arguments->words, 0, sizeof arguments->words);
    char *word = arguments->text, *end = word + MAX(length, 0);
    for (size_t i = 0; i < MOST_WORDS && word < end && word + strlen(word) < end; i++) {
        arguments->words[i] = word;
        word += strlen(word) + 1;
    }
}

/* The kernel's name for a process is safer than its first argument, which may be a title, but it is cut. */
static const char *full_name(const char *name, char *const *words)
{
    for (size_t i = 0; strlen(name) == CUT_NAME_LENGTH && i < 2 && words[i]; i++) {
        const char *found = g_strrstr(words[i], name);
        if (found && !strpbrk(found, " /"))
            return found;
    }
    return name;
}

static bool is_young(const ProcStat *stat)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return timespec_to_ns(now) - stat->start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) < EXEC_EXPECTED_NS;
}

static bool is_shell(const ProcStat *stat, const Arguments *arguments)
{
    g_autofree char *interpreter = g_path_get_basename(arguments->text);
    return shell_is_shell(stat->name) || shell_is_shell(interpreter);
}

static pid_t awaited_child(pid_t pid)
{
    g_autoptr(PidList) children = process_children_of_thread(pid);
    return children->len == 1 && process_waits_for_child(pid) ? pid_list_at(children, 0) : 0;
}

char *command_text(const char *path, char *const *words)
{
    const char *script = shell_script_of(words);
    return script ? shell_script_programs(script) : shell_program_name(path, words[0] ? words[1] : NULL);
}

static Command command_within(pid_t pid, int shells_left)
{
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat))
        return (Command){0};
    Arguments arguments;
    read_arguments(pid, &arguments);
    bool shell = is_shell(&stat, &arguments);
    bool forked = stat.flags & PROC_FORKED_WITHOUT_EXEC;

    pid_t child = shell && shells_left > 0 ? awaited_child(pid) : 0;
    g_auto(Command) inner = child ? command_within(child, shells_left - 1) : (Command){0};
    Command command = {.worker = inner.text ? inner.worker : pid};
    /* A subshell has its parent's arguments, which do not say what it is for. */
    if (!(forked && inner.text))
        command.text = command_text(full_name(stat.name, arguments.words), arguments.words);
    bool named_by_script = command.text && shell_script_of(arguments.words);
    if (!command.text)
        command.text = g_strdup(inner.text ? inner.text : stat.name);
    command.is_blank = !forked && shell && !arguments.words[0];
    command.unclear = command.is_blank || (forked && !inner.text && !named_by_script);
    command.starting = command.unclear && !(stat.flags & PROC_EXITING) && is_young(&stat);
    return command;
}

Command command_of(pid_t pid)
{
    return command_within(pid, MOST_SHELLS);
}

void command_clear(Command *command)
{
    g_clear_pointer(&command->text, g_free);
}

char *command_list(const PidList *pids)
{
    g_autoptr(NameList) names = name_list_new();
    for (unsigned i = 0; i < MIN(pids->len, MOST_LISTED); i++) {
        g_auto(Command) command = command_of(pid_list_at(pids, i));
        name_list_add(names, 0, command.text);
    }
    return name_list_text(names);
}

char *command_await(const Completion *completion, pid_t pid)
{
    g_auto(Spending) spending = budget_spend_waiting(&completion->finder->later.exec_waits);
    for (uint64_t deadline_ns = clock_now_ns() + EXEC_AWAITED_NS;; g_usleep(EXEC_POLL_US)) {
        g_auto(Command) command = command_of(pid);
        if (!command.unclear)
            return g_steal_pointer(&command.text);
        if (!command.starting || clock_now_ns() > deadline_ns || !spending_allowed(&spending))
            return NULL;
    }
}
