/* Decides which ports make up the fabric under test, and says which do not. */
#include "hosts.h"

bool rb_same_port(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && a->guid == b->guid && !strcmp(a->device, b->device);
}

static rb_seen_host *host_of(rb_seen *seen, const rb_host_info *info)
{
    uint32_t machine = seen->machine_count;
    for (uint32_t i = seen->host_count; i-- > 0;) {
        rb_seen_host *host = &seen->hosts[i];
        if (strcmp(host->info->boot_id, info->boot_id) != 0)
            continue;
        if (!strcmp(host->info->name, info->name))
            return host;
        machine = host->machine;
    }
    seen->machine_count += machine == seen->machine_count;
    rb_seen_host *host = RB_APPEND(seen->hosts, seen->host_count);
    *host = (rb_seen_host){.info = info, .machine = machine, .model = seen->host_count - 1};
    return host;
}

static void add_port(rb_seen_host *host, const rb_visible_port *visible, bool named)
{
    uint32_t i = 0;
    while (i < host->port_count && !rb_same_port(&host->ports[i].info, &visible->found.port))
        i++;
    if (i == host->port_count)
        *RB_APPEND(host->ports, host->port_count) =
            (rb_seen_port){visible->found.port, .adapter = visible->found.adapter};
    rb_seen_port *port = &host->ports[i];
    port->chosen |= visible->chosen;
    port->named |= visible->chosen && named;
}

/* Whether two hosts' ports sit in the same place. Software devices have only their names. */
static bool same_place(const rb_port_info *a, const rb_port_info *b)
{
    return a->number == b->number && !strcmp(a->pci, b->pci) &&
           (*a->pci || !strcmp(a->device, b->device));
}

static uint32_t place_in(const rb_seen_host *host, const rb_port_info *port)
{
    for (uint32_t i = 0; i < host->port_count; i++)
        if (same_place(&host->ports[i].info, port))
            return i;
    return RB_NONE;
}

static bool fits_in(const rb_seen_host *host, const rb_seen_host *model)
{
    for (uint32_t i = 0; i < host->port_count; i++)
        if (place_in(model, &host->ports[i].info) == RB_NONE)
            return false;
    return true;
}

static bool same_make(const rb_seen_host *a, const rb_seen_host *b)
{
    return a->ports[0].adapter.vendor_id == b->ports[0].adapter.vendor_id &&
           a->ports[0].adapter.part_id == b->ports[0].adapter.part_id;
}

static bool alike(const rb_seen_host *a, const rb_seen_host *b)
{
    return a->port_count == b->port_count && same_make(a, b);
}

/* A host's model is a host of its make with more ports, if those are no rarer; else its like. */
static void find_models(rb_seen *seen)
{
    RB_AUTO uint32_t *kinds = NULL;
    uint32_t kind_count = 0;
    RB_AUTO uint32_t *kind_of = rb_alloc(seen->host_count, sizeof *kind_of);
    RB_AUTO uint32_t *members = rb_alloc(seen->host_count, sizeof *members);
    for (uint32_t i = 0; i < seen->host_count; i++) {
        uint32_t kind = 0;
        while (kind < kind_count && !alike(&seen->hosts[kinds[kind]], &seen->hosts[i]))
            kind++;
        if (kind == kind_count)
            *RB_APPEND(kinds, kind_count) = i;
        kind_of[i] = kind;
        members[kind]++;
    }
    for (uint32_t i = 0; i < seen->host_count; i++) {
        rb_seen_host *host = &seen->hosts[i];
        uint32_t best = kind_of[i];
        for (uint32_t kind = 0; kind < kind_count; kind++) {
            const rb_seen_host *model = &seen->hosts[kinds[kind]];
            if (model->port_count > host->port_count && members[kind] >= members[best] &&
                (same_make(host, model) || fits_in(host, model)))
                best = kind;
        }
        host->model = kinds[best];
    }
}

static void number_rails(const rb_seen *seen, rb_seen_host *host)
{
    const rb_seen_host *model = &seen->hosts[host->model];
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
static rb_fabric main_fabric(const rb_seen *seen)
{
    double gbit_s[RB_IWARP + 1] = {0};
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count)
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
            if (port->chosen && has_link(&port->info))
                gbit_s[port->info.fabric] += RB_MAX(port->info.link_gbit_s, 1);
    rb_fabric most = RB_INFINIBAND;
    for (rb_fabric fabric = RB_ROCE; fabric <= RB_IWARP; fabric++)
        most = gbit_s[fabric] > gbit_s[most] ? fabric : most;
    return most;
}

static bool is_active_on_like_hosts(const rb_seen *seen, const rb_seen_host *own, uint32_t rail)
{
    uint32_t others = 0, active = 0;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        if (host == own || host->model != own->model)
            continue;
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
            others += port->rail == rail;
            active += port->rail == rail && port->info.active;
        }
    }
    return active && 2 * active >= others;
}

/* Whether -d names this device, none of its ports is active, and this is the first of them. */
static bool is_named_but_down(const rb_seen_host *host, const rb_seen_port *own)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->chosen && !strcmp(port->info.device, own->info.device) &&
            (port->info.active || port < own))
            return false;
    return own->named;
}

