/*
 * Which port and core each worker gets on hosts of two sockets, each with four adapters and four
 * cores of two threads. Socket 0 has CPUs 0-3 and 8-11.
 */
#include "unit.h"

#include "rdmabench/plan.h"

enum {
    PORTS = 8,
    MOST_RANKS = 3 * PORTS,
    SOCKET_0 = 0x0f0f,
    SOCKET_1 = 0xf0f0,
};

typedef struct {
    rb_machine *machine;
    rb_inventory inventories[MOST_RANKS];
    rb_visible_port ports[MOST_RANKS][PORTS];
    bool every_port;
    uint32_t ranks;
    rb_binding *bindings;
    rb_result result;
} job;

static int open_job(void **state)
{
    const char *root = getenv("top_srcdir");
    char path[4096];
    rb_error error;
    RB_SET(path, "%s/tests/unit/two-sockets.xml", root ? root : ".");
    setenv("HWLOC_XMLFILE", path, 1);
    job *fresh = *state = rb_alloc(1, sizeof *fresh);
    fresh->machine = rb_machine_open(true, &error);
    return !fresh->machine;
}

static int close_job(void **state)
{
    job *done = *state;
    free(done->bindings);
    rb_result_free(&done->result);
    rb_machine_close(done->machine);
    free(done);
    return 0;
}

/* The devices' names run against their PCI order, as they may. */
static rb_visible_port port_of(const rb_machine *machine, uint32_t host, uint32_t rail)
{
    rb_visible_port visible = {.found.port = {.number = 1,
                                              .active = true,
                                              .guid = 1 + host * PORTS + rail,
                                              .numa_node = -1},
                               .chosen = true};
    RB_SET(visible.found.port.device, "mlx5_%u", PORTS - 1 - rail);
    RB_SET(visible.found.port.pci, "0000:%02x:00.0", 0x10 + rail / 4 * 0x80 + rail % 4);
    visible.near = rb_machine_near(machine, &visible.found.port);
    return visible;
}

/* Open MPI binds ranks to the sockets in turn. */
static void launch(job *run, uint32_t hosts, uint32_t ranks_a_host)
{
    for (; run->ranks < hosts * ranks_a_host; run->ranks++) {
        uint32_t host = run->ranks / ranks_a_host;
        rb_inventory *inventory = &run->inventories[run->ranks];
        inventory->ports = run->ports[run->ranks];
        rb_machine_describe(run->machine, &inventory->host);
        RB_SET(inventory->host.name, "node%u", host);
        RB_SET(inventory->host.boot_id, "%u", host);
        inventory->host.bound = (rb_cpus){{run->ranks % 2 ? SOCKET_1 : SOCKET_0}};
        for (; inventory->port_count < PORTS; inventory->port_count++)
            run->ports[run->ranks][inventory->port_count] =
                port_of(run->machine, host, inventory->port_count);
    }
}

static void place(job *run)
{
    rb_seen *seen =
        rb_seen_new(run->inventories, run->ranks, (rb_port_request){.every_port = run->every_port});
    run->bindings = rb_plan_workers(seen, &run->result);
    rb_seen_free(seen);
}

static uint64_t socket_of_rail(uint32_t rail)
{
    return rail < PORTS / 2 ? SOCKET_0 : SOCKET_1;
}

/* A bit for each rail that one of these ranks drives. */
static unsigned rails_of(const job *run, uint32_t first, uint32_t count)
{
    unsigned rails = 0;
    for (uint32_t rank = first; rank < first + count; rank++)
        rails |= 1U << rb_port_of(&run->result.cluster, rank)->rail;
    return rails;
}

static void each_rank_gets_a_port_and_a_core_near_it(void **state)
{
    job *run = *state;
    launch(run, 2, PORTS);
    place(run);
    uint64_t taken[2] = {0};
    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        const rb_port *port = rb_port_of(&run->result.cluster, rank);
        const rb_binding *own = &run->bindings[rank];
        assert_int_equal(port->info.numa_node, port->rail / 4);
        assert_true(own->own_core && port->worker == rank);
        assert_int_equal(rb_cpus_count(&own->cpus), 1);
        assert_true(own->cpus.bits[0] & socket_of_rail(port->rail));
        taken[rank / PORTS] |= own->cpus.bits[0];
    }
    assert_int_equal(taken[0], 0xff); /* and no second thread of a core */
    assert_int_equal(taken[1], 0xff);
    assert_int_equal(rails_of(run, 0, PORTS) & rails_of(run, PORTS, PORTS), 0xff);
}

static void a_kept_binding_chooses_the_port(void **state)
{
    job *run = *state;
    launch(run, 1, PORTS);
    for (uint32_t rank = 0; rank < PORTS; rank++)
        run->inventories[rank].keep_binding = true;
    place(run);
    assert_int_equal(rails_of(run, 0, PORTS), 0xff);
    for (uint32_t rank = 0; rank < PORTS; rank++) {
        assert_int_equal(socket_of_rail(rb_port_of(&run->result.cluster, rank)->rail),
                         run->inventories[rank].host.bound.bits[0]);
        assert_int_equal(rb_cpus_count(&run->bindings[rank].cpus), 0);
        assert_true(run->bindings[rank].own_core);
    }
}

