#include "verdict.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 8
};

static void add_sentence(char ***sentences, size_t *count, rb_text *text)
{
    char *sentence = rb_text_take(text);
    for (size_t i = 0; i < *count; i++) {
        if (!strcmp((*sentences)[i], sentence)) {
            free(sentence);
            return;
        }
    }
    *RB_APPEND(*sentences, *count) = sentence;
}

void rb_add_gap(rb_judgement *judgement, rb_text *text)
{
    add_sentence(&judgement->gaps, &judgement->gap_count, text);
}

void rb_add_limit(rb_judgement *judgement, rb_text *text)
{
    add_sentence(&judgement->limits, &judgement->limit_count, text);
}

void rb_add_remark(rb_judgement *judgement, rb_text *text)
{
    add_sentence(&judgement->remarks, &judgement->remark_count, text);
}

rb_finding *rb_add_finding(rb_judgement *judgement, rb_finding finding, rb_text *message)
{
    finding.message = rb_text_take(message);
    rb_finding *added = RB_APPEND(judgement->findings, judgement->finding_count);
    *added = finding;
    return added;
}

void rb_blame_port(rb_finding *finding, const rb_result *result, uint32_t speaker)
{
    for (uint32_t i = speaker; i < result->endpoint_count; i++)
        if (result->endpoints[i].speaker == speaker)
            *RB_APPEND(finding->endpoints, finding->endpoint_count) = i;
}

rb_finding *rb_failure_of(const rb_judgement *judgement, uint32_t endpoint)
{
    for (size_t i = 0; i < judgement->finding_count; i++) {
        rb_finding *finding = &judgement->findings[i];
        if (!finding->fails || finding->scope > RB_SCOPE_HOST)
            continue;
        for (uint32_t j = 0; j < finding->endpoint_count; j++)
            if (finding->endpoints[j] == endpoint)
                return finding;
    }
    return NULL;
}

void rb_extend_finding(rb_finding *finding, rb_text *evidence)
{
    rb_text message = {0};
    char *more = rb_text_take(evidence);
    rb_text_add(&message, "%s; %s", finding->message, more);
    free(more);
    free(finding->message);
    finding->message = rb_text_take(&message);
}

void rb_list_endpoints(rb_text *text, const rb_result *result, const uint32_t *endpoints,
                       size_t count, bool hosts)
{
    bool *listed = rb_alloc(result->endpoint_count, sizeof *listed);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        const rb_endpoint *endpoint = &result->endpoints[endpoints[i]];
        bool *seen = &listed[hosts ? endpoint->host_index : endpoint->speaker];
        if (!*seen && distinct++ < MOST_LISTED)
            rb_text_add(text, "%s%s", distinct > 1 ? ", " : "",
                        hosts ? endpoint->host : rb_endpoint_label(endpoint).text);
        *seen = true;
    }
    if (distinct > MOST_LISTED)
        rb_text_add(text, " and %zu more", distinct - MOST_LISTED);
    free(listed);
}

void rb_name_port(rb_text *text, const rb_survey *survey, uint32_t endpoint)
{
    rb_text_add(text, "%s", rb_endpoint_label(&survey->result->endpoints[endpoint]).text);
    if (survey->inferred || survey->group[endpoint] == survey->group_count)
        return;
    rb_text_add(text, " (on switch %s", rb_group_name(survey, survey->group[endpoint]).text);
    if (survey->switch_port[endpoint])
        rb_text_add(text, " port %u", survey->switch_port[endpoint]);
    rb_text_add(text, ")");
}

rb_label rb_step_title(const rb_step *step)
{
    rb_label label;
    if (step->kind == RB_CHECK)
        RB_SET(label.text, "%s", step->test);
    else
        RB_SET(label.text, "%s at %s", step->test, rb_size_text(step->size).text);
    return label;
}

static rb_label figure_label(double value, const char *unit)
{
    rb_label label;
    RB_SET(label.text, "%.*f %s", value < 10 ? 2 : value < 100 ? 1 : 0, value, unit);
    return label;
}

rb_label rb_rate_label(double gbit_s)
{
    return gbit_s < 1 ? figure_label(gbit_s * 1e3, "Mb/s") : figure_label(gbit_s, "Gb/s");
}

rb_label rb_latency_label(double us)
{
    return us < 1e3 ? figure_label(us, "us") : figure_label(us / 1e3, "ms");
}
