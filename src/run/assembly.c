/* Before any traffic: checks the ranks' hellos, seats them, and has them register memory. */
#include "census.h"
#include "director.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static void take_hello(void *context, uint32_t rank, const rb_message *body)
{
    rb_team *team = context;
    /* Room for a whole one, whatever another version may have sent. */
    team->hellos[rank] =
        memcpy(rb_alloc(1, body->bytes + sizeof(rb_hello)), body->data, body->bytes);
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

static bool check_agreement(rb_team *team, uint32_t rank)
{
    const rb_hello *own = team->hellos[0], *other = team->hellos[rank];
    if (strncmp(own->version, other->version, sizeof own->version) != 0)
        return rb_fail(&team->stop,
                       "rank %u runs rdmabench %.31s and rank 0 runs %s; install one version on "
                       "every host",
                       rank, other->version, own->version);
    if (own->bad_usage || other->bad_usage)
        return rb_fail(&team->stop, "%s", (own->bad_usage ? own : other)->problem.text);
    if (!strcmp(own->options, other->options))
        return true;
    const char *theirs = extra_option(other->options, own->options);
    const char *option = theirs ? theirs : extra_option(own->options, other->options);
    option = option ? option : own->options;
    return rb_fail(
        &team->stop,
        "rank %u on %s has other options than rank 0: only rank %u has '%.*s'; give every "
        "rank the same",
        rank, other->site.host, theirs ? rank : 0, (int)strcspn(option, "\n"), option);
}

static bool check_hellos(rb_team *team)
{
    uint32_t troubled = 0;
    const rb_hello *first = NULL;
    for (uint32_t rank = 0; rank < team->size; rank++) {
        if (!check_agreement(team, rank))
            return false;
        if (*team->hellos[rank]->problem.text && !troubled++)
            first = team->hellos[rank];
    }
    if (first)
        rb_team_blame(team, first->site.host, troubled - 1, first->problem.text);
    return !first;
}

/* A misspelt name in a list would silently leave a rail untested. */
static bool check_device_names(rb_team *team)
{
    char *list = rb_strdup(team->wishes->devices ? team->wishes->devices : ""), *state;
    bool found = true;
    for (char *name = strtok_r(list, ",", &state); found && name;
         name = strtok_r(NULL, ",", &state)) {
        found = false;
        for (uint32_t rank = 0; !found && rank < team->size; rank++)
            for (uint32_t i = 0; i < team->hellos[rank]->offer_count; i++)
                found |= rb_devices_match(name, &team->hellos[rank]->offers[i].info);
        if (!found)
            rb_fail(&team->stop, "-d: no host has a device '%s'; 'rdmabench devices' lists them",
                    name);
    }
    free(list);
    return found;
}

static void take_seated(void *context, uint32_t rank, const rb_message *body)
{
    rb_team *team = context;
    const rb_seated *seated = body->data;
    team->result->endpoints[rank].port = seated->info;
    team->result->endpoints[rank].adapter = seated->adapter;
    team->members[rank].caps = seated->caps;
}

static bool seat_ranks(rb_team *team, rb_result *result)
{
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof secrets, 0) != sizeof secrets)
        return rb_fail(&team->stop, "the kernel gives no random numbers for the run's token");
    team->token = secrets[0] | 1;

    rb_census census;
    rb_seat *seats = rb_alloc(team->size, sizeof *seats);
    rb_names allocation = rb_allocation_hosts();
    rb_census_take(&census, team->hellos, team->size);
    rb_seat_ranks(&census, seats, result);
    rb_census_notes(&census, &allocation, result);
    team->result = result;
    for (uint32_t rank = 0; rank < team->size; rank++) {
        seats[rank].bell = secrets[1];
        team->members[rank].seat = seats[rank];
        rb_team_order(team, rank, RB_TAKE_SEAT, &seats[rank], sizeof seats[rank]);
    }
    rb_names_free(&allocation);
    rb_census_free(&census);
    free(seats);
    return rb_team_gather(team, take_seated, team);
}

bool rb_team_assemble(rb_team *team, rb_result *result, rb_error *error)
{
    RB_SET(result->version, "%s", PACKAGE_VERSION);
    rb_comm_version(result->mpi_version, sizeof result->mpi_version);
    result->started_ms = rb_date_ms();
    return (rb_team_gather(team, take_hello, team) && check_hellos(team) &&
            check_device_names(team) && seat_ranks(team, result)) ||
           rb_fail(error, "%s", team->stop.text);
}

static void take_equipped(void *context, uint32_t rank, const rb_message *body)
{
    rb_result *result = context;
    const rb_equipped *equipped = body->data;
    const char *clock = equipped->cycles ? "cycle counter" : "monotonic clock";
    result->endpoints[rank].placement = equipped->placement;
    RB_SET(result->clock, "%s",
           *result->clock && strcmp(result->clock, clock) != 0 ? "mixed" : clock);
}

bool rb_team_equip(rb_team *team, rb_result *result, rb_error *error)
{
    rb_equipment equipment = {team->need, team->cells};
    for (uint32_t rank = 0; rank < team->size; rank++)
        rb_team_order(team, rank, RB_EQUIP, &equipment, sizeof equipment);
    return rb_team_gather(team, take_equipped, result) || rb_fail(error, "%s", team->stop.text);
}
