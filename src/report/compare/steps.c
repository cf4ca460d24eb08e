/* What changed in one step beyond the noise, put down to the fabric, uplinks, ports or pairs. */
#include "compare.h"

#include "../summary/summary.h"
#include "../words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_US 0.1
#define FARTHEST_COLLISION 5.0
#define NOISIEST 2.0 /* no noise hides a larger ratio */

enum {
    MOST_LINES = 20,
    LEAST_STREAMING_BYTES = 65536 /* smaller messages measure the processor more than the link */
};

typedef struct {
    rb_pair ports;
    float badness;
    uint32_t cell;
} entry;

/* A pair of ports in both runs. */
typedef struct {
    rb_pair ports;
    const rb_cell *before, *after;
    float slowdown; /* the logarithm of the ratio; infinite where it began or ceased to fail */
    int change;     /* 1: worse, -1: better, 0: neither or explained */
} match;

typedef struct {
    rb_comparison *runs;
    const rb_step *step;
    match *matches;
    size_t count, lines;
    double noise;      /* like a slowdown */
    float farthest[2]; /* slowdown, unsigned, of the pairs not counted: better, and worse */
} step_pair;

static int by_ports(const entry *a, const entry *b)
{
    if (a->ports.src != b->ports.src)
        return a->ports.src < b->ports.src ? -1 : 1;
    return (a->ports.dst > b->ports.dst) - (a->ports.dst < b->ports.dst);
}

static int by_ports_and_badness(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return by_ports(a, b) ? by_ports(a, b) : (a->badness > b->badness) - (a->badness < b->badness);
}

/* An entry for each pair of ports, in order: of its pairs of ranks, a failed one or the median. */
static entry *list_pairs(const rb_side *side, const rb_step *step, size_t *count)
{
    rb_summary summary = rb_summarise(side->result, step);
    entry *entries = rb_alloc(summary.shown_count, sizeof *entries);
    size_t listed = 0;
    for (size_t i = 0; i < summary.shown_count; i++) {
        const rb_cell *cell = rb_shown_cell(&summary, i);
        rb_pair flow = rb_cell_flow(step, cell);
        rb_pair ports = {side->port[flow.src], side->port[flow.dst]};
        if (step->kind != RB_BANDWIDTH && ports.src > ports.dst)
            ports = (rb_pair){ports.dst, ports.src};
        if (rb_status_is_fault(cell->status) || !isnan(rb_cell_value(step, cell)) ||
            (cell->status == RB_OK && step->kind == RB_CHECK))
            entries[listed++] =
                (entry){ports, (float)rb_cell_badness(step, cell, rb_cell_value), summary.shown[i]};
    }
    rb_summary_free(&summary);
    qsort(entries, listed, sizeof *entries, by_ports_and_badness);
    *count = 0;
    for (size_t first = 0, end = 0; first < listed; first = end) {
        while (end < listed && !by_ports(&entries[first], &entries[end]))
            end++;
        bool failed = step->cells[entries[end - 1].cell].status != RB_OK;
        entries[(*count)++] = entries[failed ? end - 1 : (first + end - 1) / 2];
    }
    return entries;
}

static const char *method_of(const rb_side *side, const rb_cell *cell)
{
    return cell->setup == RB_NO_SETUP ? "" : side->result->setups[cell->setup].method;
}

static float slowdown_of(const rb_step *step, const rb_cell *before, const rb_cell *after)
{
    if (before->status != RB_OK || after->status != RB_OK)
        return before->status == RB_OK ? INFINITY : after->status == RB_OK ? -INFINITY : 0;
    double ratio = rb_cell_value(step, after) / rb_cell_value(step, before);
    return isnan(ratio) ? 0 : (float)(step->kind == RB_BANDWIDTH ? -log(ratio) : log(ratio));
}

