#include "wired.h"

enum {
    LIDS = 0xc000,
    BATCH_MS = 100,
    TIMEOUT_MS = 1000
};

static uint32_t find_node(wired *subnet, uint64_t guid)
{
    for (uint32_t i = 0; i < subnet->node_count; i++)
        if (subnet->nodes[i].guid == guid)
            return i;
    node *own = RB_APPEND(subnet->nodes, subnet->node_count);
    *own = (node){guid, .table = rb_alloc(LIDS, 1)};
    memset(own->jacks, 0xff, sizeof own->jacks);
    return subnet->node_count - 1;
}

static jack read_end(wired *subnet, char **rest)
{
    bool is_switch = !strcmp(rb_next_word(rest, " "), "SW");
    jack end = {.lid = (uint32_t)strtoul(*rest, rest, 10)};
    end.port = (uint32_t)strtoul(*rest, rest, 10);
    end.guid = strtoull(*rest, rest, 16);
    end.node = is_switch ? find_node(subnet, end.guid) : RB_NONE;
    return end;
}

static void read_cable(wired *subnet, char *line)
{
    jack ends[2] = {read_end(subnet, &line)};
    uint32_t lanes = (uint32_t)strtoul(rb_next_word(&line, " "), NULL, 10),
             first = subnet->jack_count;
    const char *speed = rb_next_word(&line, " ");
    if (strcmp(rb_next_word(&line, " "), "-") != 0 || !subnet->nodes ||
        subnet->nodes[ends->node].jacks[ends->port] != RB_NONE)
        return;
    ends[1] = read_end(subnet, &line);
    for (uint32_t i = 0; i < 2; i++) {
        ends[i].lanes = lanes;
        ends[i].far = first + 1 - i;
        RB_SET(ends[i].speed, "%s", speed);
        *RB_APPEND(subnet->jacks, subnet->jack_count) = ends[i];
        *(ends[i].node == RB_NONE ? RB_APPEND(subnet->hosts, subnet->host_count)
                                  : &subnet->nodes[ends[i].node].jacks[ends[i].port]) = first + i;
    }
}

static uint32_t leaf_of(const wired *subnet, uint32_t host)
{
    return subnet->jacks[subnet->jacks[subnet->hosts[host]].far].node;
}

/* A dump may lack entries that its switch had. They go the way of another host of the same leaf. */
static void fill_gaps(wired *subnet, uint32_t at)
{
    uint8_t *table = subnet->nodes[at].table;
    for (uint32_t host = 0; host < subnet->host_count; host++) {
        const jack *own = &subnet->jacks[subnet->hosts[host]];
        if (leaf_of(subnet, host) == at)
            table[own->lid] = (uint8_t)subnet->jacks[own->far].port;
        for (uint32_t i = 1; i < subnet->host_count && !table[own->lid]; i++) {
            uint32_t other = (host + i) % subnet->host_count;
            if (leaf_of(subnet, other) == leaf_of(subnet, host))
                table[own->lid] = table[subnet->jacks[subnet->hosts[other]].lid];
        }
    }
}

wired wired_read(const char *cables, const char *routes)
{
    wired subnet = {.cables_text = cables, .routes_text = routes};
    RB_AUTO char *copy = rb_strdup(cables);
    RB_AUTO char *tables = rb_strdup(routes);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (!strncmp(line, "SW", 2))
            read_cable(&subnet, line);
    uint32_t at = RB_NONE;
    for (char *rest = tables, *line; (line = strsep(&rest, "\n"));) {
        if (!strncmp(line, "Unicast", 7)) {
            at = find_node(&subnet, strtoull(strstr(line, "guid") + 4, NULL, 16));
        } else if (!strncmp(line, "0x", 2) && at != RB_NONE) {
            size_t lid = strtoul(line, &line, 16);
            if (!subnet.nodes[at].table[lid])
                subnet.nodes[at].table[lid] = (uint8_t)strtoul(line, NULL, 10);
        }
    }
    for (at = 0; at < subnet.node_count; at++)
        fill_gaps(&subnet, at);
    return subnet;
}

