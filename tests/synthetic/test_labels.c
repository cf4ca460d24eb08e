/* Bad links among the equal-cost paths of RoCE. */
#include "expect.h"
#include "routed.h"

#include "rdmabench/report.h"

enum {
    SEEDS = 12
};

static rb_result saved_and_read(const rb_result *result)
{
    rb_result copy;
    rb_error error;
    FILE *file = tmpfile();
    rb_saver *saver = rb_saver_new(fileno(file), "file", result, false);
    assert_true(rb_saver_update(saver, &error));
    rb_saver_free(saver);
    rewind(file);
    assert_true(rb_result_read(file, "file", &copy, NULL, &error));
    fclose(file);
    return copy;
}

static const rb_judgement *verdict(routed clos)
{
    rb_result result = routed_measure(&clos), copy = saved_and_read(&result);
    const rb_judgement *judgement = judged(&copy);
    rb_result_free(&result);
    rb_result_free(&copy);
    return judgement;
}

/* Each leaf knows a spine by another address, so only the first three of its numbers count. */
static bool names(const rb_finding *finding, uint32_t leaf, uint32_t spine)
{
    rb_label lower = rb_label_of("10.0.%u.1", leaf), upper = rb_label_of("10.1.%u.", spine);
    RB_EACH (const rb_cable, cable, finding->cables, finding->cable_count)
        if (!strcmp(cable->ends[0].name, lower.text) &&
            !strncmp(cable->ends[1].name, upper.text, strlen(upper.text)))
            return true;
    return false;
}

static void assert_named(const rb_judgement *judgement, uint32_t leaf, uint32_t spine,
                         uint32_t candidates)
{
    assert_findings(judgement, 1);
    if (judgement->findings->cable_count != candidates || !names(judgement->findings, leaf, spine))
        fail_msg("not leaf %u to spine %u: %s", leaf, spine, message_of(judgement->findings));
}

static void healthy_fabrics_pass(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        assert_findings(verdict((routed){2 + seed % 4, 3, 4, seed, seed % 3, .broadcom = seed % 2}),
                        0);
}

static void collisions_are_no_bad_paths(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < 4; seed++)
        assert_findings(verdict((routed){6, 3, 4, seed, .broadcom = seed % 2, .collided_pct = 10}),
                        0);
}

static void a_survey_that_runs_out_of_time_says_so(void **state RB_UNUSED)
{
    finding_of(verdict((routed){4, 3, 8, .budget_s = 0.3}), "paths_untried");
}

static void a_slow_link_is_named(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < 4 * SEEDS; seed++) {
        uint32_t leaves = 2 + seed % 4, spines = 3 + seed % 14, way = seed % 3;
        assert_named(verdict((routed){leaves, 3, spines, seed,
                                      .faults = {{seed / 4 % leaves, seed % spines,
                                                  way == 1 ? 0 : 0.7, way == 2 ? 0 : 0.7}}}),
                     seed / 4 % leaves, seed % spines, 1);
    }
}

static void two_slow_links_are_named(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        const rb_judgement *judgement =
            verdict((routed){4, 3, 6, seed, .faults = {{0, 1, 0.5, 0.5}, {seed % 4, 4, 0.8, 0.8}}});
        assert_findings(judgement, 2);
        const rb_finding *both = judgement->findings;
        assert_true(both[0].cable_count == 1 && both[1].cable_count == 1);
        assert_true(names(both, 0, 1) ? names(both + 1, seed % 4, 4)
                                      : names(both, seed % 4, 4) && names(both + 1, 0, 1));
    }
}

static void a_link_that_drops_everything_drains_no_host(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        const rb_judgement *judgement = verdict((routed){4, 3, 6, seed, .faults = {{2, 3, 1, 1}}});
        assert_named(judgement, 2, 3, 1);
    }
}

/* With no partner on its own leaf, each of a port's pairs may meet the bad link. */
static void only_a_port_with_no_good_path_is_blamed(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < 4 * SEEDS; seed++) {
        routed clos = {3 + seed % 3,
                       1 + seed % 2,
                       4,
                       seed,
                       .faults = {{1, 2, 0.5, 0.5}},
                       .pattern = seed % 2 ? RB_QUICK : RB_ALL_PAIRS};
        assert_named(verdict(clos), 1, 2, 1);
        clos.slow_host = 3;
        const rb_judgement *judgement = verdict(clos);
        assert_findings(judgement, 2);
        assert_blames(finding_of(judgement, "low_bandwidth"), true, RB_SCOPE_PORT, 2);
    }
}

