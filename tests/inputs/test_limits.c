/* The limits file, and the options that override it. */
#include "inputs.h"

#include "rdmabench/judge.h"

static rb_limits parse(const char *text)
{
    rb_limits limits;
    rb_error error;
    if (!rb_limits_parse(text, "f", &limits, &error))
        fail_msg("%s", error.text);
    return limits;
}

static rb_limits parse_contract(void)
{
    char *text = read_sample("contract.limits");
    rb_limits limits = parse(text);
    free(text);
    return limits;
}

static void assert_limits(const rb_limits *limits, const char *test, uint64_t size,
                          rb_limit_set expected)
{
    rb_limit_set found = rb_limits_for(limits, test, size);
    assert_memory_equal(&found, &expected, sizeof found);
}

static void the_most_specific_rule_wins(void **state)
{
    (void)state;
    rb_limits limits = parse_contract();
    assert_limits(&limits, "write_bw", 4096,
                  (rb_limit_set){.min_bw_pct = 90, .max_lat_us = 2.5, .bw_margin_pct = 7});
    assert_limits(&limits, "write_bw", 65536,
                  (rb_limit_set){.min_bw_gbit_s = 180.5, .max_lat_us = 2.5, .bw_margin_pct = 7});
    assert_limits(
        &limits, "write_lat", 8,
        (rb_limit_set){.min_bw_pct = 90, .max_lat_us = 1.8, .max_p99_us = 4, .bw_margin_pct = 7});
    rb_limits_free(&limits);

    limits = parse("[Write-BW 1 MiB]\nmin_bw 3\n[write_bw]\nmin_bw 2");
    assert_limits(&limits, "write_bw", 1 << 20, (rb_limit_set){.min_bw_gbit_s = 3});
    assert_limits(&limits, "read_bw", 1 << 20, (rb_limit_set){0});
    rb_limits_free(&limits);
}

static void spellings_and_units_agree(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "min_bw = 12.5\nmax_lat = 1500",
        "MIN-BW:12.5Gb/s\r\n\r\n\tMax_Lat\t1.5ms # promised\r\n",
        "min_bw 12500 Mb/s\nmax_lat: 1500000 ns",
        "--min-bw=12.5 GBit/s\n--max-lat=1.5e3 us",
        "min_bw = 12.5\u00a0gbps\nmax_lat = 1500\u202f\u00b5s",
    };
    for (size_t i = 0; i < RB_COUNT(texts); i++) {
        rb_limits limits = parse(texts[i]);
        assert_limits(&limits, "ping", 8,
                      (rb_limit_set){.min_bw_gbit_s = 12.5, .max_lat_us = 1500});
        rb_limits_free(&limits);
    }
}

static void a_typo_never_loosens_a_contract(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {"", "f:1: the file sets no limit"},
        {"# min_bw = 5\n\n", "f:2: the file sets no limit"},
        {"\nmin_bandwidth = 5", "f:2: unknown limit \"min_bandwidth\""},
        {"min_bw = 23 GB/s", "f:1: min_bw: a capital B"},
        {"min_bw = 23 MBps", "f:1: min_bw: a capital B"},
        {"min_bw = 1,5", "f:1: min_bw: the comma"},
        {"min_bw = 100 000 Mb/s", "f:1: min_bw: cannot read"},
        {"min_bw = 1.2.3", "f:1: min_bw: cannot read"},
        {"min_bw = 5 us", "f:1: min_bw: cannot read"},
        {"min_bw =", "f:1: min_bw: cannot read"},
        {"max_lat = 5%", "f:1: max_lat: cannot read"},
        {"max_lat = inf", "f:1: max_lat: cannot read"},
        {"max_lat = 0x10", "f:1: max_lat: cannot read"},
        {"max_lat = 2 max_p99 = 3", "f:1: max_lat: cannot read"},
        {"max_lat = 1e999", "f:1: max_lat must be at most"},
        {"min_bw = 101%", "f:1: min_bw must be at most 100 %"},
        {"max_loss = 0", "f:1: max_loss must be above zero"},
        {"min_bw = -5", "f:1: min_bw must be above zero"},
        {"min_bw = 90%\nMIN-BW = 5", "f:2: min_bw is given twice"},
        {"[write_bw 1k]\nmin_bw 1\n[write_bw 1024]", "f:3: [write_bw 1024] is given twice"},
        {"[write]\nmin_bw 1", "f:1: unknown test \"write\""},
        {"[write_bw 0]\nmin_bw 1", "f:1: \"0\" is not a size"},
        {"[write_bw] min_bw 1", "f:1: a heading is"},
        {"[write_lat]\nmin_bw 1", "f:2: min_bw would never apply under [write_lat]"},
        {"[write_bw]\n[read_bw]\nmin_bw 1", "f:2: the section for write_bw ends here"},
        {"min_bw 1\n[read_bw]", "f:2: the section for read_bw ends here"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        rb_limits limits;
        rb_error error;
        assert_refused(rb_limits_parse(cases[i].text, "f", &limits, &error), &error, cases[i]);
    }
}

