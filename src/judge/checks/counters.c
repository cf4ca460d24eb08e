/* Counters that rose or are saturated, and events that devices reported. */
#include "../check.h"

/*
 * The port's own trouble. Other counters rise at a healthy port too, when its path loses packets.
 */
static bool is_physical(const char *counter)
{
    return rb_counter_kind_of(counter) > RB_COUNTS_LOSS || strstr(counter, "overrun");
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
    bool counter = first->note->kind != RB_NOTE_EVENT;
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

/* Whether a failure has this counter already, or says that the port went down with many others. */
static bool is_reported(const rb_judgement *judgement, const rb_evidence *seen)
{
    RB_EACH (const rb_finding, finding, judgement->findings, judgement->finding_count) {
        bool shared =
            finding->at.place == RB_AT_PORTS && finding->fails && rb_blames(finding, seen->port);
        RB_EACH (const rb_evidence, old, finding->evidence, finding->evidence_count) {
            bool damage = old->check->id == RB_CHECK_DAMAGE;
            if (shared ? damage || old->check->id == RB_CHECK_FLAP
                       : damage && old->port == seen->port && !strcmp(old->found, seen->found))
                return true;
        }
    }
    return false;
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
        if (kind == RB_NOTE_COUNTER && is_reported(judgement, &evidence))
            continue;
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
            if (finding && !(kind == RB_NOTE_COUNTER && is_reported(judgement, &evidence)))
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
    remark_on(work, RB_NOTE_CONGESTION, "Congestion, which is no fault by itself, was counted");
    remark_on(work, RB_NOTE_NO_COUNTERS, "No error counters could be read");
}

/* By port. A long soak has forgotten most of its passes, which moved as much as those it kept. */
static double *find_bits_moved(const rb_result *result)
{
    double *bits = rb_alloc(result->cluster.port_count, sizeof *bits), kept = 0;
    RB_EACH (const rb_step, step, result->steps, result->step_count) {
        RB_EACH_CELL (cell, step, RB_MEMBER(samples)) {
            double own = 8 * (double)cell->samples * (double)rb_cell_size(result, step, cell);
            bits[result->cluster.workers[cell->src].port] += own;
            bits[result->cluster.workers[cell->dst].port] += own;
            kept += result->rounds[cell->round].phase == RB_SWEEP;
        }
    }
    for (uint32_t i = 0; kept > 0 && i < result->cluster.port_count; i++)
        bits[i] *= fmax(1, (double)result->sweep_cells / kept);
    return bits;
}

/* Sets the most that the counter may gain, and returns whether it has gained more. */
static bool exceeds_its_limit(const rb_port_info *port, double bits, rb_evidence *evidence)
{
    rb_counter_kind kind = rb_counter_kind_of(evidence->found);
    if (kind != RB_COUNTS_DAMAGE)
        return kind == RB_COUNTS_BREAKDOWNS && evidence->measured > 0;
    bool strict = port->fabric != RB_INFINIBAND &&
                  port->link_gbit_s > 100.0F * (float)RB_MAX(port->bond_members, 1);
    double mean = bits * (strict ? RB_FAST_ETHERNET_BER : RB_LINK_BER);
    evidence->limit = floor(mean + RB_ERROR_SIGMAS * sqrt(mean) + RB_STRAY_ERRORS);
    evidence->bit_error_rate = bits > 0 ? evidence->measured / bits : NAN;
    return evidence->measured > evidence->limit;
}

/* By the counters' own names, without their interfaces or PCIe devices. */
static int compare_names(const rb_evidence *a, const rb_evidence *b)
{
    return strcmp(rb_label_of("%.*s", (int)strcspn(a->found, " "), a->found).text,
                  rb_label_of("%.*s", (int)strcspn(b->found, " "), b->found).text);
}

static int by_name_and_gain(const void *left, const void *right)
{
    const rb_evidence *a = left, *b = right;
    int order = compare_names(a, b);
    order = order ? order : (a->measured > b->measured) - (a->measured < b->measured);
    return order ? order : (a->port > b->port) - (a->port < b->port);
}

/*
 * A switch passes damaged frames on, so one bad cable beyond it shows at all its ports, or at most
 * of the fabric's. What one counter shows there is therefore shared, but for the ports that have
 * far more of it. Moves the shared pieces to the front, and counts them.
 */
static size_t gather_shared(const rb_context *context, rb_evidence *damage, size_t count)
{
    const rb_cluster *cluster = context->cluster;
    RB_AUTO bool *seen = rb_alloc(cluster->port_count, sizeof *seen);
    uint32_t ports = 0;
    RB_EACH (const rb_evidence, evidence, damage, count) {
        ports += !seen[evidence->port];
        seen[evidence->port] = true;
    }
    RB_AUTO bool *whole = rb_whole_switches(context, seen, NULL);
    bool most = ports > 2 && ports > RB_MOST_PORTS_SHARE * cluster->driven_count;
    double outstanding = RB_OUTSTANDING_ERRORS * damage[(count - 1) / 2].measured;
    size_t shared = 0;
    RB_EACH (rb_evidence, evidence, damage, count) {
        rb_evidence own = *evidence;
        if (!(most || whole[own.port]) || own.measured > outstanding)
            continue;
        *evidence = damage[shared];
        damage[shared++] = own;
    }
    return shared;
}

static void report_shared(rb_judging *work, size_t *index, const rb_evidence *damage, size_t count)
{
    if (*index == SIZE_MAX) {
        *index = work->judgement->finding_count;
        rb_add_shared_finding(work, true, damage[count / 2], NULL, 0);
    } else {
        rb_add_evidence(&work->judgement->findings[*index], damage[count / 2]);
    }
    rb_finding *finding = &work->judgement->findings[*index];
    RB_EACH (const rb_evidence, evidence, damage, count)
        if (!rb_blames(finding, evidence->port))
            *RB_APPEND(finding->ports, finding->port_count) = evidence->port;
}

static void find_damage(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    RB_AUTO entry *entries = NULL;
    size_t count = gather(work->context->result, RB_NOTE_COUNTER, &entries), damaged = 0;
    if (!count)
        return;
    RB_AUTO double *bits = find_bits_moved(work->context->result);
    RB_AUTO rb_evidence *damage = rb_alloc(count, sizeof *damage);
    for (const entry *next = entries, *end = entries + count; next < end;) {
        rb_evidence evidence = sum_notes(work, check, &next, end);
        if (exceeds_its_limit(&cluster->ports[evidence.port].info, bits[evidence.port],
                              &evidence) &&
            !is_reported(work->judgement, &evidence))
            damage[damaged++] = evidence;
    }
    qsort(damage, damaged, sizeof *damage, by_name_and_gain);
    size_t shared_finding = SIZE_MAX;
    for (size_t first = 0, end = 0; first < damaged; first = end) {
        while (end < damaged && !compare_names(&damage[first], &damage[end]))
            end++;
        size_t shared = gather_shared(work->context, damage + first, end - first);
        if (shared)
            report_shared(work, &shared_finding, damage + first, shared);
        for (size_t i = first + shared; i < end; i++)
            rb_report_ports(work, true, damage[i], &damage[i].port, 1);
    }
}

static void report_blind_counters(const rb_judging *work)
{
    const rb_context *context = work->context;
    RB_EACH (const rb_held_counter, counter, context->held.counters, context->held.counter_count)
        if (!rb_failure_of(work->judgement, counter->port) &&
            rb_is_blind(context->result, counter->port, counter->name))
            rb_add_sentence(
                &work->judgement->gaps,
                "%s failed on %s before, which is now saturated or cannot be read. Reset "
                "the port's counters, and recheck again.",
                rb_port_label(context->cluster, counter->port).text, counter->name);
}

static void find_saturated(rb_judging *work, const rb_check *check)
{
    report_blind_counters(work);
    RB_AUTO entry *entries = NULL;
    size_t count = gather(work->context->result, RB_NOTE_COUNTER_FULL, &entries);
    RB_AUTO uint32_t *ports = NULL;
    uint32_t port_count = 0;
    rb_evidence evidence = rb_evidence_of(check);
    for (size_t i = 0; i < count; i++) {
        if ((i && entries[i].port == entries[i - 1].port) ||
            rb_failure_of(work->judgement, entries[i].port))
            continue;
        evidence.found = entries[i].note->name;
        if (count <= RB_MOST_SINGLE_PORTS)
            rb_report_ports(work, false, evidence, &entries[i].port, 1);
        else
            *RB_APPEND(ports, port_count) = entries[i].port;
    }
    if (port_count)
        rb_add_shared_finding(work, false, evidence, ports, port_count);
}

static void find_events(rb_judging *work, const rb_check *check)
{
    judge_notes(work, check, RB_NOTE_EVENT,
                "Devices also reported events where no fault was found:");
}

const rb_check_code rb_damage_check = {.find = find_damage};
const rb_check_code rb_saturated_check = {.find = find_saturated};
const rb_check_code rb_counters_check = {.find = find_counters};
const rb_check_code rb_events_check = {.find = find_events};
