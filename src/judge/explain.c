/* Turns causes into findings: the evidence of each symptom, and the switches involved. */
#include "check.h"

/* The two groups' own switches, then those on the way. */
static void add_block_switches(const rb_context *context, rb_finding *finding)
{
    uint32_t a = finding->at.a, b = finding->at.b;
    rb_add_switch(finding, rb_group_name(context, a).text);
    rb_add_switch(finding, rb_group_name(context, b).text);
    for (uint32_t i = 0; !context->inferred && i < context->topology.switch_count; i++)
        if (i != context->group_switch[a] && i != context->group_switch[b] &&
            rb_is_on_path(context, a, b, i))
            rb_add_switch(finding, context->topology.switches[i].name);
}

static void add_cut_switches(const rb_context *context, rb_finding *finding)
{
    const rb_cut *cut = &context->cuts[finding->at.a];
    for (finding->at.a = 0; !cut->inside[finding->at.a];)
        finding->at.a++;
    finding->at.b = cut->size;
    if (context->inferred)
        rb_add_switch(finding, rb_group_name(context, finding->at.a).text);
    for (uint32_t i = 0; i < cut->switch_count; i++)
        rb_add_switch(finding, context->topology.switches[cut->switches[i]].name);
}

/* Every switch that joins groups and holds none. */
static void add_core_switches(const rb_context *context, rb_finding *finding)
{
    uint32_t switches = context->inferred ? 0 : context->topology.switch_count;
    RB_AUTO bool *used = rb_alloc(switches, sizeof *used);
    RB_EACH (const rb_cut, cut, context->cuts, context->cut_count)
        for (uint32_t i = 0; i < cut->switch_count; i++)
            used[cut->switches[i]] = true;
    for (uint32_t group = 0; switches && group < context->group_count; group++)
        used[context->group_switch[group]] = false;
    for (uint32_t i = 0; i < switches; i++)
        if (used[i])
            rb_add_switch(finding, context->topology.switches[i].name);
}

static void add_switches(const rb_context *context, rb_finding *finding)
{
    rb_suspect at = finding->at;
    if (at.place == RB_AT_PORT && !context->inferred && context->group[at.a] < context->group_count)
        rb_add_switch(finding, rb_group_name(context, context->group[at.a]).text);
    else if (at.place == RB_AT_SWITCH)
        rb_add_switch(finding, rb_group_name(context, at.a).text);
    else if (at.place == RB_AT_BLOCK)
        add_block_switches(context, finding);
    else if (at.place == RB_AT_CUT)
        add_cut_switches(context, finding);
    else if (at.place == RB_AT_CORE)
        add_core_switches(context, finding);
    else if (at.place == RB_AT_CABLES)
        rb_add_switch(finding, context->topology.switches[at.a].name);
    RB_EACH (const rb_cable, cable, finding->cables,
             at.place == RB_AT_CABLE ? finding->cable_count : 0) {
        rb_add_switch(finding, cable->ends[0].name);
        rb_add_switch(finding, cable->ends[1].name);
    }
}

static rb_evidence quote(const rb_context *context, const rb_symptom *symptom)
{
    const rb_check *check = symptom->check;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.direction = symptom->direction;
    evidence.count = symptom->bad;
    evidence.total = symptom->total;
    evidence.confirmed = symptom->repeated;
    evidence.healthy = symptom->healthy;
    evidence.found = symptom->text;
    evidence.time_ms = symptom->time_ms;
    if (check->needs || check->source)
        evidence.step = symptom->step;
    if (check->needs)
        evidence.cell = symptom->example.cell;
    if (check->source || check->unit) {
        evidence.measured = symptom->example.value;
        evidence.expected = symptom->example.expected;
        evidence.limit = symptom->example.limit;
    }
    const rb_step *steps = context->result->steps;
    if (check->source && !check->unit) /* it reads steps of either kind */
        evidence.unit = rb_step_unit(&steps[evidence.step]);
    if (check->needs && check->code->quote) {
        rb_cell cell = rb_cell_at(&steps[evidence.step], evidence.cell);
        check->code->quote(context, &cell, &evidence);
    }
    if (check->source && isnan(evidence.expected))
        evidence.source = RB_LIMIT;
    return evidence;
}

static int by_priority(const void *left, const void *right)
{
    const rb_evidence *a = left, *b = right;
    return (int)a->check->priority - (int)b->check->priority;
}

/* A reliable connection hides loss. It shows as slowness, with timeouts in the latency's tail. */
static bool is_hidden_loss(const rb_cause *cause, const rb_check *main)
{
    const rb_symptom *tail = &cause->symptoms[RB_CHECK_TAIL];
    return main->priority > rb_checks[RB_CHECK_LATENCY].priority && tail->check &&
           tail->example.value > RB_RETRANSMISSION_US;
}

void rb_explain_causes(rb_judging *work)
{
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count) {
        const rb_symptom *main = rb_main_symptom(cause);
        rb_finding *finding =
            rb_add_finding(work, cause->at, cause->fails, quote(work->context, main));
        finding->at.direction = main->direction;
        if (is_hidden_loss(cause, main->check))
            finding->check = &rb_checks[RB_CHECK_MAX_LOSS];
        /* That a port which is down reaches nobody is no news. */
        RB_EACH (const rb_symptom, symptom, cause->symptoms, RB_CHECKS)
            if (symptom != main && symptom->check &&
                main->check->priority > rb_checks[RB_CHECK_DOWN].priority)
                rb_add_evidence(finding, quote(work->context, symptom));
        if (cause->off_route ||
            (work->causes.off_route && cause->at.place == RB_AT_CABLE && main->check->needs))
            rb_add_evidence(finding, rb_evidence_of(&rb_checks[RB_CHECK_OFF_ROUTE]));
        else if (cause->one_entry && main->check->needs)
            rb_add_evidence(finding, rb_evidence_of(&rb_checks[RB_CHECK_ONE_ENTRY]));
        qsort(finding->evidence + 1, finding->evidence_count - 1, sizeof *finding->evidence,
              by_priority);
        rb_add_cables(work->context, cause, finding);
        add_switches(work->context, finding);
    }
}
