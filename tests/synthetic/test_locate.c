/* Faults are located on every pattern and kind of fabric, and healthy ones pass. */
#include "expect.h"

enum {
    SEEDS = 20
};

static const fabric tree = {
    .ports = 32, .leaf_size = 8, .uplinks = 4, .cables = ANY_CABLES, .noise = 0.02};
static const fault slow_in = {AT_PORT, SLOW, 5, .amount = 0.5, .direction = RB_INBOUND};

static void assert_exact_for_seeds(fabric model)
{
    for (model.seed = 0; model.seed < SEEDS; model.seed++) {
        model.plan.seed = model.seed;
        assert_exact(&model, verdict_of(&model));
    }
}

static void small_fabrics_of_the_study_are_judged_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 150; seed++) {
        fabric model = fabric_draw_rough(seed);
        if (model.ports <= 32)
            assert_exact(&model, verdict_of(&model));
    }
}

static void a_finding_gives_its_evidence_in_one_line(void **state)
{
    (void)state;
    fabric model = with_fault(tree, slow_in);
    model.topology_file = true;
    model.noise = 0;
    rb_result result = measured(&model);
    rb_note *note = rb_result_add_note(&result, RB_NOTE_COUNTER, 5, 0, "");
    note->value = 1204;
    RB_SET(note->name, "symbol_error");
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(judgement->finding_count, 1);
    assert_string_equal(
        message_of(&judgement->findings[0]),
        "node5 mlx5_0 port 1 (on switch leaf0 port 6): receives at 50% of similar pairs "
        "(96.5 Gb/s against 193 Gb/s) in write_bw at 1 MiB, with all 31 partners; "
        "confirmed alone; symbol_error +1204, an error rate of 2.2e-09, where the link may have 5 "
        "errors");
    assert_any_contains(judgement->remarks, "did not come back");
    rb_result_free(&result);
}

static void switches_are_inferred_from_latencies(void **state)
{
    (void)state;
    fabric model = {.ports = 64,
                    .leaf_size = 8,
                    .uplinks = 8,
                    .pod_size = 2,
                    .mixed_adapters = true,
                    .cables = ANY_CABLES,
                    .noise = 0.03};
    const rb_judgement *judgement = verdict_of(&model);
    for (uint32_t port = 0; port < model.ports; port++)
        assert_int_equal(judgement->group[port], fabric_leaf_of(&model, port));
    model = (fabric){.ports = 64, .mixed_adapters = true, .cables = ANY_CABLES, .noise = 0.03};
    assert_int_equal(verdict_of(&model)->group_count, 1);
}

static void a_port_alone_on_a_far_switch_is_no_fault(void **state)
{
    (void)state;
    fabric model = tree;
    model.ports = 33;
    model.pod_size = 2;
    assert_exact_for_seeds(model);
}

static void sparse_patterns_locate_a_port(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_QUICK, RB_RING, RB_ONE_TO_ALL};
    for (size_t i = 0; i < 2 * RB_COUNT(patterns); i++) {
        fabric model = tree;
        model.pattern = patterns[i / 2];
        model.topology_file = i % 2;
        assert_exact_for_seeds(model);
        assert_exact_for_seeds(with_fault(model, slow_in));
        assert_exact_for_seeds(with_fault(model, (fault){AT_PORT, DELAYED, 5, .amount = 8}));
        assert_exact_for_seeds(with_fault(model, (fault){AT_PORT, BLACK_HOLE, .a = 5}));
        assert_exact_for_seeds(with_fault(model, (fault){AT_PORT, SLOW, 0, .amount = 0.4}));
    }
}

static void sparse_patterns_drain_nobody_for_a_switch_that_they_do_not_know(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_QUICK, RB_RING, RB_ONE_TO_ALL, RB_COVER};
    static const fault faults[] = {
        {AT_UPLINKS, SLOW, 0, .amount = 0.6},  {AT_UPLINKS, DELAYED, 0, .amount = 8},
        {AT_UPLINKS, DELAYED, 1, .amount = 8}, {AT_UPLINKS, BLACK_HOLE, .a = 1},
        {AT_SWITCH, DELAYED, 1, .amount = 4},  {AT_SWITCH, SLOW, 1, .amount = 0.5},
        {AT_SWITCH, LOSSY, 1, .amount = 0.6},  {AT_SWITCH, CORRUPT, .a = 1}};
    for (uint64_t seed = 0; seed < 3 * RB_COUNT(patterns) * RB_COUNT(faults); seed++) {
        fabric model = {seed,
                        32,
                        .leaf_size = 8,
                        .uplinks = 8,
                        .real_spread = true,
                        .pattern = patterns[seed % RB_COUNT(patterns)],
                        .plan.seed = seed};
        model = with_fault(model, faults[seed / RB_COUNT(patterns) % RB_COUNT(faults)]);
        const rb_judgement *judgement = verdict_of(&model);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), 0);
    }
}