void wired_free(wired *subnet)
{
    RB_EACH (const node, own, subnet->nodes, subnet->node_count)
        free(own->table);
    free(subnet->nodes);
    free(subnet->jacks);
    free(subnet->hosts);
}

/* Goes towards host `guide` until it is on the switch of host `to`. */
static uint32_t follow(const wired *subnet, uint32_t from, uint32_t to, uint32_t guide,
                       uint32_t *legs)
{
    const jack *goal = &subnet->jacks[subnet->hosts[to]];
    uint32_t count = 0;
    for (uint32_t leg = subnet->hosts[from]; leg != RB_NONE && count < MOST_LEGS;) {
        legs[count++] = leg;
        uint32_t at = subnet->jacks[subnet->jacks[leg].far].node;
        if (at == RB_NONE)
            return subnet->jacks[leg].far == subnet->hosts[to] ? count : 0;
        uint32_t lid = at == subnet->jacks[goal->far].node
                           ? goal->lid
                           : subnet->jacks[subnet->hosts[guide]].lid;
        leg = subnet->nodes[at].jacks[subnet->nodes[at].table[lid]];
    }
    return 0;
}

uint32_t wired_path(const wired *subnet, uint32_t from, uint32_t to, uint32_t *legs)
{
    uint32_t guide = to, leaf = leaf_of(subnet, to);
    uint64_t state = subnet->seed + ((uint64_t)from << 32) + to;
    if (subnet->adaptive) {
        do
            guide = rb_random_below(&state, subnet->host_count);
        while (leaf_of(subnet, guide) != leaf);
    }
    return follow(subnet, from, to, guide, legs);
}

uint32_t wired_find(const wired *subnet, const rb_cable *cable)
{
    RB_EACH (const node, own, subnet->nodes, subnet->node_count) {
        uint32_t index = own->guid == cable->ends->guid ? own->jacks[cable->ends->port] : RB_NONE;
        const jack *far = index == RB_NONE ? NULL : &subnet->jacks[subnet->jacks[index].far];
        if (far && far->guid == cable->ends[1].guid && far->port == cable->ends[1].port)
            return index & ~1U;
    }
    return RB_NONE;
}

typedef struct {
    const wired *subnet;
    const rb_result *result;
    uint64_t random, elapsed_ms;
    uint32_t *flows; /* by jack */
    double *gbit_s;  /* likewise */
} simulation;

static double data_gbit_s(const jack *own)
{
    static const struct {
        const char *name;
        double lane;
    } speeds[] = {{"SDR", 2},     {"DDR", 4},  {"QDR", 8}, {"FDR10", 10},
                  {"FDR", 13.64}, {"EDR", 25}, {"HDR", 50}};
    for (size_t i = 0; i < RB_COUNT(speeds); i++)
        if (!strcmp(speeds[i].name, own->speed))
            return own->lanes * speeds[i].lane;
    abort();
}

static double jitter(simulation *run, double most)
{
    return most * (rb_random_below(&run->random, 2001) / 1000.0 - 1);
}

static void read_cell(simulation *run, const rb_step *step, rb_cell *cell)
{
    uint32_t legs[2 * MOST_LEGS];
    uint32_t out = wired_path(run->subnet, cell->src, cell->dst, legs);
    uint32_t all = out + wired_path(run->subnet, cell->dst, cell->src, legs + out);
    double rate = INFINITY, kept = 1, us = 1;
    cell->status = out && all > out ? RB_OK : RB_UNREACHABLE;
    for (uint32_t i = 0; i < all; i++) {
        const jack *own = &run->subnet->jacks[legs[i]];
        cell->status = own->dead ? RB_UNREACHABLE : cell->status;
        us += (0.13 + own->delay_us) / 2;
        if (i < out && step->kind == RB_BANDWIDTH) {
            rate = fmin(rate, run->gbit_s[legs[i]] / run->flows[legs[i]]);
            kept = fmin(kept, 1 - own->lost_share);
        }
    }
    if (cell->status != RB_OK)
        return;
    cell->samples = 10000;
    cell->off_cpu_pct = 0;
    if (step->kind == RB_BANDWIDTH)
        cell->worst_gbit_s = cell->gbit_s = (float)(0.98 * rate * kept * (1 + jitter(run, 0.005)));
    else if (step->kind == RB_LATENCY)
        cell->min_us = cell->median_us = cell->mean_us = cell->p99_us = cell->max_us =
            (float)(us + jitter(run, 0.03));
}

