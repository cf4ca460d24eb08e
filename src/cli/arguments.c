/* Parses the command line. getopt_long takes abbreviations, which a later option could break. */
#include "options.h"

#include <strings.h>
#include <unistd.h>

static const double LONGEST_TIME_S = 366 * 86400.0;

static bool add_size(rb_sizes *sizes, uint64_t bytes, rb_error *error)
{
    for (uint32_t i = 0; i < sizes->count; i++)
        if (sizes->bytes[i] == bytes)
            return true;
    if (sizes->count == RB_MAX_SIZES)
        return rb_fail(error, "at most %d sizes", RB_MAX_SIZES);
    sizes->bytes[sizes->count++] = bytes;
    return true;
}

static bool add_range(rb_sizes *sizes, char *item, rb_error *error)
{
    size_t length = strcspn(item, ":-");
    const char *dots = strstr(item, "..");
    length = dots ? (size_t)(dots - item) : length;
    const char *last = item[length] ? item + length + (dots ? 2 : 1) : item;
    item[length] = '\0';
    uint64_t from, to;
    if (!rb_parse_size(item, &from) || !rb_parse_size(last, &to) || !from || to < from)
        return rb_fail(error, "sizes of a byte or more, such as 64k, 8,4k,1M or 2:1M");
    for (; from < to && from <= UINT64_MAX / 2; from *= 2)
        if (!add_size(sizes, from, error))
            return false;
    return add_size(sizes, to, error);
}

static bool parse_sizes(const char *text, rb_sizes *sizes, rb_error *error)
{
    RB_AUTO char *list = rb_strdup(text);
    char *rest = list;
    sizes->count = 0;
    for (char *item; (item = strsep(&rest, ","));)
        if (!add_range(sizes, item, error))
            return false;
    return true;
}

static bool parse_counts(const rb_option *option, const char *text, rb_sizes *counts,
                         rb_error *error)
{
    counts->count = 1;
    bool good = rb_parse_count(text, counts->bytes) ||
                (!text[strspn(text, RB_DIGITS ",:.-")] && parse_sizes(text, counts, error));
    RB_EACH (const uint64_t, count, counts->bytes, counts->count)
        good &= *count >= option->least && *count <= option->most;
    return good || rb_fail(error,
                           "a whole number from %" PRIu64 " to %" PRIu64
                           ", or up to %d of them, as in 1,4,16 or 1:64",
                           option->least, option->most, RB_MAX_SIZES);
}

static bool parse_choice(const rb_option *option, const char *text, uint32_t *value,
                         rb_error *error)
{
    rb_fail(error, "one of");
    for (*value = 0; option->choices[*value]; ++*value) {
        const char *name = option->choices[*value];
        if (!strcasecmp(name, text) || rb_same_option_name(name, text, strlen(text)))
            return true;
        rb_fail(error, "%s%s %s", error->text, *value ? "," : "", name);
    }
    return false;
}

static bool add_line(rb_lines_given *lines, const char *text, rb_error *error)
{
    if (lines->count == RB_COUNT(lines->items))
        return rb_fail(error, "at most %zu texts", RB_COUNT(lines->items));
    lines->items[lines->count++] = text;
    return strncmp(text, "--", 2) != 0 || rb_fail(error, "a text");
}

/* On failure the error says what the option takes. */
static bool parse_value(const rb_option *option, const char *text, void *value, rb_error *error)
{
    uint64_t number;
    switch (option->type) {
    case RB_NUMBER:
    case RB_BIG_NUMBER:
    case RB_GPU_NUMBER:
        if (!(rb_parse_count(text, &number) ||
              (!strcmp(option->argument, "BYTES") && rb_parse_size(text, &number))) ||
            number < option->least || number > option->most)
            return rb_fail(error, "a whole number from %" PRIu64 " to %" PRIu64, option->least,
                           option->most);
        if (option->type != RB_BIG_NUMBER)
            *(uint32_t *)value = (uint32_t)number;
        else
            *(uint64_t *)value = number;
        return true;
    case RB_TIME:
        return (rb_parse_time(text, 1, value) && *(double *)value >= 1e-6 &&
                *(double *)value <= LONGEST_TIME_S) ||
               rb_fail(error, "a time from 1us to a year, such as 50ms, 10 (seconds) or 2h");
    case RB_CHOICE:
        return parse_choice(option, text, value, error);
    case RB_COUNT_LIST:
        return parse_counts(option, text, value, error);
    case RB_SIZE_LIST:
        return parse_sizes(text, value, error);
    case RB_LINES:
        return add_line(value, text, error);
    default:
        *(const char **)value = text;
        /* Most likely the value was left out, and this is the next option. */
        return (*text && (*text != '-' || !text[1])) ||
               rb_fail(error, option->type == RB_FILE ? "a file's name" : "a value");
    }
}

