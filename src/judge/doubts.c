/* Accounts for the bad readings that were neither blamed on anything nor cleared by a retest. */
#include "check.h"

/* Enough pairs have recovered to show collisions, and from about as poor a reading as this. */
static bool looks_like_a_collision(const rb_matrix *matrix, const rb_edge *edge)
{
    double ratio = edge->value / matrix->worst_recovered;
    return matrix->recovered >= RB_RECOVERIES_FOR_COLLISIONS &&
           (matrix->check->quantity == RB_OF_RATE ? ratio > 1 / RB_COLLISION_FACTOR
                                                  : ratio < RB_COLLISION_FACTOR);
}

void rb_weigh_doubts(const rb_matrix *matrix, const rb_doubts *doubts, rb_step_doubts *sum)
{
    const rb_check *check = matrix->check;
    /* Busy hosts pause any pair now and then, but hardly every pair of a port or a link. */
    bool passing = check->pause && !doubts->held &&
                   !(check->id == RB_CHECK_TAIL && doubts->suspected && !matrix->context->software);
    sum->pauses += passing ? doubts->doubted : 0;
    if (passing || check->sticky)
        return;
    if (check->quantity != RB_OF_CONTACT)
        sum->recovered = RB_MAX(sum->recovered, matrix->recovered);
    sum->predicted = RB_MAX(sum->predicted, matrix->predicted);
    sum->slight = RB_MAX(sum->slight, doubts->slight);
    sum->slight_port = sum->slight_port ? sum->slight_port : doubts->slight_port;
    /* Bad pairs without an edge are explained only if all of the sample's bad ones were blamed. */
    uint64_t doubted =
        doubts->doubted +
        (doubts->doubted || matrix->recovered || matrix->predicted ? matrix->unsampled_bad : 0);
    if (!doubted)
        return;
    const rb_edge *worst =
        doubts->doubted ? &matrix->edges[doubts->worst_doubt] : &matrix->worst_unsampled;
    bool on_purpose = rb_step_runs_together(matrix->context->result, matrix->step);
    /* A limit that the user set is a contract: a likely collision does not show that it is met. */
    bool collided = check->quantity != RB_OF_CONTACT && rb_step_collides(matrix->step) &&
                    !doubts->suspected && !doubts->disturbed && !matrix->binds &&
                    (on_purpose || (!doubts->doubted && matrix->predicted) ||
                     looks_like_a_collision(matrix, worst));
    if (sum->open.count && (collided != sum->collided ? collided : doubted <= sum->open.count))
        return;
    sum->open =
        (rb_open_pairs){doubted, matrix->step_index,
                        doubts->doubted ? rb_index_in_step(matrix, worst->cell) : worst->cell};
    sum->collided = collided;
}

void rb_add_doubts(rb_judging *work, const rb_step_doubts *sum)
{
    rb_open_pairs *all = sum->collided ? &work->collided : &work->unsettled;
    work->recovered += sum->recovered;
    work->predicted += sum->predicted;
    work->pauses += sum->pauses;
    work->slight += sum->slight;
    work->slight_port = sum->slight_port ? sum->slight_port : work->slight_port;
    if (all->count)
        all->count += sum->open.count;
    else
        *all = sum->open;
}

void rb_report_doubts(const rb_judging *work)
{
    rb_judgement *judgement = work->judgement;
    if (work->recovered)
        rb_add_sentence(&judgement->remarks,
                        "%" PRIu64 " poor reading%s did not come back on retest: flows that ran at "
                        "once shared a link, or a host was busy.",
                        work->recovered, rb_plural(work->recovered));
    if (work->pauses)
        rb_add_sentence(&judgement->remarks,
                        "Long tails or stalls that no undisturbed retest settled: %" PRIu64 ".",
                        work->pauses);
    if (work->slight)
        rb_add_sentence(
            &judgement->remarks,
            "Readings slightly behind similar pairs, which no undisturbed retest settled: %" PRIu64
            ".",
            work->slight);
    if (work->slight_port)
        rb_add_sentence(
            &judgement->remarks,
            "%s is slightly behind with every partner; measure it again on quiet hosts.",
            rb_port_label(work->context->cluster, work->slight_port - 1).text);
    if (!work->unsettled.count)
        return;
    const rb_step *step = &work->context->result->steps[work->unsettled.step];
    rb_cell cell = rb_cell_at(step, work->unsettled.cell);
    rb_pair flow = rb_flow(step, cell.src, cell.dst);
    rb_add_sentence(&judgement->gaps,
                    "%" PRIu64 " poor reading%s neither confirmed nor cleared, for want of an "
                    "undisturbed retest, such as %s from %s to %s. " RB_RETEST_ADVICE,
                    work->unsettled.count, work->unsettled.count > 1 ? "s were" : " was",
                    rb_step_title(step).text,
                    rb_worker_label(work->context->cluster, flow.src).text,
                    rb_worker_label(work->context->cluster, flow.dst).text);
}

static void find_unconfirmed(rb_judging *work, const rb_check *check)
{
    rb_evidence evidence = rb_evidence_of(check);
    evidence.count = (uint32_t)work->collided.count;
    evidence.step = work->collided.step;
    evidence.cell = work->collided.cell;
    if (evidence.count)
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, evidence);
}

const rb_check_code rb_unconfirmed_check = {.find = find_unconfirmed};
