/*
 * The responder's part, played by the requester's process: check the target, then move the bytes.
 */
#include "simnic.h"

static bool partitions_match(uint16_t a, uint16_t b)
{
    return (a & 0x7fff) && (a & 0x7fff) == (b & 0x7fff) && (a | b) & 0x8000;
}

/* Whether the other end was connected to this one. It is asked once for each connection. */
__attribute__((noinline)) static bool connected_back(struct qp *qp, const struct shared_qp *target)
{
    const struct shared_qp *own = qp->shared;

    if (target->type != own->type || target->port != own->peer_port ||
        target->peer_port != own->port || target->dest_qpn != qp->verbs.qp_num ||
        target->gid_type != own->gid_type || target->psn != qp->attr.sq_psn ||
        !partitions_match(target->pkey, own->pkey))
        return false;
    if (target->mtu != own->mtu)
        violation("attribute", "the two ends have path MTUs of %d and %d", 128 << own->mtu,
                  128 << target->mtu);
    qp->checked_peer = own->dest_qpn;
    return true;
}

static inline bool listens(const struct shared_qp *target, uint32_t qpn)
{
    int state = target->state;

    return target->qpn == qpn && (state == IBV_QPS_RTR || state == IBV_QPS_RTS);
}

static bool takes_datagram(const struct qp *qp, const struct message *message,
                           const struct shared_qp *target)
{
    uint32_t qkey = message->qkey >> 31 ? qp->attr.qkey : message->qkey;

    return target->type == IBV_QPT_UD && target->port == message->ah->address.out.to &&
           target->qkey == qkey && partitions_match(target->pkey, qp->shared->pkey) &&
           message->length <= 128U << fabric->ports[target->port].mtu;
}

/* One message on its way into a target. */
struct delivery {
    struct qp *qp;
    struct message *message;
    const struct landing *landing;
    const struct shared_qp *target;
    uint32_t qpn;
    uint64_t receive; /* the index of the receive that it consumes */
};

static inline void move(const struct delivery *d, char *to, const char *from, uint64_t receives)
{
    struct copy copy = {.from = from, .to = to, .length = d->message->length, .receives = receives};

    if (!d->landing)
        place(to, from, copy.length);
    else if (!copy_is_redundant(d->qp, d->message, copy, receives == UINT64_MAX ? 0 : d->receive) ||
             d->landing->corrupt || d->landing->reorder)
        place_timed(to, from, copy.length, d->landing);
    if (d->landing && d->landing->corrupt)
        memset(d->qp->recent, 0, sizeof(d->qp->recent));
}

/* Returns NULL, with an error status unless the target is gone. */
static inline char *reach_remote(const struct delivery *d, uint32_t access)
{
    struct message *message = d->message;
    const char *problem = "access";
    char *remote = NULL;

    if (d->target->access & access &&
        (access == IBV_ACCESS_REMOTE_WRITE || d->target->max_dest_rd_atomic))
        remote = memory_reach(d->qp->engine, message->rkey, d->target->pd, message->remote,
                              message->length, access, &problem);
    if (!remote && problem && listens(d->target, d->qpn)) {
        violation(problem, "opcode %d on %u remote bytes at %#lx with rkey %#x", message->opcode,
                  message->length, (unsigned long)message->remote, message->rkey);
        message->status = IBV_WC_REM_ACCESS_ERR;
    }
    return remote;
}

