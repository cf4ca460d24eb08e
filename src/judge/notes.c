/* Counters, events and whatever else a run noted besides its cells. */
#include "verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SINGLE_PORTS = 8,
    MOST_QUOTED = 4 /* counters or events of one port */
};

/* The others also rise at a healthy port, when its partner or the path loses packets. */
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
        if (note->kind == kind && note->endpoint < result->endpoint_count)
            (*entries)[count++] = (entry){note, result->endpoints[note->endpoint].speaker};
    qsort(*entries, count, sizeof **entries, by_port_and_name);
    return count;
}

/* Quotes the notes of the first entry's port, and returns their number. */
static size_t quote_port(rb_text *text, const rb_survey *survey, const entry *entries, size_t count)
{
    size_t end = 0;
    for (size_t quoted = 0; end < count && entries[end].port == entries->port; quoted++) {
        const rb_note *first = entries[end].note;
        uint64_t sum = 0;
        for (; end < count && entries[end].port == entries->port &&
               !strcmp(entries[end].note->name, first->name);
             end++)
            sum += entries[end].note->value;
        if (quoted >= MOST_QUOTED)
            continue;
        rb_text_add(text, "%s", quoted ? ", " : "");
        if (first->kind == RB_NOTE_COUNTER)
            rb_text_add(text, "%s +%" PRIu64, first->name, sum);
        else
            rb_text_add(text, "%s", first->text);
        if (survey->soak)
            rb_text_add(text, " (first by %s)", rb_date_text(first->time_ms).text);
    }
    return end;
}

static bool any_failure(const rb_judgement *judgement)
{
    for (size_t i = 0; i < judgement->finding_count; i++)
        if (judgement->findings[i].fails)
            return true;
    return false;
}

static void remark_on_ports(const rb_survey *survey, rb_judgement *judgement, const char *words,
                            const uint32_t *ports, size_t count)
{
    if (!count)
        return;
    rb_text text = {0};
    rb_text_add(&text, "%s: ", words);
    rb_list_endpoints(&text, survey->result, ports, count, false);
    rb_text_add(&text, ".");
    rb_add_remark(judgement, &text);
}

/* Evidence for a port that failed, and otherwise a warning. */
static void judge_port_notes(const rb_survey *survey, rb_judgement *judgement, rb_note_kind kind,
                             rb_finding warning, const char *excuse)
{
    entry *entries;
    size_t count = gather(survey->result, kind, &entries), excused_count = 0, warned = 0;
    uint32_t *excused = NULL;
    bool failed = any_failure(judgement);
    for (size_t i = 0, length; i < count; i += length) {
        uint32_t port = entries[i].port;
        rb_finding *failure = rb_failure_of(judgement, port);
        rb_text text = {0};
        if (!failure) {
            rb_name_port(&text, survey, port);
            rb_text_add(&text, ": ");
        }
        length = quote_port(&text, survey, entries + i, count - i);
        if (failure) {
            rb_extend_finding(failure, &text);
        } else if (failed && !is_physical(entries[i].note->name)) {
            *RB_APPEND(excused, excused_count) = port;
        } else if (warned++ <= MOST_SINGLE_PORTS) {
            rb_blame_port(rb_add_finding(judgement, warning, &text), survey->result, port);
        } else {
            rb_blame_port(&judgement->findings[judgement->finding_count - 1], survey->result, port);
        }
        free(text.data);
    }
    if (warned > MOST_SINGLE_PORTS + 1) {
        rb_finding *last = &judgement->findings[judgement->finding_count - 1];
        rb_text text = {0};
        rb_text_add(&text, "and likewise %zu more ports", warned - MOST_SINGLE_PORTS - 1);
        rb_extend_finding(last, &text);
        last->scope = RB_SCOPE_FABRIC;
    }
    remark_on_ports(survey, judgement, excuse, excused, excused_count);
    free(excused);
    free(entries);
}

static void remark_on_kind(const rb_survey *survey, rb_judgement *judgement, rb_note_kind kind,
                           const char *words)
{
    entry *entries;
    size_t count = gather(survey->result, kind, &entries);
    uint32_t *ports = rb_alloc(count, sizeof *ports);
    for (size_t i = 0; i < count; i++)
        ports[i] = entries[i].port;
    rb_label lead;
    RB_SET(lead.text, "%s", words);
    if (count && entries->note->name[0])
        RB_SET(lead.text, "%s (such as %s)", words, entries->note->name);
    remark_on_ports(survey, judgement, lead.text, ports, count);
    free(ports);
    free(entries);
}

static void judge_missing_adapter(const rb_result *result, const rb_note *note,
                                  rb_judgement *judgement)
{
    const rb_endpoint *endpoint = &result->endpoints[note->endpoint];
    rb_finding finding = {.fails = true,
                          .scope = RB_SCOPE_HOST,
                          .kind = "missing_adapter",
                          .advice = "Check that the adapter is seated, and its driver loaded."};
    for (uint32_t i = 0; i < result->endpoint_count; i++)
        if (result->endpoints[i].host_index == endpoint->host_index)
            *RB_APPEND(finding.endpoints, finding.endpoint_count) = i;
    rb_text text = {0};
    rb_text_add(&text, "%s: %s", endpoint->host, note->text);
    rb_add_finding(judgement, finding, &text);
}

static void pass_on(const rb_result *result, const rb_note *note, rb_judgement *judgement, bool gap)
{
    rb_text text = {0};
    if (note->kind == RB_NOTE_RANK_LOST && note->endpoint < result->rank_count)
        rb_text_add(&text, "Rank %u, ", note->endpoint);
    if (note->endpoint < result->endpoint_count)
        rb_text_add(&text, "%s: ", rb_endpoint_label(&result->endpoints[note->endpoint]).text);
    rb_text_add(&text, "%s", note->text);
    (gap ? rb_add_gap : rb_add_remark)(judgement, &text);
}

void rb_judge_notes(const rb_survey *survey, rb_judgement *judgement)
{
    const rb_result *result = survey->result;
    judge_port_notes(survey, judgement, RB_NOTE_COUNTER,
                     (rb_finding){.kind = "error_counters",
                                  .advice = "Run again; if they keep rising, check the cable."},
                     "Retry counters also rose where no fault was found, as a failure elsewhere "
                     "makes them");
    judge_port_notes(survey, judgement, RB_NOTE_EVENT,
                     (rb_finding){.kind = "event", .advice = "Read the host's kernel log."},
                     "Devices also reported events where no fault was found");
    remark_on_kind(survey, judgement, RB_NOTE_COUNTER_FULL,
                   "Saturated counters cannot show errors until they are cleared");
    remark_on_kind(survey, judgement, RB_NOTE_NO_COUNTERS, "No error counters could be read");
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->kind == RB_NOTE_MISSING_ADAPTER && note->endpoint < result->endpoint_count)
            judge_missing_adapter(result, note, judgement);
        else if (note->kind == RB_NOTE_RAILS_APART || note->kind == RB_NOTE_NARROWED)
            pass_on(result, note, judgement, false);
        else if (note->kind == RB_NOTE_HOST_UNTESTED)
            pass_on(result, note, judgement, result->acceptance);
        else if (note->kind == RB_NOTE_UNPAIRED)
            pass_on(result, note, judgement, true);
        else if (note->kind == RB_NOTE_RANK_LOST) /* a resumed run has made up for it */
            pass_on(result, note, judgement, result->ending != RB_FINISHED);
    }
}
