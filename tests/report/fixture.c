#include "fixture.h"

#include "rdmabench/plan.h"

#include <stdlib.h>

static void add_port(rb_cluster *cluster, uint32_t host, uint32_t rail)
{
    uint32_t rank = cluster->rank_count;
    rb_found_port found = {{.number = 1,
                            .active = true,
                            .state = "ACTIVE",
                            .guid = 0xfedcba9876543200 + rank,
                            .lid = rank + 1,
                            .gid_index = -1,
                            .roce.priority = -1,
                            .mtu = 4096,
                            .lanes = 4,
                            .speed = "EDR",
                            .link_gbit_s = 100},
                           {.id = rank + 1,
                            .firmware = "16.35.2000",
                            .pcie_gt_s = 16,
                            .pcie_max_gt_s = 16,
                            .pcie_lanes = 16,
                            .pcie_max_lanes = 16}};
    RB_SET(found.port.device, "mlx5_%u", rail);
    rb_cluster_add_worker(cluster, rank, host, rb_cluster_add_port(cluster, host, rail, &found));
    rb_placement *placement = &cluster->workers[rank].placement;
    *placement = (rb_placement){.own_core = true, .locality = RB_LOCAL};
    RB_SET(placement->cpus, "%u", rail);
}

rb_result fixture_hosts(uint32_t hosts, uint32_t rails)
{
    rb_result result = {.version = "0.1.0",
                        .mpi_version = "no MPI",
                        .clock = "made up",
                        .command = rb_strdup("rdmabench"),
                        .started_ms = FIXTURE_START_MS,
                        .ended_ms = FIXTURE_START_MS + 12000,

                        .ending = RB_FINISHED};
    for (uint32_t host = 0; host < hosts; host++) {
        rb_label name;
        RB_SET(name.text, "node%u", host);
        rb_cluster_add_host(&result.cluster, name.text, host);
        result.cluster.hosts[host].machine_cores = 32;
        for (uint32_t rail = 0; rail < rails; rail++)
            add_port(&result.cluster, host, rail);
    }
    return result;
}

uint32_t fixture_step(rb_result *result, const char *test, rb_kind kind, uint64_t size)
{
    rb_step *step = RB_APPEND(result->steps, result->step_count);
    *step = (rb_step){.kind = kind, .size = size, .half_round_trip = kind == RB_LATENCY};
    RB_SET(step->test, "%s", test);
    return result->step_count - 1;
}

void fixture_round(rb_result *result, uint32_t step, rb_phase phase, uint32_t pass)
{
    rb_result_add_round(result, (rb_round){.step = step,
                                           .phase = phase,
                                           .pass = pass,
                                           .plan_round = result->round_count,
                                           .time_ms = FIXTURE_START_MS + result->round_count});
}

rb_cell *fixture_cell(rb_result *result, uint32_t src, uint32_t dst, double value)
{
    rb_round *round = &result->rounds[result->round_count - 1];
    rb_step *step = &result->steps[round->step];
    rb_setup setup = {.size = step->size,
                      .mtu = 4096,
                      .qps = 1,
                      .tx_depth = 128,
                      .post_list = 1,
                      .signal_every = 64,
                      .pkey = 0xffff,
                      .method = "poll",
                      .addressing = "lid",
                      .wait = "spin"};
    rb_cell cell = rb_cell_blank((rb_pair){src, dst}, RB_OK);
    cell.samples = 5000;
    if (step->kind == RB_LATENCY) {
        cell.min_us = rb_figure(0.9 * value);
        cell.median_us = rb_figure(value);
        cell.mean_us = rb_figure(1.01 * value);
        cell.p99_us = rb_figure(1.2 * value);
        cell.p999_us = rb_figure(1.4 * value);
        cell.max_us = rb_figure(2 * value);
        cell.stdev_us = rb_figure(0.05 * value);
    } else if (step->kind == RB_BANDWIDTH) {
        cell.gbit_s = rb_figure(value);
        cell.worst_gbit_s = rb_figure(0.98 * value);
    }
    if (step->kind != RB_CHECK)
        cell.interval_pct = 0.5F;
    rb_result_add_cell(result, cell, &setup, NULL);
    round->concurrent_pairs++;
    return &step->loose[step->cell_count - 1];
}

