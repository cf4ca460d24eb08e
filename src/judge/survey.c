/* Chooses the RoCE pairs to measure on many flow labels, and how many labels each needs. */
#include "check.h"
#include "labels.h"

enum {
    LABELS_A_TURN = 8,
    MOST_UPLINKS_PROBED = 64
};

typedef struct {
    const rb_context *context;
    const rb_survey_calls *calls;
    uint32_t step;
    bool going;
    rb_pair *flows;
    uint32_t flow_count;
} survey;

static void add_flow(survey *work, rb_pair flow)
{
    RB_EACH (const rb_pair, old, work->flows, work->flow_count)
        if (old->src == flow.src && old->dst == flow.dst)
            return;
    *RB_APPEND(work->flows, work->flow_count) = flow;
}

static void add_pair(survey *work, uint32_t a, uint32_t b)
{
    add_flow(work, (rb_pair){a, b});
    add_flow(work, (rb_pair){b, a});
}

typedef struct {
    rb_pair pair;
    uint32_t next, end; /* of its labels */
} errand;

/* Takes a label of each in turn, as many at once as have no port in common. */
static void run_errands(survey *work, errand *errands, uint32_t count)
{
    RB_AUTO rb_pair *pairs = rb_alloc(count, sizeof *pairs);
    RB_AUTO uint32_t *labels = rb_alloc(count, sizeof *labels);
    for (uint32_t taken = 1; taken && work->going;) {
        RB_AUTO bool *busy = rb_alloc(work->context->cluster->worker_count, sizeof *busy);
        taken = 0;
        RB_EACH (errand, own, errands, count) {
            if (own->next >= own->end || busy[own->pair.src] || busy[own->pair.dst])
                continue;
            busy[own->pair.src] = busy[own->pair.dst] = true;
            pairs[taken] = own->pair;
            labels[taken++] = own->next++;
        }
        work->going =
            !taken || work->calls->measure(work->calls->self, work->step, pairs, labels, taken);
    }
}

/*
 * Where a spine was met only once, others have likely not been met at all. And the more spines are
 * bad, the more labels each needs to stand out.
 */
static bool has_rare_spine(const rb_labelled_flow *flow)
{
    uint32_t bad_spines = 0, fewest_bad = UINT32_MAX;
    RB_EACH (const rb_graded_label, label, flow->labels, flow->label_count) {
        uint32_t met = 0, bad = 0, earlier = 0;
        if (label->router_count < 2 || !strcmp(label->routers[1].text, RB_SILENT_ROUTER))
            continue;
        RB_EACH (const rb_graded_label, other, flow->labels, flow->label_count) {
            bool same = !strcmp(other->routers[1].text, label->routers[1].text);
            met += same;
            bad += same && other->bad;
            earlier += same && other < label;
        }
        if (met == 1)
            return true;
        bad_spines += bad == met && !earlier;
        fewest_bad = bad == met ? RB_MIN(fewest_bad, bad) : fewest_bad;
    }
    return fewest_bad < RB_BAD_LABELS_WANTED * bad_spines;
}

static bool needs_more(const survey *work, const rb_labelled_flow *flow)
{
    if (!flow)
        return true;
    bool software = rb_is_software_pair(work->context->cluster, flow->pair.src, flow->pair.dst);
    if (flow->usual_gbit_s <= 0 ||
        flow->label_count >= (software ? RB_MOST_SOFTWARE_LABELS : RB_MOST_LABELS))
        return false;
    return flow->label_count <
               (flow->labels->router_count ? RB_FEWEST_LABELS : RB_FEWEST_BLIND_LABELS) ||
           (flow->bad_count && flow->bad_count < RB_BAD_LABELS_WANTED) || has_rare_spine(flow);
}

