/*
 * Receive queues, shared or not. The ring lies in the fabric's arena: a sender claims an entry,
 * fills its buffer and marks it done, and the owner turns done entries into completions.
 */
#include "simnic.h"

#include <unistd.h>

static const double SENDER_PATIENCE = 2e9;

/* Rings hold a power of two of entries, and each size has a free list, linked through wr_id. */
static uint32_t ring_take(unsigned order)
{
    fabric_lock();
    uint32_t ring = fabric->free_rings[order];
    if (ring) {
        fabric->free_rings[order] = (uint32_t)fabric->arena[ring].wr_id;
    } else if (fabric->arena_used + (1UL << order) <= COUNT(fabric->arena)) {
        ring = fabric->arena_used;
        fabric->arena_used += 1U << order;
    }
    fabric_unlock();
    return ring;
}

static void ring_release(uint32_t ring, unsigned order)
{
    fabric_lock();
    fabric->arena[ring].wr_id = fabric->free_rings[order];
    fabric->free_rings[order] = ring;
    fabric_unlock();
}

struct rq *rq_create(struct engine *engine, uint32_t capacity)
{
    unsigned order = 0;

    while (1U << order < capacity)
        order++;
    struct rq *rq = calloc(1, sizeof(*rq));
    uint32_t ring = rq ? ring_take(order) : 0;
    if (!ring || !(rq->handle = handle_take(TABLE_RQ))) {
        if (ring)
            ring_release(ring, order);
        free(rq);
        return fail_with(ENOMEM);
    }
    rq->engine = engine;
    rq->capacity = capacity;
    rq->ring = &fabric->arena[ring];
    rq->shared = &fabric->rqs[slot_of(rq->handle)];
    rq->shared->ring = ring;
    rq->shared->mask = (1U << order) - 1;
    rq->tail = rq->reaped = rq->shared->tail;
    return rq;
}

void rq_destroy(struct rq *rq)
{
    rq_flush(rq, NULL);
    ring_release(rq->shared->ring, (unsigned)__builtin_popcount(rq->shared->mask));
    handle_release(TABLE_RQ, rq->handle);
    free(rq);
}

struct receive *rq_claim(const struct shared_qp *target, uint32_t qpn, uint64_t *index)
{
    struct shared_rq *rq = &fabric->rqs[slot_of(target->rq)];

    *index = rq->head;
    while (*index != rq->tail && target->qpn == qpn)
        if (atomic_compare_exchange_weak(&rq->head, index, *index + 1))
            return &fabric->arena[rq->ring + (*index & rq->mask)];
    return NULL;
}

/* Returns the QP if the receive failed. */
static struct qp *report(const struct rq *rq, const struct receive *entry)
{
    struct qp *qp = rq->engine->qps[slot_of(entry->qpn)];
    struct ibv_wc wc = {.wr_id = entry->wr_id,
                        .status = entry->status,
                        .opcode = entry->opcode,
                        .byte_len = entry->byte_len,
                        .imm_data = entry->imm,
                        .qp_num = entry->qpn,
                        .src_qp = entry->src_qp,
                        .wc_flags = entry->flags,
                        .slid = entry->slid,
                        .sl = entry->sl};

    if (!qp || qp->verbs.qp_num != entry->qpn)
        return NULL;
    cq_push(qp->recv_cq, &wc, NULL, 0);
    return wc.status == IBV_WC_SUCCESS ? NULL : qp;
}

void rq_reap(struct rq *rq)
{
    while (rq->reaped != rq->tail && rq->ring[rq->reaped & rq->shared->mask].done) {
        struct qp *failed = report(rq, &rq->ring[rq->reaped++ & rq->shared->mask]);

        if (failed)
            qp_enter(failed, IBV_QPS_ERR);
    }
}

