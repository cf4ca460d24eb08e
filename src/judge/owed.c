/*
 * What a result leaves to be measured again: the ports and the pairs that are not known to be good.
 */
#include "owed.h"

#include "equals.h"
#include "labels.h"
#include "load.h"

/*
 * Whether it is its ports' own with any partner, so that a few partners show whether it has gone.
 */
static bool is_bad_throughout(const rb_finding *finding)
{
    const rb_evidence *main = finding->evidence;
    bool own = finding->scope <= RB_SCOPE_HOST || finding->scope == RB_SCOPE_SWITCH ||
               finding->at.place == RB_AT_PORTS;
    return own && !(main->check->needs && main->count < main->total);
}

bool *rb_find_bad_throughout(const rb_judgement *judgement, uint32_t port_count)
{
    bool *throughout = rb_alloc(port_count, sizeof *throughout), link_fails = false;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        link_fails |= finding->fails && finding->check->needs && finding->scope >= RB_SCOPE_LINK &&
                      !is_bad_throughout(finding);
    /* Old firmware, say, does not explain the port's bad pairs, and so does not stand for them. */
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            throughout[*port] |= is_bad_throughout(finding) && (finding->fails || !link_fails);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            throughout[*port] &= !finding->fails || finding->scope != RB_SCOPE_PAIR;
    return throughout;
}

bool rb_rests_on_inferred_groups(const rb_judgement *judgement)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->scope == RB_SCOPE_SWITCH || finding->scope == RB_SCOPE_LINK ||
            (finding->check->id == RB_CHECK_BASELINE && finding->fails))
            return judgement->inferred;
    return false;
}

/* By port: whether every step has measured it without a failure, with some partner. */
static bool *find_measured(const rb_result *result)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *steps = rb_alloc(cluster->port_count, sizeof *steps);
    bool *measured = rb_alloc(cluster->port_count, sizeof *measured);
    uint32_t count = 0;
    while (count < result->step_count && !rb_is_load_phase(&result->steps[count]))
        count++;
    for (uint32_t i = 0; i < count; i++) {
        RB_EACH_CELL (cell, &result->steps[i], RB_NO_FIGURES) {
            uint32_t *a = &steps[cluster->workers[cell->src].port],
                     *b = &steps[cluster->workers[cell->dst].port];
            *a += cell->status == RB_OK && *a == i;
            *b += cell->status == RB_OK && *b == i;
        }
    }
    for (uint32_t i = 0; i < cluster->port_count; i++)
        measured[i] = steps[i] && steps[i] == count;
    return measured;
}

typedef struct {
    const rb_context *context;
    const rb_judgement *judgement;
    rb_owed *owed;
    bool *throughout;        /* by port: a few partners stand for all its pairs; NULL at first */
    bool by_pair[RB_CHECKS]; /* the check has a finding that rests on particular pairs */
    bool failed[RB_CHECKS];  /* the check has evidence in a failure */
    uint8_t *listed;         /* a bit for each pair of ports */
} owing;

static void list_pair(owing *work, uint32_t a, uint32_t b)
{
    size_t bit = rb_pair_bit(work->context->cluster, a, b);
    if (a == b || rb_has_bit(work->listed, bit))
        return;
    rb_set_bit(work->listed, bit);
    *RB_APPEND(work->owed->pairs, work->owed->pair_count) = (rb_pair){a, b};
}

static void owe_pair(owing *work, uint32_t a, uint32_t b)
{
    if (!work->throughout || !(work->throughout[a] || work->throughout[b]))
        list_pair(work, a, b);
}

/* It comes first, while no port is known to be bad throughout. */
static void owe_bad_paths(owing *work)
{
    bool found = false;
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        found |=
            finding->check->id == RB_CHECK_BAD_LINK || finding->check->id == RB_CHECK_BAD_PATHS;
    rb_labels labels = rb_grade_labels(work->context);
    RB_EACH (const rb_labelled_flow, flow, labels.flows, found ? labels.flow_count : 0)
        if (flow->bad_count)
            owe_pair(work, rb_port_index(work->context, flow->pair.src),
                     rb_port_index(work->context, flow->pair.dst));
    work->owed->surveyed_count = work->owed->pair_count;
    rb_labels_free(&labels);
    /* The pairs that met a bad path by chance have no finding of their own. */
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS)
        work->by_pair[check->id] = found && rb_may_be_a_path(RB_AT_PAIR, check, true);
}

