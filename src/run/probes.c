/* Finds out which ports reach each other, with few connections and fewer timeouts. */
#include "dispatch.h"

#include "rdmabench/judge.h"

typedef struct {
    rb_dispatch dispatch;
    const rb_cluster *cluster;
    rb_reach *reach;
    rb_pair *failed; /* ports */
    size_t failed_count;
    rb_job *jobs; /* of the next round */
    uint32_t job_count;
    bool *busy; /* by port: it is in that round */
} probing;

/* Until flatten(), `set` only leads towards a set's lowest port. */
static uint32_t find(const probing *work, uint32_t port)
{
    return rb_root_of(work->reach->set, port);
}

static void join(probing *work, rb_pair workers)
{
    uint32_t a = find(work, work->cluster->workers[workers.src].port);
    uint32_t b = find(work, work->cluster->workers[workers.dst].port);
    work->reach->set[RB_MAX(a, b)] = RB_MIN(a, b);
}

static void flatten(probing *work)
{
    rb_reach *reach = work->reach;
    memset(reach->size, 0, work->cluster->port_count * sizeof *reach->size);
    memset(reach->hosts, 0, work->cluster->port_count * sizeof *reach->hosts);
    rb_lookup met = {0};
    for (uint32_t port = 0; port < work->cluster->port_count; port++) {
        uint32_t set = reach->set[port] = find(work, port);
        uint32_t *slot = rb_lookup_slot(&met, "%u %u", set, work->cluster->ports[port].host);
        reach->size[set]++;
        reach->hosts[set] += *slot == RB_NONE;
        *slot = 0;
    }
    rb_lookup_free(&met);
}

/*
 * A host may refuse its own packets, or pass them inside, so only other hosts tell of the cables.
 */
static bool add_probe(probing *work, uint32_t a, uint32_t b)
{
    const rb_port *from = &work->cluster->ports[a], *to = &work->cluster->ports[b];
    if (work->busy[a] || work->busy[b] || (from->host == to->host && work->cluster->host_count > 1))
        return false;
    work->jobs[work->job_count++].pair = (rb_pair){from->worker, to->worker};
    return work->busy[a] = work->busy[b] = true;
}

static void take_outcome(probing *work, rb_pair pair, const rb_outcome *outcome)
{
    rb_status status = outcome->cells[0].status;
    if (status == RB_OK || (rb_status_is_fault(status) && !rb_status_is_silence(status))) {
        join(work, pair);
        if (status != RB_OK) /* no cell records a probe */
            rb_result_add_note(work->dispatch.result, RB_NOTE_EVENT, pair.src, rb_date_ms(),
                               rb_label_of("a first connection to %s ended in %s",
                                           rb_worker_label(work->cluster, pair.dst).text,
                                           rb_status_names[status])
                                   .text);
        return;
    }
    *RB_APPEND(work->failed, work->failed_count) =
        (rb_pair){work->cluster->workers[pair.src].port, work->cluster->workers[pair.dst].port};
    work->reach->failure = outcome->detail;
}

static bool run_round(probing *work)
{
    for (uint32_t done = 0, taken; done < work->job_count; done += taken) {
        rb_job *next = work->jobs + done;
        taken = rb_batcher_next(&work->dispatch.batcher, next, work->job_count - done);
        if (!rb_dispatch_try(&work->dispatch, &(rb_batch){next, taken, .probe = true}))
            return false;
        for (uint32_t i = 0; i < taken; i++)
            take_outcome(work, next[i].pair, &work->dispatch.outcomes[i]);
    }
    work->job_count = 0;
    memset(work->busy, 0, work->cluster->port_count * sizeof *work->busy);
    flatten(work);
    return true;
}

/* Each port tries its neighbours on the rail that PCI order suggests, which usually settles it. */
static bool probe_along_rails(probing *work)
{
    const rb_cluster *cluster = work->cluster;
    RB_AUTO uint64_t *line = rb_alloc(cluster->port_count, sizeof *line);
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++)
        if (rb_is_probed(&cluster->ports[i]))
            line[count++] =
                (uint64_t)(cluster->ports[i].info.fabric * RB_MOST_RAILS + cluster->ports[i].rail)
                    << 32 |
                i;
    qsort(line, count, sizeof *line, rb_by_value);
    for (size_t first = 0; first < 2; first++) {
        for (size_t i = first; i + 1 < count; i += 2) {
            uint32_t a = (uint32_t)line[i], b = (uint32_t)line[i + 1];
            if (line[i] >> 32 == line[i + 1] >> 32 && find(work, a) != find(work, b))
                add_probe(work, a, b);
        }
        if (!run_round(work))
            return false;
    }
    return true;
}

/* The ports that are known to reach each other. */
typedef struct {
    uint32_t *ports, count;
    uint32_t next; /* the one to try next, so that tries differ */
    bool *on_host; /* by host */
    bool astray;   /* it is one port, of a rail whose other ports have found each other */
} port_set;

static int by_size(const void *left, const void *right)
{
    const port_set *a = left, *b = right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return a->count ? (*a->ports > *b->ports) - (*a->ports < *b->ports) : 0;
}

