/* Runs jobs in batches, records their cells, and puts off the jobs of ports that seem dead. */
#include "dispatch.h"

#include "rdmabench/judge.h"

void rb_dispatch_open(rb_dispatch *dispatch, rb_result *result, const rb_plan *plan,
                      const rb_executor *executor)
{
    *dispatch = (rb_dispatch){
        .result = result,
        .cluster = &result->cluster,
        .executor = executor,
        .outcomes = rb_alloc(rb_most_jobs(result, plan), sizeof *dispatch->outcomes),
        .health = rb_alloc(result->cluster.port_count, sizeof *dispatch->health),
    };
    rb_batcher_open(&dispatch->batcher, result, plan);
    RB_EACH (const rb_port, port, result->cluster.ports, result->cluster.driven_count)
        dispatch->troubled |= !port->info.active;
}

void rb_dispatch_close(rb_dispatch *dispatch)
{
    rb_batcher_close(&dispatch->batcher);
    free(dispatch->outcomes);
    free(dispatch->health);
    free(dispatch->deferred);
}

static rb_health *health_of(const rb_dispatch *dispatch, uint32_t worker)
{
    return &dispatch->health[dispatch->cluster->workers[worker].port];
}

static bool seems_dead(const rb_dispatch *dispatch, uint32_t worker)
{
    return health_of(dispatch, worker)->failures >= RB_FAILURES_TO_SEEM_DEAD;
}

static bool is_down(const rb_dispatch *dispatch, uint32_t worker)
{
    return !rb_port_of(dispatch->cluster, worker)->info.active;
}

/* A check of one host must be quick, and a port there has no other switch to be tried on. */
static bool tries_once(const rb_dispatch *dispatch)
{
    return rb_patterns[dispatch->result->pattern].own_host;
}

static void learn_health(rb_dispatch *dispatch, rb_pair pair, rb_status status)
{
    const rb_cluster *cluster = dispatch->cluster;
    const uint32_t ends[] = {cluster->workers[pair.src].port, cluster->workers[pair.dst].port};
    for (size_t i = 0; status == RB_OK && !rb_on_one_host(cluster, pair.src, pair.dst) && i < 2;
         i++)
        dispatch->health[ends[i]].reached = ends[1 - i] + 1;
    if (!(dispatch->troubled |= status != RB_OK))
        return;
    const bool excused[] = {seems_dead(dispatch, pair.dst), seems_dead(dispatch, pair.src)};
    /* Loopback never reaches the cable, and a host may refuse traffic between its own ports. */
    if (ends[0] == ends[1] ||
        (status != RB_OK && rb_on_one_host(cluster, pair.src, pair.dst) && cluster->host_count > 1))
        return;
    for (size_t i = 0; i < 2; i++) {
        rb_health *health = &dispatch->health[ends[i]];
        if (status == RB_OK) {
            *health = (rb_health){.reached = health->reached, .has_failed = health->has_failed};
        } else if (rb_status_is_silence(status) && !excused[i] &&
                   (!health->failures || health->last_partner != ends[1 - i])) {
            health->failures++;
            health->has_failed = true;
            health->last_partner = ends[1 - i];
        }
    }
}

static void add_outcome(rb_dispatch *dispatch, rb_step *step, const rb_outcome *outcome)
{
    for (int i = 0; i <= step->bidirectional; i++)
        rb_result_add_cell(dispatch->result, outcome->cells[i], &outcome->setup,
                           outcome->detail.text);
    if (dispatch->progress.phase != RB_SWEEP)
        return;
    for (size_t bin = 0; outcome->has_histogram && bin < RB_HISTOGRAM_BINS; bin++)
        step->histogram[bin] += outcome->histogram[bin];
    dispatch->progress.done++;
}

/* Adds the outcomes to the result. Consecutive jobs of one step make one round there. */
static bool record(rb_dispatch *dispatch, const rb_job *jobs, size_t count, uint32_t concurrent)
{
    const rb_executor *executor = dispatch->executor;
    rb_round round = {.phase = dispatch->progress.phase,
                      .pass = dispatch->progress.pass,
                      .plan_round = dispatch->plan_round,
                      .concurrent_pairs = concurrent,
                      .time_ms = executor->now_ms(executor->self)};
    if (count)
        rb_result_fold(dispatch->result, round.pass);
    for (size_t i = 0; i < count; i++) {
        round.step = jobs[i].step;
        if (!i || jobs[i - 1].step != round.step)
            rb_result_add_round(dispatch->result, round);
        add_outcome(dispatch, &dispatch->result->steps[round.step], &dispatch->outcomes[i]);
    }
    return !count || !executor->recorded || executor->recorded(executor->self, &dispatch->progress);
}

