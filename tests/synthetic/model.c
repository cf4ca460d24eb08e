/* The shape of a made-up fabric, and how it describes itself. */
#include "model.h"

#include <stdlib.h>

enum {
    PORT_GUIDS = 0x100000,
    LEAF_GUIDS = 0x200000,
    SPINE_GUIDS = 0x300000,
    CORE_GUIDS = 0x400000
};

double fabric_hash(const fabric *model, uint64_t kind, uint64_t a, uint64_t b)
{
    uint64_t state = model->seed;
    state = rb_random(&state) + (kind << 56) + (a << 28) + b;
    return (double)(rb_random(&state) >> 11) / (double)(UINT64_C(1) << 53);
}

uint32_t fabric_rails(const fabric *model)
{
    return RB_MAX(model->rails, 1);
}

static uint32_t leaf_size(const fabric *model)
{
    return model->leaf_size ? model->leaf_size : RB_MAX(model->ports, 1);
}

uint32_t fabric_leaves(const fabric *model)
{
    return (model->ports + leaf_size(model) - 1) / leaf_size(model);
}

static uint32_t stray_of(const fabric *model, uint32_t block)
{
    return (uint32_t)((block + fabric_hash(model, 's', block, 0)) * model->stray_every);
}

/* Its place among all the leaves' ports. */
static uint32_t socket_of(const fabric *model, uint32_t port)
{
    uint32_t rails = fabric_rails(model), host = port / rails, size = leaf_size(model);
    uint32_t every = RB_MAX(model->stray_every, 1), block = host / every;
    if (model->stray_every && host == stray_of(model, block))
        host = stray_of(model, (block + 1) * (2 * block + 3) % (model->ports / rails / every));
    return model->rail_optimised ? (host / size * rails + port % rails) * size + host % size
                                 : host * rails + port % rails;
}

uint32_t fabric_leaf_of(const fabric *model, uint32_t port)
{
    return socket_of(model, port) / leaf_size(model);
}

uint32_t fabric_pod_of(const fabric *model, uint32_t port)
{
    return model->pod_size ? fabric_leaf_of(model, port) / model->pod_size : 0;
}

bool fabric_has_new_adapter(const fabric *model, uint32_t port)
{
    return !model->mixed_adapters || fabric_hash(model, 'a', port / fabric_rails(model), 0) < 0.6;
}

static void describe_port(const fabric *model, uint32_t index, rb_port_info *port,
                          rb_adapter_info *adapter)
{
    bool new = fabric_has_new_adapter(model, index);
    *port = (rb_port_info){.number = 1, .active = true, .state = "active", .mtu = 4096};
    RB_SET(port->device, "%s%u", model->emulated ? "rxe" : "mlx5_", index % fabric_rails(model));
    RB_SET(adapter->firmware, "synthetic");
    port->guid = adapter->id = PORT_GUIDS + index;
    port->fabric = model->emulated ? RB_ROCE : RB_INFINIBAND;
    port->software = model->emulated;
    if (model->emulated)
        return;
    port->lid = index + 1;
    port->lanes = 4;
    RB_SET(port->speed, "%s", new ? "HDR" : "EDR");
    port->link_gbit_s = new ? 200 : 100;
    adapter->part_id = new ? 4123 : 4119;
    adapter->pcie_gt_s = adapter->pcie_max_gt_s = new ? 16 : 8;
    adapter->pcie_lanes = adapter->pcie_max_lanes = 16;
}

static void add_port(const fabric *model, rb_cluster *cluster, uint32_t index)
{
    uint32_t host = index / fabric_rails(model), rail = index % fabric_rails(model);
    rb_label name;
    RB_SET(name.text, "node%u", host);
    if (!rail)
        rb_cluster_add_host(cluster, name.text, model->emulated ? 0 : host);
    cluster->hosts[host].machine_cores = model->emulated ? 2 : 64;
    rb_found_port found = {0};
    describe_port(model, index, &found.port, &found.adapter);
    RB_EACH (const fault, what, model->faults, model->fault_count) {
        if (what->effect == DOWN && fault_touches(model, what, index, index)) {
            found.port.active = false;
            RB_SET(found.port.state, "down");
        }
    }
    if (!model->shared_ports || !rail)
        rb_cluster_add_port(cluster, host, rail, &found);
    rb_cluster_add_worker(cluster, index, host, cluster->port_count - 1);
    cluster->workers[index].placement.own_core = !model->emulated && !model->shared_cores;
}