static void rank_ports(owing *work)
{
    const rb_result *result = work->context->result;
    const rb_cluster *cluster = &result->cluster;
    rb_port_past *past = work->owed->ports;
    RB_AUTO bool *measured = find_measured(result);
    RB_AUTO bool *flanked = rb_find_flanked(work->context, work->judgement);
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        bool meant = !work->context->pattern->chosen &&
                     (result->acceptance || i < cluster->driven_count) &&
                     !rb_is_spare(work->context, &cluster->ports[i]);
        past[i] = (rb_port_past){measured[i] && !flanked[i] ? RB_WAS_GOOD
                                 : meant                    ? RB_SUSPECT
                                                            : RB_UNTRIED,
                                 .group = work->judgement->group[i]};
    }
    /* The load phases come last, and are weighed against what each port carries alone. */
    bool cut = result->ending != RB_FINISHED && rb_has_load_phases(result);
    /* A bad port hides a bottleneck of its host, and a repair can make one. */
    work->owed->load = cut ? result->steps[result->step_count - 1].role
                       : rb_find_load_phase(result, RB_HOST_LOAD) != RB_NONE ? RB_HOST_LOAD
                                                                             : RB_PLAIN;
    for (uint32_t i = 0; cut && i < cluster->driven_count; i++)
        if (past[i].standing == RB_WAS_GOOD)
            past[i].standing = RB_SUSPECT;
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count) {
        if (finding->check->id == RB_CHECK_TOPOLOGY) /* no measurement mends a file */
            continue;
        if (rb_is_of_load(finding))
            work->owed->load = RB_INCAST_LOAD;
        if (finding->fails && finding->check->id == RB_CHECK_HOST_LOAD)
            past[*finding->ports].owed_gbit_s = (float)rb_load_to_clear_gbit_s(finding);
        if (finding->fails && finding->check->id == RB_CHECK_INCAST)
            work->owed->incast_senders = finding->evidence->count;
        bool by_pair = !is_bad_throughout(finding);
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count) {
            by_pair |= finding->fails && !work->throughout[*port];
            past[*port].standing = RB_SUSPECT;
            past[*port].gpu_failed |= rb_is_of_gpu(result, finding);
        }
        RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count) {
            work->by_pair[evidence->check->id] |= by_pair;
            work->failed[evidence->check->id] |= finding->fails;
            if (finding->fails && evidence->step < result->step_count)
                work->owed->failed_steps[evidence->step] |=
                    !rb_is_load_phase(&result->steps[evidence->step]);
            work->owed->regressed |= evidence->check->source == RB_BASELINE;
        }
        /* Where nothing tells which pairs had it, any may have. */
        if (finding->at.place == RB_AT_FABRIC && !finding->evidence->check->needs)
            for (uint32_t i = 0; i < cluster->driven_count; i++)
                past[i].standing = RB_SUSPECT;
    }
}

static void hold_counter(owing *work, uint32_t port, const char *name)
{
    rb_held *held = &work->owed->held;
    rb_held_counter *counter = RB_APPEND(held->counters, held->counter_count);
    counter->port = port;
    RB_SET(counter->name, "%s", name);
    work->owed->ports[port].standing = RB_SUSPECT;
}

static void hold_counters(owing *work)
{
    const rb_held *before = &work->context->held;
    RB_EACH (const rb_held_counter, counter, before->counters, before->counter_count)
        if (rb_is_blind(work->context->result, counter->port, counter->name))
            hold_counter(work, counter->port, counter->name);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        RB_EACH (const rb_evidence, evidence, finding->evidence, finding->evidence_count)
            if (evidence->check->id == RB_CHECK_DAMAGE)
                hold_counter(work, evidence->port, evidence->found);
}

static void hold_part(owing *work, uint32_t port, const rb_evidence *seen)
{
    rb_held *held = &work->owed->held;
    rb_held_part *part = RB_APPEND(held->parts, held->part_count);
    *part = (rb_held_part){port, seen->check->id,
                           rb_part_amount(work->context->cluster, port, seen->check->id),
                           seen->count, .total = seen->total};
    RB_SET(part->usual, "%s", seen->usual ? seen->usual : "");
}

