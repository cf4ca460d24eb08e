/* Holds each flow label of a pair against the pair's other labels. */
#include "labels.h"

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_pairs(rb_pair a, rb_pair b)
{
    return a.src != b.src ? compare(a.src, b.src) : compare(a.dst, b.dst);
}

static rb_pair pair_of(const rb_path_reading *reading)
{
    return (rb_pair){reading->src, reading->dst};
}

static int by_pair_and_label(const void *left, const void *right)
{
    const rb_path_reading *a = *(const rb_path_reading *const *)left,
                          *b = *(const rb_path_reading *const *)right;
    int order = compare_pairs(pair_of(a), pair_of(b));
    order = order ? order : compare(a->label_index, b->label_index);
    return order ? order : (a > b) - (a < b);
}

static void read_routers(rb_graded_label *label)
{
    char text[sizeof label->best->routers], *rest = text;
    RB_SET(text, "%s", label->best->routers);
    for (char *word; label->router_count < RB_MOST_ROUTERS && *(word = rb_next_word(&rest, " "));
         label->router_count++)
        RB_SET(label->routers[label->router_count].text, "%s", word);
}

/* The user's minimum for one QP of that pair; 0 or NAN if there is none. */
static double given_min_gbit_s(const rb_matrix *matrix, rb_pair pair)
{
    const rb_cluster *cluster = matrix->context->cluster;
    const rb_port *a = rb_port_of(cluster, pair.src), *b = rb_port_of(cluster, pair.dst);
    uint32_t mtu = RB_MIN(a->info.mtu, b->info.mtu);
    if (matrix->limits.min_bw_gbit_s > 0)
        return matrix->limits.min_bw_gbit_s;
    return fmin(rb_expected_of_qps_gbit_s(cluster, a, mtu, false, 1),
                rb_expected_of_qps_gbit_s(cluster, b, mtu, false, 1)) *
           matrix->limits.min_bw_pct / 100;
}

static void grade_flow(const rb_context *context, rb_labelled_flow *flow)
{
    const rb_step *step = &context->result->steps[flow->labels->best->step];
    rb_matrix matrix = {context, step, .limits = rb_limits_of_step(&context->limits, step),
                        .streams = true};
    double margin = rb_margin(&matrix, flow->pair.src, flow->pair.dst);
    if (rb_given_margin(&matrix) <= 0)
        margin = fmin(margin, RB_WIDEST_LABEL_MARGIN);
    RB_AUTO float *rates = rb_alloc(flow->label_count, sizeof *rates);
    for (uint32_t i = 0; i < flow->label_count; i++)
        rates[i] = flow->labels[i].best->gbit_s;
    flow->usual_gbit_s = rb_lower_quantile(
        rates, flow->label_count,
        rb_is_software_pair(context->cluster, flow->pair.src, flow->pair.dst) ? 0.75 : 0.9);
    flow->least_gbit_s = (float)(flow->usual_gbit_s * (1 - margin));
    /* Where its best labels miss the minimum or barely meet it, the path is not why. */
    double given = given_min_gbit_s(&matrix, flow->pair);
    if (given > flow->least_gbit_s && given <= flow->usual_gbit_s &&
        !rb_is_software_pair(context->cluster, flow->pair.src, flow->pair.dst))
        flow->least_gbit_s = (float)fmin(given, flow->usual_gbit_s * (1 - RB_NAMED_SHARE));
    flow->repeatable =
        rb_label_sets_path(context->cluster, rb_port_of(context->cluster, flow->pair.src));
    RB_EACH (rb_graded_label, label, flow->labels, flow->label_count) {
        read_routers(label);
        label->low = label->best->gbit_s < flow->least_gbit_s;
        label->bad = label->low && (flow->repeatable ? label->tries >= RB_TRIES_A_LABEL
                                                     : label->best->concurrent_pairs == 1);
        flow->bad_count += label->bad;
    }
}

/* Where a label cannot be tried again, a low one may have collided. Its flow then starts afresh,
 * alone. */
