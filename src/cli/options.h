/* The command line. One table drives parsing, help, the manual and the recorded settings. */
#pragma once

#include "rdmabench/report.h"
#include "rdmabench/run.h"

typedef enum {
    RB_MEASURE_COMMAND,
    RB_DEVICES_COMMAND,
    RB_REPORT_COMMAND,
    RB_COMPARE_COMMAND,
    RB_CHECK_COMMAND,
} rb_command;
extern const char *const rb_command_names[];

typedef enum {
    RB_CSV,
    RB_JSON,
    RB_HTML,
    RB_JUNIT,
    RB_PROMETHEUS,
    RB_DRAIN_LIST,
    RB_MATRIX,
    RB_CONTRACT,
    RB_OUTPUTS
} rb_output_kind;

enum {
    RB_MAX_OPTIONS = 160,
    RB_MAX_FILES = 1024
};

/* The values of an option that may be repeated. */
typedef struct {
    const char *items[32];
    uint32_t count;
} rb_lines_given;

typedef struct {
    rb_command command;
    const char *files[RB_MAX_FILES]; /* of report and compare */
    uint32_t file_count;
    rb_test_choice tests;
    rb_plan plan;
    rb_pass_options passes;
    rb_worker_options workers;
    rb_timeouts timeouts;
    const char *pairs, *root, *recheck, *resume, *save, *outputs[RB_OUTPUTS];
    const char *inputs[RB_INPUTS], *min_bw, *max_lat, *max_p99;
    const char *expected_hosts, *title, *ignored_value;
    rb_lines_given notes;
    uint32_t expected_ports, rails;
    bool verbose, quiet, force, dry_run, help, version, ignored;
    bool given[RB_MAX_OPTIONS]; /* by row of the table */
} rb_options;

typedef enum {
    RB_FLAG,   /* bool */
    RB_NUMBER, /* uint32_t */
    RB_BIG_NUMBER,
    RB_GPU_NUMBER, /* uint32_t; RB_NONE where it is left out, which it may be */
    RB_TIME,       /* double, in seconds */
    RB_CHOICE,     /* uint32_t */
    RB_COUNT_LIST, /* rb_sizes */
    RB_SIZE_LIST,
    RB_WORD, /* const char * */
    RB_FILE,
    RB_LINES, /* rb_lines_given */
} rb_value_type;

typedef enum {
    RB_TEST_GROUP,
    RB_QUEUE_GROUP,
    RB_PATH_GROUP,
    RB_PORT_GROUP, /* may differ among ranks */
    RB_PATTERN_GROUP,
    RB_RUN_GROUP,
    RB_VERDICT_GROUP,
    RB_OUTPUT_GROUP,
    RB_HABIT_GROUP,
    RB_ABOUT_GROUP,
} rb_option_group;
extern const char *const rb_group_titles[];

typedef struct {
    rb_option_group group;
    char letter;
    const char *name, *argument;
    rb_value_type type;
    size_t offset; /* in rb_options */
    const char *help;
    uint64_t least, most;
    const char *const *choices;
} rb_option;
extern const rb_option rb_option_table[]; /* the last has no name */
/* Both take - and _ alike. */
bool rb_same_option_name(const char *name, const char *text, size_t length);
const rb_option *rb_option_find(const char *name, size_t length);

/* Whether it sends traffic. */
static inline bool rb_measures(const rb_options *options)
{
    return options->command == RB_MEASURE_COMMAND || options->command == RB_CHECK_COMMAND;
}

/* arguments.c. The options point into `argv`. */
bool rb_options_parse(rb_options *options, int argc, char **argv, rb_error *error);
/* An option's value in a form that is the same however it was typed; the caller frees it. */
char *rb_option_value(const rb_options *options, const rb_option *option);

/* As if it had been given. `text` must last, and is NULL for a flag. */
bool rb_option_set(rb_options *options, const rb_option *option, const char *text, rb_error *error);
/* `names` are separated by commas. */
bool rb_add_tests(rb_test_choice *tests, const char *names, rb_error *error);
/* As a shell would take it again, less the word `without`. The caller frees it. */
char *rb_command_line(char **argv, const char *without);

/* perftest.c. What to do in place of "--out_json" or "-w"; NULL if perftest has no such option. */
const char *rb_perftest_advice(const char *typed);

/* validate.c: refuses what no device could make sense of. */
bool rb_is_given(const rb_options *options, const char *name);
bool rb_options_check(rb_options *options, rb_error *error);

/* help.c */
void rb_print_help(FILE *out);
