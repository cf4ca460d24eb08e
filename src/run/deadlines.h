#ifndef RUN_DEADLINES_H
#define RUN_DEADLINES_H

#include "rdmabench/pair.h"

void rb_set_pair_deadlines(rb_pair_settings *pair, double timeout_s, double stall_s);

#endif
