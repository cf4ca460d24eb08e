/* Faults that came and went. A good retest shows that they are intermittent, and no more. */
#include "../check.h"

static uint32_t host_of(const rb_cluster *cluster, uint32_t endpoint)
{
    return endpoint == RB_NONE ? RB_NONE : cluster->ports[rb_endpoint_port(cluster, endpoint)].host;
}

static bool touches(const rb_cluster *cluster, const rb_note *note, uint32_t host)
{
    return host != RB_NONE &&
           (host_of(cluster, note->endpoint) == host || host_of(cluster, note->peer) == host);
}

typedef struct {
    const rb_cluster *cluster;
    const rb_note **notes; /* in the order of their rounds */
    size_t count;
} freezes;

static bool overlap(const rb_note *a, const rb_note *b)
{
    return a->time_ms < b->time_ms + b->value && b->time_ms < a->time_ms + a->value;
}

/* Whether other hosts froze at the same time, which no fault of a port explains. */
static bool is_shared(const freezes *all, size_t index)
{
    const rb_note *own = all->notes[index];
    if (!strcmp(own->name, RB_BOTH_ENDS_FROZE))
        return true;
    size_t first = index;
    while (first && overlap(own, all->notes[first - 1]))
        first--;
    for (size_t i = first; i < all->count && (i <= index || overlap(own, all->notes[i])); i++)
        if (!touches(all->cluster, all->notes[i], host_of(all->cluster, own->endpoint)) &&
            !touches(all->cluster, all->notes[i], host_of(all->cluster, own->peer)))
            return true;
    return false;
}

/* What a port's freezes say of it. */
typedef struct {
    uint32_t partners, untraced;
    uint32_t group; /* the switch of the last partner */
    bool traced;    /* to it */
    bool varied; /* its partners are not all on one other switch, where a link would explain them */
} frozen_port;

static void add_partner(const rb_context *context, frozen_port *ports, uint32_t port,
                        uint32_t partner, bool is_new)
{
    frozen_port *own = &ports[port];
    uint32_t group = context->group[partner];
    own->varied |= group == context->group[port] || (own->untraced && group != own->group);
    own->group = group;
    own->partners += is_new;
    own->untraced++;
}

typedef struct {
    frozen_port *ports;
    uint32_t unexplained; /* freezes between two ports to which none was traced */
    uint32_t far_pairs;   /* pairs between switches that have frozen */
} tally;

static tally count_freezes(const rb_context *context, const freezes *all, const bool *shared)
{
    tally sum = {.ports = rb_alloc(all->cluster->port_count, sizeof *sum.ports)};
    rb_lookup pairs = {0};
    for (size_t i = 0; i < all->count; i++)
        if (!shared[i] && all->notes[i]->peer == RB_NONE)
            sum.ports[rb_endpoint_port(all->cluster, all->notes[i]->endpoint)].traced = true;
    for (size_t i = 0; i < all->count; i++) {
        const rb_note *note = all->notes[i];
        if (shared[i] || note->peer == RB_NONE)
            continue;
        uint32_t a = rb_endpoint_port(all->cluster, note->endpoint),
                 b = rb_endpoint_port(all->cluster, note->peer);
        if (sum.ports[a].traced || sum.ports[b].traced)
            continue;
        uint32_t *seen = rb_lookup_slot(&pairs, "%u %u", RB_MIN(a, b), RB_MAX(a, b));
        add_partner(context, sum.ports, a, b, *seen == RB_NONE);
        add_partner(context, sum.ports, b, a, *seen == RB_NONE);
        sum.unexplained++;
        sum.far_pairs += *seen == RB_NONE && context->group[a] != context->group[b];
        *seen = 0;
    }
    rb_lookup_free(&pairs);
    return sum;
}