static bool set_option(rb_options *options, const rb_option *option, const char *typed,
                       const char *text, rb_error *error)
{
    void *value = (char *)options + option->offset;
    options->given[option - rb_option_table] = true;
    if (option->type == RB_FLAG) {
        *(bool *)value = true;
        return !text || rb_fail(error, "%s takes no value", typed);
    }
    if (!text && option->type == RB_GPU_NUMBER) {
        *(uint32_t *)value = RB_NONE;
        return true;
    }
    if (!text)
        return rb_fail(error, "%s needs a value, as in '%s %s'", typed, typed, option->argument);
    return parse_value(option, text, value, error) ||
           rb_fail(error, "%s takes %s, not '%.200s'", typed, error->text, text);
}

bool rb_option_set(rb_options *options, const rb_option *option, const char *text, rb_error *error)
{
    return set_option(options, option, rb_label_of("--%s", option->name).text, text, error);
}

static bool refuse_unknown(const char *typed, rb_error *error)
{
    if (rb_perftest_advice(typed))
        return rb_fail(error, "perftest's %s is not offered: %s", typed, rb_perftest_advice(typed));
    size_t length = strlen(typed);
    for (const rb_option *option = rb_option_table; length > 4 && option->name; option++)
        if (!strncasecmp(option->name, typed + 2, length - 2))
            return rb_fail(error, "unknown option %s; options are spelt in full, as in --%s", typed,
                           option->name);
    return rb_fail(error, "unknown option %s; see 'rdmabench --help'", typed);
}

/* Each of these consumes one word, and the next if that is the value. */
static bool parse_long(rb_options *options, char ***words, rb_error *error)
{
    const char *word = *(*words)++;
    size_t length = strcspn(word, "=");
    char typed[64];
    RB_SET(typed, "%.*s", (int)length, word);
    const rb_option *option = rb_option_find(word + 2, length - 2);
    if (!option)
        return refuse_unknown(typed, error);
    const char *text = word[length] ? word + length + 1 : NULL;
    bool follows = **words && (option->type != RB_GPU_NUMBER || strspn(**words, RB_DIGITS));
    if (!text && option->type != RB_FLAG && follows)
        text = *(*words)++;
    return set_option(options, option, typed, text, error);
}

static bool parse_short(rb_options *options, char ***words, rb_error *error)
{
    for (const char *letter = *(*words)++ + 1; *letter; letter++) {
        char typed[] = {'-', *letter, '\0'};
        const rb_option *option = rb_option_table;
        while (option->name && option->letter != *letter)
            option++;
        if (!option->name)
            return refuse_unknown(typed, error);
        if (option->type != RB_FLAG)
            return set_option(options, option, typed,
                              letter[1] ? letter + 1
                              : **words ? *(*words)++
                                        : NULL,
                              error);
        set_option(options, option, typed, NULL, error);
    }
    return true;
}

static bool add_test(rb_test_choice *tests, const char *name, rb_error *error)
{
    const rb_kernel *kernel = rb_kernel_find(name);
    if (!kernel) {
        rb_fail(error, "unknown test '%.100s'; the tests are", name);
        for (kernel = rb_kernels; kernel->name; kernel++)
            rb_fail(error, "%s %s", error->text, kernel->name);
        return false;
    }
    for (uint32_t i = 0; i < tests->named_count; i++)
        if (tests->named[i] == kernel)
            return true;
    tests->named[tests->named_count++] = kernel;
    return true;
}

bool rb_add_tests(rb_test_choice *tests, const char *names, rb_error *error)
{
    RB_AUTO char *list = rb_strdup(names);
    char *rest = list;
    for (char *name; (name = strsep(&rest, ","));)
        if (!add_test(tests, name, error))
            return false;
    return true;
}

