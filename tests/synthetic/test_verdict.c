/* Limits, the inventory, notes, and what makes a run incomplete. */
#include "expect.h"

static const fabric flat = {.ports = 8, .noise = 0.005};

static const rb_judgement *limited(rb_result *result, const char *limits)
{
    rb_result_set_input(result, RB_LIMITS_INPUT, "limits", limits);
    return judged(result);
}

static void the_expected_rate_is_the_lesser_of_link_and_pcie(void **state)
{
    (void)state;
    rb_result result = fabric_prepare(&(fabric){.ports = 1});
    const rb_cluster *cluster = &result.cluster;
    rb_port *port = cluster->ports;
    rb_adapter_info *adapter = &cluster->adapters->info;
    port->info.link_gbit_s = 100;
    *adapter = (rb_adapter_info){0};
    assert_near(rb_expected_gbit_s(cluster, port, 4096, false), 99.27, 1e-3);
    port->info.fabric = RB_ROCE;
    assert_near(rb_expected_gbit_s(cluster, port, 1024, false), 92.59, 1e-3);
    adapter->pcie_gt_s = 8;
    adapter->pcie_lanes = 8;
    assert_near(rb_expected_gbit_s(cluster, port, 1024, false), 52.3, 1e-3);
    port->info.software = true;
    assert_true(isnan(rb_expected_gbit_s(cluster, port, 1024, false)));
    rb_result_free(&result);
}

static void a_uniformly_slow_fabric_fails_unless_the_limit_allows_it(void **state)
{
    (void)state;
    fabric model = with_fault(flat, (fault){AT_FABRIC, SLOW, .amount = 0.3});
    rb_result result = measured(&model);
    assert_exact(&model, judged(&result));
    assert_int_equal(limited(&result, "min_bw = 60%")->verdict, RB_PASS);
    rb_result_free(&result);
}

static void a_saved_run_is_judged_by_new_limits(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    const rb_judgement *judgement = limited(&result, "min_bw = 188\nmax_lat = 1.1\nmax_p99 = 2");
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_any_contains(judgement->limits, "at least 188 Gb/s");
    assert_any_contains(judgement->limits, "at most 1.1 us");
    static const char *const broken[][2] = {{"min_bw = 199", "low_bandwidth"},
                                            {"max_lat = 0.9", "high_latency"},
                                            {"max_p99 = 1", "latency_tail"}};
    for (size_t i = 0; i < RB_COUNT(broken); i++) {
        const rb_finding *finding = finding_of(limited(&result, broken[i][0]), broken[i][1]);
        assert_true(finding->fails && finding->scope == RB_SCOPE_FABRIC);
    }
    result.steps[LATENCY_STEP].loose[0].median_us = 1.3F;
    assert_blames(finding_of(limited(&result, "max_lat = 1.2"), "high_latency"), true,
                  RB_SCOPE_PAIR, 0);
    rb_result_free(&result);
}

static void malformed_inputs_are_refused_with_their_line(void **state)
{
    (void)state;
    for (rb_input_kind kind = 0; kind <= RB_BASELINE_INPUT; kind++) {
        if (kind == RB_ROUTES_INPUT)
            continue; /* those of a result may outlive its topology */
        rb_result result = fabric_prepare(&flat);
        rb_judgement judgement;
        rb_error error;
        rb_result_set_input(&result, kind, "file", "nonsense\n");
        assert_false(rb_judge(&result, &judgement, &error));
        assert_contains(error.text, "file:1: ");
        rb_result_free(&result);
    }
}

static void a_share_of_no_expected_rate_is_not_met(void **state)
{
    (void)state;
    rb_result result = measured(&(fabric){.ports = 4, .emulated = true});
    const rb_judgement *judgement = limited(&result, "min_bw = 90%");
    assert_int_equal(judgement->verdict, RB_INCOMPLETE);
    assert_any_contains(judgement->limits, "no expected rate");
    rb_result_free(&result);
}

static void a_limit_that_nothing_measured_is_not_met(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    const char *other_size = "[write_bw 3k]\nmin_bw = 1", *other_test = "[read_lat]\nmax_lat = 9";
    result.acceptance = true;
    assert_int_equal(limited(&result, other_test)->verdict, RB_INCOMPLETE);
    result.acceptance = false;
    assert_int_equal(limited(&result, other_size)->verdict, RB_INCOMPLETE);
    const rb_judgement *judgement = limited(&result, other_test);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_any_contains(judgement->remarks, "read_lat were not checked");
    rb_result_free(&result);
}

