/* Giving orders and gathering answers, without ever waiting for good on a rank. */
#include "director.h"

#include "rdmabench/judge.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    rb_answer_fn *take; /* NULL: wait for the ranks to reach the gate instead */
    void *context;
    uint32_t waiting;
    uint32_t troubled, first_troubled;
    rb_error problem;
} gathering;

void rb_team_order(rb_team *team, uint32_t rank, rb_order order, const void *body, size_t bytes)
{
    rb_send(team->worker.comm, rank, RB_ORDERS, order, body, bytes);
    team->members[rank].awaited = true;
    team->members[rank].at_gate = false;
}

void rb_team_blame(rb_team *team, const char *who, uint32_t others, const char *problem)
{
    if (others)
        rb_fail(&team->stop, "%s, and %u more rank%s: %s", who, others, others > 1 ? "s" : "",
                problem);
    else
        rb_fail(&team->stop, "%s: %s", who, problem);
}

static rb_label name_of(const rb_team *team, uint32_t rank)
{
    rb_label name;
    if (team->result && rank < team->result->rank_count)
        return rb_endpoint_label(&team->result->endpoints[rank]);
    RB_SET(name.text, "rank %u", rank);
    return name;
}

/* Ranks on one port see the same events. */
static void note_events(rb_team *team, uint32_t rank, const rb_message *body)
{
    rb_result *result = team->result;
    uint32_t port = result->endpoints[rank].speaker;
    const rb_event *events = body->data;
    for (const rb_event *event = events; event < events + body->bytes / sizeof *event; event++)
        if (port == rank || !event->flap)
            rb_result_add_note(result, event->flap ? RB_NOTE_FLAP : RB_NOTE_EVENT, port,
                               event->time_ms, event->text);
}

static void take_report(rb_team *team, gathering *round, rb_message *message)
{
    uint32_t rank = message->from;
    rb_member *member = &team->members[rank];
    rb_report type = (rb_report)rb_unwrap(message);
    if (type == RB_EVENTS) {
        note_events(team, rank, message);
    } else if (type == RB_SIGNALLED) {
        team->broken = true;
        rb_fail(&team->stop, "interrupted by a signal");
    } else if (type == RB_AT_GATE) {
        member->at_gate = true;
        round->waiting -= !round->take;
    } else if (member->awaited && round->take) {
        member->awaited = false;
        round->waiting--;
        if (type == RB_ANSWER) {
            round->take(round->context, rank, message);
        } else if (!round->troubled++ || rank < round->first_troubled) {
            round->first_troubled = rank;
            rb_fail(&round->problem, "%s", (const char *)message->data);
        }
    }
}

static bool is_awaited(const rb_member *member, const gathering *round)
{
    return member->awaited && (round->take || !member->at_gate);
}

/* A rank that only waits for a lost one keeps showing that it lives, and is not blamed. */
static void find_lost(rb_team *team, const gathering *round, double patience_s)
{
    double now = rb_now_s();
    uint32_t lost = 0, first = 0;
    rb_error words;
    rb_fail(&words, "it has not answered over MPI for %s", rb_time_text(patience_s).text);
    for (uint32_t rank = 1; rank < team->size; rank++) {
        const rb_member *member = &team->members[rank];
        if (!is_awaited(member, round) || now - member->heard_at < patience_s)
            continue;
        first = lost++ ? first : rank;
        if (team->running)
            rb_result_add_note(team->result, RB_NOTE_RANK_LOST, rank, rb_date_ms(), words.text);
    }
    if (!lost)
        return;
    rb_error who;
    rb_fail(&who, team->result ? "lost rank %u on %s" : "lost rank %u", first,
            name_of(team, first).text);
    rb_team_blame(team, who.text, lost - 1, words.text);
    team->broken = true;
}

static void listen_for(rb_team *team, gathering *round)
{
    double patience_s = team->wishes->stall_s + (team->running ? 0 : RB_STARTING_S);
    for (uint32_t rank = 0; rank < team->size; rank++) {
        round->waiting += is_awaited(&team->members[rank], round);
        team->members[rank].heard_at = rb_now_s();
    }
    while (round->waiting && !team->broken) {
        rb_worker_pulse(&team->worker);
        rb_message message;
        if (rb_interrupted()) {
            team->broken = true;
            rb_fail(&team->stop, "interrupted by a signal");
        } else if (rb_comm_receive(team->worker.comm, RB_NONE, RB_REPORTS, rb_now_s() + 0.1,
                                   &message)) {
            team->members[message.from].heard_at = rb_now_s();
            if (message.bytes)
                take_report(team, round, &message);
            if (message.bytes)
                continue;
        }
        find_lost(team, round, patience_s);
    }
}

static void open_gate(void *director)
{
    rb_team *team = director;
    listen_for(team, &(gathering){0});
    /* Where the job is ending, only rank 0 itself needs to be let through. */
    for (uint32_t rank = team->broken ? 1 : team->size; rank-- > 0;)
        if (team->members[rank].awaited)
            rb_send(team->worker.comm, rank, RB_ORDERS, RB_GO, NULL, 0);
}

bool rb_team_gather(rb_team *team, rb_answer_fn *take, void *context)
{
    if (team->members[0].awaited && team->hellos[0])
        rb_worker_obey(&team->worker);
    else if (team->gated)
        open_gate(team);
    gathering round = {.take = take, .context = context};
    listen_for(team, &round);
    if (round.troubled && !team->broken)
        rb_team_blame(team, name_of(team, round.first_troubled).text, round.troubled - 1,
                      round.problem.text);
    return !round.troubled && !team->broken;
}

static void dismiss(rb_worker *worker, int status)
{
    /* The outputs are closed by now, so a stuck MPI_Finalize must not cost the status. */
    rb_watchdog(worker->wishes->stall_s + 30, NULL, status);
    rb_worker_close(worker);
    rb_comm_stop(worker->comm);
    rb_watchdog(0, NULL, status);
}

rb_team *rb_team_join(const rb_wishes *wishes, const char *shared_options, const char *problem)
{
    rb_watchdog(10 * wishes->stall_s + RB_STARTING_S + (rb_launcher_rank() > 0 ? 10 : 0),
                "MPI did not start; check that it uses the management network", RB_EXIT_USAGE);
    rb_team *team = rb_alloc(1, sizeof *team);
    rb_worker *worker = &team->worker;
    worker->comm = rb_comm_start();
    worker->wishes = team->wishes = wishes;
    rb_catch_signals();
    rb_worker_greet(worker, shared_options, problem);
    if (rb_comm_rank(worker->comm)) {
        while (rb_worker_obey(worker))
            continue;
        dismiss(worker, 0);
        free(team);
        return NULL;
    }
    worker->director = team;
    worker->open_gate = open_gate;
    team->size = rb_comm_size(worker->comm);
    team->members = rb_alloc(team->size, sizeof *team->members);
    team->hellos = rb_alloc(team->size, sizeof(rb_hello *));
    for (uint32_t rank = 0; rank < team->size; rank++)
        team->members[rank].awaited = true;
    return team;
}

void rb_team_leave(rb_team *team, int status)
{
    if (team->broken)
        rb_comm_abort(status);
    for (uint32_t rank = 0; rank < team->size; rank++) {
        if (rank)
            rb_team_order(team, rank, RB_DISMISS, NULL, 0);
        free(team->hellos[rank]);
    }
    dismiss(&team->worker, status);
    free(team->hellos);
    free(team->members);
    free(team->steps);
    free(team);
}