static size_t drop_crowded(const rb_cluster *cluster, const rb_path_reading **sorted, size_t count)
{
    size_t kept = 0;
    for (size_t first = 0, end; first < count; first = end) {
        rb_pair pair = pair_of(sorted[first]);
        bool any_alone = false;
        for (end = first; end < count && !compare_pairs(pair, pair_of(sorted[end])); end++)
            any_alone |= sorted[end]->concurrent_pairs == 1;
        bool keep_all = !any_alone || rb_label_sets_path(cluster, rb_port_of(cluster, pair.src));
        for (size_t i = first; i < end; i++)
            if (keep_all || sorted[i]->concurrent_pairs == 1)
                sorted[kept++] = sorted[i];
    }
    return kept;
}

static void add_reading(rb_labels *all, const rb_path_reading *reading)
{
    if (!all->flow_count || compare_pairs(all->flows[all->flow_count - 1].pair, pair_of(reading)))
        *RB_APPEND(all->flows, all->flow_count) =
            (rb_labelled_flow){pair_of(reading), .labels = all->labels + all->label_count};
    rb_labelled_flow *flow = &all->flows[all->flow_count - 1];
    if (!flow->label_count || reading->label_index >= flow->next_index) {
        flow->labels[flow->label_count++].best = reading;
        all->label_count++;
    }
    rb_graded_label *label = &flow->labels[flow->label_count - 1];
    flow->next_index = reading->label_index + 1;
    label->best = reading->gbit_s > label->best->gbit_s ? reading : label->best;
    label->tries++;
}

/* A gateway's address tells a leaf, unless all leaves share one. */
static void find_leaves(const rb_context *context, rb_labels *all)
{
    RB_AUTO uint32_t *leaf_of = rb_alloc(context->cluster->worker_count, sizeof *leaf_of);
    bool anycast = true;
    for (uint32_t i = 0; i < context->cluster->worker_count; i++)
        leaf_of[i] = i;
    RB_EACH (const rb_labelled_flow, flow, all->flows, all->flow_count)
        anycast &= !strcmp(flow->labels->routers->text, all->labels->routers->text) ||
                   !flow->labels->router_count || !all->labels->router_count;
    RB_EACH (const rb_labelled_flow, flow, all->flows, all->flow_count) {
        const char *gateway = flow->labels->routers->text;
        const rb_labelled_flow *first = all->flows;
        while (first < flow && !rb_share_a_leaf(context, first->pair.src, flow->pair.src) &&
               (anycast || !*gateway || strcmp(gateway, first->labels->routers->text) != 0))
            first++;
        leaf_of[flow->pair.src] = leaf_of[first->pair.src];
    }
    RB_EACH (rb_labelled_flow, flow, all->flows, all->flow_count)
        flow->leaves = (rb_pair){leaf_of[flow->pair.src], leaf_of[flow->pair.dst]};
}

rb_labels rb_grade_labels(const rb_context *context)
{
    const rb_result *result = context->result;
    RB_AUTO const rb_path_reading **sorted =
        rb_alloc(result->path_count, sizeof(rb_path_reading *));
    size_t count = 0;
    RB_EACH (const rb_path_reading, reading, result->paths, result->path_count)
        if (reading->status == RB_OK || rb_status_is_fault(reading->status))
            sorted[count++] = reading;
    qsort(sorted, count, sizeof(rb_path_reading *), by_pair_and_label);
    count = drop_crowded(context->cluster, sorted, count);
    rb_labels all = {.labels = rb_alloc(count, sizeof *all.labels)};
    for (size_t i = 0; i < count; i++)
        add_reading(&all, sorted[i]);
    RB_EACH (rb_labelled_flow, flow, all.flows, all.flow_count)
        grade_flow(context, flow);
    find_leaves(context, &all);
    return all;
}

static int by_pair(const void *pair, const void *flow)
{
    return compare_pairs(*(const rb_pair *)pair, ((const rb_labelled_flow *)flow)->pair);
}

const rb_labelled_flow *rb_find_flow(const rb_labels *labels, rb_pair pair)
{
    return labels->flow_count
               ? bsearch(&pair, labels->flows, labels->flow_count, sizeof *labels->flows, by_pair)
               : NULL;
}

void rb_labels_free(rb_labels *labels)
{
    free(labels->flows);
    free(labels->labels);
}
