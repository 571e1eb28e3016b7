#include "runtime/php/calls.h"

#include "base/cache.h"
#include "base/clock.h"

#include <string.h>

enum {
    MAX_TEXT_LENGTH = 1024,
    MAX_LASTING_TEXTS = 8192,

    TYPE_MASK = ~0x3f0, /* all but the flags: GC_INFO is 0 in a string, and that tells it from a pointer */
    TYPE_STRING = 6,
    INTERNED_AND_PERMANENT = 0x140,

    INTERNAL_FUNCTION = 1,
    USER_FUNCTION = 2,
    EVAL_CODE = 4,

    DO_FCALL = 60,
    INCLUDE_OR_EVAL = 73,
    DO_ICALL = 129,
    DO_UCALL = 130,
    DO_FCALL_BY_NAME = 131,
    ECHO_VALUE = 136,
};

struct PhpCalls {
    const PhpProcess *process;
    GPtrArray *texts; /* of this stack */
    /* Each request puts other code at the same addresses, so only the strings that outlive requests are kept.
     * Even those go when OPcache restarts, so none is kept for more than a second. */
    Cache lasting;
    uint64_t cleared_ns;
};

PhpCalls *php_calls_new(const PhpProcess *process)
{
    PhpCalls calls = {
        .process = process,
        .texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release),
        .lasting = cache_new(MAX_LASTING_TEXTS, (GDestroyNotify)g_ref_string_release),
    };
    return g_memdup2(&calls, sizeof calls);
}

void php_calls_free(PhpCalls *calls)
{
    g_ptr_array_unref(calls->texts);
    cache_free(calls->lasting);
    g_free(calls);
}

void php_calls_begin(PhpCalls *calls, uint64_t now_ns)
{
    g_ptr_array_set_size(calls->texts, 0);
    if (now_ns - calls->cleared_ns >= NS_PER_S) {
        g_hash_table_remove_all(calls->lasting.entries);
        calls->cleared_ns = now_ns;
    }
}

static char *keep(PhpCalls *calls, char *text)
{
    g_ptr_array_add(calls->texts, text);
    return text;
}

/* As far as its first NUL, which in the name of an anonymous class comes before its place. NULL if there is
 * no string. */
static char *read_string(PhpCalls *calls, uint64_t address)
{
    char *known = cache_get(calls->lasting, address);
    if (known)
        return keep(calls, g_ref_string_acquire(known));
    const PhpProcess *process = calls->process;
    size_t start = process->layout->string_text;
    PhpRecord record;
    size_t size = php_read_record(process, address, &record);
    uint32_t type = php_field(&record, process->layout->string_type, 4);
    size_t length = MIN(php_field(&record, process->layout->string_length, 8), MAX_TEXT_LENGTH);
    if ((type & TYPE_MASK) != TYPE_STRING)
        return NULL;
    char bytes[MAX_TEXT_LENGTH + 1];
    if (start + length <= size)
        memcpy(bytes, record.bytes + start, length);
    else if (!peek_exactly(process->space, address + start, bytes, length))
        return NULL;
    bytes[length] = '\0';
    char *text = keep(calls, g_ref_string_new(bytes));
    if ((type & INTERNED_AND_PERMANENT) == INTERNED_AND_PERMANENT)
        cache_put(calls->lasting, address, g_ref_string_acquire(text));
    return text;
}

static char *read_name(PhpCalls *calls, const PhpRecord *function, bool is_fiber)
{
    const PhpLayout *layout = calls->process->layout;
    uint64_t name_address = php_field(function, layout->function_name, 8);
    uint64_t class = php_field(function, layout->function_class, 8);
    if (!name_address)
        return keep(calls, g_ref_string_new(is_fiber ? "{fiber}" : "{main}"));
    char *name = read_string(calls, name_address);
    if (!name || !class)
        return name;
    const char *class_name = read_string(calls, peek_word(calls->process->space, class + layout->class_name));
    g_autofree char *qualified = class_name ? g_strconcat(class_name, "::", name, NULL) : NULL;
    return qualified ? keep(calls, g_ref_string_new(qualified)) : NULL;
}

static void read_instruction(const PhpProcess *process, const PhpRecord *function, uint64_t address,
                             PhpCall *call)
{
    const PhpLayout *layout = process->layout;
    uint64_t offset = address - php_field(function, layout->function_instructions, 8);
    PhpRecord instruction;
    if (offset % layout->instruction_size != 0 ||
        offset / layout->instruction_size >= php_field(function, layout->function_length, 4) ||
        !php_read_record(process, address, &instruction))
        return;
    uint8_t opcode = php_field(&instruction, layout->instruction_opcode, 1);
    call->line = php_field(&instruction, layout->instruction_line, 4);
    call->stands_at_call =
        opcode == DO_FCALL || opcode == DO_ICALL || opcode == DO_UCALL || opcode == DO_FCALL_BY_NAME;
    call->stands_at_include = opcode == INCLUDE_OR_EVAL;
    call->stands_at_echo = opcode == ECHO_VALUE;
}

bool php_calls_read(PhpCalls *calls, const PhpFrame *frame, PhpCall *call)
{
    PhpRecord function;
    php_read_record(calls->process, frame->function, &function);
    uint8_t type = function.bytes[0];
    if (type != INTERNAL_FUNCTION && type != USER_FUNCTION && type != EVAL_CODE)
        return false;
    *call = (PhpCall){.is_in_c = type == INTERNAL_FUNCTION};
    call->is_fiber = call->is_in_c && !php_field(&function, calls->process->layout->function_name, 8);
    call->function = read_name(calls, &function, call->is_fiber);
    if (call->is_in_c) {
        call->file = keep(calls, g_ref_string_new(""));
    } else {
        call->file = read_string(calls, php_field(&function, calls->process->layout->function_file, 8));
        read_instruction(calls->process, &function, frame->instruction, call);
    }
    return call->function && call->file;
}
