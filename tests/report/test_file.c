/* The result file: what is saved reads back, and what is damaged is refused. */
#include "../unit/unit.h"

#include "fixture.h"

#include <fcntl.h>
#include <unistd.h>

static rb_error error;

static bool read_bytes(const char *text, size_t length, rb_result *result, uint64_t *whole)
{
    FILE *file = length ? fmemopen((void *)text, length, "r") : tmpfile();
    bool read = rb_result_read(file, "run.jsonl", result, whole, &error);
    fclose(file);
    return read;
}

static rb_result read_text(const char *text)
{
    rb_result result;
    if (!read_bytes(text, strlen(text), &result, NULL))
        fail_msg("%s", error.text);
    return result;
}

static char *replaced(const char *text, const char *old, const char *fresh)
{
    rb_text out = {0};
    assert_contains(text, old);
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        rb_text_add(&out, "%.*s%s", (int)(at - text), text, fresh);
    rb_text_add(&out, "%s", text);
    return rb_text_take(&out);
}

static void a_file_that_has_changed_gets_no_checksum(void **state)
{
    (void)state;
    char path[] = "checksum.XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, "abc", 3), 3);
    rb_result result = {.file = path, .file_stamp = rb_file_stamp(fd)};
    rb_label before = rb_result_checksum(&result);
    assert_int_equal(write(fd, "d", 1), 1);
    rb_label after = rb_result_checksum(&result);
    close(fd);
    unlink(path);
    assert_string_equal(before.text,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_equal(after.text, "");
}

/* Has one of everything that a file can hold. */
static rb_result full_run(void)
{
    rb_result result = fixture_run(4, 1);
    *RB_APPEND(result.settings, result.setting_count) =
        (rb_setting){rb_strdup("size"), rb_strdup("8")};
    rb_found_port idle = rb_endpoint_at(&result.cluster, 3).found;
    idle.port.number = 2;
    idle.port.link_gbit_s = 56.25F * 64 / 66;
    rb_cluster_add_port(&result.cluster, 3, 0, &idle);
    rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "topology.conf",
                        "# \"[1,2]\" \\\nSwitchName=s0 Nodes=node[0-3]\n");
    result.steps[0].histogram[42] = 30000;
    fixture_round(&result, 1, RB_RETEST, 0);
    fixture_cell(&result, 0, 1, 0.0197)->samples = 5000000000;
    rb_result_add_cell(&result, rb_cell_blank((rb_pair){2, 3}, RB_TIMEOUT), NULL, "nothing came");
    rb_note *note = rb_result_add_note(&result, RB_NOTE_COUNTER, 2, FIXTURE_START_MS, "it rose");
    note->value = UINT64_MAX;
    RB_SET(note->name, "symbol_error");
    return result;
}

static void assert_saves_as(rb_result result, const char *text)
{
    char *again = fixture_saved(&result);
    assert_string_equal(again, text);
    free(again);
    rb_result_free(&result);
}

static void a_result_reads_back_bit_for_bit(void **saved)
{
    rb_result run = full_run(), back = read_text(*saved);
    for (uint32_t i = 0; i < run.step_count; i++) {
        assert_int_equal(back.steps[i].cell_count, run.steps[i].cell_count);
        for (size_t j = 0; j < run.steps[i].cell_count; j++)
            assert_memory_equal(&back.steps[i].loose[j], &run.steps[i].loose[j],
                                offsetof(rb_cell, off_cpu_pct) + sizeof(float));
    }
    assert_true(back.cluster.ports[4].info.link_gbit_s == run.cluster.ports[4].info.link_gbit_s);
    assert_int_equal(back.cluster.ports[3].info.guid, 0xfedcba9876543203);
    assert_int_equal(back.notes[0].value, UINT64_MAX);
    assert_int_equal(back.steps[0].histogram[42], 30000);
    assert_string_equal(back.inputs[RB_TOPOLOGY_INPUT].text, run.inputs[RB_TOPOLOGY_INPUT].text);
    rb_result_free(&run);
    assert_saves_as(back, *saved);
}

static void figures_of_every_magnitude_read_back(void **state)
{
    (void)state;
    rb_result run = fixture_hosts(2, 1);
    uint64_t seed = 1;
    fixture_round(&run, fixture_step(&run, "write_lat", RB_LATENCY, 8), RB_SWEEP, 0);
    for (int i = 0; i < 5000; i++)
        fixture_cell(&run, 0, 1, pow(10, rb_random_below(&seed, 1800000) / 1e5 - 8));
    char *text = fixture_saved(&run);
    rb_result back = read_text(text);
    for (int i = 0; i < 5000; i++)
        assert_true(back.steps[0].loose[i].median_us == run.steps[0].loose[i].median_us);
    rb_result_free(&run);
    rb_result_free(&back);
    free(text);
}

