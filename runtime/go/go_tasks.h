/* Reads parked goroutines. Its `state` is a GoProgram. */
#pragma once

#include "unwind/target/task_reader.h"

extern const TaskReaderType go_tasks;
