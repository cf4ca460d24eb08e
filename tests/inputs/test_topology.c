/* The topology formats, and finding ports in them. */
#include "inputs.h"

#include "rdmabench/fabric.h"

static rb_topology parse(const char *text)
{
    rb_topology topology;
    rb_error error;
    if (!rb_topology_parse(text, "f", &topology, &error))
        fail_msg("%s", error.text);
    return topology;
}

static rb_topology parse_sample(const char *name)
{
    char *text = read_sample(name);
    rb_topology topology = parse(text);
    free(text);
    return topology;
}

/* Compares "SWITCH|... A.PORT-B.PORT ... HOST/DEVICE@SWITCH.PORT ...", and frees the topology. */
static void assert_cabling(rb_topology topology, const char *expected)
{
    rb_text text = {0};
    for (uint32_t i = 0; i < topology.switch_count; i++)
        rb_text_add(&text, "%s|", topology.switches[i].name);
    for (uint32_t i = 0; i < topology.link_count; i++) {
        const rb_switch_link *link = &topology.links[i];
        rb_text_add(&text, " %u.%u-%u.%u", link->a, link->a_port, link->b, link->b_port);
    }
    for (uint32_t i = 0; i < topology.attachment_count; i++) {
        const rb_attachment *cable = &topology.attachments[i];
        rb_text_add(&text, " %s/%s@%u.%u", cable->host, cable->device, cable->switch_index,
                    cable->switch_port);
    }
    assert_string_equal(text.data ? text.data : "", expected);
    free(text.data);
    rb_topology_free(&topology);
}

/* `expected` is "SWITCH.PORT", or "" for nowhere. */
static void assert_found(const rb_topology *topology, const char *host, rb_port_info port,
                         const char *expected)
{
    const rb_attachment *cable = rb_topology_find(topology, host, &port);
    char place[32] = "";
    if (cable)
        RB_SET(place, "%u.%u", cable->switch_index, cable->switch_port);
    assert_string_equal(place, expected);
}

static void assert_all_refused(const refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        rb_topology topology;
        rb_error error;
        assert_refused(rb_topology_parse(cases[i].text, "f", &topology, &error), &error, cases[i]);
    }
}

static void ibnetdiscover_gives_each_cable_once(void **state)
{
    (void)state;
    assert_cabling(parse_sample("fabric.ibnetdiscover"),
                   "MF0;core:CS8500/S01/U1|leaf-1|Unmanaged Switch (0x00000000000000c0)|"
                   "Unmanaged Switch (0x00000000000000d0)| 0.1-1.39 0.2-1.40 0.3-2.40 0.4-3.40 "
                   "node01/mlx4_0@1.1 node02/HCA-1@1.2 node03/HCA-1@1.3 node03/HCA-2@1.4 "
                   "node04/HCA-1@1.5 node01/mlx4_0@2.1 node04/HCA-2@2.2 /@3.7");
    assert_cabling(parse_sample("ports.ibnetdiscover"),
                   "Rack 1's leaf|leaf - 2| 0.36-1.35 node01/mlx5_0@0.1 node02/mlx5_0@1.4");
    assert_cabling(
        parse("ibwarn: [7] a port did not answer\r\n"
              "Ca 1 \"H-1\" # \"a mlx5_0\"\r\n[1](1) \"S-2\"[3] # \"rack #2 \"top\"\"\r\n"),
        "rack #2 \"top\"| a/mlx5_0@0.3");
    assert_cabling(parse("Ca 1 \"H-1\" # \"a\"\n[1](1) \"H-2\"[1] (2) # lid 1 lmc 0 \"b\""), "");
}

static void ports_are_found_by_guid_then_by_name(void **state)
{
    (void)state;
    rb_topology topology = parse_sample("fabric.ibnetdiscover");
    assert_found(&topology, "node01", (rb_port_info){"mlx4_0", 1, .guid = 0x51}, "3.7");
    assert_found(&topology, "node04", (rb_port_info){"mlx5_0", 1, .guid = 0x49}, "2.2");
    assert_found(&topology, "NODE01.east", (rb_port_info){"mlx4_0", 2, .guid = 0x99}, "2.1");
    assert_found(&topology, "node01", (rb_port_info){"mlx4_1", .number = 1}, "");
    assert_found(&topology, "stranger", (rb_port_info){"mlx4_0", .number = 1}, "");
    assert_found(&topology, "", (rb_port_info){"", .number = 1}, "");
    rb_topology_free(&topology);
}

