/* What a capture and its routes add to a verdict, on a fat tree of 4 leaves of 6 hosts under 3
 * spines. */
#include "expect.h"
#include "wired.h"

enum {
    HOSTS = 6 /* a leaf; its uplinks follow their ports */
};

static char *cables, *routes;
static wired subnet;

static void open_subnet(void)
{
    wired_free(&subnet);
    subnet = wired_read(cables, routes);
}

static void use_tree(fat_tree tree)
{
    free(cables);
    free(routes);
    fat_tree_texts(&tree, &cables, &routes);
    open_subnet();
}

static int draw_tree(void **state RB_UNUSED)
{
    use_tree((fat_tree){1, 4, HOSTS, 3, 1, .routing = BY_DESTINATION});
    return 0;
}

/* The two jacks of the cable on that port of a leaf. */
static jack *cable_at(uint32_t leaf, uint32_t port)
{
    return &subnet.jacks[subnet.nodes[leaf].jacks[port] & ~1U];
}

static void halve(jack *ends)
{
    ends[0].lost_share = ends[1].lost_share = 0.5;
}

/* Puts `words` where `old` begins, in each line of a text that has `mark`. Returns how many did. */
static size_t rewrite(char *text, const char *mark, const char *old, const char *words)
{
    size_t count = 0;
    for (char *line = text; *line; line = strchr(line, '\n') + 1) {
        size_t length = strcspn(line, "\n");
        char *at = memmem(line, length, mark, strlen(mark)) ? strstr(line, old) : NULL;
        for (size_t i = 0; at && words[i]; i++)
            at[i] = words[i];
        count += at != NULL;
    }
    return count;
}

static const rb_judgement *verdict(void)
{
    rb_result result = wired_measure(&subnet);
    const rb_judgement *judgement = judged(&result);
    rb_result_free(&result);
    return judgement;
}

static bool holds(const rb_finding *finding, const jack *ends)
{
    RB_EACH (const rb_cable, cable, finding->cables, finding->cable_count)
        if (wired_find(&subnet, cable) == ends - subnet.jacks)
            return true;
    return false;
}

static void a_slow_cable_is_named_by_both_ends(void **state RB_UNUSED)
{
    halve(cable_at(3, HOSTS + 2));
    const rb_judgement *judgement = verdict();
    const rb_finding *finding = finding_of(judgement, "low_bandwidth");
    assert_findings(judgement, 1);
    assert_int_equal(finding->port_count, 0);
    assert_contains(message_of(finding),
                    "leaf3 port 8 to spine1 port 4: data moves both ways at 50%");
    assert_contains(message_of(finding), "all 72 pairs that cross it");
}

static void a_slow_port_is_not_laid_on_a_cable(void **state RB_UNUSED)
{
    halve(cable_at(1, 1));
    halve(cable_at(2, HOSTS + 1));
    const rb_judgement *judgement = verdict();
    assert_findings(judgement, 2);
    RB_EACH (const rb_finding, finding, judgement->findings, 2) {
        if (finding->scope == RB_SCOPE_PORT)
            assert_blames(finding, true, RB_SCOPE_PORT, HOSTS);
        assert_int_equal(finding->cable_count, finding->scope == RB_SCOPE_LINK);
        assert_true(finding->scope == RB_SCOPE_PORT || holds(finding, cable_at(2, HOSTS + 1)));
    }
}

static void predicted_collisions_need_no_retest(void **state RB_UNUSED)
{
    subnet.no_retest = true;
    const rb_judgement *judgement = verdict();
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_findings(judgement, 0);
    assert_any_contains(judgement->remarks, "flows that ran at once shared a cable");
}

static void retests_find_the_cable_that_a_sparse_pattern_only_touched(void **state RB_UNUSED)
{
    subnet.pattern = RB_QUICK;
    halve(cable_at(0, HOSTS + 3));
    const rb_finding *finding = finding_of(verdict(), "low_bandwidth");
    assert_int_equal(finding->cable_count, 1);
    assert_true(holds(finding, cable_at(0, HOSTS + 3)));
}

