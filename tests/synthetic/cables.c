/* How often bad cables between switches are named, on real routes and on seeded fat trees. */
#include "wired.h"

#include "rdmabench/report.h"

#include <unistd.h>

enum {
    MOST_BAD = 3
};

typedef struct {
    uint32_t cables, held, alone, inseparable; /* bad ones; each of the last two is also held */
    uint32_t wrong;                            /* failures that hold no bad cable */
    uint32_t healthy, healthy_not_passed;
} score;

static bool crosses(const uint32_t *legs, uint32_t count, uint32_t cable)
{
    RB_EACH (const uint32_t, leg, legs, count)
        if (*leg / 2 == cable / 2)
            return true;
    return false;
}

/* What a flow's reading rests on: its own way for a rate, and else the way back too. */
static uint32_t find_legs(const wired *subnet, uint32_t from, uint32_t to, bool and_back,
                          uint32_t *legs)
{
    uint32_t count = wired_path(subnet, from, to, legs);
    return count + (and_back ? wired_path(subnet, to, from, legs + count) : 0);
}

static bool is_spoilt(const jack *own)
{
    return own->dead || own->delay_us > 0 || own->lost_share > 0;
}

/* Whether every flow would read the same if the other cable were the bad one, in some direction. */
static bool is_inseparable(const wired *subnet, uint32_t cable, uint32_t other)
{
    const jack *ends = &subnet->jacks[cable];
    bool and_back = ends[0].lost_share + ends[1].lost_share <= 0;
    RB_AUTO bool *cleared = rb_alloc(subnet->jack_count, sizeof *cleared);
    for (uint32_t pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < subnet->host_count * subnet->host_count; i++) {
            uint32_t legs[2 * MOST_LEGS], from = i / subnet->host_count,
                                          to = i % subnet->host_count;
            uint32_t count = from == to ? 0 : find_legs(subnet, from, to, true, legs),
                     own = and_back || !count ? count : wired_path(subnet, from, to, legs);
            bool bad = false, masked = false, mimicked = false;
            for (uint32_t j = 0; j < count; j++) {
                const jack *leg = &subnet->jacks[legs[j]];
                bad |= j < own && legs[j] / 2 == cable / 2 && is_spoilt(leg);
                masked |= legs[j] / 2 != cable / 2 &&
                          (leg->dead || (j < own && (and_back ? leg->delay_us > 0 && !ends->dead
                                                              : leg->lost_share > 0)));
                mimicked |= j < own && legs[j] / 2 == other / 2 && !cleared[legs[j]];
            }
            RB_EACH (const uint32_t, leg, legs, !pass && !bad && !masked ? own : 0)
                cleared[*leg] = true;
            if (pass && bad && !masked && !mimicked)
                return false;
        }
    }
    return true;
}

static bool holds(const wired *subnet, const rb_finding *finding, uint32_t cable)
{
    RB_EACH (const rb_cable, own, finding->cables, finding->cable_count)
        if (wired_find(subnet, own) == cable)
            return true;
    return false;
}

static void score_cable(const wired *subnet, const rb_judgement *judgement, uint32_t cable,
                        score *sum)
{
    bool held = false, alone = false, inseparable = false;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        if (!finding->fails || !holds(subnet, finding, cable))
            continue;
        bool all = true;
        RB_EACH (const rb_cable, other, finding->cables, finding->cable_count)
            all = all && (wired_find(subnet, other) == cable ||
                          is_inseparable(subnet, cable, wired_find(subnet, other)));
        held = true;
        alone |= finding->cable_count == 1 && finding->at.place == RB_AT_CABLE;
        inseparable |= all;
    }
    sum->cables++;
    sum->held += held;
    sum->alone += alone;
    sum->inseparable += inseparable && !alone;
}

/* A real capture may show a fault of its own. */
static bool is_wrong(const wired *subnet, const rb_finding *finding, const uint32_t *bad,
                     uint32_t count)
{
    RB_EACH (const uint32_t, cable, bad, count)
        if (holds(subnet, finding, *cable))
            return false;
    return finding->fails && strcmp(finding->check->kind, "link_speed") != 0;
}

