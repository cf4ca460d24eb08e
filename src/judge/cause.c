#include "cause.h"

#include <stdlib.h>

static bool goes(const rb_suspect *at, bool leaves, bool enters)
{
    return (leaves && at->direction != RB_INBOUND) || (enters && at->direction != RB_OUTBOUND);
}

bool rb_suspect_covers(const rb_survey *survey, const rb_suspect *at, uint32_t from, uint32_t to)
{
    const rb_endpoint *ends = survey->result->endpoints;
    uint32_t a = ends[from].speaker, b = ends[to].speaker;
    uint32_t g = survey->group[from], h = survey->group[to];
    switch (at->place) {
    case RB_AT_PAIR:
        return goes(at, a == at->a && b == at->b, a == at->b && b == at->a);
    case RB_AT_PORT:
        return goes(at, a == at->a, b == at->a);
    case RB_AT_HOST:
        return goes(at, ends[from].host_index == at->a, ends[to].host_index == at->a);
    case RB_AT_BLOCK:
        return goes(at, g == at->a && h == at->b, g == at->b && h == at->a);
    case RB_AT_CUT: {
        const bool *inside = survey->cuts[at->a].inside;
        bool starts = g < survey->group_count && inside[g],
             ends_in = h < survey->group_count && inside[h];
        return goes(at, starts && !ends_in, ends_in && !starts);
    }
    case RB_AT_SWITCH:
        return goes(at, g == at->a, h == at->a);
    case RB_AT_CORE:
        return g != h;
    default:
        return true;
    }
}

static rb_direction either(rb_direction a, rb_direction b)
{
    return (rb_direction)(a | b);
}

static void add_symptom(rb_cause *cause, rb_check check, rb_symptom symptom)
{
    rb_symptom *own = &cause->symptoms[check];
    if (!own->seen) {
        *own = symptom;
    } else if (own->step == symptom.step && own->direction != symptom.direction) {
        own->bad += symptom.bad;
        own->total += symptom.total;
        own->repeated += symptom.repeated;
    }
    own->seen = true;
    own->fails |= symptom.fails;
    own->direction = either(own->direction, symptom.direction);
}

static rb_direction reversed(rb_direction direction)
{
    return direction == RB_INBOUND    ? RB_OUTBOUND
           : direction == RB_OUTBOUND ? RB_INBOUND
                                      : direction;
}

rb_cause *rb_cause_at(const rb_causes *causes, const rb_suspect *at)
{
    RB_EACH (rb_cause, cause, causes->items, causes->count)
        if (cause->at.place == at->place && cause->at.a == at->a && cause->at.b == at->b)
            return cause;
    return NULL;
}

rb_cause *rb_causes_add(rb_causes *causes, rb_suspect at, rb_check check, rb_symptom symptom,
                        bool fails)
{
    if ((at.place == RB_AT_PAIR || at.place == RB_AT_BLOCK) && at.a > at.b)
        at = (rb_suspect){at.place, at.b, at.a, reversed(at.direction)};
    rb_cause *cause = rb_cause_at(causes, &at);
    if (!cause) {
        cause = RB_APPEND(causes->items, causes->count);
        cause->at = at;
    }
    symptom.direction = at.direction;
    symptom.fails = fails;
    add_symptom(cause, check, symptom);
    cause->at.direction = either(cause->at.direction, at.direction);
    cause->fails |= fails;
    return cause;
}

rb_causes rb_causes_of_ports(const rb_survey *survey)
{
    const rb_result *result = survey->result;
    rb_causes causes = {0};
    for (uint32_t i = 0; i < result->endpoint_count; i++)
        if (result->endpoints[i].speaker == i && !result->endpoints[i].port.active)
            rb_causes_add(&causes, (rb_suspect){RB_AT_PORT, .a = i}, RB_CHECK_DOWN,
                          (rb_symptom){.example.from = i}, true)
                ->settled = true;
    for (size_t i = 0; i < result->note_count; i++) {
        const rb_note *note = &result->notes[i];
        if (note->kind != RB_NOTE_FLAP || note->endpoint >= result->endpoint_count)
            continue;
        rb_suspect at = {RB_AT_PORT, .a = result->endpoints[note->endpoint].speaker};
        rb_cause *cause = rb_causes_add(&causes, at, RB_CHECK_FLAP, (rb_symptom){.note = i}, true);
        cause->symptoms[RB_CHECK_FLAP].bad++;
        cause->settled = true;
    }
    return causes;
}