static void assert_drains_only_bad_ports(const fabric *model, size_t count)
{
    const rb_judgement *judgement = verdict_of(model);
    assert_int_equal(drained_count(judgement), count);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->fails && finding->scope <= RB_SCOPE_HOST)
            assert_in_range(*finding->ports, model->faults[0].a, model->faults[count - 1].a);
}

static void a_ring_finds_the_middle_of_three_bad_ports(void **state)
{
    (void)state;
    static const fault_effect effects[] = {SLOW, DELAYED, BLACK_HOLE, CORRUPT};
    for (uint32_t seed = 0; seed < 2 * RB_COUNT(effects); seed++) {
        fault_effect effect = effects[seed / 2];
        fabric model = {seed,
                        32,
                        .leaf_size = 8,
                        .uplinks = 8,
                        .topology_file = seed % 2,
                        .real_spread = true,
                        .pattern = RB_RING};
        for (uint32_t port = 10; port < 13; port++)
            model = with_fault(model,
                               (fault){AT_PORT, effect, port, .amount = effect == SLOW ? 0.5 : 6});
        assert_drains_only_bad_ports(&model, 3);
    }
}

/* With this seed, port 1 meets no neighbour but bad ones, and its other pairs cross late uplinks.
 */
static void bad_neighbours_and_uplinks_drain_no_sound_port(void **state)
{
    (void)state;
    fabric model = {1555,
                    16,
                    .leaf_size = 8,
                    .uplinks = 8,
                    .topology_file = true,
                    .real_spread = true,
                    .pattern = RB_QUICK,
                    .plan.seed = 1555};
    for (uint32_t port = 3; port < 6; port++)
        model = with_fault(model, (fault){AT_PORT, DELAYED, port, .amount = 6});
    model = with_fault(model, (fault){AT_UPLINKS, DELAYED, 1, .amount = 8});
    assert_drains_only_bad_ports(&model, 3);
}

static void a_bad_rail_drains_nobody(void **state)
{
    (void)state;
    static const rb_pattern patterns[] = {RB_ALL_PAIRS, RB_QUICK, RB_COVER};
    static const fault faults[] = {{AT_SWITCH, DELAYED, 1, .amount = 10},
                                   {AT_SWITCH, SLOW, 1, .amount = 0.5},
                                   {AT_SWITCH, LOSSY, 1, .amount = 0.6},
                                   {AT_SWITCH, CORRUPT, .a = 1}};
    static const uint32_t sizes[] = {3, 4, 8};
    RB_EACH (const uint32_t, hosts, sizes, RB_COUNT(sizes)) {
        for (size_t i = 0; i < RB_COUNT(patterns) * RB_COUNT(faults); i++) {
            fabric model =
                with_fault(separate_rails(*hosts, 2, *hosts), faults[i % RB_COUNT(faults)]);
            model.pattern = patterns[i / RB_COUNT(faults)];
            const rb_judgement *judgement = verdict_of(&model);
            assert_int_equal(judgement->verdict, RB_FAIL);
            assert_int_equal(drained_count(judgement), 0);
        }
    }
    assert_exact_for_seeds(
        with_fault(separate_rails(8, 2, 8), (fault){AT_PORT, DELAYED, 3, .amount = 10}));
}

static void the_last_good_port_of_a_rail_is_not_drained(void **state)
{
    (void)state;
    fabric model = separate_rails(4, 2, 4);
    for (uint32_t port = 3; port < 8; port += 2)
        model = with_fault(model, (fault){AT_PORT, DELAYED, port, .amount = 10});
    const rb_judgement *judgement = verdict_of(&model);
    assert_int_equal(judgement->verdict, RB_FAIL);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        assert_false(finding->scope <= RB_SCOPE_HOST && finding->ports[0] == 1);
}