static void every_path_is_held_to_the_users_minimum(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        routed clos = {3, 3, 8, seed, .pattern = RB_RING, .limits = "min_bw = 95%"};
        assert_findings(verdict(clos), 0);
        clos.faults[0].leaf = 1;
        clos.faults[0].spine = 2;
        clos.faults[0].up = clos.faults[0].down = 0.08;
        assert_named(verdict(clos), 1, 2, 1);
    }
}

static void without_trains_it_takes_a_third_leaf(void **state RB_UNUSED)
{
    assert_named(verdict((routed){2, 3, 4, 1, SINGLE_PROBES, .faults = {{1, 2, 0.5, 0.5}}}), 1, 2,
                 2);
    assert_named(verdict((routed){3, 3, 4, 1, SINGLE_PROBES, .faults = {{1, 2, 0.5, 0.5}}}), 1, 2,
                 1);
}

static void without_routers_it_gives_the_groups_and_the_share(void **state RB_UNUSED)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        const rb_judgement *judgement =
            verdict((routed){2, 4, 4, seed, seed % 2 ? ALL_PROBES : NO_PROBES, seed % 2,
                             .faults = {{1, 2, 0.5, 0.5}}});
        assert_findings(judgement, 1);
        const rb_finding *finding = finding_of(judgement, "bad_path");
        assert_int_equal(finding->switch_count, 2);
        assert_near((double)finding->evidence->count / finding->evidence->total, 0.25, 0.75);
    }
}

static rb_plan plan_of(const rb_owed *owed)
{
    return (rb_plan){.past = owed->ports,
                     .listed = owed->pairs,
                     .listed_count = owed->pair_count,
                     .surveyed = owed->pairs,
                     .surveyed_count = owed->surveyed_count};
}

static void a_recheck_signs_off_a_repair_and_nothing_less(void **state RB_UNUSED)
{
    routed clos = {3, 3, 4, 1, .faults = {{1, 2, 0.5, 0.5}}};
    rb_result runs[2] = {routed_measure(&clos)};
    rb_owed owed;
    rb_error error;
    assert_true(rb_find_owed(runs, &owed, &error));
    clos.pattern = RB_RECHECK;
    clos.plan = plan_of(&owed);
    for (int mended = 0; mended < 2; mended++, clos.faults->up = clos.faults->down = 0) {
        rb_history history;
        runs[1] = routed_measure(&clos);
        runs[1].started_ms = runs[0].ended_ms;
        if (!rb_sign_off(runs, 2, &history, &error))
            fail_msg("%s", error.text);
        assert_findings(judged(&runs[1]), !mended);
        assert_int_equal(history.judgement.verdict, mended ? RB_PASS : RB_FAIL);
        assert_int_equal(history.judgement.finding_count, !mended);
        rb_history_free(&history);
        rb_result_free(&runs[1]);
    }
    rb_owed_free(&owed);
    rb_result_free(runs);
}

static void a_survey_that_was_cut_short_clears_nothing(void **state RB_UNUSED)
{
    routed clos = {3, 3, 8, 1, .faults = {{1, 2, 0.5, 0.5}}};
    rb_result runs[2] = {routed_measure(&clos)};
    rb_history history;
    rb_owed owed;
    rb_error error;
    clos.faults->up = clos.faults->down = 0;
    clos.budget_s = 0.3;
    runs[1] = routed_measure(&clos);
    runs[1].started_ms = runs[0].ended_ms;
    assert_true(rb_sign_off(runs, 2, &history, &error));
    assert_int_equal(history.judgement.verdict, RB_FAIL);
    rb_history_free(&history);
    rb_result_free(&runs[1]);

    assert_true(rb_find_owed(runs, &owed, &error));
    clos.pattern = RB_RECHECK;
    clos.plan = plan_of(&owed);
    runs[1] = routed_measure(&clos);
    assert_int_equal(judged(&runs[1])->verdict, RB_INCOMPLETE);
    rb_owed_free(&owed);
    rb_result_free(runs);
    rb_result_free(&runs[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_fabrics_pass),
        cmocka_unit_test(collisions_are_no_bad_paths),
        cmocka_unit_test(a_survey_that_runs_out_of_time_says_so),
        cmocka_unit_test(a_slow_link_is_named),
        cmocka_unit_test(two_slow_links_are_named),
        cmocka_unit_test(a_link_that_drops_everything_drains_no_host),
        cmocka_unit_test(only_a_port_with_no_good_path_is_blamed),
        cmocka_unit_test(every_path_is_held_to_the_users_minimum),
        cmocka_unit_test(without_trains_it_takes_a_third_leaf),
        cmocka_unit_test(without_routers_it_gives_the_groups_and_the_share),
        cmocka_unit_test(a_recheck_signs_off_a_repair_and_nothing_less),
        cmocka_unit_test(a_survey_that_was_cut_short_clears_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
