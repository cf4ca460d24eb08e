/* Every deadline of a run. Most follow from --timeout and --stall-timeout. */
#include "deadlines.h"

#include "rdmabench/judge.h"

void rb_complete_timeouts(rb_timeouts *timeouts)
{
    if (timeouts->timeout_s <= 0)
        timeouts->timeout_s = 5;
    /* A worker sends no heartbeat while it connects, for up to a pair's timeout. */
    timeouts->stall_s =
        fmax(timeouts->stall_s > 0 ? timeouts->stall_s : 30, fmax(3 * timeouts->timeout_s, 1));
}

rb_deadlines rb_deadlines_for(rb_timeouts timeouts, uint32_t address, bool started, uint64_t cells)
{
    /* Starting takes long where many ranks share a core, or a file system is slow. */
    double stall_s = timeouts.stall_s, starting_s = started ? 0 : 120;
    /* The coordinator sends no heartbeat while it judges and writes, for up to 50 us a cell. */
    double coordinator_s = 2 * stall_s + 5e-5 * (double)cells + starting_s;
    /* To print a reason once, one rank gives up sooner: rank 0, or rank 1 if 0 is the one lost. */
    const double head_start_s = 10;
    /* Each rank on the way may hold a heartbeat back until its own. */
    double heartbeat_s = stall_s / 8 / RB_MAX(timeouts.levels, 1);
    return (rb_deadlines){
        .heartbeat_s = heartbeat_s,
        .wake_s = fmin(0.5, heartbeat_s),
        .peer_s = stall_s,
        .worker_s = stall_s + starting_s,
        .coordinator_s = coordinator_s + (address == 1 ? 0 : head_start_s),
        /* Without a persistence daemon, a driver can take tens of seconds to wake eight GPUs. */
        .gpu_s = fmin(2 * stall_s, stall_s + 60),
        .start_s = 10 * stall_s + starting_s + (address ? head_start_s : 0),
        .stuck_s = 2 * coordinator_s + 30,
        .stop_s = stall_s + 30,
        .abort_s = 10,
    };
}

uint64_t rb_retest_budget_ms(const rb_pass_options *options, bool software, uint64_t sweep_ms)
{
    /* A software device needs ten times as long for a cell, and is noisier. */
    uint64_t least_ms = software ? 180000 : 60000;
    uint64_t given_ms = (uint64_t)(options->retest_budget_s * 1e3);
    return given_ms ? given_ms : RB_MAX(least_ms, sweep_ms / 4);
}

/* A killed run has saved most of its error counts, and reading them takes a twentieth at most. */
bool rb_counters_are_due(uint64_t since_reading_ms, uint64_t since_start_ms, uint64_t reading_ms)
{
    return since_reading_ms >=
           RB_MIN(RB_MAX(RB_MAX(since_start_ms / 10, 20 * reading_ms), 300U), 30000U);
}

rb_timeouts rb_timeouts_of(rb_timeouts run, const rb_cluster *cluster, rb_pair pair, bool together)
{
    /* In a brief run, a pair has failed where in a longer one it would have frozen. */
    if (run.brief)
        run.timeout_s = fmin(run.timeout_s, rb_freeze_s(cluster, pair, together));
    return run;
}

double rb_freeze_s(const rb_cluster *cluster, rb_pair pair, bool together)
{
    bool software = rb_port_of(cluster, pair.src)->info.software ||
                    rb_port_of(cluster, pair.dst)->info.software;
    bool own_cores = cluster->workers[pair.src].placement.own_core &&
                     cluster->workers[pair.dst].placement.own_core;
    if (together && (software || !own_cores)) /* any number may be waiting for one core */
        return software ? INFINITY : RB_CROWDED_FREEZE_S;
    return software ? RB_SOFTWARE_FREEZE_S : own_cores ? RB_FREEZE_S : RB_NOISY_FREEZE_S;
}

double rb_short_freeze_s(const rb_cluster *cluster, rb_pair pair)
{
    double freeze_s = rb_freeze_s(cluster, pair, false);
    return freeze_s == RB_FREEZE_S         ? RB_SHORT_FREEZE_S
           : freeze_s == RB_NOISY_FREEZE_S ? RB_NOISY_SHORT_FREEZE_S
                                           : INFINITY;
}

void rb_set_pair_deadlines(rb_pair_settings *pair, rb_timeouts timeouts, double freeze_s,
                           bool impatient)
{
    rb_pair_deadlines *deadlines = &pair->deadlines;
    /* A pair fails when nothing has arrived for this long, beyond what its messages take. */
    deadlines->idle_s = timeouts.timeout_s;
    /* Nothing completes until a whole batch has crossed, which at 100 Mb/s may take long. */
    deadlines->slowest_s_a_byte = 1 / 12.5e6;
    deadlines->freeze_s = freeze_s;
    pair->impatient = impatient && timeouts.timeout_s > RB_TIMEOUT_IN_FREEZES * freeze_s;
    /* Connecting by rdma_cm crosses the same fabric, so it gets as long. */
    deadlines->connect_s = deadlines->idle_s;
    /* After a flush, the completion that tells why follows within a few scheduler ticks. */
    deadlines->find_cause_s = 0.03;

    /* A worker shows that it is alive, and relays, between segments, so several must fit into a
     * stall. */
    deadlines->segment_s = timeouts.stall_s / 4 / RB_MAX(timeouts.levels, 1);
    /* Neither the follower nor the coordinator may take a pause between samples for a fault. */
    deadlines->pause_s = fmin(deadlines->idle_s / 4, deadlines->segment_s);
    /* Asking the peer would disturb a sample, so it waits until the fabric is plainly silent. */
    deadlines->quiet_s = 0.1;
    /* Draining a deep queue over a slow link may outlast a segment, and must not look frozen. */
    deadlines->unasked_s = 1.5 * deadlines->segment_s;
    /* The ranks that relay a message may each be in a segment, or connecting to a dead port. */
    deadlines->relay_s = timeouts.stall_s / 2;

    /* UC and UD lose messages. Marks go in several copies, and none takes this long to arrive. */
    deadlines->lost_marks_s = 0.25;
    /* A reply from a peer that lost its core for a time slice is late, not lost. */
    deadlines->lost_reply_least_s = 0.02;
    /* A loss must cost little, and several must fit in before the pair fails. */
    deadlines->lost_reply_most_s = fmin(0.25, deadlines->idle_s / 4);
}
