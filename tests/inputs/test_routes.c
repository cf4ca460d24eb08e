/* The formats of forwarding tables, and the ways that they give through the sample fabric. */
#include "inputs.h"

#include "rdmabench/fabric.h"

#define CORE "Unicast lids [0x0-0x33] of switch Lid 1 guid 0xa0 (core):\n"
#define LEAF "Unicast lids [0x0-0x33] of switch Lid 2 guid 0xb0 (leaf-1):\n"
#define OTHER_LEAF "Unicast lids [0x0-0x33] of switch Lid 3 guid 0xc0 (leaf-2):\n"

static rb_topology topology;

static bool parse(const char *text, rb_routes *routes, rb_error *error)
{
    return rb_routes_parse(text, "f", &topology, routes, error);
}

/* `expected` has the ports by which a flow leaves each switch from the third, or is "unknown". */
static void assert_way(const char *text, uint64_t to, const char *expected)
{
    rb_routes routes;
    rb_error error;
    if (!parse(text, &routes, &error) || !rb_routes_check(&routes, &topology, &error))
        fail_msg("%s", error.text);
    uint32_t legs[RB_MOST_LEGS];
    uint32_t count =
        rb_route(&routes, 2, rb_topology_find(&topology, "", &(rb_port_info){.guid = to}), legs);
    RB_AUTO rb_text way = {0};
    rb_text_add(&way, "%s", count == RB_NONE ? "unknown" : "");
    RB_EACH (const uint32_t, leg, legs, count == RB_NONE ? 0 : count) {
        const rb_switch_link *link = &topology.links[*leg / 2];
        rb_text_add(&way, "%s%u", way.length ? " " : "", *leg % 2 ? link->b_port : link->a_port);
    }
    assert_string_equal(way.data, expected);
    rb_routes_free(&routes);
}

static void assert_sample_ways(const char *text)
{
    assert_way(text, 0x11, "40 1");
    assert_way(text, 0x21, "40 2");
    assert_way(text, 0x12, "");
    assert_way(text, 0x51, "unknown");
}

static void the_short_form_keeps_every_way(void **state RB_UNUSED)
{
    RB_AUTO char *text = read_sample("fabric.routes");
    rb_routes routes;
    rb_error error;
    assert_sample_ways(text);
    assert_true(parse(text, &routes, &error));
    RB_AUTO char *kept = rb_routes_text(&routes, &topology);
    assert_sample_ways(kept);
    rb_routes_free(&routes);
}

static void other_tools_tables_read_alike(void **state RB_UNUSED)
{
    static const char *const texts[] = {
        "Unicast lids [0-51] of switch Lid 3 guid 0x00000000000000c0 ('leaf-2'):\n"
        "0x0015 040 # Channel Adapter portguid 0x0000000000000021: 'node02 HCA-1'\n51 lids dumped\n"
        "Unicast lids [0-51] of switch Lid 1 guid 0x00000000000000a0 ('core'):\n0x0015 002\n",
        "osm_ucast_mgr_dump_ucast_routes: Switch 0x00000000000000c0\nLID    : Port : Hops : "
        "Optimal\n"
        "0x0014 : UNREACHABLE\n0x0015 : 040  : 03   : yes\n"
        "dump_ucast_routes: Switch 0x00000000000000a0\n0x0015 : 002  : 02   : yes\n",
        "Unicast routes, 3 March\r\n\r\nibwarn: [7] mad_rpc: _do_madrpc failed\r\n"
        "UNICAST LIDS [0X0-0X33] OF SWITCH LID 3 GUID 0XC0 (LEAF-2):\r\n  0X0015\t40\r\n" CORE
        "0x0015;2\n"
        "Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0xa0 (core):\n0xc000      x   x\n",
        OTHER_LEAF
        "0x0015 040\n" CORE "0x0015 002\n" OTHER_LEAF "0x0015 040\n"
        "Unicast lids [0x0-0x33] of switch Lid 9 guid 0xf00 (another subnet's):\n0x0015 007\n",
    };
    for (size_t i = 0; i < RB_COUNT(texts); i++)
        assert_way(texts[i], 0x21, "40 2");
}

