/* Finds a rank's ports, and sets up a worker's port, core, buffers and error counters. */
#include "worker.h"

static const uint32_t USUAL_INLINE = 256;

bool rb_devices_match(const char *list, const rb_port_info *port)
{
    char with_port[96];
    RB_SET(with_port, "%s:%u", port->device, port->number);
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if ((length == strlen(port->device) || length == strlen(with_port)) &&
            !strncmp(list, with_port, length))
            return true;
    }
    return false;
}

static bool describe_ports(const rb_rank_state *rank, const rb_found_port *ports, rb_error *error)
{
    const rb_worker_options *options = rank->options;
    rb_cpus asked;
    bool overridden = options->numa_node != RB_NONE, any = false;
    if (overridden && !rb_machine_node_cpus(rank->machine, (int32_t)options->numa_node, &asked))
        return rb_fail(error, "--numa-node %u: there is no such node; see lstopo",
                       options->numa_node);
    rb_error present = {0};
    for (uint32_t i = 0; i < rank->hello->inventory.port_count; i++) {
        rb_visible_port *visible = &rank->hello->ports[i];
        rb_port_info *port = &visible->found.port;
        visible->found = ports[i];
        visible->near = rb_machine_near(rank->machine, port);
        if (overridden)
            visible->near = asked;
        visible->chosen = (!options->devices || rb_devices_match(options->devices, port)) &&
                          (!options->port || options->port == port->number);
        any |= visible->chosen;
        rb_fail(&present, "%s%s%s:%u", present.text, i ? ", " : "", port->device, port->number);
    }
    return any || rb_fail(error, "no port fits -d and -i; the host has %s", present.text);
}

/* The hello goes even with a problem, which then needs a host's name and perhaps a version. */
size_t rb_take_inventory(rb_rank_state *rank, const char *shared_options, const char *problem)
{
    rb_error error = {0};
    RB_AUTO rb_found_port *ports = NULL;
    uint32_t count = 0;
    bool good = problem ? rb_fail(&error, "%s", problem)
                        : rb_ports_list(&ports, &count, &rank->pci, &error);
    if (!good && !problem && !rank->pci.sysfs && rank->options->needs_adapter) {
        /* A finding needs a port to be about. */
        *RB_APPEND(ports, count) =
            (rb_found_port){.port = {.device = RB_NO_DEVICE,
                                     .number = 1,
                                     .gid_index = -1,
                                     .state = "will not open",
                                     .open_error = "the kernel lists no RDMA device"}};
        rb_pci_map_open(&rank->pci, "/sys");
        good = true;
    }
    bool with_pci = good && *ports[0].port.pci;
    size_t bytes = sizeof(rb_hello) + count * sizeof(rb_visible_port);
    rb_hello *hello = rank->hello = rb_alloc(1, bytes);
    RB_SET(hello->version, "%s", PACKAGE_VERSION);
    RB_SET(hello->options, "%s", shared_options);
    hello->bad_usage = problem;
    hello->inventory.named_devices = rank->options->devices;
    hello->inventory.keep_binding = rank->options->keep_binding;
    hello->inventory.port_count = count;
    rank->machine = rb_machine_open(with_pci, &error);
    if (rank->machine)
        rb_machine_describe(rank->machine, &hello->inventory.host);
    if (!good || !rank->machine || !describe_ports(rank, ports, &error) ||
        !rb_take_gpu_inventory(rank, &error))
        hello->problem = error;
    return bytes;
}

