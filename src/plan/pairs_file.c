/* Reads the file of --pairs. */
#include "ends.h"

#include <strings.h>

static const char SEPARATORS[] = RB_BLANKS ",;";
/* Bounds the pairs that lines with * stand for, and the ports that they are tried on. */
static const uint64_t MOST_MATCHES = 1 << 21;

typedef struct {
    rb_lines lines;
    rb_ends ends;
    rb_lookup seen;
    rb_pair *named, *matched;
    uint32_t named_count, matched_count;
    uint64_t matches;
} reader;

static bool is_new(reader *in, rb_pair pair, bool named)
{
    uint32_t *slot = rb_lookup_slot(&in->seen, "%d %u %u", named, RB_MIN(pair.src, pair.dst),
                                    RB_MAX(pair.src, pair.dst));
    bool fresh = *slot == RB_NONE;
    *slot = 0;
    return fresh;
}

static bool add_named(reader *in, const char *first, const char *second)
{
    const rb_cluster *cluster = in->ends.cluster;
    rb_pair pair = {0};
    if (!rb_ends_find(&in->ends, first, &pair.src, in->lines.error) ||
        !rb_ends_find(&in->ends, second, &pair.dst, in->lines.error))
        return rb_lines_locate(&in->lines);
    const rb_port *src = rb_port_of(cluster, pair.src), *dst = rb_port_of(cluster, pair.dst);
    if (pair.src == pair.dst)
        return rb_lines_fail(&in->lines, "rank %u (%s) is paired with itself",
                             cluster->workers[pair.src].rank,
                             rb_worker_label(cluster, pair.src).text);
    if (src->info.fabric != dst->info.fabric)
        return rb_lines_fail(
            &in->lines, "%s (%s) and %s (%s) are on different kinds of fabric",
            rb_worker_label(cluster, pair.src).text, rb_fabric_names[src->info.fabric],
            rb_worker_label(cluster, pair.dst).text, rb_fabric_names[dst->info.fabric]);
    if (is_new(in, pair, true))
        *RB_APPEND(in->named, in->named_count) = pair;
    return true;
}

/* NULL, with the error set, if there is none. */
static uint32_t *find_side(reader *in, const char *end, uint32_t *count)
{
    uint32_t *workers = NULL;
    *count = 0;
    if (strchr(end, '[')) {
        rb_fail(in->lines.error, "\"%.200s\" has a list of hosts: give each a line, or use *", end);
    } else if (strchr(end, '*')) {
        workers = rb_ends_match(&in->ends, end, count);
        if (!workers)
            rb_fail(in->lines.error, "no port of this job fits \"%.200s\"", end);
    } else if (!rb_ends_find(&in->ends, end, RB_APPEND(workers, *count), in->lines.error)) {
        free(workers);
        return NULL;
    }
    return workers;
}

static bool add_matches(reader *in, const char *first, const char *second)
{
    const rb_cluster *cluster = in->ends.cluster;
    uint32_t source_count, target_count = 0, possible = 0;
    RB_AUTO uint32_t *sources = find_side(in, first, &source_count);
    RB_AUTO uint32_t *targets = sources ? find_side(in, second, &target_count) : NULL;
    if (!targets)
        return rb_lines_locate(&in->lines);
    in->matches += (uint64_t)source_count * target_count + cluster->driven_count;
    if (in->matches > MOST_MATCHES)
        return rb_lines_fail(&in->lines,
                             "the lines with * stand for more than the limit of %" PRIu64
                             " pairs; use a --pattern",
                             MOST_MATCHES);
    RB_EACH (const uint32_t, src, sources, source_count) {
        RB_EACH (const uint32_t, dst, targets, target_count) {
            const rb_port *a = rb_port_of(cluster, *src), *b = rb_port_of(cluster, *dst);
            if (a == b || a->info.fabric != b->info.fabric)
                continue;
            possible++;
            if (is_new(in, (rb_pair){*src, *dst}, false))
                *RB_APPEND(in->matched, in->matched_count) = (rb_pair){*src, *dst};
        }
    }
    return possible || rb_lines_fail(&in->lines, "no two ports that fit this line can be paired");
}

