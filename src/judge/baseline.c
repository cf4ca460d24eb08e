/*
 * A run in brief, to judge a later one by. After its heading, the text has a line for each step,
 * then one for each port: its figures, its number, device and host.
 */
#include "verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char heading[] = "rdmabench baseline 1\n";

enum {
    SENDS,
    RECEIVES,
    USUALLY, /* the median latency, which unlike the best shows the links between switches */
    FIGURES
};

static bool has_digest(const rb_result *result, const rb_step *step)
{
    return step->kind != RB_CHECK && !rb_step_runs_together(result, step);
}

static rb_label step_line(const rb_step *step)
{
    rb_label line;
    RB_SET(line.text, "step %s %s %" PRIu64 "%s", step->test, rb_transport_names[step->transport],
           step->size, step->bidirectional ? " bidirectional" : "");
    return line;
}

/* Lower is better in every bin. */
static float by_port(const rb_matrix *matrix, const rb_edge *edge, uint32_t bins[2])
{
    const rb_endpoint *ends = matrix->survey->result->endpoints;
    bool rate = matrix->step->kind == RB_BANDWIDTH;
    if (rb_edge_span(matrix->survey, edge) >= RB_UNKNOWN_PATH || !matrix->survey->crosses_hosts) {
        bins[0] = FIGURES * ends[edge->from].speaker + SENDS;
        bins[1] = FIGURES * ends[edge->to].speaker + (rate ? RECEIVES : SENDS);
    }
    return rate ? -edge->value : edge->value;
}

/* By port and direction, the third best reading: neither luck nor a bad partner decides it. */
static float *digest(rb_matrix *matrix)
{
    size_t count = FIGURES * (size_t)matrix->survey->result->endpoint_count;
    rb_matrix_read(matrix,
                   matrix->step->kind == RB_LATENCY ? RB_CHECK_LATENCY : RB_CHECK_BANDWIDTH);
    rb_bins bins = rb_bins_fill(matrix, count, by_port);
    float *figures = rb_alloc(count, sizeof *figures);
    for (size_t i = 0; i < count; i++) {
        size_t bin = i % FIGURES == USUALLY ? i - USUALLY : i, size = rb_bin_size(&bins, bin);
        size_t rank = bin == i ? RB_MIN(2, (size - 1) / 3) : (size - 1) / 2;
        bool known = size && (bin == i || !rb_step_collides(matrix->step));
        figures[i] = known ? fabsf(rb_select(bins.values + bins.first[bin], size, rank)) : NAN;
    }
    rb_bins_free(&bins);
    return figures;
}

typedef struct {
    char text[224];
    uint32_t endpoint;
} port_key;

static port_key key_of(const rb_result *result, uint32_t index)
{
    const rb_endpoint *endpoint = &result->endpoints[index];
    port_key key = {.endpoint = index};
    RB_SET(key.text, "%u %s %s", endpoint->port.number, endpoint->port.device, endpoint->host);
    for (char *at = key.text; (at = strchr(at, '\n'));)
        *at = ' ';
    return key;
}

char *rb_baseline_text(const rb_result *result)
{
    rb_result bare = *result; /* its own inputs do not matter here, and so cannot be malformed */
    memset(bare.inputs, 0, sizeof bare.inputs);
    rb_survey survey;
    rb_error error;
    rb_text text = {0};
    rb_text_add(&text, "%s", heading);
    if (!rb_survey_open(&survey, &bare, &error))
        return rb_text_take(&text);
    for (uint32_t step = 0; step < result->step_count; step++) {
        if (!has_digest(result, &result->steps[step]))
            continue;
        rb_matrix matrix;
        rb_matrix_open(&matrix, &survey, step);
        float *figures = digest(&matrix);
        rb_text_add(&text, "%s\n", step_line(matrix.step).text);
        for (uint32_t i = 0; i < result->rank_count; i++) {
            const float *own = &figures[FIGURES * (size_t)i];
            if (own[SENDS] > 0 || own[RECEIVES] > 0)
                rb_text_add(&text, "%g %g %g %s\n", fmaxf(own[SENDS], 0), fmaxf(own[RECEIVES], 0),
                            fmaxf(own[USUALLY], 0), key_of(result, i).text);
        }
        free(figures);
        rb_matrix_close(&matrix);
    }
    rb_survey_close(&survey);
    return rb_text_take(&text);
}

