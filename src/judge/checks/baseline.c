/* Holds each port to its own levels in an earlier run, for --baseline and for compare. */
#include "../check.h"

/* A bin for each port's sending, and the next for its receiving. */
static void by_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    if (rb_tests_ports(matrix->context, edge)) {
        bins[0] = 2 * rb_port_index(matrix->context, edge->from);
        bins[1] =
            2 * rb_port_index(matrix->context, edge->to) + (matrix->step->kind == RB_BANDWIDTH);
    }
}

static float level_of(const rb_bins *bins, size_t bin, bool median)
{
    size_t size = rb_bin_size(bins, bin);
    size_t rank =
        median ? (size - 1) / 2 : RB_MIN(RB_BASELINE_BEST - 1, (size - 1) / RB_BASELINE_BEST);
    return size ? fabsf(rb_select(bins->values + bins->first[bin], size, rank)) : 0;
}

static float slowest_of(const rb_bins *bins, size_t bin)
{
    size_t size = rb_bin_size(bins, bin);
    return size ? rb_select(bins->values + bins->first[bin], size, size - 1) : 0;
}

static uint64_t hash_name(const char *host, const char *device, uint32_t number)
{
    return rb_hash(0,
                   rb_label_of("%u %s %.*s", number, device, (int)strcspn(host, "."), host).text);
}

/* The same for the same pairs of ports, whatever their ranks. They go by their baseline's names. */
static uint64_t checksum_pairs(const rb_matrix *matrix)
{
    const rb_cluster *cluster = matrix->context->cluster;
    RB_AUTO uint64_t *names = rb_alloc(cluster->port_count, sizeof *names);
    uint64_t sum = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count)
        names[port - cluster->ports] =
            hash_name(cluster->hosts[port->host].name, port->info.device, port->info.number);
    const rb_baseline *baseline = &matrix->context->baseline;
    RB_EACH (const rb_old_port, old, baseline->ports, baseline->port_count)
        if (old->now != RB_NONE)
            names[old->now] = hash_name(old->host, old->device, old->number);
    /* A sample differs with the retests and the order of the ranks, so there every pair counts. */
    RB_EACH_CELL_FROM (cell, matrix->step, RB_NO_FIGURES, 0,
                       matrix->origin ? matrix->step->cell_count : 0)
        if (cell->status == RB_OK && matrix->context->result->rounds[cell->round].phase == RB_SWEEP)
            sum += rb_random(&(uint64_t){names[rb_port_index(matrix->context, cell->src)] +
                                         names[rb_port_index(matrix->context, cell->dst)]});
    for (const rb_edge *edge = matrix->edges; !matrix->origin && edge < matrix->end; edge++)
        sum += rb_random(&(uint64_t){names[cluster->workers[edge->from].port] +
                                     names[cluster->workers[edge->to].port]});
    return sum;
}

static bool has_figures(const rb_step_levels *step, uint32_t port)
{
    return step->ports && (step->ports[port].sends > 0 || step->ports[port].receives > 0);
}

/*
 * Keeps the pairs that the other run is likely to have too. A retest may give a port a new and
 * faster partner, and so may a host that has joined since the run `old`, which may be NULL.
 */
static void keep_comparable_pairs(rb_matrix *matrix, const rb_step_levels *old)
{
    const rb_context *context = matrix->context;
    RB_AUTO bool *swept = rb_alloc(matrix->edge_count, sizeof *swept);
    for (size_t i = 0; i < matrix->own_cells; i++)
        swept[matrix->edge_of[i]] |=
            context->result->rounds[matrix->cells.items[i].round].phase == RB_SWEEP;
    bool any_port = !old || !old->pairs || !context->pattern->complete;
    matrix->end = matrix->edges;
    RB_EACH (const rb_edge, edge, matrix->edges, matrix->edge_count)
        if (swept[edge - matrix->edges] && !isnan(edge->value) &&
            (any_port || (has_figures(old, rb_port_index(context, edge->from)) &&
                          has_figures(old, rb_port_index(context, edge->to)))))
            *matrix->end++ = *edge;
}

/* A slowest sample is no percentile, and varies too much. */
static float read_tail(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return cell->p99_us - cell->median_us;
}

