/* What a run makes of its command line, its launcher's environment, and two GID tables. */
#include "unit.h"

#include "../../src/cli/options.h"

#include <arpa/inet.h>
#include <unistd.h>

static rb_options options;
static rb_error error;

static bool parse(const char *line)
{
    static char words[256];
    char *argv[32] = {0}, *rest = words;
    int argc = 0;
    RB_SET(words, "rdmabench %s", line);
    while (rest)
        argv[argc++] = strsep(&rest, " ");
    return rb_options_parse(&options, argc, argv, &error);
}

static void values_read_alike_however_they_are_typed(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"-s64KiB", "size", "65536"},
        {"--size=8,4k,8", "size", "8,4096"},
        {"-s 2:20", "size", "2,4,8,16,20"},
        {"-s 1k..2k", "size", "1024,2048"},
        {"-D 2", "duration", "2s"},
        {"--duration 50ms", "duration", "0.05s"},
        {"--tx_depth 64", "tx-depth", "64"},
        {"--post-list=4", "post_list", "4"},
        {"-Fbq 2", "qp", "2"},
        {"-c uc", "connection", "UC"},
        {"--pkey 0x8001", "pkey", "32769"},
        {"--pattern one_to_all", "pattern", "one-to-all"},
        {"--csv -", "csv", "-"},
        {"-n 5000000000", "iters", "5000000000"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        if (!parse(cases[i][0]))
            fail_msg("%s: %s", cases[i][0], error.text);
        char *value = rb_option_value(&options, rb_option_find(cases[i][1], strlen(cases[i][1])));
        assert_string_equal(value, cases[i][2]);
        free(value);
    }
}

static void bad_usage_names_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--dur 1", "spelt in full, as in --duration"},
        {"-9", "unknown option -9"},
        {"write_bw node17", "there is no server"},
        {"-n", "-n needs a value"},
        {"-n 0", "from 1 to"},
        {"-n -1", "from 1 to"},
        {"-n 99999999999999999999", "from 1 to"},
        {"-s 0", "a byte or more"},
        {"-s 8,", "a byte or more"},
        {"-s 8:4", "a byte or more"},
        {"-D nan", "a time from"},
        {"-m 1000", "-m takes 256"},
        {"-c XRC", "one of RC, UC, UD"},
        {"--verify=no", "takes no value"},
        {"--csv --json x", "a file's name"},
        {"-n 5 -D 1", "not both"},
        {"read_bw -c UD", "read_bw cannot run on UD"},
        {"atomic_bw -s 64", "always 8 bytes"},
        {"write_lat -b", "apply to bandwidth tests"},
        {"--root 1", "does not apply to --pattern all-pairs"},
        {"read_bw --pattern incast", "plain write_bw"},
        {"--pattern pairs", "needs --pairs"},
        {"report", "rdmabench report RESULT"},
        {"report x -n 5", "does not apply"},
        {"compare a", "rdmabench compare RESULT RESULT..."},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_contains(error.text, cases[i][1]);
    }
}

static void no_two_options_share_a_name_or_a_letter(void **state)
{
    (void)state;
    for (const rb_option *option = rb_option_table; option->name; option++) {
        assert_ptr_equal(rb_option_find(option->name, strlen(option->name)), option);
        for (const rb_option *other = rb_option_table; other < option; other++)
            assert_true(!option->letter || option->letter != other->letter);
    }
}

static void assert_hosts(const char *variable, const char *value, const char *expected)
{
    unsetenv("SLURM_STEP_NODELIST");
    unsetenv("SLURM_JOB_NODELIST");
    unsetenv("PBS_NODEFILE");
    setenv(variable, value, 1);
    rb_strings hosts = rb_allocation_hosts(1);
    char found[256] = "";
    for (size_t i = 0; i < hosts.count; i++)
        rb_format(strchr(found, 0), sizeof found - strlen(found), i ? " %s" : "%s", hosts.items[i]);
    assert_string_equal(found, expected);
    rb_strings_free(&hosts);
}

static void launchers_list_their_hosts(void **state)
{
    (void)state;
    assert_hosts("SLURM_JOB_NODELIST", "gpu[08-10],login", "gpu08 gpu09 gpu10 login");
    assert_hosts("SLURM_JOB_NODELIST", "gpu[08-", "");
    const char *regex = "OMPI_MCA_orte_node_regex";
    assert_hosts(regex, "login,node[2:8-10,12]@0(5)", "node08 node09 node10 node12");
    assert_hosts(regex, "login,a,b@0(3)", "a b");
    assert_hosts(regex, "node[1:1-3]@0(3)", "node1 node2 node3");
    assert_hosts(regex, "login@0(1)", "");

    char path[] = "/tmp/nodes.XXXXXX";
    int fd = mkstemp(path);
    dprintf(fd, "a\r\na\n\nb.example\n");
    close(fd);
    assert_hosts("PBS_NODEFILE", path, "a a b.example");
    unlink(path);
}

