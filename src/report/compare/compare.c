/* Matches the ports, findings and steps of two runs. */
#include "compare.h"

#include "../summary/summary.h"
#include "../words.h"
#include "rdmabench/report.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PORTS_NAMED = 10
};

static bool same_port(const rb_endpoint *a, const rb_endpoint *b, bool exactly)
{
    return a->port.number == b->port.number && !strcmp(a->port.device, b->port.device) &&
           (exactly ? !strcmp(a->host, b->host) : rb_same_host(a->host, b->host));
}

/* Starts at `guess`, since ranks seldom move. */
static uint32_t find_port(const rb_result *before, const rb_endpoint *endpoint, uint32_t guess)
{
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (uint32_t i = 0; i < before->endpoint_count; i++) {
            const rb_endpoint *other = &before->endpoints[(guess + i) % before->endpoint_count];
            if (same_port(other, endpoint, exactly))
                return other->speaker;
        }
    }
    return RB_NONE;
}

static void match_ports(rb_comparison *runs)
{
    const rb_result *before = runs->before.result, *after = runs->after.result;
    runs->before.port = rb_alloc(before->endpoint_count, sizeof *runs->before.port);
    runs->after.port = rb_alloc(after->endpoint_count, sizeof *runs->after.port);
    for (uint32_t i = 0; i < before->endpoint_count; i++)
        runs->before.port[i] = before->endpoints[i].speaker;
    for (uint32_t i = 0; i < after->endpoint_count; i++) {
        uint32_t port = find_port(before, &after->endpoints[i], i);
        runs->after.port[i] =
            port == RB_NONE ? before->endpoint_count + after->endpoints[i].speaker : port;
    }
}

/* Names the ports with a rank on this side and none on the other, and counts them. */
static size_t put_lone_ports(FILE *out, const rb_side *side, const rb_side *other, const char *name)
{
    size_t count = 0;
    bool *there =
        rb_alloc(side->result->endpoint_count + other->result->endpoint_count, sizeof *there);
    for (uint32_t i = 0; i < other->result->rank_count; i++)
        there[other->port[i]] = true;
    for (uint32_t i = 0; i < side->result->rank_count; i++) {
        const rb_endpoint *endpoint = &side->result->endpoints[i];
        if (endpoint->speaker == i && !there[side->port[i]] && ++count <= MOST_PORTS_NAMED)
            rb_say(out, "Only in the %s run: %s", name, rb_endpoint_label(endpoint).text);
    }
    if (count > MOST_PORTS_NAMED)
        rb_say(out, "Only in the %s run: %zu more ports", name, count - MOST_PORTS_NAMED);
    free(there);
    return count;
}

static uint64_t mix(uint64_t value)
{
    return rb_random(&value);
}

static uint64_t mix_text(const char *text)
{
    uint64_t value = 0;
    while (*text)
        value = mix(value + (unsigned char)*text++);
    return value;
}

/* Equal for findings of one kind about the same thing, whatever the ranks and their order. */
static uint64_t identity(const rb_side *side, const rb_finding *finding)
{
    uint64_t sum = mix(mix_text(finding->kind) + finding->scope);
    bool by_switch = finding->scope == RB_SCOPE_SWITCH || finding->scope == RB_SCOPE_LINK;
    for (uint32_t i = 0; by_switch && i < finding->switch_count; i++)
        sum += mix_text(finding->switches[i]);
    if (finding->scope == RB_SCOPE_FABRIC || (by_switch && finding->switch_count))
        return sum;
    for (uint32_t i = 0; i < finding->endpoint_count; i++) {
        uint32_t port = side->port[finding->endpoints[i]], first = 0;
        while (side->port[finding->endpoints[first]] != port)
            first++;
        sum += first == i ? mix(port) : 0;
    }
    return sum;
}

static bool is_no_worse(const rb_finding *finding, const rb_finding *than)
{
    bool directed = finding->scope <= RB_SCOPE_HOST && than->direction;
    return (than->fails || !finding->fails) && !(directed && finding->direction & ~than->direction);
}

