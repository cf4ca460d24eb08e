/*
 * A recheck measures little but the pairs that were bad, and those would set their own standard.
 * So it keeps the limits that they broke, their switches, the names of the counters that rose, and
 * the links and slots that were worse than most.
 */
#include "held.h"

#include "context.h"

static const char HEADING[] = "rdmabench held 1\n";

/* rb_checks has them too, but its code leads back to this file. */
#define CHECK(id, name, ...) #name,
static const char *const check_names[] = {
#include "rdmabench/checks.def"
    NULL};
#undef CHECK

/* Only a stream has a direction. */
static rb_held_pair in_order(const rb_result *result, rb_held_pair pair)
{
    if (result->steps[pair.step].kind != RB_BANDWIDTH && pair.ports.src > pair.ports.dst)
        pair.ports = (rb_pair){pair.ports.dst, pair.ports.src};
    return pair;
}

static int by_key(const void *left, const void *right)
{
    const rb_held_pair *a = left, *b = right;
    const uint32_t keys[2][4] = {{a->step, a->check, a->ports.src, a->ports.dst},
                                 {b->step, b->check, b->ports.src, b->ports.dst}};
    return memcmp(keys[0], keys[1], sizeof *keys);
}

const rb_held_pair *rb_find_held(const rb_held *held, const rb_result *result, rb_held_pair wanted)
{
    wanted = in_order(result, wanted);
    return bsearch(&wanted, held->pairs, held->pair_count, sizeof wanted, by_key);
}

/* By port: the worker that drives it now, or RB_NONE. A new adapter does not mend a bad cable. */
static uint32_t *find_workers(const rb_cluster *before, const rb_cluster *after)
{
    uint32_t *place = rb_find_places(before, after);
    for (uint32_t i = 0; i < before->port_count; i++)
        place[i] = place[i] < after->driven_count ? after->ports[place[i]].worker : RB_NONE;
    return place;
}

char *rb_held_text(const rb_held *held, const rb_result *before, const rb_cluster *after)
{
    RB_AUTO uint32_t *worker = find_workers(&before->cluster, after);
    rb_text text = {0};
    uint32_t step = RB_NONE;
    rb_text_add(&text, "%s%s", HEADING, held->rows ? "rows\n" : "");
    for (uint32_t i = 0; held->group && i < before->cluster.port_count; i++)
        if (worker[i] != RB_NONE && held->group[i] != RB_NONE)
            rb_text_add(&text, "group %u %u\n", worker[i], held->group[i]);
    RB_EACH (const rb_held_counter, counter, held->counters, held->counter_count)
        if (worker[counter->port] != RB_NONE)
            rb_text_add(&text, "counter %u %.*s\n", worker[counter->port],
                        (int)strcspn(counter->name, "\n"), counter->name);
    RB_EACH (const rb_held_part, part, held->parts, held->part_count)
        if (worker[part->port] != RB_NONE)
            rb_text_add(&text, "part %u %s %g %u %u %.*s\n", worker[part->port],
                        check_names[part->check], part->amount, part->count, part->total,
                        (int)strcspn(part->usual, "\n"), part->usual);
    RB_EACH (const rb_held_pair, pair, held->pairs, held->pair_count) {
        uint32_t src = worker[pair->ports.src], dst = worker[pair->ports.dst];
        if (src == RB_NONE || dst == RB_NONE)
            continue;
        if (step != pair->step)
            rb_text_add(&text, "%s\n", rb_step_key(before, &before->steps[pair->step]).text);
        step = pair->step;
        rb_text_add(&text, "%s %u %u %g %g %g\n", check_names[pair->check], src, dst,
                    pair->expected, pair->limit, pair->wide);
    }
    return rb_text_take(&text);
}

static bool read_port(char **line, const rb_cluster *cluster, uint32_t *port)
{
    uint64_t worker;
    if (!rb_parse_count(rb_next_word(line, " "), &worker) || worker >= cluster->worker_count)
        return false;
    *port = cluster->workers[worker].port;
    return true;
}

static bool read_figure(char **line, float *figure)
{
    char *word = rb_next_word(line, " "), *end;
    *figure = strtof(word, &end);
    return end > word && !*end && isfinite(*figure);
}

static bool read_group(char *line, const rb_cluster *cluster, rb_held *held)
{
    size_t bytes = cluster->port_count * sizeof *held->group;
    uint32_t port;
    uint64_t group;
    if (!read_port(&line, cluster, &port) || !rb_parse_count(line, &group) ||
        group >= RB_MAX_GROUPS)
        return false;
    held->group = held->group ? held->group : memset(rb_alloc(bytes, 1), 0xff, bytes);
    held->group[port] = (uint32_t)group;
    return true;
}

