/* Before any traffic: checks the ranks' hellos, and has workers open ports and register memory. */

#include "coordinator.h"

#include <sys/random.h>

static bool check_version(rb_coordinator *coordinator, uint32_t rank)
{
    const rb_hello *other = coordinator->hellos[rank];
    return !strncmp(PACKAGE_VERSION, other->version, sizeof other->version) ||
           rb_fail(&coordinator->stop,
                   "rank %u runs rdmabench %.31s and rank 0 runs %s; install one version on every "
                   "host",
                   rank, other->version, PACKAGE_VERSION);
}

static void take_hello(void *context, uint32_t rank, const rb_message *body)
{
    rb_coordinator *coordinator = context;
    /* Room for a whole one, whatever another version may have sent. */
    rb_hello *hello = memcpy(rb_alloc(1, body->bytes + sizeof *hello), body->data, body->bytes);
    hello->inventory.ports = hello->ports;
    coordinator->hellos[rank] = hello;
    /* Another version may not relay, and then the hellos of its subtree would never come. */
    if (coordinator->rank.timeouts.levels > 1 && !check_version(coordinator, rank))
        coordinator->broken = true;
}

/* The first option that `a` has and `b` lacks, or NULL. Each is a line. */
static const char *extra_option(const char *a, const char *b)
{
    for (size_t length; *a; a += length) {
        length = strcspn(a, "\n");
        length += a[length] == '\n';
        if (!memmem(b, strlen(b), a, length))
            return a;
    }
    return NULL;
}

static bool check_agreement(rb_coordinator *coordinator, uint32_t rank)
{
    const rb_hello *own = coordinator->hellos[0], *other = coordinator->hellos[rank];
    if (!check_version(coordinator, rank))
        return false;
    if (own->bad_usage || other->bad_usage)
        return rb_fail(&coordinator->stop, "%s", (own->bad_usage ? own : other)->problem.text);
    if (!strcmp(own->options, other->options))
        return true;
    const char *theirs = extra_option(other->options, own->options);
    const char *option = theirs ? theirs : extra_option(own->options, other->options);
    option = option ? option : own->options;
    return rb_fail(
        &coordinator->stop,
        "rank %u on %s has other options than rank 0: only rank %u has '%.*s'; give every "
        "rank the same",
        rank, other->inventory.host.name, theirs ? rank : 0, (int)strcspn(option, "\n"), option);
}

static bool check_hellos(rb_coordinator *coordinator)
{
    uint32_t troubled = 0;
    const rb_hello *first = NULL;
    for (uint32_t rank = 0; rank < coordinator->rank_count; rank++) {
        if (!check_agreement(coordinator, rank))
            return false;
        if (*coordinator->hellos[rank]->problem.text && !troubled++)
            first = coordinator->hellos[rank];
    }
    if (first)
        rb_stop_for(coordinator, first->inventory.host.name, troubled - 1, first->problem.text);
    return !first;
}

/* A misspelt name in a list would silently leave a rail untested. */
static bool check_device_names(rb_coordinator *coordinator)
{
    const char *devices = coordinator->rank.options->devices;
    RB_AUTO char *list = rb_strdup(devices ? devices : "");
    for (char *rest = list, *name; *(name = rb_next_word(&rest, ","));) {
        bool found = false;
        for (uint32_t rank = 0; !found && rank < coordinator->rank_count; rank++)
            for (uint32_t i = 0; i < coordinator->hellos[rank]->inventory.port_count; i++)
                found |= rb_devices_match(name, &coordinator->hellos[rank]->ports[i].found.port);
        if (!found)
            return rb_fail(&coordinator->stop,
                           "-d: no host has a device '%s'; 'rdmabench devices' lists them", name);
    }
    return true;
}

/* Otherwise each process would test its own host, and might pass. */
static bool check_launch(rb_coordinator *coordinator, const rb_result *result)
{
    return !coordinator->backend || coordinator->rank_count > 1 || rb_launcher_size() < 2 ||
           rb_fail(&coordinator->stop,
                   "the launcher started %u processes, but MPI gives this one no peers. Use the "
                   "mpirun of the MPI that rdmabench was built with (%s), or srun with an --mpi= "
                   "that it supports",
                   rb_launcher_size(), result->mpi_version);
}

bool rb_meet_ranks(rb_coordinator *coordinator, rb_result *result, rb_error *error)
{
    RB_SET(result->version, "%s", PACKAGE_VERSION);
    if (coordinator->backend)
        coordinator->backend->version(result->mpi_version, sizeof result->mpi_version);
    result->started_ms = rb_date_ms();
    if (!rb_gather(coordinator, take_hello, coordinator) || !check_hellos(coordinator) ||
        !check_device_names(coordinator) || !check_launch(coordinator, result))
        return rb_fail(error, "%s", coordinator->stop.text);
    return true;
}

static uint32_t ports_due(const rb_contract *contract, const rb_host_info *info, uint32_t given)
{
    rb_host host = {0};
    rb_label quote;
    RB_SET(host.name, "%s", info->name);
    RB_SET(host.node_name, "%s", info->node_name);
    return rb_ports_due(contract, &host, given, &quote);
}