static void find_tails(rb_matrix *matrix, rb_step_levels *levels)
{
    size_t ports = matrix->context->cluster->port_count;
    for (rb_edge *edge = matrix->edges; edge < matrix->end; edge++)
        edge->value = read_tail(matrix, rb_edge_cell(matrix, edge));
    rb_bins bins = rb_bins_fill(matrix, 2 * ports, by_port);
    for (size_t i = 0; i < ports; i++) /* 0 stands for unknown */
        levels->ports[i].tail =
            rb_bin_size(&bins, 2 * i) ? fmaxf(level_of(&bins, 2 * i, false), 1e-3F) : 0;
    rb_bins_free(&bins);
}

static rb_step_levels find_levels(rb_matrix *matrix, const rb_step_levels *old)
{
    /* These stand in for rows of rb_checks, since that table refers to this file. */
    static const rb_check latency = {.code = &rb_latency_check, .quantity = RB_OF_TIME};
    static const rb_check bandwidth = {.code = &rb_bandwidth_check, .quantity = RB_OF_RATE};
    const rb_context *context = matrix->context;
    const rb_step *step = matrix->step;
    size_t ports = context->cluster->port_count;
    rb_matrix_read(matrix, step->kind == RB_LATENCY ? &latency : &bandwidth);
    keep_comparable_pairs(matrix, old);
    rb_bins bins = rb_bins_fill(matrix, 2 * ports, by_port);
    rb_step_levels levels = {rb_alloc(ports, sizeof *levels.ports),
                             .pairs = checksum_pairs(matrix)};
    /* The best of contending flows took from the others, so there the median is the level. */
    bool together = rb_step_runs_together(context->result, step);
    bool sparse = !rb_step_collides(step) && !context->pattern->complete;
    for (size_t i = 0; i < ports; i++)
        levels.ports[i] =
            (rb_levels){level_of(&bins, 2 * i, together), level_of(&bins, 2 * i + 1, together),
                        .median = rb_step_collides(step) ? 0 : level_of(&bins, 2 * i, true),
                        .slowest = sparse ? slowest_of(&bins, 2 * i) : 0};
    rb_bins_free(&bins);
    if (!rb_step_collides(step))
        find_tails(matrix, &levels);
    return levels;
}

rb_levels *rb_find_levels(rb_matrix *matrix)
{
    return find_levels(matrix, NULL).ports;
}

char *rb_baseline_text(const rb_result *result)
{
    rb_result bare = *result; /* its own inputs do not matter here, and so cannot be malformed */
    memset(bare.inputs, 0, sizeof bare.inputs);
    rb_context context;
    rb_error error;
    rb_text text = {0};
    rb_text_add(&text, RB_BASELINE_HEADING(4));
    if (!rb_context_open(&context, &bare, &error))
        return rb_text_take(&text);
    for (uint32_t step = 0; step < result->step_count; step++) {
        if (!rb_has_levels(&result->steps[step]))
            continue;
        rb_matrix matrix = rb_matrix_open(&context, step);
        rb_step_levels levels = find_levels(&matrix, NULL);
        rb_baseline_write(&text, result, matrix.step, &levels);
        free(levels.ports);
        rb_matrix_close(&matrix);
    }
    rb_context_close(&context);
    return rb_text_take(&text);
}

/* How far chance moves one port's level. A sparse pattern gives a level from very few readings. */
static double find_noise(const rb_matrix *matrix, const rb_step_levels *old,
                         const rb_step_levels *now)
{
    uint32_t ports = matrix->context->cluster->driven_count;
    RB_AUTO float *changes = rb_alloc(ports, sizeof *changes);
    for (uint32_t i = 0; i < ports; i++) {
        float was = old->ports[i].sends, is = now->ports[i].sends;
        changes[i] = was > 0 && is > 0 ? is / was : NAN;
    }
    float usual = rb_known_quantile(changes, ports, 0.5);
    for (uint32_t i = 0; i < ports; i++)
        changes[i] = matrix->step->kind == RB_BANDWIDTH ? usual - changes[i] : changes[i] - usual;
    double sigma = rb_spread_of_better(changes, ports);
    return fmin(RB_BASELINE_SIGMAS * sigma, RB_WIDEST_BASELINE_NOISE);
}

