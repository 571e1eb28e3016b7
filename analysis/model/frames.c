#include "analysis/model/frames.h"

#include <string.h>

#define WRAPPER_MODULES                                                                                      \
    "libc.so*|libc-2*|libpthread*|ld-linux*|ld-musl*|libc.musl*|libstdc++*|libc++.so*|[vdso]"

#define WRAPPER_FILES "/usr/include/*|*/include/c++/*|*/sysdeps/*|/rustc/*"

/* For when the library is linked in or inlined, and for the layers that runtimes put over it. */
#define WRAPPER_FUNCTIONS                                                                                    \
    "__GI_*|__libc_*|__pthread_*|__futex_*|__lll_*|__new_sem_*|__clone*|__syscall*|_IO_*|_start|start_"      \
    "thread|"                                                                                                \
    "clone|clone3|pthread_*|futex_wait|lll_*|syscall|read|write|pread|pwrite|pread64|pwrite64|readv|writev|" \
    "recv|recvfrom|recvmsg|send|sendto|sendmsg|accept|accept4|connect|poll|ppoll|select|pselect|epoll_wait|" \
    "epoll_pwait|fsync|fdatasync|flock|fcntl|wait4|waitpid|pause|sleep|usleep|nanosleep|clock_nanosleep|"    \
    "std::*|<std::*|core::*|<core::*|<alloc::*|syscall.*|runtime.*|runtime/internal/*|internal/*|os.(*|"     \
    "__internal_syscall*|uv_cond_*|uv_mutex_*|uv_sem_*|os::Platform*|Parker::park*|WaitEventSetWait*|"       \
    "sync.(*|sync.runtime_*|time.Sleep|net.(*|WaitLatch*|rb_native_*|rb_nogvl|rb_thread_io_blocking_region|" \
    "rb_ensure"

/* Go code that waits on behalf of its caller: the standard library's, and that of modules. */
#define GO_LIBRARY_FUNCTIONS                                                                                 \
    "bufio.*|bytes.*|compress/*|context.*|crypto/tls.*|database/sql*|encoding/*|fmt.*|io.*|io/*|log.*|log/"  \
    "*|"                                                                                                     \
    "mime/*|net.*|net/*|os.*|os/*"
#define GO_LIBRARY_FILES "*@v*|*/vendor/*"

/* Every stack of an interpreted program passes through these. */
#define INTERPRETER_LOOPS                                                                                    \
    "[script not read]|"                                                                                     \
    "_PyEval_Eval*|PyObject_Call*|PyObject_Vectorcall*|_PyObject_MakeTpCall|rb_vm_exec|execute_ex|Perl_"     \
    "runops*"

#define PACKAGE_FILES "*/site-packages/*|*/dist-packages/*|*/node_modules/*|*/vendor/*|/usr/share/php/*"
#define STANDARD_FILES "*/lib/python3*|*/lib64/python3*|<frozen *|node:*|<builtin>"

/* How the kernel sleeps, as opposed to why. */
#define KERNEL_PLUMBING                                                                                      \
    "schedule*|__schedule*|io_schedule*|context_switch|finish_task_switch*|__switch_to*|preempt_schedule*|"  \
    "__cond_resched|bit_wait*|__wait_on_bit*|out_of_line_wait_on_bit*|wait_woken|wait_for_completion*|"      \
    "__wait_for_common|wait_for_common*|do_wait_for_common|folio_wait_bit*|wait_on_page_bit*|blk_wait_io|"   \
    "blk_io_schedule|[kernel]"

static bool matches_one(const char *name, size_t length, const char *pattern, size_t size)
{
    bool any_start = pattern[0] == '*';
    bool any_end = size > any_start && pattern[size - 1] == '*';
    pattern += any_start;
    size -= any_start + any_end;
    if (size > length || (!any_start && !any_end && size != length))
        return false;
    if (any_start && any_end)
        return memmem(name, length, pattern, size);
    return memcmp(any_start ? name + length - size : name, pattern, size) == 0;
}

bool name_matches(const char *name, const char *patterns)
{
    size_t length = strlen(name);
    for (const char *end;; patterns = end + 1) {
        end = strchrnul(patterns, '|');
        if (matches_one(name, length, patterns, end - patterns))
            return true;
        if (!*end)
            return false;
    }
}

Origin frame_origin(const Frame *frame)
{
    if (!*frame->language ||
        frame->flags & (FRAME_UNNAMED | FRAME_MACHINERY | FRAME_KERNEL | FRAME_TRUNCATED))
        return ORIGIN_NATIVE;
    if (!*frame->file && g_str_equal(frame->language, "php")) /* written in C, such as PDO::query */
        return ORIGIN_STANDARD_LIBRARY;
    const char *command = strstr(frame->file, "/bin/"); /* a package's launcher, such as gunicorn */
    if (name_matches(frame->file, PACKAGE_FILES) || (command && !strpbrk(command + strlen("/bin/"), "./")))
        return ORIGIN_PACKAGE;
    return name_matches(frame->file, STANDARD_FILES) ? ORIGIN_STANDARD_LIBRARY : ORIGIN_PROGRAM;
}