/* Measures low labels again alone, or else more labels. False if there is nothing left to do. */
static bool take_turn(survey *work)
{
    rb_labels labels = rb_grade_labels(work->context);
    RB_AUTO errand *again = NULL;
    RB_AUTO errand *more = NULL;
    uint32_t again_count = 0, more_count = 0;
    RB_EACH (const rb_graded_label, label, labels.labels, labels.label_count)
        if (label->low && !label->bad)
            *RB_APPEND(again, again_count) = (errand){{label->best->src, label->best->dst},
                                                      label->best->label_index,
                                                      label->best->label_index + 1};
    RB_EACH (const rb_pair, pair, work->flows, again_count ? 0 : work->flow_count) {
        const rb_labelled_flow *flow = rb_find_flow(&labels, *pair);
        uint32_t next = flow ? flow->next_index : 0;
        bool alone = flow && !flow->repeatable && flow->labels->best->concurrent_pairs == 1;
        if (needs_more(work, flow))
            *(alone ? RB_APPEND(again, again_count) : RB_APPEND(more, more_count)) =
                (errand){*pair, next, next + LABELS_A_TURN};
    }
    rb_labels_free(&labels);
    RB_EACH (errand, own, again, again_count)
        run_errands(work, own, 1);
    run_errands(work, more, more_count);
    return again_count || more_count;
}

/* The bound is for a pair that a host's error keeps from giving any reading. */
static void measure_flows(survey *work)
{
    for (uint32_t turn = 0; turn < RB_TRIES_A_LABEL * RB_MOST_LABELS / LABELS_A_TURN &&
                            work->going && take_turn(work);)
        turn++;
}

static bool can_survey(const rb_cluster *cluster, uint32_t worker)
{
    return rb_port_of(cluster, worker)->info.active &&
           rb_port_of(cluster, worker)->worker == worker &&
           !strncmp(cluster->workers[worker].gid_kind, "RoCE v2", 7);
}

typedef struct {
    uint32_t *workers, count;
    bool rails_within;
} leaf_list;

static bool can_pair(const rb_cluster *cluster, const leaf_list *leaves, uint32_t a, uint32_t b)
{
    const rb_port *one = rb_port_of(cluster, a), *other = rb_port_of(cluster, b);
    return one->host != other->host && one->network == other->network &&
           (!leaves->rails_within || one->rail == other->rail);
}

/* By worker, for the caller to free: its best reading between hosts. */
static float *find_best_rates(const survey *work)
{
    const rb_cluster *cluster = work->context->cluster;
    const rb_step *step = &work->context->result->steps[work->step];
    float *sent = rb_alloc(cluster->worker_count, sizeof *sent);
    RB_AUTO float *received = rb_alloc(cluster->worker_count, sizeof *received);
    RB_EACH_CELL (cell, step, RB_ALL_MEMBERS) {
        if (cell->status != RB_OK || rb_on_one_host(cluster, cell->src, cell->dst))
            continue;
        sent[cell->src] = fmaxf(sent[cell->src], cell->gbit_s);
        received[cell->dst] = fmaxf(received[cell->dst], cell->gbit_s);
    }
    for (uint32_t i = 0; i < cluster->worker_count; i++)
        sent[i] = can_survey(cluster, i) ? fminf(sent[i], received[i]) : 0;
    return sent;
}

/*
 * A slow port would hide a slow path. Leaves prefer different hosts, as a host's own are not
 * paired. A switch of Slurm's may stand for a leaf of each rail.
 */
static void leaves_of_groups(const survey *work, const float *best, leaf_list *leaves)
{
    const rb_context *context = work->context;
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *used = rb_alloc(cluster->host_count, sizeof *used);
    for (uint32_t group = 0; group < context->group_count; group++) {
        struct {
            uint32_t worker;
            double worth;
        } rails[RB_MOST_RAILS] = {0};
        for (uint32_t i = 0; i < cluster->worker_count; i++) {
            double worth = best[i] * (used[cluster->workers[i].host] ? 1 - RB_BANDWIDTH_MARGIN : 1);
            uint32_t rail = context->unhinted ? rb_port_of(cluster, i)->rail % RB_MOST_RAILS : 0;
            if (rb_group_of(context, i) == group &&
                worth > rails[rail].worth * (1 + RB_NAMED_SHARE)) {
                rails[rail].worker = i;
                rails[rail].worth = worth;
            }
        }
        for (size_t rail = 0; rail < RB_COUNT(rails); rail++) {
            if (!(rails[rail].worth > 0))
                continue;
            *RB_APPEND(leaves->workers, leaves->count) = rails[rail].worker;
            used[cluster->workers[rails[rail].worker].host] = true;
        }
    }
}

