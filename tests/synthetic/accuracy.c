/* How often the verdict is exactly right on made-up fabrics, beside the usual rule. */
#include "model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define USUAL_LATENCY_FACTOR 2.1 /* of the best pair */
#define USUAL_BANDWIDTH_SHARE 0.93

static const char *const place_names[PLACES] = {
    "port",  "host", "pair", "leaf switch", "a leaf's uplinks", "one uplink", "a pod's uplinks",
    "fabric"};
static const char *const effect_names[EFFECTS] = {"slow", "delayed", "lossy", "black hole",
                                                  "down", "corrupt", "stalls"};

typedef struct {
    uint64_t ours, usual, of;
} score;

typedef struct {
    score healthy_failed, healthy_incomplete, healthy_warned, faulty_passed, falsely_blamed,
        located, at[PLACES];
    uint64_t largest, unconfirmed;
} scores;

static void count(score *to, bool ours, bool usual)
{
    to->ours += ours;
    to->usual += usual;
    to->of++;
}

/* The usual rule lists pairs. It is right if it lists some of each fault's, and no others. */
typedef struct {
    bool any, innocent, noticed[MAX_FAULTS];
} listing;

static void apply_usual_rule(const fabric *model, const rb_result *result, const rb_step *step,
                             listing *listed)
{
    float least_us = INFINITY, most_gbit_s = 0;
    rb_cell_list cells = rb_unpack_cells(step, 0, step->cell_count);
    RB_AUTO rb_cell *copy = cells.copy;
    const rb_cell *end = cells.items;
    for (; end < cells.items + cells.count && result->rounds[end->round].phase == RB_SWEEP; end++) {
        least_us = fminf(least_us, end->median_us);
        most_gbit_s = fmaxf(most_gbit_s, end->gbit_s);
    }
    for (const rb_cell *cell = cells.items; cell < end; cell++) {
        if (cell->status == RB_OK && !(cell->median_us > USUAL_LATENCY_FACTOR * least_us) &&
            !(cell->gbit_s < USUAL_BANDWIDTH_SHARE * most_gbit_s))
            continue;
        bool guilty = false;
        for (uint32_t i = 0; i < model->fault_count; i++) {
            if (fault_touches(model, &model->faults[i], cell->src, cell->dst) ||
                fault_touches(model, &model->faults[i], cell->dst, cell->src))
                guilty = listed->noticed[i] = true;
        }
        listed->any = true;
        listed->innocent |= !guilty;
    }
}

static void explain(const fabric *model, const rb_judgement *judgement, const bool *located)
{
    fprintf(stderr,
            "seed %" PRIu64
            ": %u ports, %u rails, %u leaves of %u uplinks, pods of %u, cabling %d, "
            "%s topology, %u groups\n",
            model->seed, model->ports, model->rails, fabric_leaves(model), model->uplinks,
            model->pod_size, model->cables, model->topology_file ? "with" : "no",
            judgement->group_count);
    RB_EACH (const fault, what, model->faults, model->fault_count)
        fprintf(stderr, "  %s: %s %u (%u) %s by %.2f, direction %d\n",
                located[what - model->faults] ? "located" : "MISSED", place_names[what->place],
                what->a, what->b, effect_names[what->effect], what->amount, what->direction);
    for (size_t i = 0; i < judgement->finding_count; i++)
        fprintf(stderr, "    %s %s at place %d, %u: %s\n",
                judgement->findings[i].fails ? "fail" : "warn", judgement->findings[i].check->kind,
                judgement->findings[i].at.place, judgement->findings[i].at.a,
                judgement->findings[i].check->name);
    for (size_t i = 0; i < judgement->gaps.count; i++)
        fprintf(stderr, "    %s\n", judgement->gaps.items[i]);
}