static bool run_batch(rb_dispatch *dispatch, const rb_job *jobs, uint32_t count, bool together)
{
    /* A port that has failed already is waited for, so that a dead one is not tried twice over. */
    bool impatient = !together;
    RB_EACH (const rb_job, job, jobs, dispatch->troubled ? count : 0)
        impatient &= !health_of(dispatch, job->pair.src)->failures &&
                     !health_of(dispatch, job->pair.dst)->failures;
    rb_batch batch = {jobs, count, together, .impatient = impatient,
                      .sweep = dispatch->progress.phase == RB_SWEEP};
    if (!rb_dispatch_try(dispatch, &batch) || !rb_follow_freezes(dispatch, &batch))
        return false;
    for (uint32_t i = 0; i < count; i++)
        learn_health(dispatch, jobs[i].pair, dispatch->outcomes[i].cells[0].status);
    return record(dispatch, jobs, count, count);
}

typedef bool worker_test(const rb_dispatch *dispatch, uint32_t worker);

/* Moves the jobs with an end that passes the test to the back, and returns how many do not. */
static size_t set_aside(const rb_dispatch *dispatch, rb_job *jobs, size_t count, worker_test *test)
{
    size_t kept = dispatch->troubled ? 0 : count;
    for (size_t i = kept; i < count; i++) {
        rb_job job = jobs[i];
        if (test(dispatch, job.pair.src) || test(dispatch, job.pair.dst))
            continue;
        jobs[i] = jobs[kept];
        jobs[kept++] = job;
    }
    return kept;
}

static bool record_untried(rb_dispatch *dispatch, const rb_job *jobs, size_t count,
                           rb_status status)
{
    worker_test *is_culprit = status == RB_PORT_DOWN ? is_down : seems_dead;
    for (size_t done = 0, some; done < count; done += some) {
        some = RB_MIN(count - done, dispatch->cluster->worker_count);
        for (size_t i = 0; i < some; i++) {
            rb_pair pair = jobs[done + i].pair;
            uint32_t culprit = is_culprit(dispatch, pair.src) ? pair.src : pair.dst;
            rb_outcome *outcome = &dispatch->outcomes[i];
            rb_outcome_blank(outcome, pair, status);
            rb_fail(&outcome->detail, "not tried: %s %s%s",
                    rb_worker_label(dispatch->cluster, culprit).text,
                    status == RB_PORT_DOWN ? "is " : "reached none of its last partners",
                    status == RB_PORT_DOWN ? rb_port_of(dispatch->cluster, culprit)->info.state
                                           : "");
        }
        if (!record(dispatch, jobs + done, some, 0))
            return false;
    }
    return true;
}

static bool drop_down_ports(rb_dispatch *dispatch, rb_job *jobs, size_t *count)
{
    size_t all = *count;
    *count = set_aside(dispatch, jobs, all, is_down);
    return record_untried(dispatch, jobs + *count, all - *count, RB_PORT_DOWN);
}

static bool run_batches(rb_dispatch *dispatch, rb_job *jobs, size_t count, bool defer)
{
    if (!drop_down_ports(dispatch, jobs, &count))
        return false;
    for (;;) {
        size_t living = defer ? set_aside(dispatch, jobs, count, seems_dead) : count;
        while (count > living)
            *RB_APPEND(dispatch->deferred, dispatch->deferred_count) = jobs[--count];
        if (!count)
            return true;
        uint32_t taken = rb_batcher_next(&dispatch->batcher, jobs, count);
        if (!run_batch(dispatch, jobs, taken, false))
            return false;
        jobs += taken;
        count -= taken;
    }
}

bool rb_dispatch_all(rb_dispatch *dispatch, rb_job *jobs, size_t count)
{
    return run_batches(dispatch, jobs, count, false);
}

bool rb_dispatch_living(rb_dispatch *dispatch, rb_job *jobs, size_t count)
{
    return run_batches(dispatch, jobs, count, true);
}

static int by_step(const void *left, const void *right)
{
    const rb_job *a = left, *b = right;
    return a->step != b->step ? (a->step > b->step) - (a->step < b->step)
                              : (a->pair.src > b->pair.src) - (a->pair.src < b->pair.src);
}

