/* Sorts the job's ports into models. */
#include "hosts.h"

/* Of a device that will not open, little but the board is known. */
static bool is_of(const rb_seen_port *port, const rb_seen_port *example)
{
    if (*port->info.open_error)
        return !strcmp(port->adapter.board, example->adapter.board);
    return rb_same_model(&port->info, &port->adapter, &example->info, &example->adapter);
}

static void find_model(rb_seen *seen, rb_seen_port *port)
{
    rb_model *model = NULL;
    RB_EACH (rb_model, known, seen->models, seen->model_count)
        model = !model && is_of(port, known->example) ? known : model;
    if (!model) {
        model = RB_APPEND(seen->models, seen->model_count);
        model->example = port;
    }
    port->model = (uint32_t)(model - seen->models);
    port->info.fabric = model->example->info.fabric;
    const rb_port_info *info = &port->info;
    double gbit_s = rb_has_link(info) ? info->link_gbit_s : 0;
    model->gbit_s = fmax(model->gbit_s, gbit_s);
    model->full_gbit_s = fmax(model->full_gbit_s, gbit_s * rb_lanes_short_by(info));
}

static bool same_chip(const rb_seen_port *a, const rb_seen_port *b)
{
    return a->info.fabric == b->info.fabric && a->info.software == b->info.software &&
           a->adapter.vendor_id == b->adapter.vendor_id && a->adapter.part_id == b->adapter.part_id;
}

static uint32_t count_of(const rb_seen_host *host, uint32_t model)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->model == model && !port->exclusion;
    return count;
}

/*
 * Whether some host has `b` where another has `a`, and as many of the two together. A board that
 * does another job comes on top of the fabric's, and not in its place.
 */
static bool stands_in(const rb_seen *seen, uint32_t a, uint32_t b)
{
    rb_lookup fewest = {
        0}; /* of `b`, on the hosts that have `a` in some place and so many of both */
    bool found = false;
    for (int counted = 0; counted < 2; counted++) {
        RB_EACH_SEEN (seen, host, port) {
            if (port->model != (counted ? b : a) || port->exclusion)
                continue;
            uint32_t own = count_of(host, b);
            uint32_t *slot = rb_lookup_slot(&fewest, "%s %u %u",
                                            *port->info.pci ? port->info.pci : port->info.device,
                                            port->info.number, own + count_of(host, a));
            found |= counted && *slot < own;
            *slot = counted ? *slot : RB_MIN(*slot, own);
        }
    }
    rb_lookup_free(&fewest);
    return found;
}

/*
 * A host by itself has only the expected count to show that one port of another board is a spare.
 * Ports that are down count, so that a storage port cannot make up for one.
 */
static bool completes(const rb_seen *seen, uint32_t a, uint32_t b)
{
    if (!seen->request.own_host)
        return false;
    uint32_t own = count_of(seen->hosts, a), other = count_of(seen->hosts, b);
    return RB_MIN(own, other) == 1 && own + other == seen->hosts->expected_ports;
}

static void merge(rb_seen *seen, uint32_t kept, uint32_t gone)
{
    seen->models[kept].gbit_s = fmax(seen->models[kept].gbit_s, seen->models[gone].gbit_s);
    seen->models[kept].full_gbit_s =
        fmax(seen->models[kept].full_gbit_s, seen->models[gone].full_gbit_s);
    memmove(&seen->models[gone], &seen->models[gone + 1],
            (--seen->model_count - gone) * sizeof *seen->models);
    RB_EACH_SEEN (seen, host, port)
        port->model = port->model == gone ? kept : port->model - (port->model > gone);
}

void rb_find_models(rb_seen *seen)
{
    for (int broken = 0; broken < 2; broken++)
        RB_EACH_SEEN (seen, host, port)
            if ((*port->info.open_error != '\0') == broken)
                find_model(seen, port);
    /* Spare parts and other vendors' labels give one chip several boards. */
    for (uint32_t a = 0; a < seen->model_count; a++) {
        for (uint32_t b = a + 1; b < seen->model_count; b++) {
            if (!same_chip(seen->models[a].example, seen->models[b].example) ||
                !(stands_in(seen, a, b) || completes(seen, a, b)))
                continue;
            merge(seen, a, b);
            b = a;
        }
    }
}
