/* From every rank's hello to the fabric under test, and who sits where: pure logic. */
#ifndef RUN_CENSUS_H
#define RUN_CENSUS_H

#include "protocol.h"

typedef struct {
    rb_port_info info;
    rb_adapter_info adapter;
    uint32_t rail;
    bool chosen, named; /* by the options of some rank; by -d in particular */
    bool wanted;        /* part of the fabric under test */
    uint32_t load;
} rb_host_port;

typedef struct {
    const rb_site *site; /* of its first rank */
    uint32_t machine;
    uint32_t *ranks, rank_count;
    rb_host_port *ports; /* all that any of its ranks sees, in PCI order */
    uint32_t port_count;
    uint32_t model; /* the host whose rails it shares: itself, unless it lacks adapters */
} rb_host;

typedef struct {
    rb_hello *const *hellos;
    uint32_t rank_count;
    rb_host *hosts;
    uint32_t host_count, machine_count;
    rb_fabric fabric; /* the main one */
} rb_census;

/* census.c: groups ranks into hosts, numbers the rails, and decides which ports are wanted. */
void rb_census_take(rb_census *census, rb_hello *const *hellos, uint32_t rank_count);
/* Notes missing adapters, and ports and hosts that are left out, once there are endpoints. */
void rb_census_notes(const rb_census *census, const rb_names *allocation, rb_result *result);
void rb_census_free(rb_census *census);
bool rb_same_port(const rb_port_info *a, const rb_port_info *b);

/* seating.c: fills in a seat a rank, and the result's endpoints. */
void rb_seat_ranks(rb_census *census, rb_seat *seats, rb_result *result);

#endif
