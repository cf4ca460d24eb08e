/*
 * The load phases: hosts stream with their neighbours on all ports, and then several to one port.
 */
#include "pattern.h"

enum {
    SENDERS = 8,
    WORKERS_A_CORE = 8, /* more than that wait too long for their turns */
};

typedef struct {
    rb_rounds *rounds;
    const rb_cluster *cluster;
    uint32_t *load; /* by machine: its workers in the round */
} laying;

static void end_round(laying *work)
{
    rb_end_round(work->rounds);
    memset(work->load, 0, work->cluster->host_count * sizeof *work->load);
}

/* Its flows stay in one round, which is a new one where hosts share a machine that is full. */
static void lay_group(laying *work, const rb_pair *pairs, uint32_t count)
{
    const rb_cluster *cluster = work->cluster;
    RB_EACH (const rb_pair, pair, pairs, count) {
        const rb_host *host = &cluster->hosts[cluster->workers[pair->src].host];
        if (pair == pairs && host->machine_cores &&
            work->load[host->machine] >= WORKERS_A_CORE * host->machine_cores)
            end_round(work);
        work->load[host->machine]++;
        work->load[cluster->hosts[cluster->workers[pair->dst].host].machine]++;
        rb_lay_pair(work->rounds, *pair);
    }
}

typedef struct {
    uint64_t key;
    uint32_t item;
} place;

static int by_key(const void *left, const void *right)
{
    const place *a = left, *b = right;
    return a->key != b->key ? rb_by_value(&b->key, &a->key)
                            : (a->item > b->item) - (a->item < b->item);
}

/*
 * Hosts that follow each other mostly share their leaves, where no other flow competes. Each meets
 * the one before it, the one after it, and one two places away.
 */
static void lay_out_hosts(laying *work)
{
    const rb_plan *plan = work->rounds->plan;
    rb_host_ports lists = rb_host_ports_open(work->cluster);
    RB_AUTO place *line = rb_alloc(work->cluster->host_count, sizeof *line);
    RB_AUTO rb_pair *pairs = rb_alloc(work->cluster->driven_count, sizeof *pairs);
    RB_AUTO bool *among = plan->past ? rb_find_rechecked_hosts(work->rounds) : NULL;
    uint32_t hosts = 0;
    for (uint32_t host = 0; host < work->cluster->host_count; host++)
        if (!among || among[host])
            line[hosts++] = (place){rb_host_build(&lists, host), host};
    qsort(line, hosts, sizeof *line, by_key);
    for (uint32_t round = 0; round < 3; round++) {
        uint32_t distance = round == 2 ? 2 : 1;
        for (uint32_t i = 0; i + distance < hosts; i++) {
            /* After a repair each meets one, and the retest adds others where it falls short. */
            bool spared =
                plan->rechecked_load == RB_HOST_LOAD && round && (round == 2 || i + 2 < hosts);
            if (i / distance % 2 == round % 2 && !spared)
                lay_group(work, pairs,
                          rb_pair_hosts(&lists, line[i].item, line[i + distance].item,
                                        plan->rails_within, pairs));
        }
        end_round(work);
    }
    rb_host_ports_close(&lists);
}

/* Rail after rail, a port is the target of those that follow it. */
static void lay_out_incasts(laying *work, const uint32_t *island_of)
{
    const rb_cluster *cluster = work->cluster;
    RB_AUTO place *line = rb_alloc(cluster->driven_count, sizeof *line);
    uint32_t count = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count)
        if (port->info.active)
            line[count++] = (place){~((uint64_t)island_of[port->worker] << 40 |
                                      (uint64_t)port->rail << 24 | port->host),
                                    port->worker};
    qsort(line, count, sizeof *line, by_key);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        rb_pair pairs[SENDERS];
        uint32_t senders = 0;
        for (end++;
             end < count && senders < SENDERS && line[end].key >> 40 == line[first].key >> 40;
             end++)
            if (!rb_on_one_host(cluster, line[end].item, line[first].item))
                pairs[senders++] = (rb_pair){line[end].item, line[first].item};
        lay_group(work, pairs, senders > 1 ? senders : 0);
    }
    end_round(work);
}

void rb_lay_out_load(rb_rounds *rounds, const uint32_t *island_of)
{
    const rb_cluster *cluster = &rounds->result->cluster;
    RB_AUTO uint32_t *load = rb_alloc(cluster->host_count, sizeof *load);
    laying work = {rounds, cluster, load};
    if (cluster->switchless)
        return;
    if (rounds->result->steps[rounds->step].role == RB_HOST_LOAD)
        lay_out_hosts(&work);
    else
        lay_out_incasts(&work, island_of);
}