static void a_file_cut_at_any_byte_keeps_its_whole_records(void **saved)
{
    const char *text = *saved;
    size_t length = strlen(text), records = 0, end = 0;
    for (size_t cut = 0; cut <= length; cut++) {
        records += text[cut] == '\n';
        if (text[cut] == '\n' || (cut && text[cut - 1] == '\n'))
            end = cut;
        rb_result result;
        uint64_t whole;
        assert_int_equal(read_bytes(text, cut, &result, &whole), records > 0);
        if (!records) {
            assert_contains(error.text, "header");
            continue;
        }
        bool ended = cut >= length - 1;
        assert_int_equal(1 + result.round_count + result.note_count + ended, records);
        assert_int_equal(result.ending, ended ? RB_FINISHED : RB_CUT_SHORT);
        assert_int_equal(whole, end);
        rb_result_free(&result);
    }
}

static void damage_is_refused_with_its_line_and_cause(void **saved)
{
    static const char *const cases[][3] = {
        {"\"format\":1", "\"format\":2",
         "format 2, and rdmabench " PACKAGE_VERSION " reads up to format 1"},
        {"{\"record\":\"rdmabench\"", "test,size", "line 1: this is not a result file"},
        {"\"rank_count\":4", "\"rank_count\":6", "6 ranks on 5 endpoints"},
        {"\"rank\":2", "\"rank\":1", "endpoints[2]: 'rank'"},
        {"\"host_index\":2", "\"host_index\":5", "endpoints[2]: 'host_index'"},
        {"\"host_index\":2", "\"host_index\":4", "'host_index' skips"},
        {"\"machine\":1", "\"machine\":-1", "endpoints[1]: 'machine'"},
        {"\"speaker\":1", "\"speaker\":2", "endpoints[1]: 'speaker'"},
        {"\"rail\":0", "\"rail\":1024", "'rail'"},
        {"\"EDR\"", "\"EDREDREDR\"", "'speed'"},
        {"\"latency\"", "\"jitter\"", "steps[0]: 'kind'"},
        {"\"step\":1", "\"step\":2", "line 5: 'step' is 2"},
        {"\"step\":1", "\"step\":1,,", "line 5: not a JSON object"},
        {"\"step\":1", "\"step\":1,\"step\":1", "line 5: not a JSON object: duplicate object key"},
        {"\"EDR\"", "\"E\\u0000R\"", "line 1: not a JSON object: a string holds a NUL"},
        {"\"EDR\"", "\"E\xffR\"", "line 1: not a JSON object"},
        {"\"step\":1", "\"step\":\x1b[2J", "line 5: not a JSON object"},
        {"\"step\":1", "\"step\":1}{\"step\":1", "line 5: not a JSON object"},
        {"\"step\":1", "\"step\":1e999", "line 5: 'step' has a value"},
        {"[\"ok\",\"timeout\"]", "[null,\"timeout\"]", "'status' of cell 0"},
        {"\"src\":[0,2]", "\"src\":[0,4]", "'src' of cell 1"},
        {"\"src\":[0,2]", "\"src\":[0,1.5]", "'src' of cell 1"},
        {"\"src\":[0,2]", "\"src\":[0,3]", "with itself"},
        {"\"src\":[0,2]", "\"src\":[0,\"2\"]", "'src' must hold numbers"},
        {"\"src\":[0,2]", "\"src\":[0,02]", "not a JSON object"},
        {"\"src\":[0,2]", "\"src\":[0]", "'dst' has 2 values for 1"},
        {"\"timeout\"", "\"late\"", "'status' of cell 1"},
        {"\"setup\":0", "\"setup\":1", "'setup' of cell 0"},
        {"\"detail\":[null,0]", "\"detail\":[null,1]", "'detail' of cell 1"},
        {"\"median_us\":1.5", "\"median_us\":-1.5", "'median_us'"},
        {"[0.0197,", "[1e999,", "'gbit_s'"},
        {"\"first_bin\":42", "\"first_bin\":144", "histogram"},
        {"\"endpoint\":2", "\"endpoint\":5", "'endpoint'"},
        {"\"record\":\"note\"", "\"record\":\"rdmabench\"", "a second run"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        char *text = replaced(*saved, cases[i][0], cases[i][1]);
        rb_result result;
        if (read_bytes(text, strlen(text), &result, NULL))
            fail_msg("%s was accepted", cases[i][1]);
        assert_contains(error.text, cases[i][2]);
        assert_null(strpbrk(error.text, "\x1b\xff\n"));
        free(text);
    }
}

static void endless_nesting_is_refused(void **saved)
{
    static char brackets[1 << 20] = "\"step\":";
    memset(brackets + strlen(brackets), '[', sizeof brackets - strlen(brackets) - 1);
    char *text = replaced(*saved, "\"step\":1", brackets);
    rb_result result;
    assert_false(read_bytes(text, strlen(text), &result, NULL));
    assert_contains(error.text, "line 5: not a JSON object: it is nested too deeply");
    free(text);
}

static void harmless_changes_read_like_the_clean_file(void **saved)
{
    static const char *const cases[][2] = {
        {"\n", "\r\n"},
        {"\n", "\n\n \t\n"},
        {"{\"record\":\"rdmabench\"", "\xef\xbb\xbf{\"record\":\"rdmabench\""},
        {"[0,2]", "[ 0 ,\t2e0 ]"},
        {"\"cells\":{", "\"new\":[[1],{}],\"cells\":{\"newer\":[1,2,3],"},
        {"\n", "\n{\"record\":\"weather\"}\n"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        char *text = replaced(*saved, cases[i][0], cases[i][1]);
        assert_saves_as(read_text(text), *saved);
        free(text);
    }
}

static void names_that_are_not_utf8_are_saved(void **state)
{
    (void)state;
    rb_result run = fixture_run(2, 1);
    RB_SET(run.cluster.hosts[0].name, "n\xff\xc3\xa9\x1b\xed\xa0\x80\xe2\x82");
    char *text = fixture_saved(&run);
    rb_result back = read_text(text);
    assert_string_equal(back.cluster.hosts[0].name, "n?\xc3\xa9\x1b?????");
    rb_result_free(&run);
    assert_saves_as(back, text);
    free(text);
}

static void a_resumed_run_appends_and_cancels_the_ending(void **saved)
{
    rb_result run = read_text(*saved);
    FILE *file = tmpfile();
    fwrite(*saved, 1, strlen(*saved) - 1, file);
    fflush(file);
    rb_saver *saver = rb_saver_new(fileno(file), "run.jsonl", &run, true);
    run.ending = RB_CUT_SHORT;
    fixture_sweep(&run, 0, 1, 2);
    run.steps[0].histogram[42]++;
    assert_true(rb_saver_update(saver, &error));
    char *text = fixture_contents(file), *expected = fixture_saved(&run);
    assert_saves_as(read_text(text), expected);
    rb_saver_free(saver);
    rb_result_free(&run);
    free(text);
    free(expected);
}

/* 4,950 cells a pass: the 22nd pass begins by forgetting all but the third. */
static void a_long_soak_reads_back_as_the_run_remembers_it(void **state)
{
    (void)state;
    rb_result run = fixture_hosts(100, 1);
    FILE *file = tmpfile();
    fixture_step(&run, "write_lat", RB_LATENCY, 8);
    run.ending = RB_CUT_SHORT;
    rb_saver *saver = rb_saver_new(fileno(file), "run.jsonl", &run, false);
    for (uint32_t pass = 0; pass < 23; pass++) {
        rb_result_fold(&run, pass);
        fixture_sweep(&run, 0, pass, pass == 2 ? 9 : 2);
        assert_true(rb_saver_update(saver, &error));
    }
    char *text = fixture_contents(file);
    rb_result back = read_text(text);
    assert_contains(text, "\"pass\":10,");
    assert_int_equal(back.steps[0].cell_count, 3 * 4950);
    assert_near(back.steps[0].loose[0].median_us, 9, 0);
    char *rows = rb_strdup(fixture_output(rb_write_csv, &run, NULL));
    assert_true(!strcmp(rows, fixture_output(rb_write_csv, &back, NULL)));
    free(rows);
    rb_saver_free(saver);
    rb_result_free(&run);
    rb_result_free(&back);
    free(text);
}

static void a_full_disk_is_reported(void **state)
{
    (void)state;
    int fd = open("/dev/full", O_WRONLY);
    if (fd < 0)
        skip();
    rb_result run = fixture_run(2, 1);
    rb_saver *saver = rb_saver_new(fd, "run.jsonl", &run, false);
    assert_false(rb_saver_update(saver, &error));
    assert_string_equal(error.text, "cannot write run.jsonl: No space left on device");
    assert_false(rb_saver_update(saver, &error));
    rb_saver_free(saver);
    rb_result_free(&run);
    close(fd);
}

/* The sample never changes: it stands for the files that users already have. */
static void the_format_1_sample_opens_whole(void **saved)
{
    rb_text path = {0};
    const char *top = getenv("top_srcdir");
    rb_text_add(&path, "%s/tests/report/samples/format-1.jsonl", top ? top : ".");
    FILE *file = fopen(path.data, "r");
    assert_non_null(file);
    char *text = fixture_contents(file);
    assert_saves_as(read_text(text), *saved);
    free(text);
    free(path.data);
}

static int save_full_run(void **saved)
{
    rb_result run = full_run();
    *saved = fixture_saved(&run);
    rb_result_free(&run);
    return 0;
}

static int free_saved(void **saved)
{
    free(*saved);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_has_changed_gets_no_checksum),
        cmocka_unit_test(a_result_reads_back_bit_for_bit),
        cmocka_unit_test(figures_of_every_magnitude_read_back),
        cmocka_unit_test(a_file_cut_at_any_byte_keeps_its_whole_records),
        cmocka_unit_test(damage_is_refused_with_its_line_and_cause),
        cmocka_unit_test(endless_nesting_is_refused),
        cmocka_unit_test(harmless_changes_read_like_the_clean_file),
        cmocka_unit_test(names_that_are_not_utf8_are_saved),
        cmocka_unit_test(a_resumed_run_appends_and_cancels_the_ending),
        cmocka_unit_test(a_long_soak_reads_back_as_the_run_remembers_it),
        cmocka_unit_test(a_full_disk_is_reported),
        cmocka_unit_test(the_format_1_sample_opens_whole),
    };
    return cmocka_run_group_tests(tests, save_full_run, free_saved);
}