/* 0 if the freezes are not the port's. Among many, some ports have several partners by chance. */
static uint32_t guilt_of(const tally *sum, uint32_t port)
{
    const frozen_port *own = &sum->ports[port];
    if (own->traced)
        return UINT32_MAX;
    return own->partners >= RB_FEWEST_ON_A_PORT && own->varied &&
                   own->untraced >= RB_FREEZE_SHARE * sum->unexplained
               ? own->partners
               : 0;
}

static rb_suspect place_of(const rb_context *context, const rb_note *note, const tally *sum)
{
    uint32_t a = rb_endpoint_port(context->cluster, note->endpoint);
    uint32_t b = note->peer == RB_NONE ? a : rb_endpoint_port(context->cluster, note->peer);
    uint32_t likelier = guilt_of(sum, a) >= guilt_of(sum, b) ? a : b;
    if (a == b || guilt_of(sum, likelier))
        return (rb_suspect){RB_AT_PORT, .a = likelier};
    if (context->group[a] != context->group[b] && sum->far_pairs >= RB_FEWEST_ON_A_PORT)
        return (rb_suspect){.place = RB_AT_CORE};
    return (rb_suspect){RB_AT_PAIR, a, .b = b};
}

static void add_freeze(rb_judging *work, const rb_check *check, rb_suspect at, const rb_note *note,
                       bool counts, bool sure)
{
    rb_cause *cause =
        rb_causes_add(&work->causes, at, check, (rb_symptom){0}, sure && work->context->soak);
    rb_symptom *longest = &cause->symptoms[check->id];
    float seconds = (float)note->value / 1e3F;
    longest->bad += counts;
    if (seconds > longest->example.value) {
        longest->example = (rb_edge){.value = seconds, .expected = NAN, .limit = NAN};
        longest->time_ms = note->time_ms;
    }
}

static bool is_short_freeze(const rb_note *note)
{
    return note->kind == RB_NOTE_SHORT_FREEZE && note->endpoint != RB_NONE && note->peer != RB_NONE;
}

static void mention_longest(rb_judging *work, const rb_check *check, const rb_note *note,
                            uint32_t total)
{
    const rb_cluster *cluster = work->context->cluster;
    rb_suspect at = {RB_AT_PAIR, rb_endpoint_port(cluster, note->endpoint),
                     .b = rb_endpoint_port(cluster, note->peer)};
    if (work->context->soak)
        add_freeze(work, check, at, note, true, false);
    else
        rb_add_sentence(&work->judgement->remarks,
                        "Pairs stood still %u time%s, at most for %s (%s with %s). A busy host can "
                        "cause that; --soak tells more.",
                        total, rb_plural(total), rb_time_text((double)note->value / 1e3).text,
                        rb_port_label(cluster, at.a).text, rb_port_label(cluster, at.b).text);
}

/* One may be a busy host's. Many that have a port in common are that port's. */
static void accuse_short_freezes(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO uint32_t *counts = rb_alloc(cluster->port_count, sizeof *counts);
    uint32_t total = 0, most = 0, tied = RB_NONE;
    const rb_note *longest = NULL;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (!is_short_freeze(note))
            continue;
        counts[rb_endpoint_port(cluster, note->endpoint)]++;
        counts[rb_endpoint_port(cluster, note->peer)]++;
        longest = !longest || note->value > longest->value ? note : longest;
        total++;
    }
    if (!longest)
        return;
    for (uint32_t i = 1; i < cluster->port_count; i++) {
        tied = counts[i] == counts[most] ? i : counts[i] > counts[most] ? RB_NONE : tied;
        most = counts[i] > counts[most] ? i : most;
    }
    if (counts[most] < RB_FEWEST_SHORT_FREEZES || counts[most] < RB_SHORT_FREEZE_SHARE * total) {
        mention_longest(work, check, longest, total);
        return;
    }
    rb_suspect at = {tied == RB_NONE ? RB_AT_PORT : RB_AT_PAIR, most,
                     .b = tied == RB_NONE ? 0 : tied};
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (is_short_freeze(note) && (rb_endpoint_port(cluster, note->endpoint) == most ||
                                      rb_endpoint_port(cluster, note->peer) == most))
            add_freeze(work, check, at, note, true, true);
}

