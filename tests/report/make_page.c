/* make_page SCENE HTML-FILE CSV-FILE: synthetic runs for the browser test and for docs/. */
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
    rb_step smooth = *step;
    step->loose = NULL;
    step->packed = NULL;
    step->cell_count = 0;
    RB_EACH_CELL (old, &smooth, RB_ALL_MEMBERS) {
        rb_cell *cell = (rb_cell[]){*old};
        double noise = 0.98 + rb_random_below(&seed, 4001) / 1e5;
        double far = cell->src / leaf_ports == cell->dst / leaf_ports ? 1 : 1.25;
        double slow = cell->dst == CULPRIT % run->cluster.rank_count ? 0.48 : 1;
        float *const latencies[] = {&cell->min_us, &cell->median_us, &cell->mean_us,
                                    &cell->p99_us, &cell->p999_us,   &cell->max_us};
        for (size_t i = 0; i < RB_COUNT(latencies); i++)
            *latencies[i] *= (float)(noise * far);
        cell->gbit_s *= (float)(noise * slow);
        cell->worst_gbit_s *= (float)(noise * slow);
        rb_step_add_cell(step, cell, run->cluster.worker_count);
    }
    rb_step_free_cells(&smooth);
}

static rb_result fabric(uint32_t hosts, uint32_t rails, uint32_t leaf_hosts)
{
    rb_result run = fixture_run(hosts, rails);
    roughen(&run, &run.steps[0], leaf_hosts * rails);
    roughen(&run, &run.steps[1], leaf_hosts * rails);
    for (uint32_t i = 0; i < run.round_count; i++)
        run.rounds[i].concurrent_pairs = 1;
    rb_text tree = {0};
    for (uint32_t first = 0; first < hosts; first += leaf_hosts)
        rb_text_add(&tree, "SwitchName=leaf%u Nodes=node[%u-%u]\n", first / leaf_hosts, first,
                    first + leaf_hosts - 1);
    rb_text_add(&tree, "SwitchName=spine Switches=leaf[0-%u]\n", hosts / leaf_hosts - 1);
    rb_result_set_input(&run, RB_TOPOLOGY_INPUT, "topology.conf", tree.data);
    free(tree.data);
    return run;
}

/* Names that a careless page would run, in every place that takes one; and a sweep of sizes. */
static rb_result hostile(void)
{
    static const char *const names[] = {"<script>",     "=1+1",
                                        "a,\"b",        "</script><img src=x onerror=alert(1)>",
                                        "<!--@SCRIPT@", "&amp;\xff\x1b"};
    rb_result run = fabric(RB_COUNT(names), 1, 6);
    for (uint32_t rank = 0; rank < run.cluster.rank_count; rank++)
        RB_SET(run.cluster.hosts[rank].name, "%s", names[rank]);
    rb_result_set_input(&run, RB_TOPOLOGY_INPUT, names[3], "SwitchName=</script> Nodes=<script>");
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
    rb_result run = !strcmp(words[1], "large")     ? fabric(128, 8, 4)
                    : !strcmp(words[1], "picture") ? fabric(64, 1, 16)
                                                   : hostile();
    rb_judgement judgement;
    rb_error error;
    if (!rb_judge(&run, &judgement, &error)) {
        fprintf(stderr, "make_page: %s\n", error.text);
        return 1;
    }
    rb_text label = {0};
    rb_text_add(&label, "[Synthetic run: no fabric was measured.] %s", judgement.summary);
    free(judgement.summary);
    judgement.summary = rb_text_take(&label);
    bool written = write_to(words[2], rb_write_html, &run, &judgement) &&
                   write_to(words[3], rb_write_csv, &run, &judgement);
    if (!written)
        perror("make_page");
    rb_judgement_free(&judgement);
    rb_result_free(&run);
    return !written;
}
