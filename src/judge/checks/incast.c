/* A collapse under incast, and the counters that tell loss from pauses. */
#include "../check.h"
#include "../load.h"

/* Adds the counter of that kind which rose most, over all ports. False if none rose. */
static bool add_largest(rb_text *text, const rb_result *result, rb_counter_kind kind,
                        const char *lead)
{
    rb_lookup names = {0};
    RB_AUTO rb_counter *sums = NULL;
    uint32_t count = 0, most = 0;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->kind != RB_NOTE_INCAST_COUNTER || rb_counter_kind_of(note->name) != kind)
            continue;
        rb_label name = rb_label_of("%.*s", (int)strcspn(note->name, " "), note->name);
        uint32_t *index = rb_lookup_slot(&names, "%s", name.text);
        if (*index >= count) {
            *index = count;
            rb_counter *sum = RB_APPEND(sums, count);
            RB_SET(sum->name, "%s", name.text);
        }
        sums[*index].value += note->value;
        most = sums[*index].value > sums[most].value ? *index : most;
    }
    rb_lookup_free(&names);
    if (count)
        rb_text_add(text, "%s (%s +%" PRIu64 ")", lead, sums[most].name, sums[most].value);
    return count;
}

static bool has_wide_failure(const rb_judgement *judgement)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
        if (finding->fails && finding->scope > RB_SCOPE_HOST &&
            (finding->check->needs == RB_FAILED_CELL || finding->check->id == RB_CHECK_BAD_LINK ||
             finding->check->id == RB_CHECK_BAD_PATHS))
            return true;
    return false;
}

static void find_collapse(rb_judging *work, const rb_check *check)
{
    const rb_context *context = work->context;
    rb_incasts sum = rb_weigh_incasts(context, work->judgement);
    bool confirmed = sum.collapse.senders, doubted = sum.worst.senders;
    work->judgement->incast_borne = confirmed || doubted ? 0 : sum.most_senders;
    if (!(confirmed || doubted) || has_wide_failure(work->judgement))
        return;
    const rb_incast *shown = confirmed ? &sum.collapse : &sum.worst;
    RB_AUTO rb_text counters = {0};
    if (shown->starves)
        rb_text_add(&counters, "the slowest gets %.0f%% of its share; ",
                    100 * shown->senders * shown->slowest_gbit_s / shown->expected_gbit_s);
    bool lost = add_largest(&counters, context->result, RB_COUNTS_LOSS, "packets were lost");
    bool paused = add_largest(&counters, context->result, RB_COUNTS_CONGESTION,
                              lost ? ", and senders were paused or slowed"
                                   : "no loss was counted, but senders were paused or slowed");
    if (!paused)
        rb_text_add(&counters,
                    lost ? ", and no pause was counted" : "neither loss nor a pause was counted");
    rb_text_add(&counters, "%s%s", shown->failed ? "; some transfers failed" : "",
                confirmed ? "; confirmed alone" : "; not retested");
    /* Senders that wait for a core fall short too. */
    if (context->noisy && !(confirmed && (lost || paused || shown->failed)))
        return;
    rb_label target = rb_worker_label(context->cluster, shown->target);
    rb_evidence evidence = rb_evidence_of(check);
    evidence.measured = shown->gbit_s;
    evidence.expected = shown->expected_gbit_s;
    evidence.limit = RB_COLLAPSED_SHARE * shown->expected_gbit_s;
    evidence.count = shown->senders;
    evidence.found = target.text;
    evidence.usual = counters.data;
    rb_add_finding(work, (rb_suspect){.place = RB_AT_FABRIC}, confirmed, evidence);
}

/* Where packets are lost without an incast too, the ports' own counters tell of it. */
static void find_loss(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_finding, finding, work->judgement->findings, work->judgement->finding_count)
        if (finding->check->id == RB_CHECK_INCAST || finding->check->needs == RB_FAILED_CELL)
            return;
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        if (note->kind == RB_NOTE_COUNTER && rb_counter_kind_of(note->name) == RB_COUNTS_LOSS)
            return;
    RB_AUTO rb_text counters = {0};
    if (!add_largest(&counters, result, RB_COUNTS_LOSS, "packets were lost"))
        return;
    rb_evidence evidence = rb_evidence_of(check);
    evidence.usual = counters.data;
    evidence.count = work->judgement->incast_borne;
    rb_add_finding(work, (rb_suspect){.place = RB_AT_FABRIC}, false, evidence);
}

const rb_check_code rb_incast_loss_check = {.find = find_loss};
const rb_check_code rb_incast_check = {.find = find_collapse};
