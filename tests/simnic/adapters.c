/* How ports hang together in a host: their PCIe paths, the cables that they share, and bonds. */
#include "simfab.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static int take_lanes(int count)
{
    fabric->lane_count += count;
    return fabric->lane_count - count;
}

static struct port *first_of_host(struct port *port)
{
    return port - port->unit;
}

static void set_owner(struct port *port, const char *device, bool virtual_function)
{
    const struct port *owner = first_of_host(port);

    while (owner < port && strcmp(strchr(owner->name, ':') + 1, device) != 0)
        owner++;
    if (owner == port)
        refuse("'%s' is not a device before %s", device, port->name);
    port->owner = (int)(owner - fabric->ports);
    port->virtual_function = virtual_function;
}

static void set_bus_rate(struct port *port, const char *rate)
{
    if (!port->bus_lanes)
        port->bus_lanes = take_lanes(2);
    port->bus_follows_link = strcasecmp(rate, "link") == 0;
    for (int i = 0; i < 2 && !port->bus_follows_link; i++)
        set_lane(port->bus_lanes + i, (struct setting){"rate", rate});
}

bool adapter_set(struct port *port, struct setting setting)
{
    if (strcasecmp(setting.key, "half_of") == 0)
        set_owner(port, setting.value, false);
    else if (strcasecmp(setting.key, "vf_of") == 0)
        set_owner(port, setting.value, true);
    else if (strcasecmp(setting.key, "pcie_rate") == 0)
        set_bus_rate(port, setting.value);
    else
        return false;
    return true;
}

/* Of payload, in packets of 256 bytes with 32 around each. */
static double link_rate(const struct pcie_link *link)
{
    static const double gbit_per_lane[] = {0, 2, 4, 7.877, 15.754, 31.508, 60.5};

    return gbit_per_lane[link->gen] * link->width * 256 / 288 / 8;
}

static void finish_path(struct port *port)
{
    struct pcie_link *up = &port->upstream;
    double rate = link_rate(&port->own_link);

    if (up->gen || up->width) {
        up->gen = up->gen ? up->gen : 5;
        up->width = up->width ? up->width : 16;
        up->max_gen = up->max_gen ? up->max_gen : up->gen;
        up->max_width = up->max_width ? up->max_width : up->width;
        rate = link_rate(up) < rate ? link_rate(up) : rate;
    }
    if (port->bus_follows_link)
        fabric->lanes[port->bus_lanes].rate = fabric->lanes[port->bus_lanes + 1].rate = rate;
}

/* The port's rate becomes that of each member. */
static void finish_bond(struct port *port)
{
    if (!port->roce || port->bond_down >= port->bond)
        refuse("%s: a bond needs layer=roce, and a member that is up", port->name);
    port->carrying = port->active_backup ? 1 : port->bond - port->bond_down;
    port->member_lanes = take_lanes(2 * port->carrying);
    for (int i = 0; i < 2 * port->carrying; i++)
        fabric->lanes[port->member_lanes + i].rate = fabric->lanes[port->in + i % 2].rate;
    fabric->lanes[port->in].rate = fabric->lanes[port->out].rate = 0;
}

/* The cable's costs are its owner's. */
static void share_cable(struct port *port, const struct port *owner)
{
    fabric->lanes[port->in] = fabric->lanes[port->out] = (struct lane){0};
    port->image_guid = owner->image_guid;
    port->leaf = owner->leaf;
    port->subnet = owner->subnet;
    if (port->virtual_function) {
        int place = port->unit + 8;

        port->bus_lanes = owner->bus_lanes;
        snprintf(port->pci, sizeof(port->pci), "%.8s%02x.%d", owner->pci, place / 8 & 0x1f,
                 place & 7);
    } else {
        port->pci[PCI_FUNCTION_AT] = owner->pci[PCI_FUNCTION_AT];
    }
}

void adapter_finish(struct port *port)
{
    const struct port *sibling = first_of_host(port);

    if (strlen(port->pci) != PCI_FUNCTION_AT + 1)
        refuse("%s: '%s' is not a PCI address such as 0000:10:00.0", port->name, port->pci);
    while (strncmp(sibling->pci, port->pci, PCI_FUNCTION_AT) != 0)
        sibling++;
    port->image_guid = sibling == port ? port->guid : sibling->image_guid;
    finish_path(port);
    if (&fabric->ports[port->owner] != port)
        share_cable(port, &fabric->ports[port->owner]);
    else if (port->bond)
        finish_bond(port);
}
