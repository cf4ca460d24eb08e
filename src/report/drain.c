/* The failed hosts, on one line, for `scontrol update NodeName=$(cat FILE)`. */
#include "rdmabench/report.h"

#include "summary/summary.h"

#include <strings.h>

/*
 * What a shell or Slurm would act on becomes %XX, so that the name matches no node rather than
 * the wrong ones. To scontrol, ALL is every node.
 */
static void put_name(FILE *out, const char *name)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    bool guard_first = !strcasecmp(name, "all") || *name == '-';
    for (const char *letter = name; *letter; letter++) {
        if (strchr(safe, *letter) && !(guard_first && letter == name))
            fputc(*letter, out);
        else
            fprintf(out, "%%%02X", (unsigned char)*letter);
    }
}

/* Where Slurm did not say, it is most likely the name without its domain, if that is unique. */
static rb_label node_name(const rb_cluster *cluster, uint32_t index)
{
    const rb_host *own = &cluster->hosts[index];
    size_t length = strcspn(own->name, ".");
    bool shortens = strspn(own->name, RB_DIGITS) < length;
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        shortens &= host == own || strcspn(host->name, ".") != length ||
                    strncasecmp(host->name, own->name, length) != 0;
    return *own->node_name ? rb_label_of("%s", own->node_name)
                           : rb_label_of("%.*s", shortens ? (int)length : -1, own->name);
}

void rb_write_drain_list(FILE *out, const rb_result *result, const rb_judgement *judgement)
{
    rb_blame *ports = rb_blame_ports(result, judgement);
    const rb_cluster *cluster = &result->cluster;
    RB_AUTO bool *listed = rb_alloc(cluster->host_count, sizeof *listed);
    bool any = false;
    for (uint32_t i = 0; i < cluster->port_count; i++) {
        uint32_t host = cluster->ports[i].host;
        if (!ports[i].failures || listed[host] || !*cluster->hosts[host].name)
            continue;
        fputs(any ? "," : "", out);
        put_name(out, node_name(cluster, host).text);
        listed[host] = any = true;
    }
    fputs(any ? "\n" : "", out);
    rb_blame_free(ports, result);
}
