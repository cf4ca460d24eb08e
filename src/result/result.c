/* Builds a result in memory, and answers simple questions about it. */
#include "rdmabench/result.h"

const char *const rb_pattern_names[] = {
#define PATTERN(id, code, name, ...) name,
#include "rdmabench/patterns.def"
#undef PATTERN
    NULL};
const rb_pattern_traits rb_patterns[] = {
#define PATTERN(id, code, name, ...) {__VA_ARGS__},
#include "rdmabench/patterns.def"
#undef PATTERN
};
const char *const rb_phase_names[] = {"sweep", "retest", NULL};
const char *const rb_note_names[] = {"flap",          "event",
                                     "counter",       "counter_full",
                                     "no_counters",   "rails_apart",
                                     "narrowed",      "missing_adapter",
                                     "host_untested", "unpaired",
                                     "rank_lost",     "other_slots",
                                     "other_name",    "silent_ports",
                                     "congestion",    "freeze",
                                     "short_freeze",  "switch_port",
                                     "survey",        "incast_counter",
                                     "load_owed",     NULL};
const char *const rb_input_names[] = {"limits", "topology", "routes", "baseline", "held", NULL};
const char *const rb_ending_names[] = {"cut_short", "stopped", "finished", NULL};

void rb_result_unplan(rb_result *result)
{
    for (size_t i = 0; i < result->step_count; i++)
        rb_step_free_cells(&result->steps[i]);
    for (size_t i = 0; i < result->note_count; i++)
        free(result->notes[i].text);
    rb_cluster_free(&result->cluster);
    free(result->steps);
    free(result->notes);
    result->cluster = (rb_cluster){0};
    result->steps = NULL;
    result->notes = NULL;
    result->note_count = result->step_count = 0;
}

void rb_result_free(rb_result *result)
{
    rb_result_unplan(result);
    for (size_t i = 0; i < result->setting_count; i++) {
        free(result->settings[i].name);
        free(result->settings[i].value);
    }
    for (size_t i = 0; i < RB_INPUTS; i++) {
        free(result->inputs[i].origin);
        free(result->inputs[i].text);
    }
    rb_strings_free(&(rb_strings){result->details, result->detail_count});
    rb_topology_free(&result->topology);
    free(result->command);
    free(result->file);
    free(result->settings);
    free(result->rounds);
    free(result->setups);
    free(result->paths);
    free(result->trains);
    *result = (rb_result){0};
}

void rb_result_add_setting(rb_result *result, const char *name, const char *value)
{
    *RB_APPEND(result->settings, result->setting_count) =
        (rb_setting){rb_strdup(name), rb_strdup(value)};
}

const char *rb_result_setting(const rb_result *result, const char *name)
{
    for (size_t i = result->setting_count; i-- > 0;)
        if (!strcmp(result->settings[i].name, name))
            return result->settings[i].value;
    return NULL;
}

void rb_result_add_round(rb_result *result, rb_round round)
{
    rb_step_pack_cells(&result->steps[round.step]);
    round.first_cell = result->steps[round.step].cell_count;
    round.cell_count = 0;
    *RB_APPEND(result->rounds, result->round_count) = round;
}

uint16_t rb_result_add_setup(rb_result *result, const rb_setup *setup)
{
    if (!setup || !setup->size)
        return RB_NO_SETUP;
    for (uint32_t i = result->setup_count; i-- > 0;)
        if (rb_same_setup(&result->setups[i], setup))
            return (uint16_t)i;
    if (result->setup_count == RB_NO_SETUP)
        return RB_NO_SETUP;
    *RB_APPEND(result->setups, result->setup_count) = *setup;
    return (uint16_t)(result->setup_count - 1);
}

static uint32_t intern_detail(rb_result *result, const char *detail)
{
    uint32_t count = result->detail_count;
    if (!count || strcmp(result->details[count - 1], detail) != 0)
        *RB_APPEND(result->details, result->detail_count) = rb_strdup(detail);
    return result->detail_count - 1;
}

void rb_result_put_cell(rb_result *result, const rb_cell *cell)
{
    rb_round *round = &result->rounds[cell->round];
    rb_step_add_cell(&result->steps[round->step], cell, result->cluster.worker_count);
    round->cell_count++;
    result->sweep_cells += round->phase == RB_SWEEP;
}

void rb_result_add_cell(rb_result *result, rb_cell cell, const rb_setup *setup, const char *detail)
{
    cell.round = result->round_count - 1;
    cell.setup = rb_result_add_setup(result, setup);
    cell.detail = detail && *detail ? intern_detail(result, detail) : RB_NONE;
    rb_result_put_cell(result, &cell);
}

uint32_t rb_host_lacking(const rb_cluster *cluster, const rb_note *note)
{
    return note->kind == RB_NOTE_MISSING_ADAPTER && note->endpoint != RB_NONE
               ? rb_endpoint_at(cluster, note->endpoint).host_index
               : RB_NONE;
}

rb_note *rb_result_add_note(rb_result *result, rb_note_kind kind, uint32_t endpoint,
                            uint64_t time_ms, const char *text)
{
    rb_note *note = RB_APPEND(result->notes, result->note_count);
    *note = (rb_note){.kind = kind,
                      .endpoint = endpoint,
                      .time_ms = time_ms,
                      .text = rb_strdup(text),
                      .peer = RB_NONE};
    return note;
}