static void add_switch(rb_text *text, uint32_t guid, const char *kind, uint32_t index)
{
    rb_text_add(text, "\nSwitch\t250 \"S-%016x\"\t\t# \"%s%u\" enhanced port 0 lid 1 lmc 0\n",
                guid + index, kind, index);
}

static void add_cable(rb_text *text, uint32_t port, uint32_t guid, const char *kind, uint32_t index,
                      uint32_t far_port)
{
    rb_text_add(text, "[%u]\t\"S-%016x\"[%u]\t\t# \"%s%u\" lid 1 4xHDR\n", port + 1, guid + index,
                far_port + 1, kind, index);
}

static void add_leaf(rb_text *text, const fabric *model, const rb_result *result, uint32_t leaf)
{
    uint32_t pod_size = model->pod_size ? model->pod_size : fabric_leaves(model);
    add_switch(text, LEAF_GUIDS, "leaf", leaf);
    for (uint32_t i = 0; i < model->ports; i++)
        if (fabric_leaf_of(model, i) == leaf)
            rb_text_add(text, "[%u]\t\"H-%016x\"[1](%x)\t\t# \"%s %s\" lid 1 4xHDR\n",
                        socket_of(model, i) % leaf_size(model) + 1, PORT_GUIDS + i, PORT_GUIDS + i,
                        result->cluster.hosts[i / fabric_rails(model)].name,
                        rb_port_of(&result->cluster, i)->info.device);
    for (uint32_t up = 0; up < model->uplinks; up++)
        add_cable(text, leaf_size(model) + up, SPINE_GUIDS, "spine",
                  leaf / pod_size * model->uplinks + up, leaf % pod_size);
}

/* As ibnetdiscover prints it, but with each cable listed from its lower end only. */
static void add_topology(const fabric *model, rb_result *result)
{
    rb_text text = {0};
    uint32_t leaves = fabric_leaves(model), size = model->pod_size;
    uint32_t pods = size ? (leaves + size - 1) / size : 1;
    for (uint32_t leaf = 0; leaf < leaves; leaf++)
        add_leaf(&text, model, result, leaf);
    for (uint32_t spine = 0; spine < pods * model->uplinks; spine++) {
        add_switch(&text, SPINE_GUIDS, "spine", spine);
        for (uint32_t up = 0; up < size; up++)
            add_cable(&text, size + up, CORE_GUIDS, "core", spine % model->uplinks * size + up,
                      spine / model->uplinks);
    }
    for (uint32_t core = 0; core < size * model->uplinks; core++)
        add_switch(&text, CORE_GUIDS, "core", core);
    rb_result_set_input(result, RB_TOPOLOGY_INPUT, "synthetic.ibnetdiscover", text.data);
    free(text.data);
}

rb_result fabric_prepare(const fabric *model)
{
    static const rb_step steps[] = {
        [PING_STEP] = {"ping", RB_CHECK, .size = 4096},
        [LATENCY_STEP] = {"write_lat", RB_LATENCY, .size = 8, .half_round_trip = true},
        [BANDWIDTH_STEP] = {"write_bw", RB_BANDWIDTH, .size = 1 << 20},
        [HOST_LOAD_STEP] = {"load_bw", RB_BANDWIDTH, .size = 1 << 20, .bidirectional = true,
                            .role = RB_HOST_LOAD},
        [INCAST_STEP] = {"incast_bw", RB_BANDWIDTH, .size = 1 << 20, .role = RB_INCAST_LOAD},
    };
    rb_result result = {.version = "synthetic",
                        .clock = "synthetic",
                        .command = rb_strdup("synthetic fabric: a model, not a measurement"),
                        .acceptance = true,
                        .pattern = model->pattern};
    for (uint32_t i = 0; i < model->ports; i++)
        add_port(model, &result.cluster, i);
    for (size_t i = 0; i < (model->loaded ? RB_COUNT(steps) : HOST_LOAD_STEP); i++)
        *RB_APPEND(result.steps, result.step_count) = steps[i];
    if (model->topology_file)
        add_topology(model, &result);
    return result;
}
