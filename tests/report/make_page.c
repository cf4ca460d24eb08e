/* make_page SCENE HTML-FILE CSV-FILE: made-up runs with a made-up verdict, for the browser test. */
#include "fixture.h"

#include <stdlib.h>
#include <string.h>

enum {
    CULPRIT = 21
};

/* Two tiers of switches, 2% of noise and one port that receives slowly. */
static void roughen(rb_result *run, rb_step *step, uint32_t leaf_ports)
{
    uint64_t seed = step->size;
    for (rb_cell *cell = step->cells; cell < step->cells + step->cell_count; cell++) {
        double noise = 0.98 + rb_random_below(&seed, 4001) / 1e5;
        double far = cell->src / leaf_ports == cell->dst / leaf_ports ? 1 : 1.25;
        double slow = cell->dst == CULPRIT % run->rank_count ? 0.48 : 1;
        float *const latencies[] = {&cell->min_us, &cell->median_us, &cell->mean_us,
                                    &cell->p99_us, &cell->p999_us,   &cell->max_us};
        for (size_t i = 0; i < RB_COUNT(latencies); i++)
            *latencies[i] *= (float)(noise * far);
        cell->gbit_s *= (float)(noise * slow);
        cell->worst_gbit_s *= (float)(noise * slow);
    }
}

static rb_result fabric(uint32_t hosts, uint32_t rails, uint32_t leaf_ports,
                        rb_judgement *judgement)
{
    rb_result run = fixture_run(hosts, rails);
    roughen(&run, &run.steps[0], leaf_ports);
    roughen(&run, &run.steps[1], leaf_ports);
    judgement->group = rb_alloc(run.rank_count, sizeof *judgement->group);
    for (uint32_t rank = 0; rank < run.rank_count; rank++) {
        rb_text name = {0};
        judgement->group[rank] = rank / leaf_ports;
        if (rank % leaf_ports)
            continue;
        rb_text_add(&name, "leaf%u", rank / leaf_ports);
        *RB_APPEND(judgement->group_names, judgement->group_count) = rb_text_take(&name);
    }
    return run;
}

/* Names that a careless page would run, in every place that takes one; and a sweep of sizes. */
static rb_result hostile(rb_judgement *judgement)
{
    static const char *const names[] = {"<script>",     "=1+1",
                                        "a,\"b",        "</script><img src=x onerror=alert(1)>",
                                        "<!--@SCRIPT@", "&amp;\xff\x1b"};
    rb_result run = fabric(RB_COUNT(names), 1, 2, judgement);
    for (uint32_t rank = 0; rank < run.rank_count; rank++)
        RB_SET(run.endpoints[rank].host, "%s", names[rank]);
    free(judgement->group_names[0]);
    judgement->group_names[0] = rb_strdup(names[3]);
    rb_result_add_note(&run, RB_NOTE_FLAP, 3, FIXTURE_START_MS, names[3]);
    fixture_round(&run, 1, RB_RETEST, 0);
    rb_result_add_cell(&run, rb_cell_blank((rb_pair){4, 5}, RB_TIMEOUT), NULL, names[3]);
    fixture_find(&run, 1, 5, 0)->status = RB_INTERRUPTED;
    for (uint64_t size = 16; size <= 1 << 20; size *= 2)
        fixture_sweep(&run, fixture_step(&run, "write_lat", RB_LATENCY, size), 0,
                      1.5 + (double)size / 12e3);
    for (size_t bin = 41; bin < 52; bin++)
        run.steps[0].histogram[bin] = 100000 >> (bin - 41);
    return run;
}

static bool write_to(const char *path, rb_writer *writer, const rb_result *run,
                     const rb_judgement *judgement)
{
    FILE *file = fopen(path, "w");
    if (file)
        writer(file, run, judgement);
    return file && fclose(file) == 0;
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("usage: make_page large|picture|hostile HTML-FILE CSV-FILE\n", stderr);
        return 2;
    }
    char message[512] = "";
    static rb_judgement judgement;
    judgement = *fixture_judgement(message, 0);
    rb_result run = !strcmp(words[1], "large")     ? fabric(128, 8, 32, &judgement)
                    : !strcmp(words[1], "picture") ? fabric(64, 1, 16, &judgement)
                                                   : hostile(&judgement);
    judgement.findings->endpoints[0] = CULPRIT % run.rank_count;
    judgement.summary = "a synthetic run: no fabric was measured, and the figures are made up";
    RB_SET(message, "%s: receives at 48%% of its peers, against all %u partners",
           rb_endpoint_label(&run.endpoints[CULPRIT % run.rank_count]).text, run.rank_count - 1);
    bool written = write_to(words[2], rb_write_html, &run, &judgement) &&
                   write_to(words[3], rb_write_csv, &run, &judgement);
    if (!written)
        perror("make_page");
    rb_result_free(&run);
    return !written;
}
