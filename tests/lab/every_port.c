/* The program with a worker thread for each port that has no rank, which no option asks for. */
#include "../../src/cli/cli.h"

int main(int argc, char **argv)
{
    rb_options options;
    rb_error error;
    if (!rb_options_parse(&options, argc, argv, &error))
        return rb_refuse(&error);
    options.workers.every_port = true;
    return rb_measure_command(&options, argv, NULL);
}
