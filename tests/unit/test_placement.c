/*
 * Who sits where on hosts of two sockets, each with four adapters and four cores of two threads.
 * Socket 0 has CPUs 0-3 and 8-11.
 */
#include "unit.h"

#include "../../src/run/census.h"

enum {
    PORTS = 8,
    MOST_RANKS = 3 * PORTS,
    SOCKET_0 = 0x0f0f,
    SOCKET_1 = 0xf0f0,
};

typedef struct {
    rb_machine *machine;
    rb_hello *hellos[MOST_RANKS];
    uint32_t ranks;
    rb_seat seats[MOST_RANKS];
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
    for (uint32_t rank = 0; rank < done->ranks; rank++)
        free(done->hellos[rank]);
    rb_result_free(&done->result);
    rb_machine_close(done->machine);
    free(done);
    return 0;
}

/* The devices' names run against their PCI order, as they may. */
static rb_offer offer_of(const rb_machine *machine, uint32_t host, uint32_t rail)
{
    rb_offer offer = {
        .info = {.number = 1, .active = true, .guid = 1 + host * PORTS + rail, .numa_node = -1},
        .chosen = true};
    RB_SET(offer.info.device, "mlx5_%u", PORTS - 1 - rail);
    RB_SET(offer.info.pci, "0000:%02x:00.0", 0x10 + rail / 4 * 0x80 + rail % 4);
    offer.near = rb_machine_near(machine, &offer.info);
    return offer;
}

/* Open MPI binds ranks to the sockets in turn. */
static void launch(job *run, uint32_t hosts, uint32_t ranks_a_host)
{
    for (; run->ranks < hosts * ranks_a_host; run->ranks++) {
        uint32_t host = run->ranks / ranks_a_host;
        rb_hello *hello = rb_alloc(1, sizeof *hello + PORTS * sizeof(rb_offer));
        rb_machine_site(run->machine, &hello->site);
        RB_SET(hello->site.host, "node%u", host);
        RB_SET(hello->site.boot_id, "%u", host);
        hello->site.bound = (rb_cpus){{run->ranks % 2 ? SOCKET_1 : SOCKET_0}};
        for (; hello->offer_count < PORTS; hello->offer_count++)
            hello->offers[hello->offer_count] = offer_of(run->machine, host, hello->offer_count);
        run->hellos[run->ranks] = hello;
    }
}

static void seat(job *run)
{
    rb_census census;
    rb_census_take(&census, run->hellos, run->ranks);
    rb_seat_ranks(&census, run->seats, &run->result);
    rb_census_notes(&census, &(rb_names){0}, &run->result);
    rb_census_free(&census);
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
        rails |= 1U << run->result.endpoints[rank].rail;
    return rails;
}

static void each_rank_gets_a_port_and_a_core_near_it(void **state)
{
    job *run = *state;
    launch(run, 2, PORTS);
    seat(run);
    uint64_t taken[2] = {0};
    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        const rb_endpoint *endpoint = &run->result.endpoints[rank];
        const rb_seat *own = &run->seats[rank];
        assert_int_equal(endpoint->port.numa_node, endpoint->rail / 4);
        assert_true(own->own_core && own->speaks);
        assert_int_equal(rb_cpus_count(&own->cpus), 1);
        assert_true(own->cpus.bits[0] & socket_of_rail(endpoint->rail));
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
        run->hellos[rank]->keep_binding = true;
    seat(run);
    assert_int_equal(rails_of(run, 0, PORTS), 0xff);
    for (uint32_t rank = 0; rank < PORTS; rank++) {
        assert_int_equal(socket_of_rail(run->result.endpoints[rank].rail),
                         run->hellos[rank]->site.bound.bits[0]);
        assert_int_equal(rb_cpus_count(&run->seats[rank].cpus), 0);
        assert_true(run->seats[rank].own_core);
    }
}

static void a_port_that_is_down_keeps_its_rail_and_its_rank(void **state)
{
    job *run = *state;
    launch(run, 3, PORTS);
    for (uint32_t rank = PORTS; rank < 2 * PORTS; rank++)
        run->hellos[rank]->offers[2].info.active = false;
    seat(run);
    assert_int_equal(rails_of(run, PORTS, PORTS), 0xff);
    for (const rb_endpoint *end = run->result.endpoints; end < run->result.endpoints + MOST_RANKS;
         end++) {
        assert_int_equal(end->port.guid, 1 + end->host_index * PORTS + end->rail);
        assert_int_equal(end->port.active, end->host_index != 1 || end->rail != 2);
    }
}

static void a_port_that_is_down_everywhere_is_unused(void **state)
{
    job *run = *state;
    launch(run, 2, PORTS - 1);
    for (uint32_t rank = 0; rank < run->ranks; rank++)
        run->hellos[rank]->offers[2].info.active = false;
    seat(run);
    assert_int_equal(rails_of(run, 0, PORTS - 1), 0xfb);
    assert_int_equal(run->result.endpoint_count, run->ranks);
    assert_contains(run->result.notes[0].text, "count as unused");
}

static void ports_beyond_the_ranks_are_recorded(void **state)
{
    job *run = *state;
    launch(run, 2, 3);
    seat(run);
    assert_int_equal(run->result.endpoint_count, 2 * PORTS);
    assert_int_equal(run->result.endpoints[run->ranks].rank, -1);
}

static void ranks_beyond_the_cores_share_those_near_their_port(void **state)
{
    job *run = *state;
    launch(run, 1, 2 * PORTS);
    seat(run);
    uint32_t speakers = 0;
    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        const rb_seat *own = &run->seats[rank];
        assert_false(own->own_core);
        assert_int_equal(own->cpus.bits[0], socket_of_rail(run->result.endpoints[rank].rail));
        assert_int_equal(run->result.endpoints[rank].machine_cores, 8);
        speakers += own->speaks;
    }
    assert_int_equal(speakers, PORTS);
}

static void field_case_10_a_cpuset_excludes_the_adapters_node(void **state)
{
    job *run = *state;
    launch(run, 2, 1);
    for (uint32_t rank = 0; rank < run->ranks; rank++) {
        rb_hello *hello = run->hellos[rank];
        hello->site.allowed = hello->site.bound = (rb_cpus){{SOCKET_0}};
        hello->site.cores = rb_cpus_both(&hello->site.cores, &hello->site.allowed);
        for (uint32_t i = 0; i < PORTS; i++)
            hello->offers[i].chosen = i == 6;
    }
    seat(run);
    assert_int_equal(run->result.endpoints[0].rail, 6);
    assert_true(run->seats[0].own_core);
    assert_int_equal(run->seats[0].cpus.bits[0], 1 << 3);
    assert_int_equal(rb_machine_placement(run->machine, run->result.endpoints[0].port, 0).locality,
                     RB_REMOTE);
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
        JOB_TEST(an_adapter_of_unknown_place_is_reported_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