static void match_pairs(step_pair *steps, const rb_step *new_step)
{
    rb_comparison *runs = steps->runs;
    size_t old_count, new_count, next = 0, missing = 0, unlike = 0;
    entry *before = list_pairs(&runs->before, steps->step, &old_count);
    entry *after = list_pairs(&runs->after, new_step, &new_count);
    steps->matches = rb_alloc(old_count, sizeof *steps->matches);
    for (size_t i = 0; i < old_count; i++) {
        while (next < new_count && by_ports(&after[next], &before[i]) < 0)
            next++;
        if (next == new_count || by_ports(&after[next], &before[i])) {
            missing++;
            continue;
        }
        const rb_cell *was = &steps->step->cells[before[i].cell],
                      *is = &new_step->cells[after[next].cell];
        if (was->status == RB_OK && is->status == RB_OK &&
            strcmp(method_of(&runs->before, was), method_of(&runs->after, is)) != 0)
            unlike++;
        else
            steps->matches[steps->count++] =
                (match){before[i].ports, was, is, slowdown_of(steps->step, was, is), 0};
    }
    if (missing)
        rb_say(runs->out, "  Measured in the old run and not in the new: %zu.", missing);
    if (unlike)
        rb_say(runs->out, "  Measured by different methods, so not compared: %zu.", unlike);
    runs->doubts += missing + unlike;
    runs->compared += steps->count;
    free(before);
    free(after);
}

/*
 * Three standard deviations of the pairs' changes. It comes from the closest quarter of them, since
 * one bad port of four moves half of all pairs.
 */
static double find_noise(const step_pair *steps)
{
    const double normal_lower_quartile = 0.3186;
    float *values = rb_alloc(steps->count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++)
        if (isfinite(steps->matches[i].slowdown) && steps->matches[i].after->status == RB_OK)
            values[count++] = steps->matches[i].slowdown;
    float median = (float)rb_quantile(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i] - median);
    double deviation = count < 6 ? 0 : rb_quantile(values, count, 0.25) / normal_lower_quartile;
    free(values);
    return fmin(3 * deviation, log(NOISIEST));
}

static const rb_endpoint *port_at(const step_pair *steps, uint32_t port)
{
    return &steps->runs->before.result->endpoints[port];
}

/* The least ratio that counts. Software devices share their host's processors, and drift. */
static double margin(const step_pair *steps, const match *pair)
{
    bool software = port_at(steps, pair->ports.src)->port.software;
    if (steps->step->kind == RB_LATENCY)
        return software ? 4 : 1.2;
    return software ? 3 : steps->step->size < LEAST_STREAMING_BYTES ? 1.5 : 1.1;
}

static double threshold(const step_pair *steps, const match *pair)
{
    double intervals =
        (fmax(pair->before->interval_pct, 0) + fmax(pair->after->interval_pct, 0)) / 100;
    return fmax(fmax(log(margin(steps, pair)), steps->noise),
                fmin(log1p(intervals), log(NOISIEST)));
}

static size_t mark_changes(step_pair *steps)
{
    size_t changed = 0;
    RB_EACH (match, pair, steps->matches, steps->count) {
        bool slight = fabsf(pair->after->median_us - pair->before->median_us) < LEAST_US;
        if (isinf(pair->slowdown) || (fabsf(pair->slowdown) > threshold(steps, pair) && !slight))
            pair->change = pair->slowdown > 0 ? 1 : -1;
        changed += pair->change != 0;
    }
    return changed;
}

/* Pairs that changed the same way, out of some that might have. */
typedef struct {
    size_t total, changed, timed;
    double old_sum, new_sum; /* of the figures of `timed` pairs */
    const match *example;
    bool blamed;
} tally;

static void count_in(tally *group, const step_pair *steps, const match *pair, int change)
{
    group->total++;
    if (pair->change != change)
        return;
    group->changed++;
    group->example = pair;
    if (pair->before->status != RB_OK || pair->after->status != RB_OK)
        return;
    group->timed++;
    group->old_sum += rb_cell_value(steps->step, pair->before);
    group->new_sum += rb_cell_value(steps->step, pair->after);
}

