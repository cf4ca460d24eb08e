/* Spells figures and the parts of a judgement. */
#include "words.h"

const char *const rb_verdict_names[] = {
    [RB_PASS] = "pass", [RB_FAIL] = "fail", [RB_INCOMPLETE] = "incomplete"};
const char *const rb_verdict_headings[] = {
    [RB_PASS] = "PASS", [RB_FAIL] = "FAIL", [RB_INCOMPLETE] = "INCOMPLETE"};
const char *const rb_scope_names[] = {"port", "host", "pair", "switch", "link", "fabric"};
const char *const rb_direction_names[] = {NULL, "inbound", "outbound", "both"};

rb_label rb_figure_text(double figure)
{
    if (!isfinite(figure))
        return (rb_label){""};
    int magnitude = figure > 0 ? (int)floor(log10(figure * (1 + 1e-6))) : 3;
    int decimals = (magnitude < 0 ? 2 : 3) - magnitude;
    return rb_label_of("%.*f", RB_MAX(0, RB_MIN(decimals, 9)), figure);
}

const char *rb_severity_name(const rb_finding *finding)
{
    return finding->fails ? "fail" : "warn";
}

rb_label rb_step_label(const rb_step *step)
{
    static const char *const roles[] = {"",
                                        " under load",
                                        " as the load",
                                        " with all ports at once",
                                        " on all of a host's ports",
                                        " from several hosts to one port"};
    return rb_label_of("%s%s%s%s, %s%s", step->test, step->gpu ? " on GPU memory" : "",
                       rb_qps_words(step).text, roles[step->role],
                       rb_transport_names[step->transport],
                       step->bidirectional ? ", both directions at once" : "");
}

const char *rb_step_meaning(const rb_step *step)
{
    if (step->kind == RB_LATENCY)
        return step->half_round_trip ? "half the round trip, in us" : "the whole round trip, in us";
    return step->kind == RB_BANDWIDTH ? "payload that arrived, in Gb/s" : "every byte compared";
}

const char *rb_switch_name(const rb_judgement *judgement, uint32_t port)
{
    uint32_t group = judgement->group ? judgement->group[port] : RB_NONE;
    return group < judgement->group_count ? judgement->group_names[group] : NULL;
}

void rb_text_pad(rb_text *line, const char *cell, int width)
{
    int extra = (int)(strlen(cell) - rb_text_width(cell));
    rb_text_add(line, "%*s", width < 0 ? width - extra : width + extra, cell);
}

void rb_text_flush(FILE *out, rb_text *line)
{
    RB_AUTO char *text = rb_text_take(line);
    rb_say(out, "%s", text);
}