static void a_wide_margin_starts_from_the_healthy_pairs(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_step *step = &result.steps[LATENCY_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->median_us *= cell->src == 7 || cell->dst == 7 ? 20.0F
                           : cell->src > 3 || cell->dst > 3 ? 8.0F
                                                            : 1.0F;
    assert_int_not_equal(limited(&result, "lat_margin = 1000%")->verdict, RB_PASS);
    rb_result_free(&result);
}

static void a_lost_rank_is_forgiven_once_the_run_is_finished(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_result_add_note(&result, RB_NOTE_RANK_LOST, 2, 0, "it has not answered");
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_any_contains(judgement->remarks, "Rank 2");
    result.ending = RB_STOPPED;
    judgement = judged(&result);
    assert_any_contains(judgement->gaps, "Rank 2");
    rb_result_free(&result);
}

static void loss_warns_up_to_its_limit(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    step->transport = RB_UC;
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->lost_pct = cell->dst == 3 ? 2 : 0;
    assert_blames(finding_of(limited(&result, "max_loss = 5%"), "packet_loss"), false,
                  RB_SCOPE_PORT, 3);
    assert_blames(finding_of(limited(&result, "max_loss = 1%"), "packet_loss"), true, RB_SCOPE_PORT,
                  3);
    rb_result_free(&result);
}

static void odd_ports_are_named_before_any_traffic(void **state)
{
    (void)state;
    rb_result result = fabric_prepare(&(fabric){.ports = 15, .rails = 2});
    result.step_count = 0;
    result.cluster.ports[0].info.mtu = 1024;
    result.cluster.ports[2].info.lanes = 2;
    result.cluster.ports[2].info.link_gbit_s = 100;
    result.cluster.adapters[4].info.pcie_lanes = 8;
    RB_SET(result.cluster.adapters[6].info.firmware, "older");
    result.cluster.workers[8].placement.locality = RB_REMOTE;
    result.cluster.ports[10].info.active = false;
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(judgement->finding_count, 7);
    assert_blames(finding_of(judgement, "mtu"), false, RB_SCOPE_PORT, 0);
    assert_contains(message_of(finding_of(judgement, "mtu")), "1024, against 4096");
    assert_blames(finding_of(judgement, "link_speed"), true, RB_SCOPE_PORT, 2);
    assert_blames(finding_of(judgement, "pcie"), true, RB_SCOPE_PORT, 4);
    assert_blames(finding_of(judgement, "firmware"), false, RB_SCOPE_PORT, 6);
    assert_blames(finding_of(judgement, "placement"), false, RB_SCOPE_PORT, 8);
    assert_blames(finding_of(judgement, "port_down"), true, RB_SCOPE_PORT, 10);
    assert_blames(finding_of(judgement, "port_count"), false, RB_SCOPE_HOST, 14);
    rb_result_free(&result);
}

static void add_counter(rb_result *result, uint32_t endpoint, const char *name)
{
    rb_note *note = rb_result_add_note(result, RB_NOTE_COUNTER, endpoint, 0, "");
    note->value = 7;
    RB_SET(note->name, "%s", name);
}

static void a_flap_fails_and_excuses_its_partners_retries(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    add_counter(&result, 1, "local_ack_timeout_err");
    add_counter(&result, 1, "local_ack_timeout_err");
    rb_result_add_note(&result, RB_NOTE_COUNTER_FULL, 2, 0, "");
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_contains(message_of(finding_of(judgement, "error_counters")),
                    "local_ack_timeout_err +14");
    assert_blames(finding_of(judgement, "saturated_counter"), false, RB_SCOPE_PORT, 2);

    rb_result_add_note(&result, RB_NOTE_FLAP, 3, result.started_ms, "its GID moved");
    add_counter(&result, 6, "symbol_error");
    judgement = judged(&result);
    assert_blames(finding_of(judgement, "flap"), true, RB_SCOPE_PORT, 3);
    assert_contains(message_of(finding_of(judgement, "flap")), "22:13:20 UTC (its GID moved)");
    assert_blames(finding_of(judgement, "error_counters"), true, RB_SCOPE_PORT, 6);
    rb_result_free(&result);
}

static void corrupt_data_fails_though_it_happened_once(void **state)
{
    (void)state;
    fabric model = with_fault(flat, (fault){AT_PAIR, CORRUPT, 0, 7, .until_ms = 700});
    assert_exact(&model, verdict_of(&model));
    assert_contains(message_of(&verdict_of(&model)->findings[0]), "byte 17 differs");
}

static void assert_gap(const rb_result *result, const char *part)
{
    const rb_judgement *judgement = judged(result);
    assert_int_equal(judgement->verdict, RB_INCOMPLETE);
    assert_int_equal(judgement->gaps.count, 1);
    assert_contains(judgement->gaps.items[0], part);
}

static void unmeasured_never_passes(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    result.ending = RB_CUT_SHORT;
    assert_gap(&result, "cut short");
    result.ending = RB_FINISHED;

    rb_found_port idle = rb_endpoint_at(&result.cluster, 0).found;
    rb_cluster_add_port(&result.cluster, 0, 0, &idle);
    assert_gap(&result, "ppr:2:node");
    result.acceptance = false;
    assert_int_equal(judged(&result)->verdict, RB_PASS);

    rb_result_add_round(&result, (rb_round){.step = BANDWIDTH_STEP});
    for (uint32_t i = 1; i < 3; i++)
        rb_result_add_cell(&result, rb_cell_blank((rb_pair){0, i}, RB_HOST_ERROR), NULL,
                           "no memory");
    assert_gap(&result, "write_bw: 2 measurements were not made: no memory");
    rb_result_free(&result);

    result = measured(&(fabric){.ports = 1});
    assert_int_equal(judged(&result)->verdict, RB_INCOMPLETE);
    rb_result_free(&result);
}

static void a_busy_scheduler_is_not_blamed_on_the_fabric(void **state)
{
    (void)state;
    fabric model = with_fault(flat, (fault){AT_PORT, SLOW, 4, .amount = 0.3});
    rb_result result = measured(&model);
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->off_cpu_pct = cell->src == 4 || cell->dst == 4 ? 35 : 0;
    assert_gap(&result, "undisturbed");
    rb_result_free(&result);
}

static void a_port_with_several_ranks_is_one_finding(void **state)
{
    (void)state;
    static const fault faults[] = {{AT_HOST, DELAYED, 3, .amount = 5},
                                   {AT_PORT, DELAYED, 7, .amount = 5}};
    for (size_t i = 0; i < RB_COUNT(faults); i++) {
        /* Two ranks on each of 16 ports, and a latency cell for every pair of ranks. */
        fabric model = with_fault(
            (fabric){.ports = 32, .rails = 2, .shared_ports = true, .noise = 0.01}, faults[i]);
        rb_result result = measured(&model);
        const rb_finding *finding = finding_of(judged(&result), "high_latency");
        assert_blames(finding, true, RB_SCOPE_PORT, 3);
        rb_result_free(&result);
    }
}

static void one_host_is_no_test_of_the_fabric(void **state)
{
    (void)state;
    const rb_judgement *judgement = verdict_of(&(fabric){.ports = 4, .rails = 4});
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_contains(judgement->summary, "the fabric was not tested: launch with");
}

/* On Omni-Path, where all ports but the first two have a quarter of the bandwidth. */
static const rb_judgement *with_one_good_pair(uint32_t ports)
{
    rb_result result = measured(&(fabric){.ports = ports, .noise = 0.005});
    RB_EACH (rb_adapter, adapter, result.cluster.adapters, result.cluster.adapter_count)
        RB_SET(adapter->info.driver, "hfi1");
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->gbit_s /= cell->src > 1 || cell->dst > 1 ? 4 : 1;
    const rb_judgement *judgement = judged(&result);
    rb_result_free(&result);
    return judgement;
}

static void one_good_pair_shows_slow_ports_that_have_no_floor(void **state)
{
    (void)state;
    for (uint32_t ports = 4; ports <= 8; ports++)
        assert_int_equal(with_one_good_pair(ports)->verdict, RB_FAIL);
    assert_any_contains(with_one_good_pair(16)->remarks, "most are slow: set min_bw");
}

static void a_port_of_another_mtu_sets_no_standard_of_its_own(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    RB_EACH (rb_adapter, adapter, result.cluster.adapters, result.cluster.adapter_count)
        RB_SET(adapter->info.driver, "hfi1");
    result.cluster.ports[1].info.mtu /= 2;
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    for (int halvings = 1; halvings <= 3; halvings++) {
        RB_EACH (rb_cell, cell, step->loose, step->cell_count)
            cell->gbit_s /= cell->src == 1 || cell->dst == 1 ? 2 : 1;
        assert_int_equal(failure_count(judged(&result)), halvings == 3);
    }
    assert_blames(finding_of(judged(&result), "low_bandwidth"), true, RB_SCOPE_PORT, 1);
    rb_result_free(&result);
}

/* "rdmabench check" on a host of so many ports. */
static const rb_judgement *checked_alone(fabric model)
{
    model.rails = model.ports;
    model.pattern = RB_OWN_HOST;
    return verdict_of(&model);
}

static void a_host_fails_its_check_if_all_ports_but_one_are_late(void **state)
{
    (void)state;
    for (uint32_t ports = 3; ports <= 6; ports++) {
        for (uint32_t late_us = 5; late_us < 200; late_us *= 4) {
            fabric model = {.ports = ports, .noise = 0.005};
            for (uint32_t i = 1; i < ports; i++)
                model = with_fault(model, (fault){AT_PORT, DELAYED, i, .amount = late_us + i / 4.});
            assert_true(drained_count(checked_alone(model)));
        }
    }
}

static void a_late_path_between_its_ports_does_not_fail_a_host(void **state)
{
    (void)state;
    for (uint32_t late_us = 5; late_us < 200; late_us *= 4) {
        const rb_judgement *judgement = checked_alone(
            with_fault((fabric){.ports = 3}, (fault){AT_PAIR, DELAYED, 1, 2, .amount = late_us}));
        assert_blames(finding_of(judgement, "high_latency"), false, RB_SCOPE_PAIR, 1);
        assert_int_equal(judgement->verdict, RB_PASS);
    }
}

static void hosts_missing_from_the_topology_are_named(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "topology.conf",
                        "SwitchName=s Nodes=node[0-6]");
    const rb_judgement *judgement = judged(&result);
    assert_blames(finding_of(judgement, "not_in_topology"), false, RB_SCOPE_FABRIC, 7);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_int_equal(judgement->group[7], RB_NONE);
    assert_string_equal(judgement->group_names[judgement->group[0]], "s");
    rb_result_free(&result);
}

