/* A recheck measures few pairs, and must still find what has not been repaired, and only that. */
#include "expect.h"

enum {
    SEEDS = 5
};

static rb_result rechecked(const rb_result *first, fabric model)
{
    rb_owed owed;
    rb_error error;
    assert_true(rb_find_owed(first, &owed, &error));
    model.pattern = RB_RECHECK;
    model.day = 1;
    model.plan.past = owed.ports;
    RB_EACH (const rb_pair, pair, owed.controls, owed.control_count)
        *RB_APPEND(owed.pairs, owed.pair_count) = *pair;
    model.plan.listed = owed.pairs;
    model.plan.listed_count = owed.pair_count;
    rb_result result = fabric_prepare(&model);
    RB_AUTO char *held = rb_held_text(&owed.held, first, &result.cluster);
    rb_result_set_input(&result, RB_HELD_INPUT, "first.jsonl", held);
    fabric_run(&model, &result);
    rb_owed_free(&owed);
    return result;
}

static void assert_fails_at(const rb_judgement *judgement, const fault *what)
{
    assert_int_equal(judgement->verdict, RB_FAIL);
    assert_int_equal(drained_count(judgement), what->place == AT_PORT);
}

/* The fault is there for two rechecks, and has gone in the third. */
static void recheck_thrice(fabric healthy, fault what)
{
    fabric faulty = with_fault(healthy, what);
    rb_result runs[4] = {measured(&faulty)};
    for (size_t i = 0; i < 3; i++) {
        assert_fails_at(judged(&runs[i]), &what);
        runs[i + 1] = rechecked(&runs[i], i < 2 ? faulty : healthy);
    }
    assert_findings(judged(&runs[3]), 0);
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        rb_result_free(run);
}

static void a_fault_fails_until_it_is_repaired(void **state)
{
    (void)state;
    static const fault faults[] = {
        {AT_UPLINKS, DELAYED, 1, .amount = 8}, {AT_UPLINKS, SLOW, 1, .amount = 0.5},
        {AT_UPLINKS, BLACK_HOLE, .a = 1},      {AT_SWITCH, DELAYED, 1, .amount = 4},
        {AT_PAIR, DELAYED, 1, 4, .amount = 2}, {AT_PORT, DELAYED, 2, .amount = 1.5},
    };
    RB_EACH (const fault, what, faults, RB_COUNT(faults))
        for (uint64_t seed = 0; seed < 2 * (uint64_t)SEEDS; seed++)
            recheck_thrice((fabric){seed, 24, .leaf_size = 8, .uplinks = 8,
                                    .topology_file = seed % 2, .real_spread = true},
                           *what);
}

static void a_sparse_runs_bad_link_drains_nobody_in_its_recheck(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        recheck_thrice((fabric){seed, 32, .leaf_size = 8, .uplinks = 8, .real_spread = true,
                                .pattern = RB_QUICK, .plan.seed = seed},
                       (fault){AT_UPLINKS, DELAYED, 1, .amount = 8});
}

/* Each has one fault beyond the ports, and mixed adapters, collisions or a root that hide it. */
static void awkward_fabrics_of_the_study_drain_nobody(void **state)
{
    (void)state;
    static const struct {
        uint64_t seed;
        rb_pattern pattern;
    } cases[] = {{1132, RB_ALL_PAIRS}, {1453, RB_ALL_PAIRS}, {553, RB_ALL_PAIRS},
                 {104, RB_COVER},      {536, RB_QUICK},      {1362, RB_QUICK},
                 {211, RB_ONE_TO_ALL}, {759, RB_ONE_TO_ALL}, {193, RB_ONE_TO_ALL},
                 {572, RB_ONE_TO_ALL}};
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        fabric model = fabric_draw(cases[i].seed);
        model.pattern = cases[i].pattern;
        model.plan.seed = cases[i].seed;
        model.fault_count = 0;
        recheck_thrice(model, model.faults[0]);
    }
}

static void a_port_is_held_to_what_it_read_and_not_to_its_old_switch(void **state)
{
    (void)state;
    const fabric flat = {.ports = 8, .noise = 0.002};
    fabric late = with_fault(flat, (fault){AT_PORT, DELAYED, 1, .amount = 3}),
           slow = with_fault(flat, (fault){AT_PORT, SLOW, 1, .amount = 0.06});
    rb_result runs[4] = {measured(&late), measured(&slow)};
    runs[2] = rechecked(&runs[0], with_fault(flat, (fault){AT_FABRIC, DELAYED, .amount = 1.5}));
    assert_findings(judged(&runs[2]), 0);
    runs[3] = rechecked(&runs[1], with_fault(flat, (fault){AT_FABRIC, SLOW, .amount = 0.06}));
    rb_result_set_input(&runs[3], RB_LIMITS_INPUT, "limits", "min_bw = 50%");
    const rb_judgement *all_slow = judged(&runs[3]);
    assert_int_equal(all_slow->verdict, RB_INCOMPLETE);
    assert_any_contains(all_slow->gaps, "shows no repair");
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        rb_result_free(run);
}