static void add_gid(rb_address *address, uint32_t index, rb_gid_kind kind, const char *text)
{
    rb_gid *gid = &address->gids[address->gid_count++];
    *gid = (rb_gid){.index = index, .kind = kind};
    assert_int_equal(inet_pton(AF_INET6, text, gid->value.raw), 1);
}

/* Each end decides by itself, so the order of the two must not matter. */
static void assert_slots(const rb_address *a, const rb_address *b, uint32_t of_a, uint32_t of_b)
{
    const rb_gid *x, *y;
    assert_true(rb_gids_match(a, b, &x, &y) && x->index == of_a && y->index == of_b);
    assert_true(rb_gids_match(b, a, &y, &x) && x->index == of_a && y->index == of_b);
}

static void two_ends_choose_the_best_gids_that_they_share(void **state)
{
    (void)state;
    rb_address a = {0}, b = {0};
    const rb_gid *x, *y;
    add_gid(&a, 0, RB_GID_V1, "fe80::1");
    add_gid(&b, 1, RB_GID_V2_LINK_LOCAL, "fe80::2");
    assert_false(rb_gids_match(&a, &b, &x, &y));
    add_gid(&b, 4, RB_GID_V1, "fe80::2");
    assert_slots(&a, &b, 0, 4);
    add_gid(&a, 2, RB_GID_V2_IPV6, "fd00::1");
    add_gid(&b, 5, RB_GID_V2_IPV6, "fd00::2");
    add_gid(&a, 3, RB_GID_V2_IPV4, "::ffff:172.17.0.1");
    assert_slots(&a, &b, 2, 5);
    add_gid(&a, 7, RB_GID_V2_IPV4, "::ffff:10.0.0.1");
    add_gid(&b, 11, RB_GID_V2_IPV4, "::ffff:10.0.0.2");
    assert_slots(&a, &b, 7, 11);
}

static void sysfs_gives_the_ethernet_rate_and_only_real_errors(void **state)
{
    (void)state;
    char root[] = "/tmp/rdmabench-sysfs-XXXXXX";
    assert_non_null(mkdtemp(root));
    rb_error command;
    rb_fail(
        &command,
        "cd %s && mkdir -p 0000:10:00.0/net/eth0 ports/1/hw_counters && ln -s 0000:10:00.0 device "
        "&& echo 0 >device/net/eth0/dev_port && echo 200000 >device/net/eth0/speed && cd "
        "ports/1/hw_counters && echo 7 | tee resp_cqe_flush_error resp_cqe_error >packet_seq_err",
        root);
    assert_int_equal(system(command.text), 0);
    rb_found_port found = {.port = {.fabric = RB_ROCE, .number = 1, .link_gbit_s = 100}};
    rb_sysfs_describe(root, &found);
    assert_near(found.port.link_gbit_s, 200, 1e-6);
    rb_counter *counters;
    assert_int_equal(rb_sysfs_counters(root, 1, &counters), 1);
    assert_string_equal(counters->name, "packet_seq_err");
    free(counters);
    rb_fail(&command, "rm -r %s", root);
    assert_int_equal(system(command.text), 0);
}

static double stream_s(const char *line, uint32_t bond_members)
{
    rb_caps caps = {.mtu = 4096,
                    .max_qp = 4096,
                    .max_qp_wr = 4096,
                    .max_cqe = 1 << 20,
                    .max_message = 1 << 30,
                    .bond_members = bond_members,
                    .transports[RB_RC].works = true};
    rb_test test = {rb_kernel_find("write_bw"), 128 << 10, .fill = true, .batches = 30000};
    rb_pair_settings pair;
    assert_true(parse(line));
    assert_int_equal(rb_pair_resolve(&options.tests.options, &test, &caps, &pair, &error),
                     RB_READY);
    return pair.duration_s;
}

static void a_bond_streams_for_longer_than_it_drains(void **state)
{
    (void)state;
    assert_float_equal(stream_s("--quiet", 0), 0.01, 1e-6);
    assert_float_equal(stream_s("--quiet", 2), 0.0215, 1e-4);
    assert_float_equal(stream_s("--quiet", 4), 0.0429, 1e-4);
    assert_float_equal(stream_s("-D 5ms", 4), 0.005, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_read_alike_however_they_are_typed),
        cmocka_unit_test(bad_usage_names_its_cause),
        cmocka_unit_test(no_two_options_share_a_name_or_a_letter),
        cmocka_unit_test(a_bond_streams_for_longer_than_it_drains),
        cmocka_unit_test(launchers_list_their_hosts),
        cmocka_unit_test(two_ends_choose_the_best_gids_that_they_share),
        cmocka_unit_test(sysfs_gives_the_ethernet_rate_and_only_real_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
