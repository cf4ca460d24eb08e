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
    size_t first = index;
    while (first && overlap(own, all->notes[first - 1]))
        first--;
    for (size_t i = first; i < all->count && (i <= index || overlap(own, all->notes[i])); i++)
        if (!touches(all->cluster, all->notes[i], host_of(all->cluster, own->endpoint)) &&
            !touches(all->cluster, all->notes[i], host_of(all->cluster, own->peer)))
            return true;
    return false;
}

/* By port: the partners that it froze with. A freeze that was traced to it counts as enough. */
static uint32_t *count_partners(const freezes *all, const bool *shared)
{
    uint32_t *partners = rb_alloc(all->cluster->port_count, sizeof *partners);
    rb_lookup pairs = {0};
    for (size_t i = 0; i < all->count; i++) {
        const rb_note *note = all->notes[i];
        if (shared[i])
            continue;
        uint32_t a = rb_endpoint_port(all->cluster, note->endpoint);
        if (note->peer == RB_NONE) {
            partners[a] += RB_FEWEST_ON_A_PORT;
            continue;
        }
        uint32_t b = rb_endpoint_port(all->cluster, note->peer);
        uint32_t *seen = rb_lookup_slot(&pairs, "%u %u", RB_MIN(a, b), RB_MAX(a, b));
        partners[a] += *seen == RB_NONE;
        partners[b] += *seen == RB_NONE;
        *seen = 0;
    }
    rb_lookup_free(&pairs);
    return partners;
}

static rb_suspect place_of(const rb_cluster *cluster, const rb_note *note, const uint32_t *partners)
{
    uint32_t a = rb_endpoint_port(cluster, note->endpoint);
    uint32_t b = note->peer == RB_NONE ? a : rb_endpoint_port(cluster, note->peer);
    uint32_t likelier = partners[a] >= partners[b] ? a : b;
    if (a == b || partners[likelier] >= RB_FEWEST_ON_A_PORT)
        return (rb_suspect){RB_AT_PORT, .a = likelier};
    return (rb_suspect){RB_AT_PAIR, a, .b = b};
}

static void accuse_freezes(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_AUTO const rb_note **notes = rb_alloc(result->note_count, sizeof(const rb_note *));
    freezes all = {&result->cluster, .notes = notes};
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_FREEZE && note->endpoint != RB_NONE)
            notes[all.count++] = note;
    RB_AUTO bool *shared = rb_alloc(all.count, sizeof *shared);
    for (size_t i = 0; i < all.count; i++)
        shared[i] = is_shared(&all, i);
    RB_AUTO uint32_t *partners = count_partners(&all, shared);
    for (size_t i = 0; i < all.count; i++) {
        rb_suspect at = shared[i] ? (rb_suspect){.place = RB_AT_FABRIC}
                                  : place_of(all.cluster, notes[i], partners);
        rb_cause *cause =
            rb_causes_add(&work->causes, at, check, (rb_symptom){0}, work->context->soak);
        rb_symptom *longest = &cause->symptoms[check->id];
        float seconds = (float)notes[i]->value / 1e3F;
        longest->bad += !shared[i] || !i || !overlap(notes[i - 1], notes[i]);
        if (seconds > longest->example.value) {
            longest->example = (rb_edge){.value = seconds, .expected = NAN, .limit = NAN};
            longest->time_ms = notes[i]->time_ms;
        }
    }
}

const rb_check_code rb_freeze_check = {.accuse = accuse_freezes};

static bool is_steady(const rb_matrix *matrix, const rb_cell *cell)
{
    const rb_context *context = matrix->context;
    return !rb_is_software_pair(context->cluster, cell->src, cell->dst) &&
           !rb_step_runs_together(context->result, matrix->step) &&
           !(cell->off_cpu_pct > 100 * RB_OFF_CPU_BANDWIDTH);
}

/* Flows that collide share a link, so each keeps at least its part of the rate. */
static float flows_beside(const rb_matrix *matrix, const rb_cell *cell)
{
    uint32_t pairs = matrix->context->result->rounds[cell->round].concurrent_pairs;
    return rb_step_collides(matrix->step) ? (float)RB_MAX(pairs, 1) : 1;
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
    RB_EACH (const rb_cell, cell, matrix->step->cells, matrix->step->cell_count) {
        rb_edge *edge = &matrix->edges[matrix->edge_of[cell - matrix->step->cells]];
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