/* The verdict of both, which it frees. Sets how many findings drain a host. */
static rb_verdict signed_off(rb_result first, rb_result second, size_t *drained)
{
    rb_result runs[] = {first, second};
    rb_history history;
    rb_error error;
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        run->file = rb_strdup("result");
    assert_true(rb_sign_off(runs, RB_COUNT(runs), &history, &error));
    rb_verdict verdict = history.judgement.verdict;
    *drained = drained_count(&history.judgement);
    rb_history_free(&history);
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        rb_result_free(run);
    return verdict;
}

static size_t drained_by_sign_off(rb_result first, rb_result second)
{
    size_t drained;
    assert_int_equal(signed_off(first, second, &drained), RB_FAIL);
    return drained;
}

static void ports_that_failed_cannot_vouch_for_each_other(void **state)
{
    (void)state;
    fabric model = {.ports = 8, .real_spread = true};
    for (uint32_t port = 0; port < 3; port++)
        model = with_fault(model, (fault){AT_PORT, DELAYED, port, .amount = 2});
    rb_result first = measured(&model);
    model.ports = 3;
    assert_int_equal(drained_by_sign_off(first, measured(&model)), 3);
}

static void a_sign_off_keeps_the_switches_that_latencies_showed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        fabric model =
            with_fault((fabric){seed, 16, .leaf_size = 4, .uplinks = 4, .real_spread = true},
                       (fault){AT_SWITCH, SLOW, 1, .amount = 0.44});
        rb_result first = measured(&model);
        assert_int_equal(drained_by_sign_off(first, rechecked(&first, model)), 0);
    }
}

static rb_result measured_next(fabric model, rb_pattern pattern, bool no_retest)
{
    model.day = 1;
    model.pattern = pattern;
    model.passes.no_retest = no_retest;
    return measured(&model);
}

static void a_slight_pair_is_not_cleared_for_want_of_a_retest(void **state)
{
    (void)state;
    fabric healthy = {.ports = 6, .real_spread = true},
           slow = with_fault(healthy, (fault){AT_PAIR, SLOW, 2, 4, .amount = 0.12}), hasty = slow;
    hasty.passes.no_retest = true;
    rb_result first = measured(&slow), again = rechecked(&first, hasty);
    assert_int_equal(judged(&again)->verdict, RB_INCOMPLETE);
    assert_int_equal(drained_by_sign_off(first, again), 0);
    assert_int_equal(drained_by_sign_off(measured(&slow), measured_next(slow, RB_ALL_PAIRS, true)),
                     0);
    size_t drained;
    assert_int_equal(
        signed_off(measured(&slow), measured_next(healthy, RB_ALL_PAIRS, true), &drained), RB_PASS);
}

static void wider_margins_do_not_repair_a_port(void **state)
{
    (void)state;
    static const struct {
        fault what;
        rb_pattern pattern;
    } cases[] = {{{AT_PORT, DELAYED, 0, .amount = 3}, RB_ONE_TO_ALL},
                 {{AT_PORT, DELAYED, 5, .amount = 1.5}, RB_RING}};
    const fabric healthy = {.ports = 16, .leaf_size = 8, .uplinks = 8, .real_spread = true};
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        fabric faulty = with_fault(healthy, cases[i].what);
        rb_result later = measured_next(faulty, cases[i].pattern, false);
        assert_int_equal(judged(&later)->verdict, RB_PASS);
        assert_int_equal(drained_by_sign_off(measured(&faulty), later), 1);
        size_t drained;
        assert_int_equal(signed_off(measured(&faulty),
                                    measured_next(healthy, cases[i].pattern, false), &drained),
                         RB_PASS);
    }
}

static void a_port_that_only_just_failed_fails_its_recheck(void **state)
{
    (void)state;
    fabric model = fabric_draw(1664); /* a port is 1.03 us late */
    model.fault_count = 0;
    recheck_thrice(model, model.faults[0]);
}

/* In each the whole fabric is slow, and is then mended and measured in part. */
static void merging_drains_no_host_that_no_run_failed(void **state)
{
    (void)state;
    for (int hasty = 0; hasty < 2; hasty++) {
        fabric slow = fabric_draw(hasty ? 6858 : 6517), mended = slow;
        mended.fault_count = 0;
        mended.plan.seed = slow.seed;
        size_t drained;
        assert_int_not_equal(
            signed_off(measured(&slow),
                       measured_next(mended, hasty ? RB_QUICK : RB_ONE_TO_ALL, hasty), &drained),
            RB_PASS);
        assert_int_equal(drained, 0);
    }
}

