/* Limits as text. Whatever is in doubt is refused: a typo must never loosen a contract. */
#include "contract.h"

#include <ctype.h>
#include <strings.h>

#define MAX_SECTIONS 1024

/* A number in this unit is `times / over` in the field's, which keeps round figures exact. */
typedef struct {
    const char *name;
    double times, over;
} unit;

static const unit rates[] = {
    {"Gb/s", 1, 1},   {"", 1, 1},         {"Gbit/s", 1, 1},
    {"Gbps", 1, 1},   {"Gb/sec", 1, 1},   {"Mb/s", 1, 1e3},
    {"Mbps", 1, 1e3}, {"Mbit/s", 1, 1e3}, {0},
};
static const unit times[] = {
    {"us", 1, 1},      {"", 1, 1},     {"usec", 1, 1}, {"\u00b5s", 1, 1},
    {"\u03bcs", 1, 1}, {"ns", 1, 1e3}, {"ms", 1e3, 1}, {0},
};
static const unit percentages[] = {{"%", 1, 1}, {"", 1, 1}, {0}};
static const unit marked_percentages[] = {{"%", 1, 1}, {0}};

/* A key has a row for each field that it can set; the unit chooses among them. */
typedef struct {
    const char *key;
    size_t offset;
    const unit *units; /* the field's own comes first */
    double most;
    const char *tests; /* part of the name of each test that it applies to */
    const char *examples;
} field;

#define AT(member) offsetof(rb_limit_set, member)
static const field fields[] = {
    {"min_bw", AT(min_bw_gbit_s), rates, 1e9, "_bw", "180, 180 Gb/s, 900 Mb/s or 90%"},
    {"min_bw", AT(min_bw_pct), marked_percentages, 100, "_bw", NULL},
    {"min_gpu_bw", AT(min_gpu_bw_gbit_s), rates, 1e9, "_bw", "180, 180 Gb/s, 900 Mb/s or 90%"},
    {"min_gpu_bw", AT(min_gpu_bw_pct), marked_percentages, 100, "_bw", NULL},
    {"max_lat", AT(max_lat_us), times, 1e9, "_lat", "2.5, 2.5 us, 900 ns or 1 ms"},
    {"max_p99", AT(max_p99_us), times, 1e9, "_lat", "5, 5 us, 900 ns or 1 ms"},
    {"bw_margin", AT(bw_margin_pct), percentages, 100, "_bw", "10 or 10%"},
    {"lat_margin", AT(lat_margin_pct), percentages, 1e9, "_lat", "30 or 30%"},
    {"max_loss", AT(max_loss_pct), percentages, 100, "", "0.1 or 0.1%"},
};

#define RB_KERNEL(name, ...) name,
#define RB_LEAD_ONLY_KERNEL RB_KERNEL
static const char *const tests[] = {
#include "rdmabench/kernels.def"
};

static double value_of(const rb_limit_set *set, const field *row)
{
    return *(const double *)((const char *)set + row->offset);
}

/* Sets one field of a key, and clears the key's others. */
static void set_key(rb_limit_set *set, const field *chosen, double value)
{
    for (size_t i = 0; i < RB_COUNT(fields); i++)
        if (!strcmp(fields[i].key, chosen->key))
            *(double *)((char *)set + fields[i].offset) = &fields[i] == chosen ? value : 0;
}

/* A NULL key stands for any. */
static bool has_key(const rb_limit_set *set, const char *key)
{
    RB_EACH (const field, row, fields, RB_COUNT(fields))
        if ((!key || !strcmp(row->key, key)) && value_of(set, row) > 0)
            return true;
    return false;
}

/* Whatever the letter case, and with '-' for '_'. */
static bool spells(const char *text, const char *name)
{
    for (; *name; text++, name++)
        if (tolower((unsigned char)*text) != *name && !(*text == '-' && *name == '_'))
            return false;
    return !*text;
}

/* The key's first row, or NULL. */
static const field *find_key(const char *key, rb_error *error)
{
    RB_AUTO rb_text known = {0};
    for (size_t i = 0; i < RB_COUNT(fields); i++) {
        if (spells(key + strspn(key, "-"), fields[i].key))
            return &fields[i];
        if (fields[i].examples)
            rb_text_add(&known, "%s%s", i ? ", " : "", fields[i].key);
    }
    rb_list_contract_keys(&known);
    rb_fail(error,
            "unknown limit \"%.60s\": the keys are %s; a title or a remark needs a # before it",
            key, known.data);
    return NULL;
}

