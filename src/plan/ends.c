/* A worker is named by its rank, or as HOST, HOST:DEVICE or HOST:DEVICE:PORT. */
#include "ends.h"

#include <fnmatch.h>

rb_ends rb_ends_open(const rb_cluster *cluster)
{
    rb_ends ends = {.cluster = cluster};
    for (uint32_t worker = 0; worker < cluster->worker_count; worker++) {
        const rb_port_info *port = &rb_port_of(cluster, worker)->info;
        const char *name = cluster->hosts[cluster->workers[worker].host].name;
        uint32_t host = rb_lookup_add_host(&ends.hosts, name, worker);
        uint32_t *slot = rb_lookup_slot(&ends.ports, "%u %s", host, port->device);
        *slot = RB_MIN(*slot, worker);
        slot = rb_lookup_slot(&ends.ports, "%u %s:%u", host, port->device, port->number);
        *slot = RB_MIN(*slot, worker);
    }
    return ends;
}

void rb_ends_close(rb_ends *ends)
{
    rb_lookup_free(&ends->hosts);
    rb_lookup_free(&ends->ports);
}

bool rb_ends_find(const rb_ends *ends, const char *name, uint32_t *worker, rb_error *error)
{
    uint64_t number;
    if (!name[strspn(name, RB_DIGITS)]) {
        if (!rb_parse_count(name, &number) || number >= ends->cluster->rank_count)
            return rb_fail(error, "there is no rank %.60s among the %u, which count from 0", name,
                           ends->cluster->rank_count);
        *worker = (uint32_t)number;
        return true;
    }
    RB_AUTO char *host = rb_strdup(name);
    char *device = host;
    strsep(&device, ":");
    *worker = rb_lookup_find_host(&ends->hosts, host);
    if (*worker == RB_NONE)
        return rb_fail(error, "no rank runs on a host named \"%.200s\"", host);
    if (*worker == RB_AMBIGUOUS)
        return rb_fail(error, "several hosts are named %s: add the domain", host);
    if (device)
        *worker = rb_lookup_get(&ends->ports, "%u %s", *worker, device);
    return *worker != RB_NONE || rb_fail(error, "no rank of %s drives \"%.100s\"", host, device);
}

bool rb_find_worker(const rb_cluster *cluster, const char *name, uint32_t *worker, rb_error *error)
{
    rb_ends ends = rb_ends_open(cluster);
    bool found = rb_ends_find(&ends, name, worker, error);
    rb_ends_close(&ends);
    return found;
}

static bool fits(const char *pattern, const char *name)
{
    return !pattern || !fnmatch(pattern, name, FNM_CASEFOLD | FNM_NOESCAPE);
}

uint32_t *rb_ends_match(const rb_ends *ends, const char *pattern, uint32_t *count)
{
    const rb_cluster *cluster = ends->cluster;
    RB_AUTO char *host = rb_strdup(pattern);
    char *number = host;
    strsep(&number, ":");
    const char *device = strsep(&number, ":");
    uint32_t *workers = NULL;
    *count = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->driven_count) {
        const char *name = cluster->hosts[port->host].name;
        if ((fits(host, name) || rb_same_host(host, name) ||
             fits(host, rb_label_of("%.*s", (int)strcspn(name, "."), name).text)) &&
            fits(device, port->info.device) &&
            fits(number, rb_label_of("%u", port->info.number).text))
            *RB_APPEND(workers, *count) = port->worker;
    }
    return workers;
}
