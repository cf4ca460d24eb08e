/* Ports that are down or flapped, and pairs that failed outright. */
#include "../check.h"

static void accuse_down(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    for (uint32_t port = 0; port < cluster->port_count; port++)
        if (!cluster->ports[port].info.active && !*cluster->ports[port].info.open_error &&
            !rb_is_spare(work->context, &cluster->ports[port]))
            rb_causes_add(&work->causes, (rb_suspect){RB_AT_PORT, .a = port}, check,
                          (rb_symptom){.text = cluster->ports[port].info.state}, true)
                ->settled = true;
}

static void accuse_unopened(rb_judging *work, const rb_check *check)
{
    const rb_cluster *cluster = work->context->cluster;
    for (uint32_t port = 0; port < cluster->port_count; port++)
        if (*cluster->ports[port].info.open_error)
            rb_causes_add(&work->causes, (rb_suspect){RB_AT_PORT, .a = port}, check,
                          (rb_symptom){.text = cluster->ports[port].info.open_error}, true)
                ->settled = true;
}

static void accuse_flaps(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->kind != RB_NOTE_FLAP || note->endpoint == RB_NONE)
            continue;
        rb_suspect at = {RB_AT_PORT, .a = rb_endpoint_port(&result->cluster, note->endpoint)};
        rb_cause *cause =
            rb_causes_add(&work->causes, at, check,
                          (rb_symptom){.text = note->text, .time_ms = note->time_ms}, true);
        cause->symptoms[check->id].bad++;
        cause->settled = true;
    }
}

/* A queue pair's errors may be its peer's doing, but not this one. The words are libibverbs'. */
static void accuse_fatal_errors(rb_judging *work, const rb_check *check)
{
    const rb_result *result = work->context->result;
    RB_EACH (const rb_note, note, result->notes, result->note_count) {
        if (note->kind != RB_NOTE_EVENT || note->endpoint == RB_NONE ||
            !strstr(note->text, "local catastrophic error"))
            continue;
        rb_suspect at = {RB_AT_PORT, .a = rb_endpoint_port(&result->cluster, note->endpoint)};
        rb_causes_add(&work->causes, at, check, (rb_symptom){.time_ms = note->time_ms}, true)
            ->settled = true;
    }
}

const rb_check_code rb_fatal_check = {.accuse = accuse_fatal_errors};
const rb_check_code rb_will_not_open_check = {.accuse = accuse_unopened};
const rb_check_code rb_down_check = {.accuse = accuse_down};
const rb_check_code rb_flap_check = {.accuse = accuse_flaps};

/* A status as a reading. A pair that was not tried says less than one that failed. */
enum {
    WORKED,
    NOT_TRIED,
    FAILED
};

static const double ANY_FAILURE = (WORKED + NOT_TRIED) / 2.0;

static float read_corruption(const rb_matrix *matrix RB_UNUSED, const rb_cell *cell)
{
    return cell->status == RB_OK ? WORKED : cell->status == RB_CORRUPT ? 1.0F : NAN;
}

static float read_contact(const rb_matrix *matrix, const rb_cell *cell)
{
    if (cell->status == RB_PORT_DEAD)
        return matrix->check->sticky ? NAN : NOT_TRIED;
    return cell->status == RB_OK || cell->status == RB_CORRUPT ? WORKED : FAILED;
}

static void quote_failure(const rb_context *context, const rb_cell *cell, rb_evidence *evidence)
{
    const rb_result *result = context->result;
    evidence->time_ms = result->rounds[cell->round].time_ms;
    evidence->found =
        cell->detail == RB_NONE ? rb_status_names[cell->status] : result->details[cell->detail];
    if (cell->status != RB_CORRUPT)
        evidence->figure = rb_status_is_silence(cell->status) ? "no contact" : "transfers fail";
}

/* A pair that never came back had no outage: the check of connections has it. */
static void expect_a_return(rb_matrix *matrix)
{
    RB_EACH (const rb_cell, cell, matrix->cells.items, matrix->cells.count)
        matrix->edges[matrix->edge_of[cell - matrix->cells.items]].limit =
            cell->status == RB_OK || cell->status == RB_CORRUPT ? (float)ANY_FAILURE : NAN;
}

static void expect_no_outage(const rb_matrix *matrix RB_UNUSED, rb_edge *edge,
                             const rb_cell *cell RB_UNUSED)
{
    edge->limit = (float)ANY_FAILURE;
}

const rb_check_code rb_corruption_check = {read_corruption, .quote = quote_failure, &ANY_FAILURE,
                                           .members = RB_MEMBER(src)};
const rb_check_code rb_connection_check = {read_contact, .quote = quote_failure, &ANY_FAILURE,
                                           .members = RB_MEMBER(src)};
const rb_check_code rb_outage_check = {read_contact, .expect = expect_a_return,
                                       .quote = quote_failure, .expect_of = expect_no_outage,
                                       .members = RB_MEMBER(src)};
