/*
 * Makes the man page, the reference pages and the completion from the program's own tables.
 * usage: fill man|markdown|bash <TEMPLATE. A line such as @TESTS@ or @OPTIONS@ becomes that table.
 */
#include "../../src/cli/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool opens_group(const rb_option *option)
{
    return option == rb_option_table || option->group != option[-1].group;
}

/* The help as a sentence, with the values that the option takes. The caller frees it. */
static char *describe(const rb_option *option)
{
    rb_text text = {0};
    rb_text_add(&text, "%s", option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        rb_text_add(&text, "%s %s", i ? "," : "; one of", option->choices[i]);
    if (option->type == RB_NUMBER)
        rb_text_add(&text, "; from %" PRIu64 " to %" PRIu64, option->least, option->most);
    return rb_text_take(&text);
}

/* A minus of an option must stay one that can be pasted. */
static void put_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '^'  ? "\\(ha"
                                             : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void man_test(const rb_kernel *kernel)
{
    put_roff(".TP\n.B ", kernel->name, "\n");
    put_roff("\\&", kernel->summary, "\n");
}

static void man_option(const rb_option *option)
{
    if (opens_group(option))
        put_roff(".SS ", rb_group_titles[option->group], "\n");
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    put_roff("\\fB\\-\\-", option->name, "\\fR");
    if (option->argument)
        put_roff(" \\fI", option->argument, "\\fR");
    char *text = describe(option);
    put_roff("\n\\&", text, "\n");
    free(text);
}

static void put_last_cell(const char *text)
{
    for (; *text; text++)
        printf("%s%c", strchr("|*<\\", *text) ? "\\" : "", *text);
    puts(" |");
}

static void markdown_test(const rb_kernel *kernel)
{
    printf("| `%s` | ", kernel->name);
    put_last_cell(kernel->summary);
}

static void markdown_option(const rb_option *option)
{
    if (opens_group(option))
        printf("\n### %s\n\n| Option | Meaning |\n|---|---|\n", rb_group_titles[option->group]);
    fputs("| ", stdout);
    if (option->letter)
        printf("`-%c`, ", option->letter);
    printf("`--%s%s%s` | ", option->name, option->argument ? " " : "",
           option->argument ? option->argument : "");
    char *text = describe(option);
    put_last_cell(text);
    free(text);
}

static void bash_test(const rb_kernel *kernel)
{
    printf("        %s\n", kernel->name);
}

static void put_bash_row(const char *dashes, const char *name, const rb_option *option)
{
    printf("        [%s%s]='%s", dashes, name,
           option->type == RB_FLAG || option->type == RB_GPU_NUMBER ? "flag"
           : option->type == RB_FILE                                ? "file"
           : option->type == RB_CHOICE                              ? "choice"
                                                                    : option->argument);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        printf(" %s", option->choices[i]);
    puts("'");
}

static void bash_option(const rb_option *option)
{
    if (option->letter)
        put_bash_row("-", (char[]){option->letter, '\0'}, option);
    put_bash_row("--", option->name, option);
}

static void markdown_checks(void)
{
    static const char *const severities[] = {"fails", "warns", "fails in a soak, else warns"};
    RB_EACH (const rb_check, check, rb_checks, RB_CHECKS) {
        printf("| `%s` | `%s` | %s | ", check->name, check->kind, severities[check->severity]);
        put_last_cell(check->remedy);
    }
}

static void put_threshold(const char *name, const char *value, const char *unit, const char *reason)
{
    printf("| `%s` | %s %s | ", name, value, unit);
    put_last_cell(reason);
}

static void markdown_thresholds(void)
{
#define TOPIC(title) printf("\n### %s\n\n| Name | Value | Reason |\n|---|---|---|\n", title);
#define FIGURE(name, value, unit, reason) put_threshold(#name, #value, unit, reason);
#define COUNT FIGURE
#include "rdmabench/thresholds.def"
}

static const struct format {
    const char *name;
    void (*test)(const rb_kernel *kernel);
    void (*option)(const rb_option *option);
} formats[] = {{"man", man_test, man_option},
               {"markdown", markdown_test, markdown_option},
               {"bash", bash_test, bash_option}};

static void fill(const struct format *format)
{
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        if (strstr(line, "@TESTS@"))
            for (const rb_kernel *kernel = rb_kernels; kernel->name; kernel++)
                format->test(kernel);
        else if (strstr(line, "@OPTIONS@"))
            for (const rb_option *option = rb_option_table; option->name; option++)
                format->option(option);
        else if (strstr(line, "@CHECKS@"))
            markdown_checks();
        else if (strstr(line, "@THRESHOLDS@"))
            markdown_thresholds();
        else
            fputs(line, stdout);
    }
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < RB_COUNT(formats); i++) {
        if (!strcmp(argv[1], formats[i].name)) {
            fill(&formats[i]);
            return fflush(stdout) || ferror(stdin) ? EXIT_FAILURE : EXIT_SUCCESS;
        }
    }
    fputs("usage: fill man|markdown|bash <TEMPLATE\n", stderr);
    return EXIT_FAILURE;
}
