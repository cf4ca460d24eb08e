/* Writes and reads the text of a baseline. */
#include "baseline_text.h"

rb_label rb_step_key(const rb_result *result, const rb_step *step)
{
    bool together = rb_step_runs_together(result, step);
    return rb_label_of("step %s %s %" PRIu64 "%s%s%s%s%s", step->test,
                       rb_transport_names[step->transport], step->size, rb_qps_words(step).text,
                       step->gpu ? " gpu" : "", step->bidirectional ? " bidirectional" : "",
                       together ? " " : "", together ? rb_pattern_names[result->pattern] : "");
}

uint32_t rb_step_with_key(const rb_result *result, const char *key)
{
    for (uint32_t i = 0; i < result->step_count; i++)
        if (rb_has_levels(&result->steps[i]) &&
            !strcmp(rb_step_key(result, &result->steps[i]).text, key))
            return i;
    return RB_NONE;
}

bool rb_has_step_like(const rb_result *result, const rb_result *other, const rb_step *step)
{
    rb_label key = rb_step_key(other, step);
    RB_EACH (const rb_step, own, result->steps, result->step_count)
        if (!strcmp(rb_step_key(result, own).text, key.text))
            return true;
    return false;
}

uint64_t rb_step_methods(const rb_result *result, const rb_step *step)
{
    RB_AUTO bool *used = rb_alloc(result->setup_count, sizeof *used);
    RB_EACH_CELL (cell, step, RB_NO_FIGURES)
        if (cell->status == RB_OK && cell->setup != RB_NO_SETUP)
            used[cell->setup] = true;
    uint64_t methods = 0;
    for (uint32_t i = 0; i < result->setup_count; i++)
        if (used[i] && *result->setups[i].method)
            methods |= rb_hash(0, result->setups[i].method);
    return methods;
}

bool rb_has_other_method(const rb_result *result, const rb_step *step, uint64_t methods)
{
    uint64_t own = rb_step_methods(result, step);
    return methods && own && methods != own;
}

void rb_baseline_write(rb_text *text, const rb_result *result, const rb_step *step,
                       const rb_step_levels *levels, uint32_t networks)
{
    const rb_cluster *cluster = &result->cluster;
    rb_text_add(text, "%s\npairs %016" PRIx64 " %016" PRIx64 " %u\n",
                rb_step_key(result, step).text, levels->pairs, rb_step_methods(result, step),
                networks);
    for (uint32_t i = 0; i < cluster->driven_count; i++) {
        const rb_levels *own = &levels->ports[i];
        const rb_port *port = &cluster->ports[i];
        rb_label name = rb_label_of("%u %s %s", port->info.number, port->info.device,
                                    cluster->hosts[port->host].name);
        for (char *at = name.text; (at = strchr(at, '\n'));)
            *at = ' ';
        if (own->sends > 0 || own->receives > 0)
            rb_text_add(text, "%g %g %g %g %g %g %g %016" PRIx64 " %s\n", own->sends, own->receives,
                        own->median, own->tail, own->slowest, own->best_sends, own->best_receives,
                        port->info.guid, name.text);
    }
}

/* NULL if the run has no such step. */
static rb_step_levels *open_step(rb_baseline *baseline, const rb_result *result, const char *key)
{
    uint32_t index = rb_step_with_key(result, key);
    if (index == RB_NONE)
        return NULL;
    rb_step_levels *step = &baseline->steps[index];
    step->ports =
        step->ports ? step->ports : rb_alloc(result->cluster.port_count, sizeof *step->ports);
    return step;
}

/* A port's line, which can be put in its place only once all ports are known. */
typedef struct {
    rb_step_levels *step; /* NULL if the run has no such step */
    uint32_t old_port;
    rb_levels levels;
} port_line;

typedef struct {
    rb_baseline *baseline;
    int version;
    rb_lookup ports;
    port_line *lines;
    size_t line_count;
} reader;

static bool read_port(reader *in, char *line, rb_step_levels *step)
{
    static const int figures[] = {[1] = 3, 3, 4, 5, 7}; /* by version */
    float read[7] = {0};
    for (int i = 0; i < figures[in->version]; i++) {
        char *start = line;
        read[i] = strtof(start, &line);
        if (line == start || *line != ' ' || !isfinite(read[i]) || read[i] < 0)
            return false;
    }
    rb_old_port port = {.guid = in->version >= 3 ? strtoull(line, &line, 16) : 0};
    line += *line == ' ';
    port.number = (uint32_t)strtoul(strsep(&line, " "), NULL, 10);
    const char *device = strsep(&line, " ");
    if (!line)
        return false;
    RB_SET(port.device, "%s", device);
    RB_SET(port.host, "%s", line);
    uint32_t *index = rb_lookup_slot(&in->ports, "%u %s %s", port.number, port.device, port.host);
    if (*index == RB_NONE) {
        *index = in->baseline->port_count;
        *RB_APPEND(in->baseline->ports, in->baseline->port_count) = port;
    }
    *RB_APPEND(in->lines, in->line_count) =
        (port_line){step, *index, {read[0], read[1], read[2], read[3], read[4], read[5], read[6]}};
    return true;
}

static void place_lines(const reader *in, const rb_cluster *cluster)
{
    rb_match_ports(in->baseline->ports, in->baseline->port_count, cluster);
    RB_EACH (const port_line, line, in->lines, in->line_count) {
        uint32_t port = in->baseline->ports[line->old_port].now;
        if (line->step && port != RB_NONE)
            line->step->ports[port] = line->levels;
    }
}

bool rb_baseline_parse(const rb_input *input, const rb_result *result, rb_baseline *baseline,
                       rb_error *error)
{
    size_t length = strlen(RB_BASELINE_HEADING(1));
    reader in = {baseline, .version = 5};
    static const char *const headings[] = {RB_BASELINE_HEADING(1), RB_BASELINE_HEADING(2),
                                           RB_BASELINE_HEADING(3), RB_BASELINE_HEADING(4),
                                           RB_BASELINE_HEADING(5)};
    while (in.version && strncmp(input->text, headings[in.version - 1], length) != 0)
        in.version--;
    if (!in.version)
        return rb_fail(error, "%s:1: not a baseline that this version can read", input->origin);
    *baseline = (rb_baseline){rb_alloc(result->step_count, sizeof *baseline->steps),
                              .step_count = result->step_count};

    RB_AUTO char *copy = rb_strdup(input->text + length);
    char *rest = copy;
    rb_step_levels *step = NULL;
    bool good = true;
    for (size_t number = 2; good && rest; number++) {
        char *line = strsep(&rest, "\n");
        bool pairs = !strncmp(line, "pairs ", strlen("pairs "));
        if (!strncmp(line, "step ", strlen("step "))) {
            step = open_step(baseline, result, line);
        } else if (pairs && step) {
            step->pairs = strtoull(line + strlen("pairs "), &line, 16);
            step->methods = strtoull(line, &line, 16);
            baseline->networks = (uint32_t)strtoul(line, NULL, 10);
        } else if (*line && !pairs && !read_port(&in, line, step)) {
            good = rb_fail(error, "%s:%zu: expected figures and a port", input->origin, number);
        }
    }
    place_lines(&in, &result->cluster);
    rb_lookup_free(&in.ports);
    free(in.lines);
    return good;
}

void rb_baseline_free(rb_baseline *baseline)
{
    RB_EACH (rb_step_levels, step, baseline->steps, baseline->step_count)
        free(step->ports);
    free(baseline->steps);
    free(baseline->ports);
}