/* Its "switches" are racks or NVLink blocks: here, runs of hosts that ignore the leaves. */
static void slurms_topology_fails_no_healthy_fabric(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 40; seed++) {
        fabric model = {seed,
                        .ports = 64,
                        .rails = 1 + seed % 2,
                        .leaf_size = 8,
                        .uplinks = 8,
                        .pod_size = seed % 3 ? 4 : 0,
                        .cables = CABLES_BY_ROW,
                        .noise = 0.01};
        uint32_t hosts = model.ports / model.rails, block = 3 + seed;
        RB_AUTO rb_text text = {0};
        for (uint32_t first = 0; first < hosts; first += block)
            rb_text_add(&text, "SwitchName=s%u Nodes=node[%u-%u]\n", first / block, first,
                        RB_MIN(first + block, hosts) - 1);
        rb_text_add(&text, "SwitchName=top Switches=s[0-%u]\n", (hosts - 1) / block);
        rb_result result = fabric_prepare(&model);
        rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "topology.conf", text.data);
        fabric_run(&model, &result);
        assert_exact(&model, judged(&result));
        rb_result_free(&result);
    }
}

static void a_stale_slurm_file_blames_no_host_for_an_uplink(void **state)
{
    (void)state;
    static const char *const second_leaf[] = {"", ",node[8-9]"}; /* absent, or on the first */
    for (uint32_t seed = 0; seed < 24; seed++) {
        fabric model = with_fault(
            (fabric){seed, .ports = 32, .leaf_size = 8, .uplinks = 8, .real_spread = true},
            (fault){AT_UPLINKS, SLOW, seed % 4, .amount = 0.5});
        RB_AUTO rb_text text = {0};
        rb_text_add(&text,
                    "SwitchName=s0 Nodes=node[0-7]%s\nSwitchName=s1 Nodes=node[10-15]\n"
                    "SwitchName=s2 Nodes=node[16-23]\nSwitchName=s3 Nodes=node[24-31]\n"
                    "SwitchName=top Switches=s[0-3]\n",
                    second_leaf[seed / 4 % 2]);
        rb_result result = fabric_prepare(&model);
        rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "topology.conf", text.data);
        fabric_run(&model, &result);
        const rb_judgement *judgement = judged(&result);
        assert_exact(&model, judgement);
        assert_int_equal(judgement->finding_count, seed / 4 % 2 ? 1 : 2);
        assert_string_equal(judgement->group_names[judgement->group[8]], "s1");
        rb_result_free(&result);
    }
}