static uint64_t apply_atomic(const struct message *message, _Atomic uint64_t *word)
{
    uint64_t old = message->operand;

    if (message->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        return atomic_fetch_add(word, message->operand);
    atomic_compare_exchange_strong(word, &old, message->swap);
    return old;
}

static inline enum outcome access_memory(const struct delivery *d)
{
    struct message *message = d->message;
    bool reads = message->opcode == IBV_WR_RDMA_READ, atomic = is_atomic(message->opcode);

    if (message->length == 0)
        return DELIVERED;
    char *remote = reach_remote(d, atomic  ? IBV_ACCESS_REMOTE_ATOMIC
                                   : reads ? IBV_ACCESS_REMOTE_READ
                                           : IBV_ACCESS_REMOTE_WRITE);
    if (!remote)
        return message->status == IBV_WC_SUCCESS ? UNANSWERED : DELIVERED;
    if (atomic) {
        uint64_t old = apply_atomic(message, (_Atomic uint64_t *)remote);
        move(d, message->local, (const char *)&old, UINT64_MAX);
    } else {
        move(d, reads ? message->local : remote, reads ? remote : message->local, UINT64_MAX);
    }
    return DELIVERED;
}

static void write_grh(char *to, const struct address *address)
{
    struct ibv_grh grh = {.sgid = address->source.gid,
                          .dgid = address->attr.grh.dgid,
                          .hop_limit = address->attr.grh.hop_limit};

    memcpy(to, &grh, sizeof(grh));
}

static enum ibv_wc_status fill_buffer(const struct delivery *d, struct receive *entry)
{
    const struct message *message = d->message;
    uint32_t skip = message->ah ? GRH_BYTES : 0;
    const char *problem;

    entry->byte_len += skip;
    if (entry->byte_len > entry->length) {
        violation("bounds", "%u bytes were sent to a receive of %u", entry->byte_len,
                  entry->length);
        return IBV_WC_LOC_LEN_ERR;
    }
    if (entry->byte_len == 0)
        return IBV_WC_SUCCESS;
    char *buffer = memory_reach(d->qp->engine, entry->lkey, d->target->pd, entry->address,
                                entry->byte_len, IBV_ACCESS_LOCAL_WRITE, &problem);
    if (!buffer) {
        if (problem)
            violation(problem, "a posted receive's lkey %#x is no longer valid", entry->lkey);
        return IBV_WC_LOC_PROT_ERR;
    }
    if (message->ah && message->ah->address.attr.is_global) {
        write_grh(buffer, &message->ah->address);
        entry->flags |= IBV_WC_GRH;
    }
    if (message->length)
        move(d, buffer + skip, message->local,
             d->landing ? fabric->rqs[slot_of(d->target->rq)].tail : 0);
    return IBV_WC_SUCCESS;
}

static enum outcome no_receive(const struct delivery *d)
{
    if (d->qp->verbs.qp_type != IBV_QPT_RC || !listens(d->target, d->qpn))
        return UNANSWERED;
    if (fabric->ports[d->target->port].rnr_wait)
        return NOT_READY;
    violation("no-receive", "a send to %s found no receive posted",
              fabric->ports[d->target->port].name);
    d->message->status = IBV_WC_RNR_RETRY_EXC_ERR;
    return DELIVERED;
}

__attribute__((noinline)) static enum outcome consume_receive(struct delivery delivery)
{
    struct delivery *d = &delivery;
    struct message *message = d->message;
    bool writes = message->opcode == IBV_WR_RDMA_WRITE_WITH_IMM, notifies = d->target->notifies;
    uint32_t cq = d->target->cq;
    struct receive *entry = rq_claim(d->target, d->qpn, &d->receive);
    enum ibv_wc_status status = IBV_WC_SUCCESS;

    if (!entry)
        return no_receive(d);
    /* It arrives with its completion, so that is the store to time. */
    struct landing at_once;
    double time = d->landing ? d->landing->not_before : 0;
    if (d->landing) {
        at_once = *d->landing;
        at_once.not_before = 0;
        d->landing = &at_once;
    }
    entry->opcode = writes ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
    entry->flags = message->opcode == IBV_WR_SEND ? 0 : IBV_WC_WITH_IMM;
    entry->imm = entry->flags ? message->imm : 0;
    entry->byte_len = message->length;
    entry->qpn = d->qpn;
    entry->src_qp = d->qp->verbs.qp_num;
    entry->slid = (uint16_t)(d->qp->port->roce ? 0 : d->qp->port->lid);
    entry->sl = address_of(d->qp, message)->attr.sl;
    if (d->landing && d->landing->error)
        status = (enum ibv_wc_status)d->landing->error->status;
    else if (!writes)
        status = fill_buffer(d, entry);
    else if (access_memory(d) != DELIVERED || message->status != IBV_WC_SUCCESS)
        status = IBV_WC_LOC_ACCESS_ERR;
    if (status != IBV_WC_SUCCESS && message->status == IBV_WC_SUCCESS &&
        d->qp->verbs.qp_type == IBV_QPT_RC)
        message->status = status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;
    entry->status = (uint8_t)status;
    signal_on_time(&entry->done, time);
    if (notifies)
        cq_notify(cq);
    return DELIVERED;
}

enum outcome deliver(struct qp *qp, struct message *message, const struct landing *landing)
{
    uint32_t qpn = message->ah ? message->qpn : qp->attr.dest_qp_num;
    struct delivery d = {qp, message, landing, &fabric->qps[slot_of(qpn)], qpn, 0};
    enum outcome outcome = UNANSWERED;

    if (message->status != IBV_WC_SUCCESS)
        return DELIVERED;
    if (listens(d.target, qpn) && (message->ah ? takes_datagram(qp, message, d.target)
                                               : qp->checked_peer || connected_back(qp, d.target)))
        outcome = message->opcode == IBV_WR_RDMA_WRITE || fetches(message->opcode)
                      ? access_memory(&d)
                      : consume_receive(d);
    if (outcome == DELIVERED || qp->verbs.qp_type == IBV_QPT_RC)
        return outcome;
    qp->engine->dropped++;
    return DELIVERED;
}

void complete(struct qp *qp, const struct message *message)
{
    static const enum ibv_wc_opcode opcodes[] = {
        IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE, IBV_WC_SEND,      IBV_WC_SEND,
        IBV_WC_RDMA_READ,  IBV_WC_COMP_SWAP,  IBV_WC_FETCH_ADD,
    };
    bool failed = message->status != IBV_WC_SUCCESS;

    if (!failed && !(message->flags & IBV_SEND_SIGNALED))
        return;
    /* The opcode of a failed request is undefined, so nobody may get used to it. */
    struct ibv_wc wc = {.wr_id = message->wr_id,
                        .status = message->status,
                        .opcode = failed ? (enum ibv_wc_opcode)UINT8_MAX : opcodes[message->opcode],
                        .byte_len = failed ? 0 : message->length,
                        .qp_num = qp->verbs.qp_num};
    cq_push(qp->send_cq, &wc, qp, message->sequence);
}