/* Whether it is an end, or might be one with a typo: node99 among node1 to node8. */
static bool looks_like_an_end(const rb_cluster *cluster, const char *word)
{
    size_t stem = strcspn(word, RB_DIGITS "."); /* of a rank it is empty, and so fits */
    RB_EACH (const rb_host, host, cluster->hosts, cluster->host_count)
        if (rb_same_host(host->name, word) || (word[stem] && !strncasecmp(host->name, word, stem)))
            return true;
    const char *colon = strchr(word, ':');
    return strchr(word, '*') || (colon && colon[1]);
}

/* gpu01 is a host, whether of this job or not, and host1 may head a column. */
static bool is_numbered_name(const char *word)
{
    static const char *const headings[] = {"host", "port", "rank", "end"};
    size_t stem = strcspn(word, RB_DIGITS);
    for (size_t i = 0; i < RB_COUNT(headings); i++)
        if (!strncasecmp(word, headings[i], stem) && strlen(word) == stem + 1)
            return false;
    return word[stem];
}

static bool read_line(reader *in, char *line)
{
    const char *words[5];
    size_t count = 0;
    while (count < RB_COUNT(words) && *(words[count] = rb_next_word(&line, SEPARATORS)))
        count++;
    bool heading = !in->named_count && !in->matched_count;
    for (size_t i = 0; i < count; i++) /* a title may hold a year or a hall's number */
        heading &= !looks_like_an_end(in->ends.cluster, words[i]) ||
                   (i && count != 2 && strchr(RB_DIGITS, *words[i]));
    heading &= count != 2 || !(is_numbered_name(words[0]) || is_numbered_name(words[1]));
    if (!count || heading)
        return true; /* a spreadsheet's empty row, its title, or the names of its columns */
    /* Hosts and devices may have columns of their own. */
    bool split =
        count == 4 && !looks_like_an_end(in->ends.cluster, strchr(words[1], '*') ? "a" : words[1]);
    if (count != 2 && !split)
        return rb_lines_fail(&in->lines,
                             "expected two ends, each a rank or HOST[:DEVICE[:PORT]], and found "
                             "%s; a title or a remark needs a # before it",
                             count < 2 ? "one word" : "more words");
    RB_AUTO rb_text first = {0};
    RB_AUTO rb_text second = {0};
    rb_text_add(&first, split ? "%s:%s" : "%s", words[0], words[1]);
    rb_text_add(&second, split ? "%s:%s" : "%s", words[count / 2], words[count - 1]);
    return (strchr(first.data, '*') || strchr(second.data, '*') ? add_matches : add_named)(
        in, first.data, second.data);
}

bool rb_pairs_parse(const char *text, const char *origin, const rb_cluster *cluster, rb_plan *plan,
                    rb_error *error)
{
    reader in = {0};
    free(plan->listed);
    plan->listed = NULL;
    plan->listed_count = plan->matched_count = 0;
    if (!rb_lines_open(&in.lines, text, RB_PAIRS_MAX_BYTES, origin, error))
        return false;
    in.ends = rb_ends_open(cluster);
    bool ok = true;
    for (char *line; ok && (line = rb_lines_next(&in.lines));)
        ok = read_line(&in, rb_plain_row(line));
    if (ok && !in.named_count && !in.matched_count)
        ok = rb_lines_fail(&in.lines,
                           "the file lists no pair of this job's ranks or hosts, such as %s",
                           cluster->hosts->name);
    RB_EACH (const rb_pair, pair, in.matched, in.matched_count)
        *RB_APPEND(in.named, in.named_count) = *pair;
    if (ok) {
        plan->listed = in.named;
        plan->listed_count = in.named_count;
        plan->matched_count = in.matched_count;
    } else {
        free(in.named);
    }
    free(in.matched);
    rb_lines_close(&in.lines);
    rb_ends_close(&in.ends);
    rb_lookup_free(&in.seen);
    return ok;
}