static void leaves_by_tracing(const survey *work, const float *best, leaf_list *leaves)
{
    const rb_cluster *cluster = work->context->cluster;
    uint32_t samples = RB_MIN(cluster->worker_count, (uint32_t)RB_MOST_PORTS_TRACED);
    for (uint32_t i = 0; i < samples; i++) {
        uint32_t worker = (uint32_t)((uint64_t)i * cluster->worker_count / samples);
        rb_distance distance = leaves->count ? RB_ONE_LEAF : RB_OTHER_LEAF;
        RB_EACH (uint32_t, leaf, leaves->workers, best[worker] > 0 ? leaves->count : 0) {
            if (!can_pair(cluster, leaves, worker, *leaf) ||
                (distance = work->calls->distance(work->calls->self, (rb_pair){worker, *leaf})) ==
                    RB_OTHER_LEAF)
                continue;
            if (distance == RB_ONE_LEAF && best[*leaf] < best[worker] * (1 - RB_BANDWIDTH_MARGIN) &&
                !work->context->software)
                *leaf = worker;
            break;
        }
        if (best[worker] > 0 && (distance == RB_OTHER_LEAF || distance == RB_BEHIND_SILENT_ROUTERS))
            *RB_APPEND(leaves->workers, leaves->count) = worker;
        if (distance > RB_OTHER_LEAF) /* each further question would wait for its answer */
            return;
    }
}

/* Gives each leaf a partner, a free one if it can. */
static void pair_leaves(survey *work, const leaf_list *leaves)
{
    RB_AUTO bool *paired = rb_alloc(leaves->count, sizeof *paired);
    for (uint32_t a = 0; a < leaves->count; a++) {
        for (uint32_t i = 0; i < 2 * leaves->count && !paired[a]; i++) {
            uint32_t b = (a + leaves->count / 2 + i) % leaves->count;
            if ((paired[b] && i < leaves->count) ||
                !can_pair(work->context->cluster, leaves, leaves->workers[a], leaves->workers[b]))
                continue;
            add_pair(work, leaves->workers[a], leaves->workers[b]);
            paired[a] = paired[b] = true;
        }
    }
}

/* A third leaf tells which end of a bad path is at fault. Returns whether any path is bad. */
static bool add_third_leaves(survey *work, const leaf_list *leaves)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_labels labels = rb_grade_labels(work->context);
    RB_AUTO bool *bad = rb_alloc(cluster->worker_count, sizeof *bad);
    bool any = false;
    RB_EACH (const rb_labelled_flow, flow, labels.flows, labels.flow_count)
        if (flow->bad_count >= RB_FEWEST_TO_SUSPECT)
            any = bad[flow->pair.src] = bad[flow->pair.dst] = true;
    RB_EACH (const rb_labelled_flow, flow, labels.flows, labels.flow_count) {
        uint32_t third = RB_NONE;
        RB_EACH (const uint32_t, leaf, leaves->workers,
                 flow->bad_count >= RB_FEWEST_TO_SUSPECT ? leaves->count : 0)
            if (can_pair(cluster, leaves, *leaf, flow->pair.src) &&
                can_pair(cluster, leaves, *leaf, flow->pair.dst) &&
                (third == RB_NONE || (bad[third] && !bad[*leaf])))
                third = *leaf;
        if (third != RB_NONE) {
            add_pair(work, flow->pair.src, third);
            add_pair(work, flow->pair.dst, third);
        }
    }
    rb_labels_free(&labels);
    return any;
}

/* A port that is bad with every partner has no use for other paths, unless some are known to be
 * bad: each of its partners may have met one. */
static void add_suspect_pairs(survey *work, bool any_bad_path)
{
    const rb_context *context = work->context;
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(context->result, &judgement, &error))
        return;
    uint32_t most = work->flow_count +
                    2 * (uint32_t)(any_bad_path ? RB_MOST_PORTS_CLEARED : RB_MOST_PAIRS_SURVEYED);
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count) {
        const rb_evidence *main = finding->evidence;
        if (!rb_may_be_a_path(finding->at.place, main->check,
                              any_bad_path || main->count < main->total) ||
            main->cell == RB_NONE || work->flow_count >= most)
            continue;
        rb_cell cell = rb_cell_at(&context->result->steps[main->step], main->cell);
        uint32_t a = rb_port_of(context->cluster, cell.src)->worker,
                 b = rb_port_of(context->cluster, cell.dst)->worker;
        if (can_survey(context->cluster, a) && can_survey(context->cluster, b) &&
            !rb_on_one_host(context->cluster, a, b) && !rb_share_a_leaf(context, a, b) &&
            work->calls->distance(work->calls->self, (rb_pair){a, b}) != RB_ONE_LEAF)
            add_pair(work, a, b);
    }
    rb_judgement_free(&judgement);
}