static void choose_ports(const rb_seen *seen, rb_seen_host *host, rb_fabric fabric)
{
    rb_seen_port *end = host->ports + host->port_count, *fallback = NULL;
    bool has_main = false, any = false;
    for (rb_seen_port *port = host->ports; port < end; port++) {
        port->wanted = port->chosen && (has_link(&port->info) || is_named_but_down(host, port) ||
                                        is_active_on_like_hosts(seen, host, port->rail));
        has_main |= port->wanted && port->info.fabric == fabric;
        if (port->chosen &&
            (!fallback || (port->info.fabric == fabric && fallback->info.fabric != fabric)))
            fallback = port;
    }
    for (rb_seen_port *port = host->ports; port < end; port++) {
        port->wanted &= !has_main || port->named || port->info.fabric == fabric;
        any |= port->wanted;
    }
    if (!any && fallback)
        fallback->wanted = true; /* its ranks must have some port, and the host has failed */
}

rb_seen rb_choose_ports(const rb_inventory *ranks, uint32_t rank_count)
{
    rb_seen seen = {.ranks = ranks};
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rb_seen_host *host = host_of(&seen, &ranks[rank].host);
        *RB_APPEND(host->ranks, host->rank_count) = rank;
        RB_EACH (const rb_visible_port, port, ranks[rank].ports, ranks[rank].port_count)
            add_port(host, port, ranks[rank].named_devices);
    }
    RB_EACH (rb_seen_host, host, seen.hosts, seen.host_count)
        if (host->port_count)
            qsort(host->ports, host->port_count, sizeof *host->ports, rb_port_order);
    find_models(&seen);
    RB_EACH (rb_seen_host, host, seen.hosts, seen.host_count)
        number_rails(&seen, host);
    seen.fabric = main_fabric(&seen);
    RB_EACH (rb_seen_host, host, seen.hosts, seen.host_count)
        choose_ports(&seen, host, seen.fabric);
    return seen;
}

static void note_missing(const rb_seen *seen, const rb_seen_host *host, rb_result *result)
{
    const rb_seen_host *model = &seen->hosts[host->model];
    bool aligned = fits_in(host, model);
    for (uint32_t rail = 0; host->port_count < model->port_count && rail < model->port_count;
         rail++) {
        const rb_seen_port *port = &model->ports[rail];
        if (aligned ? place_in(host, &port->info) != RB_NONE || !port->wanted
                    : rail != host->port_count)
            continue;
        if (!aligned && seen->ranks[host->ranks[0]].named_devices)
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

static void note_cut_off(const rb_seen *seen, const rb_seen_host *host, rb_result *result)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->wanted && port->info.fabric == seen->fabric)
            return;
    rb_label text = rb_label_of(
        "its host has no %s port to meet the others with; check the adapter's link type",
        rb_fabric_names[seen->fabric]);
    rb_result_add_note(result, RB_NOTE_UNPAIRED, host->ranks[0], result->started_ms, text.text);
}

static void note_listing(rb_listing *list, rb_note_kind kind, const char *lead, rb_result *result)
{
    if (!list->count)
        return;
    RB_AUTO rb_text text = {0};
    rb_text_add(&text, "%s: ", lead);
    rb_listing_end(list, &text);
    if (kind == RB_NOTE_HOST_UNTESTED)
        rb_text_add(&text, "; %s", rb_launch_advice(&result->cluster).text);
    rb_result_add_note(result, kind, RB_NONE, result->started_ms, text.data);
}

static bool has_rank(const rb_seen *seen, const char *name)
{
    for (uint32_t i = 0; i < seen->host_count; i++)
        if (rb_same_host(seen->hosts[i].info->name, name))
            return true;
    return false;
}

static void note_idle_hosts(const rb_seen *seen, const rb_strings *allocation, rb_result *result)
{
    rb_listing idle = {0};
    uint32_t matched = 0;
    for (size_t i = 0; i < allocation->count; i++) {
        if (i && !strcmp(allocation->items[i], allocation->items[i - 1]))
            continue; /* a list of slots */
        if (has_rank(seen, allocation->items[i]))
            matched++;
        else
            rb_listing_add(&idle, allocation->items[i]);
    }
    /* A scheduler may know the hosts by other names than they know themselves. */
    if (matched + idle.count <= seen->host_count)
        idle.count = 0;
    note_listing(&idle, RB_NOTE_HOST_UNTESTED, "hosts of the allocation had no rank", result);
    free(idle.names.data);
}

void rb_note_left_out(const rb_seen *seen, const rb_strings *allocation, rb_result *result)
{
    rb_listing unused = {0}, foreign = {0};
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        note_missing(seen, host, result);
        note_cut_off(seen, host, result);
        RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
            if (port->chosen && !port->wanted)
                rb_listing_add(port->info.active ? &foreign : &unused,
                               rb_found_label(host->info->name, &port->info).text);
        }
    }
    note_listing(&unused, RB_NOTE_NARROWED,
                 "ports that are down on most like hosts too count as unused", result);
    note_listing(&foreign, RB_NOTE_NARROWED,
                 "active ports of another kind were left out (-d selects them)", result);
    note_idle_hosts(seen, allocation, result);
}

void rb_seen_free(rb_seen *seen)
{
    for (uint32_t i = 0; i < seen->host_count; i++) {
        free(seen->hosts[i].ranks);
        free(seen->hosts[i].ports);
    }
    free(seen->hosts);
}
