/* Which workers can reach each other. */
#include "rdmabench/plan.h"

uint32_t *rb_find_islands(const rb_cluster *cluster, const rb_plan *plan)
{
    uint32_t *island = rb_alloc(cluster->worker_count, sizeof *island);
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        const rb_port *own = rb_port_of(cluster, worker), *other = cluster->ports;
        while (other->info.fabric != own->info.fabric || other->network != own->network ||
               (plan->rails_within && !cluster->switchless && other->rail != own->rail))
            other++;
        island[worker] = other->worker;
    }
    return island;
}
