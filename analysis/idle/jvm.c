#include "analysis/idle/rule.h"

const Rule jvm_rules[] = {
    {"jvm-housekeeping", ROLE_IDLE, CONDITION | SLEEP | POLL | NETWORK,
     .threads = "GC Thread#*|G1 *|VM Thread|VM Periodic Tas*|C1 CompilerThre*|C2 CompilerThre*|Finalizer|"
                "Reference Handl*|Signal Dispatch*|Service Thread|Monitor Deflati*|Sweeper thread|"
                "Notification Th*|Common-Cleaner|Attach Listener"},
    {"jvm-main", ROLE_DELEGATING, CONDITION, .frames = "Threads::destroy_vm*|jni_DestroyJavaVM*"},
    {"jvm-timer", ROLE_BACKGROUND, CONDITION, .frames = "JVM_Sleep*", .test = mostly_waits_here,
     .doubt = DOUBT_ON_PATH},
    {"jvm-monitor-or-sleep", ROLE_ACTIVE, CONDITION,
     .frames = "ObjectMonitor::Enter*|ObjectMonitor::enter*|JVM_Sleep*"},
    {0},
};
