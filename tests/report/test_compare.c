/* What changed between two runs. */
#include "../unit/unit.h"

#include "fixture.h"

static char *printed;

static rb_verdict against_baseline(rb_result *run, const rb_result *old)
{
    char *baseline = rb_baseline_text(old);
    rb_judgement judgement;
    rb_error error;
    rb_result_set_input(run, RB_BASELINE_INPUT, "old", baseline);
    assert_true(rb_judge(run, &judgement, &error));
    rb_verdict verdict = judgement.verdict;
    rb_judgement_free(&judgement);
    free(baseline);
    return verdict;
}

/*
 * Frees both runs. --baseline must agree on whether the new one fails, and also fails a lost port.
 */
static rb_verdict compare(rb_result before, rb_result after)
{
    FILE *file = tmpfile();
    rb_comparison comparison;
    rb_error error;
    assert_true(rb_compare(&before, &after, &comparison, &error));

    rb_trend trend = {0};
    rb_trend_add(&trend, &before, false, &error);
    rb_trend_add(&trend, &after, false, &error);
    rb_write_changes(file, &(rb_changes){&trend, .two = &comparison});
    rb_trend_free(&trend);

    free(printed);
    printed = fixture_contents(file);
    rb_verdict verdict = comparison.verdict;
    bool fails = verdict == RB_FAIL || comparison.after.judgement.verdict == RB_FAIL ||
                 comparison.before.lone_count;
    rb_comparison_free(&comparison);
    assert_int_equal(against_baseline(&after, &before) == RB_FAIL, fails);
    rb_result_free(&before);
    rb_result_free(&after);
    return verdict;
}

/* Halves the bandwidth into a rank, and doubles its latencies. */
static rb_result slowed(rb_result run, uint32_t rank)
{
    for (rb_step *step = run.steps; step < run.steps + run.step_count; step++) {
        for (rb_cell *cell = step->loose; cell < step->loose + step->cell_count; cell++) {
            cell->gbit_s /= cell->dst == rank ? 2.0F : 1.0F;
            cell->median_us *= cell->src == rank || cell->dst == rank ? 2.0F : 1.0F;
        }
    }
    return run;
}

/* Each figure strays by up to 4%, and a fifth of the flows collide. */
static rb_result noisy(rb_result run, uint64_t seed)
{
    for (rb_step *step = run.steps; step < run.steps + run.step_count; step++) {
        for (rb_cell *cell = step->loose; cell < step->loose + step->cell_count; cell++) {
            float factor = 0.96F + (float)rb_random_below(&seed, 81) / 1000;
            cell->median_us *= factor;
            cell->gbit_s *= rb_random_below(&seed, 5) ? factor : factor / 2;
        }
    }
    return run;
}

static void noise_and_collisions_are_no_regression(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        /* These collisions were never retested, so the new run is itself incomplete. */
        assert_int_equal(
            compare(noisy(fixture_run(32, 1), seed), noisy(fixture_run(32, 1), 99 + seed)),
            RB_INCOMPLETE);
        assert_contains(printed, "\nINCOMPLETE: no regression in what could be compared\n");
    }
}

static void a_slower_port_is_named_alone(void **state)
{
    (void)state;
    for (uint32_t hosts = 3; hosts <= 9; hosts++) {
        assert_int_equal(compare(fixture_run(hosts, 1), slowed(fixture_run(hosts, 1), 2)), RB_FAIL);
        assert_contains(printed, "worse   node2 mlx5_0 port 1: 1.500 -> 3.000 us");
        assert_contains(printed, "worse   node2 mlx5_0 port 1, inbound: 96.00 -> 48.00 Gb/s");
        assert_int_equal(occurrences(printed, "  worse "), 2);
    }
    assert_int_equal(compare(noisy(fixture_run(32, 1), 1), slowed(noisy(fixture_run(32, 1), 2), 7)),
                     RB_FAIL);
    assert_contains(printed, "node7 mlx5_0 port 1, inbound");
    assert_int_equal(occurrences(printed, "  worse "), 2);
    assert_int_equal(compare(fixture_run(2, 1), slowed(fixture_run(2, 1), 1)), RB_FAIL);
    assert_contains(printed, "worse   the whole fabric: 96.00 -> 48.00");
}

static void ports_are_matched_by_name_and_not_by_rank(void **state)
{
    (void)state;
    rb_result moved = slowed(fixture_run(5, 1), 4);
    RB_SET(moved.cluster.hosts[4].name, "NODE1.example.org");
    RB_SET(moved.cluster.hosts[1].name, "node4");
    RB_EACH (rb_port, port, moved.cluster.ports, moved.cluster.port_count)
        port->info.guid = 0;
    assert_int_equal(compare(slowed(fixture_run(5, 1), 1), moved), RB_PASS);
    assert_contains(printed, "\nPASS: no regression; the fabric still fails\n");
}

