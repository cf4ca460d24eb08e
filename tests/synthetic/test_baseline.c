/* A run against an earlier one. */
#include "expect.h"

static const fabric flat = {.ports = 8, .noise = 0.005};

static const rb_judgement *against(const fabric *old_model, const fabric *model)
{
    rb_result old = measured(old_model), result = measured(model);
    char *baseline = rb_baseline_text(&old);
    rb_result_set_input(&result, RB_BASELINE_INPUT, "old.jsonl", baseline);
    const rb_judgement *judgement = judged(&result);
    free(baseline);
    rb_result_free(&old);
    rb_result_free(&result);
    return judgement;
}

static void a_baseline_shows_what_like_pairs_cannot(void **state)
{
    (void)state;
    fabric later = flat;
    later.seed = 1;
    later.ports = 9;
    const rb_judgement *judgement = against(&flat, &later);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_any_contains(judgement->remarks, "no figures for node8");

    later = with_fault(later, (fault){AT_FABRIC, DELAYED, .amount = 2});
    assert_int_equal(verdict_of(&later)->verdict, RB_PASS);
    assert_int_equal(finding_of(against(&flat, &later), "regression")->scope, RB_SCOPE_FABRIC);

    fabric better = with_fault(flat, (fault){AT_PORT, SLOW, 4, .amount = -0.2});
    assert_blames(finding_of(against(&better, &flat), "regression"), true, RB_SCOPE_PORT, 4);
    rb_result other = measured(&(fabric){.ports = 4, .emulated = true}), result = measured(&flat);
    RB_EACH (rb_port, port, other.cluster.ports, other.cluster.port_count)
        port->info.guid += 1000;
    RB_AUTO char *baseline = rb_baseline_text(&other);
    rb_result_set_input(&result, RB_BASELINE_INPUT, "other.jsonl", baseline);
    assert_int_equal(judged(&result)->verdict, RB_INCOMPLETE);
    rb_result_free(&other);
    rb_result_free(&result);
}

/* A level is then one noisy reading. Another batch size draws other noise for the same pairs. */
static void a_baseline_of_a_sparse_pattern_blames_no_healthy_port(void **state)
{
    (void)state;
    fabric old = {.ports = 128, .noise = 0.03, .pattern = RB_RING};
    for (; old.seed < 20; old.seed++) {
        fabric later = old;
        later.plan.concurrency = 7;
        assert_int_equal(against(&old, &later)->verdict, RB_PASS);
    }
}

static void a_baseline_of_a_sparse_pattern_shows_a_late_uplink(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_QUICK, RB_RING, RB_COVER};
    RB_EACH (const rb_pattern, pattern, patterns, RB_COUNT(patterns)) {
        fabric old = {
            .ports = 8, .leaf_size = 4, .uplinks = 4, .noise = 0.005, .pattern = *pattern};
        fabric later = with_fault(old, (fault){AT_UPLINKS, DELAYED, 1, .amount = 2});
        assert_int_equal(finding_of(against(&old, &later), "regression")->scope, RB_SCOPE_FABRIC);
    }
}

static void a_baseline_blames_no_port_for_its_partners_or_its_uplinks(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_ALL_PAIRS, RB_QUICK, RB_RING, RB_ONE_TO_ALL, RB_COVER};
    static const fault faults[] = {{AT_UPLINKS, SLOW, 1, .amount = 0.3},
                                   {AT_UPLINKS, DELAYED, 1, .amount = 8},
                                   {AT_PORT, DELAYED, 9, .amount = 3},
                                   {AT_PORT, DOWN, .a = 9}};
    for (uint64_t seed = 0; seed < 2 * RB_COUNT(patterns) * RB_COUNT(faults); seed++) {
        fabric old = {seed,
                      24,
                      .leaf_size = 4,
                      .uplinks = 4,
                      .mixed_adapters = true,
                      .topology_file = true,
                      .real_spread = true,
                      .pattern = patterns[seed % RB_COUNT(patterns)]};
        fabric later = with_fault(old, faults[seed / RB_COUNT(patterns) % RB_COUNT(faults)]);
        size_t drained = drained_count(verdict_of(&later));
        const rb_judgement *judgement = against(&old, &later);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), drained);
    }
}