static void report(step_pair *steps, int change, const char *what, const tally *group)
{
    rb_text line = {0};
    (*(change > 0 ? &steps->runs->worse : &steps->runs->better))++;
    if (++steps->lines > MOST_LINES)
        return;
    if (group->timed == group->changed)
        rb_text_add(
            &line, "%s -> %s %s", rb_figure_text(group->old_sum / (double)group->timed).text,
            rb_figure_text(group->new_sum / (double)group->timed).text, rb_step_unit(steps->step));
    else if (!group->timed)
        rb_text_add(&line, "%s -> %s", rb_status_names[group->example->before->status],
                    rb_status_names[group->example->after->status]);
    else
        rb_text_add(&line, "%zu %s", group->changed - group->timed,
                    change > 0 ? "now fail" : "no longer fail");
    if (group->total > 1)
        rb_text_add(&line, ", in %zu of %zu pairs", group->changed, group->total);
    rb_say(steps->runs->out, "  %-6s  %s: %s", change > 0 ? "worse" : "better", what, line.data);
    free(line.data);
}

/* Where a pair's two ends are tallied: at twice the port or switch, and one more if inbound. */
static rb_pair ends_of(const step_pair *steps, const match *pair, bool by_switch)
{
    const rb_judgement *judgement = steps->runs->before.judgement;
    rb_pair at = pair->ports;
    if (by_switch) /* one past the last takes the ports of no known switch */
        at = (rb_pair){RB_MIN(judgement->group[at.src], judgement->group_count),
                       RB_MIN(judgement->group[at.dst], judgement->group_count)};
    return (rb_pair){2 * at.src, 2 * at.dst + (steps->step->kind == RB_BANDWIDTH)};
}

static const char *way_of(const step_pair *steps, size_t end)
{
    return steps->step->kind != RB_BANDWIDTH ? "" : end % 2 ? ", inbound" : ", outbound";
}

/* Takes the pairs that a cause explains out of the list. `ends` is NULL for the whole fabric. */
static void drop_explained(step_pair *steps, int change, const tally *ends, bool by_switch)
{
    size_t kept = 0;
    RB_EACH (const match, pair, steps->matches, steps->count) {
        rb_pair at = ends_of(steps, pair, by_switch);
        if (pair->change != change || (ends && !ends[at.src].blamed && !ends[at.dst].blamed))
            steps->matches[kept++] = *pair;
    }
    steps->count = kept;
}

static void explain_by_fabric(step_pair *steps, int change)
{
    tally all = {0};
    for (size_t i = 0; i < steps->count; i++)
        count_in(&all, steps, &steps->matches[i], change);
    if (all.changed < 3 || (double)all.changed < 0.9 * (double)all.total)
        return;
    report(steps, change, "the whole fabric", &all);
    drop_explained(steps, change, NULL, false);
}

/* Blames the uplinks of each switch whose pairs changed with all others, and not within it. */
static void explain_by_uplinks(step_pair *steps, int change)
{
    const rb_judgement *judgement = steps->runs->before.judgement;
    size_t count = 2 * (size_t)judgement->group_count;
    if (!count)
        return;
    tally *far = rb_alloc(count + 2, sizeof *far), *near = rb_alloc(count + 2, sizeof *near);
    RB_EACH (const match, pair, steps->matches, steps->count) {
        rb_pair at = ends_of(steps, pair, true);
        tally *ends = at.src / 2 == at.dst / 2 ? near : far;
        count_in(&ends[at.src], steps, pair, change);
        count_in(&ends[at.dst], steps, pair, change);
    }
    for (size_t i = 0; i < count; i++) {
        char what[sizeof(rb_label) + 32];
        far[i].blamed = far[i].changed > 1 && (double)far[i].changed > 0.9 * (double)far[i].total &&
                        near[i].total && !near[i].changed;
        if (!far[i].blamed)
            continue;
        RB_SET(what, "the uplinks of %s%s", judgement->group_names[i / 2], way_of(steps, i));
        report(steps, change, what, &far[i]);
    }
    drop_explained(steps, change, far, true);
    free(near);
    free(far);
}

