/* Writes the result file of a made-up two-tier fabric, for testing what reads such files. */
#include "model.h"

#include "rdmabench/report.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_PORTS = 4096
};

static const struct {
    const char *name;
    fault what;
} faults[] = {
    {"slow-port", {AT_PORT, SLOW, .amount = 0.52, .direction = RB_INBOUND}},
    {"delayed-port", {AT_PORT, DELAYED, .amount = 5}},
    {"lossy-port", {AT_PORT, LOSSY, .amount = 0.9}},
    {"dead-port", {.place = AT_PORT, .effect = BLACK_HOLE}},
    {"down-port", {.place = AT_PORT, .effect = DOWN}},
    {"slow-switch", {AT_SWITCH, SLOW, .amount = 0.3}},
    {"slow-uplinks", {AT_UPLINKS, SLOW, .amount = 0.3}},
};

static bool add_fault(fabric *model, const char *name)
{
    for (size_t i = 0; i < RB_COUNT(faults); i++) {
        if (!strcmp(faults[i].name, name)) {
            fault *what = &model->faults[model->fault_count++];
            *what = faults[i].what;
            what->a = (what->place == AT_PORT ? 17 % model->ports : 1 % fabric_leaves(model));
            return true;
        }
    }
    return false;
}

static int usage(void)
{
    fprintf(stderr,
            "usage: synthesize PORTS [FAULT] > FILE\nPORTS is 2 to %d. FAULT is in node17 "
            "or leaf1, and is one of:",
            MOST_PORTS);
    for (size_t i = 0; i < RB_COUNT(faults); i++)
        fprintf(stderr, " %s", faults[i].name);
    fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv)
{
    uint64_t ports;
    if (argc < 2 || argc > 3 || !rb_parse_count(argv[1], &ports) || ports < 2 || ports > MOST_PORTS)
        return usage();
    fabric model = {.seed = 1, .ports = (uint32_t)ports, .topology_file = true, .noise = 0.01};
    model.leaf_size = model.uplinks = ports <= 64 ? 8 : 32;
    if (argc == 3 && !add_fault(&model, argv[2]))
        return usage();
    rb_result result = fabric_prepare(&model);
    fabric_run(&model, &result);
    rb_error error;
    rb_saver *saver = rb_saver_new(STDOUT_FILENO, "standard output", &result, false);
    bool saved = rb_saver_update(saver, &error);
    if (!saved)
        fprintf(stderr, "synthesize: %s\n", error.text);
    rb_saver_free(saver);
    rb_result_free(&result);
    return !saved;
}