/* Moves `row` on to the row of its key that takes the unit. */
static const unit *find_unit(const field **row, const char *name)
{
    for (const field *next = *row; next < fields + RB_COUNT(fields); next++)
        for (const unit *one = next->units; one->name; one++)
            if (!strcmp(next->key, (*row)->key) && !strcasecmp(name, one->name)) {
                *row = next;
                return one;
            }
    return NULL;
}

/* GB/s and MBps, but not GBit/s. */
static bool counts_bytes(const char *name)
{
    return *name && name[1] == 'B' && strncasecmp(name + 2, "it", 2) != 0;
}

static bool read_value(const field **row, const char *text, double *value, rb_error *error)
{
    const char *key = (*row)->key, *examples = (*row)->examples;
    char *end;
    *value = strtod(text, &end);
    bool plain = end > text && end <= text + strspn(text, RB_BLANKS RB_DIGITS "+-.eE");
    const char *name = end + strspn(end, RB_BLANKS);
    if (plain && *end == ',' && isdigit((unsigned char)end[1]))
        return rb_fail(error,
                       "%s: the comma in \"%.60s\" is ambiguous: write decimals with a point, and "
                       "thousands without a separator",
                       key, text);
    if (plain && (*row)->units == rates && counts_bytes(name))
        return rb_fail(error, "%s: a capital B in \"%.60s\" means bytes: give Gb/s (1 GB/s is 8)",
                       key, text);
    const unit *found = plain ? find_unit(row, name) : NULL;
    if (!found)
        return rb_fail(error, "%s: cannot read \"%.60s\": write the like of %s", key, text,
                       examples);
    *value = *value * found->times / found->over;
    if (!(*value > 0))
        return rb_fail(error, "%s must be above zero, not \"%.60s\"", key, text);
    return *value <= (*row)->most || rb_fail(error, "%s must be at most %.0f %s, not \"%.60s\"",
                                             key, (*row)->most, (*row)->units->name, text);
}

typedef struct {
    rb_limits *limits;
    rb_error *error;
    enum {
        AT_THE_TOP,
        UNDER_A_TEST,
        UNDER_HOSTS
    } place;
    bool begun; /* a key or a heading has been read */
} reader;

static rb_limit_rule *find_rule(const rb_limits *limits, const char *test, uint64_t size)
{
    for (size_t i = 0; i < limits->count; i++)
        if (limits->rules[i].size == size && !strcmp(limits->rules[i].test, test))
            return &limits->rules[i];
    return NULL;
}

/* Two stacked headings are refused: their author would expect the limits below to hold for both. */
static bool close_section(const rb_limits *limits, rb_error *error)
{
    const rb_limit_rule *last = limits->count ? &limits->rules[limits->count - 1] : NULL;
    return !last || has_key(&last->set, NULL) ||
           rb_fail(error, "the section for %s ends here without a limit of its own", last->test);
}

static bool read_test(const char *name, rb_limit_rule *rule, rb_error *error)
{
    RB_AUTO rb_text known = {0};
    for (size_t i = 0; i < RB_COUNT(tests); i++) {
        rb_text_add(&known, "%s%s", i ? ", " : "", tests[i]);
        if (spells(name, tests[i]))
            RB_SET(rule->test, "%s", tests[i]);
    }
    if (!*rule->test)
        rb_fail(error, "unknown test \"%.60s\": the tests are %s; for hosts, write [hosts LIST]",
                name, known.data);
    return *rule->test;
}

static bool read_heading(reader *in, char *line)
{
    rb_limits *limits = in->limits;
    rb_error *error = in->error;
    if (!close_section(limits, error) || !rb_contract_close(&limits->contract, error))
        return false;
    char *close = strrchr(line, ']'), *rest = line + 1;
    if (!close || close[1])
        return rb_fail(error,
                       "a heading is [TEST], [TEST SIZE] or [hosts LIST], on a line of its own");
    *close = '\0';
    const char *name = rb_next_word(&rest, RB_BLANKS), *size = rb_trim(rest);
    in->place = spells(name, "hosts") || spells(name, "host") ? UNDER_HOSTS : UNDER_A_TEST;
    if (in->place == UNDER_HOSTS)
        return rb_contract_open(&limits->contract, size, error);
    rb_limit_rule rule = {0};
    if (!read_test(name, &rule, error))
        return false;
    if (*size && (!rb_parse_size(size, &rule.size) || !rule.size))
        return rb_fail(error, "\"%.60s\" is not a size such as 8, 64k or 1M", size);
    if (find_rule(limits, rule.test, rule.size))
        return rb_fail(error, "[%s%s%s] is given twice", rule.test, *size ? " " : "", size);
    if (limits->count - !!find_rule(limits, "", 0) >= MAX_SECTIONS)
        return rb_fail(error, "more than the limit of %d sections", MAX_SECTIONS);
    *RB_APPEND(limits->rules, limits->count) = rule;
    return true;
}

