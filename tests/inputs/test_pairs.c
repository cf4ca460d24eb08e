/* The file of --pairs. */
#include "inputs.h"

#include "rdmabench/plan.h"

static rb_cluster cluster;

static int make_cluster(void **state)
{
    (void)state;
    static const char *const hosts[] = {"node01",    "node02.east", "node03",
                                        "twin.east", "twin.west",   "idle"};
    static const struct {
        uint32_t host;
        rb_port_info info;
    } ports[] = {
        {0, {"mlx5_0", .number = 1}},          {0, {"mlx5_1", .number = 1}},
        {1, {"mlx5_0", .number = 1}},          {1, {"mlx5_0", .number = 2}},
        {2, {"mlx5_0", .number = 1}},          {2, {"mlx5_1", .number = 1}},
        {3, {"mlx5_0", 1, .fabric = RB_ROCE}}, {4, {"mlx5_0", .number = 1}},
        {5, {"mlx5_0", .number = 1}},
    };
    for (uint32_t i = 0; i < RB_COUNT(hosts); i++)
        rb_cluster_add_host(&cluster, hosts[i], i);
    for (uint32_t i = 0; i < RB_COUNT(ports); i++)
        rb_cluster_add_port(&cluster, ports[i].host, 0, &(rb_found_port){.port = ports[i].info});
    for (uint32_t i = 0; i + 1 < RB_COUNT(ports); i++)
        rb_cluster_add_worker(&cluster, i, ports[i].host, i);
    return 0;
}

static void assert_pairs(const char *text, const rb_pair *expected, uint32_t expected_count)
{
    rb_plan plan = {0};
    rb_error error;
    if (!rb_pairs_parse(text, "f", &cluster, &plan, &error))
        fail_msg("%s", error.text);
    rb_pair *pairs = plan.listed;
    uint32_t count = plan.listed_count;
    assert_int_equal(count, expected_count);
    assert_memory_equal(pairs, expected, count * sizeof *pairs);
    free(pairs);
}

static void ends_are_ranks_or_names(void **state)
{
    (void)state;
    char *text = read_sample("cables.pairs");
    assert_pairs(text, (rb_pair[]){{0, 3}, {1, 4}, {2, 5}}, 3);
    free(text);
    assert_pairs("NODE02:MLX5_0:2\tnode01.east\r\n,\ntwin.west;node02:mlx5_0 # new\n0 3",
                 (rb_pair[]){{3, 0}, {7, 2}}, 2);
}

static void a_spreadsheet_reads_like_a_plain_file(void **state RB_UNUSED)
{
    static const char *const texts[] = {
        "Cables to try in rack "
        "3,,\r\nsource,destination,\r\n\"node01:mlx5_1\",\"node03\",\r\n,,\r\n",
        "sep=;\nHost 1;Device 1;Host 2;Device 2\nnode01;mlx5_1;node03;mlx5_0",
    };
    for (size_t i = 0; i < RB_COUNT(texts); i++)
        assert_pairs(texts[i], (rb_pair[]){{1, 4}}, 1);
}

static void a_star_stands_for_every_port_that_fits(void **state RB_UNUSED)
{
    assert_pairs("node01:mlx5_1 *", (rb_pair[]){{1, 0}, {1, 2}, {1, 3}, {1, 4}, {1, 5}, {1, 7}}, 6);
    assert_pairs("node02:* node0*:mlx5_1", (rb_pair[]){{2, 1}, {2, 5}, {3, 1}, {3, 5}}, 4);
}

static void bad_lines_are_refused(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {"# none\n", "f:1: the file lists no pair"},
        {"0 1\n2", "f:2: expected two ends"},
        {"gpu01 gpu02\n0 1", "f:1: no rank runs on a host named"},
        {"node[10-12]:* 0", "f:1: \"node[10-12]:*\" has a list of hosts"},
        {"0 1 2", "f:1: expected two ends"},
        {"from,to,remark\n0,1,checked", "f:2: expected two ends"},
        {"rack four,node1\n0,1", "f:1: expected two ends"},
        {"0 8", "f:1: there is no rank 8"},
        {"0 4294967297", "f:1: there is no rank 4294967297"},
        {"0 idle", "f:1: no rank runs on a host named \"idle\""},
        {"0 node03:mlx5_2", "f:1: no rank of node03 drives \"mlx5_2\""},
        {"0 node03:mlx5_0:2", "f:1: no rank of node03 drives \"mlx5_0:2\""},
        {"node08 node09\n0 1", "f:1: no rank runs on a host named \"node08\""},
        {"0 1\nsource destination", "f:2: no rank runs on a host named"},
        {"gpu* *", "f:1: no port of this job fits"},
        {"twin.east *", "f:1: no two ports that fit"},
        {"0 twin", "f:1: several hosts are named twin"},
        {"0 node01", "f:1: rank 0 (node01 mlx5_0 port 1) is paired with itself"},
    };
    rb_plan plan = {0};
    rb_error error;
    for (size_t i = 0; i < RB_COUNT(cases); i++)
        assert_refused(rb_pairs_parse(cases[i].text, "f", &cluster, &plan, &error), &error,
                       cases[i]);

    char message[200];
    RB_SET(message, "f:1: node01 mlx5_0 port 1 (%s) and twin.east mlx5_0 port 1 (%s)",
           rb_fabric_names[RB_INFINIBAND], rb_fabric_names[RB_ROCE]);
    assert_refused(rb_pairs_parse("0 6", "f", &cluster, &plan, &error), &error,
                   (refusal){"0 6", message});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ends_are_ranks_or_names),
        cmocka_unit_test(a_spreadsheet_reads_like_a_plain_file),
        cmocka_unit_test(a_star_stands_for_every_port_that_fits),
        cmocka_unit_test(bad_lines_are_refused),
    };
    return cmocka_run_group_tests(tests, make_cluster, NULL);
}