static void half_of_the_ports_cannot_vote_a_narrow_link_healthy(void **state)
{
    (void)state;
    for (uint32_t narrow = 8; narrow <= 12; narrow++) {
        rb_result result = fabric_prepare(&(fabric){.ports = 16});
        result.step_count = 0;
        for (uint32_t i = 0; i < narrow; i++) {
            result.cluster.ports[i].info.lanes = 1;
            result.cluster.ports[i].info.link_gbit_s /= 4;
        }
        const rb_judgement *judgement = judged(&result);
        assert_int_equal(failure_count(judgement), narrow);
        assert_blames(&judgement->findings[narrow - 1], true, RB_SCOPE_PORT, narrow - 1);
        rb_result_free(&result);
    }
}

static void a_whole_rail_of_another_speed_only_warns(void **state)
{
    (void)state;
    rb_result result = fabric_prepare(&(fabric){.ports = 16, .rails = 2});
    result.step_count = 0;
    RB_EACH (rb_port, port, result.cluster.ports, result.cluster.port_count) {
        port->info.lanes >>= port->rail;
        port->info.link_gbit_s /= (float)(1 + port->rail);
    }
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(failure_count(judgement), 0);
    assert_int_equal(judgement->finding_count, 8);
    rb_result_free(&result);
}

