/*
 * Compares how hosts are built: tells a missing adapter from another build, and guesses the rails.
 */
#include "hosts.h"

static const rb_seen_port *port_in_place(const rb_seen_host *host, const rb_seen_port *like)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (rb_same_place(&port->info, &like->info) && port->built_in == like->built_in)
            return port;
    return NULL;
}

/* Whether each of the host's own ports is where the other has one. */
static bool fits_in(const rb_seen_host *host, const rb_seen_host *other)
{
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        if (port->built_in && !port_in_place(other, port))
            return false;
    return true;
}

/* Whether it is the other host without some of its ports. */
static bool is_left_of(const rb_seen_host *host, const rb_seen_host *other)
{
    uint32_t found = 0;
    RB_EACH (const rb_seen_port, own, host->ports, host->port_count)
        RB_EACH (const rb_seen_port, port, other->ports, other->port_count)
            found += port->model == own->model && rb_same_place(&port->info, &own->info);
    return found == host->port_count && !other->outsider;
}

/* Hosts with as many ports of one model. */
typedef struct {
    uint32_t first, members;
    uint32_t fuller; /* the same for all of them, but for outsiders */
} build;

static bool same_build(const rb_seen_host *a, const rb_seen_host *b)
{
    return a->model == b->model && a->built_in == b->built_in && a->outsider == b->outsider;
}

/* The end of the list if the host's is not in it. */
static build *build_of(const rb_seen *seen, const rb_seen_host *host, build *builds, size_t count)
{
    RB_EACH (build, own, builds, count)
        if (same_build(&seen->hosts[own->first], host))
            return own;
    return builds + count;
}

/* Two hosts that each lack another adapter are not alike. */
static bool has_twin(const rb_seen *seen, const rb_seen_host *own, const rb_seen_host *fuller)
{
    bool fits = fits_in(own, fuller);
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count)
        if (host != own && same_build(host, own) && (!fits || fits_in(own, host)))
            return true;
    return false;
}

/* The members of the host's build, but of those that lack different adapters only one kind. */
static uint32_t count_votes(const rb_seen *seen, const rb_seen_host *own,
                            const rb_seen_host *fuller)
{
    rb_lookup alike = {0};
    uint32_t most = 0, others = 0;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        if (!same_build(host, own))
            continue;
        if (!fits_in(host, fuller)) {
            others++;
            continue;
        }
        char places[RB_MAX_PORTS + 1] = "";
        for (uint32_t i = 0; i < RB_MIN(fuller->port_count, RB_MAX_PORTS); i++)
            places[i] =
                fuller->ports[i].built_in && port_in_place(host, &fuller->ports[i]) ? '1' : '0';
        uint32_t *count = rb_lookup_slot(&alike, "%s", places);
        *count = *count == RB_NONE ? 1 : *count + 1;
        most = RB_MAX(most, *count);
    }
    rb_lookup_free(&alike);
    return most + others;
}

/* The commonest build that has more ports of the host's model, unless the host's is commoner. */
static uint32_t find_fuller(const rb_seen *seen, const rb_seen_host *host, const build *builds,
                            size_t count)
{
    const build *best = NULL;
    RB_EACH (const build, other, builds, count) {
        const rb_seen_host *first = &seen->hosts[other->first];
        bool fuller = host->outsider
                          ? is_left_of(host, first)
                          : first->model == host->model && first->built_in > host->built_in;
        best = fuller && (!best || other->members >= best->members) ? other : best;
    }
    return best && best->members >= count_votes(seen, host, &seen->hosts[best->first]) ? best->first
                                                                                       : RB_NONE;
}

static void number_rails(rb_seen_host *host)
{
    uint32_t rail = 0;
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        port->rail = rail;
        rail += port->built_in;
    }
}

static uint32_t count_in_use(const rb_seen_host *host)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->built_in && port->in_use;
    return count;
}

/* An unused port may stand elsewhere than on a host of the same build, and must shift no rail. */
static void copy_rails(rb_seen_host *host, const rb_seen_host *like)
{
    const rb_seen_port *next[] = {like->ports, like->ports}; /* unused, and in use */
    RB_EACH (rb_seen_port, port, host->ports, host->port_count) {
        const rb_seen_port **twin = &next[port->in_use];
        while (port->built_in && !((*twin)->built_in && (*twin)->in_use == port->in_use))
            ++*twin;
        if (port->built_in)
            port->rail = (*twin)++->rail;
    }
}

/* A missing adapter must not shift the rails of those after it. */
static void align_rails(rb_seen_host *host, const rb_seen_host *fuller)
{
    if (!fits_in(host, fuller))
        return;
    RB_EACH (rb_seen_port, port, host->ports, host->port_count)
        if (port->built_in)
            port->rail = port_in_place(fuller, port)->rail;
}

