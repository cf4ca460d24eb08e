/* From an address to a port, and the static route that leads there. */
#include "simnic.h"

static bool owns_gid(const struct port *port, const union ibv_gid *gid, uint32_t type)
{
    for (int i = 0; i < port->gid_count; i++)
        if (port->gids[i].type == type && memcmp(&port->gids[i].gid, gid, sizeof(*gid)) == 0)
            return true;
    return false;
}

static bool is_ipv4(const union ibv_gid *gid)
{
    static const uint8_t prefix[12] = {[10] = 0xff, [11] = 0xff};

    return memcmp(gid->raw, prefix, sizeof(prefix)) == 0;
}

static int find_port(const struct port *from, const struct address *address)
{
    const struct ibv_ah_attr *attr = &address->attr;

    if (attr->is_global && is_ipv4(&attr->grh.dgid) != is_ipv4(&address->source.gid))
        return -1;
    for (int i = 0; i < fabric->port_count; i++) {
        const struct port *port = &fabric->ports[i];

        if (port->subnet != from->subnet || port->roce != from->roce || port->missing ||
            (!port->roce && port->lid != attr->dlid))
            continue;
        if (attr->is_global ? owns_gid(port, &attr->grh.dgid, address->source.type)
                            : !port->grh_required)
            return from->down || port->down ? -1 : i;
    }
    return -1;
}

bool path_cross(struct path *path, int index)
{
    const struct lane *lane = &fabric->lanes[index];

    if (path->count == MAX_PATH_LANES)
        return false;
    path->lanes[path->count++] = index;
    path->latency += lane->latency;
    path->jitter += lane->jitter;
    if (lane->rate > 0 && (path->rate == 0 || lane->rate < path->rate))
        path->rate = lane->rate;
    return true;
}

static int find_rule(const struct rule *rules, int count, int from, int to)
{
    while (count-- > 0)
        if (rules[count].from == from && rules[count].to == to)
            return rules[count].value;
    return -1;
}

/*
 * Leaves switch `at` by a shortest way, or by its route, and returns the next switch. Among equal
 * links the destination decides, one digit of `choice` a hop, as in a fat tree's tables.
 */
static int hop(struct path *path, int at, int *choice)
{
    int goal = fabric->ports[path->to].leaf, count = 0;
    int via = find_rule(fabric->routes, fabric->route_count, at, path->to);
    int ways[256];

    for (int i = 0; i < 2 * fabric->link_count && count < (int)COUNT(ways); i++) {
        const int *ends = fabric->links[i / 2].ends;
        int next = ends[1 - i % 2];

        if (ends[i % 2] == at &&
            (via >= 0 ? next == via : fabric->hops[next][goal] < fabric->hops[at][goal]))
            ways[count++] = i;
    }
    if (count == 0)
        return -1;
    int way = ways[*choice % count];
    const struct link *link = &fabric->links[way / 2];
    *choice /= count;
    return path_cross(path, link->lanes[way % 2]) ? link->ends[1 - way % 2] : -1;
}

static bool cross_switches(struct path *path, uint32_t label)
{
    int at = fabric->ports[path->from].leaf, choice = path->to;

    if (fabric->ecmp && label)
        choice = (int)(mix((uint64_t)label << 32 | (uint32_t)path->to) >> 40);

    while (at >= 0 && path_cross(path, fabric->switches[at].lane)) {
        if (at == fabric->ports[path->to].leaf)
            return true;
        at = hop(path, at, &choice);
    }
    return false;
}

/* The flow label is hashed to a member, by the sender at one end and a switch at the other. */
static bool cross_bond(struct path *path, const struct port *cable, bool out, uint32_t label)
{
    uint64_t hash = mix((uint64_t)label << 32 | (uint32_t)(cable->in + out));
    int member = out && cable->hashes_macs ? 0 : (int)(hash % (uint64_t)cable->carrying);

    path->members[out] = 1U << member;
    return path_cross(path, cable->member_lanes + 2 * member + out);
}

/* From a port's host memory to its switch, or the other way. */
static bool cross_port(struct path *path, int index, bool out, uint32_t label)
{
    const struct port *port = &fabric->ports[index], *cable = &fabric->ports[port->owner];

    return path_cross(path, out ? port->out : port->in) &&
           (!port->bus_lanes || path_cross(path, port->bus_lanes + out)) &&
           (cable == port || path_cross(path, out ? cable->out : cable->in)) &&
           (!cable->bond || cross_bond(path, cable, out, label));
}

static bool trace(struct path *path, int from, int to, uint32_t label)
{
    int pair = find_rule(fabric->pairs, fabric->pair_count, from, to);

    *path = (struct path){.from = from, .to = to, .gid_shift = gid_shift(&fabric->ports[from])};
    return path_cross(path, 0) && cross_port(path, from, true, label) &&
           (from == to || cross_switches(path, label)) && cross_port(path, to, false, label) &&
           (pair < 0 || path_cross(path, pair));
}

static bool is_free(const struct path *path)
{
    return path->latency == 0 && path->jitter == 0 && path->rate == 0 && !path->members[0] &&
           !path->members[1];
}

int address_resolve(struct address *address, int from, const struct ibv_ah_attr *attr)
{
    const struct port *port = &fabric->ports[from];

    *address = (struct address){.attr = *attr};
    if (attr->port_num != 1 || attr->sl > 15 || (attr->is_global && attr->grh.flow_label >> 20))
        return violation("address", "port %u, SL %u or the flow label is out of range",
                         attr->port_num, attr->sl);
    if (!attr->is_global && (port->roce || port->grh_required))
        return violation("address", "%s needs a GRH", port->name);
    /* No rule is broken: a GID can leave its slot at any time. */
    if (attr->is_global && !gid_at(port, attr->grh.sgid_index, &address->source))
        return errno = ENODATA;
    if (address->source.foreign)
        return errno = ENODEV;
    note_usage(USED_SL, attr->sl);
    if (attr->is_global) {
        note_usage(USED_TCLASS, attr->grh.traffic_class);
        note_usage(USED_FLOW_LABEL, attr->grh.flow_label);
        note_usage(USED_GID_INDEX, attr->grh.sgid_index);
    }
    int to = find_port(port, address);
    uint32_t label = attr->is_global ? attr->grh.flow_label : 0;
    if (to < 0 || !trace(&address->out, from, to, label) || !trace(&address->back, to, from, label))
        address->out = address->back = (struct path){.from = from, .to = -1};
    if (fault_delays_resolving(&address->out))
        return errno = ETIMEDOUT;
    address->costless = !fabric->fault_count && !fabric->gpu_count && is_free(&address->out) &&
                        is_free(&address->back);
    return 0;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    CONTROL_CALL(pd->context);
    struct ah *ah = calloc(1, sizeof(*ah));
    int error = ah ? address_resolve(&ah->address, context_of(pd->context)->index, attr) : ENOMEM;

    if (error) {
        free(ah);
        return fail_with(error);
    }
    ah->verbs = (struct ibv_ah){.context = pd->context, .pd = pd};
    pd_of(pd)->users++;
    account(LIVE_OTHERS, 1);
    return &ah->verbs;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
    CONTROL_CALL(ah->context);

    engine_forget_ah((struct ah *)ah);
    pd_of(ah->pd)->users--;
    account(LIVE_OTHERS, -1);
    free(ah);
    return 0;
}