static void compare_findings(rb_comparison *runs)
{
    const rb_judgement *before = runs->before.judgement, *after = runs->after.judgement;
    uint64_t *identities = rb_alloc(before->finding_count, sizeof *identities);
    bool *remains = rb_alloc(before->finding_count, sizeof *remains);
    for (size_t i = 0; i < before->finding_count; i++)
        identities[i] = identity(&runs->before, &before->findings[i]);
    if (before->finding_count || after->finding_count)
        fputs("\n== Findings\n", runs->out);
    for (size_t i = 0; i < after->finding_count; i++) {
        const rb_finding *finding = &after->findings[i];
        uint64_t wanted = identity(&runs->after, finding);
        size_t match = 0;
        while (match < before->finding_count && (remains[match] || identities[match] != wanted))
            match++;
        bool known =
            match < before->finding_count && is_no_worse(finding, &before->findings[match]);
        if (match < before->finding_count)
            remains[match] = true;
        runs->worse += !known && finding->fails;
        rb_say(runs->out, "  %-6s  %s  %s", known ? "still" : "new", rb_severity_name(finding),
               finding->message);
    }
    for (size_t i = 0; i < before->finding_count; i++) {
        if (remains[i])
            continue;
        /* What a run did not look at is not known to be gone. */
        runs->better += before->findings[i].fails && !runs->doubts;
        rb_say(runs->out, "  %-6s  %s  %s", runs->doubts ? "unseen" : "gone",
               rb_severity_name(&before->findings[i]), before->findings[i].message);
    }
    free(remains);
    free(identities);
}

static void compare_tests(rb_comparison *runs)
{
    const rb_result *before = runs->before.result, *after = runs->after.result;
    for (uint32_t i = 0; i < before->step_count; i++) {
        const rb_step *step = &before->steps[i], *match = NULL;
        if (step->role == RB_LOAD || !step->cell_count)
            continue;
        for (uint32_t j = 0; j < after->step_count && !match; j++)
            if (rb_same_series(step, &after->steps[j]) && step->size == after->steps[j].size)
                match = &after->steps[j];
        fputc('\n', runs->out);
        rb_say(runs->out, "== %s, %s", rb_step_label(step).text, rb_size_text(step->size).text);
        bool alike =
            match && (before->pattern == after->pattern || (!rb_step_runs_together(before, step) &&
                                                            !rb_step_runs_together(after, match)));
        if (alike)
            rb_compare_steps(runs, step, match);
        else
            rb_say(runs->out, "  The new run %s.", match ? "has another pattern" : "lacks it");
        runs->doubts += !alike;
    }
}

static void put_side(FILE *out, const char *name, const rb_side *side)
{
    rb_say(out, "%s: %s, %u ranks, %s", name, rb_date_text(side->result->started_ms).text,
           side->result->rank_count, rb_verdict_name(side->judgement->verdict));
}

static rb_verdict conclude(const rb_comparison *runs)
{
    rb_verdict verdict = runs->worse                       ? RB_FAIL
                         : runs->doubts || !runs->compared ? RB_INCOMPLETE
                                                           : RB_PASS;
    rb_text line = {0};
    if (runs->worse)
        rb_text_add(&line, "%zu regression%s", runs->worse, rb_plural(runs->worse));
    else if (!runs->compared)
        rb_text_add(&line, "the runs have no measurement in common");
    else
        rb_text_add(&line, "no regression%s", runs->doubts ? " in what could be compared" : "");
    if (runs->better)
        rb_text_add(&line, ", %zu improvement%s", runs->better, rb_plural(runs->better));
    if (!runs->worse && runs->after.judgement->verdict == RB_FAIL)
        rb_text_add(&line, "; the fabric still fails");
    fprintf(runs->out, "\n%s: %s\n", rb_verdict_heading(verdict), line.data);
    free(line.data);
    return verdict;
}

rb_verdict rb_compare(FILE *out, const rb_result *old_run, const rb_judgement *old_judgement,
                      const rb_result *new_run, const rb_judgement *new_judgement)
{
    rb_comparison runs = {
        out, {old_run, old_judgement, NULL}, .after = {new_run, new_judgement, NULL}};
    match_ports(&runs);
    put_side(out, "Old", &runs.before);
    put_side(out, "New", &runs.after);
    runs.doubts += put_lone_ports(out, &runs.before, &runs.after, "old");
    put_lone_ports(out, &runs.after, &runs.before, "new");
    for (size_t i = 0; i < new_judgement->gap_count; i++)
        rb_say(out, "Not tested in the new run: %s", new_judgement->gaps[i]);
    runs.doubts += new_judgement->gap_count || new_judgement->verdict == RB_INCOMPLETE;
    compare_tests(&runs);
    compare_findings(&runs);
    free(runs.before.port);
    free(runs.after.port);
    return conclude(&runs);
}
