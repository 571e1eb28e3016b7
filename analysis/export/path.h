/* The frames that every export shows for a row: its stack or "[no stack]", then its kernel stack or else its
 * wait channel. */
#pragma once

#include "analysis/model/registry.h"
#include "analysis/query/query.h"

typedef struct {
    const Frame **frames; /* outermost first; they live as long as the Path and the profile */
    guint depth;          /* at least 1 */
    guint user_depth;     /* the frames from here on are the kernel's */
    Registry *wait_channels;
} Path;

Path path_init(void);
void path_clear(Path *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Path, path_clear)

void path_follow(Path *path, const Row *row);

/* An item for a Registry of functions, which are told apart as the views do. */
typedef struct {
    struct {
        const char *name;
        const char *module;
    } key;
    const Frame *frame; /* the first one seen */
} Function;

static inline Function function_of(const Frame *frame)
{
    return (Function){{frame->function, frame->module->name}, frame};
}

/* Most formats have no room for an empty name. */
static inline const char *name_or_placeholder(const char *name)
{
    return *name ? name : "[unnamed]";
}