/* Leaving a leaf costs over 2 us here, as on Ethernet. */
static fabric with_long_paths(fabric model)
{
    for (uint32_t leaf = 0; leaf < fabric_leaves(&model); leaf++)
        model = with_fault(model, (fault){AT_UPLINKS, DELAYED, leaf, .amount = 0.45});
    return model;
}

static void a_farther_partner_is_no_regression(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_ALL_PAIRS, RB_QUICK, RB_RING, RB_ONE_TO_ALL, RB_COVER};
    for (uint64_t seed = 0; seed < 4 * RB_COUNT(patterns) * RB_COUNT(patterns); seed++) {
        fabric old = with_long_paths((fabric){seed, 10, .leaf_size = 5, .uplinks = 5,
                                              .mixed_adapters = seed & 1, .topology_file = seed & 2,
                                              .real_spread = true,
                                              .pattern = patterns[seed / 4 % RB_COUNT(patterns)]});
        fabric later = old;
        later.pattern = patterns[seed / 4 / RB_COUNT(patterns)];
        later.plan.seed = seed;
        assert_int_equal(against(&old, &later)->verdict, RB_PASS);
        if (old.pattern != RB_ALL_PAIRS || later.pattern != RB_ALL_PAIRS)
            continue;
        later.ports = 7;
        const rb_judgement *judgement = against(&old, &later);
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            assert_string_not_equal(finding->check->kind, "regression");
    }
}

static void other_partners_hide_no_regression_that_a_path_cannot_explain(void **state)
{
    (void)state;
    fabric old =
        with_long_paths((fabric){1, 16, .leaf_size = 8, .uplinks = 8, .real_spread = true});
    fabric later = with_fault(old, (fault){AT_FABRIC, DELAYED, .amount = 1.5});
    later.pattern = RB_COVER;
    for (int known = 0; known < 2; known++) {
        later.topology_file = known;
        assert_int_equal(finding_of(against(&old, &later), "regression")->scope, RB_SCOPE_FABRIC);
    }
    later.topology_file = false;
    later.faults[later.fault_count - 1].amount = 0;
    later.pattern = RB_ONE_TO_ALL;
    assert_any_contains(against(&old, &later)->remarks, "farther partner");
}

static void the_uplinks_of_a_small_leaf_are_not_its_ports(void **state)
{
    (void)state;
    static const fault faults[] = {{AT_UPLINKS, DELAYED, 1, .amount = 1.2},
                                   {AT_UPLINKS, SLOW, 1, .amount = 0.07}};
    for (uint64_t seed = 0; seed < 8; seed++) {
        fabric old = {
            seed, 11, .leaf_size = 8, .uplinks = 8, .topology_file = seed & 1, .real_spread = true};
        old.shared_cores = seed == 2 || seed == 3;
        fabric later = with_fault(old, faults[seed / 4]);
        const rb_judgement *judgement = against(&old, &later);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), 0);
    }
}

static rb_verdict trend_of(const fabric *old, const fabric *last)
{
    rb_result runs[] = {measured(old), measured(old), measured(last)};
    rb_trend trend = {0};
    rb_error error;
    RB_EACH (const rb_result, run, runs, RB_COUNT(runs))
        assert_true(rb_trend_add(&trend, run, true, &error));
    rb_trend_conclude(&trend);
    rb_verdict verdict = trend.decline_count ? RB_FAIL : RB_PASS;
    rb_trend_free(&trend);
    RB_EACH (rb_result, run, runs, RB_COUNT(runs))
        rb_result_free(run);
    return verdict;
}

static void a_farther_partner_is_no_decline(void **state)
{
    (void)state;
    fabric old =
        with_long_paths((fabric){1, 10, .leaf_size = 5, .uplinks = 5, .real_spread = true});
    fabric part = old, sparse = old;
    part.ports = 7;
    sparse.pattern = RB_ONE_TO_ALL;
    assert_int_equal(trend_of(&old, &part), RB_PASS);
    assert_int_equal(trend_of(&old, &sparse), RB_PASS);
    part = with_fault(part, (fault){AT_PORT, DELAYED, 1, .amount = 0.5});
    sparse = with_fault(sparse, (fault){AT_PORT, SLOW, 7, .amount = 0.08});
    assert_int_equal(trend_of(&old, &part), RB_FAIL);
    assert_int_equal(trend_of(&old, &sparse), RB_FAIL);
}