static void an_option_overrides_every_section_and_is_saved(void **state)
{
    (void)state;
    rb_limits limits =
        parse("[write_bw 64k]\nmin_bw 90%\n[write_lat]\nmax_lat 0.30000000000000004");
    rb_error error;
    assert_true(rb_limits_override(&limits, "min-bw", "7", &error));
    assert_false(rb_limits_override(&limits, "max_lat", "soon", &error));
    char *text = rb_limits_text(&limits);
    rb_limits saved = parse(text);
    assert_limits(&limits, "write_bw", 65536, (rb_limit_set){.min_bw_gbit_s = 7});
    assert_limits(&saved, "write_bw", 65536, (rb_limit_set){.min_bw_gbit_s = 7});
    assert_limits(&saved, "write_lat", 8,
                  (rb_limit_set){.min_bw_gbit_s = 7, .max_lat_us = 0.30000000000000004});
    free(text);
    rb_limits_free(&saved);
    rb_limits_free(&limits);
}

static void a_contract_reads_alike_however_it_is_saved(void **state RB_UNUSED)
{
    static const char *const texts[] = {
        "hosts = node[01-04,07]\nports = 8\nlink_rate = 400 Gb/s\nmin_bw = 90%\n[hosts "
        "login[1-2]]\nports = 1",
        "Contract for hall two,,\r\nkey,value,\r\nHosts,\"node[01-04,07]\",\r\n,,\r\nPorts per "
        "host,8,\r\n"
        "Link rate,400,Gb/s\r\nMIN_BW,90%,\r\n\"[hosts login[1-2]]\",,\r\nports,1,\r\n",
        "sep=;\n\"hosts\";\"node[01-04,07]\"\n\"ports\";8\n\"link-rate\";\"400G\"\n\"min_bw\";\"90 "
        "%\"\n"
        "\"# the two front ends; one port each\"\n[Host login1 login2]\nports;1",
        "hosts\tnode01\tnode02 node03,node04;node07\nports: 8\nlink_rate "
        "400\nmin_bw\t90\t%\n[hosts login1,login2]\nports 1",
    };
    for (size_t i = 0; i < 2 * RB_COUNT(texts); i++) {
        rb_limits read = parse(texts[i / 2]);
        RB_AUTO char *saved = rb_limits_text(&read);
        rb_limits again = parse(saved), *limits = i % 2 ? &again : &read;
        const rb_contract *contract = &limits->contract;
        rb_strings hosts = {0};
        rb_error error;
        assert_true(rb_hostlist_expand(contract->hosts, &hosts, &error));
        assert_int_equal(hosts.count, 5);
        assert_string_equal(hosts.items[4], "node07");
        assert_true(contract->all.least[RB_TERM_PORTS] == 8 &&
                    contract->all.least[RB_TERM_LINK_RATE] == 400);
        assert_true(contract->section_count == 1 && contract->listed == 2 &&
                    contract->sections->least[RB_TERM_PORTS] == 1);
        assert_limits(limits, "write_bw", 1, (rb_limit_set){.min_bw_pct = 90});
        rb_strings_free(&hosts);
        rb_limits_free(&read);
        rb_limits_free(&again);
    }
}