void fixture_sweep(rb_result *result, uint32_t step, uint32_t pass, double value)
{
    rb_pair *pairs = rb_alloc(result->cluster.rank_count, sizeof *pairs);
    for (uint32_t round = 0; round < rb_schedule_rounds(result->cluster.rank_count); round++) {
        uint32_t count = rb_schedule_round(result->cluster.rank_count, round, pairs);
        for (int back = 0; back <= (result->steps[step].kind == RB_BANDWIDTH); back++) {
            fixture_round(result, step, RB_SWEEP, pass);
            for (const rb_pair *pair = pairs; pair < pairs + count; pair++)
                fixture_cell(result, back ? pair->dst : pair->src, back ? pair->src : pair->dst,
                             value);
        }
    }
    free(pairs);
}

rb_result fixture_run(uint32_t hosts, uint32_t rails)
{
    rb_result result = fixture_hosts(hosts, rails);
    fixture_sweep(&result, fixture_step(&result, "write_lat", RB_LATENCY, 8), 0, 1.5);
    fixture_sweep(&result, fixture_step(&result, "write_bw", RB_BANDWIDTH, 1 << 20), 0, 96);
    return result;
}

rb_cell *fixture_find(const rb_result *result, uint32_t step, uint32_t src, uint32_t dst)
{
    rb_step *own = &result->steps[step];
    if (own->packed) { /* packed cells cannot be changed */
        rb_cell_list list = rb_unpack_cells(own, 0, own->cell_count);
        rb_step_free_cells(own);
        own->loose = list.copy;
        own->cell_count = list.count;
    }
    rb_cell *cells = own->loose;
    for (size_t i = 0; i < result->steps[step].cell_count; i++)
        if (cells[i].src == src && cells[i].dst == dst)
            return &cells[i];
    abort();
}

char *fixture_contents(FILE *file)
{
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    char *text = rb_alloc(size + 1, 1);
    rewind(file);
    if (fread(text, 1, size, file) != size)
        abort();
    fclose(file);
    return text;
}

char *fixture_saved(const rb_result *result)
{
    rb_error error;
    FILE *file = tmpfile();
    rb_saver *saver = rb_saver_new(fileno(file), "saved", result, false);
    if (!rb_saver_update(saver, &error))
        abort();
    rb_saver_free(saver);
    return fixture_contents(file);
}

rb_finding fixture_finding(bool fails, rb_scope scope, uint32_t *ports, uint32_t count,
                           rb_evidence *evidence)
{
    static const rb_check check = {.name = "made_up",
                                   .kind = "low_bandwidth",
                                   .says = "{found}",
                                   .remedy = "Reseat the cable."};
    *evidence = (rb_evidence){&check, .found = evidence->found, .step = RB_NONE, .cell = RB_NONE,
                              .port = RB_NONE};
    return (rb_finding){&check,
                        fails,
                        scope,
                        {RB_AT_RUN, .direction = RB_INBOUND},
                        ports,
                        count,
                        .evidence = evidence,
                        1};
}

const rb_judgement *fixture_judgement(const char *message, uint32_t port)
{
    static uint32_t blamed;
    static rb_evidence evidence;
    static rb_finding finding;
    static rb_judgement judgement;
    blamed = port;
    evidence.found = message;
    finding = fixture_finding(true, RB_SCOPE_PORT, &blamed, 1, &evidence);
    judgement = (rb_judgement){.verdict = message ? RB_FAIL : RB_PASS,
                               .summary = message ? (char *)message : "all is well",
                               .findings = &finding,
                               .finding_count = message != NULL};
    return &judgement;
}

const char *fixture_output(rb_writer *writer, const rb_result *result,
                           const rb_judgement *judgement)
{
    static char *text;
    FILE *file = tmpfile();
    writer(file, result, judgement ? judgement : fixture_judgement(NULL, 0));
    free(text);
    return text = fixture_contents(file);
}