static void a_partner_added_by_a_retest_sets_no_level(void **state)
{
    (void)state;
    fabric faulty = fabric_draw_rough(35), repaired; /* adapters of two speeds */
    faulty.pattern = RB_RING;
    repaired = faulty;
    repaired.fault_count = 0;
    assert_int_equal(against(&faulty, &repaired)->verdict, RB_PASS);
}

static void a_baseline_sees_between_switches_and_owns_up_to_gaps(void **state)
{
    (void)state;
    rb_result old = measured(&(fabric){.ports = 32, .leaf_size = 8, .uplinks = 8});
    char *baseline = rb_baseline_text(&old);
    rb_result_set_input(&old, RB_BASELINE_INPUT, "old.jsonl", baseline);
    assert_int_equal(judged(&old)->verdict, RB_PASS);
    old.steps[BANDWIDTH_STEP].size /= 2;
    const rb_judgement *judgement = judged(&old);
    assert_any_contains(judgement->gaps, "baseline has no write_bw");
    rb_step *step = &old.steps[LATENCY_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->median_us += cell->src / 8 != cell->dst / 8 ? 1.5F : 0;
    assert_int_equal(finding_of(judged(&old), "regression")->scope, RB_SCOPE_FABRIC);
    free(baseline);
    rb_result_free(&old);
}

static void a_switch_that_falls_behind_drains_nobody(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_ALL_PAIRS, RB_QUICK, RB_COVER};
    static const double delays[] = {1.5, 2.5, 10};
    for (uint64_t seed = 0; seed < 2 * RB_COUNT(patterns) * RB_COUNT(delays); seed++) {
        fabric old = separate_rails(seed % 2 ? 16 : 8, 2, 8);
        old.seed = seed;
        old.pattern = patterns[seed / 2 % RB_COUNT(patterns)];
        double us = delays[seed / 2 / RB_COUNT(patterns)];
        fabric later = with_fault(old, (fault){AT_SWITCH, DELAYED, 1, .amount = us});
        const rb_judgement *judgement = against(&old, &later);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), 0);
        later = with_fault(old, (fault){AT_PORT, DELAYED, 5, .amount = us});
        assert_int_equal(drained_count(against(&old, &later)), 1);
    }
}

/* A sparse pattern may give that one no other partner on its switch. */
static void a_late_port_drains_no_neighbour(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 400; seed++) {
        fabric old = fabric_draw(seed);
        if (old.ports > 32)
            continue;
        old.fault_count = 0;
        old.pattern = seed % 2 ? RB_QUICK : RB_RING;
        uint32_t port = seed % old.ports;
        fabric later =
            with_fault(old, (fault){AT_PORT, DELAYED, port, .amount = 0.6 + seed % 13 * 0.1});
        const rb_judgement *judgement = against(&old, &later);
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            if (finding->fails && finding->scope <= RB_SCOPE_HOST)
                assert_blames(finding, true, RB_SCOPE_PORT, port);
        assert_true(judgement->finding_count || later.faults->amount < 1.2);
    }
}

static void the_tails_of_lossy_uplinks_are_not_their_ports(void **state)
{
    (void)state;
    fabric old = separate_rails(16, 2, 8);
    old.rails_apart = false;
    old.topology_file = true;
    old.pattern = RB_QUICK;
    fabric later = with_fault(old, (fault){AT_UPLINKS, LOSSY, 1, .amount = 0.6});
    const rb_judgement *judgement = against(&old, &later);
    assert_int_equal(judgement->verdict, RB_FAIL);
    assert_int_equal(drained_count(judgement), 0);
}

/* Half of each port's partners are on its own switch, so its median stays. */
static void a_baseline_sees_between_two_equal_switches(void **state)
{
    (void)state;
    fabric old = separate_rails(8, 2, 8);
    old.rails_apart = false;
    assert_int_equal(against(&old, &old)->verdict, RB_PASS);
    fabric later = with_fault(old, (fault){AT_UPLINKS, DELAYED, 1, .amount = 2.5});
    assert_int_equal(finding_of(against(&old, &later), "regression")->scope, RB_SCOPE_FABRIC);
}