static void score_judgement(const fabric *model, const rb_judgement *judgement,
                            const listing *listed, scores *sum)
{
    bool located[MAX_FAULTS] = {0}, wrong = false, missed = false, named = false;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        bool right = false;
        for (uint32_t j = 0; j < model->fault_count; j++)
            if (!located[j] &&
                finding_locates(model, judgement, &judgement->findings[i], &model->faults[j]))
                right = located[j] = true;
        bool unconfirmed = !strcmp(judgement->findings[i].check->kind, "unconfirmed");
        wrong |= !right && (judgement->findings[i].fails || (model->real_spread && !unconfirmed));
        named |= !unconfirmed;
        sum->unconfirmed += unconfirmed;
    }
    for (uint32_t j = 0; j < model->fault_count; j++) {
        bool usual = listed->noticed[j] && !listed->innocent;
        count(&sum->located, located[j], usual);
        count(&sum->at[model->faults[j].place], located[j], usual);
        missed |= !located[j];
    }
    if (model->fault_count) {
        count(&sum->faulty_passed, judgement->verdict == RB_PASS && !judgement->finding_count,
              !listed->any);
        count(&sum->falsely_blamed, wrong, listed->innocent);
    } else {
        count(&sum->healthy_failed, judgement->verdict == RB_FAIL, listed->any);
        count(&sum->healthy_warned, named, false);
        count(&sum->healthy_incomplete, judgement->verdict == RB_INCOMPLETE, false);
    }
    if (wrong || missed || judgement->verdict == RB_INCOMPLETE)
        explain(model, judgement, located);
}

static bool study(const fabric *model, scores *sum)
{
    rb_result result = fabric_prepare(model);
    rb_judgement judgement;
    rb_error error;
    listing listed = {0};
    fabric_run(model, &result);
    for (uint32_t step = 0; step < result.step_count; step++)
        apply_usual_rule(model, &result, &result.steps[step], &listed);
    bool judged = rb_judge(&result, &judgement, &error);
    if (judged)
        score_judgement(model, &judgement, &listed, sum);
    else
        fprintf(stderr, "seed %" PRIu64 ": %s\n", model->seed, error.text);
    sum->largest += model->ports == 1024;
    rb_judgement_free(&judgement);
    rb_result_free(&result);
    return judged;
}

static void print_row(const char *prefix, const char *name, score row)
{
    double of = (double)RB_MAX(row.of, 1);
    printf("| %s%s | %" PRIu64 " | %" PRIu64 " (%.1f%%) | %" PRIu64 " (%.1f%%) |\n", prefix, name,
           row.of, row.ours, 100 * (double)row.ours / of, row.usual, 100 * (double)row.usual / of);
}

int main(int argc, char **argv)
{
    uint64_t seeds, seed, most_ports = UINT64_MAX;
    double budget_s = 0;
    bool rough = argc > 1 && !strcmp(argv[1], "--rough");
    argc -= rough;
    argv += rough;
    if (argc > 2 && !strcmp(argv[1], "--most-ports") && rb_parse_count(argv[2], &most_ports)) {
        argc -= 2;
        argv += 2;
    }
    if (argc < 3 || argc > 4 || !rb_parse_count(argv[1], &seeds) ||
        !rb_parse_count(argv[2], &seed) || (argc == 4 && !rb_parse_time(argv[3], 1, &budget_s))) {
        fputs("usage: accuracy [--rough] [--most-ports N] SEEDS FIRST_SEED [RETEST_BUDGET]\n",
              stderr);
        return 2;
    }
    scores sum = {0};
    uint64_t studied = 0;
    for (uint64_t i = 0; i < seeds; i++) {
        fabric model = (rough ? fabric_draw_rough : fabric_draw)(seed + i);
        if (model.ports > most_ports)
            continue;
        studied++;
        model.passes.retest_budget_s = budget_s;
        if (!study(&model, &sum))
            return 1;
    }
    printf("%" PRIu64 " synthetic fabrics from seed %" PRIu64 "; %" PRIu64
           " have 1,024 ports; %" PRIu64 " ran out of retest time.\n\n",
           studied, seed, sum.largest, sum.unconfirmed);
    printf("| | Of | rdmabench | The usual rule |\n|---|---|---|---|\n");
    print_row("", "Healthy fabrics that fail", sum.healthy_failed);
    print_row("", "Healthy fabrics left incomplete", sum.healthy_incomplete);
    print_row("", "Healthy fabrics with a warning", sum.healthy_warned);
    print_row("", "Faulty fabrics that pass without a word", sum.faulty_passed);
    print_row("", "Faulty fabrics with a wrong blame", sum.falsely_blamed);
    print_row("", "Faults located exactly", sum.located);
    for (size_t place = 0; place < PLACES; place++)
        print_row("... ", place_names[place], sum.at[place]);
    return 0;
}