static void a_port_without_a_rate_meets_no_share_of_it(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    result.cluster.ports[2].info.link_gbit_s = 0;
    const rb_judgement *judgement = limited(&result, "min_bw = 90%");
    assert_int_equal(judgement->verdict, RB_INCOMPLETE);
    assert_any_contains(judgement->gaps, "node2");
    rb_result_free(&result);
}

static void retransmissions_on_every_pair_fail_the_fabric(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_step *step = &result.steps[LATENCY_STEP];
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->p99_us = cell->max_us = 200000;
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(failure_count(judgement), 1);
    assert_int_equal(judgement->findings[0].scope, RB_SCOPE_FABRIC);
    rb_result_free(&result);
}

static void one_rank_on_a_shared_core_excuses_no_other(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_step *step = &result.steps[LATENCY_STEP];
    result.cluster.workers[0].placement.own_core = false;
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        if (cell->src == 5 || cell->dst == 5)
            cell->median_us = cell->p99_us = 21;
    assert_int_not_equal(judged(&result)->verdict, RB_PASS);
    rb_result_free(&result);
}

static void loss_of_lone_messages_fails_unasked(void **state)
{
    (void)state;
    rb_result result = measured(&flat);
    rb_step *step = &result.steps[LATENCY_STEP];
    step->transport = RB_UD;
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->lost_pct = cell->src == 3 || cell->dst == 3 ? 40 : 0;
    assert_int_equal(judged(&result)->verdict, RB_FAIL);
    rb_result_free(&result);
}

static void a_reading_far_below_every_collision_is_not_excused(void **state)
{
    (void)state;
    rb_result result = measured(&(fabric){.ports = 32, .leaf_size = 8, .uplinks = 4});
    assert_int_equal(judged(&result)->verdict, RB_PASS);
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    rb_cell *chosen = step->loose;
    while (chosen->src != 0 || chosen->dst != 1)
        chosen++;
    assert_int_equal(result.rounds[chosen->round].phase, RB_SWEEP);
    chosen->gbit_s = chosen->worst_gbit_s = 2;
    assert_int_equal(judged(&result)->verdict, RB_INCOMPLETE);
    rb_result_free(&result);
}

static void a_likely_collision_does_not_meet_a_contract(void **state)
{
    (void)state;
    fabric model = {.ports = 64, .leaf_size = 8, .uplinks = 4, .passes.retest_budget_s = 2};
    rb_result result = measured(&model);
    const rb_judgement *judgement = judged(&result);
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_false(finding_of(judgement, "unconfirmed")->fails);
    assert_non_null(strstr(judgement->summary, "low readings were not retested"));
    assert_int_equal(limited(&result, "min_bw = 180")->verdict, RB_INCOMPLETE);
    assert_int_equal(limited(&result, "min_bw = 90%")->verdict, RB_INCOMPLETE);
    assert_int_equal(limited(&result, "min_bw = 10")->verdict, RB_PASS);

    model.passes.retest_budget_s = 600;
    fabric_run(&model, &result);
    assert_int_equal(limited(&result, "min_bw = 180")->verdict, RB_PASS);
    rb_result_free(&result);
}