static void the_host_alone_decides_only_where_there_is_no_choice(void **state)
{
    (void)state;
    const rb_port_info port = {"mlx5_0", 1, .guid = 0x99};
    rb_topology topology = parse_sample("fabric.ibnetdiscover");
    assert_found(&topology, "node02", port, "1.2");
    assert_found(&topology, "node03", port, "1.0");
    assert_found(&topology, "node04", port, "");
    assert_found(&topology, "node02", (rb_port_info){"mlx5_1", 1, .fabric = RB_ROCE}, "");
    rb_topology_free(&topology);

    topology = parse("SwitchName=a Nodes=n.east,both,one.east,two,two\n"
                     "SwitchName=b Nodes=n.west,both");
    assert_found(&topology, "n.west", port, "1.0");
    assert_found(&topology, "one", (rb_port_info){"mlx5_1", 1, .fabric = RB_ROCE}, "0.0");
    assert_found(&topology, "two", port, "0.0");
    assert_found(&topology, "one.west", port, "");
    assert_found(&topology, "n", port, "");
    assert_found(&topology, "both", port, "");
    rb_topology_free(&topology);
}

static const char slurm_sample[] =
    "spine|leaf1|leaf2|annex| 0.0-1.0 0.0-2.0 node01/@1.0 node02/@1.0 "
    "storage/@1.0 node03/@2.0 node04/@2.0 storage/@2.0 login/@3.0";

static void topology_conf_reads_in_its_many_forms(void **state)
{
    (void)state;
    assert_cabling(parse_sample("topology.conf"), slurm_sample);
    assert_cabling(
        parse("BlockSizes=1,2\nBlockName=b1 Nodes=a\nBlockName=b2\nBlockName=b3 Nodes=b"),
        "b1|b2|b3| a/@0.0 b/@2.0");
    assert_cabling(parse("SWITCHNAME = s\\\r\n\tNODES = \"a b\"\r\nSwitchName=t Nodes=c, n[1, 2]"),
                   "s|t| a/@0.0 b/@0.0 c/@1.0 n1/@1.0 n2/@1.0");
    assert_cabling(parse("SwitchName=s Level=0 LinkSpeed=1 Nodes=a\n"
                         "SwitchName=top Level=1 LinkSpeed=1 Nodes=a Switches=s,s"),
                   "s|top| 1.0-0.0 a/@0.0");
}

static void switches_and_blocks_may_be_empty(void **state)
{
    (void)state;
    assert_cabling(parse("SwitchName=a\nSwitchName=b Nodes=\nSwitchName=c Nodes=(null)\n"
                         "SwitchName=d Nodes= LinkSpeed=1\nSwitchName=e Nodes=\"\"\n"
                         "SwitchName=f Switches= Nodes=n"),
                   "a|b|c|d|e|f| n/@5.0");
    assert_cabling(parse("BlockName=a Nodes=\nBlockName=b Nodes=(null)\nBlockName=c Nodes=n"),
                   "a|b|c| n/@2.0");
}

static void scontrol_shows_trees_and_blocks(void **state)
{
    (void)state;
    assert_cabling(parse("SwitchName=a Level=0 LinkSpeed=1 Nodes=\n"
                         "SwitchName=b Level=0 LinkSpeed=1 Nodes=n Switches=(null)\n"
                         "SwitchName=row Level=1 LinkSpeed=1 Nodes= Switches=a\n"
                         "SwitchName=top Level=2 LinkSpeed=1 Nodes=n Switches=b,row\n"),
                   "a|b|row|top| 2.0-0.0 3.0-1.0 3.0-2.0 n/@1.0");
    /* Of one node */
    assert_cabling(parse("SwitchName=top Level=1 LinkSpeed=1 Nodes=m,n Switches=a,b\n"
                         "SwitchName=b Level=0 LinkSpeed=1 Nodes=n\n"),
                   "top|b| 0.0-1.0 n/@1.0");
    /* Slurm 23.11 */
    assert_cabling(parse("BlockName=a BlockIndex=0 Nodes=n\nBlockName=b BlockIndex=1\n"),
                   "a|b| n/@0.0");
    assert_cabling(parse("BlockName=r1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n"
                         "BlockName=r2 BlockIndex=1 Nodes=n3 BlockSize=2\n"
                         "BlockName=spare BlockIndex=2 Nodes= BlockSize=2\n"
                         "AggregatedBlock=r[1-2] BlockIndex=3 Nodes=n[1-3] BlockSize=4\n"
                         "AggregatedBlock=r[1-2],spare BlockIndex=4 Nodes=n[1-3] BlockSize=8\n"),
                   "r1|r2|spare| n1/@0.0 n2/@0.0 n3/@1.0");
}

