/* A first contract, which the hosts of a result meet as they are. */
#include "rdmabench/report.h"

#include "summary/summary.h"

/* A line for each term that is known: the least that any of the host's active ports has. */
typedef struct {
    char values[RB_TERMS][72];
} build;

static build build_of(const rb_cluster *cluster, uint32_t host)
{
    build own = {0};
    double least[RB_TERMS] = {0};
    const char *firmware = "";
    uint32_t ports = 0;
    RB_EACH (const rb_port, port, cluster->ports, cluster->port_count) {
        if (port->host != host || !port->info.active)
            continue;
        const char *version = rb_adapter_of(cluster, port)->firmware;
        firmware = !ports || strverscmp(version, firmware) < 0 ? version : firmware;
        for (rb_term term = RB_TERM_LINK_RATE; term < RB_TERM_FIRMWARE; term++)
            least[term] = fmin(ports ? least[term] : INFINITY, rb_term_figure(cluster, port, term));
        ports++;
    }
    least[RB_TERM_PORTS] = ports;
    for (rb_term term = RB_TERM_PORTS; term < RB_TERM_FIRMWARE; term++)
        if (least[term] > 0)
            RB_SET(own.values[term], "%g%s", least[term], term == RB_TERM_LINK_RATE ? " Gb/s" : "");
    if (rb_is_version(firmware))
        RB_SET(own.values[RB_TERM_FIRMWARE], "%s", firmware);
    return own;
}

static void put_terms(FILE *out, const char *lead, const build *own, const build *usual)
{
    for (size_t i = 0; i < RB_TERMS; i++)
        if (*own->values[i] && (!usual || strcmp(own->values[i], usual->values[i]) != 0))
            rb_say(out, "%s%s = %s", lead, rb_term_names[i], own->values[i]);
}

/* NULL where a name cannot stand in a list. `first` may be RB_NONE, for all. */
static char *list_hosts(const rb_cluster *cluster, const uint32_t *like, uint32_t first)
{
    RB_AUTO const char **names = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        names = rb_grow(names, count, sizeof(const char *));
        if (first == RB_NONE || like[i] == first)
            names[count++] = cluster->hosts[i].name;
    }
    return rb_hostlist_text(names, count);
}

static void put_section(FILE *out, const char *hosts, const build *own, const build *usual,
                        bool doubted)
{
    bool differs = false;
    for (size_t i = 0; i < RB_TERMS; i++)
        differs |= *own->values[i] && strcmp(own->values[i], usual->values[i]) != 0;
    if (!hosts || !differs)
        return;
    fputs(
        doubted
            ? "\n# These have findings. If they were bought like this, take out the marks below.\n"
            : "\n",
        out);
    rb_say(out, "%s[hosts %s]", doubted ? "# " : "", hosts);
    put_terms(out, doubted ? "# " : "", own, usual);
}

void rb_write_contract(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO build *builds = rb_alloc(cluster->host_count + 1, sizeof *builds);
    RB_AUTO uint32_t *like = rb_alloc(cluster->host_count, sizeof *like); /* the first such host */
    RB_AUTO uint32_t *count = rb_alloc(cluster->host_count + 1, sizeof *count);
    RB_AUTO bool *doubted = rb_alloc(cluster->host_count, sizeof *doubted);
    uint32_t usual = 0;
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        builds[i] = build_of(cluster, i);
        while (memcmp(&builds[like[i]], &builds[i], sizeof *builds) != 0)
            like[i]++;
        usual = ++count[like[i]] > count[usual] ? like[i] : usual;
    }
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        RB_EACH (const uint32_t, port, finding->ports,
                 rb_blames_ports(finding) ? finding->port_count : 0)
            doubted[like[cluster->ports[*port].host]] = true;
    rb_say(out, "# What the hosts had on %s. Check it against what was bought.",
           rb_date_text(result->started_ms).text);
    if (judgement->verdict == RB_FAIL)
        rb_say(out, "# They had faults then, so some of these figures may be too low.");
    rb_say(out, "# link_rate is as links are sold. Up to FDR, their data rate is lower.");
    RB_AUTO char *all = list_hosts(cluster, like, RB_NONE);
    rb_say(out, "hosts = %s", all ? all : rb_label_of("%u", cluster->host_count).text);
    put_terms(out, "", &builds[usual], NULL);
    fputs("\n# Add the figures that were promised here, above any heading:\n# min_bw = 95%\n# "
          "max_lat = 3 us\n",
          out);
    for (uint32_t i = 0; i < cluster->host_count; i++) {
        RB_AUTO char *hosts = like[i] == i && i != usual ? list_hosts(cluster, like, i) : NULL;
        put_section(out, hosts, &builds[i], &builds[usual], doubted[i]);
    }
}