typedef struct {
    const rb_survey *survey;
    port_key *keys; /* sorted */
    size_t key_count;
    float **old;     /* by step, then as a digest; NULL where the baseline lacks the step */
    bool *compared;  /* by endpoint */
    port_key absent; /* a port of the baseline that the run lacks, if any */
} comparison;

static int by_key(const void *left, const void *right)
{
    return strcmp(((const port_key *)left)->text, ((const port_key *)right)->text);
}

static float *find_step(comparison *work, const char *line)
{
    const rb_result *result = work->survey->result;
    for (uint32_t i = 0; i < result->step_count; i++) {
        if (!has_digest(result, &result->steps[i]) ||
            strcmp(step_line(&result->steps[i]).text, line) != 0)
            continue;
        if (!work->old[i])
            work->old[i] = rb_alloc(FIGURES * (size_t)result->endpoint_count, sizeof **work->old);
        return work->old[i];
    }
    return NULL;
}

static bool read_port(comparison *work, char *line, float *figures)
{
    float read[FIGURES];
    for (size_t i = 0; i < FIGURES; i++) {
        char *start = line;
        read[i] = strtof(start, &line);
        if (line == start || *line != ' ' || !isfinite(read[i]) || read[i] < 0)
            return false;
    }
    port_key key;
    RB_SET(key.text, "%s", line + 1);
    const port_key *found = bsearch(&key, work->keys, work->key_count, sizeof key, by_key);
    if (!found && !*work->absent.text)
        work->absent = key;
    if (found && figures)
        memcpy(&figures[FIGURES * (size_t)found->endpoint], read, sizeof read);
    return true;
}

static bool read_baseline(comparison *work, const rb_input *input, rb_error *error)
{
    if (strncmp(input->text, heading, strlen(heading)) != 0)
        return rb_fail(error, "%s:1: not a baseline that this version can read", input->origin);
    char *copy = rb_strdup(input->text + strlen(heading)), *rest = copy;
    float *figures = NULL;
    bool good = true;
    for (size_t number = 2; good && rest; number++) {
        char *line = strsep(&rest, "\n");
        if (!strncmp(line, "step ", strlen("step ")))
            figures = find_step(work, line);
        else if (*line && !read_port(work, line, figures))
            good =
                rb_fail(error, "%s:%zu: expected three figures and a port", input->origin, number);
    }
    free(copy);
    return good;
}

/* If it has, leaves the two figures in `example`. */
static bool is_behind(const rb_matrix *matrix, float old, float now, rb_edge *example)
{
    double margin = rb_matrix_margin(matrix);
    bool worse = matrix->step->kind == RB_BANDWIDTH
                     ? now < old * (1 - margin)
                     : now > old + fmax(RB_LATENCY_FLOOR_US, margin * old);
    if (old > 0 && worse)
        *example = (rb_edge){.value = now, .expected = old};
    return old > 0 && worse;
}

static bool is_explained(const rb_survey *survey, const rb_causes *causes, uint32_t port)
{
    RB_EACH (const rb_cause, cause, causes->items, causes->count) {
        bool in_pair =
            cause->at.place == RB_AT_PAIR && (cause->at.a == port || cause->at.b == port);
        if (cause->fails &&
            (in_pair ? survey->port_count == 2
                     : cause->at.place == RB_AT_SWITCH && survey->group[port] == cause->at.a))
            return true;
    }
    return false;
}

