#include "analysis/idle/rule.h"

const Rule go_rules[] = {
    {"go-scheduler", ROLE_IDLE, CONDITION | SLEEP,
     .frames =
         "runtime.stopm|runtime.stoplockedm|runtime.sysmon|runtime.templateThread|os/signal.signal_recv"},
    {"go-netpoll", ROLE_IDLE, POLL, .no_flag = SENDING, .frames = "runtime.netpoll"},
    {0},
};