void rb_result_note_once(rb_result *result, const rb_note *note)
{
    RB_EACH (const rb_note, old, result->notes, result->note_count)
        if (old->kind == note->kind && old->endpoint == note->endpoint &&
            !strcmp(old->text, note->text))
            return;
    rb_result_add_note(result, note->kind, note->endpoint, note->time_ms, note->text)->value =
        note->value;
}

void rb_result_set_input(rb_result *result, rb_input_kind kind, const char *origin,
                         const char *text)
{
    rb_input old = result->inputs[kind];
    result->inputs[kind] = (rb_input){rb_strdup(origin), rb_strdup(text)};
    free(old.origin);
    free(old.text);
    if (kind != RB_TOPOLOGY_INPUT)
        return;
    rb_topology_free(&result->topology);
    if (rb_topology_parse(result->inputs[kind].text, result->inputs[kind].origin, &result->topology,
                          &result->topology_error))
        *result->topology_error.text = '\0';
}

uint64_t rb_cell_size(const rb_result *result, const rb_step *step, const rb_cell *cell)
{
    return cell->setup == RB_NO_SETUP ? step->size : result->setups[cell->setup].size;
}

RB_INLINE rb_pair pair_of(const rb_step *step, const rb_cell *cell, rb_pair_order order)
{
    if (order == RB_BY_FLOW)
        return rb_flow(step, cell->src, cell->dst);
    bool swap = order == RB_EITHER_WAY && cell->src > cell->dst;
    return swap ? (rb_pair){cell->dst, cell->src} : (rb_pair){cell->src, cell->dst};
}

/* Sorts the cells by their first worker, so that one row of slots finds each pair's number. */
uint32_t *rb_number_pairs(const rb_result *result, const rb_step *step, rb_cell_list list,
                          rb_pair_order order, uint32_t *count)
{
    uint32_t workers = result->cluster.worker_count, cells = (uint32_t)list.count;
    uint32_t *numbers = rb_alloc(cells, sizeof *numbers); /* at first, each cell's second worker */
    RB_AUTO uint32_t *row_end = rb_alloc(workers + 1, sizeof *row_end);
    RB_AUTO uint32_t *sorted = rb_alloc(cells, sizeof *sorted);
    RB_AUTO uint32_t *slot = rb_alloc(workers, sizeof *slot); /* its latest pair, from 1 */
    for (uint32_t i = 0; i < cells; i++)
        row_end[pair_of(step, &list.items[i], order).src + 1]++;
    for (uint32_t row = 0; row < workers; row++)
        row_end[row + 1] += row_end[row];
    for (uint32_t i = 0; i < cells; i++) {
        rb_pair pair = pair_of(step, &list.items[i], order);
        sorted[row_end[pair.src]++] = i;
        numbers[i] = pair.dst;
    }
    *count = 0;
    for (uint32_t row = 0, i = 0; row < workers; row++) {
        for (uint32_t earlier = *count; i < row_end[row]; i++) {
            uint32_t *latest = &slot[numbers[sorted[i]]];
            *latest = *latest > earlier ? *latest : ++*count;
            numbers[sorted[i]] = *latest - 1;
        }
    }
    return numbers;
}

bool rb_same_series(const rb_step *a, const rb_step *b)
{
    return !strcmp(a->test, b->test) && a->kind == b->kind && a->role == b->role &&
           a->transport == b->transport && a->bidirectional == b->bidirectional &&
           a->gpu == b->gpu && a->qps == b->qps;
}

uint32_t rb_find_step(const rb_result *result, const rb_step *like)
{
    for (uint32_t i = 0; i < result->step_count; i++)
        if (result->steps[i].size == like->size && rb_same_series(&result->steps[i], like))
            return i;
    return RB_NONE;
}

const char *rb_step_unit(const rb_step *step)
{
    return step->kind == RB_LATENCY ? "us" : step->kind == RB_BANDWIDTH ? "Gb/s" : "";
}

rb_label rb_series_name(const rb_step *step)
{
    return rb_label_of("%s%s%s%.0u", step->test, step->gpu ? ".gpu" : "", step->qps ? ".q" : "",
                       step->qps);
}

rb_label rb_qps_words(const rb_step *step)
{
    return step->qps ? rb_label_of(" on %u QP%s", step->qps, rb_plural(step->qps)) : (rb_label){""};
}

rb_label rb_step_title(const rb_step *step)
{
    rb_label size = step->kind == RB_CHECK ? (rb_label){""}
                                           : rb_label_of(" at %s", rb_size_text(step->size).text);
    return rb_label_of("%s%s%s%s%s", step->test, size.text, rb_qps_words(step).text,
                       step->gpu ? " on GPU memory" : "",
                       step->role == RB_ALL_AT_ONCE ? " with all ports at once" : "");
}

double rb_failure_badness(rb_status status)
{
    return status == RB_CORRUPT ? 3e30 : rb_status_is_fault(status) ? 2e30 : 1e30;
}

uint64_t rb_last_time_ms(const rb_result *result)
{
    uint64_t last = RB_MAX(result->started_ms, result->ended_ms);
    for (uint32_t i = 0; i < result->round_count; i++)
        last = RB_MAX(last, result->rounds[i].time_ms);
    return last;
}
