/* Encodings and host lists. */
#include "inputs.h"

#include "rdmabench/judge.h"

#include <unistd.h>

typedef struct {
    const char *data;
    size_t size;
} bytes;
#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

static void utf8_and_marked_utf16_read_alike(void **state)
{
    (void)state;
    const bytes forms[] = {
        BYTES("1\xc2\xb5\nx\n"),
        BYTES("\xef\xbb\xbf\x31\xc2\xb5\r\nx\r\n"),
        BYTES("1\xc2\xb5\r\xef\xbb\xbfx\r\x1a"),
        BYTES("\xff\xfe\x31\0\xb5\0\r\0\n\0x\0\n\0"),
        BYTES("\xfe\xff\0\x31\0\xb5\0\n\0x\0\n"),
    };
    rb_error error;
    for (size_t i = 0; i < RB_COUNT(forms); i++) {
        char *text = rb_decode_text(forms[i].data, forms[i].size, "f", &error);
        assert_non_null(text);
        assert_string_equal(text, "1\xc2\xb5\nx\n");
        free(text);
    }
    char *astral = rb_decode_text("\xff\xfe\x3d\xd8\x00\xde", 6, "f", &error);
    assert_string_equal(astral, "\xf0\x9f\x98\x80");
    free(astral);
}

static char *decoded(const char *text)
{
    rb_error error;
    char *same = rb_decode_text(text, strlen(text), "f", &error);
    assert_non_null(same);
    assert_string_equal(same, text);
    return same;
}

static void latin1_does_no_harm_in_a_comment_or_a_switch_name(void **state)
{
    (void)state;
    static const char *const files[] = {
        "# Z\xfcrich\nSwitchName=B\xfcro Nodes=a\nSwitchName=top Switches=B\xfcro\n",
        "# Z\xfcrich\nSwitch 8 \"S-1\" # \"B\xfcro\"\n[1] \"H-2\"[1](2) # \"a mlx5_0\"\n",
#ifdef HAVE_LIBYAML
        "# Z\xfcrich\n- topology: t\n  tree:\n    switches:\n    - switch: B\xfcro\n      nodes: a",
#endif
    };
    for (size_t i = 0; i < RB_COUNT(files); i++) {
        rb_error error;
        rb_topology topology;
        char *text = decoded(files[i]);
        assert_true(rb_topology_parse(text, "f", &topology, &error));
        assert_string_equal(topology.switches[0].name, "B?ro");
        assert_string_equal(topology.attachments[0].host, "a");
        rb_topology_free(&topology);
        free(text);
    }
}

static void latin1_that_matters_is_refused_with_the_fix(void **state)
{
    (void)state;
    static const refusal topologies[] = {
        {"SwitchName=s Nodes=a,\xa0n[1-2]", "f:1: \"?n1\" is not a host name"},
        {"SwitchName=B\xfcro Nodes=a\nSwitchName=B\xe4ro Nodes=b", "f:2: B?ro is defined twice"},
#ifdef HAVE_LIBYAML
        {"- topology: t\n  flat: true\n# \xc2\x92", "f:3: bad YAML: control characters"},
#endif
    };
    rb_error error;
    for (size_t i = 0; i < RB_COUNT(topologies); i++) {
        rb_topology topology;
        assert_refused(rb_topology_parse(topologies[i].text, "f", &topology, &error), &error,
                       topologies[i]);
        assert_contains(error.text, " as UTF-8");
    }
    rb_limits limits;
    const refusal micro = {"min_bw = 1\nmax_lat = 2\xb5s", "f:2: max_lat: cannot read \"2?s\""};
    assert_refused(rb_limits_parse(micro.text, "f", &limits, &error), &error, micro);
    assert_contains(error.text, "not UTF-8, read as '?': save it as UTF-8");
}

#define UNMARKED                                                                  \
    "f:1: a NUL or another control character: this is not a text file, or it is " \
    "UTF-16 without a byte order mark: save it as UTF-8"

