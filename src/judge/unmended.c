/*
 * A run with few partners, or without retests, has wider margins than the one that found a fault.
 * That it names none shows no repair while the pairs read as they did.
 */
#include "sign_off.h"

/* One test of the run that failed and of the merged result, graded by the check that failed. */
typedef struct {
    const rb_part *part;
    rb_context context;
    rb_matrix then, now;
} two_gradings;

static rb_pair in_order(const rb_step *step, rb_pair ports)
{
    return step->kind != RB_BANDWIDTH && ports.src > ports.dst ? (rb_pair){ports.dst, ports.src}
                                                               : ports;
}

/* The pairs that stand for a finding: its ports' with other hosts, or else the one that it quotes.
 */
static bool stands_for(const two_gradings *both, const rb_finding *finding, rb_pair ports)
{
    const rb_evidence *seen = finding->evidence;
    const rb_cluster *cluster = both->now.context->cluster;
    if (rb_breadth(finding) && finding->port_count && seen->count == seen->total) {
        if (cluster->host_count > 1 &&
            cluster->ports[ports.src].host == cluster->ports[ports.dst].host)
            return false;
        RB_EACH (const uint32_t, own, finding->ports, finding->port_count)
            if ((ports.src == both->part->port[*own] && finding->at.direction != RB_INBOUND) ||
                (ports.dst == both->part->port[*own] && finding->at.direction != RB_OUTBOUND))
                return true;
        return false;
    }
    const rb_step *step = both->then.step;
    rb_cell cell = rb_cell_at(step, seen->cell);
    rb_pair flow = rb_flow(step, cell.src, cell.dst);
    rb_pair quoted = in_order(step, rb_merged_pair(both->part, flow.src, flow.dst));
    return ports.src == quoted.src && ports.dst == quoted.dst;
}

static double lag(const rb_check *check, double value, double expected)
{
    return check->quantity == RB_OF_RATE ? 1 - value / expected : value - expected;
}

/* `old` is the pair's edge in the run that failed, if that had one. It may have collided. */
static bool is_no_better(const rb_evidence *seen, const rb_edge *edge, const rb_edge *old)
{
    const rb_check *check = seen->check;
    double left = 1 - RB_UNMENDED_SHARE;
    if (!rb_is_relative(check))
        return edge->grade == RB_BAD;
    return (edge->grade == RB_BAD && lag(check, edge->value, edge->expected) >=
                                         left * lag(check, seen->measured, seen->expected)) ||
           (old && old->grade == RB_BAD &&
            lag(check, edge->value, old->expected) >= left * lag(check, old->value, old->expected));
}

static bool reads_as_before(const two_gradings *both, const rb_finding *finding)
{
    const rb_matrix *then = &both->then, *now = &both->now;
    rb_lookup earlier = {0};
    for (const rb_edge *edge = then->edges; edge < then->end; edge++) {
        rb_pair ports = in_order(then->step, rb_merged_pair(both->part, edge->from, edge->to));
        if (stands_for(both, finding, ports))
            *rb_lookup_slot(&earlier, "%u %u", ports.src, ports.dst) =
                (uint32_t)(edge - then->edges);
    }
    uint64_t failed_ms = rb_last_time_ms(both->part->result);
    uint32_t count = 0, unmended = 0;
    for (const rb_edge *edge = now->edges; edge < now->end; edge++) {
        rb_pair ports = in_order(now->step, (rb_pair){rb_port_index(now->context, edge->from),
                                                      rb_port_index(now->context, edge->to)});
        if (edge->grade == RB_UNGRADED || !stands_for(both, finding, ports) ||
            now->context->result->rounds[rb_edge_cell(now, edge)->round].time_ms <= failed_ms)
            continue;
        uint32_t old = rb_lookup_get(&earlier, "%u %u", ports.src, ports.dst);
        count++;
        unmended +=
            is_no_better(finding->evidence, edge, old == RB_NONE ? NULL : &then->edges[old]);
    }
    rb_lookup_free(&earlier);
    return count && unmended == count;
}

/* The same readings may have been traced to a switch or a link since. */
static bool has_a_wider_cause(const rb_judgement *now, const rb_finding *finding)
{
    RB_EACH (const rb_finding, wider, now->findings,
             rb_breadth(finding) < 2 ? now->finding_count : 0)
        if (wider->fails && rb_breadth(wider) == 2 &&
            !strcmp(wider->check->kind, finding->check->kind))
            return true;
    return false;
}

static bool is_in_doubt(const rb_judging *merged, const rb_signing *work, const rb_fault *fault)
{
    const rb_evidence *seen = fault->last->evidence;
    if (fault->repair_run == RB_NONE || !fault->last->fails || seen->cell == RB_NONE ||
        !seen->check->needs || has_a_wider_cause(merged->judgement, fault->last))
        return false;
    return !rb_patterns[work->parts[fault->repair_run].result->pattern].complete ||
           merged->slight || merged->pauses || merged->unsettled.count || merged->collided.count;
}

static bool has_the_same_test(const rb_fault *a, const rb_fault *b)
{
    return a->last_run == b->last_run && a->last->evidence->step == b->last->evidence->step &&
           a->last->evidence->check == b->last->evidence->check;
}

/* Grading is slow, so one serves all the faults of a test. `doubted` goes by fault, and shrinks. */
static void weigh_test(const rb_judging *merged, const rb_signing *work, const rb_fault *first,
                       bool *doubted)
{
    const rb_history *history = work->history;
    const rb_evidence *seen = first->last->evidence;
    two_gradings both = {.part = &work->parts[first->last_run]};
    uint32_t step = rb_find_step(merged->context->result, &both.part->result->steps[seen->step]);
    rb_error error;
    if (step == RB_NONE || !rb_context_open(&both.context, both.part->result, &error))
        return;
    both.then = rb_matrix_open(&both.context, seen->step);
    both.now = rb_matrix_open(merged->context, step);
    bool graded =
        rb_matrix_grade(&both.then, seen->check) && rb_matrix_grade(&both.now, seen->check);
    for (size_t i = 0; i < history->fault_count; i++) {
        rb_fault *fault = &history->faults[i];
        if (!doubted[i] || !has_the_same_test(first, fault))
            continue;
        doubted[i] = false;
        if (graded && reads_as_before(&both, fault->last))
            fault->repair_run = RB_NONE;
    }
    rb_matrix_close(&both.then);
    rb_matrix_close(&both.now);
    rb_context_close(&both.context);
}

void rb_reopen_unmended(const rb_judging *merged, const rb_signing *work)
{
    const rb_history *history = work->history;
    RB_AUTO bool *doubted = rb_alloc(history->fault_count, sizeof *doubted);
    for (size_t i = 0; i < history->fault_count; i++)
        doubted[i] = is_in_doubt(merged, work, &history->faults[i]);
    for (size_t i = 0; i < history->fault_count; i++)
        if (doubted[i])
            weigh_test(merged, work, &history->faults[i], doubted);
}
