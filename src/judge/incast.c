/* Weighs the incasts of an acceptance run, and repeats those that fell short, each by itself. */
#include "check.h"
#include "load.h"

/* A job waits for its slowest flow. */
static double share_of(const rb_incast *incast)
{
    double gbit_s = incast->starves ? incast->senders * incast->slowest_gbit_s : incast->gbit_s;
    return incast->failed ? 0 : gbit_s / incast->expected_gbit_s;
}

static bool is_short(const rb_incast *incast)
{
    return share_of(incast) < RB_COLLAPSED_SHARE;
}

static bool has_lost_packets(const rb_result *result)
{
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_INCAST_COUNTER &&
            rb_counter_kind_of(note->name) == RB_COUNTS_LOSS)
            return true;
    return false;
}

/*
 * By target, for the caller to free: the most that the sender which was retested by itself has ever
 * delivered to it; or 0.
 */
static float *find_single_rates(const rb_result *result, const rb_step *incast)
{
    float *rates = rb_alloc(result->cluster.worker_count, sizeof *rates);
    RB_AUTO uint32_t *sender = rb_alloc(result->cluster.worker_count, sizeof *sender);
    bool any = false;
    RB_EACH_CELL (cell, incast, RB_MEMBER(gbit_s)) {
        if (result->rounds[cell->round].concurrent_pairs == 1 && cell->gbit_s > rates[cell->dst]) {
            rates[cell->dst] = cell->gbit_s;
            sender[cell->dst] = cell->src;
            any = true;
        }
    }
    RB_EACH (const rb_step, step, result->steps, any ? result->step_count : 0)
        RB_EACH_CELL_FROM (cell, step, RB_MEMBER(gbit_s), 0,
                           rb_is_alone_like(step, incast) ? step->cell_count : 0)
            if (rates[cell->dst] > 0 && sender[cell->dst] == cell->src)
                rates[cell->dst] = fmaxf(rates[cell->dst], cell->gbit_s);
    return rates;
}

/* Returns those of two senders or more, in the order of their rounds. The caller frees them. */
static rb_incast *list_incasts(const rb_context *context, const rb_judgement *judgement,
                               uint32_t index, size_t *count)
{
    const rb_step *step = &context->result->steps[index];
    RB_AUTO rb_alone *alone = rb_find_rates_alone(context->result, step);
    RB_AUTO size_t *latest = rb_alloc(context->cluster->worker_count, sizeof *latest); /* from 1 */
    rb_incast *incasts = NULL;
    size_t all = 0;
    RB_EACH_CELL (cell, step, RB_MEMBER(gbit_s)) {
        uint32_t from = rb_port_index(context, cell->src), to = rb_port_index(context, cell->dst);
        bool failed = cell->status == RB_TIMEOUT || cell->status == RB_UNREACHABLE;
        if (!(failed || (cell->status == RB_OK && cell->gbit_s >= 0)) ||
            !(alone[from].sent > 0 && alone[to].received > 0) ||
            (judgement && (rb_failure_of(judgement, from) || rb_failure_of(judgement, to))))
            continue;
        if (!latest[cell->dst] || incasts[latest[cell->dst] - 1].round != cell->round) {
            *RB_APPEND(incasts, all) =
                (rb_incast){cell->round, .target = cell->dst, .slowest_gbit_s = INFINITY};
            latest[cell->dst] = all;
        }
        rb_incast *own = &incasts[latest[cell->dst] - 1];
        own->senders++;
        if (!failed && alone[from].sent > alone[to].received / 2)
            own->slowest_gbit_s = fmin(own->slowest_gbit_s, cell->gbit_s);
        own->failed |= failed;
        own->gbit_s += failed ? 0 : cell->gbit_s;
        /* The senders may share a link that carries no more than one of them. */
        own->expected_gbit_s =
            fmin(fmax(own->expected_gbit_s, alone[from].sent), alone[to].received);
    }
    *count = 0;
    RB_AUTO float *single = find_single_rates(context->result, step);
    /* Without loss, unequal shares are only those that switches give to their ports. */
    bool lost = has_lost_packets(context->result);
    RB_EACH (rb_incast, own, incasts, all) {
        if (single[own->target] > 0)
            own->expected_gbit_s = fmin(own->expected_gbit_s, single[own->target]);
        own->starves =
            lost && own->senders * own->slowest_gbit_s < RB_LOCKED_OUT_SHARE * own->expected_gbit_s;
        if (own->senders > 1)
            incasts[(*count)++] = *own;
    }
    return incasts;
}

rb_incasts rb_weigh_incasts(const rb_context *context, const rb_judgement *judgement)
{
    rb_incasts sum = {0};
    uint32_t step = rb_find_load_phase(context->result, RB_INCAST_LOAD);
    size_t count = 0;
    RB_AUTO rb_incast *incasts =
        step == RB_NONE ? NULL : list_incasts(context, judgement, step, &count);
    RB_AUTO uint32_t *retests =
        rb_alloc(context->cluster->worker_count, sizeof *retests); /* by target */
    rb_incast best = {0};
    RB_EACH (const rb_incast, own, incasts, count) {
        if (context->result->rounds[own->round].phase == RB_SWEEP)
            continue;
        best =
            !retests[own->target]++ || own->target != best.target || share_of(own) > share_of(&best)
                ? *own
                : best;
        if (retests[own->target] == RB_INCAST_RETESTS && is_short(&best))
            sum.collapse = best;
    }
    RB_EACH (const rb_incast, own, incasts, count) {
        sum.most_senders = RB_MAX(sum.most_senders, own->senders);
        if (retests[own->target] < RB_INCAST_RETESTS && is_short(own) &&
            (!sum.worst.senders || share_of(own) < share_of(&sum.worst)))
            sum.worst = *own;
    }
    return sum;
}

/* Before and after, its best sender runs by itself, to show what the way to the target carries. */
static bool repeat(const rb_context *context, const rb_incast *incast, rb_measure_fn *load,
                   void *caller)
{
    const rb_round round = context->result->rounds[incast->round];
    RB_AUTO rb_pair *pairs = NULL;
    uint32_t count = 0, best = 0;
    float best_gbit_s = 0, best_able = 0;
    RB_EACH_CELL_FROM (cell, &context->result->steps[round.step], RB_MEMBER(gbit_s),
                       round.first_cell, round.cell_count) {
        float able = context->able_gbit_s[rb_port_index(context, cell->src)];
        if (cell->dst != incast->target)
            continue;
        if (able > best_able || (able == best_able && cell->gbit_s > best_gbit_s)) {
            best = count;
            best_able = able;
            best_gbit_s = fmaxf(cell->gbit_s, 0);
        }
        *RB_APPEND(pairs, count) = (rb_pair){cell->src, cell->dst};
    }
    bool going = load(caller, round.step, pairs + best, 1);
    for (uint32_t i = 0; going && i < RB_INCAST_RETESTS; i++)
        going = load(caller, round.step, pairs, count);
    return going && load(caller, round.step, pairs + best, 1);
}

void rb_retest_incast(const rb_context *context, rb_measure_fn *load, void *caller)
{
    for (uint32_t tried = 0; tried < RB_MOST_LOADED_ALONE; tried++) {
        rb_incasts sum = rb_weigh_incasts(context, NULL);
        if (!sum.worst.senders || sum.collapse.senders ||
            !repeat(context, &sum.worst, load, caller))
            return;
    }
}