rb_check rb_cause_main_check(const rb_cause *cause)
{
    rb_check check = 0;
    while (!cause->symptoms[check].seen || cause->symptoms[check].fails != cause->fails)
        check++;
    return check;
}

bool rb_cause_concerns(const rb_cause *cause, rb_quantity quantity)
{
    for (rb_check check = 0; check < RB_CHECKS; check++)
        if (cause->symptoms[check].seen && rb_checks[check].quantity == quantity)
            return true;
    return false;
}

static bool explains(const rb_survey *survey, const rb_cause *wide, const rb_cause *narrow)
{
    rb_check check = rb_cause_main_check(narrow);
    const rb_edge *example = &narrow->symptoms[check].example;
    bool alike = rb_cause_concerns(wide, rb_checks[check].quantity);
    rb_suspect around = {wide->at.place, wide->at.a, wide->at.b, RB_NO_DIRECTION};
    if (wide->at.place <= narrow->at.place || (narrow->fails && !wide->fails))
        return false;
    if (wide->at.place >= RB_AT_CORE) /* a pair that stands out even there is news */
        return false;
    if (narrow->at.place == RB_AT_PORT)
        return alike && wide->at.place == RB_AT_SWITCH &&
               survey->group[narrow->at.a] == wide->at.a && check > RB_CHECK_FLAP;
    return narrow->at.place <= RB_AT_CUT && (alike || check != RB_CHECK_CORRUPTION) &&
           (narrow->at.place != RB_AT_CUT || survey->cuts[narrow->at.a].inside[wide->at.a]) &&
           rb_suspect_covers(survey, &around, example->from, example->to);
}

static void drop_marked(rb_causes *causes, bool *dropped)
{
    size_t kept = 0;
    for (size_t i = 0; i < causes->count; i++)
        if (!dropped[i])
            causes->items[kept++] = causes->items[i];
    causes->count = kept;
    free(dropped);
}

static bool same_host_and_kind(const rb_survey *survey, const rb_cause *a, const rb_cause *b)
{
    const rb_endpoint *ends = survey->result->endpoints;
    return b->at.place == RB_AT_PORT && a->fails == b->fails &&
           ends[a->at.a].host_index == ends[b->at.a].host_index &&
           rb_checks[rb_cause_main_check(a)].quantity == rb_checks[rb_cause_main_check(b)].quantity;
}

static void merge_hosts(rb_causes *causes, const rb_survey *survey)
{
    const rb_result *result = survey->result;
    uint32_t *ports = rb_alloc(result->endpoint_count, sizeof *ports);
    bool *dropped = rb_alloc(causes->count, sizeof *dropped);
    for (uint32_t i = 0; i < result->endpoint_count; i++)
        ports[result->endpoints[i].host_index] += result->endpoints[i].speaker == i;
    for (size_t i = 0; i < causes->count; i++) {
        rb_cause first = causes->items[i], *host = &causes->items[i];
        if (first.at.place != RB_AT_PORT || dropped[i])
            continue;
        uint32_t index = result->endpoints[first.at.a].host_index, alike = 1;
        for (size_t j = i + 1; j < causes->count; j++)
            alike += same_host_and_kind(survey, &first, &causes->items[j]);
        if (alike < 2 || alike < ports[index])
            continue;
        host->at = (rb_suspect){RB_AT_HOST, index, .direction = first.at.direction};
        for (size_t j = i + 1; j < causes->count; j++) {
            const rb_cause *other = &causes->items[j];
            if (!same_host_and_kind(survey, &first, other))
                continue;
            dropped[j] = true;
            host->at.direction = either(host->at.direction, other->at.direction);
            for (rb_check check = 0; check < RB_CHECKS; check++)
                if (other->symptoms[check].seen)
                    add_symptom(host, check, other->symptoms[check]);
        }
    }
    free(ports);
    drop_marked(causes, dropped);
}

void rb_causes_reduce(rb_causes *causes, const rb_survey *survey)
{
    bool *dropped = rb_alloc(causes->count, sizeof *dropped);
    for (size_t i = 0; i < causes->count; i++)
        for (size_t j = 0; j < causes->count && !dropped[i]; j++)
            dropped[i] = explains(survey, &causes->items[j], &causes->items[i]);
    drop_marked(causes, dropped);
    merge_hosts(causes, survey);
}