/* These checks go by the majority, and in a recheck the bad ports may be that. */
static void hold_parts(owing *work)
{
    static const rb_check_id ids[] = {RB_CHECK_LINK, RB_CHECK_PCIE, RB_CHECK_BOND};
    RB_EACH (const rb_check_id, id, ids, RB_COUNT(ids)) {
        /* Alone, since in the verdict its warnings are also evidence of other failures. */
        rb_judgement alone = {0};
        rb_checks[*id].code->find(&(rb_judging){work->context, .judgement = &alone},
                                  &rb_checks[*id]);
        RB_EACH (const rb_finding, finding, alone.findings, alone.finding_count)
            if (finding->fails)
                hold_part(work, *finding->ports, finding->evidence);
        rb_judgement_free(&alone);
    }
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            if (finding->fails && finding->check->id == RB_CHECK_NO_ADDRESS)
                hold_part(work, *port, finding->evidence);
}

/* Without its switches, a recheck would blame the ports at the ends of a bad link. */
static void hold_groups(owing *work)
{
    const rb_judgement *judgement = work->judgement;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        work->owed->held.rows |= finding->scope == RB_SCOPE_FABRIC && finding->check->needs;
    bool corrected = work->context->moved_count;
    if (!corrected && !rb_rests_on_inferred_groups(judgement))
        return;
    const rb_context *context = corrected ? work->context->unhinted : work->context;
    uint32_t *group = work->owed->held.group =
        rb_alloc(context->cluster->port_count, sizeof *group);
    for (uint32_t i = 0; i < context->cluster->port_count; i++)
        group[i] = context->group[i] < context->group_count ? context->group[i] : RB_NONE;
}

/* By port, for the caller to free: that check is what failed it or its host. */
static bool *find_failed_by(const owing *work, const rb_check *check)
{
    bool *failed = rb_alloc(work->context->cluster->port_count, sizeof *failed);
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            failed[*port] |=
                finding->fails && finding->scope <= RB_SCOPE_HOST && finding->check == check;
    return failed;
}

static rb_held_pair hold_pair(const owing *work, const rb_matrix *matrix, const rb_edge *edge,
                              rb_pair ports, const bool *failed)
{
    const rb_check *check = matrix->check;
    bool slight = rb_is_slight(check, edge);
    rb_held_pair held = {
        matrix->step_index, check->id, ports, edge->expected, slight ? edge->limit : edge->wide,
        .wide = edge->wide};
    /*
     * A repaired port may have moved to a farther switch, so it fails only if it reads as before.
     */
    if ((work->throughout[ports.src] || work->throughout[ports.dst]) &&
        (slight || check->quantity == RB_OF_TIME)) {
        float as_before = edge->value + (float)RB_UNMENDED_SHARE * (edge->expected - edge->value);
        /* Noise must not clear a port that only just failed. */
        bool own = failed[ports.src] || failed[ports.dst];
        float least = own ? edge->limit : held.limit;
        held.limit = rb_is_worse(check, as_before, least) ? as_before : least;
        held.wide = slight && !own ? held.wide : held.limit;
    }
    return held;
}

/* A host's own pairs are a class of their own, so a bad link under most of them makes none bad. */
static void owe_pairs_in_hosts(owing *work, const rb_matrix *matrix)
{
    const rb_context *context = work->context;
    bool link_fails = false;
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        link_fails |= finding->fails && finding->scope == RB_SCOPE_LINK &&
                      finding->check == matrix->check && rb_is_relative(matrix->check);
    RB_AUTO bool *bad = rb_alloc(context->cluster->worker_count, sizeof *bad);
    for (const rb_edge *edge = matrix->edges; link_fails && edge < matrix->end; edge++)
        if (edge->grade == RB_BAD)
            bad[edge->from] = bad[edge->to] = true;
    for (const rb_edge *edge = matrix->edges; link_fails && edge < matrix->end; edge++)
        if (bad[edge->from] && bad[edge->to] &&
            rb_on_one_host(context->cluster, edge->from, edge->to) &&
            !rb_share_a_leaf(context, edge->from, edge->to))
            owe_pair(work, rb_port_index(context, edge->from), rb_port_index(context, edge->to));
}

