#include "census.h"

#include <stdlib.h>
#include <string.h>

enum {
    NAMES_SHOWN = 8
};

bool rb_same_port(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && a->guid == b->guid && !strcmp(a->device, b->device);
}

static rb_host *host_of(rb_census *census, const rb_site *site)
{
    uint32_t machine = census->machine_count;
    for (uint32_t i = census->host_count; i-- > 0;) {
        rb_host *host = &census->hosts[i];
        if (strcmp(host->site->boot_id, site->boot_id) != 0)
            continue;
        if (!strcmp(host->site->host, site->host))
            return host;
        machine = host->machine;
    }
    census->machine_count += machine == census->machine_count;
    rb_host *host = RB_APPEND(census->hosts, census->host_count);
    *host = (rb_host){.site = site, .machine = machine, .model = census->host_count - 1};
    return host;
}

static void add_offer(rb_host *host, const rb_offer *offer, bool named)
{
    uint32_t i = 0;
    while (i < host->port_count && !rb_same_port(&host->ports[i].info, &offer->info))
        i++;
    if (i == host->port_count)
        *RB_APPEND(host->ports, host->port_count) =
            (rb_host_port){offer->info, .adapter = offer->adapter};
    rb_host_port *port = &host->ports[i];
    port->chosen |= offer->chosen;
    port->named |= offer->chosen && named;
}

/* Whether two hosts' ports sit in the same place. Software devices have only their names. */
static bool same_place(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && !strcmp(a->pci, b->pci) &&
           (*a->pci || !strcmp(a->device, b->device));
}

static uint32_t place_in(const rb_host *host, const rb_port_info *port)
{
    for (uint32_t i = 0; i < host->port_count; i++)
        if (same_place(&host->ports[i].info, port))
            return i;
    return RB_NONE;
}

static bool fits_in(const rb_host *host, const rb_host *model)
{
    for (uint32_t i = 0; i < host->port_count; i++)
        if (place_in(model, &host->ports[i].info) == RB_NONE)
            return false;
    return true;
}

static bool same_make(const rb_host *a, const rb_host *b)
{
    return a->ports[0].adapter.vendor_id == b->ports[0].adapter.vendor_id &&
           a->ports[0].adapter.part_id == b->ports[0].adapter.part_id;
}

static bool alike(const rb_host *a, const rb_host *b)
{
    return a->port_count == b->port_count && same_make(a, b);
}

/* A host lacks adapters if at least as many hosts of its make have more ports than it has. */
static void find_models(rb_census *census)
{
    uint32_t *kinds = NULL, kind_count = 0,
             *kind_of = rb_alloc(census->host_count, sizeof *kind_of);
    uint32_t *members = rb_alloc(census->host_count, sizeof *members);
    for (uint32_t i = 0; i < census->host_count; i++) {
        uint32_t kind = 0;
        while (kind < kind_count && !alike(&census->hosts[kinds[kind]], &census->hosts[i]))
            kind++;
        if (kind == kind_count)
            *RB_APPEND(kinds, kind_count) = i;
        kind_of[i] = kind;
        members[kind]++;
    }
    for (uint32_t i = 0; i < census->host_count; i++) {
        rb_host *host = &census->hosts[i];
        uint32_t best = kind_of[i];
        for (uint32_t kind = 0; kind < kind_count; kind++) {
            const rb_host *model = &census->hosts[kinds[kind]];
            if (model->port_count > host->port_count && members[kind] >= members[best] &&
                (same_make(host, model) || fits_in(host, model)))
                best = kind;
        }
        host->model = kinds[best];
    }
    free(members);
    free(kind_of);
    free(kinds);
}

static void number_rails(const rb_census *census, rb_host *host)
{
    const rb_host *model = &census->hosts[host->model];
    bool aligned = host->port_count < model->port_count && fits_in(host, model);
    for (uint32_t i = 0; i < host->port_count; i++)
        host->ports[i].rail = aligned ? place_in(model, &host->ports[i].info) : i;
}

/* A port that waits for a subnet manager has a cable, and so is meant to work. */
static bool has_link(const rb_port_info *port)
{
    return port->active || !strcmp(port->state, "initializing") || !strcmp(port->state, "armed");
}