static void a_root_is_not_drained_for_a_host_or_its_switch(void **state)
{
    (void)state;
    fabric model = {.ports = 16,
                    .rails = 4,
                    .real_spread = true,
                    .topology_file = true,
                    .pattern = RB_ONE_TO_ALL};
    assert_exact_for_seeds(with_fault(model, (fault){AT_HOST, DELAYED, 3, .amount = 4}));
    assert_exact_for_seeds(with_fault(model, (fault){AT_HOST, CORRUPT, .a = 3}));
    model = separate_rails(8, 2, 4);
    model.topology_file = true;
    model.pattern = RB_ONE_TO_ALL;
    assert_exact_for_seeds(with_fault(model, (fault){AT_SWITCH, SLOW, 1, .amount = 0.8}));
}

static void a_slow_switch_is_told_from_as_many_late_ports(void **state)
{
    (void)state;
    fabric model = {.ports = 12, .leaf_size = 4, .uplinks = 4, .real_spread = true};
    fabric slow = with_fault(model, (fault){AT_SWITCH, DELAYED, 1, .amount = 3});
    assert_int_equal(finding_of(verdict_of(&slow), "high_latency")->scope, RB_SCOPE_SWITCH);
    for (uint32_t port = 4; port < 7; port++)
        model = with_fault(model, (fault){AT_PORT, DELAYED, port, .amount = 3});
    assert_exact_for_seeds(model);
}

static void a_distant_pod_with_a_model_of_its_own_passes(void **state)
{
    (void)state;
    static const uint64_t seeds[] = {2515, 3375, 9253, 10287, 13841};
    RB_EACH (const uint64_t, seed, seeds, RB_COUNT(seeds)) {
        fabric model = fabric_draw(*seed);
        model.fault_count = 0;
        assert_int_equal(verdict_of(&model)->verdict, RB_PASS);
    }
}

static void cover_names_a_late_port_of_a_single_switch(void **state)
{
    (void)state;
    fabric model = with_fault((fabric){.ports = 12, .real_spread = true, .pattern = RB_COVER},
                              (fault){AT_PORT, DELAYED, 5, .amount = 2.5});
    assert_int_equal(*finding_of(verdict_of(&model), "high_latency")->ports, 5);
}

static void scattered_corruption_drains_nobody(void **state)
{
    (void)state;
    static const rb_pair pairs[] = {{0, 1}, {0, 2}, {0, 3}, {4, 5}, {6, 7}};
    fabric model = {.ports = 8};
    RB_EACH (const rb_pair, pair, pairs, RB_COUNT(pairs)) {
        model = with_fault(model, (fault){AT_PAIR, CORRUPT, pair->src, pair->dst, .amount = 1});
        if (model.fault_count == 3)
            assert_int_equal(drained_count(verdict_of(&model)), 1);
    }
    assert_int_equal(drained_count(verdict_of(&model)), 0);
}

static fabric unmapped_hall(uint64_t seed)
{
    return (fabric){seed,
                    512,
                    1U << seed % 3,
                    16,
                    16,
                    .pod_size = 8 * (seed % 2),
                    .rail_optimised = seed % 4 > 1,
                    .cables = seed % 5 ? CABLES_BY_ROW : ANY_CABLES,
                    .mixed_adapters = seed % 7 == 6,
                    .real_spread = true,
                    .pattern = RB_COVER};
}

static void cover_tells_a_late_port_from_a_longer_path(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        fabric model =
            with_fault(unmapped_hall(seed), (fault){AT_PORT, DELAYED, 201, .amount = 0.6});
        const rb_judgement *judgement = verdict_of(&model);
        assert_blames(finding_of(judgement, "high_latency"), false, RB_SCOPE_PORT, 201);
    }
}

static void cover_names_no_host_for_where_it_is_racked(void **state)
{
    (void)state;
    static const uint32_t strays[] = {0, 1, 4, 32};
    for (uint64_t seed = 0; seed < (getenv("FULL") ? 400 : 60); seed++) {
        fabric model = unmapped_hall(seed / 4);
        model.stray_every = strays[seed % 4];
        const rb_judgement *judgement = verdict_of(&model);
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            if (finding->scope == RB_SCOPE_PORT || finding->scope == RB_SCOPE_HOST ||
                finding->fails)
                fail_msg("seed %" PRIu64 ": %s", seed, message_of(finding));
    }
}