static void terms_take_the_spellings_of_data_sheets(void **state RB_UNUSED)
{
    rb_limits limits = parse(
        "link_width = 4X\nPCIe gen = Gen 5\npcie_width x16\nMTU 4k\nlink_rate = ndr\nhosts = 64");
    const double least[RB_TERMS] = {0, 100, 4, 4096, 5, 16, 0};
    assert_memory_equal(limits.contract.all.least, least, sizeof least);
    assert_true(limits.contract.all.rate_of_a_lane && limits.contract.host_count == 64);
    rb_limits_free(&limits);
}

static void a_doubtful_term_is_refused(void **state RB_UNUSED)
{
    static const refusal cases[] = {
        {"speed,NDR\nports,2", "f:1: unknown limit"},
        {"Item,Value\nPCI Express generation,Gen5\nports,2", "f:2: unknown limit"},
        {"Bandwidth,380,Gb/s,per port\nports,2", "f:1: unknown limit"},
        {"firmware '28.41.1000'", "f:1: firmware: cannot use"},
        {"firmware > 28.41", "f:1: firmware: cannot use"},
        {"firmware 28.41.x", "f:1: firmware: cannot use"},
        {"firmware 28.41.1000 or later", "f:1: firmware: cannot use"},
        {"port 8", "f:1: unknown limit \"port"},
        {"nodes a,b\nports 8", "f:1: unknown limit \"nodes"},
        {"Bandwidth 180\nports 8", "f:1: unknown limit \"bandwidth"},
        {"ports 8\nSecond title", "f:2: unknown limit"},
        {"hosts,ports,mtu\nnode1,8,4096", "f:1: hosts: \"ports\" is a key"},
        {"hosts 1,024", "f:1: hosts: cannot use"},
        {"hosts node[1-", "f:1: hosts: "},
        {"hosts a\nhosts b", "f:2: hosts is given twice"},
        {"ports 2.5", "f:1: ports: cannot use"},
        {"ports,8,4", "f:1: ports: cannot use"},
        {"ports 0", "f:1: ports: cannot use"},
        {"link_rate 50 GB/s", "f:1: link_rate: a capital B"},
        {"link_rate;2,5", "f:1: link_rate: cannot use"},
        {"mtu 9000", "f:1: mtu: cannot use"},
        {"pcie_gen 32 GT/s", "f:1: pcie_gen: cannot use"},
        {"firmware 28.1,28.2", "f:1: firmware: cannot use"},
        {"[write_bw]\nmin_bw 1\nports 8", "f:3: ports is no limit of a test"},
        {"[hosts a]\nmin_bw 1", "f:2: min_bw holds for pairs"},
        {"[hosts]\nports 1", "f:1: hosts: name them"},
        {"[hosts a]\n[hosts b]\nports 1", "f:2: the section for a ends here"},
        {"[hosts a[1-2]]\nports 1\n[hosts A2]", "f:3: A2 is in two sections"},
        {"[login1]\nports 1", "f:1: unknown test"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        rb_limits limits;
        rb_error error;
        assert_refused(rb_limits_parse(cases[i].text, "f", &limits, &error), &error, cases[i]);
    }
}

static void sections_are_limited(void **state)
{
    (void)state;
    rb_text text = {0};
    for (int size = 1; size <= 1025; size++)
        rb_text_add(&text, "[send_bw %d]\nmin_bw 1\n", size);
    rb_limits limits;
    rb_error error;
    assert_refused(rb_limits_parse(text.data, "f", &limits, &error), &error,
                   (refusal){text.data, "f:2049: more than the limit of 1024 sections"});
    free(text.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_specific_rule_wins),
        cmocka_unit_test(spellings_and_units_agree),
        cmocka_unit_test(a_typo_never_loosens_a_contract),
        cmocka_unit_test(an_option_overrides_every_section_and_is_saved),
        cmocka_unit_test(a_contract_reads_alike_however_it_is_saved),
        cmocka_unit_test(terms_take_the_spellings_of_data_sheets),
        cmocka_unit_test(a_doubtful_term_is_refused),
        cmocka_unit_test(sections_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