/* Each has rails on separate leaves, and slow uplinks under most of the pairs within hosts. */
static void a_mended_link_leaves_no_bad_pair_within_a_host(void **state)
{
    (void)state;
    static const uint64_t seeds[] = {649, 999};
    RB_EACH (const uint64_t, seed, seeds, RB_COUNT(seeds)) {
        fabric model = fabric_draw(*seed);
        rb_result first = measured(&model);
        model.fault_count = 0;
        size_t drained;
        assert_int_equal(signed_off(first, rechecked(&first, model), &drained), RB_PASS);
    }
}

static void a_ports_repair_leaves_a_pair_that_had_another_fault(void **state)
{
    (void)state;
    static const fault slow = {AT_PORT, SLOW, 2, .amount = 0.5},
                       late = {AT_PORT, DELAYED, 2, .amount = 5};
    const fault cases[][2] = {{slow, {AT_PAIR, BLACK_HOLE, 2, .b = 7}},
                              {slow, {AT_PAIR, CORRUPT, 2, .b = 7}},
                              {slow, {AT_PAIR, DELAYED, 2, 7, .amount = 10}},
                              {late, {AT_PAIR, SLOW, 2, 7, .amount = 0.8}}};
    const fabric healthy = {.ports = 12, .real_spread = true};
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        fabric left = with_fault(healthy, cases[i][1]), both = with_fault(left, cases[i][0]);
        rb_result first = measured(&both), again = rechecked(&first, left);
        assert_fails_at(judged(&again), &cases[i][1]);
        assert_int_equal(drained_by_sign_off(first, again), 0);
        size_t drained;
        assert_int_not_equal(
            signed_off(measured(&both), measured_next(left, RB_RING, false), &drained), RB_PASS);
        first = measured(&both);
        assert_int_equal(signed_off(first, rechecked(&first, healthy), &drained), RB_PASS);
    }
}

/* Each has a slow uplink, mixed adapters or hosts of several ports, and no topology. */
static void a_port_that_is_slow_with_only_some_partners_is_not_drained(void **state)
{
    (void)state;
    static const struct {
        uint64_t seed;
        rb_pattern pattern;
    } cases[] = {{974, RB_RING}, {1214, RB_QUICK}, {2296, RB_ONE_TO_ALL}, {2942, RB_COVER}};
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        fabric model = fabric_draw(cases[i].seed);
        model.pattern = cases[i].pattern;
        model.plan.seed = cases[i].seed;
        const rb_judgement *judgement = verdict_of(&model);
        assert_fails_at(judgement, model.faults);
        assert_any_contains(judgement->remarks, "slow with only some partners");
    }
}

static void damaged_limits_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "rdmabench held 2\n", "rdmabench held 1\ngroup 4 0\n", "rdmabench held 1\ncounter x\n",
        "rdmabench held 1\nlatency 0 1 1 2\n", "rdmabench held 1\nspeed 0 1 1 2 2\n"};
    rb_result result = measured(&(fabric){.ports = 4});
    RB_EACH (const char *const, text, texts, RB_COUNT(texts)) {
        rb_judgement judgement;
        rb_error error;
        rb_result_set_input(&result, RB_HELD_INPUT, "first.jsonl", *text);
        assert_false(rb_judge(&result, &judgement, &error));
        assert_non_null(strstr(error.text, "kept from first.jsonl"));
    }
    rb_result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_fails_until_it_is_repaired),
        cmocka_unit_test(a_sparse_runs_bad_link_drains_nobody_in_its_recheck),
        cmocka_unit_test(awkward_fabrics_of_the_study_drain_nobody),
        cmocka_unit_test(a_port_is_held_to_what_it_read_and_not_to_its_old_switch),
        cmocka_unit_test(ports_that_failed_cannot_vouch_for_each_other),
        cmocka_unit_test(a_sign_off_keeps_the_switches_that_latencies_showed),
        cmocka_unit_test(a_slight_pair_is_not_cleared_for_want_of_a_retest),
        cmocka_unit_test(wider_margins_do_not_repair_a_port),
        cmocka_unit_test(a_port_that_only_just_failed_fails_its_recheck),
        cmocka_unit_test(merging_drains_no_host_that_no_run_failed),
        cmocka_unit_test(a_port_that_is_slow_with_only_some_partners_is_not_drained),
        cmocka_unit_test(a_mended_link_leaves_no_bad_pair_within_a_host),
        cmocka_unit_test(a_ports_repair_leaves_a_pair_that_had_another_fault),
        cmocka_unit_test(damaged_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
