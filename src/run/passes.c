/* Goes through the steps round by round, then retests, and for a soak begins again. */
#include "deadlines.h"
#include "dispatch.h"

#include "rdmabench/judge.h"

typedef struct {
    rb_dispatch dispatch;
    const rb_plan *plan;
    const rb_pass_options *options;
    uint32_t *island; /* by worker */
    rb_job *jobs;     /* room for a round's */
    uint64_t retest_until_ms, started_ms, counted_ms, counting_ms;
    bool going, surveyed;
} passes;

static uint64_t now_ms(const passes *run)
{
    return run->dispatch.executor->now_ms(run->dispatch.executor->self);
}

/* Pairs recur between rounds that run together, so those are told apart by their round. */
static size_t bit_of(const rb_rounds *rounds, uint32_t round, rb_pair pair)
{
    return (size_t)(rounds->together ? round : pair.dst) * rounds->result->cluster.worker_count +
           pair.src;
}

/*
 * A bit for each job of the step that the result holds already, from the run that is resumed.
 * A host's error, such as a lack of memory, may have been put right since.
 */
static uint8_t *find_done(const rb_rounds *rounds, uint32_t pass)
{
    const rb_result *result = rounds->result;
    const rb_step *step = &result->steps[rounds->step];
    size_t rows = rounds->together ? rounds->count : result->cluster.worker_count;
    uint8_t *done = rb_alloc(rows * result->cluster.worker_count / 8 + 1, 1);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        const rb_round *round = &result->rounds[cell->round];
        size_t bit = bit_of(rounds, round->plan_round, (rb_pair){cell->src, cell->dst});
        if (round->phase == RB_SWEEP && round->pass == pass && cell->status != RB_HOST_ERROR &&
            bit < rows * result->cluster.worker_count)
            rb_set_bit(done, bit);
    }
    return done;
}

static bool sweep_round(passes *run, const rb_rounds *rounds, uint32_t round, const uint8_t *done)
{
    uint32_t planned = rb_rounds_jobs(rounds, round, run->jobs), count = 0;
    bool anything = false;
    for (uint32_t i = 0; i < planned; i++) {
        size_t bit = bit_of(rounds, round, run->jobs[i].pair);
        if (rb_has_bit(done, bit))
            continue;
        anything |= run->jobs[i].step == rounds->step; /* a load alone measures nothing */
        run->jobs[count++] = run->jobs[i];
    }
    count = anything ? count : 0;
    run->dispatch.progress.done += planned - count;
    run->dispatch.plan_round = round;
    return (rounds->together ? rb_dispatch_together : rb_dispatch_living)(&run->dispatch, run->jobs,
                                                                          count);
}

static void count_errors(passes *run, rb_counting counting)
{
    const rb_executor *executor = run->dispatch.executor;
    uint64_t began_ms = now_ms(run);
    run->going =
        run->going && (!executor->count_errors || executor->count_errors(executor->self, counting));
    run->counted_ms = now_ms(run);
    run->counting_ms = run->counted_ms - began_ms;
}

static void sweep_step(passes *run, uint32_t step)
{
    rb_rounds rounds;
    rb_rounds_open(&rounds, run->dispatch.result, run->plan, run->island, step);
    RB_AUTO uint8_t *done = find_done(&rounds, run->dispatch.progress.pass);
    run->dispatch.progress.step = step;
    bool incast = rounds.count && run->dispatch.result->steps[step].role == RB_INCAST_LOAD;
    if (incast)
        count_errors(run, RB_COUNT_ALL);
    for (uint32_t round = 0; run->going && round < rounds.count; round++) {
        run->going = sweep_round(run, &rounds, round, done);
        if (!incast && rb_counters_are_due(now_ms(run) - run->counted_ms,
                                           now_ms(run) - run->started_ms, run->counting_ms))
            count_errors(run, RB_COUNT_ALL);
    }
    if (incast)
        count_errors(run, RB_COUNT_INCAST);
    run->going = run->going && rb_dispatch_deferred(&run->dispatch);
    rb_rounds_close(&rounds);
}

static bool measure_again(void *context, uint32_t step, const rb_pair *pairs, uint32_t count)
{
    passes *run = context;
    if (!run->going || now_ms(run) >= run->retest_until_ms)
        return false;
    for (uint32_t i = 0; i < count; i++)
        run->jobs[i] = (rb_job){step, pairs[i]};
    run->dispatch.progress.step = step;
    run->going = rb_dispatch_all(&run->dispatch, run->jobs, count);
    return run->going;
}

static bool load_again(void *context, uint32_t step, const rb_pair *pairs, uint32_t count)
{
    passes *run = context;
    bool incast = run->dispatch.result->steps[step].role == RB_INCAST_LOAD;
    if (!run->going || now_ms(run) >= run->retest_until_ms)
        return false;
    for (uint32_t i = 0; i < count; i++)
        run->jobs[i] = (rb_job){step, pairs[i]};
    run->dispatch.progress.step = step;
    if (incast)
        count_errors(run, RB_COUNT_ALL);
    run->going = run->going && rb_dispatch_together(&run->dispatch, run->jobs, count);
    if (incast)
        count_errors(run, RB_COUNT_INCAST);
    return run->going;
}

