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

/* It frees both. */
static size_t drained_by_sign_off(rb_result first, rb_result second)
{
    rb_result runs[] = {first, second};
    rb_history history;
    rb_error error;
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        run->file = rb_strdup("result");
    assert_true(rb_sign_off(runs, RB_COUNT(runs), &history, &error));
    assert_int_equal(history.judgement.verdict, RB_FAIL);
    size_t drained = drained_count(&history.judgement);
    rb_history_free(&history);
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        rb_result_free(run);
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
        cmocka_unit_test(damaged_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
