/* Prints --help from the tables of kernels and options. */
#include "options.h"

enum {
    HELP_COLUMN = 30,
    LINE_WIDTH = 100
};

static void print_wrapped(FILE *out, int column, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", RB_MAX(HELP_COLUMN - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const rb_option *option)
{
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s%s%s", option->name, option->argument ? " " : "",
                      option->argument ? option->argument : "");
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "%s", option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        rb_text_add(&text, "%s %s", i ? "," : ":", option->choices[i]);
    print_wrapped(out, column, text.data);
}

void rb_print_help(FILE *out)
{
    fputs(
        "Measures an RDMA fabric pair by pair, and names the port that is at fault.\n\n"
        "Usage: mpirun ... rdmabench [TEST...] [OPTION...]   with no TEST, the acceptance run\n"
        "       mpirun ... rdmabench devices                 list ports and placement; no traffic\n"
        "       rdmabench check [OPTION...]                  this host alone, with no launcher\n"
        "       rdmabench report RESULT... [OPTION...]       one verdict from saved runs\n"
        "       rdmabench compare RESULT RESULT...           what changed between two runs, or the "
        "trend\n"
        "\nExamples:\n"
        "  mpirun --map-by ppr:1:node rdmabench --html report.html\n"
        "  mpirun -np 2 --map-by node rdmabench write_lat write_bw -a\n"
        "  mpirun --map-by ppr:1:node rdmabench -d mlx5_0 --pattern quick --min-bw 90%\n"
        "  rdmabench report run.jsonl --max-lat 2us --csv -\n"
        "\nTEST is any of:\n",
        out);
    for (const rb_kernel *kernel = rb_kernels; kernel->name; kernel++)
        print_wrapped(out, fprintf(out, "  %s", kernel->name), kernel->summary);
    for (const rb_option *option = rb_option_table; option->name; option++) {
        if (option == rb_option_table || option->group != option[-1].group)
            fprintf(out, "\n%s:\n", rb_group_titles[option->group]);
        print_option(out, option);
    }
    fputs("\nLong options take _ or -. Sizes are 1024-based; Gb/s is 10^9 bits a second.\n"
          "Exit status: 0 pass, 1 the fabric failed, 2 bad usage or nothing could start, "
          "3 incomplete.\n",
          out);
}