/* Blames each port, or direction of one, in which more than `share` of the pairs changed. */
static void explain_by_ports(step_pair *steps, int change, double share)
{
    size_t count = 2 * (size_t)steps->runs->before.result->endpoint_count;
    tally *ends = rb_alloc(count, sizeof *ends);
    RB_EACH (const match, pair, steps->matches, steps->count) {
        rb_pair at = ends_of(steps, pair, false);
        count_in(&ends[at.src], steps, pair, change);
        if (pair->ports.src != pair->ports.dst)
            count_in(&ends[at.dst], steps, pair, change);
    }
    for (size_t i = 0; i < count; i++) {
        char what[sizeof(rb_label) + 16];
        ends[i].blamed =
            ends[i].changed > 1 && (double)ends[i].changed > share * (double)ends[i].total;
        if (!ends[i].blamed)
            continue;
        RB_SET(what, "%s%s", rb_endpoint_label(port_at(steps, (uint32_t)(i / 2))).text,
               way_of(steps, i));
        report(steps, change, what, &ends[i]);
    }
    drop_explained(steps, change, ends, false);
    free(ends);
}

/*
 * Among many pairs some stray by chance, so one on its own must go twice as far. And a flow that
 * ran with others may have collided with them, which says nothing about its pair.
 */
static bool stands_alone(const step_pair *steps, const match *pair, bool many)
{
    const rb_result *result = (pair->change > 0 ? steps->runs->after : steps->runs->before).result;
    const rb_round *round = &result->rounds[(pair->change > 0 ? pair->after : pair->before)->round];
    if (isinf(pair->slowdown))
        return true;
    if (steps->step->kind == RB_BANDWIDTH && many && round->concurrent_pairs > 1)
        return false;
    return !many || fabsf(pair->slowdown) > 2 * threshold(steps, pair);
}

static size_t report_pairs(step_pair *steps, int change, bool many)
{
    size_t strays = 0;
    RB_EACH (const match, pair, steps->matches, steps->count) {
        char what[2 * sizeof(rb_label) + 8];
        tally one = {0};
        if (pair->change != change)
            continue;
        if (!stands_alone(steps, pair, many)) {
            steps->farthest[change > 0] = fmaxf(steps->farthest[change > 0], fabsf(pair->slowdown));
            strays++;
            continue;
        }
        RB_SET(what, "%s %s %s", rb_endpoint_label(port_at(steps, pair->ports.src)).text,
               steps->step->kind == RB_BANDWIDTH ? "to" : "and",
               rb_endpoint_label(port_at(steps, pair->ports.dst)).text);
        count_in(&one, steps, pair, change);
        report(steps, change, what, &one);
    }
    return strays;
}

void rb_compare_steps(rb_comparison *runs, const rb_step *old_step, const rb_step *new_step)
{
    step_pair steps = {.runs = runs, .step = old_step};
    match_pairs(&steps, new_step);
    steps.noise = find_noise(&steps);
    size_t compared = steps.count, changed = mark_changes(&steps), strays = 0;
    rb_say(runs->out, "  Compared: %zu. Changed beyond the noise: %zu.", compared, changed);
    for (int change = 1; changed && change >= -1; change -= 2) {
        explain_by_fabric(&steps, change);
        explain_by_uplinks(&steps, change);
        /* The clearest ports go first, so that their partners are not blamed for them. */
        explain_by_ports(&steps, change, 0.9);
        explain_by_ports(&steps, change, 0.5);
        strays += report_pairs(&steps, change, compared > 2);
    }
    if (steps.lines > MOST_LINES)
        rb_say(runs->out, "  And %zu more.", steps.lines - MOST_LINES);
    if (strays)
        rb_say(runs->out,
               "  Not counted, as scattered pairs that chance or contention can move: %zu.",
               strays);
    /* Collisions move pairs both ways, and seldom so far. */
    if (strays && steps.farthest[1] > fmax(log(FARTHEST_COLLISION), steps.farthest[0] + log(2))) {
        rb_say(runs->out, "  But one is %.0f times worse: measure again with --concurrency 1.",
               exp(steps.farthest[1]));
        runs->doubts++;
    }
    free(steps.matches);
}
