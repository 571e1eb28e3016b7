#include "sampler/cause/child/spawn.h"

#include "sampler/cause/child/command.h"

#include <string.h>

enum {
    STACK_WORDS = 128, /* covers the C library's frames, and little of its caller's */
    MOST_WORDS = 4,    /* sh -c -- SCRIPT */
    MOST_ARGUMENTS = 64 * 1024,
    LOWEST_ADDRESS = 64 * 1024,
};

/* What posix_spawn hands to its child, as far as it matters here. */
typedef struct {
    uint64_t path;
    uint64_t exec_function;
    uint64_t file_actions;
    uint64_t attributes;
    uint64_t arguments;
    uint64_t argument_count; /* with the NULL at the end */
} SpawnRequest;

typedef char *(*Recognizer)(const Inquiry *inquiry, const uint64_t *words);

static char *search_stack(const Inquiry *inquiry, Recognizer recognize)
{
    uint64_t stack[STACK_WORDS + sizeof(SpawnRequest) / sizeof(uint64_t)] = {0};
    if (!inquiry_read(inquiry, inquiry->waiter->call->sp, stack, STACK_WORDS * sizeof *stack))
        return NULL;
    char *text = NULL;
    for (size_t i = 0; i < STACK_WORDS && !text; i++)
        text = recognize(inquiry, &stack[i]);
    return text;
}

/* `path` may be NULL, for the first argument. */
static char *text_of(const Inquiry *inquiry, const char *path, const uint64_t *pointers, size_t count)
{
    g_auto(GStrv) words = g_new0(char *, MOST_WORDS + 1);
    for (size_t i = 0; i < MIN(count, MOST_WORDS) && pointers[i]; i++)
        if (!(words[i] = inquiry_read_string(inquiry, pointers[i])))
            break;
    return words[0] ? command_text(path ? path : words[0], words) : NULL;
}

static char *recognize_request(const Inquiry *inquiry, const uint64_t *words)
{
    SpawnRequest request;
    memcpy(&request, words, sizeof request);
    if (request.argument_count < 2 || request.argument_count > MOST_ARGUMENTS ||
        MIN(request.path, MIN(request.exec_function, request.arguments)) < LOWEST_ADDRESS)
        return NULL;

    uint64_t pointers[MOST_WORDS], last[2];
    size_t count = MIN(request.argument_count, MOST_WORDS);
    uint64_t end = request.arguments + request.argument_count * sizeof(uint64_t);
    AddressSpace *space = inquiry->waiter->space;
    if (!inquiry_read(inquiry, end - sizeof last, last, sizeof last) || !last[0] || last[1] ||
        !inquiry_read(inquiry, request.arguments, pointers, count * sizeof *pointers) ||
        address_space_locate(space, request.exec_function).module !=
            address_space_locate(space, inquiry->waiter->call->pc).module)
        return NULL;
    g_autofree char *path = inquiry_read_string(inquiry, request.path);
    return path && path[0] ? text_of(inquiry, path, pointers, count) : NULL;
}

static bool points_to(const Inquiry *inquiry, uint64_t address, const char text[3])
{
    char found[3];
    return inquiry_read(inquiry, address, found, sizeof found) && memcmp(found, text, sizeof found) == 0;
}

static char *recognize_shell_arguments(const Inquiry *inquiry, const uint64_t *words)
{
    /* The two constants lie close together, which spares reading through every other word. */
    bool plausible = words[0] != words[1] && MIN(words[0], words[1]) >= LOWEST_ADDRESS &&
                     MAX(words[0], words[1]) - MIN(words[0], words[1]) < LOWEST_ADDRESS && words[2] &&
                     (!words[3] || !words[4]);
    if (!plausible || !points_to(inquiry, words[1], "-c") || !points_to(inquiry, words[0], "sh"))
        return NULL;
    return text_of(inquiry, NULL, words, MOST_WORDS);
}

char *spawn_command(const Inquiry *inquiry)
{
    return search_stack(inquiry, recognize_request);
}

char *spawn_system_command(const Inquiry *inquiry)
{
    return search_stack(inquiry, recognize_shell_arguments);
}
