/* Real processes that block, for the tests of sampler/cause/. The waiter is a process's first thread. */
#pragma once

#include "sampler/cause/common/cause.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <unistd.h>

/* For the processes of a scene, where cmocka's assertions do not work. */
#define MUST(condition) ((condition) ? (void)0 : abort())

/* Memory that the test and its processes share. */
typedef struct {
    _Atomic bool ready;
    _Atomic int step;
    _Atomic pid_t holder;
    _Atomic pid_t next_holder;
    int numbers[4];
    int variant;
    char path[256]; /* in a folder of the test's own; nothing is there at first */
} Board;

typedef struct Scene Scene;

int scene_set_up(void **state);
int scene_tear_down(void **state);

/* Defines a test that has `scene` and `board`. */
#define SCENE_TEST(name)                                                                                     \
    static void name##_in(Scene *scene, Board *board);                                                       \
    static void name(void **state)                                                                           \
    {                                                                                                        \
        name##_in(*state, scene_board(*state));                                                              \
    }                                                                                                        \
    static void name##_in(G_GNUC_UNUSED Scene *scene, G_GNUC_UNUSED Board *board)
#define scene_test(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)

Board *scene_board(Scene *scene);

typedef void Actor(Board *board);

/* Runs `actor` in a new process, and returns once it has set `ready` and then blocked. */
pid_t scene_start(Scene *scene, Actor *actor);

/* Finds and completes the cause of the thread's wait. The scene owns it, until its next look. */
const Cause *scene_look(Scene *scene, pid_t pid);

/* scene_start and scene_look. */
const Cause *scene_play(Scene *scene, Actor *actor);

/* One tick, later than any pause, on the wait of the last look. NULL if it brings nothing new. */
const Cause *scene_tick(Scene *scene);

/* Ticks until the wait of the last look has this resource and holder. */
void scene_expect_in_time(Scene *scene, const char *resource, pid_t holder_tid);

/* The descriptor of a new file at the board's path. */
int scene_open_file(const Board *board);

/* Polls, and aborts after a long deadline. Any process may use them. */
void await_blocked(pid_t tid);
void await_change(const _Atomic int *value, int from);
void await_program(pid_t pid, const char *name);

_Noreturn void sleep_forever(void);

/* Its type and peer say what its label says. */
void assert_typed_like_label(const Cause *cause);

#define assert_cause(cause, expected_kind, expected_resource, expected_holder)                               \
    do {                                                                                                     \
        const Cause *found = (cause);                                                                        \
        assert_string_equal(found->resource ?: "", expected_resource);                                       \
        assert_typed_like_label(found);                                                                      \
        assert_int_equal(found->kind, expected_kind);                                                        \
        assert_int_equal(found->holder_tid, expected_holder);                                                \
    } while (0)