/* By capacity, since management networks may have more ports. */
static rb_fabric main_fabric(const rb_census *census)
{
    double gbit_s[RB_IWARP + 1] = {0};
    RB_EACH (const rb_host, host, census->hosts, census->host_count)
        RB_EACH (const rb_host_port, port, host->ports, host->port_count)
            if (port->chosen && has_link(&port->info))
                gbit_s[port->info.fabric] += RB_MAX(port->info.link_gbit_s, 1);
    rb_fabric most = RB_INFINIBAND;
    for (rb_fabric fabric = RB_ROCE; fabric <= RB_IWARP; fabric++)
        most = gbit_s[fabric] > gbit_s[most] ? fabric : most;
    return most;
}

static bool is_active_on_like_hosts(const rb_census *census, const rb_host *own, uint32_t rail)
{
    uint32_t others = 0, active = 0;
    RB_EACH (const rb_host, host, census->hosts, census->host_count) {
        if (host == own || host->model != own->model)
            continue;
        RB_EACH (const rb_host_port, port, host->ports, host->port_count) {
            others += port->rail == rail;
            active += port->rail == rail && port->info.active;
        }
    }
    return active && 2 * active >= others;
}

/* Whoever names a device expects one of its ports to work. */
static bool is_named_in_vain(const rb_host *host, const rb_host_port *own)
{
    RB_EACH (const rb_host_port, port, host->ports, host->port_count)
        if (port->chosen && !strcmp(port->info.device, own->info.device) &&
            (port->info.active || port < own))
            return false;
    return own->named;
}

static void choose_ports(const rb_census *census, rb_host *host, rb_fabric fabric)
{
    rb_host_port *end = host->ports + host->port_count, *fallback = NULL;
    bool has_main = false, any = false;
    for (rb_host_port *port = host->ports; port < end; port++) {
        port->wanted = port->chosen && (has_link(&port->info) || is_named_in_vain(host, port) ||
                                        is_active_on_like_hosts(census, host, port->rail));
        has_main |= port->wanted && port->info.fabric == fabric;
        if (port->chosen &&
            (!fallback || (port->info.fabric == fabric && fallback->info.fabric != fabric)))
            fallback = port;
    }
    for (rb_host_port *port = host->ports; port < end; port++) {
        port->wanted &= !has_main || port->named || port->info.fabric == fabric;
        any |= port->wanted;
    }
    if (!any && fallback)
        fallback->wanted = true; /* its ranks must sit somewhere, and the host has failed */
}

void rb_census_take(rb_census *census, rb_hello *const *hellos, uint32_t rank_count)
{
    *census = (rb_census){.hellos = hellos, .rank_count = rank_count};
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rb_host *host = host_of(census, &hellos[rank]->site);
        *RB_APPEND(host->ranks, host->rank_count) = rank;
        for (uint32_t i = 0; i < hellos[rank]->offer_count; i++)
            add_offer(host, &hellos[rank]->offers[i], hellos[rank]->named_devices);
    }
    RB_EACH (rb_host, host, census->hosts, census->host_count)
        if (host->port_count) /* a port's info comes first in it */
            qsort(host->ports, host->port_count, sizeof *host->ports, rb_port_order);
    find_models(census);
    RB_EACH (rb_host, host, census->hosts, census->host_count)
        number_rails(census, host);
    census->fabric = main_fabric(census);
    RB_EACH (rb_host, host, census->hosts, census->host_count)
        choose_ports(census, host, census->fabric);
}