/* A run of 8 ports, of which only those with a bit in `fast` have links of the full rate. */
static rb_result with_fast_links(uint32_t fast, uint32_t of_fast_model)
{
    rb_result result = measured(&flat);
    for (uint32_t i = 0; i < flat.ports; i++) {
        rb_port *port = &result.cluster.ports[i];
        result.cluster.adapters[port->adapter].info.part_id += of_fast_model >> i & 1;
        port->info.link_gbit_s /= fast >> i & 1 ? 1 : 2;
    }
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->gbit_s /= fast >> cell->src & fast >> cell->dst & 1 ? 1 : 2;
    return result;
}

/* A bit for each port that is drained once only those in `still_fast` are. */
static uint32_t drained_by_downgrade(uint32_t fast, uint32_t still_fast)
{
    rb_result old = with_fast_links(fast, fast), result = with_fast_links(still_fast, fast);
    RB_AUTO char *baseline = rb_baseline_text(&old);
    rb_result_set_input(&result, RB_BASELINE_INPUT, "old.jsonl", baseline);
    const rb_judgement *judgement = judged(&result);
    uint32_t drained = 0;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports, finding->port_count)
            drained |= (uint32_t)(finding->fails && finding->scope <= RB_SCOPE_HOST) << *port;
    rb_result_free(&old);
    rb_result_free(&result);
    return drained;
}

static void of_a_few_fast_ports_just_those_that_slow_are_drained(void **state)
{
    (void)state;
    static const uint32_t sets[] = {0x09, 0x49, 0x55};
    RB_EACH (const uint32_t, fast, sets, RB_COUNT(sets))
        for (uint32_t slowed = 0; slowed <= *fast; slowed++)
            if ((slowed & *fast) == slowed)
                assert_int_equal(drained_by_downgrade(*fast, *fast & ~slowed), slowed);
}

static void a_host_that_moves_to_another_switch_is_no_regression(void **state)
{
    (void)state;
    for (uint32_t leaf = 3; leaf <= 6; leaf++) {
        rb_result result = measured(&(fabric){.ports = 2 * leaf});
        rb_step *step = &result.steps[LATENCY_STEP];
        for (uint32_t moved = 0; moved < 2; moved++) {
            RB_EACH (rb_cell, cell, step->loose, step->cell_count)
                cell->min_us = cell->median_us = cell->p99_us = cell->max_us =
                    (cell->src < leaf - moved) == (cell->dst < leaf - moved) ? 1 : 2.5F;
            RB_AUTO char *baseline = rb_baseline_text(&result);
            if (!moved)
                rb_result_set_input(&result, RB_BASELINE_INPUT, "old.jsonl", baseline);
        }
        assert_findings(judged(&result), 0);
        rb_result_free(&result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_baseline_shows_what_like_pairs_cannot),
        cmocka_unit_test(a_baseline_of_a_sparse_pattern_blames_no_healthy_port),
        cmocka_unit_test(a_baseline_of_a_sparse_pattern_shows_a_late_uplink),
        cmocka_unit_test(a_baseline_blames_no_port_for_its_partners_or_its_uplinks),
        cmocka_unit_test(a_farther_partner_is_no_regression),
        cmocka_unit_test(other_partners_hide_no_regression_that_a_path_cannot_explain),
        cmocka_unit_test(the_uplinks_of_a_small_leaf_are_not_its_ports),
        cmocka_unit_test(a_farther_partner_is_no_decline),
        cmocka_unit_test(a_partner_added_by_a_retest_sets_no_level),
        cmocka_unit_test(a_baseline_sees_between_switches_and_owns_up_to_gaps),
        cmocka_unit_test(a_switch_that_falls_behind_drains_nobody),
        cmocka_unit_test(a_late_port_drains_no_neighbour),
        cmocka_unit_test(the_tails_of_lossy_uplinks_are_not_their_ports),
        cmocka_unit_test(a_baseline_sees_between_two_equal_switches),
        cmocka_unit_test(of_a_few_fast_ports_just_those_that_slow_are_drained),
        cmocka_unit_test(a_host_that_moves_to_another_switch_is_no_regression),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
