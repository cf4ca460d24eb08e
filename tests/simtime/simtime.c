/* simtime PORTS FAULTS SEED [OPTION...]: describes a fabric, and runs rdmabench's rank 0 on it. */
#include "simtime.h"

#include "../../src/cli/cli.h"

#include <sys/resource.h>

enum {
    RAILS = 8,
    RADIX = 32 /* a switch's ports towards the hosts, and as many away from them */
};

simulated_job job;

/* Lists them in "planted". No host gets two. */
static fault *plant(uint32_t count, FILE *list)
{
    static const char *const effects[] = {"slow", "delayed", "lossy", "dead", "down", "corrupt"};
    fault *faults = rb_alloc(job.model.ports, sizeof *faults);
    uint32_t hosts = job.model.ports / RAILS;
    RB_AUTO uint32_t *order = rb_alloc(hosts, sizeof *order);
    uint64_t random = job.model.seed;
    for (uint32_t i = 0; i < hosts; i++)
        order[i] = i;
    rb_shuffle(order, hosts, &random);
    RB_EACH (const uint32_t, host, order, RB_MIN(count, hosts)) {
        uint32_t rail = rb_random_below(&random, RAILS);
        fault *what = &faults[*host * RAILS + rail];
        *what = fabric_draw_port_fault(&job.model, *host * RAILS + rail, &random);
        fprintf(list, "node%u:mlx5_%u %s %g\n", *host, rail, effects[what->effect], what->amount);
    }
    return faults;
}

static bool describe(uint32_t ports, uint32_t faults, uint64_t seed)
{
    job.model = (fabric){seed,
                         ports,
                         RAILS,
                         RADIX,
                         RADIX,
                         .pod_size = ports > 2 * RADIX * RADIX ? RADIX : 0,
                         .topology_file = true,
                         .cables = CABLES_BY_ROW,
                         .real_spread = true};
    job.described = fabric_prepare(&job.model);
    job.traffic = fabric_executor(&job.model, &job.described);
    job.is_peer = rb_alloc(ports, sizeof *job.is_peer);
    FILE *topology = fopen("topology", "w"), *planted = fopen("planted", "w");
    if (!topology || !planted)
        abort();
    fputs(job.described.inputs[RB_TOPOLOGY_INPUT].text, topology);
    job.model.port_faults = plant(faults, planted);
    return !(fclose(topology) | fclose(planted));
}

int main(int argc, char **argv)
{
    static rb_options options;
    uint64_t ports, faults, seed;
    rb_error error = {"usage: simtime PORTS FAULTS SEED [OPTION...], with a multiple of 32 ports"};
    if (argc < 4 || !rb_parse_count(argv[1], &ports) || !rb_parse_count(argv[2], &faults) ||
        !rb_parse_count(argv[3], &seed) || !ports || ports % RADIX || ports > RB_MOST_ENDPOINTS)
        return rb_refuse(&error);
    argv[3] = "simtime";
    if (!rb_options_parse(&options, argc - 3, argv + 3, &error) || !describe(ports, faults, seed))
        return rb_refuse(&error);
    job.tree = rb_tree_of(ports, options.workers.tree_width);
    double began_s = rb_now_s(), busy_s = clock_busy_s();
    int status = rb_measure_command(&options, argv + 3, NULL);
    uint32_t peers = 0;
    RB_EACH (const bool, is_peer, job.is_peer, ports)
        peers += *is_peer;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "simulated: %.1f s; rank 0: %.1f s, %ld MiB, %u MPI peers\n",
            rb_now_s() - began_s, clock_busy_s() - busy_s, usage.ru_maxrss / 1024, peers);
    return status;
}
