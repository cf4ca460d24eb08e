/* Every deadline of a run follows from --timeout and --stall-timeout, here. */
#include "deadlines.h"

#include <math.h>

void rb_set_pair_deadlines(rb_pair_settings *pair, double timeout_s, double stall_s)
{
    pair->segment_s = stall_s / 4;
    /* Nothing completes until a whole batch has crossed, which at 100 Mb/s may take long. */
    pair->link.timeout_s =
        timeout_s + fmax(0, (double)pair->size * pair->batch * pair->link.qps / 12.5e6 - 0.5);
}