/* Empties the queue, letting senders finish what they have claimed. */
void rq_flush(struct rq *rq, const struct qp *report_to)
{
    uint64_t claimed = atomic_exchange(&rq->shared->head, rq->tail);
    double deadline = now() + SENDER_PATIENCE;

    for (; rq->reaped != rq->tail; rq->reaped++) {
        struct receive *entry = &rq->ring[rq->reaped & rq->shared->mask];

        while (rq->reaped < claimed && !entry->done && now() < deadline)
            usleep(50);
        if (!report_to)
            continue;
        if (!entry->done)
            *entry = (struct receive){.wr_id = entry->wr_id,
                                      .qpn = report_to->verbs.qp_num,
                                      .status = IBV_WC_WR_FLUSH_ERR,
                                      .opcode = UINT8_MAX};
        report(rq, entry);
    }
}

static int post_one(struct rq *rq, uint32_t pd, const struct ibv_recv_wr *wr)
{
    struct ibv_sge sge = wr->num_sge == 1 ? *wr->sg_list : (struct ibv_sge){0};
    const char *problem;

    if (wr->num_sge < 0 || wr->num_sge > 1)
        return violation("request", "a receive has %d SGEs", wr->num_sge);
    if (rq->tail - rq->reaped >= rq->capacity) {
        violation("rq-overrun", "more than %u receives are outstanding", rq->capacity);
        return ENOMEM;
    }
    if (sge.length && !memory_reach(rq->engine, sge.lkey, pd, sge.addr, sge.length,
                                    IBV_ACCESS_LOCAL_WRITE, &problem))
        return violation(problem ? problem : "key", "a receive of %u bytes with lkey %#x",
                         sge.length, sge.lkey);
    struct receive *entry = &rq->ring[rq->tail++ & rq->shared->mask];
    entry->wr_id = wr->wr_id;
    entry->address = sge.addr;
    entry->length = sge.length;
    entry->lkey = sge.lkey;
    atomic_store_explicit(&entry->done, false, memory_order_relaxed);
    return 0;
}

static int post_list(struct rq *rq, struct ibv_pd *pd, const struct qp *owner,
                     struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    bool locked = rq->engine->engaged;
    int error = 0;

    if (locked)
        begin_call(pd->context);
    while (wr && !(error = post_one(rq, pd->handle, wr)))
        wr = wr->next;
    if (error)
        *bad = wr;
    atomic_store_explicit(&rq->shared->tail, rq->tail, memory_order_release);
    if (owner && owner->verbs.state == IBV_QPS_ERR)
        rq_flush(rq, owner);
    if (locked)
        engine_leave();
    return error;
}

static int post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct qp *qp = (struct qp *)verbs;

    if (verbs->srq || verbs->state == IBV_QPS_RESET) {
        *bad = wr;
        return violation("state", "a receive was posted to a QP in RESET, or with an SRQ");
    }
    return post_list(qp->rq, verbs->pd, qp, wr, bad);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    return post_list((struct rq *)srq, srq->pd, NULL, wr, bad);
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
    CONTROL_CALL(pd->context);

    if (init->attr.max_wr < 1 || init->attr.max_sge > 1 ||
        init->attr.max_wr > (uint32_t)context_of(pd->context)->port->max_wr)
        return fail_with(EINVAL);
    struct rq *rq = rq_create(engine_of(pd->context), init->attr.max_wr);
    if (!rq)
        return NULL;
    rq->verbs =
        (struct ibv_srq){.context = pd->context, .srq_context = init->srq_context, .pd = pd};
    pd_of(pd)->users++;
    account(LIVE_OTHERS, 1);
    return &rq->verbs;
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
    CONTROL_CALL(srq->context);

    if (((struct rq *)srq)->users > 0) {
        violation("busy", "an SRQ was destroyed before its QPs");
        return EBUSY;
    }
    pd_of(srq->pd)->users--;
    account(LIVE_OTHERS, -1);
    rq_destroy((struct rq *)srq);
    return 0;
}

void rq_install(struct verbs_context *verbs)
{
    verbs->context.ops.post_recv = post_recv;
    verbs->context.ops.post_srq_recv = post_srq_recv;
}
