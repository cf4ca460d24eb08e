/* Error counters that rose, and events that devices reported. */
#include "../check.h"

/* Damage on the wire. Other counters rise at a healthy port too, when its path loses packets. */
static bool is_physical(const char *counter)
{
    static const char *const parts[] = {"symbol", "link_", "rcv_errors", "crc", "overrun"};
    for (size_t i = 0; i < RB_COUNT(parts); i++)
        if (strstr(counter, parts[i]))
            return true;
    return false;
}

typedef struct {
    const rb_note *note;
    uint32_t port;
} entry;

static int by_port_and_name(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->port != b->port)
        return a->port > b->port ? 1 : -1;
    int order = (int)is_physical(b->note->name) - (int)is_physical(a->note->name);
    order = order ? order : strcmp(a->note->name, b->note->name);
    return order ? order : (a->note > b->note) - (a->note < b->note);
}

static size_t gather(const rb_result *result, rb_note_kind kind, entry **entries)
{
    size_t count = 0;
    *entries = rb_alloc(result->note_count, sizeof **entries);
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == kind && note->endpoint != RB_NONE)
            (*entries)[count++] = (entry){note, rb_endpoint_port(&result->cluster, note->endpoint)};
    qsort(*entries, count, sizeof **entries, by_port_and_name);
    return count;
}

/* The sum of the notes that have the first one's port and name. Moves `next` past them. */
static rb_evidence sum_notes(const rb_judging *work, const rb_check *check, const entry **next,
                             const entry *end)
{
    const entry *first = *next;
    bool counter = first->note->kind == RB_NOTE_COUNTER;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.port = first->port;
    evidence.found = counter ? first->note->name : first->note->text;
    evidence.time_ms = work->context->soak ? first->note->time_ms : 0;
    evidence.measured = counter ? 0 : NAN;
    for (; *next < end && (*next)->port == first->port &&
           !strcmp((*next)->note->name, first->note->name);
         ++*next)
        evidence.measured += (double)(*next)->note->value;
    return evidence;
}

/*
 * A port's notes become evidence if it has failed, and otherwise a warning. Where something else
 * failed, notes that show no damage on the wire are only a remark, which begins with `excuse`.
 */
static void judge_notes(rb_judging *work, const rb_check *check, rb_note_kind kind,
                        const char *excuse)
{
    rb_judgement *judgement = work->judgement;
    RB_AUTO entry *entries = NULL;
    size_t count = gather(work->context->result, kind, &entries), excused_count = 0;
    RB_AUTO uint32_t *excused = NULL;
    uint32_t warned = 0;
    bool failed = false;
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        failed |= finding->fails;
    rb_finding *warning = NULL;
    for (const entry *next = entries, *end = entries + count; next < end;) {
        const entry *first = next;
        rb_finding *finding = rb_failure_of(judgement, first->port);
        rb_evidence evidence = sum_notes(work, check, &next, end);
        if (finding)
            rb_add_evidence(finding, evidence);
        else if (failed && !is_physical(first->note->name))
            *RB_APPEND(excused, excused_count) = first->port;
        else if (warned++ <= RB_MOST_SINGLE_PORTS || !warning)
            finding = warning =
                rb_add_finding(work, (rb_suspect){RB_AT_PORT, .a = first->port}, false, evidence);
        else
            *RB_APPEND(warning->ports, warning->port_count) = first->port;
        while (next < end && next->port == first->port) {
            evidence = sum_notes(work, check, &next, end);
            if (finding)
                rb_add_evidence(finding, evidence);
        }
    }
    if (warning && warning->port_count > 1) {
        rb_evidence others = rb_evidence_of(check);
        others.count = warning->port_count - 1;
        rb_add_evidence(warning, others);
        warning->scope = RB_SCOPE_FABRIC;
    }
    rb_add_port_list(&judgement->remarks, work->context->cluster, excuse, excused, excused_count);
}

static void remark_on(const rb_judging *work, rb_note_kind kind, const char *words)
{
    RB_AUTO entry *entries = NULL;
    size_t count = gather(work->context->result, kind, &entries);
    RB_AUTO uint32_t *ports = rb_alloc(count, sizeof *ports);
    for (size_t i = 0; i < count; i++)
        ports[i] = entries[i].port;
    rb_label lead = rb_label_of("%s:", words);
    if (count && entries->note->name[0])
        RB_SET(lead.text, "%s (such as %s):", words, entries->note->name);
    rb_add_port_list(&work->judgement->remarks, work->context->cluster, lead.text, ports, count);
}

static void find_counters(rb_judging *work, const rb_check *check)
{
    judge_notes(
        work, check, RB_NOTE_COUNTER,
        "Retry counters also rose where no fault was found, as a failure elsewhere makes them:");
    remark_on(work, RB_NOTE_COUNTER_FULL,
              "Saturated counters cannot show errors until they are cleared");
    remark_on(work, RB_NOTE_NO_COUNTERS, "No error counters could be read");
}

static void find_events(rb_judging *work, const rb_check *check)
{
    judge_notes(work, check, RB_NOTE_EVENT,
                "Devices also reported events where no fault was found:");
}

const rb_check_code rb_counters_check = {.find = find_counters};
const rb_check_code rb_events_check = {.find = find_events};
