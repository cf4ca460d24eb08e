/* What changed between two runs. */
#include "../unit/unit.h"

#include "fixture.h"

static const rb_judgement healthy = {.summary = "all is well"};
static char *printed;

/* Frees both runs. */
static rb_verdict compare_judged(rb_result before, const rb_judgement *was, rb_result after,
                                 const rb_judgement *is)
{
    FILE *file = tmpfile();
    rb_verdict verdict = rb_compare(file, &before, was, &after, is);
    free(printed);
    printed = fixture_contents(file);
    rb_result_free(&before);
    rb_result_free(&after);
    return verdict;
}

static rb_verdict compare(rb_result before, rb_result after)
{
    return compare_judged(before, &healthy, after, &healthy);
}

/* Halves the bandwidth into a rank, and doubles its latencies. */
static rb_result slowed(rb_result run, uint32_t rank)
{
    for (rb_step *step = run.steps; step < run.steps + run.step_count; step++) {
        for (rb_cell *cell = step->cells; cell < step->cells + step->cell_count; cell++) {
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
        for (rb_cell *cell = step->cells; cell < step->cells + step->cell_count; cell++) {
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
        assert_int_equal(
            compare(noisy(fixture_run(32, 1), seed), noisy(fixture_run(32, 1), 99 + seed)),
            RB_PASS);
        assert_contains(printed, "\nPASS: no regression\n");
    }
}

static void a_slower_port_is_named_alone(void **state)
{
    (void)state;
    for (uint32_t hosts = 3; hosts <= 9; hosts++) {
        assert_int_equal(compare(fixture_run(hosts, 1), slowed(fixture_run(hosts, 1), 2)), RB_FAIL);
        assert_contains(printed, "worse   node2 mlx5_0 port 1: 1.500 -> 3.000 us");
        assert_contains(printed, "worse   node2 mlx5_0 port 1, inbound: 96.00 -> 48.00 Gb/s");
        assert_contains(printed, "\nFAIL: 2 regressions\n");
    }
    assert_int_equal(compare(noisy(fixture_run(32, 1), 1), slowed(noisy(fixture_run(32, 1), 2), 7)),
                     RB_FAIL);
    assert_contains(printed, "node7 mlx5_0 port 1, inbound");
    assert_contains(printed, "\nFAIL: 2 regressions\n");
    assert_int_equal(compare(fixture_run(2, 1), slowed(fixture_run(2, 1), 1)), RB_FAIL);
    assert_contains(printed, "node0 mlx5_0 port 1 to node1 mlx5_0 port 1: 96.00 -> 48.00");
}

static void ports_are_matched_by_name_and_not_by_rank(void **state)
{
    (void)state;
    rb_result moved = slowed(fixture_run(5, 1), 4);
    RB_SET(moved.endpoints[4].host, "NODE1.example.org");
    RB_SET(moved.endpoints[1].host, "node4");
    assert_int_equal(compare_judged(slowed(fixture_run(5, 1), 1), &healthy, moved, &healthy),
                     RB_PASS);
    assert_contains(printed, "\nPASS: no regression\n");
}

static void a_slower_fabric_is_one_line_and_a_failed_pair_counts(void **state)
{
    (void)state;
    rb_result slow = fixture_run(8, 1);
    for (size_t i = 0; i < slow.steps[1].cell_count; i++)
        slow.steps[1].cells[i].gbit_s = 80;
    fixture_find(&slow, 0, 2, 5)->status = RB_TIMEOUT;
    assert_int_equal(compare(fixture_run(8, 1), slow), RB_FAIL);
    assert_contains(printed, "the whole fabric: 96.00 -> 80.00 Gb/s, in 56 of 56 pairs");
    assert_contains(printed, "node2 mlx5_0 port 1 and node5 mlx5_0 port 1: ok -> timeout");
    assert_contains(printed, "\nFAIL: 2 regressions\n");
}

static void findings_are_new_still_there_or_gone(void **state)
{
    (void)state;
    const rb_judgement *bad = fixture_judgement("node1 is slow", 1);
    assert_int_equal(compare_judged(slowed(fixture_run(4, 1), 1), bad, fixture_run(4, 1), &healthy),
                     RB_PASS);
    assert_contains(printed, "better  node1 mlx5_0 port 1, inbound: 48.00 -> 96.00 Gb/s");
    assert_contains(printed, "gone    fail  node1 is slow");
    assert_int_equal(compare_judged(fixture_run(4, 1), &healthy, fixture_run(4, 1), bad), RB_FAIL);
    assert_contains(printed, "new     fail  node1 is slow");
    assert_int_equal(compare_judged(fixture_run(4, 1), bad, fixture_run(4, 1), bad), RB_PASS);
    assert_contains(printed, "still   fail  node1 is slow");
    assert_contains(printed, "the fabric still fails");
}

static void what_was_not_measured_again_never_passes(void **state)
{
    (void)state;
    assert_int_equal(compare_judged(fixture_run(4, 1), fixture_judgement("node3 is slow", 3),
                                    fixture_run(3, 1), &healthy),
                     RB_INCOMPLETE);
    assert_contains(printed, "Only in the old run: node3 mlx5_0 port 1");
    assert_contains(printed, "unseen  fail  node3 is slow");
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
    uint32_t group[12];
    char *names[] = {"leaf0", "leaf1", "leaf2"};
    rb_result slow = fixture_run(12, 1);
    for (uint32_t i = 0; i < 12; i++)
        group[i] = i / 4;
    RB_EACH (rb_cell, cell, slow.steps[0].cells, slow.steps[0].cell_count)
        cell->median_us += (group[cell->src] == 1) != (group[cell->dst] == 1) ? 3.0F : 0.0F;
    const rb_judgement placed = {.group = group, .group_names = names, .group_count = 3};
    assert_int_equal(compare_judged(fixture_run(12, 1), &placed, slow, &placed), RB_FAIL);
    assert_contains(printed, "worse   the uplinks of leaf1: 1.500 -> 4.500 us");
    assert_contains(printed, "\nFAIL: 1 regression\n");
}

static void a_drop_beyond_any_collision_is_no_pass(void **state)
{
    (void)state;
    rb_result slow = fixture_run(8, 1);
    rb_cell *cell = fixture_find(&slow, 1, 2, 5);
    cell->gbit_s /= 20;
    slow.rounds[cell->round].concurrent_pairs = 4;
    assert_int_equal(compare(fixture_run(8, 1), slow), RB_INCOMPLETE);
    assert_contains(printed, "20 times worse");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_and_collisions_are_no_regression),
        cmocka_unit_test(a_slower_port_is_named_alone),
        cmocka_unit_test(ports_are_matched_by_name_and_not_by_rank),
        cmocka_unit_test(a_slower_fabric_is_one_line_and_a_failed_pair_counts),
        cmocka_unit_test(findings_are_new_still_there_or_gone),
        cmocka_unit_test(what_was_not_measured_again_never_passes),
        cmocka_unit_test(slower_uplinks_blame_no_port),
        cmocka_unit_test(a_drop_beyond_any_collision_is_no_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
