#include "analysis/render/phrases.h"

#include "analysis/model/frames.h"
#include "analysis/render/entries.h"
#include "analysis/render/words.h"

#define NOUNS                                                                                                \
    "semaphore|Lock|Queue|Event|Condition|Semaphore|Barrier|Future|monitor|Reentrant*Lock|StampedLock"

enum {
    NAME_COLUMNS = 60,
    COMMAND_COLUMNS = 100,
    PLACE_FRAMES = 3,
    NEAR_FRAMES = 12,
};

static const Page cutting = {.width = NAME_COLUMNS, .cuts = true};

void phrase_name(GString *text, const char *name)
{
    g_autofree char *fitted = page_fit(&cutting, name, NAME_COLUMNS);
    g_string_append(text, fitted);
}

void phrase_thread(GString *text, const Thread *thread)
{
    if (thread->tid == thread->process->pid) {
        phrase_process(text, thread->process);
        return;
    }
    g_autofree char *name = thread_text(thread);
    phrase_name(text, name);
}

/* Without the program, and if it is long without the options, which leaves the files that it works on. */
static char *arguments_text(const char *command)
{
    const char *arguments = strchrnul(command, ' ');
    bool is_long = text_columns(arguments) > COMMAND_COLUMNS;
    g_auto(GStrv) words = g_strsplit(arguments, " ", -1);
    g_autoptr(GString) kept = g_string_new(is_long ? " ..." : "");
    for (char **word = words; *word; word++)
        if (**word && !(is_long && **word == '-'))
            g_string_append_printf(kept, " %s", *word);
    return page_fit(&cutting, kept->str, COMMAND_COLUMNS);
}

void phrase_process(GString *text, const Process *process)
{
    phrase_name(text, process_label(process));
    g_autofree char *arguments = arguments_text(*process->title ? "" : process->arguments);
    g_string_append_printf(text, " (pid %u%s%s)", process->pid, *arguments ? ":" : "", arguments);
}

void phrase_threads(GString *text, Ranking *threads)
{
    bool are_processes = true;
    for (guint i = 0; i < ranking_size(threads); i++) {
        const Thread *thread = ranking_at(threads, i).key;
        are_processes &= thread->tid == thread->process->pid;
    }
    g_autofree char *name = threads_common_name(threads);
    const char *program = ((const Thread *)ranking_at(threads, 0).key)->process->name;
    if (are_processes && name && g_str_has_prefix(name, program))
        name[strlen(program)] = '\0';
    if (name && g_str_has_suffix(name, " thread"))
        *strrchr(name, ' ') = '\0';
    g_string_append_printf(text, "%u ", ranking_size(threads));
    if (name) {
        phrase_name(text, name);
        g_string_append_c(text, ' ');
    }
    g_string_append(text, are_processes ? "processes" : "threads");
}

/* The words before a wait's resource, and those that stand for it when it has none. NULL for the system call.
 */
static const struct {
    const char *named;
    const char *nameless;
} wait_words[WAIT_KIND_COUNT] = {
    [WAIT_PAGE_FAULT] = {"for page faults: ", "for page faults"},
    [WAIT_NETWORK] = {"for ", "for the network"},
    [WAIT_PIPE] = {"to read the ", "to read a pipe"},
    [WAIT_LOCK] = {"for the lock ", "for a lock"},
    [WAIT_CONDITION] = {"on the condition ", "on a condition"},
    [WAIT_CHILD] = {"for the child ", "for a child"},
    [WAIT_POLL] = {"for ", "for events"},
    [WAIT_TERMINAL] = {"for the terminal ", "for the terminal"},
    [WAIT_STOPPED] = {"in a stop by ", "in a stop"},
};

/* A cut in the middle of a list would make one name of two. */
static void append_resource(GString *text, const Wait *wait, const char *resource)
{
    const char *comma =
        wait->kind == WAIT_POLL && text_columns(resource) > NAME_COLUMNS ? strstr(resource, ", ") : NULL;
    g_autofree char *first = comma ? g_strndup(resource, comma - resource) : NULL;
    phrase_name(text, first ?: resource);
    g_string_append(text, first ? " and others" : "");
}