static void run_case(const wired *subnet, const char *name, const uint32_t *bad, uint32_t count,
                     score *sum)
{
    rb_result result = wired_measure(subnet);
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(&result, &judgement, &error))
        abort();
    score before = *sum;
    RB_EACH (const uint32_t, cable, bad, count)
        score_cable(subnet, &judgement, *cable, sum);
    RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count)
        sum->wrong += is_wrong(subnet, finding, bad, count);
    sum->healthy += !count;
    sum->healthy_not_passed += !count && (sum->wrong > before.wrong || judgement.gaps.count);
    if (sum->alone + sum->inseparable < before.alone + before.inseparable + count ||
        sum->wrong > before.wrong || sum->healthy_not_passed > before.healthy_not_passed ||
        getenv("VERBOSE_CASES")) {
        fprintf(stderr, "%s: %u held, %u wrong: %s\n", name, sum->held - before.held,
                sum->wrong - before.wrong, judgement.summary);
        RB_EACH (const uint32_t, cable, bad, count) {
            const jack *ends = &subnet->jacks[*cable];
            fprintf(stderr,
                    "  bad: %" PRIx64 " port %u to %" PRIx64
                    " port %u: dead %d, delay %g, lost %g and %g\n",
                    ends[0].guid, ends[0].port, ends[1].guid, ends[1].port, ends->dead,
                    ends->delay_us, ends[0].lost_share, ends[1].lost_share);
        }
        RB_EACH (const rb_finding, finding, judgement.findings, judgement.finding_count) {
            RB_AUTO char *text = rb_finding_text(&result, &judgement, finding);
            fprintf(stderr, "  %s: %s\n", finding->fails ? "fail" : "warn", text);
        }
    }
    rb_judgement_free(&judgement);
    rb_result_free(&result);
}

/* Whether a flow crosses the cable, where no other dead one hides it. */
static bool is_crossed(const wired *subnet, uint32_t cable)
{
    const jack *ends = &subnet->jacks[cable];
    for (uint32_t i = 0; i < subnet->host_count * subnet->host_count; i++) {
        uint32_t legs[2 * MOST_LEGS], from = i / subnet->host_count, to = i % subnet->host_count;
        uint32_t count = from == to ? 0 : find_legs(subnet, from, to, true, legs);
        bool shown = !is_spoilt(ends) && !is_spoilt(ends + 1) && crosses(legs, count, cable),
             hidden = false;
        RB_EACH (const uint32_t, leg, legs, count)
            *(*leg / 2 == cable / 2 ? &shown : &hidden) |= is_spoilt(&subnet->jacks[*leg]);
        if (shown && !hidden)
            return true;
    }
    return false;
}

static void halve_each_cable(const char *cables, const char *routes, uint32_t stride,
                             rb_pattern pattern, score *sum)
{
    wired subnet = wired_read(cables, routes);
    subnet.pattern = pattern;
    run_case(&subnet, "healthy", NULL, 0, sum);
    for (uint32_t cable = 0, seen = 0; cable < subnet.jack_count; cable += 2) {
        if (!is_between_switches(&subnet, cable) || !is_crossed(&subnet, cable) || seen++ % stride)
            continue;
        subnet.seed = cable;
        subnet.jacks[cable].lost_share = subnet.jacks[cable + 1].lost_share = 0.5;
        run_case(&subnet, rb_label_of("cable %u", cable / 2).text, &cable, 1, sum);
        subnet.jacks[cable].lost_share = subnet.jacks[cable + 1].lost_share = 0;
    }
    wired_free(&subnet);
}

static uint32_t between(uint64_t *state, uint32_t least, uint32_t most)
{
    return least + rb_random_below(state, most - least + 1);
}

static fat_tree draw_tree(uint64_t *state)
{
    bool three_tiers = between(state, 0, 1);
    fat_tree tree = {.pods = three_tiers ? between(state, 2, 4) : 1};
    tree.leaves = three_tiers ? between(state, 2, 3) : between(state, 3, 10);
    tree.hosts = between(state, 3, 8);
    tree.spines = between(state, 2, three_tiers ? 3 : tree.hosts);
    tree.parallel = 2 * tree.spines <= tree.hosts ? between(state, 1, 2) : 1;
    tree.cores = three_tiers ? between(state, 1, 3) : 0;
    tree.routing = between(state, LEAST_LOADED, AT_RANDOM);
    tree.seed = rb_random(state);
    return tree;
}

static void spoil(jack *ends, uint64_t *state)
{
    uint32_t kind = between(state, 0, 9);
    double lost = kind < 4 ? 0.5 : between(state, 25, 90) / 100.0;
    if (kind < 7)
        ends[0].lost_share = ends[1].lost_share = lost;
    else if (kind == 7)
        ends[between(state, 0, 1)].lost_share = lost;
    else if (kind == 8)
        ends[0].delay_us = ends[1].delay_us = between(state, 3, 20);
    else
        ends[0].dead = ends[1].dead = true;
}

