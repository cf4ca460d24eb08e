/* When faults are in force, whom they strike, and the events and counters that tell of them. */
#include "simnic.h"

#include <unistd.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares fault */
#define EACH_FAULT(fault)                                                                    \
    for (struct fault *fault = fabric->faults; fault < fabric->faults + fabric->fault_count; \
         fault++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* How often the fault has begun and ended by now: an odd number while it is in force. */
static uint64_t edges(const struct fault *fault, double time)
{
    double start = fault->at;

    if (fault->after_messages || fault->after_calls)
        start = fault->triggered > 0 ? fault->triggered + fault->at : NEVER;
    if (time < start)
        return 0;
    uint64_t periods = fault->period > 0 ? (uint64_t)((time - start) / fault->period) : 0;
    return 2 * periods + (time - start - (double)periods * fault->period < fault->duration ? 1 : 2);
}

static bool in_force(const struct fault *fault, double time)
{
    return edges(fault, time) % 2;
}

static void count(int index, bool message)
{
    struct port *port = &fabric->ports[index];

    if (!port->faulty)
        return;
    uint64_t before = message ? port->messages++ : port->calls++;
    EACH_FAULT (fault) {
        if (fault->port == index && before > 0 &&
            before == (message ? fault->after_messages : fault->after_calls)) {
            fault->triggered = now();
            engine_watch();
        }
    }
}

void fault_count_call(struct context *context)
{
    count(context->index, false);
}

void fault_count_message(const struct path *path)
{
    count(path->from, true);
    if (path->to >= 0 && path->to != path->from)
        count(path->to, true);
}

bool port_is_down(const struct port *port)
{
    EACH_FAULT (fault)
        if (fault->kind == FAULT_DOWN && fault->port == port - fabric->ports &&
            in_force(fault, now()))
            return true;
    return port->down;
}

int gid_shift(const struct port *port)
{
    int shift = 0;

    EACH_FAULT (fault)
        if (fault->gid_shift && fault->port == port - fabric->ports)
            shift += fault->gid_shift * (int)(edges(fault, now()) / 2);
    return shift;
}

static bool lies_on(const struct fault *fault, const struct path *path)
{
    if (fault->peer >= 0 && fault->peer != (path->from == fault->port ? path->to : path->from))
        return false;
    for (int i = 0; i < path->count; i++)
        if (path->lanes[i] == fault->lanes[0] || path->lanes[i] == fault->lanes[1])
            return true;
    return false;
}

bool fault_blocks(const struct address *address, enum fault_kind kind, bool both_ways, double time)
{
    EACH_FAULT (fault)
        if (fault->kind == kind && in_force(fault, time) &&
            (lies_on(fault, &address->out) || (both_ways && lies_on(fault, &address->back))))
            return true;
    return false;
}

static bool chooses(struct fault *fault)
{
    return (fault->every == 0 || ++fault->seen % fault->every == 0) &&
           (fault->probability >= 1 || random_share() < fault->probability) &&
           (fault->count == 0 || fault->hits++ < fault->count);
}

/* An error strikes a request that its port posts, or a receive there; the others strike data. */
static bool concerns(const struct fault *fault, const struct path *path, bool receives)
{
    if (fault->kind != FAULT_ERROR)
        return lies_on(fault, path);
    if (fault->on_receive && !receives)
        return false;
    return lies_on(fault, path) &&
           (fault->port < 0 || fault->port == (fault->on_receive ? path->to : path->from));
}

const struct fault *fault_strikes(enum fault_kind kind, const struct path *path,
                                  const struct message *message, double time)
{
    bool receives = message->opcode != IBV_WR_RDMA_WRITE && !fetches(message->opcode);

    EACH_FAULT (fault) {
        if (fault->kind != kind || message->length < fault->min_size || !in_force(fault, time) ||
            !concerns(fault, path, receives) || !chooses(fault))
            continue;
        if (fault->counter[0])
            bump_counter(fault->port, fault->counter, fault->by);
        return fault;
    }
    return NULL;
}

/* Whether the port's search for its peer's address times out, which takes the fault's delay. */
bool fault_delays_resolving(const struct path *path)
{
    EACH_FAULT (fault) {
        if (fault->kind != FAULT_RESOLVE || fault->port != path->from ||
            (fault->peer >= 0 && fault->peer != path->to) || !in_force(fault, now()) ||
            !chooses(fault))
            continue;
        if (fault->counter[0])
            bump_counter(fault->port, fault->counter, fault->by);
        usleep((useconds_t)(fault->delay / 1e3));
        return true;
    }
    return false;
}

static struct qp *connected_qp(const struct context *context, size_t *from)
{
    for (; *from < fabric->slots[TABLE_QP].fresh; ++*from) {
        struct qp *qp = context->engine->qps[*from];
        if (qp && qp->verbs.context == &context->verbs.context && qp->verbs.state == IBV_QPS_RTS)
            return qp;
    }
    return NULL;
}

/* An event about a QP or a CQ waits for a QP in RTS, and breaks it. */
static bool raise_event(struct context *context, enum ibv_event_type type)
{
    size_t from = 0;
    struct qp *qp = connected_qp(context, &from);

    if (type > IBV_EVENT_QP_ACCESS_ERR) {
        event_raise(context, type, NULL);
        for (; qp && type == IBV_EVENT_DEVICE_FATAL; qp = connected_qp(context, &from))
            qp_enter(qp, IBV_QPS_ERR);
        return true;
    }
    if (qp) {
        event_raise(context, type, type == IBV_EVENT_CQ_ERR ? (void *)qp->send_cq : qp);
        qp_enter(qp, IBV_QPS_ERR);
    }
    return qp != NULL;
}

static bool announce_edge(struct context *context, const struct fault *fault, bool begins)
{
    if (fault->kind == FAULT_EVENT && begins)
        return raise_event(context, (enum ibv_event_type)fault->event);
    if (fault->kind == FAULT_DOWN)
        event_raise(context, begins ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE, NULL);
    if (fault->gid_shift && !begins)
        event_raise(context, IBV_EVENT_GID_CHANGE, NULL);
    return true;
}

/* Several processes may watch one port; each beginning is counted by one of them. */
static void count_beginnings(struct fault *fault, uint64_t begun)
{
    uint64_t counted = fault->counted;
    bool per_message = fault->kind == FAULT_ERROR || fault->kind == FAULT_LOSS ||
                       fault->kind == FAULT_CORRUPT || fault->kind == FAULT_REORDER ||
                       fault->kind == FAULT_RESOLVE;

    if (begun <= counted || !atomic_compare_exchange_strong(&fault->counted, &counted, begun))
        return;
    if (fault->kind == FAULT_DOWN)
        bump_counter(fault->port, "counters/link_downed", begun - counted);
    if (fault->counter[0] && !per_message)
        bump_counter(fault->port, fault->counter, fault->by * (begun - counted));
}

/* A context hears nothing of the flaps that came before it was opened. */
void fault_skip_history(struct context *context)
{
    EACH_FAULT (fault)
        if (fault->kind == FAULT_DOWN)
            context->edges[fault - fabric->faults] = edges(fault, now());
}

/* Returns whether the context is open, on a port with faults. */
bool fault_announce(struct context *context, double time)
{
    if (!context)
        return false;
    EACH_FAULT (fault) {
        if (fault->port != context->index)
            continue;
        uint64_t *told = &context->edges[fault - fabric->faults], due = edges(fault, time);
        count_beginnings(fault, (due + 1) / 2);
        while (*told < due && announce_edge(context, fault, *told % 2 == 0))
            ++*told;
    }
    return context->port->faulty;
}