void rb_compare_builds(rb_seen *seen)
{
    RB_AUTO build *builds = rb_alloc(seen->host_count, sizeof *builds);
    size_t count = 0;
    for (uint32_t i = 0; i < seen->host_count; i++) {
        build *own = build_of(seen, &seen->hosts[i], builds, count);
        if (own == builds + count)
            builds[count++].first = i;
        own->members++;
        number_rails(&seen->hosts[i]);
        const rb_seen_host *first = &seen->hosts[own->first];
        if (count_in_use(first) == count_in_use(&seen->hosts[i]))
            copy_rails(&seen->hosts[i], first);
    }
    RB_EACH (rb_seen_host, host, seen->hosts, seen->host_count) {
        build *own = build_of(seen, host, builds, count);
        if (host->outsider || host == &seen->hosts[own->first])
            own->fuller = find_fuller(seen, host, builds, count);
        host->fuller = own->fuller;
        if (host->fuller == RB_NONE)
            continue;
        align_rails(host, &seen->hosts[host->fuller]);
        if (has_twin(seen, host, &seen->hosts[host->fuller]))
            host->fuller = RB_NONE;
    }
    RB_EACH_SEEN (seen, host, port)
        port->rail = port->found_rail == RB_NONE ? port->rail : port->found_rail;
}

static uint32_t count_wanted(const rb_seen_host *host)
{
    uint32_t count = 0;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count)
        count += port->wanted && !host->outsider;
    return count;
}

static void note(rb_result *result, const rb_seen_host *host, uint32_t rail, rb_label text)
{
    rb_note *added = rb_result_add_note(result, RB_NOTE_MISSING_ADAPTER, host->ranks[0],
                                        result->started_ms, text.text);
    added->value = rail;
    RB_SET(added->name, "%s", host->outsider ? RB_HAD_NO_PORT : "");
}

static void note_missing(const rb_seen *seen, const rb_seen_host *host, rb_result *result)
{
    const rb_seen_host *fuller = &seen->hosts[host->fuller];
    uint32_t own = count_wanted(host), usual = count_wanted(fuller);
    if (own >= usual)
        return;
    if (!fits_in(host, fuller)) {
        if (!seen->ranks[host->ranks[0]].named_devices) /* what it lacks may be outside -d */
            note(result, host, own,
                 rb_label_of("it has %u of the %u ports that similar hosts have", own, usual));
        return;
    }
    RB_EACH (const rb_seen_port, port, fuller->ports, fuller->port_count)
        if (port->wanted && !port_in_place(host, port))
            note(result, host, port->rail,
                 rb_label_of("it lacks the port of rail %u, which similar hosts have (%s%s%s)",
                             port->rail, port->info.device, *port->info.pci ? " at " : "",
                             port->info.pci));
}

/* The host's port that -d names as it does the other host's, and that is another of that one's. */
static const rb_seen_port *find_namesake(const rb_seen_host *host, const rb_seen_port *other)
{
    const rb_seen_port *found = NULL;
    RB_EACH (const rb_seen_port, port, host->ports, host->port_count) {
        if (rb_same_place(&port->info, &other->info))
            return NULL;
        if (port->named && port->info.number == other->info.number &&
            !strcmp(port->info.device, other->info.device))
            found = port;
    }
    return found;
}

/* A host with more ports, of which this one is a part; or NULL, also if it is one of several alike.
 */
static const rb_seen_host *find_whole(const rb_seen *seen, const rb_seen_host *own)
{
    const rb_seen_host *whole = NULL;
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count)
        if (!whole && host->port_count > own->port_count && is_left_of(own, host))
            whole = host;
    RB_EACH (const rb_seen_host, host, seen->hosts, whole ? seen->host_count : 0)
        if (host != own && host->port_count == own->port_count && is_left_of(own, host))
            return NULL;
    return whole;
}

/* When an adapter has gone, its name passes to the next, so that -d still finds as many. */
static void note_passed_names(const rb_seen *seen, const rb_seen_host *host, rb_result *result)
{
    const rb_seen_host *whole = find_whole(seen, host);
    if (!whole || count_wanted(host) < count_wanted(whole))
        return;
    RB_EACH (const rb_seen_port, port, whole->ports, whole->port_count) {
        const rb_seen_port *namesake = port->wanted ? find_namesake(host, port) : NULL;
        if (namesake)
            note(result, host, port->rail,
                 rb_label_of("it lacks the port that similar hosts have at %s; its %s is the one "
                             "at %s",
                             port->info.pci, port->info.device, namesake->info.pci));
    }
}

void rb_note_missing_adapters(const rb_seen *seen, rb_result *result)
{
    RB_EACH (const rb_seen_host, host, seen->hosts, seen->host_count) {
        if (host->fuller != RB_NONE)
            note_missing(seen, host, result);
        if (seen->ranks[host->ranks[0]].named_devices)
            note_passed_names(seen, host, result);
    }
}