static void a_guid_counts_before_a_name(void **state RB_UNUSED)
{
    rb_result renamed = slowed(fixture_run(5, 1), 1);
    RB_SET(renamed.cluster.hosts[1].name, "node4");
    RB_SET(renamed.cluster.hosts[4].name, "node1");
    assert_int_equal(compare(slowed(fixture_run(5, 1), 1), renamed), RB_PASS);
}

static void a_slower_fabric_is_one_line_and_a_failed_pair_counts(void **state)
{
    (void)state;
    rb_result slow = fixture_run(8, 1);
    for (size_t i = 0; i < slow.steps[1].cell_count; i++)
        slow.steps[1].loose[i].gbit_s = 80;
    fixture_find(&slow, 0, 2, 5)->status = RB_TIMEOUT;
    assert_int_equal(compare(fixture_run(8, 1), slow), RB_FAIL);
    assert_contains(printed, "the whole fabric: 96.00 -> 80.00 Gb/s, in 8 of 8 ports");
    assert_contains(printed,
                    "new     fail  node2 mlx5_0 port 1 with node5 mlx5_0 port 1: no contact");
    assert_contains(printed, "Pairs that worked and now fail: 1.");
    assert_int_equal(occurrences(printed, "  worse "), 2);
}

static rb_result flapped(rb_result run, uint32_t rank)
{
    rb_result_add_note(&run, RB_NOTE_FLAP, rank, FIXTURE_START_MS, "it went down");
    return run;
}

static void findings_are_new_still_there_or_gone(void **state)
{
    (void)state;
    assert_int_equal(compare(flapped(slowed(fixture_run(4, 1), 1), 1), fixture_run(4, 1)), RB_PASS);
    assert_contains(printed, "better  node1 mlx5_0 port 1, inbound: 48.00 -> 96.00 Gb/s");
    assert_contains(printed, "gone    fail  node1 mlx5_0 port 1: flapped");
    assert_int_equal(compare(fixture_run(4, 1), flapped(fixture_run(4, 1), 1)), RB_FAIL);
    assert_contains(printed, "new     fail  node1 mlx5_0 port 1: flapped");
    assert_int_equal(compare(flapped(fixture_run(4, 1), 1), flapped(fixture_run(4, 1), 1)),
                     RB_PASS);
    assert_contains(printed, "still   fail  node1 mlx5_0 port 1: flapped");
    assert_contains(printed, "the fabric still fails");
}

static void what_was_not_measured_again_never_passes(void **state)
{
    (void)state;
    assert_int_equal(compare(flapped(fixture_run(4, 1), 3), fixture_run(3, 1)), RB_INCOMPLETE);
    assert_contains(printed, "Only in the old run: node3 mlx5_0 port 1");
    assert_contains(printed, "unseen  fail  node3 mlx5_0 port 1: flapped");
    assert_int_equal(compare(fixture_run(3, 1), fixture_run(4, 1)), RB_PASS);

    rb_result other = fixture_run(3, 1);
    RB_SET(other.setups[0].method, "immediate");
    other.steps[1].size = 64;
    assert_int_equal(compare(fixture_run(3, 1), other), RB_INCOMPLETE);
    assert_contains(printed, "different methods");
    assert_contains(printed, "The new run lacks it.");
    assert_contains(printed, "no measurement in common");
}

static void slower_uplinks_blame_no_port(void **state)
{
    (void)state;
    rb_result slow = fixture_run(12, 1), old = fixture_run(12, 1);
    const char *tree = "SwitchName=leaf0 Nodes=node[0-3]\nSwitchName=leaf1 Nodes=node[4-7]\n"
                       "SwitchName=leaf2 Nodes=node[8-11]\nSwitchName=spine Switches=leaf[0-2]\n";
    rb_result_set_input(&old, RB_TOPOLOGY_INPUT, "topology.conf", tree);
    rb_result_set_input(&slow, RB_TOPOLOGY_INPUT, "topology.conf", tree);
    RB_EACH (rb_cell, cell, slow.steps[0].loose, slow.steps[0].cell_count)
        cell->median_us += (cell->src / 4 == 1) != (cell->dst / 4 == 1) ? 3.0F : 0.0F;
    assert_int_equal(compare(old, slow), RB_FAIL);
    assert_contains(
        printed,
        "worse   the uplinks of leaf1 (the candidates join leaf1, spine): 1.500 -> 4.500 us");
    assert_int_equal(occurrences(printed, "  worse "), 1);
}