/* One train for each spine, since they are held against each other. */
static void probe_uplinks(survey *work, const rb_labelled_flow *flow, uint32_t ttl)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_train_reading, train, result->trains, result->train_count)
        if (train->src == flow->pair.src && train->ttl == ttl)
            return;
    rb_lookup spines = {0};
    uint32_t count = 0;
    RB_EACH (const rb_graded_label, label, flow->labels, flow->label_count) {
        uint32_t *seen = rb_lookup_slot(&spines, "%s", label->routers[1].text);
        if (*seen != RB_NONE || label->router_count < 3 ||
            !strcmp(label->routers[1].text, RB_SILENT_ROUTER))
            continue;
        *seen = count++;
        if (count > MOST_UPLINKS_PROBED ||
            !work->calls->send_trains(work->calls->self, label->best, ttl))
            break;
    }
    rb_lookup_free(&spines);
}

static void tell_links_apart(survey *work)
{
    rb_labels labels = rb_grade_labels(work->context);
    uint32_t count;
    RB_AUTO rb_bad_link *suspects = rb_find_bad_links(work->context, &labels, &count);
    RB_EACH (rb_bad_link, suspect, suspects, count) {
        const rb_labelled_flow *back =
            rb_find_flow(&labels, (rb_pair){suspect->flow->pair.dst, suspect->flow->pair.src});
        for (uint32_t ttl = 2; ttl <= 3 && suspect->count > 1; ttl++) {
            probe_uplinks(work, suspect->flow, ttl);
            if (back && ttl == 2)
                probe_uplinks(work, back, ttl);
            rb_narrow_by_trains(work->context->result, &labels, suspect);
        }
    }
    rb_labels_free(&labels);
}

/* The last plain stream of host memory whose path the sender's label sets. */
static uint32_t find_step(const rb_result *result)
{
    uint32_t found = RB_NONE;
    RB_EACH (const rb_setup, setup, result->setups, result->setup_count)
        if (!strcmp(setup->addressing, "rdma_cm"))
            return RB_NONE;
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        if (step->transport == RB_RC && !step->gpu && !step->from_dst && !step->bidirectional &&
            !rb_step_runs_together(result, step) && rb_step_streams(result, step))
            found = (uint32_t)(step - result->steps);
    return found;
}

static bool has_roce(const rb_cluster *cluster)
{
    for (uint32_t i = 0; cluster->host_count > 1 && i < cluster->worker_count; i++)
        if (can_survey(cluster, i))
            return true;
    return false;
}

bool rb_survey(const rb_result *result, const rb_pair *owed, uint32_t owed_count, bool rails_within,
               const rb_survey_calls *calls)
{
    rb_context context;
    rb_error error;
    survey work = {&context, calls, has_roce(&result->cluster) ? find_step(result) : RB_NONE,
                   .going = true};
    if (work.step == RB_NONE || !rb_context_open(&context, result, &error))
        return true;
    RB_AUTO float *best = find_best_rates(&work);
    leaf_list leaves = {.rails_within = rails_within};
    if (!context.pattern->chosen)
        (rb_knows_leaves(&context) ? leaves_of_groups : leaves_by_tracing)(&work, best, &leaves);
    pair_leaves(&work, &leaves);
    RB_EACH (const rb_pair, pair, owed, owed_count)
        if (can_survey(context.cluster, pair->src) && can_survey(context.cluster, pair->dst))
            add_pair(&work, pair->src, pair->dst);
    measure_flows(&work);
    bool any_bad_path = add_third_leaves(&work, &leaves);
    measure_flows(&work);
    if (work.going)
        add_suspect_pairs(&work, any_bad_path);
    measure_flows(&work);
    tell_links_apart(&work);
    free(leaves.workers);
    free(work.flows);
    rb_context_close(&context);
    return work.going;
}
