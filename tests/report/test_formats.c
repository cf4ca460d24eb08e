/* The outputs for programs: CSV, JSON, JUnit, Prometheus and the drain list. */
#include "../unit/unit.h"

#include "../../src/result/parse.h"
#include "fixture.h"

static void assert_strict_json(const char *text)
{
    rb_error error;
    rb_node *root = rb_parse_line(text, strlen(text), &error);
    if (!root)
        fail_msg("%s", error.text);
    rb_node_free(root);
}

static void csv_has_the_promised_columns(void **state)
{
    (void)state;
    rb_result run = fixture_run(2, 1);
    fixture_round(&run, 1, RB_RETEST, 0);
    rb_result_add_cell(&run, rb_cell_blank((rb_pair){0, 1}, RB_TIMEOUT), NULL, "late, lost");
    const char *text = fixture_output(rb_write_csv, &run, NULL);
    assert_ptr_equal(text, strstr(text, "test,size_bytes,src_rank,src_host,src_device,dst_rank,"
                                        "dst_host,dst_device,status,samples,min_us,median_us,"
                                        "mean_us,p99_us,p999_us,max_us,stdev_us,gbit_s,mmsg_s,"
                                        "src_port,dst_port,transport,pattern,phase,"
                                        "concurrent_pairs,"));
    assert_contains(text, "\nwrite_lat,8,0,node0,mlx5_0,1,node1,mlx5_0,ok,5000,1.35,1.5,1.515,1.8,"
                          "2.1,3,0.075,,,1,1,RC,all-pairs,sweep,1,");
    assert_contains(text, ",timeout,,,,,,,,,,,1,1,RC,all-pairs,retest,");
    assert_contains(text, ",\"late, lost\",host,\n");
    assert_int_equal(occurrences(text, "\n"), 5);
    assert_int_equal(occurrences(text, ","), 5 * 58 + 1);
    rb_result_free(&run);
}

static void a_million_kilobytes_a_second_is_eight_gigabits_everywhere(void **state)
{
    (void)state;
    rb_result run = fixture_hosts(2, 1);
    fixture_sweep(&run, fixture_step(&run, "write_bw", RB_BANDWIDTH, 1000), 0, 8);
    run.steps[0].size = 4096; /* the ramp was cut short */
    assert_contains(fixture_output(rb_write_csv, &run, NULL), ",ok,5000,,,,,,,,8,1,");
    assert_contains(fixture_output(rb_write_json, &run, NULL),
                    "\"gbit_s\":{\"count\":2,\"min\":8,");
    assert_contains(fixture_output(rb_write_prometheus, &run, NULL), "} 8e+09\n");
    rb_result_free(&run);
}

static void json_is_strict_for_passing_failing_and_partial_runs(void **state)
{
    (void)state;
    rb_result run = fixture_run(3, 1);
    const char *text = fixture_output(rb_write_json, &run, NULL);
    assert_strict_json(text);
    assert_contains(text, "{\"format\":1,\"verdict\":\"pass\"");
    assert_contains(text, "{\"rank\":2,\"host\":\"node2\",\"device\":\"mlx5_0\",\"port\":1,");

    rb_cluster_add_port(&run.cluster, 0, 0, &(rb_found_port){.port.link_gbit_s = NAN});
    text = fixture_output(rb_write_json, &run, fixture_judgement("down", 3));
    assert_strict_json(text);
    assert_contains(text, "{\"severity\":\"fail\",\"scope\":\"port\",\"kind\":\"low_bandwidth\","
                          "\"ranks\":[],\"endpoints\":[3],\"direction\":\"inbound\","
                          "\"switches\":[],\"cables\":[],\"message\":\"down\"");

    run.pattern = RB_INCAST;
    fixture_step(&run, "read_lat", RB_LATENCY, 8);
    fixture_round(&run, fixture_step(&run, "read_bw", RB_BANDWIDTH, 0), RB_SWEEP, 0);
    rb_result_add_cell(&run, rb_cell_blank((rb_pair){0, 1}, RB_RANK_LOST), NULL, NULL);
    text = fixture_output(rb_write_json, &run,
                          &(rb_judgement){.verdict = RB_INCOMPLETE, .summary = "cut short"});
    assert_strict_json(text);
    assert_contains(text, "\"total_gbit_s\":0,\"fairness\":null");
    rb_result_free(&run);
}

static void a_slow_ports_evidence_is_in_fields(void **state)
{
    (void)state;
    rb_result run = fixture_run(6, 1);
    RB_EACH (rb_cell, cell, run.steps[1].loose, run.steps[1].cell_count)
        if (cell->src == 2)
            cell->gbit_s = cell->worst_gbit_s = 48;
    rb_judgement judgement;
    rb_error error;
    assert_true(rb_judge(&run, &judgement, &error));
    const char *text = fixture_output(rb_write_json, &run, &judgement);
    assert_strict_json(text);
    assert_contains(text, "\"kind\":\"low_bandwidth\",\"ranks\":[2],");
    const char *start = strstr(text, "\"evidence\":[{");
    assert_non_null(start);
    char *first = strndup(start, strcspn(start, "}"));
    assert_contains(first, "\"check\":\"bandwidth\",");
    assert_contains(first, "\"measured\":48,");
    assert_contains(first, "\"expected\":96,");
    assert_contains(first, "\"unit\":\"Gb/s\",");
    free(first);
    rb_judgement_free(&judgement);
    rb_result_free(&run);
}