typedef struct {
    double margin, floor_us;
} tolerance;

/* If the level has fallen behind, leaves its figures in `example`. */
static bool is_behind(const rb_matrix *matrix, tolerance allowed, float old, float now,
                      rb_edge *example)
{
    double limit = matrix->step->kind == RB_BANDWIDTH
                       ? old * (1 - allowed.margin)
                       : old + fmax(allowed.floor_us, allowed.margin * old);
    bool behind = old > 0 && now > 0 && rb_is_worse(matrix->check, now, limit);
    if (behind)
        *example = (rb_edge){.value = now, .expected = old, .limit = (float)limit};
    return behind;
}

static rb_direction ways_behind(const rb_matrix *matrix, tolerance allowed, const rb_levels *was,
                                const rb_levels *is, rb_edge *example)
{
    bool sends = is_behind(matrix, allowed, was->sends, is->sends, example);
    bool receives = is_behind(matrix, allowed, was->receives, is->receives, example);
    return (sends ? RB_OUTBOUND : 0) | (receives ? RB_INBOUND : 0);
}

/* Whether the port's switch, or the run's only pair, has failed already. */
static bool is_explained(const rb_judging *work, uint32_t port)
{
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count) {
        bool in_pair =
            cause->at.place == RB_AT_PAIR && (cause->at.a == port || cause->at.b == port);
        if (cause->fails && (in_pair ? work->context->cluster->driven_count == 2
                                     : cause->at.place == RB_AT_SWITCH &&
                                           work->context->group[port] == cause->at.a))
            return true;
    }
    return false;
}

/* If all of a switch's ports kept their best latency but not their median, its uplinks slowed. */
static bool accuse_uplinks(rb_judging *work, const rb_check *check, const rb_symptom *groups)
{
    bool any = false;
    const rb_context *context = work->context;
    for (uint32_t cut = 0; cut < context->cut_count; cut++)
        for (uint32_t group = 0; context->cuts[cut].size == 1 && group < context->group_count;
             group++)
            if (context->cuts[cut].inside[group] && groups[group].bad > 1 &&
                groups[group].bad == groups[group].total) {
                rb_causes_add(&work->causes, (rb_suspect){RB_AT_CUT, .a = cut}, check,
                              groups[group], true);
                any = true;
            }
    return any;
}

static void count_port(rb_symptom *sum, uint32_t step, bool behind, rb_edge example)
{
    sum->step = step;
    sum->total++;
    if (behind && !sum->bad++)
        sum->example = example;
}

/* A level is far steadier than one reading, unless the port's worker shares a core. */
static double margin_of(const rb_matrix *matrix, uint32_t worker)
{
    bool sharp = matrix->streams && !rb_is_noisy(matrix->context->cluster, worker) &&
                 !rb_step_runs_together(matrix->context->result, matrix->step) &&
                 !(rb_given_margin(matrix) > 0);
    return sharp ? RB_FAILING_SHARE * RB_LEVEL_PRECISION : rb_margin(matrix, worker, worker);
}

static void accuse_tails(rb_judging *work, const rb_check *check, uint32_t step,
                         const rb_step_levels *old, const rb_step_levels *now)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_causes ports = {0};
    rb_symptom all = {0};
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t worker = cluster->ports[i].worker;
        float was = old->ports[i].tail, is = now->ports[i].tail;
        if (!(was > 0 && is > 0))
            continue;
        double floor = cluster->ports[i].info.software ? RB_NOISY_TAIL_FLOOR_US
                       : rb_is_noisy(cluster, worker)  ? RB_SHARED_CORE_TAIL_US
                                                       : RB_TAIL_FLOOR_US;
        rb_edge example = {worker, worker, .value = is, was,
                           .limit = (float)fmax(RB_TAIL_FACTOR * was, was + floor)};
        bool behind = is > example.limit && !is_explained(work, i);
        count_port(&all, step, behind, example);
        if (behind)
            rb_causes_add(&ports, (rb_suspect){RB_AT_PORT, .a = i}, check,
                          (rb_symptom){.step = step, .bad = 1, .example = example}, true);
    }
    if (all.bad > 1 && all.bad > RB_MOST_PORTS_SHARE * all.total)
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all, true);
    else
        RB_EACH (const rb_cause, port, ports.items, ports.count)
            rb_causes_add(&work->causes, port->at, check, port->symptoms[check->id], true);
    free(ports.items);
}