static void entries_that_repeat_a_lid_go_by_their_guids(void **state RB_UNUSED)
{
    const char *text = OTHER_LEAF "0x000b 040\n0x0015 040\n" CORE
                                  "0x000b 001 : (Channel Adapter portguid 0x11: 'node01')\n"
                                  "0x000b 002 : (Channel Adapter portguid 0x21: 'node02')\n"
                                  "0x000b 007 : (Channel Adapter portguid 0x77: 'gone')\n";
    assert_way(text, 0x11, "40 1");
    assert_way(text, 0x21, "40 2");
}

static void a_way_that_ends_at_another_port_is_unknown(void **state RB_UNUSED)
{
    assert_way(OTHER_LEAF "0x0015 040\n" CORE "0x0015 002\n" LEAF "0x0015 003\n", 0x21, "unknown");
}

static void a_loop_is_refused_with_its_switches(void **state RB_UNUSED)
{
    rb_routes routes;
    rb_error error;
    assert_true(
        parse(OTHER_LEAF "0x0033 040\n" CORE "0x0033 001\n" LEAF "0x0033 040\n", &routes, &error));
    assert_false(rb_routes_check(&routes, &topology, &error));
    assert_contains(error.text, "LID 51");
    assert_contains(error.text, "S01/U1 port 1 to leaf-1 port 40 to MF0;core:CS8500/S01/U1.");
    rb_routes_free(&routes);
}

static void malformed_tables_are_refused_with_their_line(void **state RB_UNUSED)
{
    static const refusal cases[] = {
        {"nonsense\n", "f:1: there is no forwarding table"},
        {"Unicast lids [0x0-0x33] of switch Lid 9 guid 0xf00 (x):\n", "f:1: none of its switches"},
        {"Unicast lids [0x0-0x33] of switch Lid 9\n", "f:1: this heading lacks"},
        {"Unicast lids [0x0-0x33] of switch Lid 9 guid zz\n", "f:1: the switch's GUID is damaged"},
        {CORE "0x0015\n", "f:2: damaged entry"},
        {CORE "0x0015 256\n", "f:2: damaged entry"},
        {CORE "0xc000 1\n", "f:2: damaged entry"},
        {CORE "0x0015 1\n" CORE "0x0015 2\n", "f:4: an earlier line sends LID 21 out of port 1"},
        {"LFT 0xa0 00010\n", "f:1: the table is damaged at LID 2"},
    };
    RB_EACH (const refusal, each, cases, RB_COUNT(cases)) {
        rb_routes routes;
        rb_error error;
        assert_refused(parse(each->text, &routes, &error), &error, *each);
    }
}

static void the_scans_own_lines_are_passed_over(void **state RB_UNUSED)
{
    static const char *const samples[] = {"fabric.ibnetdiscover", "ports.ibnetdiscover"};
    for (size_t i = 0; i < RB_COUNT(samples); i++) {
        RB_AUTO char *text = read_sample(samples[i]);
        RB_AUTO rb_text saved = {0};
        rb_text_add(
            &saved,
            "Fabric dump, 3 March\n[root@n1 ~]# ibnetdiscover -p\n==> subnet-0 <==\n"
            "DR path slid 0; dlid 0; 0 -> new root ca {0000000000000010} portnum 1 base lid "
            "11-11\"node01\"\n"
            "DR path slid 0; dlid 0; 0,1 -> new remote switch {00000000000000b0} portnum 0\n"
            "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status "
            "110\n%s",
            text);
        rb_topology clean, noisy;
        rb_error error;
        assert_true(rb_topology_parse(text, "f", &clean, &error));
        assert_true(rb_topology_parse(saved.data, "f", &noisy, &error));
        assert_int_equal(noisy.link_count, clean.link_count);
        assert_int_equal(noisy.attachment_count, clean.attachment_count);
        rb_topology_free(&clean);
        rb_topology_free(&noisy);
    }
}

int main(void)
{
    RB_AUTO char *cables = read_source_file("tests/inputs/samples/fabric.ibnetdiscover");
    rb_error error;
    if (!cables || !rb_topology_parse(cables, "cables", &topology, &error))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_short_form_keeps_every_way),
        cmocka_unit_test(other_tools_tables_read_alike),
        cmocka_unit_test(entries_that_repeat_a_lid_go_by_their_guids),
        cmocka_unit_test(a_way_that_ends_at_another_port_is_unknown),
        cmocka_unit_test(a_loop_is_refused_with_its_switches),
        cmocka_unit_test(malformed_tables_are_refused_with_their_line),
        cmocka_unit_test(the_scans_own_lines_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
