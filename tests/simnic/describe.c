/* The statements of a fabric description. */
#include "simfab.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_SETTINGS = 64
};

struct statement {
    char **names;
    struct setting settings[MAX_SETTINGS];
    int count;
};

static int take(int *count, int limit, const char *what)
{
    if (*count == limit)
        refuse("more than %d %s", limit, what);
    return (*count)++;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

/*
 * The next port after `index` that HOST or HOST:simN selects, or -1. No match at all is an error.
 */
static int next_port(const char *pattern, int index)
{
    for (int i = index + 1; i < fabric->port_count; i++)
        if (matches(pattern, fabric->ports[i].name) || matches(pattern, fabric->ports[i].host))
            return i;
    if (index < 0)
        refuse("no port matches '%s'", pattern);
    return -1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares i */
#define EACH_PORT(i, pattern) \
    for (int i = next_port(pattern, -1); (i) >= 0; (i) = next_port(pattern, i))
/* NOLINTEND(bugprone-macro-parentheses) */

static int switch_matching(const char *pattern, int after)
{
    for (int i = after + 1; i < fabric->switch_count; i++)
        if (matches(pattern, fabric->switches[i].name))
            return i;
    return -1;
}

int find_switch(const char *name)
{
    int found = switch_matching(name, 0);

    if (found < 0)
        refuse("no switch matches '%s'", name);
    return found;
}

/* Removes a setting from the statement and returns its value. */
static const char *extract(struct statement *s, const char *key, const char *otherwise)
{
    for (int i = 0; i < s->count; i++) {
        if (strcasecmp(s->settings[i].key, key) == 0) {
            const char *value = s->settings[i].value;
            s->count--;
            memmove(&s->settings[i], &s->settings[i + 1],
                    (size_t)(s->count - i) * sizeof(s->settings[0]));
            return value;
        }
    }
    return otherwise;
}

static void set_costs(int lane, const struct statement *s)
{
    for (int i = 0; i < s->count; i++)
        if (!set_lane(lane, s->settings[i]))
            refuse("'%s' is not latency, jitter or rate", s->settings[i].key);
}

static void set_port(struct port *port, const struct statement *s)
{
    for (int i = 0; i < s->count; i++)
        port_set(port, s->settings[i]);
}

static void on_fabric(struct statement *s)
{
    const char *seed = extract(s, "seed", NULL), *queue = extract(s, "queue", NULL);
    const char *order = extract(s, "order", NULL), *ecmp = extract(s, "ecmp", NULL);

    if (ecmp)
        fabric->ecmp = parse_choice(ecmp, "no=0 yes=1");
    if (order)
        fabric->reversed = parse_choice(order, "normal=0 reversed=1");
    if (seed)
        fabric->seed = parse_count(seed);
    if (queue)
        fabric->queue_bytes = (double)parse_count(queue);
    set_costs(0, s);
}

static void add_host(const char *name, uint64_t ports, const struct statement *s)
{
    if (strpbrk(name, "/:"))
        refuse("a host's name may hold neither '/' nor ':'");
    for (int i = 0; i < fabric->port_count; i++)
        if (strcmp(fabric->ports[i].host, name) == 0)
            refuse("host %s is already described", name);
    for (uint64_t unit = 0; unit < ports; unit++) {
        struct port *port = &fabric->ports[take(&fabric->port_count, MAX_PORTS, "ports")];
        port_init(port, name, (int)unit);
        set_port(port, s);
    }
}

static uint64_t ports_per_host(struct statement *s)
{
    uint64_t ports = parse_count(extract(s, "ports", "1"));

    if (ports < 1 || ports > 64)
        refuse("a host has 1 to 64 ports");
    return ports;
}

static void on_host(struct statement *s)
{
    add_host(s->names[0], ports_per_host(s), s);
}

static void on_hosts(struct statement *s)
{
    static int numbered;
    uint64_t ports = ports_per_host(s);
    char name[NAME_SIZE];

    for (uint64_t left = parse_count(s->names[0]); left > 0; left--) {
        snprintf(name, sizeof(name), "node%d", numbered++);
        add_host(name, ports, s);
    }
}

static void on_port(struct statement *s)
{
    EACH_PORT (i, s->names[0])
        set_port(&fabric->ports[i], s);
}

static void on_gpu(struct statement *s)
{
    const char *pci = extract(s, "pci", NULL);

    EACH_PORT (i, s->names[0])
        if (fabric->ports[i].unit == 0)
            gpus_set(fabric->ports[i].host, pci, s->settings, s->count);
}

static void on_switch(struct statement *s)
{
    const char *name = s->names[0];

    if (switch_matching(name, 0) < 0 && !strpbrk(name, "*?[")) {
        struct hub *hub = &fabric->switches[take(&fabric->switch_count, MAX_SWITCHES, "switches")];
        copy_text(hub->name, sizeof(hub->name), name);
        hub->lane = fabric->lane_count++;
    }
    for (int i = find_switch(name); i >= 0; i = switch_matching(name, i))
        set_costs(fabric->switches[i].lane, s);
}

static void on_link(struct statement *s)
{
    int a = find_switch(s->names[0]), b = find_switch(s->names[1]);

    for (uint64_t left = parse_count(extract(s, "count", "1")); left > 0; left--) {
        struct link *link = &fabric->links[take(&fabric->link_count, MAX_LINKS, "links")];
        *link = (struct link){{a, b}, {fabric->lane_count, fabric->lane_count + 1}};
        fabric->lane_count += 2;
        set_costs(link->lanes[0], s);
        set_costs(link->lanes[1], s);
    }
}

static bool joins(const struct link *link, const char *a, const char *b)
{
    const char *first = fabric->switches[link->ends[0]].name;
    const char *second = fabric->switches[link->ends[1]].name;

    return (matches(a, first) && matches(b, second)) || (matches(b, first) && matches(a, second));
}

static int next_link(const char *a, const char *b, int index)
{
    for (int i = index + 1; i < fabric->link_count; i++)
        if (joins(&fabric->links[i], a, b))
            return i;
    if (index < 0)
        refuse("no link joins '%s' and '%s'", a, b);
    return -1;
}

static void on_links(struct statement *s)
{
    for (int i = -1; (i = next_link(s->names[0], s->names[1], i)) >= 0;) {
        set_costs(fabric->links[i].lanes[0], s);
        set_costs(fabric->links[i].lanes[1], s);
    }
}

static void on_route(struct statement *s)
{
    int from = find_switch(s->names[0]), via = find_switch(s->names[2]);

    if (s->count > 0)
        refuse("a route takes no settings");
    next_link(s->names[0], s->names[2], -1);
    EACH_PORT (to, s->names[1])
        fabric->routes[take(&fabric->route_count, MAX_RULES, "routes")] =
            (struct rule){from, to, via};
}

static void on_pair(struct statement *s)
{
    EACH_PORT (from, s->names[0]) {
        EACH_PORT (to, s->names[1]) {
            fabric->pairs[take(&fabric->pair_count, MAX_RULES, "pairs")] =
                (struct rule){from, to, fabric->lane_count};
            set_costs(fabric->lane_count++, s);
        }
    }
}

static const struct field fault_fields[] = {
    FIELD(fault, "at", at, TIME, NULL),
    FIELD(fault, "after_messages", after_messages, COUNT, NULL),
    FIELD(fault, "after_calls", after_calls, COUNT, NULL),
    FIELD(fault, "for", duration, TIME, NULL),
    FIELD(fault, "period", period, TIME, NULL),
    FIELD(fault, "every", every, COUNT, NULL),
    FIELD(fault, "count", count, COUNT, NULL),
    FIELD(fault, "share", probability, SHARE, NULL),
    FIELD(fault, "min_size", min_size, COUNT, NULL),
    FIELD(fault, "offset", offset, COUNT, NULL),
    FIELD(fault, "delay", delay, TIME, NULL),
    FIELD(fault, "status", status, INT, NULL),
    FIELD(fault, "side", on_receive, BOOL, "send=0 receive=1"),
    FIELD(fault, "flush_first", flush_first, BOOL, NULL),
    FIELD(fault, "gid_shift", gid_shift, INT, NULL),
    FIELD(fault, "counter", counter, TEXT, NULL),
    FIELD(fault, "by", by, COUNT, NULL),
    FIELD(fault, "type", event, CHOICE,
          "cq_err=0 qp_fatal=1 qp_req_err=2 qp_access_err=3 device_fatal=8 port_active=9 "
          "port_err=10 lid_change=11 pkey_change=12 sm_change=13 client_reregister=17 "
          "gid_change=18"),
};

static struct fault *add_fault(const struct statement *s, int port, int lane, int other_lane)
{
    struct fault *fault = &fabric->faults[take(&fabric->fault_count, MAX_FAULTS, "faults")];
    enum fault_kind kind = (enum fault_kind)parse_choice(
        s->names[0], "error=0 event=1 stall=2 blackhole=3 down=4 loss=5 corrupt=6 reorder=7 "
                     "counter=8 resolve=9");

    *fault = (struct fault){
        .kind = kind,
        .port = port,
        .peer = -1,
        .lanes = {lane, other_lane},
        .status = IBV_WC_RETRY_EXC_ERR,
        .event = IBV_EVENT_QP_FATAL,
        .duration = NEVER,
        .delay = kind == FAULT_ERROR ? 1e6 : 1e5,
        .probability = 1,
        .offset = UINT64_MAX,
        .by = 1,
    };
    for (int i = 0; i < s->count; i++)
        if (!set_field(fault, fault_fields, COUNT(fault_fields), s->settings[i]))
            refuse("a fault has no setting '%s'", s->settings[i].key);
    bool repeats = fault->every || fault->probability < 1 || fault->duration < NEVER;
    if ((kind == FAULT_ERROR || kind == FAULT_CORRUPT) && !repeats && !fault->count)
        fault->count = 1;
    if (port < 0 &&
        (kind == FAULT_DOWN || kind == FAULT_EVENT || kind == FAULT_COUNTER ||
         kind == FAULT_RESOLVE || fault->after_messages || fault->after_calls || fault->counter[0]))
        refuse("this fault needs port=");
    return fault;
}

static void add_port_faults(struct statement *s, const char *pattern)
{
    const char *peers = extract(s, "peer", NULL);
    int directions = parse_choice(extract(s, "dir", "both"), "in=1 out=2 both=3");

    EACH_PORT (i, pattern) {
        struct port *port = &fabric->ports[i];
        int in = directions & 1 ? port->in : -1, out = directions & 2 ? port->out : -1;

        port->faulty = true;
        if (!peers) {
            add_fault(s, i, in, out);
            continue;
        }
        EACH_PORT (peer, peers)
            add_fault(s, i, in, out)->peer = peer;
    }
}

static void on_fault(struct statement *s)
{
    const char *port = extract(s, "port", NULL);
    const char *hub = port ? NULL : extract(s, "switch", NULL);
    const char *other = hub ? extract(s, "to", NULL) : NULL;

    if (port) {
        add_port_faults(s, port);
    } else if (other) {
        for (int i = -1; (i = next_link(hub, other, i)) >= 0;)
            add_fault(s, -1, fabric->links[i].lanes[0], fabric->links[i].lanes[1]);
    } else if (hub) {
        add_fault(s, -1, fabric->switches[find_switch(hub)].lane, -1);
    } else {
        refuse("a fault needs port= or switch=");
    }
}

static void read_settings(struct statement *s, char **words, int count)
{
    for (int i = 0; i < count; i++) {
        char *equals = strchr(words[i], '=');

        if (!equals)
            refuse("'%s' is not KEY=VALUE", words[i]);
        *equals = '\0';
        s->settings[take(&s->count, MAX_SETTINGS, "settings")] =
            (struct setting){words[i], equals + 1};
    }
}

void describe(char **words, int count)
{
    static const struct {
        const char *word;
        int names;
        void (*handle)(struct statement *);
    } kinds[] = {
        {"fabric", 0, on_fabric}, {"host", 1, on_host},     {"hosts", 1, on_hosts},
        {"port", 1, on_port},     {"switch", 1, on_switch}, {"link", 2, on_link},
        {"links", 2, on_links},   {"route", 3, on_route},   {"pair", 2, on_pair},
        {"fault", 1, on_fault},   {"gpu", 1, on_gpu},
    };

    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (strcasecmp(words[0], kinds[i].word) != 0)
            continue;
        struct statement s = {.names = words + 1};
        int names = kinds[i].names;
        if (count <= names)
            refuse("'%s' takes %d word(s) before its settings", words[0], names);
        read_settings(&s, words + 1 + names, count - 1 - names);
        kinds[i].handle(&s);
        return;
    }
    refuse("unknown statement '%s'", words[0]);
}

static void measure_hops(void)
{
    int count = fabric->switch_count;

    for (int a = 0; a < count; a++) {
        memset(fabric->hops[a], UNREACHABLE, (size_t)count);
        fabric->hops[a][a] = 0;
    }
    for (int i = 0; i < fabric->link_count; i++) {
        const int *ends = fabric->links[i].ends;
        if (ends[0] != ends[1])
            fabric->hops[ends[0]][ends[1]] = fabric->hops[ends[1]][ends[0]] = 1;
    }
    for (int via = 0; via < count; via++)
        for (int a = 0; a < count; a++)
            for (int b = 0; b < count; b++)
                if (fabric->hops[a][via] + fabric->hops[via][b] < fabric->hops[a][b])
                    fabric->hops[a][b] = (uint8_t)(fabric->hops[a][via] + fabric->hops[via][b]);
}

void finish_description(void)
{
    if (fabric->port_count == 0)
        refuse("no host is described");
    for (int i = 0; i < fabric->port_count; i++)
        port_finish(&fabric->ports[i]);
    measure_hops();
}