static void shares_of_contended_patterns_fail_nothing(void **state)
{
    (void)state;
    for (rb_pattern pattern = RB_BISECTION; pattern <= RB_INCAST; pattern++) {
        fabric model = tree;
        model.pattern = pattern;
        for (int slow = 0; slow < 2; slow++) {
            if (slow)
                model = with_fault(
                    model, (fault){AT_PORT, SLOW, 5, .amount = 0.8, .direction = RB_OUTBOUND});
            rb_result result = fabric_prepare(&model);
            result.steps[0] = result.steps[BANDWIDTH_STEP];
            result.steps[0].bidirectional = pattern == RB_BISECTION;
            result.step_count = 1;
            rb_result_set_input(&result, RB_LIMITS_INPUT, "limits", "min_bw = 150");
            fabric_run(&model, &result);
            assert_exact(&model, judged(&result));
            rb_result_free(&result);
        }
    }
}

static void reads_and_many_sizes_give_one_finding(void **state)
{
    (void)state;
    fabric model = with_fault(tree, slow_in);
    rb_result result = fabric_prepare(&model);
    for (uint64_t size = 1024; size <= 1 << 20; size *= 32)
        *RB_APPEND(result.steps, result.step_count) =
            (rb_step){"read_bw", RB_BANDWIDTH, .size = size, .from_dst = true};
    fabric_run(&model, &result);
    assert_exact(&model, judged(&result));
    rb_result_free(&result);
}

static void two_ranks_can_only_blame_their_pair(void **state)
{
    (void)state;
    fabric model = {.ports = 2, .noise = 0.02};
    assert_exact_for_seeds(model);
    assert_exact_for_seeds(with_fault(model, (fault){AT_PAIR, SLOW, 0, 1, .amount = 0.3}));
    assert_exact_for_seeds(with_fault(model, (fault){AT_PAIR, BLACK_HOLE, .b = 1}));
    assert_exact_for_seeds(with_fault(model, (fault){AT_PORT, DOWN, .a = 1}));
}

static void without_a_retest_nothing_passes_in_silence(void **state)
{
    (void)state;
    fabric model = tree;
    model.passes.no_retest = true;
    const rb_judgement *judgement = verdict_of(&model);
    assert_int_equal(judgement->verdict, RB_INCOMPLETE);
    assert_any_contains(judgement->gaps, "neither confirmed nor cleared");

    model = with_fault(model, slow_in);
    assert_exact(&model, verdict_of(&model));
    assert_contains(message_of(&verdict_of(&model)->findings[0]), "not retested");

    model.faults[0] = (fault){AT_PAIR, SLOW, 3, 20, .amount = 0.5};
    model.plan.concurrency = 1;
    assert_exact(&model, verdict_of(&model));
}

static void a_port_that_dies_midway_is_blamed_alone(void **state)
{
    (void)state;
    for (uint64_t from_ms = 500; from_ms < 11000; from_ms += 700) {
        fabric model = with_fault(tree, (fault){AT_PORT, BLACK_HOLE, 9, .from_ms = from_ms});
        assert_exact(&model, verdict_of(&model));
    }
}

static void an_outage_warns_and_in_a_soak_fails(void **state)
{
    (void)state;
    fabric model =
        with_fault(tree, (fault){AT_PORT, BLACK_HOLE, 9, .from_ms = 500, .until_ms = 3500});
    assert_blames(finding_of(verdict_of(&model), "outage"), false, RB_SCOPE_PORT, 9);
    assert_int_equal(verdict_of(&model)->verdict, RB_PASS);
    model.passes.soak_s = 120;
    const rb_finding *outage = finding_of(verdict_of(&model), "outage");
    assert_blames(outage, true, RB_SCOPE_PORT, 9);
    assert_contains(message_of(outage), "2023-11-14 22:13:2");
    assert_contains(message_of(outage), "never answered");
}

static void a_soak_keeps_a_slowdown_that_was_confirmed(void **state)
{
    (void)state;
    fabric model = with_fault((fabric){.ports = 8, .noise = 0.02, .passes.soak_s = 60}, slow_in);
    model.faults[0].from_ms = 10000;
    model.faults[0].until_ms = 25000;
    assert_exact_for_seeds(model);
    model.fault_count = 0;
    assert_exact_for_seeds(model);
}

