/* Bad paths among the equal ones of a RoCE fabric. */
#include "check.h"
#include "labels.h"

bool rb_may_be_a_path(rb_place place, const rb_check *check, bool partly)
{
    bool own = place == RB_AT_PORT || place == RB_AT_HOST || place == RB_AT_SWITCH ||
               place >= RB_AT_FABRIC;
    return check->needs && check->quantity != RB_OF_DATA && (partly || !own);
}

/* Whether some labels of that port have read well enough to clear it. */
static bool has_good_path(const rb_context *context, const rb_labels *labels, const rb_cause *cause,
                          const rb_symptom *main)
{
    RB_EACH (const rb_labelled_flow, flow, labels->flows, labels->flow_count) {
        rb_edge edge = {flow->pair.src, .to = flow->pair.dst};
        if (flow->bad_count && rb_passes(context, &edge, &cause->at, cause->at.direction) &&
            (main->check->quantity == RB_OF_CONTACT ||
             (main->check->quantity == RB_OF_RATE && flow->usual_gbit_s >= main->example.limit)))
            return true;
    }
    return false;
}

/* Any pair between the two sides may have met a bad path by chance. */
static bool is_explained(const rb_context *context, const rb_labels *labels, const rb_cause *cause)
{
    const rb_symptom *main = rb_main_symptom(cause);
    bool touched = !rb_knows_leaves(context);
    RB_EACH (const rb_labelled_flow, flow, labels->flows, labels->flow_count) {
        const uint32_t ends[] = {flow->pair.src, flow->pair.dst};
        RB_EACH (const uint32_t, end, ends, flow->bad_count ? 2 : 0)
            touched |= rb_share_a_leaf(context, *end, main->example.from) ||
                       rb_share_a_leaf(context, *end, main->example.to);
    }
    return touched &&
           rb_may_be_a_path(cause->at.place, main->check,
                            main->bad < main->total ||
                                has_good_path(context, labels, cause, main)) &&
           !rb_share_a_leaf(context, main->example.from, main->example.to) &&
           !rb_on_one_host(context->cluster, main->example.from, main->example.to);
}

static rb_evidence quote(const rb_check *check, const rb_labelled_flow *flow,
                         const rb_graded_label *label)
{
    rb_evidence evidence = rb_evidence_of(check);
    evidence.step = label->best->step;
    evidence.measured = label->best->status == RB_OK ? label->best->gbit_s : NAN;
    evidence.expected = flow->usual_gbit_s;
    return evidence;
}

static void add_link(rb_judging *work, const rb_labels *labels, const rb_bad_link *suspect)
{
    const rb_cluster *cluster = work->context->cluster;
    const rb_path_reading *example = suspect->example->best;
    rb_evidence evidence = quote(&rb_checks[RB_CHECK_BAD_LINK], suspect->flow, suspect->example);
    RB_AUTO rb_text words = {0};
    rb_text_add(&words, "flow label %u from %s to %s, by way of %.*s", example->flow_label,
                rb_worker_label(cluster, example->src).text,
                rb_worker_label(cluster, example->dst).text, rb_own_routers_length(example),
                example->routers);
    evidence.found = words.data;
    evidence.count = suspect->bad;
    evidence.total = suspect->total;
    evidence.figure =
        suspect->probed ? "probes that cross only this link were lost or slow too" : NULL;
    RB_EACH (const rb_graded_label, label, labels->labels, labels->label_count)
        evidence.healthy += !label->low;
    rb_finding *finding =
        rb_add_finding(work, (rb_suspect){RB_AT_CABLE, .a = RB_NONE}, true, evidence);
    RB_EACH (const rb_router_link, link, suspect->links, suspect->count) {
        rb_cable *cable = RB_APPEND(finding->cables, finding->cable_count);
        for (size_t end = 0; end < 2; end++) {
            const char *name =
                link->ends[link->upwards || link->leaf == RB_NONE ? end : 1 - end].text;
            cable->ends[end].name =
                rb_strdup(strcmp(name, RB_SILENT_ROUTER) ? name : "a router that did not answer");
            rb_add_switch(finding, cable->ends[end].name);
        }
    }
}

/* With no link to show for them, labels that are noisy, or cannot be tried again, must be many. */
static bool has_bad_share(const rb_context *context, const rb_labelled_flow *flow)
{
    uint32_t far_behind = 0;
    bool software = rb_is_software_pair(context->cluster, flow->pair.src, flow->pair.dst);
    RB_EACH (const rb_graded_label, label, flow->labels, flow->label_count)
        far_behind += label->bad &&
                      (!software ||
                       label->best->gbit_s < flow->usual_gbit_s * (1 - RB_WIDEST_BANDWIDTH_MARGIN));
    if (flow->repeatable && !software)
        return flow->bad_count >= RB_FEWEST_TO_SUSPECT;
    return far_behind >= RB_BAD_LABELS_WANTED &&
           far_behind >= (software ? RB_SOFTWARE_LABELS_SHARE : 0) * flow->label_count;
}