bool frame_is_wrapper(const Frame *frame)
{
    if (frame->origin || frame->flags & FRAME_MACHINERY)
        return frame->origin != ORIGIN_PROGRAM;
    if (frame->flags & FRAME_KERNEL)
        return false;
    return name_matches(frame->module->name, WRAPPER_MODULES) || name_matches(frame->file, WRAPPER_FILES) ||
           name_matches(frame->function, WRAPPER_FUNCTIONS);
}

const char *frame_function_key(const Frame *frame)
{
    bool is_bare_address = frame->flags & FRAME_UNNAMED && frame->flags & FRAME_JIT;
    return is_bare_address ? frame->module->name : frame->function;
}

static bool is_go_library(const Frame *frame)
{
    return g_str_has_suffix(frame->file, ".go") && !g_str_has_prefix(frame->function, "main.") &&
           (name_matches(frame->function, GO_LIBRARY_FUNCTIONS) ||
            name_matches(frame->file, GO_LIBRARY_FILES));
}

/* A goroutine that a library has started for itself has no better frame than `stack`. */
static const Stack *past_go_libraries(const Stack *stack)
{
    for (const Stack *own = stack; own && !(own->frame->flags & FRAME_TRUNCATED); own = own->caller)
        if (!own->frame->wrapper && !is_go_library(own->frame))
            return own;
    return stack;
}

const Stack *stack_own_code(const Stack *stack)
{
    if (stack && stack->script)
        return stack->script;
    for (const Stack *own = stack; own && !(own->frame->flags & FRAME_TRUNCATED); own = own->caller)
        if (!own->frame->wrapper)
            return past_go_libraries(own);
    return stack;
}

const Stack *stack_telling_code(const Stack *stack, uint32_t frames)
{
    if (stack && stack->script)
        return stack->script;
    for (stack = stack_own_code(stack); stack && frames > 0; stack = stack->caller, frames--) {
        if (name_matches(stack->frame->function, INTERPRETER_LOOPS))
            return NULL;
        if (!stack->frame->wrapper && !(stack->frame->flags & (FRAME_UNNAMED | FRAME_TRUNCATED)))
            return stack;
    }
    return NULL;
}

const Frame *stack_library_call(const Stack *stack)
{
    const Frame *call = NULL;
    for (const Stack *own = stack_own_code(stack); stack != own; stack = stack->caller)
        call = stack->frame->flags & FRAME_MACHINERY ? call : stack->frame;
    return call;
}

bool wait_is_for_gil(const Wait *wait)
{
    return wait && wait->kind == WAIT_LOCK && name_matches(wait->resource, PYTHON_GIL);
}

bool stack_is_in_asyncio(const Stack *stack)
{
    for (; stack && stack->script; stack = stack->caller)
        if (stack->frame->origin && g_str_has_suffix(stack->frame->function, "_run_once") &&
            g_str_has_suffix(stack->frame->file, "/asyncio/base_events.py"))
            return true;
    return false;
}

bool stack_same_lines(const Stack *a, const Stack *b)
{
    for (; a && b && a != b; a = a->caller, b = b->caller)
        if (a->frame->function != b->frame->function || a->frame->line != b->frame->line ||
            a->frame->file != b->frame->file || a->frame->module->name != b->frame->module->name)
            return false;
    return a == b;
}

const Stack *kernel_stack_reason(const Stack *kernel_stack)
{
    while (kernel_stack && name_matches(kernel_stack->frame->function, KERNEL_PLUMBING))
        kernel_stack = kernel_stack->caller;
    return kernel_stack;
}

const char *kernel_wait_name(const Stack *kernel_stack, const Wait *wait)
{
    const Stack *reason = kernel_stack_reason(kernel_stack);
    return reason ? reason->frame->function : wait->wchan;
}

bool kernel_wait_is_telling(const Wait *wait)
{
    return wait->kind == WAIT_DISK || wait->kind == WAIT_PAGE_FAULT || wait->kind == WAIT_OTHER;
}

/* The bracket that closes the one at `open`, or NULL. */
static const char *closing_bracket(const char *open)
{
    char close = *open == '<' ? '>' : ')';
    int depth = 0;
    for (const char *at = open; *at; at++) {
        depth += (*at == *open) - (*at == close && !(close == '>' && at[-1] == '-'));
        if (!depth)
            return at;
    }
    return NULL;
}

char *short_function_name(const char *function)
{
    GString *name = g_string_new(NULL);
    for (const char *at = function; *at; at++) {
        /* A bracket that begins a name is part of it: "(anonymous namespace)::f", "http.(*conn).serve". */
        bool follows_name = at > function && !strchr(" .:", at[-1]) && !(*at == '<' && at[-1] == '<') &&
                            !g_str_has_suffix(name->str, "operator");
        follows_name |= g_str_has_suffix(name->str, "< "); /* "operator< <char>" */
        const char *close = follows_name && strchr("<(", *at) ? closing_bracket(at) : NULL;
        if (!close) {
            g_string_append_c(name, *at);
            continue;
        }
        if (*at == '<')
            g_string_append(name, "<>");
        at = close + (g_str_has_prefix(close, ") const") ? strlen(" const") : 0);
    }
    return g_string_free(name, FALSE);
}