static void a_stall_fails_only_if_it_repeats(void **state)
{
    (void)state;
    fabric model = with_fault((fabric){.ports = 8}, (fault){AT_PAIR, STALLS, 2, .b = 6});
    assert_exact(&model, verdict_of(&model));
    model.faults[0].until_ms = 2800; /* the end of the sweep */
    assert_blames(finding_of(verdict_of(&model), "stall"), false, RB_SCOPE_PAIR, 2);
}

static void emulated_fabrics_pass_despite_their_noise(void **state)
{
    (void)state;
    for (uint32_t ports = 2; ports <= 8; ports++)
        assert_exact_for_seeds((fabric){.ports = ports, .emulated = true});
    assert_exact_for_seeds((fabric){.ports = 8, .rails = 2, .emulated = true});
    assert_contains(verdict_of(&(fabric){.ports = 2, .emulated = true})->summary,
                    "software device");
}

static void faults_are_located_on_emulated_fabrics(void **state)
{
    (void)state;
    static const fault faults[] = {
        {AT_PORT, DELAYED, 2, .amount = 2500},
        {AT_PORT, SLOW, 2, .amount = 0.93, .direction = RB_INBOUND},
        {AT_PORT, SLOW, 2, .amount = 0.93, .direction = RB_OUTBOUND},
        {AT_PORT, LOSSY, 2, .amount = 0.95},
        {AT_PORT, BLACK_HOLE, .a = 2},
        {AT_PORT, DOWN, .a = 2},
        {AT_PAIR, DELAYED, 1, 2, .amount = 2500},
        {AT_PAIR, SLOW, 1, 2, .amount = 0.93, .direction = RB_OUTBOUND},
    };
    for (size_t i = 0; i < RB_COUNT(faults); i++) {
        fabric model = with_fault((fabric){.ports = 8, .emulated = true}, faults[i]);
        assert_exact_for_seeds(model);
        assert_exact_for_seeds(
            with_fault(model, (fault){AT_PORT, faults[i].effect, 6, 0, faults[i].amount,
                                      .direction = faults[i].direction}));
        model.rails = 2;
        assert_exact_for_seeds(model);
        assert_exact_for_seeds(with_fault((fabric){.ports = 4, .emulated = true}, faults[i]));
    }
}

static void a_slow_link_in_a_chain_of_switches_is_named(void **state)
{
    (void)state;
    fabric model = {.ports = 8, .leaf_size = 3, .uplinks = 1, .emulated = true};
    for (model.seed = 0; model.seed < SEEDS; model.seed++) {
        bool delayed = model.seed % 2;
        fabric faulty = with_fault(model, (fault){AT_UPLINKS, delayed ? DELAYED : SLOW, 2,
                                                  .amount = delayed ? 2500 : 0.93});
        rb_result result = fabric_prepare(&faulty);
        rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "topology.conf",
                            "SwitchName=a Nodes=node[0-2]\nSwitchName=c Nodes=node[6-7]\n"
                            "SwitchName=b Nodes=node[3-5] Switches=a,c\n");
        fabric_run(&faulty, &result);
        const rb_judgement *judgement = judged(&result);
        const rb_finding *link = finding_of(judgement, delayed ? "high_latency" : "low_bandwidth");
        assert_int_equal(failure_count(judgement), 1);
        assert_int_equal(link->scope, RB_SCOPE_LINK);
        assert_int_equal(link->switch_count, 2);
        assert_string_equal(link->switches[0], "c");
        assert_string_equal(link->switches[1], "b");
        rb_result_free(&result);
    }
}

static void hosts_that_grow_busy_fail_nothing(void **state)
{
    (void)state;
    fabric model = with_fault((fabric){.ports = 8, .emulated = true},
                              (fault){AT_FABRIC, SLOW, .amount = 0.9, .from_ms = 29000});
    for (model.seed = 0; model.seed < SEEDS; model.seed++)
        assert_int_equal(verdict_of(&model)->verdict, RB_INCOMPLETE);
}