bool rb_worker_open_port(rb_worker_state *worker, const rb_open_order *order, rb_error *error)
{
    const rb_rank_state *rank = worker->rank;
    const rb_binding *binding = &order->binding;
    rb_resources *resources = &worker->resources;
    rb_comm_share_cores(worker->comm, order->socket_name, binding->workers_a_core,
                        order->one_machine);
    /* First, so that the driver's queues are made on the right node too. */
    bool bound = !rb_cpus_count(&binding->cpus) || rb_machine_bind(rank->machine, &binding->cpus);
    resources->own_core = binding->own_core && bound;
    worker->reads_counters = order->reads_counters;
    worker->home = binding->cpus;
    worker->found = rank->hello->ports[binding->port].found;
    resources->label = rb_found_label(rank->hello->inventory.host.name, &worker->found.port);
    rb_port_choice choice = rank->options->choice;
    choice.inline_size = choice.inline_size == RB_NONE ? USUAL_INLINE : choice.inline_size;
    if (!*worker->found.port.open_error &&
        !rb_port_open(&resources->port, &worker->found, &choice, error)) {
        if (!*worker->found.port.open_error)
            return false;
        /* A broken adapter is a finding. Its worker stays, and gets no jobs. */
        rb_port_close(&resources->port);
        memset(&resources->port, 0, sizeof resources->port);
    }
    if (!rb_worker_open_gpu(worker, binding->gpu, error))
        return false;
    rb_comm_keep_awake(worker->comm, resources->own_core && !resources->port.caps.software);
    resources->clock = rb_clock_open();
    rb_opened opened = {worker->found, resources->port.caps};
    rb_worker_report(worker, RB_ANSWER, &opened, sizeof opened);
    return true;
}

static size_t read_counters(const rb_worker_state *worker, rb_counter **counters)
{
    return rb_sysfs_counters(worker->resources.port.context->device->ibdev_path,
                             worker->found.port.number, counters);
}

bool rb_worker_register(rb_worker_state *worker, const rb_register_order *order, rb_error *error)
{
    const rb_rank_state *rank = worker->rank;
    rb_resources *resources = &worker->resources;
    rb_memory_options memory = rank->options->memory;
    memory.numa_node = rank->options->numa_node == RB_NONE ? worker->found.port.numa_node
                                                           : (int32_t)rank->options->numa_node;
    bool is_open = resources->port.context;
    if (is_open && !rb_resources_register(resources, rank->machine, &memory, &order->need, error))
        return false;
    int32_t node = is_open ? rb_resources_memory_node(resources, rank->machine) : -1;
    rb_registered registered = {rb_machine_placement(rank->machine, worker->found.port, node),
                                resources->clock.cycles};
    registered.placement.own_core = resources->own_core;
    if (is_open && worker->reads_counters)
        worker->counter_count = read_counters(worker, &worker->counters);
    worker->deadlines =
        rb_deadlines_for(rank->timeouts, rb_comm_address(worker->comm), true, order->cells);
    worker->beat_at = 0; /* so that the next heartbeat sets the watchdog anew */
    rb_worker_report(worker, RB_ANSWER, &registered, sizeof registered);
    return true;
}

static rb_counter gain_since(const rb_worker_state *worker, rb_counter old)
{
    for (size_t i = 0; i < worker->counter_count; i++) {
        rb_counter now = worker->counters[i];
        if (strcmp(now.name, old.name) != 0)
            continue;
        now.value -= now.value < old.value ? 0 : old.value; /* it may have been cleared */
        return now;
    }
    old.value = 0;
    return old;
}

void rb_worker_count(rb_worker_state *worker)
{
    rb_port_refresh(&worker->resources.port);
    rb_worker_report_events(worker);
    rb_counter *before = worker->counters;
    size_t count = worker->counter_count;
    if (count) {
        rb_sleep_on(-1, 0.02); /* the kernel serves readings from a cache that is 12 ms old */
        worker->counter_count = read_counters(worker, &worker->counters);
    }
    size_t told = 0; /* the first always is, to show that the port has counters */
    for (size_t i = 0; i < count; i++) {
        before[told] = gain_since(worker, before[i]);
        told += !i || before[told].value || before[told].full;
    }
    rb_worker_report(worker, RB_ANSWER, before, told * sizeof *before);
    if (count)
        free(before);
}
