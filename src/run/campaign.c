#include "pattern.h"
#include "reach.h"

#include "rdmabench/judge.h"

#include <stdlib.h>

enum {
    COUNT_EVERY_MS = 30000 /* so that a run that is killed has most of its error counts */
};

typedef struct {
    rb_dispatch dispatch;
    const rb_plan *plan;
    uint32_t *group;
    rb_job *jobs; /* room for one a rank */
    uint64_t retest_until_ms, counted_ms;
    bool going;
} campaign;

static uint64_t now_ms(const campaign *run)
{
    return run->dispatch.executor->now_ms(run->dispatch.executor->self);
}

/* Pairs recur between rounds that run together, so those are told apart by their round. */
static size_t bit_of(const rb_rounds *rounds, uint32_t round, rb_pair pair)
{
    return (size_t)(rounds->together ? round : pair.dst) * rounds->result->rank_count + pair.src;
}

/* A bit for each job of the step that the result holds already, from the run that is resumed. */
static uint8_t *find_done(const rb_rounds *rounds, uint32_t pass)
{
    const rb_result *result = rounds->result;
    const rb_step *step = &result->steps[rounds->step];
    size_t rows = rounds->together ? rounds->rounds : result->rank_count;
    uint8_t *done = rb_alloc(rows * result->rank_count / 8 + 1, 1);
    for (size_t i = 0; i < step->cell_count; i++) {
        const rb_cell *cell = &step->cells[i];
        const rb_round *round = &result->rounds[cell->round];
        size_t bit = bit_of(rounds, round->plan_round, (rb_pair){cell->src, cell->dst});
        if (round->phase == RB_SWEEP && round->pass == pass && bit < rows * result->rank_count)
            done[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    return done;
}

static bool sweep_round(campaign *run, const rb_rounds *rounds, uint32_t round, const uint8_t *done)
{
    uint32_t planned = rb_rounds_jobs(rounds, round, run->jobs), count = 0;
    bool anything = false;
    for (uint32_t i = 0; i < planned; i++) {
        size_t bit = bit_of(rounds, round, run->jobs[i].pair);
        if (done[bit / 8] >> bit % 8 & 1)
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

static void count_errors(campaign *run, bool keep)
{
    const rb_executor *executor = run->dispatch.executor;
    run->going =
        run->going && (!executor->count_errors || executor->count_errors(executor->self, keep));
    run->counted_ms = now_ms(run);
}

static void sweep_step(campaign *run, uint32_t step)
{
    rb_rounds rounds;
    rb_rounds_open(&rounds, run->dispatch.result, run->plan, run->group, step);
    uint8_t *done = find_done(&rounds, run->dispatch.progress.pass);
    run->dispatch.progress.step = step;
    for (uint32_t round = 0; run->going && round < rounds.rounds; round++) {
        run->going = sweep_round(run, &rounds, round, done);
        if (now_ms(run) - run->counted_ms >= COUNT_EVERY_MS)
            count_errors(run, true);
    }
    run->going = run->going && rb_dispatch_deferred(&run->dispatch);
    free(done);
    rb_rounds_close(&rounds);
}

static bool measure_again(void *context, uint32_t step, const rb_pair *pairs, uint32_t count)
{
    campaign *run = context;
    if (!run->going || now_ms(run) >= run->retest_until_ms)
        return false;
    for (uint32_t i = 0; i < count; i++)
        run->jobs[i] = (rb_job){step, pairs[i]};
    run->dispatch.progress.step = step;
    run->going = rb_dispatch_all(&run->dispatch, run->jobs, count);
    return run->going;
}

static void retest(campaign *run, uint64_t sweep_ms)
{
    /* A software device needs ten times as long for a cell, and is noisier. */
    uint64_t least_ms = run->dispatch.result->endpoints[0].port.software ? 180000 : 60000;
    uint64_t given_ms = (uint64_t)(run->plan->retest_budget_s * 1e3);
    run->retest_until_ms = now_ms(run) + (given_ms ? given_ms : RB_MAX(least_ms, sweep_ms / 4));
    run->dispatch.progress.phase = RB_RETEST;
    run->dispatch.plan_round = 0;
    rb_retest(run->dispatch.result, measure_again, run);
}

/* A sparse pattern may leave a port out, or keep it within its host, where no cable is tested. */
static void note_left_out(const campaign *run, const rb_step *step)
{
    rb_result *result = run->dispatch.result;
    const rb_endpoint *ends = result->endpoints;
    bool *accounted = rb_alloc(result->endpoint_count, sizeof *accounted);
    bool must_cross = run->dispatch.several_hosts && !rb_step_runs_together(result, step);
    RB_EACH (const rb_cell, cell, step->cells, step->cell_count)
        if (!must_cross || ends[cell->src].host_index != ends[cell->dst].host_index)
            accounted[ends[cell->src].speaker] = accounted[ends[cell->dst].speaker] = true;
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_UNPAIRED && note->endpoint != RB_NONE)
            accounted[note->endpoint] = true;
    rb_error words;
    rb_fail(&words,
            "no round of the pattern included it%s in %s; raise --rounds, or measure all pairs",
            must_cross ? " with another host" : "", step->test);
    for (uint32_t rank = 0; rank < result->rank_count; rank++)
        if (ends[rank].speaker == rank && !accounted[rank])
            rb_result_add_note(result, RB_NOTE_UNPAIRED, rank, now_ms(run), words.text);
    free(accounted);
}

static void run_pass(campaign *run)
{
    const rb_result *result = run->dispatch.result;
    uint64_t start_ms = now_ms(run);
    run->dispatch.progress.phase = RB_SWEEP;
    run->dispatch.progress.done = 0;
    for (uint32_t step = 0; run->going && step < result->step_count; step++) {
        sweep_step(run, step);
        if (run->going && !run->dispatch.progress.pass && result->pattern != RB_LISTED_PAIRS &&
            result->steps[step].role != RB_LOAD)
            note_left_out(run, &result->steps[step]);
    }
    if (run->going && !run->plan->no_retest)
        retest(run, now_ms(run) - start_ms);
    count_errors(run, true);
}

static rb_workload count_work(const rb_result *result, const rb_plan *plan, const uint32_t *group,
                              uint32_t step, rb_batcher *batcher)
{
    rb_workload work = {0};
    rb_job *jobs = rb_alloc(result->rank_count, sizeof *jobs);
    rb_rounds rounds;
    rb_rounds_open(&rounds, result, plan, group, step);
    for (uint32_t round = 0; round < rounds.rounds; round++) {
        uint32_t count = rb_rounds_jobs(&rounds, round, jobs);
        work.jobs += count;
        for (uint32_t done = 0; batcher && done < count; work.batches++)
            done += rounds.together ? count : rb_batcher_next(batcher, jobs + done, count - done);
    }
    rb_rounds_close(&rounds);
    free(jobs);
    return work;
}

rb_workload rb_campaign_workload(const rb_result *result, const rb_plan *plan, uint32_t step)
{
    rb_batcher batcher;
    rb_batcher_open(&batcher, result, plan);
    uint32_t *group = rb_reach_groups(result, plan);
    rb_workload work = count_work(result, plan, group, step, &batcher);
    free(group);
    rb_batcher_close(&batcher);
    return work;
}

bool rb_campaign_run(rb_result *result, const rb_plan *plan, const rb_executor *executor)
{
    campaign run = {.plan = plan,
                    .group = rb_reach_groups(result, plan),
                    .jobs = rb_alloc(result->rank_count, sizeof *run.jobs)};
    rb_dispatch_open(&run.dispatch, result, plan, executor);
    rb_progress *progress = &run.dispatch.progress;
    run.going = rb_reach_probe(&run.dispatch, plan, run.group);
    run.counted_ms = now_ms(&run);
    if (*run.dispatch.probe_failure.text) /* as it must between rails that are apart */
        count_errors(&run, false);
    for (uint32_t step = 0; step < result->step_count; step++)
        progress->total += count_work(result, plan, run.group, step, NULL).jobs;

    /* A soak must be unbroken to count, so a resumed one goes on for its whole time again. */
    uint64_t until_ms = now_ms(&run) + (uint64_t)(plan->soak_s * 1e3);
    progress->pass = result->round_count ? result->rounds[result->round_count - 1].pass : 0;
    while (run.going) {
        run_pass(&run);
        if (!run.going || now_ms(&run) >= until_ms || !progress->total)
            break;
        progress->pass++;
    }
    rb_dispatch_close(&run.dispatch);
    free(run.jobs);
    free(run.group);
    return run.going;
}