bool rb_dispatch_together(rb_dispatch *dispatch, rb_job *jobs, size_t count)
{
    if (!drop_down_ports(dispatch, jobs, &count))
        return false;
    if (rb_patterns[dispatch->result->pattern].under_load)
        qsort(jobs, count, sizeof *jobs, by_step);
    size_t living = tries_once(dispatch) || dispatch->plan_round % RB_ROUNDS_A_TRIAL ||
                            (count && rb_is_load_phase(&dispatch->result->steps[jobs->step]))
                        ? set_aside(dispatch, jobs, count, seems_dead)
                        : count;
    return record_untried(dispatch, jobs + living, count - living, RB_PORT_DEAD) &&
           (!living || run_batch(dispatch, jobs, (uint32_t)living, true));
}

static const uint64_t WORKED_BEFORE = UINT64_MAX;

/*
 * How much a job can tell about a port that seems dead. Its last good partner goes before the
 * trials, since a limited member of a partition may reach no other. Then a living one counts most.
 * The first trial takes the nearest worker, which is likely on the same switch, and the second the
 * farthest of those that have never failed. The last takes the nearest that seems dead too, since
 * their switch may be cut off from the rest.
 */
static uint64_t trial_worth(const rb_dispatch *dispatch, uint32_t worker, uint32_t partner)
{
    uint32_t distance = worker > partner ? worker - partner : partner - worker;
    uint64_t living = !seems_dead(dispatch, partner);
    if (health_of(dispatch, worker)->reached == dispatch->cluster->workers[partner].port + 1)
        return WORKED_BEFORE;
    if (health_of(dispatch, worker)->trials == RB_LAST_CHANCES - 1)
        return living || rb_on_one_host(dispatch->cluster, worker, partner) ? 0
                                                                            : UINT32_MAX - distance;
    if (!health_of(dispatch, worker)->trials)
        return living << 32 | (UINT32_MAX - distance);
    return living << 33 | (uint64_t)!health_of(dispatch, partner)->has_failed << 32 | distance;
}

/* Takes out of the deferred jobs one for each port that still has a chance. */
static size_t take_trials(rb_dispatch *dispatch, rb_job *trials)
{
    uint32_t ports = dispatch->cluster->port_count;
    RB_AUTO struct {
        uint64_t worth;
        size_t job;
    } *best = rb_alloc(ports, sizeof *best);
    for (size_t i = 0; i < 2 * dispatch->deferred_count; i++) {
        rb_pair pair = dispatch->deferred[i / 2].pair;
        uint32_t worker = i % 2 ? pair.dst : pair.src, partner = i % 2 ? pair.src : pair.dst;
        uint32_t port = dispatch->cluster->workers[worker].port;
        uint64_t worth = trial_worth(dispatch, worker, partner);
        if (seems_dead(dispatch, worker) &&
            dispatch->health[port].trials < (tries_once(dispatch) ? 1 : RB_LAST_CHANCES) &&
            worth > best[port].worth) {
            best[port].worth = worth;
            best[port].job = i / 2;
        }
    }
    RB_AUTO bool *chosen = rb_alloc(dispatch->deferred_count, sizeof *chosen);
    for (uint32_t port = 0; port < ports; port++) {
        if (!best[port].worth)
            continue;
        chosen[best[port].job] = true;
        if (best[port].worth == WORKED_BEFORE)
            dispatch->health[port].reached = 0;
        else
            dispatch->health[port].trials++;
    }
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < dispatch->deferred_count; i++)
        *(chosen[i] ? &trials[count++] : &dispatch->deferred[kept++]) = dispatch->deferred[i];
    dispatch->deferred_count = kept;

    return count;
}

static bool run_revived(rb_dispatch *dispatch)
{
    RB_AUTO rb_job *jobs = dispatch->deferred;
    size_t count = dispatch->deferred_count;
    dispatch->deferred = NULL;
    dispatch->deferred_count = 0;
    return rb_dispatch_living(dispatch, jobs, count);
}

bool rb_dispatch_deferred(rb_dispatch *dispatch)
{
    uint32_t ports = dispatch->cluster->port_count;
    RB_AUTO rb_job *trials = rb_alloc(ports, sizeof *trials);
    bool going = true;
    for (size_t count = 1; going && count;) {
        going = run_revived(dispatch);
        count = take_trials(dispatch, trials);
        going = going && rb_dispatch_all(dispatch, trials, count);
    }
    going = going &&
            record_untried(dispatch, dispatch->deferred, dispatch->deferred_count, RB_PORT_DEAD);
    dispatch->deferred_count = 0;
    for (uint32_t port = 0; !tries_once(dispatch) && port < ports; port++)
        dispatch->health[port].trials = 0;
    return going;
}