/* Whether a {name} gives any words, for evidence that has every part. */
static bool is_known_part(const rb_result *run, const char *part)
{
    rb_check check = {.says = part};
    rb_evidence evidence = {&check,           .figure = "figure", .unit = "us",
                            .measured = 2,    .expected = 1,      .limit = 1.5,
                            .found = "found", .usual = "usual",   .count = 2,
                            .total = 3,       .healthy = 4,       .time_ms = FIXTURE_START_MS};
    rb_finding finding = {&check,          .at.place = RB_AT_RUN, .ports = &(uint32_t){0},
                          .port_count = 1, .evidence = &evidence, .evidence_count = 1};
    char *text = rb_finding_text(run, &(rb_judgement){0}, &finding);
    bool known = *text;
    free(text);
    return known;
}

static void checks_say_only_parts_that_sentences_know(void **state)
{
    (void)state;
    rb_result run = fixture_run(2, 1);
    assert_false(is_known_part(&run, "{mesured}"));
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS) {
        for (const char *at = check->says; (at = strchr(at, '{')); at++) {
            rb_label part;
            RB_SET(part.text, "%.*s", (int)strcspn(at, "}") + 1, at);
            if (!is_known_part(&run, part.text))
                fail_msg("the check %s says %s, which is no part", check->name, part.text);
        }
    }
    rb_result_free(&run);
}

static void spreads_match_sorted_figures(void **state)
{
    (void)state;
    uint32_t values[380];
    uint64_t seed = 7;
    for (uint32_t i = 0; i < RB_COUNT(values); i++)
        values[i] = 1 + i / 2;
    rb_result run = fixture_run(20, 1);
    for (int trial = 0; trial < 50; trial++) {
        rb_shuffle(values, RB_COUNT(values), &seed);
        for (size_t i = 0; i < RB_COUNT(values); i++)
            run.steps[1].loose[i].gbit_s = (float)values[i];
        assert_contains(
            fixture_output(rb_write_json, &run, NULL),
            "{\"count\":380,\"min\":1,\"p5\":10,\"median\":95,\"p95\":181,\"max\":190}");
    }
    rb_result_free(&run);
}

static void hostile_names_stay_text(void **state)
{
    (void)state;
    static const struct {
        const char *host;
        rb_writer *writer;
        const char *expected;
    } cases[] = {
        {"=1+1", rb_write_csv, ",'=1+1,"},
        {" @SUM(1)", rb_write_csv, ",' @SUM(1),"},
        {"a,\"b", rb_write_csv, ",\"a,\"\"b\","},
        {"\t=1\r\n", rb_write_csv, ",?=1??,"},
        {"a,\"b\\\n", rb_write_json, "\"host\":\"a,\\\"b\\\\\\n\""},
        {"a\xff", rb_write_json, "\"host\":\"a?\""},
        {"<script>\"&\x01", rb_write_junit, "name=\"&lt;script&gt;&quot;&amp;? mlx5_0"},
        {"a,\"b\\\n", rb_write_prometheus, "{host=\"a,\\\"b\\\\?\","},
        {"\x1b[2J\xc2\x9b\n", rb_write_text, "\nFAIL: ?[2J??\n"},
        {"\x1b[2J", rb_write_devices, "  ?[2J "},
        {"n[1-9] State=$(x),y", rb_write_drain_list, "n%5B1-9%5D%20State%3D%24%28x%29%2Cy\n"},
        {"All", rb_write_drain_list, "%41ll\n"},
    };
    rb_result run = fixture_run(3, 1);
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        RB_SET(run.cluster.hosts[1].name, "%s", cases[i].host);
        const char *text =
            fixture_output(cases[i].writer, &run, fixture_judgement(cases[i].host, 1));
        assert_contains(text, cases[i].expected);
        assert_null(strpbrk(text, "\x01\x1b\r\t\x9b\xff"));
    }
    rb_result_free(&run);
}