static void nor_does_it_meet_a_contract_on_long_messages(void **state)
{
    (void)state;
    fabric model = {.ports = 64, .leaf_size = 8, .uplinks = 4, .passes.retest_budget_s = 2};
    rb_result result = measured(&model);
    /* The same collisions, as a latency test of that size would see them. */
    rb_step *step = &result.steps[BANDWIDTH_STEP];
    step->kind = RB_LATENCY;
    RB_EACH (rb_cell, cell, step->loose, step->cell_count)
        cell->min_us = cell->median_us = cell->mean_us = cell->p99_us = 8400 / cell->gbit_s;
    assert_int_equal(judged(&result)->verdict, RB_PASS);
    assert_int_equal(limited(&result, "max_lat = 50")->verdict, RB_INCOMPLETE);
    assert_int_equal(limited(&result, "max_p99 = 50")->verdict, RB_INCOMPLETE);
    assert_int_equal(limited(&result, "max_lat = 500")->verdict, RB_PASS);
    rb_result_free(&result);
}

static void noise_in_short_messages_says_what_it_hides(void **state RB_UNUSED)
{
    fabric model = {.ports = 8, .noise = 0.3};
    rb_result result = fabric_prepare(&model);
    result.steps[BANDWIDTH_STEP].size = 256;
    fabric_run(&model, &result);
    assert_any_contains(judged(&result)->limits, "noise hides a port less than");
    rb_result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_expected_rate_is_the_lesser_of_link_and_pcie),
        cmocka_unit_test(a_uniformly_slow_fabric_fails_unless_the_limit_allows_it),
        cmocka_unit_test(a_saved_run_is_judged_by_new_limits),
        cmocka_unit_test(malformed_inputs_are_refused_with_their_line),
        cmocka_unit_test(a_share_of_no_expected_rate_is_not_met),
        cmocka_unit_test(a_limit_that_nothing_measured_is_not_met),
        cmocka_unit_test(a_wide_margin_starts_from_the_healthy_pairs),
        cmocka_unit_test(a_lost_rank_is_forgiven_once_the_run_is_finished),
        cmocka_unit_test(loss_warns_up_to_its_limit),
        cmocka_unit_test(odd_ports_are_named_before_any_traffic),
        cmocka_unit_test(a_flap_fails_and_excuses_its_partners_retries),
        cmocka_unit_test(corrupt_data_fails_though_it_happened_once),
        cmocka_unit_test(unmeasured_never_passes),
        cmocka_unit_test(a_busy_scheduler_is_not_blamed_on_the_fabric),
        cmocka_unit_test(a_port_with_several_ranks_is_one_finding),
        cmocka_unit_test(one_host_is_no_test_of_the_fabric),
        cmocka_unit_test(one_good_pair_shows_slow_ports_that_have_no_floor),
        cmocka_unit_test(a_port_of_another_mtu_sets_no_standard_of_its_own),
        cmocka_unit_test(a_host_fails_its_check_if_all_ports_but_one_are_late),
        cmocka_unit_test(a_late_path_between_its_ports_does_not_fail_a_host),
        cmocka_unit_test(hosts_missing_from_the_topology_are_named),
        cmocka_unit_test(slurms_topology_fails_no_healthy_fabric),
        cmocka_unit_test(a_stale_slurm_file_blames_no_host_for_an_uplink),
        cmocka_unit_test(half_of_the_ports_cannot_vote_a_narrow_link_healthy),
        cmocka_unit_test(a_whole_rail_of_another_speed_only_warns),
        cmocka_unit_test(a_port_without_a_rate_meets_no_share_of_it),
        cmocka_unit_test(retransmissions_on_every_pair_fail_the_fabric),
        cmocka_unit_test(one_rank_on_a_shared_core_excuses_no_other),
        cmocka_unit_test(loss_of_lone_messages_fails_unasked),
        cmocka_unit_test(a_reading_far_below_every_collision_is_not_excused),
        cmocka_unit_test(a_likely_collision_does_not_meet_a_contract),
        cmocka_unit_test(nor_does_it_meet_a_contract_on_long_messages),
        cmocka_unit_test(noise_in_short_messages_says_what_it_hides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