static bool is_key(const char *key)
{
    rb_error ignored;
    return rb_is_contract_key(key) || find_key(key, &ignored);
}

/* In lower case, with '_' between its words. */
static rb_label key_of(const char *text, size_t length)
{
    rb_label key = rb_label_of("%.*s", (int)RB_MIN(length, 100U), text + strspn(text, "-"));
    key.text[RB_MIN(length - RB_MIN(length, strspn(text, "-")), 100U)] = '\0';
    for (char *at = rb_trim(key.text); *at; at++)
        *at = (char)(strchr(" -", *at) ? '_' : tolower((unsigned char)*at));
    return key;
}

/* The key ends at a separator, or else at the first blank. Returns the value. */
static char *split_row(char *line, rb_label *key)
{
    static const char separators[] = "=:,;\t";
    size_t length = strcspn(line, separators);
    *key = key_of(line, length);
    if (!is_key(key->text) && is_key(key_of(line, strcspn(line, " ")).text))
        *key = key_of(line, length = strcspn(line, " "));
    char *value = line + length + strspn(line + length, RB_BLANKS);
    value += *value && strchr(separators, *value);
    value += strspn(value, RB_BLANKS);
    /* A spreadsheet may have the unit in a cell of its own. */
    char *unit = value + strspn(value, RB_DIGITS ". ");
    if (unit > value && *unit && strchr(",;\t", *unit) && !isdigit((unsigned char)unit[1]))
        *unit = ' ';
    return value;
}

/* A first line is a title, or the names of columns, unless it could be a limit with a typo. */
static bool is_title(const char *line, const char *key)
{
    static const char *const stems[] = {"min",  "max",  "bw",  "lat_", "host", "node",
                                        "port", "link", "mtu", "pci",  "firm"};
    RB_AUTO char *copy = rb_strdup(line);
    const char *last = "", *before = "";
    size_t words = 0;
    for (char *rest = copy, *word; *(word = rb_next_word(&rest, RB_BLANKS ",;:")); words++) {
        before = last;
        last = word;
        if (words && rb_lane_gbit_s(word) > 0 && strpbrk(line, ",;:\t"))
            return false;
    }
    bool terse = words < 3 || strchr(line, ' ') == strrchr(line, ' ');
    for (size_t i = 0; terse && i < RB_COUNT(stems); i++)
        if (!strncmp(key, stems[i], strlen(stems[i])))
            return false;
    bool ends_in_a_value = strpbrk(last, RB_DIGITS) || isdigit((unsigned char)*before) ||
                           rb_lane_gbit_s(last) > 0 ||
                           strpbrk(line + strcspn(line, ",;:\t"), RB_DIGITS);
    return !is_key(key) && !strpbrk(line, "=[<>") && !ends_in_a_value;
}

static bool read_limit(reader *in, char *line)
{
    rb_limits *limits = in->limits;
    rb_error *error = in->error;
    rb_label key;
    RB_AUTO char *whole = rb_strdup(line);
    const char *text = split_row(line, &key);
    if (!in->begun && is_title(whole, key.text))
        return true;
    in->begun = true;
    if (rb_is_contract_key(key.text))
        return in->place != UNDER_A_TEST ? rb_contract_set(&limits->contract, key.text, text, error)
                                         : rb_fail(error,
                                                   "%s is no limit of a test: move it above the "
                                                   "first heading, or under [hosts LIST]",
                                                   key.text);
    const field *row = find_key(key.text, error);
    double value;
    if (!row || !read_value(&row, text, &value, error))
        return false;
    if (in->place == UNDER_HOSTS)
        return rb_fail(error,
                       "%s holds for pairs, and not for hosts: move it above the first heading, or "
                       "under a test",
                       row->key);
    rb_limit_rule *rule =
        limits->count ? &limits->rules[limits->count - 1] : RB_APPEND(limits->rules, limits->count);
    if (*rule->test && !strstr(rule->test, row->tests))
        return rb_fail(error,
                       "%s would never apply under [%s]: move it under a test that it fits, or "
                       "above the first heading",
                       row->key, rule->test);
    if (has_key(&rule->set, row->key))
        return rb_fail(error, "%s is given twice", row->key);
    set_key(&rule->set, row, value);
    return true;
}