static bool read_check(const char *name, rb_check_id *check)
{
    uint32_t index = rb_name_index(check_names, name);
    *check = (rb_check_id)index;
    return index != RB_NONE;
}

static bool read_part(char *line, const rb_cluster *cluster, rb_held *held)
{
    rb_held_part part;
    uint64_t count, total;
    if (!read_port(&line, cluster, &part.port) ||
        !read_check(rb_next_word(&line, " "), &part.check) || !read_figure(&line, &part.amount) ||
        !rb_parse_count(rb_next_word(&line, " "), &count) ||
        !rb_parse_count(rb_next_word(&line, " "), &total))
        return false;
    part.count = (uint32_t)count;
    part.total = (uint32_t)total;
    RB_SET(part.usual, "%s", line);
    *RB_APPEND(held->parts, held->part_count) = part;
    return true;
}

/* `step` is RB_NONE if the run lacks the one that the line is of. */
static bool read_line(char *line, const rb_result *result, uint32_t step, rb_held *held)
{
    const char *name = rb_next_word(&line, " ");
    if (!strcmp(name, "rows"))
        return held->rows = true;
    if (!strcmp(name, "group"))
        return read_group(line, &result->cluster, held);
    if (!strcmp(name, "part"))
        return read_part(line, &result->cluster, held);
    if (!strcmp(name, "counter")) {
        rb_held_counter *counter = RB_APPEND(held->counters, held->counter_count);
        bool good = read_port(&line, &result->cluster, &counter->port);
        RB_SET(counter->name, "%s", line);
        return good;
    }
    rb_held_pair pair = {.step = step};
    if (!read_check(name, &pair.check) || !read_port(&line, &result->cluster, &pair.ports.src) ||
        !read_port(&line, &result->cluster, &pair.ports.dst) ||
        !read_figure(&line, &pair.expected) || !read_figure(&line, &pair.limit) ||
        !read_figure(&line, &pair.wide))
        return false;
    if (step != RB_NONE)
        *RB_APPEND(held->pairs, held->pair_count) = in_order(result, pair);
    return true;
}

bool rb_held_parse(const rb_result *result, rb_held *held, rb_error *error)
{
    const rb_input *input = &result->inputs[RB_HELD_INPUT];
    if (!input->text)
        return true;
    if (strncmp(input->text, HEADING, strlen(HEADING)) != 0)
        return rb_fail(error, "this version cannot read the limits kept from %s", input->origin);
    RB_AUTO char *copy = rb_strdup(input->text + strlen(HEADING));
    uint32_t step = RB_NONE;
    size_t number = 2;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        if (!strncmp(line, "step ", strlen("step ")))
            step = rb_step_with_key(result, line);
        else if (*line && !read_line(line, result, step, held))
            return rb_fail(error, "line %zu of the limits kept from %s is damaged", number,
                           input->origin);
    }
    if (held->pair_count)
        qsort(held->pairs, held->pair_count, sizeof *held->pairs, by_key);
    return true;
}

void rb_held_free(rb_held *held)
{
    free(held->pairs);
    free(held->parts);
    free(held->counters);
    free(held->group);
}

bool rb_is_blind(const rb_result *result, uint32_t port, const char *counter)
{
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (((note->kind == RB_NOTE_NO_COUNTERS && !(note->value && rb_is_aer_counter(counter))) ||
             (note->kind == RB_NOTE_COUNTER_FULL && !strcmp(note->name, counter))) &&
            note->endpoint != RB_NONE && rb_endpoint_port(&result->cluster, note->endpoint) == port)
            return true;
    return false;
}

float rb_part_amount(const rb_cluster *cluster, uint32_t port, rb_check_id check)
{
    const rb_port *own = &cluster->ports[port];
    return check == RB_CHECK_LINK   ? (float)own->info.link_gbit_s
           : check == RB_CHECK_PCIE ? (float)rb_pcie_gbit_s(rb_adapter_of(cluster, own))
           : check == RB_CHECK_BOND ? (float)own->info.bond_members
                                    : (float)!own->info.no_address;
}

bool rb_is_no_better(const rb_cluster *cluster, uint32_t port, rb_check_id check, float than)
{
    return RB_SLOWER_PORT_SHARE * rb_part_amount(cluster, port, check) <= than;
}

const rb_held_part *rb_find_unrepaired(const rb_held *held, const rb_cluster *cluster,
                                       uint32_t port, rb_check_id check)
{
    RB_EACH (const rb_held_part, part, held->parts, held->part_count)
        if (part->port == port && part->check == check &&
            rb_is_no_better(cluster, port, check, part->amount))
            return part;
    return NULL;
}
