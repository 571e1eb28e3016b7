#include "sampler/count/planting.h"

const char planting_return_address[] = "%x30";
