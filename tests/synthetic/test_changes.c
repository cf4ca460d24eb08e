/* Fabrics that change while they are measured. */
#include "expect.h"

static const fabric flat = {.ports = 8, .real_spread = true, .loaded = true};

/* When the first round of that step has ended. */
static uint64_t first_round_ms(const fabric *model, uint32_t step)
{
    rb_result result = measured(model);
    const rb_round *round = result.rounds;
    while (round->step != step)
        round++;
    uint64_t ms = round->time_ms - result.started_ms;
    rb_result_free(&result);
    return ms;
}

static void a_port_that_slows_after_a_good_round_fails_its_host(void **state RB_UNUSED)
{
    for (uint32_t ports = 4; ports <= 16; ports *= 2) {
        fabric model = flat;
        model.ports = ports;
        fault what = {AT_PORT, SLOW, .amount = 0.8,
                      .from_ms = first_round_ms(&model, HOST_LOAD_STEP)};
        for (what.a = 0; what.a < ports; what.a++) {
            fabric faulty = with_fault(model, what);
            const rb_judgement *judgement = verdict_of(&faulty);
            assert_findings(judgement, 1);
            assert_blames(finding_of(judgement, "shared_bottleneck"), true, RB_SCOPE_HOST, what.a);
            assert_any_contains(judgement->remarks, "became slow only during the load phases");
        }
    }
}

static void a_fabric_that_slows_as_a_whole_drains_nobody(void **state RB_UNUSED)
{
    fabric model = with_fault(flat, (fault){AT_FABRIC, SLOW, .amount = 0.6,
                                            .from_ms = first_round_ms(&flat, HOST_LOAD_STEP)});
    const rb_judgement *judgement = verdict_of(&model);
    assert_int_equal(drained_count(judgement), 0);
    finding_of(judgement, "slow_under_load");
}

static void hosts_that_last_met_across_thin_uplinks_have_not_slowed(void **state RB_UNUSED)
{
    fabric model = flat;
    model.ports = 128;
    model.rails = 4;
    model.leaf_size = 8;
    model.uplinks = 2;
    for (int known = 0; known < 2; known++) {
        model.topology_file = known;
        rb_result result = measured(&model);
        const rb_judgement *judgement = judged(&result);
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            assert_string_equal(finding->check->kind, "unconfirmed");
        assert_int_equal(judgement->verdict, RB_PASS);
        rb_result_free(&result);
    }
}

static void hosts_whose_rates_alone_were_collisions_are_retested_too(void **state RB_UNUSED)
{
    fabric model = fabric_draw(2447);
    model.loaded = true;
    assert_int_equal(model.fault_count, 0);
    assert_int_equal(verdict_of(&model)->verdict, RB_PASS);
}

/* The fault begins at every round in turn, from that step up to the next's first. */
static void assert_drains(fabric model, uint32_t step, fault what, size_t count)
{
    uint64_t end_ms = first_round_ms(&model, step + 1) - 200;
    for (what.from_ms = first_round_ms(&model, step); what.from_ms < end_ms; what.from_ms += 100) {
        fabric faulty = with_fault(model, what);
        const rb_judgement *judgement = verdict_of(&faulty);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), count);
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            if (finding->fails && finding->scope <= RB_SCOPE_HOST)
                assert_int_equal(*finding->ports, what.a);
    }
}

static void links_that_slow_in_mid_step_drain_nobody(void **state RB_UNUSED)
{
    fabric model = flat;
    model.ports = 16;
    assert_drains(model, BANDWIDTH_STEP, (fault){AT_FABRIC, SLOW, .amount = 0.2}, 0);
    model.leaf_size = model.uplinks = 4;
    model.topology_file = true;
    assert_drains(model, BANDWIDTH_STEP, (fault){AT_FABRIC, SLOW, .amount = 0.2}, 0);
    assert_drains(model, BANDWIDTH_STEP, (fault){AT_UPLINKS, SLOW, 2, .amount = 0.2}, 0);
}