static void what_is_not_text_is_refused(void **state)
{
    (void)state;
    const struct {
        bytes input;
        const char *message;
    } cases[] = {
        {BYTES("min_bw = 1\nmax_lat = 2\0 ns"), "f:2: a NUL"},
        {BYTES("\x1b[1mSwitch"), "f:1: a terminal's colour codes"},
        {BYTES("a\rb\r\n\x1a\n"), "f:3: a NUL or another control character"},
        {BYTES("\xff\xfex\0y"), "f:1: a broken UTF-16 character"},
        {BYTES("\xff\xfe\r\0\n\0\x3d\xd8x\0"), "f:2: a broken UTF-16 character"},
        {BYTES("1\0\n\0"), UNMARKED},
        {BYTES("\0\x31\0\n"), UNMARKED},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        rb_error error;
        char *text = rb_decode_text(cases[i].input.data, cases[i].input.size, "f", &error);
        assert_refused(text, &error, (refusal){cases[i].input.data, cases[i].message});
    }
}

static void files_are_read_up_to_their_limit(void **state)
{
    (void)state;
    char path[] = "textfile-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, "abc\r\n", 5), 5);
    close(fd);
    rb_error error;
    char *fits = rb_read_text_file(path, 5, &error), *over = rb_read_text_file(path, 4, &error);
    unlink(path);
    assert_string_equal(fits, "abc\n");
    assert_null(over);
    assert_contains(error.text, "larger than the limit of 4 B");
    assert_null(rb_read_text_file(path, 5, &error));
    assert_contains(error.text, "cannot open");
    assert_null(rb_read_text_file(".", 5, &error));
    assert_contains(error.text, "cannot read .");
    free(fits);
}

static void host_lists_expand(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"node[01-03,7],login", "node01 node02 node03 node7 login "},
        {"n[8-10]", "n8 n9 n10 "},
        {"n[099-100]-ib", "n099-ib n100-ib "},
        {"r[1-2]n[1, 3]", "r1n1 r1n3 r2n1 r2n3 "},
        {" a, b\tc,,", "a b c "},
        {"", ""},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        rb_strings names = {0};
        rb_text joined = {0};
        rb_error error;
        assert_true(rb_hostlist_expand(cases[i][0], &names, &error));
        for (size_t name = 0; name < names.count; name++)
            rb_text_add(&joined, "%s ", names.items[name]);
        assert_string_equal(joined.data ? joined.data : "", cases[i][1]);
        free(joined.data);
        rb_strings_free(&names);
    }
}

static void bad_host_lists_are_refused(void **state)
{
    (void)state;
    char long_name[RB_MAX_NAME_BYTES + 2] = {0};
    memset(long_name, 'n', RB_MAX_NAME_BYTES + 1);
    const refusal cases[] = {
        {"n[1-3", "never closed"},
        {"n1-3]", "cannot hold ']'"},
        {"a;b", "cannot hold ';'"},
        {"n[3-1]", "runs backwards"},
        {"n[]", "numbers and ranges"},
        {"n[1,]", "numbers and ranges"},
        {"n[a-c]", "numbers and ranges"},
        {"n[[1]]", "numbers and ranges"},
        {"n[99999999999999999999]", "numbers and ranges"},
        {"n[0-999999999999]", "limit of 262144 names"},
        {"[0-9999][0-9999][0-9999]", "limit of 262144 names"},
        {long_name, "longer than 255"},
    };
    for (size_t i = 0; i < RB_COUNT(cases); i++) {
        rb_strings names = {0};
        rb_error error;
        assert_false(rb_hostlist_expand(cases[i].text, &names, &error));
        assert_contains(error.text, cases[i].message);
        rb_strings_free(&names);
    }
}

static void a_short_name_matches_its_long_one(void **state)
{
    (void)state;
    assert_true(rb_same_host("Node1", "node1.example.org"));
    assert_true(rb_same_host("node1.EXAMPLE.org", "node1.example.org"));
    assert_false(rb_same_host("node1", "node10"));
    assert_false(rb_same_host("node1.east", "node1.west"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_and_marked_utf16_read_alike),
        cmocka_unit_test(latin1_does_no_harm_in_a_comment_or_a_switch_name),
        cmocka_unit_test(latin1_that_matters_is_refused_with_the_fix),
        cmocka_unit_test(what_is_not_text_is_refused),
        cmocka_unit_test(files_are_read_up_to_their_limit),
        cmocka_unit_test(host_lists_expand),
        cmocka_unit_test(bad_host_lists_are_refused),
        cmocka_unit_test(a_short_name_matches_its_long_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