bool rb_limits_parse(const char *text, const char *origin, rb_limits *limits, rb_error *error)
{
    *limits = (rb_limits){0};
    rb_lines lines;
    if (!rb_lines_open(&lines, text, RB_LIMITS_MAX_BYTES, origin, error))
        return false;
    reader in = {limits, error, AT_THE_TOP, false};
    bool ok = true;
    for (char *line; ok && (line = rb_lines_next(&lines));) {
        line = rb_plain_row(line);
        in.begun |= *line == '[';
        ok = !*line || (*line == '[' ? read_heading : read_limit)(&in, line);
    }
    ok = ok && close_section(limits, error) && rb_contract_close(&limits->contract, error);
    if (ok && !in.begun)
        ok = rb_fail(error, "the file sets no limit: expected lines such as min_bw = 90%%");
    if (!ok) {
        rb_lines_locate(&lines);
        rb_limits_free(limits);
    }
    rb_lines_close(&lines);
    return ok;
}

void rb_limits_free(rb_limits *limits)
{
    rb_contract_free(&limits->contract);
    free(limits->rules);
    *limits = (rb_limits){0};
}

bool rb_limits_override(rb_limits *limits, const char *key, const char *value, rb_error *error)
{
    const field *row = find_key(key, error);
    double number;
    if (!row || !read_value(&row, value, &number, error))
        return false;
    for (size_t i = 0; i < limits->count; i++)
        set_key(&limits->rules[i].set, row, 0);
    rb_limit_rule *general = find_rule(limits, "", 0);
    if (!general)
        general = RB_APPEND(limits->rules, limits->count);
    set_key(&general->set, row, number);
    return true;
}

static void write_set(rb_text *text, const rb_limit_set *set)
{
    for (size_t i = 0; i < RB_COUNT(fields); i++) {
        double value = value_of(set, &fields[i]);
        if (!(value > 0))
            continue;
        rb_label number = rb_label_of("%.15g", value);
        if (strtod(number.text, NULL) != value)
            RB_SET(number.text, "%.17g", value);
        rb_text_add(text, "%s = %s %s\n", fields[i].key, number.text, fields[i].units->name);
    }
}

char *rb_limits_text(const rb_limits *limits)
{
    rb_text text = {0};
    rb_contract_write(&limits->contract, false, &text);
    const rb_limit_rule *general = find_rule(limits, "", 0);
    if (general)
        write_set(&text, &general->set);
    for (size_t i = 0; i < limits->count; i++) {
        const rb_limit_rule *rule = &limits->rules[i];
        if (rule == general || !has_key(&rule->set, NULL))
            continue;
        rb_text_add(&text, "[%s%s%s]\n", rule->test, rule->size ? " " : "",
                    rule->size ? rb_size_text(rule->size).text : "");
        write_set(&text, &rule->set);
    }
    rb_contract_write(&limits->contract, true, &text);
    return rb_text_take(&text);
}

rb_limit_set rb_limits_for(const rb_limits *limits, const char *test, uint64_t size)
{
    const rb_limit_rule *rules[] = {find_rule(limits, "", 0), find_rule(limits, test, 0),
                                    find_rule(limits, test, size)};
    rb_limit_set set = {0};
    for (size_t rule = 0; rule < RB_COUNT(rules); rule++)
        for (size_t i = 0; rules[rule] && i < RB_COUNT(fields); i++)
            if (value_of(&rules[rule]->set, &fields[i]) > 0)
                set_key(&set, &fields[i], value_of(&rules[rule]->set, &fields[i]));
    return set;
}

rb_limit_set rb_limits_of_step(const rb_limits *limits, const rb_step *step)
{
    rb_limit_set set = rb_limits_for(limits, step->test, step->size);
    if (step->gpu && has_key(&set, "min_gpu_bw")) {
        set.min_bw_gbit_s = set.min_gpu_bw_gbit_s;
        set.min_bw_pct = set.min_gpu_bw_pct;
    }
    return set;
}
