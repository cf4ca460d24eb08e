/* Finds a rank's GPUs and how far each is from its ports, and gives a worker its own. */
#include "worker.h"

/* Where the two are on one PCIe switch, that is the way that their maker meant. */
static bool goes_direct(const rb_rank_state *rank, const rb_port_info *port, const char *gpu)
{
    return rank->options->memory.vendor == RB_CUDA &&
           rb_pci_way_between(&rank->pci, port->data_direct, gpu) == RB_VIA_SWITCH;
}

bool rb_take_gpu_inventory(rb_rank_state *rank, rb_error *error)
{
    rb_hello *hello = rank->hello;
    rb_gpus *gpus = &hello->inventory.gpus;
    double patience_s = rb_deadlines_for(rank->timeouts, 0, false, 0).gpu_s;
    if (rank->options->memory.vendor &&
        !(rb_gpus_list(&rank->options->memory, patience_s, gpus, error) &&
          rb_nccl_topology_load(&rank->pci, error)))
        return false;
    RB_EACH (rb_visible_port, visible, hello->ports, hello->inventory.port_count) {
        rb_port_info *port = &visible->found.port;
        port->host_gpus = (uint32_t)rank->pci.gpus.count;
        for (uint32_t i = 0; i < gpus->count; i++) {
            const char *gpu = gpus->items[i].pci;
            visible->gpu_distances[i] = rb_pci_distance(
                &rank->pci, goes_direct(rank, port, gpu) ? port->data_direct : port->pci, gpu);
        }
    }
    return true;
}

bool rb_worker_open_gpu(rb_worker_state *worker, uint32_t index, rb_error *error)
{
    const rb_rank_state *rank = worker->rank;
    const rb_gpus *gpus = &rank->hello->inventory.gpus;
    rb_port_info *port = &worker->found.port;
    rb_resources *resources = &worker->resources;
    if (!rank->options->memory.vendor || !port->active)
        return true;
    if (index == RB_NONE) {
        RB_SET(port->gpu.error, "%s", gpus->broken.text);
        return true;
    }
    port->gpu = (rb_gpu_info){.number = gpus->items[index].number,
                              .listed = gpus->count,
                              .restricted =
                                  gpus->chosen || (gpus->hidden && gpus->count < port->host_gpus)};
    RB_SET(port->gpu.pci, "%s", gpus->items[index].pci);
    bool direct = goes_direct(rank, port, port->gpu.pci) ||
                  (rank->options->memory.data_direct && *port->data_direct);
    if (!rb_gpu_open(&resources->gpu, &rank->options->memory, resources->port.pd, direct,
                     worker->deadlines.gpu_s, &port->gpu, error))
        return false;
    rb_gpu_describe_path(&rank->pci, port); /* now that the GPU is awake */
    resources->port.caps.gpu = !*port->gpu.error;
    return true;
}