static void accuse_freezes(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_AUTO const rb_note **notes = rb_alloc(result->note_count, sizeof(const rb_note *));
    freezes all = {&result->cluster, .notes = notes};
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_FREEZE && note->endpoint != RB_NONE &&
            !(work->collapsed && !strcmp(note->name, RB_FROZE_IN_INCAST)))
            notes[all.count++] = note;
    RB_AUTO bool *shared = rb_alloc(all.count, sizeof *shared);
    for (size_t i = 0; i < all.count; i++)
        shared[i] = is_shared(&all, i);
    tally sum = count_freezes(work->context, &all, shared);
    for (size_t i = 0; i < all.count; i++) {
        rb_suspect at = shared[i] ? (rb_suspect){.place = RB_AT_FABRIC}
                                  : place_of(work->context, notes[i], &sum);
        add_freeze(work, check, at, notes[i], !shared[i] || !i || !overlap(notes[i - 1], notes[i]),
                   true);
    }
    free(sum.ports);
    accuse_short_freezes(work, check);
}

const rb_check_code rb_freeze_check = {.accuse = accuse_freezes};

static bool is_steady(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_context *context = matrix->context;
    return !rb_is_software_pair(context->cluster, cell->src, cell->dst) &&
           !rb_step_runs_together(context->result, matrix->step) &&
           !(cell->off_cpu_pct > 100 * RB_OFF_CPU_BANDWIDTH);
}

/* Flows that collide between switches share a link, so each keeps at least its part of the rate. */
static float flows_beside(const rb_matrix *matrix, const rb_cell *cell)
{
    uint32_t pairs = matrix->context->result->rounds[cell->round].concurrent_pairs;
    bool near = matrix->context->group_count &&
                rb_edge_is_near(matrix->context, &(rb_edge){cell->src, .to = cell->dst});
    return rb_step_collides(matrix->step) && !near
               ? (float)RB_MIN(RB_MAX(pairs, 1), RB_MOST_FLOWS_A_LINK)
               : 1;
}

static float read_dip(const rb_matrix *matrix, const rb_cell *cell)
{
    return is_steady(matrix, cell) && matrix->streams ? cell->gbit_s * flows_beside(matrix, cell)
                                                      : NAN;
}

static float read_spike(const rb_matrix *matrix, const rb_cell *cell)
{
    return is_steady(matrix, cell)
               ? rb_compared_latency_us(matrix->context, cell) / flows_beside(matrix, cell)
               : NAN;
}

static void expect_own_best(rb_matrix *matrix)
{
    bool rate = matrix->check->quantity == RB_OF_RATE;
    RB_EACH (const rb_cell, cell, matrix->cells.items, matrix->cells.count) {
        rb_edge *edge = &matrix->edges[matrix->edge_of[cell - matrix->cells.items]];
        float best = edge->expected =
            rate ? fmaxf(edge->expected, cell->gbit_s)
                 : fminf(edge->expected, rb_compared_latency_us(matrix->context, cell));
        edge->limit = (float)(rate ? best * RB_DIP_SHARE
                                   : fmax(best * RB_SPIKE_FACTOR, best + RB_UNKNOWN_PATH_US));
    }
}

static void quote_moment(const rb_context *context, const rb_cell *cell, rb_evidence *evidence)
{
    evidence->measured = isnan(cell->gbit_s) ? rb_compared_latency_us(context, cell) : cell->gbit_s;
    evidence->time_ms = context->result->rounds[cell->round].time_ms;
}

const rb_check_code rb_dip_check = {read_dip, .expect = expect_own_best, .quote = quote_moment};
const rb_check_code rb_spike_check = {read_spike, .expect = expect_own_best, .quote = quote_moment};
const rb_check_code rb_carried_check = {0}; /* sign_off.c makes its findings */