/* Lists the sets, the largest first, and returns how many are to be tried. */
static uint32_t list_sets(const probing *work, port_set *sets)
{
    const rb_cluster *cluster = work->cluster;
    const rb_reach *reach = work->reach;
    bool whole[RB_MOST_RAILS] = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        port_set *set = &sets[reach->set[i]];
        if (!rb_is_probed(&cluster->ports[i]))
            continue;
        count += !set->count;
        *RB_APPEND(set->ports, set->count) = i;
        whole[cluster->ports[i].rail] |= reach->hosts[reach->set[i]] > 2;
    }
    qsort(sets, cluster->port_count, sizeof *sets, by_size);
    count = RB_MIN(count, RB_MOST_PROBED_SETS);
    RB_EACH (port_set, set, sets, count) {
        set->next = (uint32_t)work->failed_count;
        set->astray = set->count == 1 && whole[cluster->ports[*set->ports].rail];
        set->on_host = rb_alloc(cluster->host_count, sizeof *set->on_host);
        RB_EACH (const uint32_t, port, set->ports, set->count)
            set->on_host[cluster->ports[*port].host] = true;
    }
    return count;
}

/* How many failures make two sets apart; 0 if a connection would tell nothing worth a timeout. */
static uint32_t tries_owed(const probing *work, const port_set *larger, const port_set *smaller,
                           uint32_t lone)
{
    const rb_port *port = &work->cluster->ports[*smaller->ports];
    if (work->cluster->ports[*larger->ports].info.fabric != port->info.fabric ||
        (larger->count == 1 && lone > RB_MOST_SWITCHLESS_PORTS))
        return 0;
    /*
     * Such a port is likely dead. It can only belong where its host has no port yet, or with the
     * other strays if there are enough of them to be a rail that PCI order has scattered.
     */
    bool few = 2 * lone <= work->cluster->host_count;
    if (smaller->astray && ((larger->astray && few) || larger->on_host[port->host]))
        return 0;
    return (uint32_t)RB_MIN((uint64_t)larger->count * smaller->count, RB_RAIL_PROBES);
}

static bool add_between(probing *work, port_set *a, port_set *b)
{
    for (uint32_t i = 0; i < b->count; i++) {
        uint32_t to = b->ports[(b->next + i) % b->count];
        for (uint32_t j = 0; !work->busy[to] && j < a->count; j++) {
            if (!add_probe(work, a->ports[(a->next + j) % a->count], to))
                continue;
            a->next += j + 1;
            b->next += i + 1;
            return true;
        }
    }
    return false;
}

/* Plans a round between the sets that are not yet known to be apart. */
static void plan_between_sets(probing *work)
{
    uint32_t ports = work->cluster->port_count;
    RB_AUTO port_set *sets = rb_alloc(ports, sizeof *sets);
    uint32_t count = list_sets(work, sets), lone = 0;
    RB_AUTO uint32_t *place = rb_alloc(ports, sizeof *place); /* by set: in `sets`, from 1 */
    RB_AUTO uint32_t *failures = rb_alloc((size_t)count * count, sizeof *failures);
    for (uint32_t i = 0; i < ports && sets[i].count; i++) {
        place[work->reach->set[*sets[i].ports]] = i < count ? i + 1 : 0;
        lone += sets[i].count == 1;
    }
    RB_EACH (const rb_pair, pair, work->failed, work->failed_count) {
        uint32_t a = place[work->reach->set[pair->src]], b = place[work->reach->set[pair->dst]];
        if (a && b)
            failures[(RB_MIN(a, b) - 1) * count + RB_MAX(a, b) - 1]++;
    }
    for (uint32_t a = 0; a < count; a++) {
        for (uint32_t b = a + 1; b < count; b++) {
            uint32_t owed = tries_owed(work, &sets[a], &sets[b], lone);
            for (uint32_t tries = failures[a * count + b];
                 tries < owed && add_between(work, &sets[a], &sets[b]);)
                tries++;
        }
    }
    RB_EACH (port_set, set, sets, ports) {
        free(set->ports);
        free(set->on_host);
    }
}

/* Ports that met before a run was resumed have failed if they no longer do. */
static void join_those_that_met(probing *work, const rb_result *result)
{
    RB_EACH (const rb_step, step, result->steps, result->step_count)
        RB_EACH_CELL (cell, step, RB_NO_FIGURES)
            join(work, (rb_pair){cell->src, cell->dst});
}

bool rb_probe_reach(rb_result *result, const rb_plan *plan, const rb_executor *executor,
                    rb_reach *reach)
{
    uint32_t ports = result->cluster.port_count;
    *reach = (rb_reach){rb_alloc(ports, sizeof *reach->set),
                        .size = rb_alloc(ports, sizeof *reach->size),
                        .hosts = rb_alloc(ports, sizeof *reach->hosts)};
    RB_AUTO rb_job *jobs = rb_alloc(ports, sizeof *jobs);
    RB_AUTO bool *busy = rb_alloc(ports, sizeof *busy);
    probing work = {.cluster = &result->cluster, .reach = reach, .jobs = jobs, .busy = busy};
    for (uint32_t port = 0; port < ports; port++)
        reach->set[port] = port;
    join_those_that_met(&work, result);
    rb_dispatch_open(&work.dispatch, result, plan, executor);
    work.dispatch.batcher.workers_a_core = RB_PROBES_A_CORE;
    if (rb_patterns[result->pattern].own_host) /* only its measurements run alone */
        work.dispatch.batcher.limit = ports;
    bool going = probe_along_rails(&work);
    while (going && (!plan->rails_within || work.failed_count)) {
        plan_between_sets(&work);
        if (!work.job_count)
            break;
        going = run_round(&work);
    }
    /* The retries of failed probes are no fault. */
    if (going && work.failed_count && executor->count_errors)
        going = executor->count_errors(executor->self, RB_COUNT_NOTHING);
    rb_dispatch_close(&work.dispatch);
    free(work.failed);
    return going;
}