static void a_drop_beyond_any_collision_is_no_pass(void **state)
{
    (void)state;
    rb_result slow = fixture_run(8, 1);
    rb_cell *cell = fixture_find(&slow, 1, 2, 5);
    cell->gbit_s /= 20;
    slow.rounds[cell->round].concurrent_pairs = 4;
    assert_int_equal(compare(fixture_run(8, 1), slow), RB_INCOMPLETE);
    assert_contains(printed, "1 poor reading was neither confirmed nor cleared");
}

/* Leaves of four hosts, with 1 us within a leaf and 1.5 us across. */
static rb_result on_leaves(uint32_t hosts)
{
    rb_result run = fixture_run(hosts, 1);
    RB_EACH (rb_cell, cell, run.steps[0].loose, run.steps[0].cell_count)
        cell->median_us = cell->src / 4 == cell->dst / 4 ? 1.0F : 1.5F;
    return run;
}

static rb_result delayed(rb_result run, uint32_t rank, float us)
{
    RB_EACH (rb_cell, cell, run.steps[0].loose, run.steps[0].cell_count)
        cell->median_us += cell->src == rank || cell->dst == rank ? us : 0;
    return run;
}

static void a_slow_ports_neighbours_are_not_blamed(void **state)
{
    (void)state;
    assert_int_equal(compare(on_leaves(16), delayed(on_leaves(16), 5, 3)), RB_FAIL);
    assert_contains(printed, "worse   node5 ");
    assert_int_equal(occurrences(printed, "  worse "), 1);
    rb_result one_pair = on_leaves(16);
    fixture_find(&one_pair, 0, 4, 5)->median_us += 0.6F;
    assert_int_equal(compare(on_leaves(16), one_pair), RB_PASS);
}

static void a_new_host_hides_no_regression(void **state)
{
    (void)state;
    assert_int_equal(compare(on_leaves(15), delayed(on_leaves(16), 5, 0.8F)), RB_FAIL);
    assert_contains(printed, "worse   node5 ");
    assert_int_equal(compare(on_leaves(3), on_leaves(16)), RB_PASS);
}

static rb_result with_bad_pairs(float gbit_s, uint32_t silent)
{
    rb_result run = fixture_run(8, 1);
    rb_cell *slow = fixture_find(&run, 1, 1, 2);
    slow->gbit_s = slow->worst_gbit_s = gbit_s;
    RB_EACH (rb_round, round, run.rounds, run.round_count)
        round->concurrent_pairs = 1;
    for (uint32_t partner = 0; partner < silent; partner++)
        fixture_find(&run, 1, 7, partner)->status = RB_TIMEOUT;
    return run;
}

static void a_known_fault_that_worsens_is_a_regression(void **state)
{
    (void)state;
    assert_int_equal(compare(with_bad_pairs(60, 5), with_bad_pairs(57, 5)), RB_PASS);
    assert_int_equal(compare(with_bad_pairs(60, 5), with_bad_pairs(3, 5)), RB_FAIL);
    assert_int_equal(compare(with_bad_pairs(60, 5), with_bad_pairs(60, 7)), RB_FAIL);
    assert_contains(printed, "Pairs that worked and now fail: 2.");
}

static void one_port_that_changed_its_method_is_not_blamed(void **state)
{
    (void)state;
    rb_result run = delayed(fixture_run(8, 1), 5, 0.6F);
    rb_setup other = run.setups[0];
    RB_SET(other.method, "immediate");
    *RB_APPEND(run.setups, run.setup_count) = other;
    RB_EACH (rb_cell, cell, run.steps[0].loose, run.steps[0].cell_count)
        if (cell->src == 5 || cell->dst == 5)
            cell->setup = (uint16_t)(run.setup_count - 1);
    assert_int_equal(compare(fixture_run(8, 1), run), RB_INCOMPLETE);
    assert_contains(printed, "different methods");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_and_collisions_are_no_regression),
        cmocka_unit_test(a_slower_port_is_named_alone),
        cmocka_unit_test(ports_are_matched_by_name_and_not_by_rank),
        cmocka_unit_test(a_guid_counts_before_a_name),
        cmocka_unit_test(a_slower_fabric_is_one_line_and_a_failed_pair_counts),
        cmocka_unit_test(findings_are_new_still_there_or_gone),
        cmocka_unit_test(what_was_not_measured_again_never_passes),
        cmocka_unit_test(slower_uplinks_blame_no_port),
        cmocka_unit_test(a_slow_ports_neighbours_are_not_blamed),
        cmocka_unit_test(a_new_host_hides_no_regression),
        cmocka_unit_test(a_known_fault_that_worsens_is_a_regression),
        cmocka_unit_test(one_port_that_changed_its_method_is_not_blamed),

        cmocka_unit_test(a_drop_beyond_any_collision_is_no_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