static void only_failed_ports_and_hosts_are_drained_or_fail_their_case(void **state)
{
    (void)state;
    rb_result run = fixture_run(5, 2);
    uint32_t ends[] = {0, 1, 2, 4, 6, 8};
    rb_evidence said[] = {
        {.found = "a host"}, {.found = "a pair"}, {.found = "a port"}, {.found = "a warning"}};
    rb_finding findings[] = {fixture_finding(true, RB_SCOPE_HOST, ends, 2, &said[0]),
                             fixture_finding(true, RB_SCOPE_PAIR, ends + 2, 2, &said[1]),
                             fixture_finding(true, RB_SCOPE_PORT, ends + 4, 1, &said[2]),
                             fixture_finding(false, RB_SCOPE_PORT, ends + 5, 1, &said[3])};
    rb_judgement judgement = {RB_FAIL, "bad", findings, RB_COUNT(findings),
                              .gaps = {(char *[]){"cut short"}, 1}};
    assert_string_equal(fixture_output(rb_write_drain_list, &run, &judgement), "node0,node3\n");
    assert_string_equal(fixture_output(rb_write_drain_list, &run, NULL), "");

    const char *text = fixture_output(rb_write_junit, &run, &judgement);
    assert_contains(text, "tests=\"12\" failures=\"4\" errors=\"1\" skipped=\"0\" time=\"12.000\"");
    assert_int_equal(occurrences(text, "<testcase "), 12);
    assert_int_equal(occurrences(text, "<failure "), 4);
    assert_contains(
        text, "name=\"node3 mlx5_0 port 1\"><failure type=\"low_bandwidth\" message=\"a port\">");
    assert_contains(text, "<error type=\"incomplete\" message=\"cut short\">");

    text = fixture_output(rb_write_prometheus, &run, &judgement);
    assert_contains(text, "rdmabench_verdict{verdict=\"fail\"} 1\n");
    assert_contains(text, "port_failures{host=\"node3\",device=\"mlx5_0\",port=\"1\"} 1\n");
    assert_contains(text, "port_warnings{host=\"node4\",device=\"mlx5_0\",port=\"1\"} 1\n");

    rb_result_free(&run);
}

static void prometheus_has_a_series_for_each_port(void **state)
{
    (void)state;
    rb_result run = fixture_run(6, 1);
    fixture_sweep(&run, fixture_step(&run, "write_lat", RB_LATENCY, 8), 0, 1.5);
    for (uint32_t src = 1; src < 6; src++)
        fixture_find(&run, 1, src, 0)->gbit_s = 48;
    const char *text = fixture_output(rb_write_prometheus, &run, NULL);
    assert_int_equal(occurrences(text, "\nrdmabench_port_latency_seconds{"), 6);
    assert_int_equal(occurrences(text, "} 1.5e-06\n"), 6);
    assert_int_equal(occurrences(text, "} 9.6e+10\n"), 11);
    assert_contains(text, "direction=\"inbound\",bidirectional=\"0\"} 4.8e+10\n");
    rb_result_free(&run);
}

static void a_saved_run_gives_the_outputs_that_the_run_did(void **state)
{
    (void)state;
    static rb_writer *const writers[] = {rb_write_text, rb_write_csv,   rb_write_json,
                                         rb_write_html, rb_write_junit, rb_write_prometheus};
    rb_result *runs = rb_alloc(2, sizeof *runs);
    runs[0] = fixture_run(6, 1);
    RB_SET(runs[0].cluster.hosts[2].name, "n\xff\"\n");
    for (uint32_t dst = 1; dst < 6; dst++)
        fixture_find(&runs[0], 0, 0, dst)->median_us = 2500.13F;
    rb_judgement judgements[2];
    rb_error error;
    char *saved = fixture_saved(&runs[0]);
    FILE *file = fmemopen(saved, strlen(saved), "r");
    assert_true(rb_result_read(file, "saved", &runs[1], NULL, &error));
    for (size_t i = 0; i < 2; i++) {
        assert_true(rb_judge(&runs[i], &judgements[i], &error));
        assert_int_equal(judgements[i].verdict, RB_FAIL);
    }
    for (size_t i = 0; i < RB_COUNT(writers); i++) {
        char *live = rb_strdup(fixture_output(writers[i], &runs[0], &judgements[0]));
        assert_string_equal(fixture_output(writers[i], &runs[1], &judgements[1]), live);
        free(live);
    }
    for (size_t i = 0; i < 2; i++) {
        rb_judgement_free(&judgements[i]);
        rb_result_free(&runs[i]);
    }
    fclose(file);
    free(saved);
    free(runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_has_the_promised_columns),
        cmocka_unit_test(a_million_kilobytes_a_second_is_eight_gigabits_everywhere),
        cmocka_unit_test(json_is_strict_for_passing_failing_and_partial_runs),
        cmocka_unit_test(a_slow_ports_evidence_is_in_fields),
        cmocka_unit_test(checks_say_only_parts_that_sentences_know),
        cmocka_unit_test(spreads_match_sorted_figures),
        cmocka_unit_test(hostile_names_stay_text),
        cmocka_unit_test(only_failed_ports_and_hosts_are_drained_or_fail_their_case),
        cmocka_unit_test(prometheus_has_a_series_for_each_port),
        cmocka_unit_test(a_saved_run_gives_the_outputs_that_the_run_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