static void a_port_that_is_down_keeps_its_rail_and_its_rank(void **state)
{
    job *run = *state;
    launch(run, 3, PORTS);
    for (uint32_t rank = PORTS; rank < 2 * PORTS; rank++)
        run->ports[rank][2].found.port.active = false;
    place(run);
    assert_int_equal(rails_of(run, PORTS, PORTS), 0xff);
    RB_EACH (const rb_port, end, run->result.cluster.ports, MOST_RANKS) {
        assert_int_equal(end->info.guid, 1 + end->host * PORTS + end->rail);
        assert_int_equal(end->info.active, end->host != 1 || end->rail != 2);
    }
}

static void a_port_that_is_down_everywhere_is_unused(void **state)
{
    job *run = *state;
    launch(run, 2, PORTS - 1);
    for (uint32_t rank = 0; rank < run->ranks; rank++)
        run->ports[rank][2].found.port.active = false;
    place(run);
    assert_int_equal(rails_of(run, 0, PORTS - 1), 0xfb);
    assert_int_equal(run->result.cluster.port_count, run->ranks);
    assert_contains(run->result.notes[0].text, "count as unused");
}

static void ports_beyond_the_ranks_are_recorded(void **state)
{
    job *run = *state;
    launch(run, 2, 3);
    place(run);
    assert_int_equal(run->result.cluster.port_count, 2 * PORTS);
    assert_int_equal(run->result.cluster.driven_count, 6);
    assert_int_equal(run->result.cluster.ports[6].worker, RB_NONE);
}

static void ranks_beyond_the_cores_share_those_near_their_port(void **state)
{
    job *run = *state;
    launch(run, 1, 2 * PORTS);
    place(run);

    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        const rb_binding *own = &run->bindings[rank];
        assert_false(own->own_core);
        assert_int_equal(own->cpus.bits[0],
                         socket_of_rail(rb_port_of(&run->result.cluster, rank)->rail));
        assert_int_equal(run->result.cluster.hosts[0].machine_cores, 8);
    }
    assert_int_equal(run->result.cluster.driven_count, PORTS);
}

static void field_case_10_a_cpuset_excludes_the_adapters_node(void **state)
{
    job *run = *state;
    launch(run, 2, 1);
    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        rb_inventory *inventory = &run->inventories[rank];
        inventory->host.allowed = inventory->host.bound = (rb_cpus){{SOCKET_0}};
        inventory->host.cores = rb_cpus_both(&inventory->host.cores, &inventory->host.allowed);
        for (uint32_t i = 0; i < PORTS; i++)
            run->ports[rank][i].chosen = i == 6;
    }
    place(run);
    assert_int_equal(rb_port_of(&run->result.cluster, 0)->rail, 6);
    assert_true(run->bindings[0].own_core);
    assert_int_equal(run->bindings[0].cpus.bits[0], 1 << 3);
    assert_int_equal(
        rb_machine_placement(run->machine, rb_port_of(&run->result.cluster, 0)->info, 0).locality,
        RB_REMOTE);
}

static void a_rank_holds_a_worker_for_each_port_near_it(void **state)
{
    job *run = *state;
    launch(run, 2, 2);
    run->every_port = true;
    for (uint32_t rank = 0; rank < run->ranks; rank++)
        run->inventories[rank].host.allowed = run->inventories[rank].host.bound;
    place(run);
    const rb_cluster *cluster = &run->result.cluster;
    assert_int_equal(cluster->rank_count, 4);
    assert_int_equal(cluster->worker_count, 2 * PORTS);
    assert_int_equal(cluster->driven_count, 2 * PORTS);
    uint64_t taken[2] = {0};
    for (uint32_t i = 0; i < cluster->worker_count; i++) {
        const rb_worker *worker = &cluster->workers[i];
        uint64_t socket = socket_of_rail(rb_port_of(cluster, i)->rail);
        assert_int_equal(cluster->ranks[worker->rank].worker_count, PORTS / 2);
        assert_int_equal(run->inventories[worker->rank].host.bound.bits[0], socket);
        assert_true(run->bindings[i].own_core && run->bindings[i].cpus.bits[0] & socket);
        taken[worker->host] |= run->bindings[i].cpus.bits[0];
    }
    assert_int_equal(taken[0] & taken[1], 0xff);
}

static void an_adapter_of_unknown_place_is_reported_so(void **state)
{
    const job *run = *state;
    rb_port_info port = {.pci = "0000:77:00.0", .numa_node = -1};
    assert_int_equal(rb_machine_placement(run->machine, port, 0).locality, RB_LOCALITY_UNKNOWN);
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, open_job, close_job)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(each_rank_gets_a_port_and_a_core_near_it),
        JOB_TEST(a_kept_binding_chooses_the_port),
        JOB_TEST(a_port_that_is_down_keeps_its_rail_and_its_rank),
        JOB_TEST(a_port_that_is_down_everywhere_is_unused),
        JOB_TEST(ports_beyond_the_ranks_are_recorded),
        JOB_TEST(ranks_beyond_the_cores_share_those_near_their_port),
        JOB_TEST(field_case_10_a_cpuset_excludes_the_adapters_node),
        JOB_TEST(a_rank_holds_a_worker_for_each_port_near_it),
        JOB_TEST(an_adapter_of_unknown_place_is_reported_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