static void a_port_that_slows_in_mid_step_is_drained(void **state RB_UNUSED)
{
    assert_drains(flat, BANDWIDTH_STEP, (fault){AT_PORT, SLOW, 5, .amount = 0.5}, 1);
}

static void a_port_that_dies_late_is_drained(void **state RB_UNUSED)
{
    fabric model = flat;
    model.ports = 16;
    for (uint32_t step = BANDWIDTH_STEP; step <= HOST_LOAD_STEP; step++)
        assert_drains(model, step, (fault){AT_PORT, BLACK_HOLE, .a = 6}, 1);
}

static void a_fabric_that_dies_in_mid_step_drains_nobody(void **state RB_UNUSED)
{
    fabric model = {.ports = 32,
                    .rails = 4,
                    .leaf_size = 8,
                    .uplinks = 4,
                    .topology_file = true,
                    .loaded = true};
    assert_drains(model, LATENCY_STEP, (fault){AT_FABRIC, .effect = BLACK_HOLE}, 0);
}

static void a_dead_uplink_drains_nobody_in_cover(void **state RB_UNUSED)
{
    fabric model = {.ports = 32, .rails = 4, .leaf_size = 8, .uplinks = 8, .pattern = RB_COVER};
    for (uint32_t uplink = 0; uplink < model.uplinks; uplink++) {
        fabric faulty = with_fault(model, (fault){AT_CABLE, BLACK_HOLE, 3, .b = uplink});
        const rb_judgement *judgement = verdict_of(&faulty);
        assert_int_equal(judgement->verdict, RB_FAIL);
        assert_int_equal(drained_count(judgement), 0);
    }
}

static size_t ports_named_for_freezes(const rb_pair *pairs, size_t count)
{
    rb_result result =
        measured(&(fabric){.ports = 12, .leaf_size = 4, .uplinks = 4, .topology_file = true});
    for (size_t i = 0; i < count; i++) {
        rb_note *note = rb_result_add_note(&result, RB_NOTE_FREEZE, pairs[i].src,
                                           result.started_ms + 2000 * i, "");
        note->peer = pairs[i].dst;
        note->value = 700;
    }
    const rb_judgement *judgement = judged(&result);
    size_t ports = 0;
    assert_int_not_equal(judgement->finding_count, 0);
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        ports += finding->scope == RB_SCOPE_PORT;
    rb_result_free(&result);
    return ports;
}

static void freezes_of_a_link_name_no_port(void **state RB_UNUSED)
{
    static const rb_pair one_way[] = {{3, 4}, {3, 5}, {6, 3}},
                         scattered[] = {{3, 4}, {3, 9}, {6, 3}, {0, 5}, {1, 8}, {2, 7}, {0, 11}};
    assert_int_equal(ports_named_for_freezes(one_way, RB_COUNT(one_way)), 0);
    assert_int_equal(ports_named_for_freezes(scattered, RB_COUNT(scattered)), 0);
    assert_int_equal(ports_named_for_freezes(scattered, 3), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_that_slows_after_a_good_round_fails_its_host),
        cmocka_unit_test(a_fabric_that_slows_as_a_whole_drains_nobody),
        cmocka_unit_test(hosts_that_last_met_across_thin_uplinks_have_not_slowed),
        cmocka_unit_test(hosts_whose_rates_alone_were_collisions_are_retested_too),
        cmocka_unit_test(links_that_slow_in_mid_step_drain_nobody),
        cmocka_unit_test(a_port_that_slows_in_mid_step_is_drained),
        cmocka_unit_test(a_port_that_dies_late_is_drained),
        cmocka_unit_test(a_fabric_that_dies_in_mid_step_drains_nobody),
        cmocka_unit_test(a_dead_uplink_drains_nobody_in_cover),
        cmocka_unit_test(freezes_of_a_link_name_no_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