/*
 * By port: among chosen pairs, all its partners have more partners, and read no better with those.
 */
static bool *find_followers(const rb_matrix *matrix, const rb_step_levels *now)
{
    const rb_context *context = matrix->context;
    uint32_t ports = context->cluster->port_count;
    RB_AUTO uint32_t *pairs = rb_alloc(ports, sizeof *pairs);
    bool *follows = memset(rb_alloc(ports, sizeof *follows), context->pattern->chosen, ports);
    bool rate = matrix->step->kind == RB_BANDWIDTH;
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        pairs[rb_port_index(context, edge->from)]++;
        pairs[rb_port_index(context, edge->to)]++;
    }
    for (const rb_edge *edge = matrix->edges; edge < matrix->end; edge++) {
        uint32_t from = rb_port_index(context, edge->from), to = rb_port_index(context, edge->to);
        const rb_levels *a = &now->ports[from], *b = &now->ports[to];
        double received = rate ? b->receives : b->sends,
               slack = 1 + (rate ? 1 : -1) * rb_margin(matrix, edge->from, edge->to) / 2;
        follows[from] &= pairs[to] > RB_MAX(pairs[from], 2U << rate) &&
                         !rb_is_worse(matrix->check, a->sends * slack, received);
        follows[to] &= pairs[from] > RB_MAX(pairs[to], 2U << rate) &&
                       !rb_is_worse(matrix->check, received * slack, a->sends);
    }
    return follows;
}

/* Few of a sparse pattern's pairs may leave their switch. A late port explains its partners' too.
 */
static void accuse_long_paths(rb_judging *work, const rb_check *check, const rb_matrix *matrix,
                              const rb_step_levels *old, const rb_step_levels *now)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_symptom all = {0};
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count)
        if (cause->symptoms[check->id].check || cause->symptoms[RB_CHECK_LATENCY].check)
            return;
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        uint32_t worker = cluster->ports[i].worker;
        rb_edge example = {0};
        bool behind = is_behind(matrix, (tolerance){margin_of(matrix, worker), RB_LATENCY_FLOOR_US},
                                old->ports[i].slowest, now->ports[i].slowest, &example);
        example.from = example.to = worker;
        count_port(&all, matrix->step_index, behind, example);
    }
    if (all.bad > 2) /* more than the ends of one pair */
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all,
                      all.bad > RB_MOST_PORTS_SHARE * all.total);
}