static void note_missing(const rb_census *census, const rb_host *host, rb_result *result)
{
    const rb_host *model = &census->hosts[host->model];
    bool aligned = fits_in(host, model);
    for (uint32_t rail = 0; host->port_count < model->port_count && rail < model->port_count;
         rail++) {
        const rb_host_port *port = &model->ports[rail];
        if (aligned ? place_in(host, &port->info) != RB_NONE || !port->wanted
                    : rail != host->port_count)
            continue;
        if (!aligned && census->hellos[host->ranks[0]]->named_devices)
            continue; /* what it lacks may be outside -d */
        rb_error text;
        if (aligned)
            rb_fail(&text, "it lacks the port of rail %u, which like hosts have (%s%s%s)", rail,
                    port->info.device, *port->info.pci ? " at " : "", port->info.pci);
        else
            rb_fail(&text, "it has %u of the %u ports that like hosts have", host->port_count,
                    model->port_count);
        rb_result_add_note(result, RB_NOTE_MISSING_ADAPTER, host->ranks[0], result->started_ms,
                           text.text)
            ->value = rail;
    }
}

static void note_cut_off(const rb_census *census, const rb_host *host, rb_result *result)
{
    RB_EACH (const rb_host_port, port, host->ports, host->port_count)
        if (port->wanted && port->info.fabric == census->fabric)
            return;
    rb_error text;
    rb_fail(&text, "its host has no %s port to meet the others with; check the adapter's link type",
            rb_fabric_names[census->fabric]);
    rb_result_add_note(result, RB_NOTE_UNPAIRED, host->ranks[0], result->started_ms, text.text);
}

/* The first few of many names, after a sentence. */
typedef struct {
    rb_text text;
    uint32_t count;
} listing;

static void list_name(listing *list, const char *sentence, const char *name)
{
    if (list->count++ < NAMES_SHOWN)
        rb_text_add(&list->text, "%s%s", list->count == 1 ? sentence : ", ", name);
}

static void note_listing(listing *list, rb_note_kind kind, rb_result *result)
{
    if (list->count > NAMES_SHOWN)
        rb_text_add(&list->text, " and %u more", list->count - NAMES_SHOWN);
    if (kind == RB_NOTE_HOST_UNTESTED)
        rb_text_add(&list->text, "; %s", rb_launch_advice(result).text);
    if (list->count)
        rb_result_add_note(result, kind, RB_NONE, result->started_ms, list->text.data);
    free(list->text.data);
}

static bool has_rank(const rb_census *census, const char *name)
{
    for (uint32_t i = 0; i < census->host_count; i++)
        if (rb_same_host(census->hosts[i].site->host, name))
            return true;
    return false;
}

static void note_idle_hosts(const rb_census *census, const rb_names *allocation, rb_result *result)
{
    listing idle = {0};
    uint32_t matched = 0;
    for (size_t i = 0; i < allocation->count; i++) {
        if (i && !strcmp(allocation->names[i], allocation->names[i - 1]))
            continue; /* a list of slots */
        if (has_rank(census, allocation->names[i]))
            matched++;
        else
            list_name(&idle, "hosts of the allocation had no rank: ", allocation->names[i]);
    }
    /* A scheduler may know the hosts by other names than they know themselves. */
    if (matched + idle.count <= census->host_count)
        idle.count = 0;
    note_listing(&idle, RB_NOTE_HOST_UNTESTED, result);
}

void rb_census_notes(const rb_census *census, const rb_names *allocation, rb_result *result)
{
    listing unused = {0}, foreign = {0};
    RB_EACH (const rb_host, host, census->hosts, census->host_count) {
        note_missing(census, host, result);
        note_cut_off(census, host, result);
        RB_EACH (const rb_host_port, port, host->ports, host->port_count) {
            rb_label name;
            RB_SET(name.text, "%s %s port %u", host->site->host, port->info.device,
                   port->info.number);
            if (port->chosen && !port->wanted && port->info.active)
                list_name(
                    &foreign,
                    "active ports of another kind were left out (-d selects them): ", name.text);
            else if (port->chosen && !port->wanted)
                list_name(&unused, "ports that are down on most like hosts too count as unused: ",
                          name.text);
        }
    }
    note_listing(&unused, RB_NOTE_NARROWED, result);
    note_listing(&foreign, RB_NOTE_NARROWED, result);
    note_idle_hosts(census, allocation, result);
}

void rb_census_free(rb_census *census)
{
    for (uint32_t i = 0; i < census->host_count; i++) {
        free(census->hosts[i].ranks);
        free(census->hosts[i].ports);
    }
    free(census->hosts);
}