static void retest(passes *run, uint64_t sweep_ms)
{
    bool software = run->dispatch.cluster->ports[0].info.software;
    uint64_t budget_ms = rb_retest_budget_ms(run->options, software, sweep_ms);
    run->retest_until_ms = now_ms(run) + budget_ms;
    run->dispatch.progress.phase = RB_RETEST;
    run->dispatch.plan_round = 0;
    rb_retest(run->dispatch.result, measure_again, load_again, run);
    /* It has a budget of its own, since a bad path can use up the retests'. */
    if (run->going && !run->surveyed)
        run->going = rb_survey_labels(&run->dispatch, run->plan, now_ms(run) + budget_ms);
    run->surveyed = true;
}

/* A sparse pattern may leave a port out, or keep it within its host, where no cable is tested. */
static void note_left_out(const passes *run, const rb_step *step)
{
    rb_result *result = run->dispatch.result;
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO bool *accounted = rb_alloc(cluster->port_count, sizeof *accounted);
    bool must_cross = cluster->host_count > 1 && !rb_step_runs_together(result, step);
    uint32_t count = 0;
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        if (must_cross && rb_on_one_host(cluster, cell->src, cell->dst))
            continue;
        const uint32_t ends[] = {cluster->workers[cell->src].port,
                                 cluster->workers[cell->dst].port};
        RB_EACH (const uint32_t, port, ends, RB_COUNT(ends)) {
            count += !accounted[*port];
            accounted[*port] = true;
        }
        if (count == cluster->driven_count)
            return;
    }
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_UNPAIRED && note->endpoint != RB_NONE)
            accounted[rb_endpoint_port(cluster, note->endpoint)] = true;
    rb_label words = rb_label_of(
        "no round of the pattern included it%s in %s; raise --rounds, or measure all pairs",
        must_cross ? " with another host" : "", step->test);
    for (uint32_t port = 0; port < cluster->driven_count; port++)
        if (!accounted[port])
            rb_result_add_note(result, RB_NOTE_UNPAIRED, cluster->ports[port].worker, now_ms(run),
                               words.text);
}

static void note_once(const passes *run, rb_note_kind kind, uint32_t endpoint, char *text)
{
    rb_result_note_once(run->dispatch.result,
                        &(rb_note){kind, endpoint, now_ms(run), .text = text});
}

static void note_islands(const passes *run)
{
    const rb_cluster *cluster = run->dispatch.cluster;
    RB_AUTO uint32_t *size = rb_alloc(cluster->worker_count, sizeof *size);
    bool several_rails = false;
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        size[run->island[worker]]++;
        several_rails |= rb_port_of(cluster, worker)->rail != cluster->ports[0].rail;
    }
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++)
        if (size[worker] == 1 &&
            (cluster->host_count > 1 || rb_port_of(cluster, worker)->info.active))
            note_once(run, RB_NOTE_UNPAIRED, worker,
                      "no other rank is on a port that it can be paired with");
    if (run->plan->rails_within && several_rails && !cluster->switchless)
        note_once(run, RB_NOTE_NARROWED, RB_NONE,
                  "only pairs within a rail were measured, so spine links may be untested");
}

static void sweep_steps(passes *run, bool gpu, bool plain, bool load)
{
    const rb_result *result = run->dispatch.result;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        if (!run->going || step->gpu != gpu || !(rb_is_load_phase(step) ? load : plain))
            continue;
        sweep_step(run, (uint32_t)(step - result->steps));
        if (run->going && !run->dispatch.progress.pass && !rb_patterns[result->pattern].chosen &&
            !rb_is_load(step))
            note_left_out(run, step);
    }
}

static void run_pass(passes *run, bool plain, bool load)
{
    uint64_t start_ms = now_ms(run);
    run->dispatch.progress.phase = RB_SWEEP;
    run->dispatch.progress.done = 0;
    /* GPU memory goes first, so that a port which fails midway cannot look like its GPU's fault. */
    sweep_steps(run, true, plain, load);
    sweep_steps(run, false, plain, load);
    if (run->going && !run->options->no_retest)
        retest(run, now_ms(run) - start_ms);
    count_errors(run, RB_COUNT_ALL);
}

bool rb_run_passes(rb_result *result, const rb_plan *plan, const rb_pass_options *options,
                   const rb_executor *executor)
{
    passes run = {.plan = plan,
                  .options = options,
                  .island = rb_find_islands(&result->cluster, plan),
                  .jobs = rb_alloc(rb_most_jobs(result, plan), sizeof *run.jobs)};
    rb_dispatch_open(&run.dispatch, result, plan, executor);
    rb_progress *progress = &run.dispatch.progress;
    run.going = true;
    run.started_ms = run.counted_ms = now_ms(&run);
    if (!rb_patterns[result->pattern].chosen)
        note_islands(&run);
    for (uint32_t step = 0; step < result->step_count; step++)
        progress->total += rb_count_work(result, plan, run.island, step, NULL).jobs;

    /* A soak must be unbroken to count, so a resumed one goes on for its whole time again. */
    uint64_t until_ms = now_ms(&run) + (uint64_t)(options->soak_s * 1e3);
    progress->pass = result->round_count ? result->rounds[result->round_count - 1].pass : 0;
    while (run.going) {
        run_pass(&run, true, options->soak_s <= 0);
        if (!run.going || now_ms(&run) >= until_ms || !progress->total)
            break;
        progress->pass++;
    }
    /* A freeze under load cannot be traced to one end, so a soak loads once, at its end. */
    if (run.going && options->soak_s > 0 && rb_has_load_phases(result))
        run_pass(&run, false, true);
    rb_dispatch_close(&run.dispatch);
    free(run.jobs);
    free(run.island);
    return run.going;
}