static void try_seed(uint64_t seed, score *sum)
{
    uint64_t state = seed;
    fat_tree tree = draw_tree(&state);
    RB_AUTO char *cables = NULL;
    RB_AUTO char *routes = NULL;
    fat_tree_texts(&tree, &cables, &routes);
    wired subnet = wired_read(cables, routes);
    subnet.seed = seed;
    uint32_t bad[MOST_BAD], count = 0, wanted = between(&state, 0, MOST_BAD);
    for (uint32_t tries = 0; count < wanted && tries < 200; tries++) {
        uint32_t cable = 2 * rb_random_below(&state, subnet.jack_count / 2);
        jack *ends = &subnet.jacks[cable], healthy[2] = {ends[0], ends[1]};
        if (!is_between_switches(&subnet, cable) || is_spoilt(ends) || is_spoilt(ends + 1))
            continue;
        spoil(ends, &state);
        bad[count++] = cable;
        bool all_show = true;
        RB_EACH (const uint32_t, own, bad, count)
            all_show &= is_crossed(&subnet, *own);
        if (!all_show) {
            memcpy(ends, healthy, sizeof healthy);
            count--;
        }
    }
    run_case(&subnet,
             rb_label_of("seed %" PRIu64
                         " (%u pods of %u leaves of %u, %u spines x%u, %u cores, routing %u)",
                         seed, tree.pods, tree.leaves, tree.hosts, tree.spines, tree.parallel,
                         tree.cores, tree.routing)
                 .text,
             bad, count, sum);
    wired_free(&subnet);
}

static bool write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    return file && fputs(text, file) >= 0 && !fclose(file);
}

/* Leaves of 32 under 32 spines. The result has no routes of its own. */
static int write_run(uint32_t ports)
{
    RB_AUTO char *cables = NULL;
    RB_AUTO char *routes = NULL;
    fat_tree_texts(&(fat_tree){1, ports / 32, 32, 32, 1, .routing = BY_DESTINATION}, &cables,
                   &routes);
    wired subnet = wired_read(cables, routes);
    jack *ends = &subnet.jacks[subnet.nodes[3].jacks[32 + 3] & ~1U];
    ends[0].lost_share = ends[1].lost_share = 0.5;
    rb_result result = wired_measure(&subnet);
    free(result.inputs[RB_ROUTES_INPUT].origin);
    free(result.inputs[RB_ROUTES_INPUT].text);
    result.inputs[RB_ROUTES_INPUT] = (rb_input){0};
    rb_error error;
    rb_saver *saver = rb_saver_new(STDOUT_FILENO, "standard output", &result, false);
    bool saved = rb_saver_update(saver, &error) && write_text("routes", routes);
    rb_saver_free(saver);
    rb_result_free(&result);
    wired_free(&subnet);
    return !saved;
}

static bool try_files(char **paths, uint32_t stride, rb_pattern pattern, score *sum)
{
    rb_error error;
    RB_AUTO char *cables = rb_read_text_file(paths[0], RB_TOPOLOGY_MAX_BYTES, &error);
    RB_AUTO char *routes = cables ? rb_read_text_file(paths[1], RB_ROUTES_MAX_BYTES, &error) : NULL;
    if (routes)
        halve_each_cable(cables, routes, stride, pattern, sum);
    else
        fprintf(stderr, "cables: %s\n", error.text);
    return routes;
}

int main(int argc, char **argv)
{
    uint64_t first, count;
    score sum = {0};
    bool cover = argc == 5 && !strcmp(argv[4], "cover");
    if (argc == 3 && !strcmp(argv[1], "--write") && rb_parse_count(argv[2], &count) &&
        count >= 128 && count <= 4096)
        return write_run((uint32_t)count);
    if (argc == 3 && rb_parse_count(argv[1], &first) && rb_parse_count(argv[2], &count)) {
        for (uint64_t seed = first; seed < first + count; seed++)
            try_seed(seed, &sum);
    } else if (argc != 4 + cover || !rb_parse_count(argv[3], &count) || !count ||
               !try_files(argv + 1, (uint32_t)count, cover ? RB_COVER : RB_ALL_PAIRS, &sum)) {
        fputs("usage: cables FIRST_SEED COUNT            fat trees with up to 3 bad cables\n"
              "       cables CABLES ROUTES STRIDE [cover] halves every STRIDE-th cable that a pair "
              "crosses\n"
              "       cables --write PORTS >RESULT       with leaf3's cable to spine2 halved; also "
              "writes 'routes'\n",
              stderr);
        return 2;
    }
    printf(
        "bad_cables=%u held=%u alone=%u inseparable=%u wrong=%u healthy=%u healthy_not_passed=%u\n",
        sum.cables, sum.held, sum.alone, sum.inseparable, sum.wrong, sum.healthy,
        sum.healthy_not_passed);
    return 0;
}
