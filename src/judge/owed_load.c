/* Whether a recheck has settled the failures under load that it was run for. */
#include "owed.h"

/* The sentence of a gap, or "". */
static rb_error unsettled(const rb_context *context, const rb_judgement *judgement,
                          const rb_note *note)
{
    rb_error why = {""};
    if (note->kind != RB_NOTE_LOAD_OWED)
        return why;
    if (note->endpoint == RB_NONE) {
        bool again = false;
        RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count)
            again |= finding->fails && finding->check->id == RB_CHECK_INCAST;
        if (!again && judgement->incast_borne < note->value)
            rb_fail(&why,
                    "An incast of %" PRIu64
                    " senders collapsed before, and none so large was seen to hold. "
                    "Recheck with at least %" PRIu64 " hosts, and without --no-load.",
                    note->value, note->value + 1);
        return why;
    }
    uint32_t port = rb_endpoint_port(context->cluster, note->endpoint);
    if (!rb_failure_of(judgement, port) &&
        !(judgement->borne_gbit_s && judgement->borne_gbit_s[port] * 1e3 > (double)note->value))
        rb_fail(&why,
                "%s was slow with all its ports at once, and has been neither cleared nor failed "
                "again. "
                "Recheck with %d good hosts of its build, and without --no-load.",
                context->cluster->hosts[context->cluster->ports[port].host].name, RB_LOAD_PARTNERS);
    return why;
}

void rb_report_owed_load(const rb_judging *work)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        rb_error why = unsettled(work->context, work->judgement, note);
        if (*why.text)
            rb_add_sentence(&work->judgement->gaps, "%s", why.text);
    }
}

void rb_pass_on_load(const rb_context *context, const rb_judgement *judgement, rb_owed *owed)
{
    const rb_result *result = context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (!*unsettled(context, judgement, note).text)
            continue;
        const rb_cluster *cluster = &result->cluster;
        uint32_t own =
            note->endpoint == RB_NONE ? RB_NONE : rb_endpoint_port(cluster, note->endpoint);
        owed->load = RB_INCAST_LOAD;
        if (own == RB_NONE)
            owed->incast_senders = (uint32_t)note->value;
        else
            owed->ports[own].owed_gbit_s = (float)note->value / 1e3F;
        for (uint32_t i = 0; i < cluster->driven_count; i++)
            if (own == RB_NONE || cluster->ports[i].host == cluster->ports[own].host)
                owed->ports[i].standing = RB_SUSPECT;
    }
}