void rb_accuse_regressions(rb_judging *work, const rb_check *check, uint32_t step)
{
    const rb_context *context = work->context;
    const rb_step_levels *old = &context->baseline.steps[step];
    if (!old->ports ||
        rb_has_other_method(context->result, &context->result->steps[step], old->methods))
        return;
    rb_matrix matrix = rb_matrix_open(context, step);
    rb_step_levels now = find_levels(&matrix, old);
    bool same_pairs = old->pairs == now.pairs,
         together = rb_step_runs_together(context->result, matrix.step);

    double noise = find_noise(&matrix, old, &now);
    RB_AUTO bool *follows = find_followers(&matrix, &now);
    rb_causes ports = {0};
    rb_symptom all = {0}, routes = {0};
    RB_AUTO rb_symptom *groups = rb_alloc(context->group_count + 1, sizeof *groups);
    for (uint32_t i = 0; i < context->cluster->driven_count; i++) {
        if (!has_figures(old, i) || follows[i])
            continue;
        const rb_levels *was = &old->ports[i], *is = &now.ports[i];
        tolerance usual = {margin_of(&matrix, context->cluster->ports[i].worker),
                           same_pairs ? RB_SAME_PAIRS_FLOOR_US : RB_LATENCY_FLOOR_US};
        rb_edge example = {0};
        bool median = is_behind(&matrix, usual, was->median, is->median, &example);
        /* A slow neighbour can move the level to a distant partner, but not the median. */
        tolerance level = {usual.margin, median ? usual.floor_us : RB_LATENCY_FLOOR_US};
        rb_direction way = ways_behind(&matrix, level, was, is, &example);
        bool behind = (way || median) && !is_explained(work, i);
        example.from = example.to = context->cluster->ports[i].worker;
        count_port(&all, step, behind, example);
        count_port(&groups[context->group[i]], step, behind && !way, example);
        count_port(&routes, step,
                   behind && !way && is->median - was->median > RB_LATENCY_FLOOR_US / 2 &&
                       !rb_is_noisy(context->cluster, example.from),
                   example);
        /* Chance often moves one port of many, so blaming one alone takes a wider margin. */
        level.margin = fmax(level.margin, noise);
        way = ways_behind(&matrix, level, was, is, &example);
        /* Among contending flows, one port's share is the luck of the routes. */
        if (behind && way && !together)
            rb_causes_add(&ports,
                          (rb_suspect){RB_AT_PORT, i, 0,
                                       matrix.step->kind == RB_LATENCY ? RB_NO_DIRECTION : way},
                          check, (rb_symptom){.step = step, .bad = 1, .example = example}, true);
    }
    if (all.bad > 1 && all.bad > RB_MOST_PORTS_SHARE * all.total) {
        rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, all, true);
    } else {
        RB_EACH (const rb_cause, port, ports.items, ports.count)
            rb_causes_add(&work->causes, port->at, check, port->symptoms[check->id], true);
        /* Ports that kept their best partners and lost others, on no one switch: some routes
         * slowed. */
        if (same_pairs && !together && !accuse_uplinks(work, check, groups) && !ports.count &&
            routes.bad > 1)
            rb_causes_add(&work->causes, (rb_suspect){.place = RB_AT_FABRIC}, check, routes, false);
    }
    if (same_pairs && !together)
        accuse_long_paths(work, check, &matrix, old, &now);
    if (!together) /* both checks are rows of one table */
        accuse_tails(work, check + (RB_CHECK_BASELINE_TAIL - RB_CHECK_BASELINE), step, old, &now);
    free(ports.items);
    free(now.ports);
    rb_matrix_close(&matrix);
}

static void say_what_was_compared(const rb_context *context, rb_judgement *judgement)
{
    const rb_result *result = context->result;
    const rb_baseline *baseline = &context->baseline;
    const char *origin = result->inputs[RB_BASELINE_INPUT].origin;
    RB_AUTO uint32_t *missing = NULL;
    uint32_t count = 0;
    for (uint32_t port = 0; port < context->cluster->driven_count; port++) {
        uint32_t step = 0;
        while (step < result->step_count && !has_figures(&baseline->steps[step], port))
            step++;
        if (step == result->step_count)
            *RB_APPEND(missing, count) = port;
    }
    bool any = count < context->cluster->driven_count;
    if (any) {
        rb_add_sentence(&judgement->limits,
                        "Each port is held to its own figures in %s, by the same margins.", origin);
        if (context->noisy)
            rb_add_sentence(&judgement->limits, "A port whose worker shares a core may fall behind "
                                                "its baseline by the margin of one reading.");
        rb_add_port_list(&judgement->remarks, context->cluster, "The baseline has no figures for",
                         missing, count);
    } else {
        rb_add_sentence(&judgement->gaps,
                        "The baseline %s has no test, size and port in common with this run.",
                        origin);
    }
    for (uint32_t i = 0; any && i < result->step_count; i++) {
        const rb_step *step = &result->steps[i];
        if (!baseline->steps[i].ports && rb_has_levels(step) &&
            !rb_step_runs_together(result, step))
            rb_add_sentence(&judgement->gaps, "The baseline has no %s to compare with.",
                            rb_step_title(step).text);
        else if (rb_has_other_method(result, step, baseline->steps[i].methods))
            rb_add_sentence(&judgement->gaps, "The baseline measured %s by another method.",
                            rb_step_title(step).text);
    }
}

static void accuse(rb_judging *work, const rb_check *check)
{
    for (uint32_t step = 0; step < work->context->baseline.step_count; step++)
        rb_accuse_regressions(work, check, step);
    if (work->context->baseline.step_count)
        say_what_was_compared(work->context, work->judgement);
}

const rb_check_code rb_baseline_check = {.accuse = accuse};
const rb_check_code rb_baseline_tail_check = {0}; /* the check above accuses for it */