void phrase_wait(GString *text, const Wait *wait, const char *resource, guint resources)
{
    /* A poll with no socket and no other end watches only the descriptors by which it is woken. */
    bool is_bare_poll =
        wait->kind == WAIT_POLL && !wait->holder &&
        !(wait->flags & (WAIT_LISTENING | WAIT_INBOUND | WAIT_OUTBOUND | WAIT_WATCHES_PROCESS));
    bool has_name = resource && *resource && wait->resource_type != RESOURCE_FUTEX && !is_bare_poll &&
                    !(wait->flags & WAIT_KIND_BY_NAME);
    bool is_sending = wait->flags & WAIT_WRITING && (wait->kind == WAIT_PIPE || wait->kind == WAIT_NETWORK);
    const char *call = *wait->event ? wait->event : *wait->syscall ? wait->syscall : "an unknown call";
    g_string_append_c(text, ' ');
    if (wait_is_pause(wait)) {
        g_string_append_printf(text, "for %s", wait->resource);
        return;
    }
    if (*wait->event && wait->kind != WAIT_LOCK && (!has_name || resource == wait->event)) {
        g_string_append_printf(text, "%sin %s", wait->kind == WAIT_DISK ? "for the disk " : "", call);
        return;
    }
    if (has_name && (wait->kind == WAIT_CONDITION || wait->kind == WAIT_LOCK) &&
        name_matches(resource, PYTHON_GIL)) {
        g_string_append(text, "for Python's GIL");
        return;
    }
    bool is_for_client = (wait->flags & (WAIT_INBOUND | WAIT_OUTBOUND | WAIT_WRITING)) == WAIT_INBOUND;
    if (is_for_client && wait->kind == WAIT_POLL) {
        g_string_append(text, "for a client");
        return;
    }
    /* The sampler labels an object that is in no variable by what it is: "mutex at 0x10", "semaphore". */
    bool is_noun =
        has_name && g_str_equal(call, "futex") && (strchr(resource, ' ') || name_matches(resource, NOUNS));
    if (is_noun)
        g_string_append_printf(text, "%s %s ", wait->kind == WAIT_LOCK ? "for" : "on",
                               name_matches(resource, "Event|RLock *") ? "an" : "a");
    else if (wait->kind == WAIT_SLEEP)
        g_string_append(text, "in a sleep");
    else if (has_name && g_str_equal(call, "connect"))
        g_string_append(text, "to connect: ");
    else if (has_name && is_for_client && wait->kind == WAIT_NETWORK)
        g_string_append(text, "for a client on ");
    else if (is_sending)
        g_string_append(text, has_name ? "for room to write to " : "for room to write");
    else if (has_name && wait->kind == WAIT_PIPE && *resource == '/')
        g_string_append(text, "to read the pipe ");
    else if (wait_words[wait->kind].named)
        g_string_append(text, has_name ? wait_words[wait->kind].named : wait_words[wait->kind].nameless);
    else
        g_string_append_printf(text, "%sin %s%s", wait->kind == WAIT_DISK ? "for the disk " : "",
                               wait->kind == WAIT_DISK && !*wait->syscall && !*wait->event ? "a page fault"
                                                                                           : call,
                               has_name ? " " : "");
    if (is_noun) /* the place that follows says more than an address */
        g_string_append_len(text, resource, (strstr(resource, " at ") ?: strchr(resource, '\0')) - resource);
    else if (has_name && wait->kind != WAIT_SLEEP)
        append_resource(text, wait, resource);
    if (has_name && resources > 1)
        g_string_append_printf(text, " and %u more", resources - 1);
}

static bool has_name(const Stack *stack)
{
    return stack && !(stack->frame->flags & (FRAME_UNNAMED | FRAME_TRUNCATED));
}

const Stack *phrase_place_of(const Stack *stack)
{
    return stack_telling_code(stack, NEAR_FRAMES);
}

void phrase_place(GString *text, const Stack *stack, uint32_t depth)
{
    stack = stack_plain(stack);
    const Stack *own = stack_own_code(stack), *telling = phrase_place_of(stack);
    if (!telling)
        return;
    /* Callers with no name would only lengthen the sentence. */
    uint32_t skipped = own->depth - telling->depth, named = 0;
    for (const Stack *caller = telling;
         has_name(caller) && named < CLAMP(depth - MIN(depth, skipped), 1, PLACE_FRAMES);
         caller = caller->caller)
        named++;
    g_autofree char *chain = call_chain_text(&cutting, telling, named, NAME_COLUMNS);
    g_string_append_printf(text, " %s %s%s", skipped ? "under" : "at", chain,
                           depth > skipped ? "" : " and elsewhere");
}

void phrase_code(GString *text, const Stack *stack)
{
    const Frame *frame = stack_own_code(stack)->frame, *call = stack_library_call(stack);
    g_autofree char *callee =
        call && !(call->flags & FRAME_UNNAMED) ? short_function_name(call->function) : NULL;
    g_autofree char *function = short_function_name(frame_function_key(frame));
    g_string_append(text, " in ");
    if (callee) {
        phrase_name(text, callee);
        g_string_append(text, " < ");
    }
    phrase_name(text, function);
    if (frame->origin) {
        g_autofree char *place = frame_place_text(frame);
        phrase_name(text, place);
    }
    if (!frame->origin && strstr(frame->module->name, ".so") &&
        !g_str_has_prefix(function, frame->module->name)) {
        g_string_append(text, " (");
        phrase_name(text, frame->module->name);
        g_string_append_c(text, ')');
    }
}
