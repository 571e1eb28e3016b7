/* Names and walks the frames of V8's code: interpreted, baseline, optimised, builtins and regular
 * expressions. */
#pragma once

#include "runtime/v8/layout.h"
#include "unwind/walk/frame.h"

#define V8_REGEXP_LABEL "[regular expression]"

typedef struct V8Frames V8Frames;

V8Frames *v8_frames_new(AddressSpace *space, const V8Layout *layout);
void v8_frames_free(V8Frames *frames);

/* As InterpreterType's `walk_frame`. */
StepResult v8_frames_walk(V8Frames *frames, StackMemory *stack, const StepFrame *frame, StepFrame *caller,
                          FrameReading *reading);

/* Whether many functions have been tried, and none could be read. */
bool v8_frames_are_unreadable(const V8Frames *frames);