static void adaptive_paths_give_candidates_and_say_so(void **state RB_UNUSED)
{
    subnet.adaptive = true;
    assert_int_equal(verdict()->verdict, RB_PASS);
    halve(cable_at(2, HOSTS + 1));
    const rb_judgement *judgement = verdict();
    const rb_finding *finding = finding_of(judgement, "low_bandwidth");
    assert_true(finding->fails && finding->cable_count > 1 &&
                holds(finding, cable_at(2, HOSTS + 1)));
    assert_contains(message_of(finding), "paths are adaptive or the tables are out of date");
}

/*
 * Each leaf sends to a host by one cable, so a bad one may slow just that host's flows from there.
 */
static void without_routes_a_bad_cable_drains_no_host(void **state RB_UNUSED)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        use_tree((fat_tree){1, 4, 3, 3, 1, .routing = AT_RANDOM, seed});
        subnet.routes_text = NULL;
        halve(cable_at(seed % 4, 4 + seed % 3));
        const rb_judgement *judgement = verdict();
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            if (finding->scope <= RB_SCOPE_HOST)
                fail_msg("seed %" PRIu64 ": %s", seed, message_of(finding));
    }
}

static void a_cable_that_rests_on_one_entry_says_so(void **state RB_UNUSED)
{
    use_tree((fat_tree){1, 4, HOSTS, HOSTS, 1, .routing = BY_DESTINATION});
    cable_at(1, HOSTS + 2)[1].lost_share = 0.5;
    const rb_finding *finding = finding_of(verdict(), "low_bandwidth");
    assert_true(holds(finding, cable_at(1, HOSTS + 2)));
    assert_contains(message_of(finding), "rests on one entry of the tables");
}

static void a_gap_in_the_tables_blames_no_host(void **state RB_UNUSED)
{
    assert_int_equal(rewrite(routes, "'node7 ", "0x", "--"), 7);
    open_subnet();
    halve(cable_at(0, HOSTS + 3));
    for (uint32_t i = 0; i < 7; i++) /* as node8 */
        if (i != 1)
            subnet.nodes[i].table[8] = subnet.nodes[i].table[9];
    const rb_judgement *judgement = verdict();
    assert_findings(judgement, 1);
    assert_true(holds(judgement->findings, cable_at(0, HOSTS + 3)));
    assert_any_contains(judgement->remarks, "The routes lack some of the ways to");
}

static void routes_of_another_fabric_are_not_used(void **state RB_UNUSED)
{
    rewrite(routes, "Unicast", "guid 0x0", "guid 0x1");
    assert_any_contains(verdict()->remarks, "do not fit the topology");
}

static void a_cable_that_is_slow_in_the_capture_fails_once(void **state RB_UNUSED)
{
    assert_int_equal(rewrite(cables, "'leaf1' - 'spine2'", "4x", "2x"), 1);
    open_subnet();
    for (int pass = 0; pass < 2; pass++, subnet.routes_text = NULL) {
        const rb_judgement *judgement = verdict();
        assert_findings(judgement, 1);
        assert_true(judgement->findings->fails &&
                    holds(judgement->findings, cable_at(1, HOSTS + 3)));
        assert_contains(message_of(judgement->findings),
                        "at 2x HDR, while both switches are made for 4x HDR");
    }
}

static void an_old_switch_is_no_fault(void **state RB_UNUSED)
{
    assert_int_equal(rewrite(cables, "'spine2'", "HDR", "EDR"), 4);
    open_subnet();
    const rb_judgement *judgement = verdict();
    assert_int_equal(judgement->verdict, RB_PASS);
    assert_any_contains(judgement->remarks, "to spine2 is 4x EDR");
}

static void no_switch_is_built_with_one_lane(void **state RB_UNUSED)
{
    assert_int_equal(rewrite(cables, "'spine2'", "4x", "1x"), 4);
    open_subnet();
    const rb_judgement *judgement = verdict();
    assert_int_equal(judgement->verdict, RB_FAIL);
    assert_findings(judgement, 4);
    assert_contains(message_of(judgement->findings), "at 1x HDR");
}