void rb_take_stock(rb_coordinator *coordinator, rb_port_request request,
                   const rb_contract *contract, uint32_t expected_ports)
{
    uint32_t ranks = coordinator->rank_count, hosts = 0;
    rb_lookup names = {0};
    RB_AUTO uint32_t *due = rb_alloc(ranks, sizeof *due);
    request.expected_ports = due;
    coordinator->inventories = rb_alloc(ranks, sizeof *coordinator->inventories);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        const rb_inventory *own = &coordinator->hellos[rank]->inventory;
        coordinator->inventories[rank] = *own;
        due[rank] = ports_due(contract, &own->host, expected_ports);
        hosts += rb_lookup_add_host(&names, own->host.name, rank) == rank;
    }
    rb_lookup_free(&names);
    if (!request.own_host)
        request.allocation = coordinator->allocation = rb_allocation_hosts(hosts);
    coordinator->seen = rb_seen_new(coordinator->inventories, ranks, request);
}

static void plan_workers(rb_coordinator *coordinator, rb_result *result)
{
    uint32_t ranks = coordinator->rank_count;
    rb_result_unplan(result);
    free(coordinator->bindings);
    free(coordinator->setups);
    coordinator->bindings = rb_plan_workers(coordinator->seen, result);
    uint32_t count = coordinator->worker_count = result->cluster.worker_count;
    coordinator->setups = rb_alloc(count, sizeof *coordinator->setups);
    RB_AUTO uint32_t *threads = rb_alloc(ranks, sizeof *threads);
    coordinator->result = result;
    coordinator->caps = rb_resize(coordinator->caps, count, sizeof *coordinator->caps);
    coordinator->workers = rb_resize(coordinator->workers, count, sizeof *coordinator->workers);
    coordinator->worker_at =
        rb_resize(coordinator->worker_at, (size_t)ranks * RB_MIN(count - ranks + 1, RB_MAX_PORTS),
                  sizeof *coordinator->worker_at);
    for (uint32_t worker = 0; worker < count; worker++) {
        uint32_t rank = result->cluster.workers[worker].rank,
                 address = threads[rank]++ * ranks + rank;
        coordinator->workers[worker] = (rb_worker_record){.address = address};
        coordinator->worker_at[address] = worker;
    }
}

static void take_opened(void *context, uint32_t worker, const rb_message *body)
{
    rb_coordinator *coordinator = context;
    const rb_opened *opened = body->data;
    rb_cluster_update(&coordinator->result->cluster, worker, &opened->found);
    coordinator->caps[worker] = opened->caps;
}

static bool start_workers(rb_coordinator *coordinator, rb_result *result)
{
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof secrets, 0) != sizeof secrets)
        return rb_fail(&coordinator->stop,
                       "the kernel gives no random numbers for the run's token");
    coordinator->token = secrets[0] | 1;
    plan_workers(coordinator, result);
    const rb_cluster *cluster = &result->cluster;
    rb_open_order order = {.one_machine = true, .socket_name = secrets[1]};
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        order.one_machine &= !host->machine;
    RB_AUTO rb_open_order *orders = rb_alloc(cluster->worker_count, sizeof *orders);
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        order.address = coordinator->workers[worker].address;
        order.binding = coordinator->bindings[worker];
        order.threads = worker < cluster->rank_count ? cluster->ranks[worker].worker_count - 1 : 0;
        order.reads_counters = rb_port_of(cluster, worker)->worker == worker;
        orders[worker] = order;
    }
    rb_send_orders(coordinator, RB_OPEN_PORT,
                   (rb_scatter){NULL, orders, 0, sizeof *orders, .count = cluster->worker_count});
    return rb_gather(coordinator, take_opened, coordinator);
}

/* Leaves each rank with its first worker only, and no port. */
static bool close_ports(rb_coordinator *coordinator)
{
    coordinator->running = false;
    rb_order_everyone(coordinator, RB_CLOSE_PORT, NULL, 0);
    return rb_gather(coordinator, NULL, NULL);
}

const rb_caps *rb_open_ports(rb_coordinator *coordinator, rb_result *result, rb_error *error)
{
    bool opened =
        (!coordinator->result || close_ports(coordinator)) && start_workers(coordinator, result);
    *error = coordinator->stop;
    return opened ? coordinator->caps : NULL;
}

static void take_registered(void *context, uint32_t worker, const rb_message *body)
{
    rb_result *result = context;
    const rb_registered *registered = body->data;
    const char *clock = registered->cycles ? "cycle counter" : "monotonic clock";
    result->cluster.workers[worker].placement = registered->placement;
    RB_SET(result->clock, "%s",
           *result->clock && strcmp(result->clock, clock) != 0 ? "mixed" : clock);
}

bool rb_register_buffers(rb_coordinator *coordinator, const rb_steps *steps, rb_error *error)
{
    rb_register_order order = {steps->need, steps->cells};
    rb_order_everyone(coordinator, RB_REGISTER, &order, sizeof order);
    return rb_gather(coordinator, take_registered, coordinator->result) ||
           rb_fail(error, "%s", coordinator->stop.text);
}