static void owe_bad_pairs(owing *work, uint32_t step)
{
    const rb_context *context = work->context;
    rb_held *held = &work->owed->held;
    bool doubted = work->judgement->gaps.count || work->by_pair[RB_CHECK_UNCONFIRMED];
    rb_matrix matrix = rb_matrix_open(context, step);
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS) {
        bool found = work->by_pair[check->id];
        bool owes = found || (doubted && !check->pause);
        bool holds = work->failed[check->id] && rb_is_relative(check);
        if (!(owes || holds) || !rb_matrix_grade(&matrix, check))
            continue;
        RB_AUTO bool *failed = find_failed_by(work, check);
        for (const rb_edge *edge = matrix.edges; edge < matrix.end; edge++) {
            if (edge->grade != RB_BAD)
                continue;
            rb_pair ports = {rb_port_index(context, edge->from), rb_port_index(context, edge->to)};
            bool slight = rb_is_slight(check, edge);
            if (owes && (found || !slight))
                owe_pair(work, ports.src, ports.dst);
            if (holds && isfinite(edge->expected) &&
                (owes || work->throughout[ports.src] || work->throughout[ports.dst]))
                *RB_APPEND(held->pairs, held->pair_count) =
                    hold_pair(work, &matrix, edge, ports, failed);
        }
        owe_pairs_in_hosts(work, &matrix);
        rb_choose_controls(&matrix, work->throughout, owes, work->owed);
    }
    rb_matrix_close(&matrix);
}

static void owe_hidden_pairs(owing *work, uint32_t step)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO uint8_t *hidden =
        rb_find_hidden_pairs(work->context, work->judgement, work->throughout, step);
    for (uint32_t a = 0; a < cluster->driven_count; a++)
        for (uint32_t b = a + 1; b < cluster->driven_count; b++)
            if (rb_has_bit(hidden, rb_pair_bit(cluster, a, b)))
                list_pair(work, a, b);
}

static void owe_unmeasured_pairs(owing *work, const rb_step *step)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    RB_AUTO uint8_t *met = rb_new_pair_bits(cluster);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES) {
        uint32_t a = rb_port_index(context, cell->src), b = rb_port_index(context, cell->dst);
        rb_set_bit(met, rb_pair_bit(cluster, a, b));
        if (cell->status != RB_OK && !rb_status_is_fault(cell->status))
            owe_pair(work, a, b);
    }
    bool cut = context->pattern->complete && context->result->ending != RB_FINISHED;
    for (uint32_t a = 0; cut && a < cluster->driven_count; a++)
        for (uint32_t b = a + 1; b < cluster->driven_count; b++)
            if (rb_are_paired(context->result, a, b) &&
                !rb_has_bit(met, rb_pair_bit(cluster, a, b)))
                owe_pair(work, a, b);
}

bool rb_find_owed(const rb_result *result, rb_owed *owed, rb_error *error)
{
    rb_judgement judgement;
    rb_context context;
    *owed = (rb_owed){0};
    if (!rb_judge(result, &judgement, error) || !rb_context_open(&context, result, error))
        return false;
    RB_AUTO bool *throughout = rb_find_bad_throughout(&judgement, result->cluster.port_count);
    RB_AUTO uint8_t *listed = rb_new_pair_bits(&result->cluster);
    owing work = {&context, &judgement, owed, .listed = listed};
    owed->ports = rb_alloc(result->cluster.port_count, sizeof *owed->ports);
    owed->failed_steps = rb_alloc(result->step_count, sizeof *owed->failed_steps);
    owe_bad_paths(&work);
    work.throughout = throughout;
    rank_ports(&work);
    hold_counters(&work);
    hold_parts(&work);
    hold_groups(&work);
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count)
        rb_add_failed_legs(result, finding, &owed->legs);
    rb_pass_on_load(&context, &judgement, owed);
    for (uint32_t step = 0; step < result->step_count; step++) {
        owe_bad_pairs(&work, step);
        owe_hidden_pairs(&work, step);
        if (!rb_is_load_phase(&result->steps[step]))
            owe_unmeasured_pairs(&work, &result->steps[step]);
    }
    rb_context_close(&context);
    rb_judgement_free(&judgement);
    return true;
}

void rb_owed_free(rb_owed *owed)
{
    rb_held_free(&owed->held);
    free(owed->legs.items);
    free(owed->failed_steps);
    free(owed->ports);
    free(owed->pairs);
    free(owed->controls);
}