static void assert_hint(rb_topology topology, bool expected)
{
    assert_int_equal(topology.hint, expected);
    rb_topology_free(&topology);
}

static void only_slurms_files_are_hints(void **state)
{
    (void)state;
    assert_hint(parse_sample("fabric.ibnetdiscover"), false);
    assert_hint(parse_sample("topology.conf"), true);
#ifdef HAVE_LIBYAML
    assert_hint(parse_sample("topology.yaml"), true);
#endif
}

static void malformed_files_are_refused_with_their_line(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {"# nothing\n", "f:1: the file is empty"},
        {"\nhost,switch\na,b", "f:2: unknown format"},
        {"vendid=0x2c9\n[1] \"H-1\"[1](1)", "f:2: this port belongs to no"},
        {"Switch 8 \"S-1\"", "f:1: the file lists no cable"},
        {"Switch 8 \"H-1\"", "f:1: damaged node line"},
        {"Switch 8 \"S-1\"\n[1] \"H-2\"[1](2", "f:2: damaged port line"},
        {"Switch 8 \"S-1\"\n[1] \"H-2\"[1](2) # \"node0", "f:2: damaged port line"},
        {"Switch 8 \"S-1\"\n[256] \"H-2\"[1](2)", "f:2: damaged port line"},
        {"Switch 8 \"S-1\"\n1] \"H-2\"[1](2)", "f:2: \"1] "},
        {"Switch 8 \"S-1\"\n[1] \"S-2\"[1]\n[2] \"S-2\"[1]", "f:3: an earlier line has another"},
        {"CA 1 1 0x1 4x EDR - SW 2 1 0x2 ( 'a' - 'b", "f:1: damaged port line"},
        {"Switchnam=a Nodes=n\nSwitchName=b Nodes=m", "f:1: unknown key \"Switchnam\""},
        {"SwitchName=a \\\n Nodes=n\nSwitchName=A Nodes=m", "f:3: A is defined twice"},
        {"SwitchName=a Switches=b,c\nSwitchName=b Nodes=n", "f:1: the child switch c is never"},
        {"SwitchName=a Nodes=feature{rack1}",
         "f:1: only Slurm knows the nodes of \"feature{rack1}\""},
        {"SwitchName=a Switches=a", "f:1: switch a is its own child"},
        {"SwitchName=a", "f:1: the topology lists no node"},
        {"RingName=r Nodes=n[1-4] RingSize=4", "f:1: rings and tori are not read"},
        {"TorusName=t Dims=2x2x1 Nodes=n[1-4]", "f:1: rings and tori are not read"},
        {"SwitchName=a[1-2] Nodes=n", "f:1: \"a[1-2]\" is not the name of one"},
        {"SwitchName=a Nodes=n\nNodes=m", "f:2: a line needs one SwitchName"},
        {"SwitchName=a Nodes=n Nodes=m", "f:1: Nodes is given twice"},
        {"SwitchName=a Nodes=n m", "f:1: expected KEY=VALUE at \"m\""},
        {"SwitchName=a Nodes=\"n", "f:1: a quote is never closed"},
        {"SwitchName=a Nodes=n[1-", "f:1: bad host list"},
        {"SwitchName=a Nodes=n[1-200000]\nSwitchName=b Nodes=m[1-200000]", "f:2: bad host list"},
        {"BlockName=a", "f:1: the topology lists no node"},
        {"Include more.conf", "f:1: Include is not followed"},
    };
    assert_all_refused(cases, RB_COUNT(cases));
}

#ifdef HAVE_LIBYAML
static void topology_yaml_gives_the_default_topology(void **state)
{
    (void)state;
    assert_cabling(parse_sample("topology.yaml"), slurm_sample);
    assert_cabling(parse("- topology: t\n  block:\n    blocks:\n    - {block: b, nodes: 'n[1-2]'}"),
                   "b| n1/@0.0 n2/@0.0");
    assert_cabling(parse("- topology: t\n  flat: true"), "");
    assert_cabling(parse("- topology: t\n  flat:\n    alpha_step_rank: true"), "");
}

#define DEFAULT "  cluster_default: true\n"
#define FLAT "- topology: f\n  flat: true\n"
#define RING "- topology: r\n  ring: {rings: [{ring: r, nodes: n}]}\n"
#define NO_SWITCHES "- topology: e\n  tree: {switches: []}\n"
#define ONE_SWITCH "- topology: t\n  tree: {switches: [{switch: s, nodes: n}]}\n"
#define ONE_BLOCK "- topology: b\n  block: {blocks: [{block: b, nodes: n}]}\n"

