/* Reads a topology in whichever format it has, and finds the switch that a port is cabled to. */
#include "formats.h"

#include <ctype.h>
#include <strings.h>

/* What a host's cables have in common. */
struct rb_host_cables {
    rb_attachment shared; /* switch_index is RB_AMBIGUOUS if they lead to several */
    uint32_t count;
    bool any_unnamed; /* the file does not give every cable's verbs device */
};

static void index_by_name(rb_topology_index *index, const rb_attachment *cable, uint32_t i)
{
    uint32_t host = rb_lookup_add_host(&index->hosts, cable->host, index->host_count);
    if (host == index->host_count) {
        RB_APPEND(index->cables, index->host_count)->shared = *cable;
    } else {
        rb_attachment *shared = &index->cables[host].shared;
        *shared = (rb_attachment){
            .host = cable->host, .device = "", .switch_index = shared->switch_index};
        rb_lookup_claim(&shared->switch_index, cable->switch_index);
    }
    index->cables[host].count++;
    /* "HCA-2" counts adapters in an order that only the host's boot scripts knew. */
    if (!*cable->device || !strncasecmp(cable->device, "HCA", 3))
        index->cables[host].any_unnamed = true;
    else
        rb_lookup_claim(rb_lookup_slot(&index->ports, "%u %u %s", host, cable->port, cable->device),
                        i);
}

static void build_index(rb_topology *topology)
{
    for (uint32_t i = 0; i < topology->attachment_count; i++) {
        const rb_attachment *cable = &topology->attachments[i];
        if (cable->guid)
            rb_lookup_claim(rb_lookup_slot(&topology->index.guids, "%" PRIx64, cable->guid), i);
        if (*cable->host)
            index_by_name(&topology->index, cable, i);
    }
}

/* `ports` is how many the host is known to have. */
static const rb_attachment *find_cable(const rb_topology *topology, const char *host_name,
                                       const rb_port_info *port, uint32_t ports)
{
    const rb_topology_index *index = &topology->index;
    uint32_t found = rb_lookup_get(&index->guids, "%" PRIx64, port->guid);
    if (found < RB_AMBIGUOUS)
        return &topology->attachments[found];
    uint32_t host = rb_lookup_find_host(&index->hosts, host_name);
    if (host >= RB_AMBIGUOUS)
        return NULL;
    found = rb_lookup_get(&index->ports, "%u %u %s", host, port->number, port->device);
    if (found < RB_AMBIGUOUS)
        return &topology->attachments[found];
    /* A file with GUIDs maps InfiniBand: the host's Ethernet adapters are cabled elsewhere. */
    if (index->guids.root && port->fabric != RB_INFINIBAND && !port->software)
        return NULL;
    const struct rb_host_cables *cables = &index->cables[host];
    /* A capture lacks the ports that were down, and their neighbours' cables are not theirs. */
    if (index->guids.root && ports && (!port->active || ports > cables->count))
        return NULL;
    return cables->any_unnamed && cables->shared.switch_index != RB_AMBIGUOUS ? &cables->shared
                                                                              : NULL;
}

const rb_attachment *rb_topology_find(const rb_topology *topology, const char *host_name,
                                      const rb_port_info *port)
{
    return find_cable(topology, host_name, port, 0);
}

const rb_attachment *rb_cable_of(const rb_topology *topology, const rb_cluster *cluster,
                                 const rb_port *port)
{
    const rb_host *host = &cluster->hosts[port->host];
    const rb_attachment *cable = topology->hint && *host->node_name
                                     ? rb_topology_find(topology, host->node_name, &port->info)
                                     : NULL;
    return cable ? cable : find_cable(topology, host->name, &port->info, host->port_count);
}

#define ADDRESS_OF(format) &(format),
static const rb_topology_format *const formats[] = {RB_TOPOLOGY_FORMATS(ADDRESS_OF)};

/* The first line that begins with one of a format's first words decides the format. */
static bool read_any_format(rb_lines *lines, rb_topology *topology)
{
    for (const char *text = lines->copy; *text; text += strcspn(text, "\n")) {
        text += strspn(text, RB_BLANKS "\n");
        for (size_t i = 0; i < RB_COUNT(formats); i++)
            for (const char *const *word = formats[i]->first_words; *word; word++)
                if (!strncasecmp(text, *word, strlen(*word)) &&
                    !isalpha((unsigned char)text[strlen(*word)]))
                    return formats[i]->read(lines, topology);
    }
    rb_fail(lines->error, "%s: expected %s",
            rb_lines_next(lines) ? "unknown format" : "the file is empty", formats[0]->name);
    for (size_t i = 1; i < RB_COUNT(formats); i++)
        rb_fail(lines->error, "%s%s %s", lines->error->text,
                i + 1 < RB_COUNT(formats) ? "," : " or", formats[i]->name);
    return rb_lines_locate(lines);
}

bool rb_topology_parse(const char *text, const char *origin, rb_topology *topology, rb_error *error)
{
    *topology = (rb_topology){0};
    rb_lines lines;
    if (!rb_lines_open(&lines, text, RB_TOPOLOGY_MAX_BYTES, origin, error))
        return false;
    bool ok = read_any_format(&lines, topology);
    rb_lines_close(&lines);
    if (ok)
        build_index(topology);
    else
        rb_topology_free(topology);
    return ok;
}

void rb_topology_free(rb_topology *topology)
{
    for (uint32_t i = 0; i < topology->switch_count; i++)
        free(topology->switches[i].name);
    for (uint32_t i = 0; i < topology->attachment_count; i++) {
        free(topology->attachments[i].host);
        free(topology->attachments[i].device);
    }
    rb_lookup_free(&topology->index.guids);
    rb_lookup_free(&topology->index.ports);
    rb_lookup_free(&topology->index.hosts);
    free(topology->index.cables);
    free(topology->switches);
    free(topology->links);
    free(topology->attachments);
    *topology = (rb_topology){0};
}