static void a_busy_host_is_not_blamed_for_its_uplinks(void **state)
{
    (void)state;
    fabric model = with_fault(tree, (fault){AT_UPLINKS, SLOW, 1, .amount = 0.94});
    model.busy_ports = 1 << 9;
    for (model.seed = 0; model.seed < SEEDS; model.seed++) {
        model.topology_file = model.seed % 2;
        const rb_judgement *judgement = verdict_of(&model);
        assert_int_equal(failure_count(judgement), 1);
        assert_int_equal(finding_of(judgement, "low_bandwidth")->scope, RB_SCOPE_LINK);
    }
}

/* The checks learn what is usual from a sample there, and must still read every pair. */
static void a_very_large_matrix_hides_no_pair(void **state)
{
    (void)state;
    fabric model = {.ports = 1120, .leaf_size = 32, .uplinks = 32, .real_spread = true};
    model = with_fault(model, (fault){AT_PAIR, SLOW, 77, 901, .amount = 0.4});
    model = with_fault(model, (fault){AT_PORT, SLOW, 500, .amount = 0.06, .direction = RB_INBOUND});
    model.topology_file = true;
    assert_exact(&model, verdict_of(&model));
}

static void wrong_data_in_listed_pairs_is_traced_with_more_partners(void **state RB_UNUSED)
{
    rb_pair pairs[] = {{0, 1}, {0, 3}, {2, 4}, {2, 5}};
    fabric model = {.ports = 6,
                    .pattern = RB_LISTED_PAIRS,
                    .plan = {.listed = pairs, .listed_count = RB_COUNT(pairs)}};
    for (uint32_t port = 1; port <= 3; port += 2)
        model = with_fault(model, (fault){AT_PORT, CORRUPT, port, .amount = 1});
    assert_exact(&model, verdict_of(&model));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_fabrics_of_the_study_are_judged_exactly),
        cmocka_unit_test(a_finding_gives_its_evidence_in_one_line),
        cmocka_unit_test(switches_are_inferred_from_latencies),
        cmocka_unit_test(a_port_alone_on_a_far_switch_is_no_fault),
        cmocka_unit_test(a_very_large_matrix_hides_no_pair),
        cmocka_unit_test(sparse_patterns_locate_a_port),
        cmocka_unit_test(sparse_patterns_drain_nobody_for_a_switch_that_they_do_not_know),
        cmocka_unit_test(a_ring_finds_the_middle_of_three_bad_ports),
        cmocka_unit_test(bad_neighbours_and_uplinks_drain_no_sound_port),
        cmocka_unit_test(a_bad_rail_drains_nobody),
        cmocka_unit_test(the_last_good_port_of_a_rail_is_not_drained),
        cmocka_unit_test(a_root_is_not_drained_for_a_host_or_its_switch),
        cmocka_unit_test(a_slow_switch_is_told_from_as_many_late_ports),
        cmocka_unit_test(a_distant_pod_with_a_model_of_its_own_passes),
        cmocka_unit_test(cover_names_a_late_port_of_a_single_switch),
        cmocka_unit_test(scattered_corruption_drains_nobody),
        cmocka_unit_test(cover_tells_a_late_port_from_a_longer_path),
        cmocka_unit_test(cover_names_no_host_for_where_it_is_racked),
        cmocka_unit_test(shares_of_contended_patterns_fail_nothing),
        cmocka_unit_test(reads_and_many_sizes_give_one_finding),
        cmocka_unit_test(two_ranks_can_only_blame_their_pair),
        cmocka_unit_test(without_a_retest_nothing_passes_in_silence),
        cmocka_unit_test(a_port_that_dies_midway_is_blamed_alone),
        cmocka_unit_test(an_outage_warns_and_in_a_soak_fails),
        cmocka_unit_test(a_soak_keeps_a_slowdown_that_was_confirmed),
        cmocka_unit_test(a_stall_fails_only_if_it_repeats),
        cmocka_unit_test(emulated_fabrics_pass_despite_their_noise),
        cmocka_unit_test(faults_are_located_on_emulated_fabrics),
        cmocka_unit_test(a_slow_link_in_a_chain_of_switches_is_named),
        cmocka_unit_test(hosts_that_grow_busy_fail_nothing),
        cmocka_unit_test(a_busy_host_is_not_blamed_for_its_uplinks),
        cmocka_unit_test(wrong_data_in_listed_pairs_is_traced_with_more_partners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