static rb_suspect place_of(const rb_context *context, const rb_labelled_flow *flow)
{
    uint32_t a = rb_group_of(context, flow->pair.src), b = rb_group_of(context, flow->pair.dst);
    return rb_knows_leaves(context) && RB_MAX(a, b) < context->group_count && a != b
               ? (rb_suspect){RB_AT_BLOCK, RB_MIN(a, b), .b = RB_MAX(a, b)}
               : (rb_suspect){.place = RB_AT_CORE};
}

/* One finding for two groups, with a piece of evidence for each flow between them. */
static void add_share(rb_judging *work, const rb_labelled_flow *flow)
{
    const rb_context *context = work->context;
    const rb_graded_label *example = flow->labels;
    while (!example->bad)
        example++;
    rb_evidence evidence = quote(&rb_checks[RB_CHECK_BAD_PATHS], flow, example);
    RB_AUTO rb_text pair = {0};
    rb_text_add(&pair, "%s to %s", rb_worker_label(context->cluster, flow->pair.src).text,
                rb_worker_label(context->cluster, flow->pair.dst).text);
    rb_label share = rb_label_of("%.0f%%", 100.0 * flow->bad_count / flow->label_count);
    evidence.found = pair.data;
    evidence.usual = share.text;
    evidence.count = flow->bad_count;
    evidence.total = flow->label_count;
    rb_suspect at = place_of(context, flow);
    RB_EACH (rb_finding, old, work->judgement->findings, work->judgement->finding_count) {
        if (old->check == evidence.check && old->at.place == at.place && old->at.a == at.a &&
            old->at.b == at.b) {
            rb_add_evidence(old, evidence);
            return;
        }
    }
    rb_finding *finding = rb_add_finding(work, at, true, evidence);
    if (at.place == RB_AT_BLOCK) {
        rb_add_switch(finding, rb_group_name(context, at.a).text);
        rb_add_switch(finding, rb_group_name(context, at.b).text);
    }
}

/* A link that loses acknowledgements slows flows the other way too, whatever their own path. */
static bool meets_a_link(const rb_labelled_flow *flow, const rb_bad_link *suspects, uint32_t count)
{
    RB_EACH (const rb_bad_link, suspect, suspects, count)
        RB_EACH (const rb_router_link, link, suspect->links, suspect->count)
            if (link->leaf == RB_NONE || link->leaf == flow->leaves.src ||
                link->leaf == flow->leaves.dst)
                return true;
    return false;
}

bool rb_owes_labels(const rb_result *result)
{
    bool owed = false;
    RB_EACH (const rb_note, note, result->notes, result->note_count)
        owed = note->kind == RB_NOTE_SURVEY ? note->value : owed;
    return owed;
}

void rb_judge_labels(rb_judging *work)
{
    const rb_context *context = work->context;
    rb_labels labels = rb_grade_labels(context);
    uint32_t count;
    size_t before = work->judgement->finding_count, kept = 0;
    RB_AUTO rb_bad_link *suspects = rb_find_bad_links(context, &labels, &count);
    RB_EACH (const rb_bad_link, suspect, suspects, count)
        add_link(work, &labels, suspect);
    RB_EACH (const rb_labelled_flow, flow, labels.flows, labels.flow_count)
        if (has_bad_share(context, flow) && !meets_a_link(flow, suspects, count))
            add_share(work, flow);
    RB_EACH (const rb_cause, cause, work->causes.items, work->causes.count)
        if (work->judgement->finding_count == before || !is_explained(context, &labels, cause))
            work->causes.items[kept++] = *cause;
    work->causes.count = kept;
    rb_evidence untried = rb_evidence_of(&rb_checks[RB_CHECK_PATHS_UNTRIED]);
    untried.count = labels.label_count;
    if (rb_owes_labels(context->result) && context->result->pattern == RB_RECHECK)
        rb_add_sentence(&work->judgement->gaps,
                        "Only %u flow labels were measured, so a path that failed before may not "
                        "have been tried. Raise --retest-budget, and do not give --no-retest.",
                        labels.label_count);
    else if (rb_owes_labels(context->result))
        rb_add_finding(work, (rb_suspect){.place = RB_AT_RUN}, false, untried);
    else if (labels.flow_count)
        rb_add_sentence(&work->judgement->remarks,
                        "To find a bad link among equal paths, %u flow labels were measured "
                        "singly, on %u flow%s between leaves.",
                        labels.label_count, labels.flow_count, rb_plural(labels.flow_count));
    rb_labels_free(&labels);
}
