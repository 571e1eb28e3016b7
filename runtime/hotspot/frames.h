/* Walks and names HotSpot's frames on x86-64. Compiled code keeps no frame pointer, but has frames of a fixed
 * size. The interpreter keeps one. */
#pragma once

#include "runtime/hotspot/jvm.h"
#include "unwind/walk/frame.h"

/* As InterpreterType's `walk_frame`, for an address in the code cache. */
StepResult java_frames_walk(Jvm *jvm, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                            FrameReading *reading);

typedef enum {
    JAVA_TOP_UNKNOWN,
    JAVA_TOP_BYTECODE, /* interpreted or compiled, or a stub that such code has called */
    JAVA_TOP_NATIVE,
} JavaTop;

/* What a thread's last Java frame runs. For a native method, `function` is valid until `jvm` is next used. */
JavaTop java_frames_top(Jvm *jvm, JavaAnchor anchor, const char **function);
