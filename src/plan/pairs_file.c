/* Reads the file of --pairs. */
#include "rdmabench/plan.h"

typedef struct {
    rb_lines lines;
    const rb_cluster *cluster;
    rb_lookup hosts, ports; /* to their first workers */
    rb_lookup seen;
    rb_pair *pairs;
    uint32_t count;
} reader;

static void index_workers(reader *in)
{
    for (uint32_t worker = 0; worker < in->cluster->worker_count; worker++) {
        const rb_port_info *port = &rb_port_of(in->cluster, worker)->info;
        const char *name = in->cluster->hosts[in->cluster->workers[worker].host].name;
        uint32_t host = rb_lookup_add_host(&in->hosts, name, worker);
        uint32_t *slot = rb_lookup_slot(&in->ports, "%u %s", host, port->device);
        *slot = RB_MIN(*slot, worker);
        slot = rb_lookup_slot(&in->ports, "%u %s:%u", host, port->device, port->number);
        *slot = RB_MIN(*slot, worker);
    }
}

static bool find_rank(reader *in, char *end, uint32_t *rank)
{
    uint64_t number;
    if (!end[strspn(end, RB_DIGITS)]) {
        if (!rb_parse_count(end, &number) || number >= in->cluster->rank_count)
            return rb_lines_fail(&in->lines,
                                 "there is no rank %.60s among the %u, which count from 0", end,
                                 in->cluster->rank_count);
        *rank = (uint32_t)number;
        return true;
    }
    const char *host = strsep(&end, ":");
    *rank = rb_lookup_find_host(&in->hosts, host);
    if (*rank == RB_NONE)
        return rb_lines_fail(&in->lines, "no rank runs on a host named \"%.200s\"", host);
    if (*rank == RB_AMBIGUOUS)
        return rb_lines_fail(&in->lines, "several hosts are named %s: add the domain", host);
    if (end)
        *rank = rb_lookup_get(&in->ports, "%u %s", *rank, end);
    return *rank != RB_NONE ||
           rb_lines_fail(&in->lines, "no rank of %s drives \"%.100s\"", host, end);
}

static bool read_line(reader *in, char *line)
{
    static const char separators[] = RB_BLANKS ",;";
    char *first = rb_next_word(&line, separators), *second = rb_next_word(&line, separators);
    if (!*first)
        return true; /* a spreadsheet's empty row */
    if (!*second || *rb_next_word(&line, separators))
        return rb_lines_fail(&in->lines, "expected two ends, each a rank or HOST[:DEVICE[:PORT]]");
    rb_pair pair = {0};
    if (!find_rank(in, first, &pair.src) || !find_rank(in, second, &pair.dst))
        return false;
    const rb_port *src = rb_port_of(in->cluster, pair.src),
                  *dst = rb_port_of(in->cluster, pair.dst);
    if (pair.src == pair.dst)
        return rb_lines_fail(&in->lines, "rank %u (%s) is paired with itself", pair.src,
                             rb_worker_label(in->cluster, pair.src).text);
    if (src->info.fabric != dst->info.fabric)
        return rb_lines_fail(
            &in->lines, "%s (%s) and %s (%s) are on different kinds of fabric",
            rb_worker_label(in->cluster, pair.src).text, rb_fabric_names[src->info.fabric],
            rb_worker_label(in->cluster, pair.dst).text, rb_fabric_names[dst->info.fabric]);
    uint32_t *slot =
        rb_lookup_slot(&in->seen, "%u %u", RB_MIN(pair.src, pair.dst), RB_MAX(pair.src, pair.dst));
    if (*slot == RB_NONE) {
        *slot = in->count;
        *RB_APPEND(in->pairs, in->count) = pair;
    }
    return true;
}

bool rb_pairs_parse(const char *text, const char *origin, const rb_cluster *cluster,
                    rb_pair **pairs, uint32_t *count, rb_error *error)
{
    reader in = {.cluster = cluster};
    *pairs = NULL;
    *count = 0;
    if (!rb_lines_open(&in.lines, text, RB_PAIRS_MAX_BYTES, origin, error))
        return false;
    index_workers(&in);
    bool ok = true;
    for (char *line; ok && (line = rb_lines_next(&in.lines));)
        ok = read_line(&in, rb_without_comment(line));
    if (ok && !in.count)
        ok = rb_lines_fail(&in.lines, "the file lists no pair");
    if (ok) {
        *pairs = in.pairs;
        *count = in.count;
    } else {
        free(in.pairs);
    }
    rb_lines_close(&in.lines);
    rb_lookup_free(&in.hosts);
    rb_lookup_free(&in.ports);
    rb_lookup_free(&in.seen);
    return ok;
}