static void a_leaf_that_lacks_an_uplink_is_named(void **state RB_UNUSED)
{
    RB_AUTO char *whole = rb_strdup(cables);
    assert_int_equal(rewrite(whole, "'leaf2' - 'spine0'", "SW", "# "), 1);
    subnet.cables_text = whole;
    subnet.routes_text = NULL;
    const rb_finding *finding = finding_of(verdict(), "missing_uplink");
    assert_false(finding->fails);
    assert_string_equal(*finding->switches, "leaf2");
    assert_contains(message_of(finding), "it has 2 uplinks, against 3 on 3 of 4 similar leaves");
}

/* By any pair: routes may leave one direction of a cable idle. */
static bool *find_used(void)
{
    bool *used = rb_alloc(subnet.jack_count, sizeof *used);
    uint32_t legs[MOST_LEGS];
    for (uint32_t from = 0; from < subnet.host_count; from++)
        for (uint32_t to = 0; to < subnet.host_count; to++)
            for (uint32_t i = from == to ? 0 : wired_path(&subnet, from, to, legs); i-- > 0;)
                used[legs[i]] = true;
    return used;
}

static void cover_loads_every_cable_and_finds_a_slow_one(void **state RB_UNUSED)
{
    const fat_tree trees[] = {{1, 4, HOSTS, 3, 1, .routing = BY_DESTINATION},
                              {1, 6, 8, 4, 2, .routing = LEAST_LOADED},
                              {3, 3, 8, 2, 2, 2, .routing = LEAST_LOADED}};
    RB_EACH (const fat_tree, tree, trees, RB_COUNT(trees)) {
        use_tree(*tree);
        rb_coverage covered = {0};
        RB_AUTO bool *used = find_used();
        uint32_t both_ways = 0;
        for (uint32_t i = 0; i <= subnet.jack_count; i += 2) {
            bool healthy = i == subnet.jack_count;
            if (!healthy && !(is_between_switches(&subnet, i) && (used[i] || used[i + 1])))
                continue;
            both_ways += !healthy && used[i] && used[i + 1];
            open_subnet();
            subnet.pattern = RB_COVER;
            if (!healthy)
                halve(&subnet.jacks[i]);
            const rb_judgement *judgement = verdict();
            covered = judgement->coverage;
            if (failure_count(judgement) != !healthy ||
                !(healthy || holds(judgement->findings, &subnet.jacks[i])))
                fail_msg("tree %d, jack %u: %s: %s", (int)(tree - trees), i, judgement->summary,
                         judgement->finding_count ? message_of(judgement->findings) : "");
        }
        assert_int_equal(covered.cables_loaded, both_ways);
        assert_in_range(covered.fewest_partners, 4, 8);
        assert_in_range(covered.pairs_measured, 1, 3 * covered.ports);
    }
}

#define CASE(name) cmocka_unit_test_setup(name, draw_tree)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_slow_cable_is_named_by_both_ends),
        CASE(a_slow_port_is_not_laid_on_a_cable),
        CASE(predicted_collisions_need_no_retest),
        CASE(retests_find_the_cable_that_a_sparse_pattern_only_touched),
        CASE(cover_loads_every_cable_and_finds_a_slow_one),
        CASE(adaptive_paths_give_candidates_and_say_so),
        CASE(without_routes_a_bad_cable_drains_no_host),
        CASE(a_cable_that_rests_on_one_entry_says_so),
        CASE(a_gap_in_the_tables_blames_no_host),
        CASE(routes_of_another_fabric_are_not_used),
        CASE(a_cable_that_is_slow_in_the_capture_fails_once),
        CASE(an_old_switch_is_no_fault),
        CASE(no_switch_is_built_with_one_lane),
        CASE(a_leaf_that_lacks_an_uplink_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
