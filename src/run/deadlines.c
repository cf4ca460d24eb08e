/* Every deadline of a run follows from --timeout and --stall-timeout, here. */
#include "deadlines.h"

#include <math.h>

void rb_set_pair_deadlines(rb_pair_settings *pair, double timeout_s, double stall_s)
{
    rb_pair_deadlines *deadlines = &pair->deadlines;
    /*
     * A pair fails when nothing has arrived for this long. Nothing completes until a whole batch
     * has crossed, which at 100 Mb/s may take long.
     */
    deadlines->idle_s =
        timeout_s + fmax(0, (double)pair->size * pair->batch * pair->link.qps / 12.5e6 - 0.5);
    /* Connecting by rdma_cm crosses the same fabric, so it gets as long. */
    deadlines->connect_s = deadlines->idle_s;
    /* After a flush, the completion that tells why follows within a few scheduler ticks. */
    deadlines->find_cause_s = 0.03;

    /* A worker shows that it is alive between segments, so several must fit into a stall. */
    deadlines->segment_s = stall_s / 4;
    /* Neither the follower nor the coordinator may take a pause between samples for a fault. */
    deadlines->pause_s = fmin(deadlines->idle_s / 4, deadlines->segment_s);
    /* Asking the peer would disturb a sample, so it waits until the fabric is plainly silent. */
    deadlines->quiet_s = 0.1;
    /* Draining a deep queue over a slow link may outlast a segment, and must not look frozen. */
    deadlines->unasked_s = 1.5 * deadlines->segment_s;

    /* UC and UD lose messages. Marks go in several copies, and none takes this long to arrive. */
    deadlines->lost_marks_s = 0.25;
    /* A reply from a peer that lost its core for a time slice is late, not lost. */
    deadlines->lost_reply_least_s = 0.02;
    /* A loss must cost little, and several must fit in before the pair fails. */
    deadlines->lost_reply_most_s = fmin(0.25, deadlines->idle_s / 4);
}
