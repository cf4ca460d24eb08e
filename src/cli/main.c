/* Chooses the command. */
#include "cli.h"

int main(int argc, char **argv)
{
    rb_options options;
    rb_error error;
    bool parsed = rb_options_parse(&options, argc, argv, &error);
    bool needs_ranks =
        options.command == RB_MEASURE_COMMAND || options.command == RB_DEVICES_COMMAND;
    int rank = rb_launcher_rank();
    /* Under a launcher even bad usage goes through MPI: it is said once, and no rank is left. */
    if (needs_ranks && (parsed ? !options.help && !options.version : rank >= 0))
        return rb_measure_command(&options, argv, parsed ? NULL : error.text);
    if (parsed && options.command == RB_CHECK_COMMAND && !options.help && !options.version)
        return rb_measure_command(&options, argv, NULL);
    /* Every process of a job inherits the rank, so a script's other commands must not go by it. */
    if (parsed && options.help && rank > 0)
        return EXIT_SUCCESS;
    if (!parsed)
        return rb_refuse(&error);
    if (options.help)
        rb_print_help(stdout);
    else if (options.version)
        puts(PACKAGE_STRING);
    else
        return (options.command == RB_REPORT_COMMAND ? rb_report_command
                                                     : rb_compare_command)(&options);
    return fflush(stdout) ? RB_EXIT_USAGE : EXIT_SUCCESS;
}