static void the_default_topology_counts_only_if_it_has_switches(void **state)
{
    (void)state;
    assert_cabling(parse(ONE_SWITCH ONE_BLOCK DEFAULT ONE_SWITCH DEFAULT), "b| n/@0.0");
    assert_cabling(parse(FLAT ONE_SWITCH ONE_BLOCK), "s| n/@0.0");
    assert_cabling(parse(FLAT DEFAULT ONE_BLOCK ONE_SWITCH), "b| n/@0.0");
    assert_cabling(parse(RING DEFAULT NO_SWITCHES ONE_SWITCH), "s| n/@0.0");
    assert_cabling(parse(RING FLAT), "");
}

static void scontrol_shows_every_field_of_every_topology(void **state)
{
    (void)state;
    /* Slurm 25.05 */
    assert_cabling(parse("%YAML 1.1\n---\n"
                         "- topology: f\n" DEFAULT "  block: {}\n  flat: true\n  tree: {}\n"
                         "- topology: t\n  cluster_default: false\n  block: {}\n  flat: false\n"
                         "  tree:\n    switches:\n"
                         "    - switch: top\n      children: a,b\n      nodes: ''\n"
                         "    - switch: a\n      children: ''\n      nodes: n[1-2]\n"
                         "    - switch: b\n      children: null\n      nodes: ~\n...\n"),
                   "top|a|b| 0.0-1.0 0.0-2.0 n1/@1.0 n2/@1.0");
    /* Later, "flat" has options, and is empty like the other kinds. */
    assert_cabling(parse(ONE_BLOCK "  flat: {}\n  ring: {}\n  torus3d: {}\n  tree: {}\n"),
                   "b| n/@0.0");
}

#define TREE "- topology: t\n  tree:\n    switches:\n    - switch: s\n"

static void malformed_yaml_is_refused_with_its_line(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {TREE "      node: a", "f:5: unknown key \"node\""},
        {TREE "      nodes: a\n      nodes: b", "f:6: nodes is given twice"},
        {TREE "      nodes: n[2-1]", "f:5: bad host list"},
        {TREE "      nodes: {a: b}", "f:5: expected names"},
        {TREE "      children: x", "f:5: the child switch x"},
        {TREE "    - nodes: a", "f:5: \"switch:\" is missing"},
        {TREE "      nodes: 'a", "f:5: bad YAML"},
        {TREE "      nodes: a\n---\n- topology: u", "f:6: a second YAML document"},
        {TREE "  cluster_default: ture", "f:5: expected true or false"},
        {TREE "  flat: true", "f:1: topology \"t\" must be exactly one of"},
        {TREE FLAT, "f:4: the topology lists no node"},
        {RING NO_SWITCHES, "f:1: no topology here has switches or blocks"},
        {"- topology: t\n  block: {}\n  flat: {}\n  tree: {}", "f:1: no topology here has"},
        {"- topology: t\n  tree: {switches: s}", "f:2: expected a list of switches"},
        {"topology: t", "f:1: expected a list"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "f:1: nested deeper"},
    };
    assert_all_refused(cases, RB_COUNT(cases));
}
#else
static void topology_yaml_says_what_it_needs(void **state)
{
    (void)state;
    assert_all_refused(&(refusal){"---", "f:1: this rdmabench was built without libyaml"}, 1);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ibnetdiscover_gives_each_cable_once),
        cmocka_unit_test(ports_are_found_by_guid_then_by_name),
        cmocka_unit_test(the_host_alone_decides_only_where_there_is_no_choice),
        cmocka_unit_test(topology_conf_reads_in_its_many_forms),
        cmocka_unit_test(switches_and_blocks_may_be_empty),
        cmocka_unit_test(scontrol_shows_trees_and_blocks),
        cmocka_unit_test(only_slurms_files_are_hints),
        cmocka_unit_test(malformed_files_are_refused_with_their_line),
#ifdef HAVE_LIBYAML
        cmocka_unit_test(topology_yaml_gives_the_default_topology),
        cmocka_unit_test(the_default_topology_counts_only_if_it_has_switches),
        cmocka_unit_test(scontrol_shows_every_field_of_every_topology),
        cmocka_unit_test(malformed_yaml_is_refused_with_its_line),
#else
        cmocka_unit_test(topology_yaml_says_what_it_needs),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