char *rb_command_line(char **argv, const char *without)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%.,:/@";
    rb_text line = {0};
    for (char **word = argv; *word; word++) {
        if (*word == without)
            continue;
        bool quoted = !**word || (*word)[strspn(*word, plain)];
        rb_text_add(&line, "%s%s", word == argv ? "" : " ", quoted ? "'" : "");
        for (const char *at = *word; *at; at++)
            rb_text_add(&line, *at == '\'' ? "'\\%c'" : "%c", *at);
        rb_text_add(&line, "%s", quoted ? "'" : "");
    }
    return rb_text_take(&line);
}

/* perftest's client names its server last. */
static bool refuse_server(char **argv, const char *word, rb_error *error)
{
    char host[RB_MAX_NAME_BYTES + 1] = "";
    if (!*word || strpbrk(word, "_,"))
        return false;
    gethostname(host, sizeof host - 1);
    rb_label hosts = rb_label_of("%s,%s", *host ? host : "localhost", word);
    RB_AUTO char *both = rb_command_line((char *[]){hosts.text, NULL}, NULL);
    RB_AUTO char *command = rb_command_line(argv, word);
    return rb_fail(error,
                   "%s. If it is a server's address: there is no server, and this starts both "
                   "ends: mpirun -np 2 -H %s %s",
                   error->text, both, command);
}

static bool take_operand(rb_options *options, char **argv, const char *word, rb_error *error)
{
    if (options->command != RB_MEASURE_COMMAND) {
        if (options->file_count == RB_COUNT(options->files))
            return rb_fail(error, "more than the limit of %d results", RB_MAX_FILES);
        options->files[options->file_count++] = word;
        return true;
    }
    uint32_t command = rb_name_index(rb_command_names, word);
    if (*word && command != RB_NONE && !options->tests.named_count) {
        options->command = (rb_command)command;
        return true;
    }
    return rb_add_tests(&options->tests, word, error) || refuse_server(argv, word, error);
}

bool rb_options_parse(rb_options *options, int argc, char **argv, rb_error *error)
{
    *options = (rb_options){.workers = {.choice = {RB_NONE, RB_NONE, RB_NONE, RB_NONE, false},
                                        .numa_node = RB_NONE,
                                        .memory.gpu = RB_NONE}};
    options->tests.options = (rb_test_options){.qp_timeout = RB_NONE,
                                               .service_level = RB_NONE,
                                               .traffic_class = RB_NONE,
                                               .tos = RB_NONE,
                                               .inline_size = RB_NONE};
    bool good = true, operands_only = false;
    for (char **words = argv + 1; good && words < argv + argc;) {
        const char *word = *words;
        if (operands_only || word[0] != '-' || !word[1]) {
            good = take_operand(options, argv, *words++, error);
        } else if (!strcmp(word, "--")) {
            operands_only = true;
            words++;
        } else {
            good = (word[1] == '-' ? parse_long : parse_short)(options, &words, error);
        }
    }
    return good && (options->help || options->version || rb_options_check(options, error));
}

char *rb_option_value(const rb_options *options, const rb_option *option)
{
    const void *value = (const char *)options + option->offset;
    const rb_sizes *sizes = value;
    const rb_lines_given *lines = value;
    rb_text text = {0};
    switch (option->type) {
    case RB_FLAG:
        return rb_strdup("yes");
    case RB_GPU_NUMBER:
    case RB_NUMBER:
        if (option->type == RB_GPU_NUMBER && *(const uint32_t *)value == RB_NONE)
            return rb_strdup("nearest");
        rb_text_add(&text, "%u", *(const uint32_t *)value);
        break;
    case RB_BIG_NUMBER:
        rb_text_add(&text, "%" PRIu64, *(const uint64_t *)value);
        break;
    case RB_TIME:
        rb_text_add(&text, "%.9gs", *(const double *)value);
        break;
    case RB_CHOICE:
        return rb_strdup(option->choices[*(const uint32_t *)value]);
    case RB_COUNT_LIST:
    case RB_SIZE_LIST:
        for (uint32_t i = 0; i < sizes->count; i++)
            rb_text_add(&text, "%s%" PRIu64, i ? "," : "", sizes->bytes[i]);
        break;
    case RB_LINES:
        for (uint32_t i = 0; i < lines->count; i++)
            rb_text_add(&text, "%s%s", i ? "\n" : "", lines->items[i]);
        break;
    default:
        return rb_strdup(*(const char *const *)value);
    }
    return rb_text_take(&text);
}
