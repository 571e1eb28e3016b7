#include "sampler/naming/task_look.h"

static void waiters_clear(void *waiters)
{
    cause_clear(&((TaskWaiters *)waiters)->cause);
}

static void place_free(void *data)
{
    TaskPlace *place = data;
    call_stack_unref(place->stack);
    script_stack_unref(place->script);
    call_stack_unref(place->creator);
    g_free(place->reason);
    g_array_unref(place->waiters);
    g_free(place);
}

TaskLook *task_look_new(void)
{
    TaskLook *look = g_new0(TaskLook, 1);
    look->places = g_ptr_array_new_with_free_func(place_free);
    return look;
}

void task_look_free(TaskLook *look)
{
    if (!look)
        return;
    g_ptr_array_unref(look->places);
    g_free(look);
}

TaskPlace *task_look_add_place(TaskLook *look)
{
    TaskPlace *place = g_new0(TaskPlace, 1);
    place->waiters = g_array_new(false, false, sizeof(TaskWaiters));
    g_array_set_clear_func(place->waiters, waiters_clear);
    g_ptr_array_add(look->places, place);
    return place;
}

size_t task_look_size(const TaskLook *look)
{
    size_t size = sizeof *look;
    for (guint i = 0; i < look->places->len; i++) {
        const TaskPlace *place = look->places->pdata[i];
        size += sizeof *place + place->waiters->len * sizeof(TaskWaiters) +
                place->stack->count * sizeof(BacktraceFrame) +
                (place->script ? place->script->count * sizeof(ScriptFrame) : 0);
    }
    return size;
}
