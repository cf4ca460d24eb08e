/* The report for a terminal, and the summaries behind it. */
#include "../unit/unit.h"

#include "../../src/report/words.h"
#include "fixture.h"

/* Frees the result. Runs of blanks become one, so that tests do not depend on column widths. */
static const char *report(rb_result result, const rb_judgement *judgement)
{
    char *text = (char *)fixture_output(rb_write_text, &result, judgement), *to = text;
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        assert_in_range(strcspn(line, "\n"), 0, 104);
    for (const char *from = text; *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = '\0';
    rb_result_free(&result);
    return text;
}

static void fail_cell(rb_cell *cell, rb_status status)
{
    rb_cell blank = rb_cell_blank((rb_pair){cell->src, cell->dst}, status);
    blank.round = cell->round;
    *cell = blank;
}

static void small_matrices_hold_numbers(void **state)
{
    (void)state;
    rb_result run = fixture_run(4, 2);
    fixture_find(&run, 0, 0, 1)->median_us = 2500;
    fixture_find(&run, 0, 0, 2)->median_us = 0.0213F;
    fixture_find(&run, 1, 1, 0)->gbit_s = 0.0197F;
    fixture_find(&run, 1, 1, 2)->worst_gbit_s = 3;
    fail_cell(fixture_find(&run, 1, 1, 3), RB_TIMEOUT);
    fail_cell(fixture_find(&run, 1, 1, 4), RB_INTERRUPTED);
    run.cluster.ports[0].info.software = true;
    const char *text = report(run, fixture_judgement("node0 is slow", 1));
    assert_contains(text, "8 ranks on 8 ports of 4 hosts");
    assert_contains(text, "not those of RDMA hardware");
    assert_contains(text, "half the round trip");
    assert_contains(text, "method poll");
    assert_contains(text, " 0 node0 mlx5_0 - 2500 0.0213 1.500");
    assert_contains(text, " 1 node0 mlx5_1 2500 - 1.500");
    assert_contains(text, " 0 node0 mlx5_0 - 96.00");
    assert_contains(text, " 1 node0 mlx5_1 0.0197 - 96.00 X ? 96.00");
    assert_contains(text, "56 directions: 54 ok, 1 failed, 1 unmeasured.");
    assert_contains(text, "Worst window: 3.000 Gb/s, from rank 1 to 2.");
    assert_contains(text, "\n 1 11 96.00 96.00 96.00 1\n between rails 31 0.0197 96.00 96.00\n");
    assert_string_equal(strstr(text, "\nFAIL"), "\nFAIL: node0 is slow\n");
}

static void large_matrices_are_heat_maps_folded_by_worst(void **state)
{
    (void)state;
    rb_result run = fixture_run(64, 1);
    fixture_find(&run, 1, 1, 4)->gbit_s = 40;
    fixture_find(&run, 1, 1, 5)->gbit_s = 80;
    fail_cell(fixture_find(&run, 1, 1, 2), RB_TIMEOUT);
    const char *text = report(run, NULL);
    assert_contains(text, " 1 node1 mlx5_0 .\\X.#:....");
    assert_contains(text, ". from 87.27");
    assert_contains(text, "\nPASS: ");

    run = fixture_run(130, 8);
    fixture_find(&run, 1, 20, 40)->gbit_s = 40;
    text = report(run, NULL);
    assert_contains(text, " 17 node2 mlx5_1 ..#...");
    assert_contains(text, "worst of 17 by 17");
}

static void a_read_flows_from_the_rank_that_does_not_post(void **state)
{
    (void)state;
    rb_result run = fixture_run(3, 1);
    run.steps[1].from_dst = true;
    fixture_find(&run, 1, 0, 1)->gbit_s = 10;
    assert_contains(report(run, NULL), " 1 node1 mlx5_0 10.00 - 96.00");
}

static void an_uncontended_retest_replaces_the_sweep(void **state)
{
    (void)state;
    rb_result run = fixture_run(5, 1);
    for (uint32_t dst = 1; dst < 4; dst++)
        fixture_find(&run, 1, 0, dst)->gbit_s = 48;
    fail_cell(fixture_find(&run, 1, 0, 4), RB_CORRUPT);
    fixture_round(&run, 1, RB_RETEST, 0);
    fixture_cell(&run, 0, 2, 30);
    fixture_cell(&run, 0, 3, 94);
    fixture_round(&run, 1, RB_RETEST, 0);
    fixture_cell(&run, 0, 1, 47);
    fixture_round(&run, 1, RB_RETEST, 0);
    fixture_cell(&run, 0, 4, 96);
    assert_contains(report(run, NULL), " 0 node0 mlx5_0 - 47.00 48.00 94.00 X\n");
}

static rb_result size_sweep(uint32_t hosts)
{
    rb_result run = fixture_hosts(hosts, 1);
    for (uint64_t size = 1000; size <= 4000; size *= 2) {
        fixture_sweep(&run, fixture_step(&run, "send_lat", RB_LATENCY, size), 0,
                      (double)size / 500);
        fixture_sweep(&run, fixture_step(&run, "send_bw", RB_BANDWIDTH, size), 0, 8);
    }
    return run;
}

static void sweeps_have_a_row_for_each_size(void **state)
{
    (void)state;
    rb_result run = size_sweep(2);
    fixture_find(&run, 1, 0, 1)->lost_pct = 1.25F;
    run.steps[0].histogram[40] = 75;
    run.steps[0].histogram[44] = 25;
    const char *text = report(run, NULL);
    assert_contains(text, " 2000 B 5000 3.600 4.000 4.040 4.800 5.600 8.000 0.200 0.5%\n");
    assert_contains(text, " 1000 B 0 -> 1 5000 8.000 7.840 1.000 0.5% 1.2%\n");
    assert_contains(text, " 1.024 1.218 75 75.000% ####");
    text = report(size_sweep(4), NULL);
    assert_contains(text, " 4000 B 12 8.000 8.000 8.000 7.840 0.250\n");
    assert_contains(text, "At 4000 B:");
}

static rb_result crowded(rb_pattern pattern)
{
    rb_result run = fixture_hosts(4, 1);
    run.pattern = pattern;
    fixture_round(&run, fixture_step(&run, "write_bw", RB_BANDWIDTH, 65536), RB_SWEEP, 0);
    for (uint32_t src = 1; src < 4; src++)
        fixture_cell(&run, src, 0, src == 3 ? 16 : 40);
    fixture_round(&run, 0, RB_RETEST, 0);
    fixture_cell(&run, 3, 0, 96);
    return run;
}

static void flows_that_ran_together_are_summed(void **state)
{
    (void)state;
    assert_contains(report(crowded(RB_BISECTION), NULL), " 1 3 96.00 16.00 3 node3 mlx5_0 -> 0");
    assert_contains(report(crowded(RB_INCAST), NULL), " 1 3 96.00 0.889 16.00 3 node3");
}

static rb_result under_load(void)
{
    rb_result run = fixture_run(4, 1);
    run.pattern = RB_LOADED_LATENCY;
    run.steps[1].role = RB_LOAD;
    fixture_sweep(&run, fixture_step(&run, "write_lat", RB_LATENCY, 8), 0, 4.5);
    run.steps[2].role = RB_LOADED;
    return run;
}

static void loaded_latency_is_a_ratio_to_the_quiet(void **state)
{
    (void)state;
    const char *text = report(under_load(), NULL);
    assert_contains(text, " 8 B 1.500 4.500 3.00x 1.800 5.400 3.00x\n");
    assert_null(strstr(text, "times the median"));
}

static void a_median_that_misses_long_waits_is_pointed_out(void **state)
{
    (void)state;
    rb_result run = under_load();
    fixture_find(&run, 2, 0, 1)->mean_us = 1200;
    assert_contains(report(run, NULL), "a mean over 4 times the median: 1.");
}

static void a_soak_shows_its_worst_pass_and_dates_its_flaps(void **state)
{
    (void)state;
    rb_result run = fixture_run(3, 1);
    fixture_sweep(&run, 1, 1, 90);
    fixture_sweep(&run, 1, 2, 97);
    run.steps[1].loose[run.steps[1].cell_count - 1].worst_gbit_s = 2;
    rb_result_add_note(&run, RB_NOTE_FLAP, 1, FIXTURE_START_MS + 60000, "went down");
    rb_result_add_round(&run, (rb_round){.step = 1, .pass = 2});
    const char *text = report(run, NULL);
    assert_contains(text, "Soak: 3 passes");
    assert_contains(text, " 0 node0 mlx5_0 - 90.00 90.00\n");
    assert_contains(text, " mlx5_0 2.000 97.00 ");
    assert_contains(text, "2023-11-14 22:14:20 UTC node1 mlx5_0 port 1 flap went down\n");
}

static void a_port_with_a_link_is_not_sent_for_a_cable(void **state)
{
    (void)state;
    rb_evidence evidence = {&rb_checks[RB_CHECK_DOWN], .found = "initializing"};
    rb_finding finding = {evidence.check, .evidence = &evidence, .evidence_count = 1};
    assert_non_null(strstr(rb_advice(&finding), "subnet manager"));
    evidence.found = "down";
    assert_non_null(strstr(rb_advice(&finding), "swap the cable"));
}

static void devices_lists_every_port(void **state)
{
    (void)state;
    rb_result run = fixture_hosts(2, 1);
    run.cluster.adapters[1].info.pcie_lanes = 8;
    const char *text = fixture_output(rb_write_devices, &run, fixture_judgement("too narrow", 1));
    assert_contains(text, "4x EDR, 100 Gb/s");
    assert_contains(text, "16 GT/s x8 (of 16 x16)");
    assert_contains(text, "Seen: too narrow");
    rb_result_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_matrices_hold_numbers),
        cmocka_unit_test(large_matrices_are_heat_maps_folded_by_worst),
        cmocka_unit_test(a_read_flows_from_the_rank_that_does_not_post),
        cmocka_unit_test(an_uncontended_retest_replaces_the_sweep),
        cmocka_unit_test(sweeps_have_a_row_for_each_size),
        cmocka_unit_test(flows_that_ran_together_are_summed),
        cmocka_unit_test(loaded_latency_is_a_ratio_to_the_quiet),
        cmocka_unit_test(a_median_that_misses_long_waits_is_pointed_out),
        cmocka_unit_test(a_soak_shows_its_worst_pass_and_dates_its_flaps),
        cmocka_unit_test(a_port_with_a_link_is_not_sent_for_a_cable),
        cmocka_unit_test(devices_lists_every_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
