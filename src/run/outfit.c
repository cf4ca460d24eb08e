/* What a rank measures with: its port, its core and its buffers. */
#include "worker.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_INLINE = 256
};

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

static void report_problem(rb_worker *worker, const char *text)
{
    rb_worker_report(worker, RB_PROBLEM, text, strlen(text) + 1);
}

static bool make_offers(rb_worker *worker, const rb_found_port *ports, rb_error *error)
{
    const rb_wishes *wishes = worker->wishes;
    rb_hello *hello = worker->hello;
    rb_cpus asked;
    bool overridden = wishes->numa_node != RB_NONE, any = false;
    if (overridden && !rb_machine_node_cpus(worker->machine, (int32_t)wishes->numa_node, &asked))
        return rb_fail(error, "--numa-node %u: there is no such node; see lstopo",
                       wishes->numa_node);
    rb_error present = {0};
    for (uint32_t i = 0; i < hello->offer_count; i++) {
        rb_offer *offer = &hello->offers[i];
        offer->info = ports[i].port;
        offer->adapter = ports[i].adapter;
        offer->near = rb_machine_near(worker->machine, &offer->info);
        if (overridden)
            offer->near = asked;
        offer->chosen = (!wishes->devices || rb_devices_match(wishes->devices, &ports[i].port)) &&
                        (!wishes->port || wishes->port == ports[i].port.number);
        any |= offer->chosen;
        rb_fail(&present, "%s%s%s:%u", present.text, i ? ", " : "", ports[i].port.device,
                ports[i].port.number);
    }
    return any || rb_fail(error, "no port fits -d and -i; the host has %s", present.text);
}

/* The hello goes even with a problem, which then needs a host's name and perhaps a version. */
void rb_worker_greet(rb_worker *worker, const char *shared_options, const char *problem)
{
    rb_error error = {0};
    rb_found_port *ports = NULL;
    uint32_t count = 0;
    bool good = problem ? rb_fail(&error, "%s", problem) : rb_ports_list(&ports, &count, &error);
    bool with_pci = good && *ports[0].port.pci;
    size_t bytes = sizeof(rb_hello) + count * sizeof(rb_offer);
    rb_hello *hello = worker->hello = rb_alloc(1, bytes);
    RB_SET(hello->version, "%s", PACKAGE_VERSION);
    RB_SET(hello->options, "%s", shared_options);
    hello->bad_usage = problem;
    hello->named_devices = worker->wishes->devices;
    hello->keep_binding = worker->wishes->keep_binding;
    hello->offer_count = count;
    worker->machine = rb_machine_open(with_pci, &error);
    if (worker->machine)
        rb_machine_site(worker->machine, &hello->site);
    if (!good || !worker->machine || !make_offers(worker, ports, &error))
        hello->problem = error;
    free(ports);
    rb_worker_report(worker, RB_ANSWER, hello, bytes);
}

void rb_worker_take_seat(rb_worker *worker, const rb_seat *seat)
{
    rb_resources *rig = &worker->rig;
    rb_comm_share_cores(worker->comm, seat->bell, seat->ranks_a_core, seat->one_machine);
    /* First, so that the driver's queues are made on the right node too. */
    bool bound = !rb_cpus_count(&seat->cpus) || rb_machine_bind(worker->machine, &seat->cpus);
    rig->own_core = seat->own_core && bound;
    worker->speaks = seat->speaks;
    worker->home = seat->cpus;
    worker->found.port = worker->hello->offers[seat->offer].info;

    rb_endpoint own = {.port = worker->found.port};
    RB_SET(own.host, "%s", worker->hello->site.host);
    rig->label = rb_endpoint_label(&own);
    rb_port_choice choice = worker->wishes->choice;
    choice.inline_size = choice.inline_size == RB_NONE ? USUAL_INLINE : choice.inline_size;
    rb_error error;
    if (!rb_port_open(&rig->port, &worker->found, &choice, &error)) {
        report_problem(worker, error.text);
        return;
    }
    rig->clock = rb_clock_open();
    rb_seated seated = {worker->found.port, worker->found.adapter, rig->port.caps};
    rb_worker_report(worker, RB_ANSWER, &seated, sizeof seated);
}

static size_t read_counters(const rb_worker *worker, rb_counter **counters)
{
    return rb_sysfs_counters(worker->rig.port.context->device->ibdev_path,
                             worker->found.port.number, counters);
}

void rb_worker_equip(rb_worker *worker, const rb_equipment *equipment)
{
    rb_error error;
    worker->cells = equipment->cells;
    worker->pulsed_at = 0; /* the next pulse winds the watchdog for that many */
    const rb_wishes *wishes = worker->wishes;
    rb_memory_options memory = wishes->memory;
    memory.numa_node =
        wishes->numa_node == RB_NONE ? worker->found.port.numa_node : (int32_t)wishes->numa_node;
    if (!rb_resources_register(&worker->rig, worker->machine, &memory, &equipment->need, &error)) {
        report_problem(worker, error.text);
        return;
    }
    int32_t node = rb_resources_memory_node(&worker->rig, worker->machine);
    rb_equipped equipped = {rb_machine_placement(worker->machine, worker->found.port, node),
                            worker->rig.clock.cycles};
    equipped.placement.own_core = worker->rig.own_core;
    if (worker->speaks)
        worker->counter_count = read_counters(worker, &worker->counters);
    worker->equipped = true;
    rb_worker_report(worker, RB_ANSWER, &equipped, sizeof equipped);
}

static rb_counter gain_since(const rb_worker *worker, rb_counter old)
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

void rb_worker_count(rb_worker *worker)
{
    rb_counter *before = worker->counters;
    size_t count = worker->counter_count;
    if (count) {
        rb_sleep_on(-1, 0.02); /* the kernel serves readings from a cache that is 12 ms old */
        worker->counter_count = read_counters(worker, &worker->counters);
    }
    for (size_t i = 0; i < count; i++)
        before[i] = gain_since(worker, before[i]);
    rb_worker_report(worker, RB_ANSWER, before, count * sizeof *before);
    if (count)
        free(before);
}

void rb_worker_close(rb_worker *worker)
{
    rb_resources_close(&worker->rig);
    rb_machine_close(worker->machine);
    free(worker->counters);
    free(worker->hello);
}
