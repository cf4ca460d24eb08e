/* Gives the ranks their workers: a port for each, host by host, and a core, machine by machine. */
#include "hosts.h"

typedef struct {
    uint32_t rank, host;
    rb_seen_port *port;
    rb_binding binding;
} worker;

typedef struct {
    rb_seen *seen;
    worker *workers;
    uint32_t count;
} placing;

static const rb_cpus *usable(const rb_inventory *rank)
{
    return rank->keep_binding ? &rank->host.bound : &rank->host.allowed;
}

/* The port's place in the rank's inventory, or RB_NONE if its options or container rule it out. */
static uint32_t place_of(const rb_inventory *rank, const rb_seen_port *port)
{
    for (uint32_t i = 0; i < rank->port_count; i++)
        if (rank->ports[i].chosen && rb_same_port(&rank->ports[i].found.port, &port->info))
            return i;
    return RB_NONE;
}

static bool is_near(const rb_inventory *rank, uint32_t place)
{
    rb_cpus near = rb_cpus_both(usable(rank), &rank->ports[place].near);
    return rb_cpus_count(&near);
}

static void drive(worker *own, rb_seen_port *port, uint32_t place)
{
    port->worker_count++;
    port->wanted = true;
    own->port = port;
    own->binding.port = place;
}

/* What a pass over a host's ranks asks of a port, strictest first. */
typedef enum {
    NEAR,
    WANTED,
    CHOSEN
} demand;

static void find_port(const rb_inventory *rank, rb_seen_host *host, uint32_t sharers, demand asked,
                      worker *own)
{
    /* With fewer ranks than ports, a first pass takes only active ports. */
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < host->port_count; i++)
        wanted += host->ports[i].wanted;
    for (int down = host->rank_count >= wanted; down < 2; down++) {
        rb_seen_port *best = NULL;
        uint64_t least =
            UINT64_MAX; /* a rank may see only one GPU, and should have the port next to it */
        RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
            uint32_t place = place_of(rank, port);
            if (place == RB_NONE || port->worker_count > sharers || (!down && !port->info.active) ||
                (asked != CHOSEN && !port->wanted) || (asked == NEAR && !is_near(rank, place)))
                continue;
            uint64_t cost = (uint64_t)rb_least_gpu_distance(rank, place) << 32 | port->rail;
            best = cost < least ? port : best;
            least = RB_MIN(least, cost);
        }
        if (best) {
            drive(own, best, place_of(rank, best));
            return;
        }
    }
}

/* Every port gets a rank before any gets a second, and ranks that are near one choose first. */
static void give_first_ports(placing *work, rb_seen_host *host)
{
    for (uint32_t i = 0; i < host->rank_count; i++) {
        uint32_t rank = host->ranks[i];
        rb_seen_port *before = host->driven_before ? host->driven_before[i] : NULL;
        uint32_t place = before ? place_of(&work->seen->ranks[rank], before) : RB_NONE;
        work->workers[rank] = (worker){rank, .host = (uint32_t)(host - work->seen->hosts)};
        if (place != RB_NONE)
            drive(&work->workers[rank], before, place);
    }
    for (uint32_t sharers = 0; sharers <= host->rank_count; sharers++)
        for (demand asked = NEAR; asked <= (sharers == host->rank_count ? CHOSEN : WANTED); asked++)
            RB_EACH (const uint32_t, rank, host->ranks, host->rank_count)
                if (!work->workers[*rank].port)
                    find_port(&work->seen->ranks[*rank], host, sharers, asked,
                              &work->workers[*rank]);
}

/* Each port that is left goes to the rank with the fewest workers, of those near it if any is. */
static void give_further_ports(placing *work, rb_seen_host *host)
{
    RB_AUTO uint32_t *added = rb_alloc(host->rank_count, sizeof *added);
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        uint32_t best = RB_NONE, least = RB_NONE;
        for (uint32_t i = 0; port->wanted && !port->worker_count && i < host->rank_count; i++) {
            const rb_inventory *rank = &work->seen->ranks[host->ranks[i]];
            uint32_t place = place_of(rank, port);
            uint32_t cost =
                place == RB_NONE
                    ? RB_NONE
                    : added[i] + RB_MAX_PORTS * (!is_near(rank, place) +
                                                 2U * rb_least_gpu_distance(rank, place));
            best = cost < least ? i : best;
            least = RB_MIN(least, cost);
        }
        if (best == RB_NONE)
            continue;
        added[best]++;
        worker *own = &work->workers[work->count++];
        *own = (worker){host->ranks[best], .host = (uint32_t)(host - work->seen->hosts)};
        drive(own, port, place_of(&work->seen->ranks[own->rank], port));
    }
}

static void give_loopback_workers(placing *work, rb_seen_host *host)
{
    for (uint32_t i = 0, count = work->count; i < count; i++)
        if (rb_needs_loopback(host, work->workers[i].port))
            work->workers[work->count++] = work->workers[i];
}

static bool take_core(const rb_inventory *rank, const rb_cpus *within, rb_cpus *taken,
                      rb_binding *binding)
{
    rb_cpus free_cores = rb_cpus_without(&rank->host.cores, taken);
    free_cores = rb_cpus_both(&free_cores, within);
    /* From the top, since the first cores take most interrupts. */
    uint32_t cpu = rb_cpus_last(&free_cores);
    rb_cpus_add(&binding->cpus, cpu);
    rb_cpus_add(taken, cpu);
    return cpu != RB_NONE;
}

