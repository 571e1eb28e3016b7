#include "sampler/count/planting.h"

const char planting_return_address[] = "$stack0";