static void compare_step(comparison *work, uint32_t step, rb_causes *causes)
{
    const rb_survey *survey = work->survey;
    rb_matrix matrix;
    rb_matrix_open(&matrix, survey, step);
    float *now = digest(&matrix);
    rb_causes behind = {0};
    rb_symptom all = {.step = step};
    for (uint32_t i = 0; i < survey->result->rank_count; i++) {
        const float *old = &work->old[step][FIGURES * (size_t)i], *own = &now[FIGURES * (size_t)i];
        if (!(old[SENDS] > 0 || old[RECEIVES] > 0))
            continue;
        all.total++;
        work->compared[i] = true;
        rb_symptom symptom = {.step = step, .bad = 1};
        bool usually = is_behind(&matrix, old[USUALLY], own[USUALLY], &symptom.example);
        rb_direction way = RB_NO_DIRECTION;
        way |= is_behind(&matrix, old[SENDS], own[SENDS], &symptom.example) ? RB_OUTBOUND : 0;
        way |= is_behind(&matrix, old[RECEIVES], own[RECEIVES], &symptom.example) ? RB_INBOUND : 0;
        if ((!way && !usually) || is_explained(survey, causes, i))
            continue;
        if (!all.bad++)
            all.example = symptom.example;
        rb_suspect at = {RB_AT_PORT, i, 0, matrix.step->kind == RB_LATENCY ? RB_NO_DIRECTION : way};
        if (way) /* its median alone may be its switch's doing */
            rb_causes_add(&behind, at, RB_CHECK_BASELINE, symptom, true);
    }
    if (all.bad > 1 && 2 * all.bad > all.total)
        rb_causes_add(causes, (rb_suspect){.place = RB_AT_FABRIC}, RB_CHECK_BASELINE, all, true);
    else
        RB_EACH (const rb_cause, port, behind.items, behind.count)
            rb_causes_add(causes, port->at, RB_CHECK_BASELINE, port->symptoms[RB_CHECK_BASELINE],
                          true);
    free(behind.items);
    free(now);
    rb_matrix_close(&matrix);
}

static void say_what_was_compared(const comparison *work, rb_judgement *judgement)
{
    const rb_result *result = work->survey->result;
    const char *origin = result->inputs[RB_BASELINE_INPUT].origin;
    uint32_t *missing = NULL, count = 0;
    for (uint32_t i = 0; i < result->rank_count; i++)
        if (result->endpoints[i].speaker == i && !work->compared[i])
            *RB_APPEND(missing, count) = i;
    rb_text text = {0};
    if (count == work->key_count) {
        rb_text_add(&text, "The baseline %s has no test, size and port in common with this run.",
                    origin);
        rb_add_gap(judgement, &text);
    } else {
        rb_text_add(&text, "Each port is held to its own figures in %s, by the same margins.",
                    origin);
        rb_add_limit(judgement, &text);
    }
    if (count && count < work->key_count) {
        rb_text_add(&text, "The baseline has no figures for ");
        rb_list_endpoints(&text, result, missing, count, false);
        rb_text_add(&text, ".");
        rb_add_remark(judgement, &text);
    }
    if (*work->absent.text && count < work->key_count) {
        rb_text_add(&text, "This run lacks ports of the baseline, such as port %s.",
                    work->absent.text);
        rb_add_remark(judgement, &text);
    }
    for (uint32_t i = 0; i < result->step_count && count < work->key_count; i++) {
        if (work->old[i] || !has_digest(result, &result->steps[i]))
            continue;
        rb_text_add(&text, "The baseline has no %s to compare with.",
                    rb_step_title(&result->steps[i]).text);
        rb_add_gap(judgement, &text);
    }
    free(missing);
}

bool rb_judge_baseline(const rb_survey *survey, rb_causes *causes, rb_judgement *judgement,
                       rb_error *error)
{
    const rb_result *result = survey->result;
    if (!result->inputs[RB_BASELINE_INPUT].text)
        return true;
    comparison work = {survey, rb_alloc(result->rank_count, sizeof *work.keys),
                       .old = rb_alloc(result->step_count, sizeof *work.old),
                       .compared = rb_alloc(result->rank_count, sizeof *work.compared)};
    for (uint32_t i = 0; i < result->rank_count; i++)
        if (result->endpoints[i].speaker == i)
            work.keys[work.key_count++] = key_of(result, i);
    qsort(work.keys, work.key_count, sizeof *work.keys, by_key);
    bool good = read_baseline(&work, &result->inputs[RB_BASELINE_INPUT], error);
    for (uint32_t step = 0; good && step < result->step_count; step++)
        if (work.old[step])
            compare_step(&work, step, causes);
    if (good && result->step_count)
        say_what_was_compared(&work, judgement);
    for (uint32_t step = 0; step < result->step_count; step++)
        free(work.old[step]);
    free(work.keys);
    free(work.old);
    free(work.compared);
    return good;
}