/* With --keep-binding: whether the rank's CPUs have a core for every worker that may use them. */
static bool keeps_own_core(const placing *work, worker *const *workers, uint32_t count,
                           const rb_inventory *rank)
{
    uint32_t sharers = 0;
    for (uint32_t i = 0; i < count; i++) {
        rb_cpus shared = rb_cpus_both(usable(&work->seen->ranks[workers[i]->rank]), usable(rank));
        sharers += rb_cpus_count(&shared) > 0;
    }
    rb_cpus cores = rb_cpus_both(&rank->host.cores, usable(rank));
    return sharers <= RB_MAX(rb_cpus_count(&cores), 1);
}

static bool give_own_cores(const placing *work, worker *const *workers, uint32_t count)
{
    rb_cpus taken = {0};
    bool enough = true;
    for (int near = 1; near >= 0; near--) {
        for (uint32_t i = 0; i < count; i++) {
            const rb_inventory *rank = &work->seen->ranks[workers[i]->rank];
            rb_binding *binding = &workers[i]->binding;
            if (rank->keep_binding)
                binding->own_core = keeps_own_core(work, workers, count, rank);
            else if (!binding->own_core)
                binding->own_core = take_core(
                    rank, near ? &rank->ports[binding->port].near : usable(rank), &taken, binding);
            enough &= near || binding->own_core;
        }
    }
    return enough;
}

/* Binds the workers of one machine, and returns the cores that they have. */
static uint32_t give_cores(const placing *work, worker *const *workers, uint32_t count)
{
    bool enough = give_own_cores(work, workers, count);
    rb_cpus all = {0};
    for (uint32_t i = 0; i < count; i++) {
        const rb_inventory *rank = &work->seen->ranks[workers[i]->rank];
        rb_cpus cores = rb_cpus_both(&rank->host.cores, usable(rank));
        all = rb_cpus_either(&all, &cores);
    }
    uint32_t cores = RB_MAX(rb_cpus_count(&all), enough ? count : 1);
    for (uint32_t i = 0; i < count; i++) {
        const rb_inventory *rank = &work->seen->ranks[workers[i]->rank];
        rb_binding *binding = &workers[i]->binding;
        binding->workers_a_core = (double)count / cores;
        if (enough)
            continue;
        /* Workers that take turns on the cores may run on any near one; a pair needs two. */
        binding->own_core = false;
        binding->cpus = rb_cpus_both(usable(rank), &rank->ports[binding->port].near);
        if (rank->keep_binding || rb_cpus_count(&binding->cpus) < 2)
            binding->cpus = *usable(rank);
    }
    return cores;
}

static void bind_machines(const placing *work, rb_cluster *cluster)
{
    RB_AUTO worker **own = rb_alloc(work->count, sizeof(worker *));
    for (uint32_t machine = 0; machine < work->seen->machine_count; machine++) {
        uint32_t count = 0;
        RB_EACH (worker, next, work->workers, work->count)
            if (cluster->hosts[next->host].machine == machine)
                own[count++] = next;
        uint32_t cores = give_cores(work, own, count);
        for (uint32_t i = 0; i < count; i++)
            cluster->hosts[own[i]->host].machine_cores = cores;
    }
}

static uint32_t add_port(rb_cluster *cluster, uint32_t host, rb_seen_port *port)
{
    if (port->index == RB_NONE)
        port->index = rb_cluster_add_port(cluster, host, port->rail,
                                          &(rb_found_port){port->info, port->adapter});
    cluster->ports[port->index].network = port->own_network;
    return port->index;
}

rb_binding *rb_plan_workers(rb_seen *seen, rb_result *result)
{
    rb_cluster *cluster = &result->cluster;
    rb_choose_ports(seen);
    rb_compare_builds(seen);
    size_t most = seen->rank_count;
    RB_EACH_SEEN (seen, host, port) {
        port->worker_count = 0;
        port->index = RB_NONE;
        most += 1 + seen->request.own_host;
    }
    RB_AUTO worker *workers = rb_alloc(most, sizeof *workers);
    placing work = {seen, workers, seen->rank_count};
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count) {
        uint32_t index = rb_cluster_add_host(cluster, host->info->name, host->machine);
        cluster->hosts[index].outsider = host->outsider;
        give_first_ports(&work, host);
        if (seen->request.every_port || seen->widened)
            give_further_ports(&work, host);
        if (seen->request.own_host)
            give_loopback_workers(&work, host);
    }
    bind_machines(&work, cluster);
    rb_binding *bindings = rb_alloc(work.count, sizeof *bindings);
    RB_EACH (const worker, own, workers, work.count)
        bindings[rb_cluster_add_worker(cluster, own->rank, own->host,
                                       add_port(cluster, own->host, own->port))] = own->binding;
    RB_EACH_SEEN (seen, host, port)
        if (port->wanted)
            add_port(cluster, (uint32_t)(host - seen->hosts), port);
    rb_give_gpus(seen, cluster, bindings);
    rb_note_missing_adapters(seen, result);
    rb_note_left_out(seen, result);
    rb_match_allocation(seen, result);
    return bindings;
}