static bool run_batch(void *self, const rb_batch *batch, rb_outcome *outcomes)
{
    simulation *run = self;
    uint32_t legs[MOST_LEGS], took_ms = BATCH_MS;
    memset(run->flows, 0, run->subnet->jack_count * sizeof *run->flows);
    RB_EACH (const rb_job, job, batch->jobs, batch->count)
        for (uint32_t i = wired_path(run->subnet, job->pair.src, job->pair.dst, legs); i-- > 0;)
            run->flows[legs[i]]++;
    for (uint32_t i = 0; i < batch->count; i++) {
        const rb_step *step = &run->result->steps[batch->jobs[i].step];
        outcomes[i].setup = (rb_setup){step->size, .mtu = 4096, .qps = 4, .tx_depth = 16};
        read_cell(run, step, outcomes[i].cells);
        took_ms = outcomes[i].cells->status == RB_OK ? took_ms : TIMEOUT_MS;
    }
    run->elapsed_ms += took_ms;
    return true;
}

static uint64_t now_ms(void *self)
{
    return ((simulation *)self)->elapsed_ms;
}

static void add_host(rb_cluster *cluster, const jack *own)
{
    uint32_t index = cluster->host_count;
    rb_found_port found = {.port = {.device = "mlx5_0",
                                    .number = 1,
                                    .active = true,
                                    .state = "active",
                                    .mtu = 4096,
                                    .fabric = RB_INFINIBAND,
                                    .guid = own->guid,
                                    .lid = own->lid,
                                    .lanes = own->lanes,
                                    .link_gbit_s = (float)data_gbit_s(own)},
                           .adapter = {.id = own->guid, .part_id = (uint32_t)data_gbit_s(own)}};
    RB_SET(found.port.speed, "%s", own->speed);
    rb_cluster_add_host(cluster, rb_label_of("node%u", index).text, index);
    cluster->hosts[index].machine_cores = 64;
    rb_cluster_add_port(cluster, index, 0, &found);
    rb_cluster_add_worker(cluster, index, index, index);
    cluster->workers[index].placement.own_core = true;
}

rb_result wired_measure(const wired *subnet)
{
    rb_result result = {.version = "synthetic",
                        .command = rb_strdup("synthetic fabric: a model, not a measurement"),
                        .pattern = subnet->pattern};
    RB_EACH (const uint32_t, host, subnet->hosts, subnet->host_count)
        add_host(&result.cluster, &subnet->jacks[*host]);
    *RB_APPEND(result.steps, result.step_count) =
        (rb_step){"write_lat", RB_LATENCY, .size = 8, .half_round_trip = true};
    *RB_APPEND(result.steps, result.step_count) =
        (rb_step){"write_bw", RB_BANDWIDTH, .size = 1 << 20};
    rb_result_set_input(&result, RB_TOPOLOGY_INPUT, "cables", subnet->cables_text);
    if (subnet->routes_text)
        rb_result_set_input(&result, RB_ROUTES_INPUT, "routes", subnet->routes_text);
    RB_AUTO uint32_t *flows = rb_alloc(subnet->jack_count, sizeof *flows);
    RB_AUTO double *rates = rb_alloc(subnet->jack_count, sizeof *rates);
    for (uint32_t i = 0; i < subnet->jack_count; i++)
        rates[i] = data_gbit_s(&subnet->jacks[i]);
    simulation run = {subnet, &result, subnet->seed, .flows = flows, .gbit_s = rates};
    rb_run_passes(&result, &(rb_plan){.seed = subnet->seed},
                  &(rb_pass_options){.no_retest = subnet->no_retest},
                  &(rb_executor){.self = &run, .run = run_batch, .now_ms = now_ms});
    result.ended_ms = now_ms(&run);
    result.ending = RB_FINISHED;
    return result;
}
