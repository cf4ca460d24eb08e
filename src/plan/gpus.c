/* Gives each worker of a host a GPU. */
#include "hosts.h"

uint8_t rb_least_gpu_distance(const rb_inventory *rank, uint32_t place)
{
    uint8_t least = UINT8_MAX;
    for (uint32_t i = 0; i < rank->gpus.count; i++)
        least = RB_MIN(least, rank->ports[place].gpu_distances[i]);
    return least;
}

/* Of the nearest, the one that has fewest ports so far. Ranks may number one GPU differently. */
static void give_gpu(const rb_inventory *rank, rb_binding *binding, rb_lookup *loads)
{
    uint8_t least = rb_least_gpu_distance(rank, binding->port);
    uint32_t *fewest = NULL;
    for (uint32_t i = 0; i < rank->gpus.count; i++) {
        uint32_t *load = rb_lookup_slot(loads, "%s", rank->gpus.items[i].pci);
        *load = *load == RB_NONE ? 0 : *load;
        if (rank->ports[binding->port].gpu_distances[i] == least && (!fewest || *load < *fewest)) {
            fewest = load;
            binding->gpu = i;
        }
    }
    if (fewest)
        ++*fewest;
}

void rb_give_gpus(const rb_seen *seen, const rb_cluster *cluster, rb_binding *bindings)
{
    /* Ports that have a GPU close by choose first. */
    RB_AUTO uint64_t *order = rb_alloc(cluster->worker_count, sizeof *order);
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        const rb_worker *worker = &cluster->workers[i];
        bindings[i].gpu = RB_NONE;
        order[i] =
            (uint64_t)worker->host << 40 |
            (uint64_t)rb_least_gpu_distance(&seen->ranks[worker->rank], bindings[i].port) << 32 | i;
    }
    qsort(order, cluster->worker_count, sizeof *order, rb_by_value);
    rb_lookup loads = {0};
    RB_EACH (const uint64_t, item, order, cluster->worker_count) {
        if (item > order && item[-1] >> 40 != *item >> 40)
            rb_lookup_free(&loads);
        uint32_t worker = (uint32_t)*item;
        give_gpu(&seen->ranks[cluster->workers[worker].rank], &bindings[worker], &loads);
    }
    rb_lookup_free(&loads);
}
