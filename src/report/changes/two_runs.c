/* What changed between two runs, for a terminal. */
#include "changes.h"

static const size_t MOST_CHANGES_NAMED = 20; /* in one step */

static void put_side(FILE *out, const char *name, const rb_side *side)
{
    rb_say(out, "%s: %s, %u ranks, %s", name, rb_date_text(side->result->started_ms).text,
           side->result->cluster.rank_count, rb_verdict_names[side->judgement.verdict]);
}

static void put_lone_ports(FILE *out, const char *name, const rb_side *side)
{
    RB_AUTO rb_text ports = {0};
    rb_list_ports(&ports, &side->result->cluster, side->lone_ports, side->lone_count, false);
    if (side->lone_count)
        rb_say(out, "Only in the %s run: %s", name, ports.data);
}

/* Where this side fell behind the other in a step. `lines` counts the step's changes. */
static void put_changes(FILE *out, const rb_side *side, uint32_t step, bool worse, size_t *lines)
{
    RB_EACH (const rb_finding, change, side->behind.findings, side->behind.finding_count) {
        const rb_evidence *seen = change->evidence;
        if (seen->step != step || ++*lines > MOST_CHANGES_NAMED)
            continue;
        RB_AUTO char *culprit = rb_culprit_text(side->result, &side->behind, change);
        const char *way =
            seen->direction == RB_BOTH_WAYS ? "both ways" : rb_direction_names[seen->direction];
        rb_label extent = {""};
        if (seen->total)
            RB_SET(extent.text, ", in %u of %u ports", seen->count, seen->total);
        rb_say(out, "  %-6s  %s%s%s: %s -> %s %s%s", worse ? "worse" : "better", culprit,
               way ? ", " : "", way ? way : "",
               rb_figure_text(worse ? seen->expected : seen->measured).text,
               rb_figure_text(worse ? seen->measured : seen->expected).text, seen->unit,
               extent.text);
    }
}

static void put_step(FILE *out, const rb_comparison *runs, uint32_t index)
{
    static const char *const reasons[] = {[RB_LACKING] = "The new run lacks it.",
                                          [RB_OTHER_PATTERN] = "The new run has another pattern.",
                                          [RB_OTHER_METHOD] =
                                              "Measured by different methods, so not compared."};
    const rb_step *step = &runs->before.result->steps[index];
    const rb_step_match *match = &runs->steps[index];
    fputc('\n', out);
    rb_say(out, "== %s, %s", rb_step_label(step).text, rb_size_text(step->size).text);
    if (match->state != RB_COMPARED) {
        rb_say(out, "  %s", reasons[match->state]);
        return;
    }
    if (match->missing && !runs->of_repairs)
        rb_say(out, "  Measured in the old run and not in the new: %zu.", match->missing);
    rb_say(out, "  Compared: %zu.", match->shared);
    if (match->broken)
        rb_say(out, "  worse   Pairs that worked and now fail: %zu.", match->broken);
    size_t lines = 0;
    put_changes(out, &runs->after, match->new_step, true, &lines);
    put_changes(out, &runs->before, index, false, &lines);
    if (lines > MOST_CHANGES_NAMED)
        rb_say(out, "  And %zu more.", lines - MOST_CHANGES_NAMED);
}

void rb_describe_two_runs(const rb_document *document, const rb_comparison *runs)
{
    FILE *out = document->out;
    put_side(out, "Old", &runs->before);
    put_side(out, "New", &runs->after);
    if (!runs->of_repairs)
        put_lone_ports(out, "old", &runs->before);
    put_lone_ports(out, "new", &runs->after);
    for (size_t i = 0; i < runs->after.judgement.gaps.count; i++)
        rb_say(out, "Not tested in the new run: %s", runs->after.judgement.gaps.items[i]);
    for (uint32_t i = 0; i < runs->before.result->step_count; i++)
        if (runs->steps[i].state != RB_NOT_COMPARED)
            put_step(out, runs, i);
}
